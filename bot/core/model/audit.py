"""The entries of the audit trail, and the outcome that it records for each command."""

import re
from dataclasses import dataclass
from enum import Enum

from bot.core.model.jobs import Result
from bot.core.model.outcome import Outcome
from bot.core.model.state import Request
from bot.core.tasks.task import Done, Task, Waiting, Why

# The metrics count ended commands under these few labels, which people's dashboards rely on.
FINAL = ("passed", "failed", "cancelled", "refused", "not started", "incomplete", "set aside", "answered", "read-only")
METRIC_LABELS: dict[str, str] = {label: label for label in FINAL} | {
    Outcome.APPROVED: "answered",
    Outcome.OVERRIDDEN: "answered",
    Outcome.QUARANTINED: "answered",
    Outcome.UNQUARANTINED: "answered",
    Outcome.UPDATED: "answered",
    Outcome.NOTHING_DONE: "answered",
    Outcome.NOT_ALLOWED: "refused",
    Outcome.NOT_UNDERSTOOD: "refused",
    Outcome.NOT_UPDATED: "refused",
    Outcome.NOT_CANCELLED: "not started",
}

_DONE = (Outcome.APPROVED, Outcome.OVERRIDDEN, Outcome.QUARANTINED, Outcome.UNQUARANTINED, Outcome.UPDATED)
_DECLINED = (Outcome.NOT_ALLOWED, Outcome.NOT_UNDERSTOOD, Outcome.REFUSED, Outcome.NOT_UPDATED)
_UNDONE = (*_DECLINED, Outcome.NOT_CANCELLED, Outcome.NOT_STARTED)
# A comment can ask for several things. Its outcome is the first of these that any of them has.
PRECEDENCE = (
    Outcome.CANCELLING,
    Outcome.RUNNING,
    Outcome.STARTING,
    Outcome.IN_PROGRESS,
    Outcome.WAITS_FOR_CONFIG,
    Outcome.WAITS_FOR_APPROVAL,
    Outcome.WAITS_FOR_A_PERSON,
    Outcome.WAITS_FOR_QUOTA,
    Outcome.WAITS_TO_RETRY,
    Outcome.WAITS_FOR_CI,
    Outcome.READ_ONLY,
    Outcome.FAILED,
    Outcome.INCOMPLETE,
    Outcome.NOT_CANCELLED,
    Outcome.NOT_STARTED,
    *_DECLINED,
    Outcome.CANCELLED,
    Outcome.PASSED,
    *_DONE,
    Outcome.NOTHING_DONE,
    Outcome.ANSWERED,
)
_WAITS = {
    Why.APPROVAL: Outcome.WAITS_FOR_APPROVAL,
    Why.CONFIG: Outcome.WAITS_FOR_CONFIG,
    Why.CONFIG_AND_APPROVAL: Outcome.WAITS_FOR_CONFIG,
    Why.DEPLOYMENT: Outcome.WAITS_FOR_A_PERSON,
    Why.RATE_LIMIT: Outcome.WAITS_FOR_QUOTA,
    Why.WILL_RETRY: Outcome.WAITS_TO_RETRY,
}
_ANCHORS = {"comment": "issuecomment-", "diff": "discussion_r", "review": "pullrequestreview-"}


class IgnoreReason(Enum):
    """Why a mention of the bot led to no command. Each value is an audit entry's outcome and its detail."""

    QUOTED = "in a quote", "The command is in a quote, in code or hidden, so it is not the writer's own."
    TALK = "no command", "It speaks of the bot, and asks nothing of it."
    UNREAD = Outcome.NOT_UNDERSTOOD, "It came close to a command, but couldn't be read as one."
    ON_ISSUE = "on an issue", "Commands work only on pull requests."
    EDITED = "edited", "Only a new comment is obeyed. An edit never is."
    MAYBE_EDITED = "seen late", "Its webhook was lost and it may have been edited since, so it was not obeyed."
    BOT = Outcome.NOT_ALLOWED, "A bot is obeyed only if `allow` names it."
    CAPPED = "capped", "Its writer has had this hour's replies that start nothing."
    TOO_MANY_WAIT = "capped", "Too many questions were already waiting for GitHub's quota."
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
    outcome: str  # an `Outcome`, an `IgnoreReason`'s, an incident's state, or an earlier release's "held"
    detail: str = ""  # the reason for the outcome or, for a dry run, the text that would have been written
    on_issue: bool = False  # `number` is not a pull request's

    @property
    def anchor(self) -> str:
        """The URL fragment of the entry's comment on the pull request's page, with its "#"; empty if it has none."""
        found = re.search(r"(comment|diff|review)-(\d+)$", self.id)
        return f"#{_ANCHORS[found[1]]}{found[2]}" if found else ""


def outcome(request: Request) -> Outcome:
    if request.dry_run:
        return Outcome.READ_ONLY
    if request.set_aside and request.finished:
        return Outcome.SET_ASIDE
    parts = {*map(task_outcome, request.tasks), *(ending for ending, _ in request.endings)}
    if request.effects:
        parts.add(Outcome.IN_PROGRESS)
    if request.refused and parts.isdisjoint(_DECLINED):  # an earlier release decided it
        parts.add(Outcome.REFUSED)
    if request.misses and not request.is_question and parts.isdisjoint((Outcome.NOT_CANCELLED, Outcome.REFUSED)):
        parts.add(Outcome.NOT_STARTED)
    if not (parts.isdisjoint(_UNDONE) or parts.isdisjoint((Outcome.PASSED, Outcome.CANCELLED, *_DONE))):
        parts.add(Outcome.INCOMPLETE)
    return min(parts, key=PRECEDENCE.index, default=Outcome.ANSWERED)


def task_outcome(task: Task) -> Outcome:
    if isinstance(task, Done):
        return _of_cancel(task) if task.ask.purpose == "cancel" else _of_ended(task)
    if isinstance(task, Waiting):
        if task.reason is None:
            return Outcome.RUNNING if task.ask.passed else Outcome.STARTING
        return _WAITS.get(task.reason.why, Outcome.WAITS_FOR_CI)
    if task.stop:
        return Outcome.CANCELLING
    return Outcome.WAITS_FOR_A_PERSON if task.build and task.build.needs_review else Outcome.RUNNING


def _of_cancel(task: Done) -> Outcome:
    if task.why is Why.READ_ONLY:
        return Outcome.READ_ONLY
    if task.refused:
        return Outcome.NOT_ALLOWED
    if task.why in (Why.CANCELLED_BY, Why.NEVER_STARTED) or (task.build and task.build.result is Result.CANCELLED):
        return Outcome.CANCELLED
    has_ended = task.build and not task.build.result.unfinished
    return Outcome.NOTHING_DONE if has_ended or task.why is Why.NOT_RUNNING else Outcome.NOT_CANCELLED


def _of_ended(task: Done) -> Outcome:
    build = task.build
    if task.refused and not task.ask.passed:
        return Outcome.REFUSED if task.why in (Why.OVER_BUDGET, Why.DAILY_LIMIT) else Outcome.NOT_ALLOWED
    if task.ask.purpose == "explain" and not task.refused:
        return Outcome.ANSWERED
    if task.why is Why.READ_ONLY:
        return Outcome.READ_ONLY
    if task.awaits_retry:
        return Outcome.WAITS_TO_RETRY
    result = build.result if build and (task.stop or not task.reason) else None
    if result and result.broke:
        return Outcome.FAILED
    if result is Result.PASSED:
        return Outcome.PASSED
    if result is Result.CANCELLED or task.why in (Why.CANCELLED_BY, Why.OVERTAKEN):
        return Outcome.CANCELLED
    ran = build and build.number and build.result not in (Result.SKIPPED, Result.UNAPPROVED)
    return Outcome.INCOMPLETE if ran or task.ask.passed or task.why is Why.UNSURE else Outcome.NOT_STARTED
