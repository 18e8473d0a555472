"""REST: pull requests, reviews, comments and labels."""

from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter
from urllib.parse import quote

from bot.sandbox.github import shapes
from bot.sandbox.github.base import Refusal, found, invalid
from bot.sandbox.github.pulls import Comment, Issue, Pull
from bot.sandbox.github.routing import REPO, Context, Routes
from bot.sandbox.server import Response, json_response

routes = Routes()
MAX_FILES = 3000


def _pull(c: Context) -> Pull:
    return found(c.repo.pulls.get(c.number("pull_number")))


def _issue(c: Context) -> Issue:
    issue = found(c.repo.issues.get(c.number("issue_number")))
    if issue.deleted:
        raise Refusal(410, "This issue was deleted")
    return issue


def _comment(c: Context) -> Comment:
    return found(c.repo.comments.get(c.number("comment_id")))


@routes.on("GET", REPO + "/pulls")
def list_pulls(c: Context) -> Response:
    owner, colon, branch = c.query.get("head", "").partition(":")  # GitHub ignores a head without its owner
    pulls = c.repo.pulls_by_head.get(f"{owner.lower()}:{branch}", []) if colon else c.repo.pulls.values()
    state, base, sort = c.query.get("state", "open"), c.query.get("base"), c.query.get("sort", "created")
    chosen = [pull for pull in pulls if state in ("all", pull.state) and base in (None, pull.base)]
    if sort == "updated":
        chosen.sort(key=attrgetter("updated_at"))
    if c.query.get("direction", "desc" if sort == "created" else "asc") == "desc":
        chosen.reverse()
    return c.page(chosen, shapes.listed_pull)


@routes.on("GET", REPO + "/pulls/{pull_number}")
def get_pull(c: Context) -> Response:
    return json_response(200, shapes.pull(_pull(c)))


@routes.on("PUT", REPO + "/pulls/{pull_number}/update-branch")
def update_branch(c: Context) -> Response:
    pull, repo = _pull(c), c.repo
    grant = c.gh.app.behind.get(repo.owner.lower(), c.gh.app.asks).permissions
    is_app, is_fork = c.caller.kind == "installation", pull.source is not repo
    # An App with no grant at all is one whose permissions a test doesn't care about.
    if (is_app and grant and grant.get("contents") != "write") or (is_fork and not pull.allows_edits):
        raise Refusal(403, "user doesn't have permission to update head repository")
    if c.field("expected_head_sha", str, pull.head) != pull.head:
        raise Refusal(422, "expected head sha didn\u2019t match current head ref.")
    tip = repo.branches[pull.base]
    if (merge_base := repo.merge_base(pull.head, tip)) == tip:
        raise Refusal(422, "There are no new commits on the base branch.")
    if pull.conflicts:
        raise Refusal(422, "merge conflict between base and head")
    old, new = repo.commits[merge_base].tree, repo.commits[tip].tree
    for path in (path for path in new if path.startswith(".github/workflows/") and new[path] != old.get(path)):
        refusing = f"to create or update workflow `{path}` without"
        if is_app and (is_fork or grant.get("workflows") != "write"):
            raise Refusal(403, f"refusing to allow a GitHub App {refusing} `workflows` permission")
        if not is_app and "workflow" not in (c.gh.credentials.scopes or ""):
            raise Refusal(403, f"refusing to allow a Personal Access Token {refusing} `workflow` scope")
    pull.update_branch(c.caller.login)
    return json_response(202, {"message": "Updating pull request branch.", "url": c.gh.origin + c.request.path})


@routes.on("GET", REPO + "/pulls/{pull_number}/files")
def list_files(c: Context) -> Response:
    pull = _pull(c)
    blobs = f"{shapes.web_url(c.repo)}/blob/{pull.head}"  # so every push changes the ETag
    return c.page(
        pull.files[:MAX_FILES],
        lambda name: {"filename": name, "status": "modified", "blob_url": f"{blobs}/{quote(name, safe='')}"},
    )


@routes.on("GET", REPO + "/pulls/{pull_number}/reviews")
def list_reviews(c: Context) -> Response:
    pull = _pull(c)
    return c.page(pull.reviews, lambda review: shapes.review(pull, review))


@routes.on("GET", REPO + "/issues/{issue_number}")
def get_issue(c: Context) -> Response:
    return json_response(200, shapes.issue(_issue(c)))


@routes.on("GET", REPO + "/issues/{issue_number}/events")
def list_events(c: Context) -> Response:
    return c.page(_issue(c).events, lambda event: shapes.issue_event(c.gh, event))


def _since(c: Context, comments: Iterable[Comment]) -> list[Comment]:
    try:
        since = datetime.fromisoformat(c.query["since"]).timestamp() if "since" in c.query else 0
    except ValueError:
        raise Refusal(422, "The since parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ") from None
    return [comment for comment in comments if comment.updated_at >= since]


def _sorted_page(c: Context, comments: Iterable[Comment]) -> Response:
    chosen = _since(c, comments)
    if c.query.get("sort") == "updated":
        chosen.sort(key=attrgetter("updated_at"))
    if "sort" in c.query and c.query.get("direction") == "desc":  # the direction is ignored without a sort
        chosen.reverse()
    return c.page(chosen, shapes.comment)


@routes.on("GET", REPO + "/pulls/comments")
def list_repo_review_comments(c: Context) -> Response:
    return _sorted_page(c, c.repo.review_comments.values())


@routes.on("GET", REPO + "/issues/comments")
def list_repo_comments(c: Context) -> Response:
    return _sorted_page(c, c.repo.comments.values())


@routes.on("GET", REPO + "/issues/{issue_number}/comments")
def list_comments(c: Context) -> Response:
    return c.page(_since(c, _issue(c).comments), shapes.comment)


@routes.on("POST", REPO + "/issues/{issue_number}/comments")
def create_comment(c: Context) -> Response:
    issue = _issue(c)
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    return json_response(201, shapes.comment(issue.comment(c.caller.login, c.field("body", str))))


@routes.on("PATCH", REPO + "/issues/comments/{comment_id}")
def edit_comment(c: Context) -> Response:
    comment = _comment(c)
    comment.issue.edit_comment(comment, c.field("body", str), c.caller.login)
    return json_response(200, shapes.comment(comment))


@routes.on("DELETE", REPO + "/issues/comments/{comment_id}")
def delete_comment(c: Context) -> Response:
    comment = _comment(c)
    comment.issue.delete_comment(comment, c.caller.login)
    return Response(204)


@routes.on("POST", REPO + "/issues/{issue_number}/labels")
def add_labels(c: Context) -> Response:
    issue = _issue(c)
    names = c.request.body if isinstance(c.request.body, list) else c.field("labels", list)
    if not all(isinstance(name, str) and 0 < len(name) <= 50 for name in names):
        raise invalid("Label", "name", "name is invalid (maximum is 50 characters)")
    for name in names:
        issue.add_label(c.caller.login, name)
    return json_response(200, [shapes.label(name) for name in issue.labels])


@routes.on("DELETE", REPO + "/issues/{issue_number}/labels/{name}")
def remove_label(c: Context) -> Response:
    issue = _issue(c)
    issue.remove_label(c.caller.login, c.params["name"])
    return json_response(200, [shapes.label(name) for name in issue.labels])
