"""Where a branch has been, where another commit parted from it, and what it requires."""

from contextlib import suppress
from urllib.parse import quote

from bot.services.errors import Refused
from bot.services.github import pulls, shapes
from bot.services.github.actions.run_json import Repository
from bot.services.github.api import Api
from bot.services.github.transport import PAGE_SIZE


def commit_since(api: Api, branch: str, since: float, around: float) -> str:
    """Return the last commit pushed to the branch between these times, or else the first after them; "" if none.

    Only the latest page of pushes is read, so for a busy branch this may be a later one.
    """
    pushes = [push for push in _latest_pushes(api, branch) if push.timestamp.timestamp() > since]
    return next((push.after for push in pushes if push.timestamp.timestamp() <= around or push is pushes[-1]), "")


def recent_heads(api: Api, branch: str) -> set[str]:
    """Return the commits at which the latest page of pushes and merges left the branch."""
    return {push.after for push in _latest_pushes(api, branch)}


def _latest_pushes(api: Api, branch: str) -> list[shapes.Activity]:
    return api.find("activity", list[shapes.Activity], ref=f"refs/heads/{branch}", per_page=PAGE_SIZE) or []


def merge_base(api: Api, branch: str, sha: str) -> str:
    """Return the branch's latest commit that `sha` contains; "" if GitHub no longer has `sha`."""
    found = api.find(f"compare/{quote(branch, safe='')}...{sha}", shapes.Comparison, per_page=1)
    return found.merge_base_commit.sha if found and found.merge_base_commit else ""


def is_base(api: Api, branch: str) -> bool:
    """Whether it is the default branch, or one that pull requests go into and that is no pull request's own."""
    # A run gives a tag's name as its branch, so a tag of the same name could pass for it.
    tags = api.find(f"git/matching-refs/tags/{quote(branch)}", list[shapes.Ref]) or []
    if any(tag.ref == f"refs/tags/{branch}" for tag in tags):
        return False
    if branch == default(api):
        return True
    into = api.get("pulls", list[shapes.ListedPull], state="open", base=branch, per_page=1)
    return bool(into) and not pulls.open_from(api, api.repo.owner, branch)


def required_checks(api: Api, branch: str) -> list[str]:
    """Return the checks that a branch's protection and rulesets require. Neither call needs an admin's rights."""
    name, found = quote(branch, safe=""), list[str]()
    with suppress(Refused):
        found += api.get(f"branches/{name}", shapes.Branch).required_checks
    with suppress(Refused):  # as for a private repository on a free plan
        pages = api.pages(f"rules/branches/{name}", list[shapes.Rule])
        found += [check for page in pages for rule in page for check in rule.required_checks]
    return list(dict.fromkeys(found))


def default(api: Api) -> str:
    return repository(api).default_branch


def repository(api: Api) -> Repository:
    """Return the repository that has this name now, which after a rename may be another."""
    return api.get(f"/repos/{api.repo.name}", Repository)
