"""The entries of the audit trail, and the outcome that it records for each command."""

import re
from dataclasses import dataclass
from enum import Enum

from bot.core.model.jobs import Result
from bot.core.model.state import Request
from bot.core.tasks.task import Done, InFlight, Waiting, Why

FINAL = ("passed", "failed", "cancelled", "refused", "not started", "incomplete", "set aside", "answered", "read-only")

_ANCHORS = {"comment": "issuecomment-", "diff": "discussion_r", "review": "pullrequestreview-"}


class IgnoreReason(Enum):
    """Why a mention of the bot led to no command. Each value is an audit entry's outcome and its detail."""

    QUOTED = "in a quote", "The command is in a quote, in code or hidden, so it is not the writer's own."
    TALK = "no command", "It speaks of the bot, and asks nothing of it."
    UNREAD = "not understood", "It came close to a command, and got a hint."
    ON_ISSUE = "on an issue", "Commands work only on pull requests."
    EDITED = "edited", "Only a new comment is obeyed. An edit never is."
    BOT = "not allowed", "A bot is obeyed only if `allow` names it."
    CAPPED = "capped", "Its writer has had this hour's replies that start nothing."
    ANSWERED = "answered before", "It already has the bot's reply, so it was not obeyed again."
    BEFORE_LIVE = "too early", "It was written while the repository was read-only."


@dataclass(frozen=True)
class Entry:
    """One line of the audit trail. Its fields are plain text, not Markdown."""

    id: str
    at: float
    repo: str
    number: int
    asker: str
    command: str
    sha: str
    outcome: str
    detail: str = ""  # the reason for the outcome or, for a dry run, the text that would have been written

    @property
    def anchor(self) -> str:
        """The URL fragment of the entry's comment on the pull request's page, with its "#"; empty if it has none."""
        found = re.search(r"(comment|diff|review)-(\d+)$", self.id)
        return f"#{_ANCHORS[found[1]]}{found[2]}" if found else ""


def outcome(request: Request) -> str:
    """Return the request's outcome: one of FINAL or, until it finishes, "held" or "running"."""
    tasks = [
        task for task in request.tasks if isinstance(task, Done) and (task.ask.purpose != "explain" or task.refused)
    ]
    if request.effects or any(
        isinstance(task, InFlight) or (isinstance(task, Waiting) and task.ask.passed) for task in request.tasks
    ):
        return "running"
    if not request.finished:
        return "held"
    if request.dry_run or any(task.why is Why.READ_ONLY for task in tasks):
        return "read-only"
    if request.set_aside:
        return "set aside"
    if request.refused or (tasks and all(task.refused and not task.ask.passed for task in tasks)):
        return "refused"
    results = [task.build.result if task.build and (task.stop or not task.reason) else None for task in tasks]
    if any(result and result.broke for result in results):
        return "failed"
    if Result.CANCELLED in results:
        return "cancelled"
    if results and all(result is Result.PASSED for result in results):
        return "passed"
    builds = (task.build for task in tasks if task.build and task.build.number)
    ran = any(build.result not in (Result.SKIPPED, Result.UNAPPROVED) for build in builds)
    if ran or any(task.ask.passed for task in tasks):
        return "incomplete"  # something ran, but not every job has a result
    return "not started" if tasks or request.misses else "answered"
