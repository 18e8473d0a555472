"""The replies to `update branch`."""

import shlex
from enum import Enum

from bot.core.model.command_effects import UpdateBranch
from bot.core.model.facts import Pull
from bot.core.replies.wording import approval_line, short
from bot.core.text import code

CONFLICT = "the branch conflicts with its base, which takes a person to resolve"
NO_EDITS = "this fork doesn't allow edits by maintainers, so only its owner can push to it"
WORKFLOWS = "the merge would bring in changed workflow files, which GitHub doesn't let me push"
NO_RIGHT = "I may not push to this branch, which takes the optional permission Contents: write"
OVERTAKEN = "I didn't update the branch: it has just changed. Ask again if it still needs an update."


class Doubt(Enum):
    """Why a merge can't be taken for the one that was asked for."""

    PUSHER = "I can't confirm that I pushed it"
    BASE = "the base branch changed meanwhile"
    SIGNATURE = "GitHub didn't sign it"


def not_updated(why: str) -> str:
    return f"I didn't update the branch: {why}."


def head_moved(head: str) -> str:
    return f"{not_updated(f'the head has moved to {short(head)}')} Ask again if you mean that commit."


def new_base(base: str) -> str:
    return f"{not_updated(f'the base has changed to {code(base)} since you wrote')} Ask again if you mean that branch."


def up_to_date(pull: Pull) -> str:
    return f"{short(pull.head)} is already up to date with {code(pull.base)}."


def under_way(update: UpdateBranch) -> str:
    return f"⏳ I am asking GitHub to merge {code(update.base)} into {short(update.sha)}."


def unreadable(update: UpdateBranch, why: str) -> str:
    return (
        f"⚠️ I can't tell how the update ended, so no approval carries over: {why}."
        if update.intent
        else not_updated(why)
    )


def dry_run(update: UpdateBranch) -> str:
    return f"▶️ I would merge {code(update.base)} into {short(update.sha)} now."


def no_merge(why: str, pull: Pull) -> list[str]:
    """Return the notes for a call that may yet take effect."""
    return [f"⚠️ The head is still {short(pull.head)}: {why}. Ask again if it stays so.", _git_commands(pull)]


def by_hand(why: str, pull: Pull) -> list[str]:
    return [not_updated(why), _git_commands(pull)]


def _git_commands(pull: Pull) -> str:
    # The prefix keeps a name from being read as an option. Invisible characters could disguise the line.
    ref = shlex.quote(f"refs/heads/{pull.base}" if pull.base.isprintable() else "BASE_BRANCH")
    # A fork's branch can have the name of one that a maintainer would push to the repository itself.
    branch = code(pull.branch) + f" of {code(pull.head_repo)}" * pull.from_fork
    return (
        f"To do it by hand, check out {branch} and run these. Resolve and commit any conflict before the "
        f"push.\n\n```sh\ngit fetch {shlex.quote(f'{pull.repo_page}.git')} {ref}\ngit merge FETCH_HEAD\ngit push\n```"
    )


def not_mine(head: str) -> str:
    return f"The head has moved to {short(head)}, which is not my merge. Ask again if that commit needs an update."


def merged(update: UpdateBranch, head: str, doubt: Doubt | None, was_approved: bool, handle: str) -> list[str]:
    done = f"Merged {code(update.base)} into {short(update.sha)}. The head is now {short(head)}."
    if doubt is None:
        return [done + " The approval carries over, with the limits on re-runs and any cancels." * was_approved]
    if doubt is not Doubt.SIGNATURE:
        done = f"The head is now {short(head)}, a merge into {short(update.sha)}, but {doubt.value}."
    elif was_approved:
        done += f" {doubt.value}."
    return [f"{done} So the approval doesn't carry over.", approval_line(handle, head)] if was_approved else [done]
