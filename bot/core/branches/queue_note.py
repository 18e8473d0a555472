"""The note in the summary's comment on why the pull request failed in the merge queue."""

from collections.abc import Sequence

from bot.core.checks.job_status import JobStatus
from bot.core.model.queue_entry import QueueEntry
from bot.core.model.state import State
from bot.core.replies import explanations, wording
from bot.core.text import first_few, link


def to_blame(statuses: Sequence[JobStatus]) -> list[JobStatus]:
    """Return the jobs that broke or, if none did, the others that fail. An ejection often cancels the rest."""
    failing = [(status, status.build) for status in statuses if status.fails and status.build]
    causes = {name for _, build in failing for name in build.follows}
    # An optional job is to blame if a blocking one needs it.
    needed = (status for status in statuses if not status.fails and status.job and status.job.target.name in causes)
    candidates = failing + [(status, status.build) for status in needed if status.build]
    broken = [status for status, build in candidates if build.result.broke and not build.follows]
    return broken or [status for status, _ in failing]


def with_entry(state: State, entry: QueueEntry) -> State:
    """Keep the latest entry of this head. The runs of one that a push or a later entry has replaced may still fail."""
    head, known = state.head, state.head.queue_entry
    pushed_at = head.seen_at if head.unannounced else state.pushed_at
    is_replaced = known is not None and known.sha != entry.sha and known.entered_at > entry.entered_at
    return state if is_replaced or pushed_at > entry.entered_at else state.with_head(queue_entry=entry)


def is_shown(state: State) -> bool:
    return bool(state.head.queue_entry and state.head.queue_entry.failures)


def heading(state: State) -> list[str]:
    entry = state.head.queue_entry
    if not (entry and entry.failures):
        return []
    jobs = [f"{link(failure.title, failure.url)} ({failure.result})" for failure in entry.failures]
    named = first_few(jobs, len(jobs), unlisted=entry.more_failures)
    return [f"❌ **Failed in the merge queue**, on {wording.short(entry.sha)}: {named}."]


def paragraphs(state: State, beside: Sequence[str]) -> list[str]:
    failures = state.head.queue_entry.failures if state.head.queue_entry else ()
    causes = [(failure.title, failure.cause) for failure in failures if failure.cause]
    return [*heading(state), *explanations.paragraphs(causes, [*beside, *heading(state)])]
