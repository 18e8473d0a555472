"""Where a branch has been, and where another commit parted from it."""

from urllib.parse import quote

from bot.services.github import shapes
from bot.services.github.api import Api
from bot.services.github.transport import PAGE_SIZE


def moved_to(api: Api, branch: str, since: float, until: float) -> str:
    """Return the branch's commit at `until` if it was pushed to after `since`; otherwise "".

    Only the latest page of pushes is read. A branch with a whole page of later ones is taken to have moved.
    """
    pushes = api.find("activity", list[shapes.Activity], ref=f"refs/heads/{branch}", per_page=PAGE_SIZE) or []
    if last := next((push for push in pushes if push.timestamp.timestamp() <= until), None):
        return last.after if last.timestamp.timestamp() > since else ""
    return pushes[-1].before if len(pushes) == PAGE_SIZE else ""


def merge_base(api: Api, branch: str, sha: str) -> str:
    """Return the branch's latest commit that `sha` contains; "" if GitHub no longer has `sha`."""
    found = api.find(f"compare/{quote(branch, safe='')}...{sha}", shapes.Comparison, per_page=1)
    return found.merge_base_commit.sha if found and found.merge_base_commit else ""
