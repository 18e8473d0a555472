"""The causes of failures, which the summary's comment gives before anyone asks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.checks import job_status
from bot.core.checks.job_status import JobStatus
from bot.core.features import auto_retry
from bot.core.model.facts import CiFacts, Lookups, PullFacts
from bot.core.model.jobs import Job, Result
from bot.core.model.state import Causes, State
from bot.core.replies import explanations, quarantine_notes
from bot.core.replies.explanations import Explained
from bot.core.tasks.task import Explanation
from bot.core.triage.failure import digest

HOLD_SECONDS = 20  # an edit of the comment waits this long for the logs, which saves a second edit
RETRY_SECONDS, GIVE_UP_SECONDS = 120, 3600


@dataclass(frozen=True)
class Due:
    jobs: list[Job]
    basis: str


def due(state: State, facts: PullFacts, lookups: Lookups) -> Due | None:
    """Return the failed jobs to explain; None if the stored causes are up to date.

    All are explained anew when another job fails, when an incident changes, when CI ends, and at any event after that.
    """
    statuses = job_status.on_pull(state, facts, lookups)
    jobs = broken(statuses)[: explanations.MAX_EXPLAINED]
    going = any(status.build and status.build.result.unfinished for status in statuses) or state.active_at
    faults = state.head.faults
    known = going, [job.mark for job in jobs], faults.incidents, bool(faults.to_recover)
    basis = digest(repr(known)) if jobs else ""
    return Due(jobs, basis) if basis != state.head.causes.basis or state.head.causes.awaited_since else None


def awaited(state: State, now: float) -> State:
    causes = state.head.causes
    return state.with_head(causes=replace(causes, awaited_since=causes.awaited_since or now))


def explained(state: State, asked: Due, found: Sequence[Explanation | None], now: float) -> tuple[State, float | None]:
    """Store the causes. Return the state, and when to retry a log that couldn't be read."""
    by_build = {job.mark: cause for job, cause in zip(asked.jobs, found, strict=True) if cause}
    again = not all(found) and now < state.active_at + GIVE_UP_SECONDS
    return state.with_head(
        causes=Causes("?" if again else asked.basis, by_build)
    ), now + RETRY_SECONDS if again else None


def hold_until(state: State, now: float) -> float | None:
    since = state.head.causes.awaited_since
    return since + HOLD_SECONDS if since and now < since + HOLD_SECONDS else None


def paragraphs(
    state: State, statuses: Sequence[JobStatus], ci: CiFacts, facts: PullFacts, beside: Sequence[str]
) -> list[str]:
    jobs, with_cause = broken(statuses), _with_cause(state, statuses, ci, facts)
    unexplained_note = explanations.not_explained(len(jobs) - len(with_cause), facts.handle, after_others=False)
    in_quarantine, step = quarantine_notes.paragraphs(statuses), next_step(state, statuses, ci, facts)
    return [*explanations.paragraphs(with_cause, [*beside, *in_quarantine]), *unexplained_note, *in_quarantine, step]


def next_step(state: State, statuses: Sequence[JobStatus], ci: CiFacts, facts: PullFacts) -> str:
    jobs, known = broken(statuses), state.head.causes.by_build
    stopped = (status for status in statuses if status.fails and status.job and status.job.result is Result.CANCELLED)
    cancelled = [
        status.title
        for status in stopped
        if status.job and status.job.can_rerun and not (jobs and status.build and status.build.follows)
    ]
    retry_as = {job.title: ci.name_to_retry(job) for job in jobs if job.mark in known}
    return explanations.next_step(_with_cause(state, statuses, ci, facts), retry_as, facts.handle, cancelled)


def _with_cause(state: State, statuses: Sequence[JobStatus], ci: CiFacts, facts: PullFacts) -> list[Explained]:
    known, coming = state.head.causes.by_build, auto_retry.coming(state, facts, ci)
    return [
        (job.title, replace(cause, mend_in="retry") if cause.transient and job.target.key in coming else cause)
        for job in broken(statuses)
        if (cause := known.get(job.mark))
    ]


def broken(statuses: Sequence[JobStatus]) -> list[Job]:
    """Return the blocking jobs that failed or timed out, less downstream failures, which have nothing to explain."""
    failed = (
        status
        for status in statuses
        if status.fails and status.build and status.build.result.broke and not status.build.follows
    )
    return [status.job for status in failed if status.job and status.job.can_rerun]
