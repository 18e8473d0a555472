"""Have GitHub merge a pull request's base into its branch, and read what it made."""

import re
from contextlib import suppress

from bot.core.model.facts import MergeCommit, Pull
from bot.core.replies import merge_notes
from bot.services.errors import Refused, Unavailable
from bot.services.github import pulls, shapes
from bot.services.github.api import Api
from bot.services.github.client import Refusal

SIGNER = "web-flow"  # the committer of whatever GitHub signs with its own key
# A pattern in GitHub's refusal, and our words for it. Their statuses don't tell them apart.
_REASONS = {
    "merge conflict": merge_notes.CONFLICT,
    "create or update workflow": merge_notes.WORKFLOWS,
    "permission to update head repository|not accessible by": merge_notes.NO_RIGHT,
}


class Overtaken(Refused):
    """The branch no longer needs this merge: it has another head, or the base is in it."""


def update_branch(api: Api, number: int, sha: str) -> None:
    """Ask for the merge, which GitHub makes a moment later. A repeat can't make a second, since it names the head."""
    try:
        api.write("PUT", f"pulls/{number}/update-branch", {"expected_head_sha": sha})
    except Refusal as refusal:
        said = refusal.answer.message
        if re.search("expected head sha|no new commits", said, re.I):
            raise Overtaken(str(refusal), refusal.status) from None
        known = (words for pattern, words in _REASONS.items() if re.search(pattern, said, re.I))
        raise Refused(next(known, str(refusal)), refusal.status) from None


def read_head(api: Api, pull: Pull, pusher: str) -> MergeCommit:
    """Return the head as a merge. `pusher` is the sender of its webhook, if that has come."""
    found = _commit(api, pull.head)
    if len(found.parents) != 2:
        return MergeCommit()
    verified = found.commit.verification is not None and found.commit.verification.verified
    return MergeCommit(
        into=found.parents[0].sha,
        is_of_base=pulls.contains(api, pulls.tip_of(api, pull.base) or pull.base_sha, found.parents[1].sha),
        signed=verified and found.committer is not None and found.committer.login == SIGNER,
        author=found.author.login if found.author else "",
        pusher=pusher or _pusher(api, pull),
    )


def _commit(api: Api, sha: str) -> shapes.SignedCommit:
    try:
        return api.get(f"commits/{sha}", shapes.SignedCommit, per_page=1)
    except (Refused, Unavailable):  # that answer includes the diff, which can be too large for GitHub to make
        listed = api.get("commits", list[shapes.SignedCommit], sha=sha, per_page=1)
        if not listed:
            raise
        return listed[0]


def _pusher(api: Api, pull: Pull) -> str:
    """Return who first pushed the head, by its repository's list of pushes; empty if that doesn't say."""
    with suppress(Refused, Unavailable):  # a private fork is closed to an App
        if pull.head_repo:
            pushes = api.get(
                f"/repos/{pull.head_repo}/activity", list[shapes.Activity], ref=f"refs/heads/{pull.branch}"
            )
            return next((push.actor.login for push in reversed(pushes) if push.after == pull.head and push.actor), "")
    return ""
