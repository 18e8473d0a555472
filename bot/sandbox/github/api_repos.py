"""REST: identities, permissions, files, history, statuses and checks."""

import base64
import hashlib
from urllib.parse import quote

from bot.sandbox.github import shapes
from bot.sandbox.github.base import Json, Refusal, found
from bot.sandbox.github.checks import Check
from bot.sandbox.github.repos import Repo
from bot.sandbox.github.routing import REPO, Context, Routes
from bot.sandbox.server import Response, json_response

routes = Routes()
ROLES = ("read", "triage", "write", "maintain", "admin")
INLINE_LIMIT = 1 << 20


@routes.on("GET", "/user")
def get_user(c: Context) -> Response:
    return json_response(200, shapes.user(c.gh, c.caller.login))


@routes.on("GET", "/orgs/{org}/teams/{team_slug}")
def get_team(c: Context) -> Response:
    slug = c.params["team_slug"].lower()
    members = found(c.gh.teams.get(f"{c.params['org'].lower()}/{slug}"))
    return json_response(200, {"name": slug, "slug": slug, "members_count": len(members)})


@routes.on("GET", "/orgs/{org}/teams/{team_slug}/memberships/{username}")
def get_membership(c: Context) -> Response:
    if c.params["username"].lower() not in c.gh.teams.get(f"{c.params['org']}/{c.params['team_slug']}".lower(), ()):
        raise Refusal(404, "Not Found")
    return json_response(200, {"state": "active", "role": "member", "url": c.gh.origin + c.request.path})


@routes.on("GET", REPO)
def get_repo(c: Context) -> Response:
    return json_response(200, _with_permissions(c, c.repo))


@routes.on("GET", "/user/repos")
def list_own_repos(c: Context) -> Response:
    own = [repo for repo in c.gh.repos.values() if c.caller.login in repo.roles]
    return c.page(own, lambda repo: _with_permissions(c, repo))


@routes.on("GET", "/installation/repositories")
def list_installed_repos(c: Context) -> Response:
    own = [repo for repo in c.gh.repos.values() if repo.owner.lower() == c.caller.owner and repo.is_selected]
    return c.page(
        own, lambda repo: shapes.repository(repo) | {"created_at": shapes.stamp(repo.created_at)}, "repositories"
    )


def _with_permissions(c: Context, repo: Repo) -> Json:
    return shapes.repository(repo) | {"permissions": _flags(repo.roles.get(c.caller.login, "read"))}


def _flags(role: str) -> Json:
    rank = ROLES.index(role) if role in ROLES else -1 if role == "none" else 0
    return {name: rank >= n for n, name in enumerate(("pull", "triage", "push", "maintain", "admin"))}


@routes.on("GET", REPO + "/collaborators/{username}/permission")
def get_permission(c: Context) -> Response:
    login = c.params["username"]
    role = c.repo.roles.get(login.lower(), "none" if c.repo.private else "read")
    if login.lower() not in c.gh.accounts:
        raise Refusal(404, f"{login} is not a user")
    base = c.repo.custom_roles.get(role, role)
    permission = {"maintain": "write", "triage": "read"}.get(base, base)
    user = found(shapes.user(c.gh, login)) | {"permissions": _flags(base), "role_name": role}
    return json_response(200, {"permission": permission, "role_name": role, "user": user})


@routes.on("GET", REPO + "/contents/{path}")
def get_contents(c: Context) -> Response:
    repo, path, ref = c.repo, c.params["path"].strip("/"), c.query.get("ref", c.repo.default_branch)
    sha = repo.resolve(ref)
    if sha is None:
        raise Refusal(404, f"No commit found for the ref {ref}")
    tree = repo.commits[sha].tree
    if path in tree:
        data = tree[path]
        inline = len(data) <= INLINE_LIMIT
        content = base64.encodebytes(data).decode() if inline else ""
        encoding = "base64" if inline else "none"
        return json_response(200, _entry(repo, path, data) | {"content": content, "encoding": encoding})
    folder = f"{path}/" if path else ""
    children = {folder + name.removeprefix(folder).partition("/")[0] for name in tree if name.startswith(folder)}
    return json_response(200, [_entry(repo, child, tree.get(child)) for child in sorted(found(children or None))])


def _entry(repo: Repo, path: str, data: bytes | None) -> Json:
    blob = path.encode() if data is None else b"blob %d\0%b" % (len(data), data)
    return {
        "type": "dir" if data is None else "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "size": len(data or b""),
        "sha": hashlib.sha1(blob).hexdigest(),
        "url": f"{shapes.api_url(repo)}/contents/{quote(path)}",
    }


@routes.on("GET", REPO + "/commits")
def list_commits(c: Context) -> Response:
    repo, wanted = c.repo, c.query.get("author", "").lower()
    shas = repo.history(found(repo.resolve(c.query.get("sha", repo.default_branch))))
    chosen = [sha for sha in shas if wanted in ("", (repo.commits[sha].author or "").lower())]
    return c.page(chosen, lambda sha: _commit(c, sha))


def _commit(c: Context, sha: str) -> Json:
    commit = c.repo.commits[sha]
    verification = {"verified": bool(commit.signer), "reason": "valid" if commit.signer else "unsigned"}
    return {
        "sha": sha,
        "commit": {"message": commit.message, "verification": verification},
        "author": shapes.user(c.gh, commit.author),
        "committer": shapes.user(c.gh, commit.signer or commit.author),
        "parents": [{"sha": parent} for parent in (commit.parent, commit.merged) if parent],
    }


@routes.on("GET", REPO + "/git/commits/{commit_sha}")
def get_commit(c: Context) -> Response:
    sha = c.params["commit_sha"]
    return json_response(200, {"sha": sha, "message": found(c.repo.commits.get(sha)).message})


@routes.on("GET", REPO + "/git/matching-refs/{ref}")
def list_matching_refs(c: Context) -> Response:
    refs = {f"refs/heads/{name}": sha for name, sha in c.repo.branches.items()}
    matching = (ref for ref in sorted(refs) if ref.startswith(f"refs/{c.params['ref']}"))
    return json_response(200, [{"ref": ref, "object": {"type": "commit", "sha": refs[ref]}} for ref in matching])


@routes.on("GET", REPO + "/branches/{branch}")
def get_branch(c: Context) -> Response:
    name = c.params["branch"]
    contexts, is_protected = c.repo.protection.get(name, []), name in c.repo.protection
    checks = [{"context": context, "app_id": None} for context in contexts]
    required = {"enforcement_level": "non_admins" if is_protected else "off", "contexts": contexts, "checks": checks}
    shape = {"name": name, "commit": {"sha": found(c.repo.branches.get(name))}}
    protection = {"enabled": is_protected, "required_status_checks": required}  # says nothing of rulesets
    return json_response(200, shape | {"protected": is_protected or name in c.repo.rulesets, "protection": protection})


@routes.on("GET", REPO + "/rules/branches/{branch}")
def list_branch_rules(c: Context) -> Response:
    """GitHub doesn't merge the rules of several rulesets. Here, each required check has a ruleset of its own."""

    def rule(context: str) -> Json:
        parameters = {"required_status_checks": [{"context": context}], "strict_required_status_checks_policy": False}
        return {"type": "required_status_checks", "parameters": parameters}

    return c.page(c.repo.rulesets.get(c.params["branch"], []), rule)


@routes.on("GET", REPO + "/activity")
def list_activity(c: Context) -> Response:
    ref = c.query.get("ref")
    wanted = [each for each in c.repo.activity if ref in (None, each["ref"], each["ref"].removeprefix("refs/heads/"))]
    return json_response(200, wanted[::-1][: c.page_size])


@routes.on("GET", REPO + "/compare/{basehead}")
def compare(c: Context) -> Response:
    repo = c.repo
    base_ref, _, head_ref = c.params["basehead"].partition("...")
    base, head = (repo.history(found(repo.resolve(ref))) for ref in (base_ref, head_ref))
    shared = set(base) & set(head)
    ahead, behind = len(head) - len(shared), len(base) - len(shared)
    status = ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical")
    body = {
        "status": status,
        "ahead_by": ahead,
        "behind_by": behind,
        "total_commits": ahead,
        "base_commit": {"sha": base[0]},
        "merge_base_commit": {"sha": repo.merge_base(base[0], head[0])},
        "commits": [{"sha": sha} for sha in reversed([sha for sha in head if sha not in shared][:250])],
    }
    return json_response(200, body)


@routes.on("POST", REPO + "/statuses/{sha}")
def create_status(c: Context) -> Response:
    context, state = c.field("context", str, "default"), c.field("state", str)
    description, url = c.field("description", str, "") or None, c.field("target_url", str, "") or None
    status = c.repo.checks.set_status(c.params["sha"], context, state, c.caller.login, description, url)
    return json_response(201, shapes.status(status) | {"creator": shapes.user(c.gh, status.creator)})


@routes.on("GET", REPO + "/commits/{ref}/status")
def get_combined_status(c: Context) -> Response:
    sha = found(c.repo.resolve(c.params["ref"]))
    statuses = list(c.repo.checks.statuses.get(sha, {}).values())
    states = {status.state for status in statuses}
    state = "failure" if states & {"error", "failure"} else "success" if states == {"success"} else "pending"
    return c.page(statuses, shapes.status, "statuses", state=state, sha=sha)


@routes.on("GET", REPO + "/commits/{ref}/check-runs")
def list_check_runs(c: Context) -> Response:
    repo = c.repo
    sha = repo.resolve(c.params["ref"])
    if sha is None:
        raise Refusal(422, f"No commit found for SHA: {c.params['ref']}")
    runs, every = repo.runs_by_sha.get(sha, ()), c.query.get("filter") == "all"
    checks: list[Check] = [job for run in runs for job in (run.all_jobs if every else run.jobs)]
    checks += repo.checks.all_runs.get(sha, ()) if every else repo.checks.runs.get(sha, {}).values()
    name, status = c.query.get("check_name"), c.query.get("status")
    checks = [check for check in checks if name in (None, check.name) and status in (None, check.status)]
    checks.sort(key=lambda check: -check.id)
    return c.page(checks, lambda check: shapes.check_run(repo, check), "check_runs")


@routes.on("GET", REPO + "/commits/{ref}")  # after the routes below a commit, since a ref can have slashes
def get_full_commit(c: Context) -> Response:
    sha = c.repo.resolve(c.params["ref"])
    if sha is None:
        raise Refusal(422, f"No commit found for SHA: {c.params['ref']}")
    return json_response(200, _commit(c, sha))


@routes.on("GET", REPO + "/check-runs/{check_run_id}/annotations")
def list_annotations(c: Context) -> Response:
    id = c.number("check_run_id")
    messages = [] if id in c.repo.checks.ids else found(c.repo.jobs.get(id)).annotations
    return c.page(messages, lambda text: {"path": ".github", "annotation_level": "failure", "message": text})
