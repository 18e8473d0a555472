"""Pull requests and files on GitHub."""

import base64
import re
from urllib.parse import quote

from bot.core.checks.shared_branch import Opening
from bot.core.model.facts import CommitStatus, Labelling, Pull, Review
from bot.core.model.jobs import Check, Result
from bot.core.text import shortened
from bot.services.github import issues, shapes
from bot.services.github.actions.run_json import User
from bot.services.github.api import Api
from bot.services.github.webhook_cache import cached_checks, cached_statuses

MAX_DESCRIPTION = 140
MAX_FILES = 3000  # GitHub lists no more changed files
NO_TEMPLATE_SECONDS = 600
_BASE_CHANGES = ("base_ref_changed", "automatic_base_change_succeeded")
_STATUS_RESULTS = {"success": Result.PASSED, "pending": Result.RUNNING}


def read_pull(api: Api, number: int) -> Pull:
    found = api.get(f"pulls/{number}", shapes.Pull)
    # After a rename, another repository may have taken the old name.
    if found.base.repo and found.base.repo.id != api.repo.id and api.follow_rename():
        found = api.get(f"pulls/{number}", shapes.Pull)
    if found.base.repo and found.base.repo.full_name and found.base.repo.id == api.repo.id:
        api.rename(found.base.repo.full_name)  # GitHub redirects reads, but writes need the new name
    author, updated = found.user or User(), found.updated_at or found.created_at
    return Pull(
        number=found.number,
        repo_id=api.repo.id,
        author=author.login,
        by_bot=author.type == "Bot",
        head=found.head.sha,
        branch=found.head.ref,
        head_repo_id=found.head.repo.id if found.head.repo else None,
        head_owner=found.head.repo.owner_login if found.head.repo else "",
        head_repo=found.head.repo.full_name if found.head.repo else "",
        head_url=f"{found.head.repo.html_url}.git" if found.head.repo and found.head.repo.html_url else "",
        url=found.html_url,
        base=found.base.ref,
        default_branch=(found.base.repo and found.base.repo.default_branch) or found.base.ref,
        created_at=found.created_at.timestamp(),
        updated_at=updated.timestamp(),
        closed_at=None if found.state == "open" else (found.closed_at or updated).timestamp(),
        merge_sha=(found.merge_commit_sha or "") if found.merged else "",
        merged_by=found.merged_by.login if found.merged_by else "",
        title=found.title,
        body=found.body or "",
        draft=found.draft,
        labels=tuple(label.name for label in found.labels),
        requested_reviewers=tuple(user.login for user in found.requested_reviewers or () if user),
        private=bool(found.base.repo and found.base.repo.private),
        base_sha=found.base.sha,
        stack_base=found.stack.base.ref if found.stack and found.stack.base else "",
        conflicts=found.mergeable is False,
        allows_edits=found.maintainer_can_modify,
        test_merge="" if found.merged else found.merge_commit_sha or "",
    )


def is_open_at(api: Api, number: int, sha: str) -> bool:
    found = api.find(f"pulls/{number}", shapes.Pull)
    return found is not None and (found.state, found.head.sha) == ("open", sha)


def base_changed_at(api: Api, pull: Pull) -> float:
    """Return when the pull request's base branch last changed; 0 if GitHub lists no such change."""
    return issues.last_event_at(api, pull.number, *_BASE_CHANGES)


def labellings(api: Api, number: int) -> list[Labelling]:
    found = []
    for event in issues.events(api, number):
        if event.label:
            actor, at = event.actor or User(login=""), event.created_at.timestamp()
            found.append(
                Labelling(event.label.name.casefold(), event.event == "labeled", actor.login, actor.type == "Bot", at)
            )
    return found


def read_pull_template(api: Api) -> str:
    """Return the repository's pull request template; empty if it has none."""
    for folder in (".github", "", "docs"):
        entries = api.find(f"contents/{folder}", list[shapes.Entry], NO_TEMPLATE_SECONDS) or []
        found = [entry for entry in entries if re.fullmatch(r"pull_request_template(\.md|\.txt)", entry.name, re.I)]
        if found:
            path = f"{folder}/{found[0].name}".lstrip("/")
            file = api.get(f"contents/{path}", shapes.File)
            return base64.b64decode(file.content).decode("utf-8-sig", errors="replace")
    return ""


def read_file(api: Api, path: str, absent_seconds: int = 0, **params: str) -> bytes | None:
    found = api.find(f"contents/{quote(path)}", shapes.File, absent_seconds, **params)
    return found.data if found else None


def read_files(api: Api, number: int) -> tuple[str, ...] | None:
    """Return the paths that the pull request changes, old names included; None if GitHub can't list them all."""
    files = [file for page in api.pages(f"pulls/{number}/files", list[shapes.ChangedFile]) for file in page]
    if len(files) >= MAX_FILES:
        return None
    return tuple(name for file in files for name in (file.filename, file.previous_filename) if name)


def read_checks(api: Api, sha: str) -> tuple[Check, ...]:
    """Return the checks and statuses that services other than Actions and the bot report on a commit."""
    statuses = api.pool.submit(cached_statuses.commit_statuses, api, sha)
    checks = list(cached_checks.check_runs(api, sha))
    checks += [
        Check(status.context, _STATUS_RESULTS.get(status.state, Result.FAILED), status.target_url or "")
        for status in statuses.result()
        if not status.context.casefold().startswith("runci/")
    ]
    return tuple(checks)


def list_reviews(api: Api, number: int) -> list[shapes.Review]:
    return [review for page in api.pages(f"pulls/{number}/reviews", list[shapes.Review]) for review in page]


def verdicts(api: Api, number: int) -> list[Review]:
    """Return each reviewer's latest review, other than a comment."""
    latest = {}
    for review in list_reviews(api, number):
        if review.user and review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED"):
            login, at = review.user.login, review.submitted_at.timestamp() if review.submitted_at else 0
            latest[login] = Review(login, review.state, review.commit_id or "", at, review.user.type == "Bot")
    return list(latest.values())


def open_from(api: Api, owner: str, branch: str) -> list[int]:
    pages = api.pages("pulls", list[shapes.Pull], state="open", head=f"{owner}:{branch}")
    return [pull.number for page in pages for pull in page]


def _from_same_branch(api: Api, pull: Pull, state: str) -> list[shapes.Pull]:
    pages = api.pages("pulls", list[shapes.Pull], state=state, head=f"{pull.head_owner}:{pull.branch}")
    listed = (other for page in pages for other in page if other.head.ref == pull.branch)
    return [other for other in listed if other.head.repo and other.head.repo.id == pull.head_repo_id]


def branch_shared_since(api: Api, pull: Pull) -> float | None:
    """Return when the oldest other open pull request from the same branch was opened; None if there is no other."""
    others = (other for other in _from_same_branch(api, pull, "open") if other.number != pull.number)
    return min((other.created_at.timestamp() for other in others), default=None)


def openings(api: Api, pull: Pull) -> list[Opening]:
    """Return every pull request, open or closed, that has come from this one's branch."""
    return [
        Opening(other.number, other.created_at.timestamp(), other.closed_at.timestamp() if other.closed_at else None)
        for other in _from_same_branch(api, pull, "all")
    ]


def commit_message(api: Api, sha: str) -> str:
    def read() -> str:
        return (api.find(f"git/commits/{sha}", shapes.GitCommit) or shapes.GitCommit()).message

    return api.cache.once(f"message {sha}", str, read)


def tip_of(api: Api, branch: str) -> str:
    """Return the branch's commit; empty if there is no such branch."""
    # Unlike a 404 for the branch itself, an empty list has an ETag.
    found = api.find(f"git/matching-refs/heads/{quote(branch)}", list[shapes.Ref]) or []
    return next((ref.object.sha for ref in found if ref.ref == f"refs/heads/{branch}"), "")


def contains(api: Api, commit: str, ancestor: str) -> bool:
    if commit == ancestor:
        return True
    found = api.find(f"compare/{quote(ancestor, safe='')}...{quote(commit, safe='')}", shapes.Comparison, per_page=1)
    return found is not None and found.status in ("ahead", "identical")


def add_labels(api: Api, number: int, labels: list[str]) -> None:
    api.write("POST", f"issues/{number}/labels", {"labels": labels})


def remove_label(api: Api, number: int, label: str) -> None:
    api.write_if_there("DELETE", f"issues/{number}/labels/{quote(label, safe='')}")


def set_status(api: Api, sha: str, status: CommitStatus) -> None:
    body = {"context": status.context, "state": status.state, "description": fit_description(status.description)}
    body |= {"target_url": status.url} if status.url else {}
    with cached_statuses.writing(api, sha, shapes.Status.model_validate(body)):
        api.write("POST", f"statuses/{sha}", body)


def fit_description(description: str) -> str:
    """Return a status description that GitHub accepts: not too long, and with no four-byte characters."""
    return shortened("".join(char if ord(char) <= 0xFFFF else "?" for char in description), MAX_DESCRIPTION)
