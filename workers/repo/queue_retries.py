"""Retry a merge queue entry's flakes and outages. A failed summary ejects the entry, so it stays pending meanwhile."""

from bot.core.branches import branch_retries, merge_queue
from bot.core.branches.branch_retries import Commit
from bot.core.features import summary
from bot.core.model.facts import CommitStatus
from bot.core.model.jobs import Job
from bot.core.tasks.task import Explanation
from bot.services.errors import NotNow, Refused, ServiceError
from workers.failures import branch_verdicts, log_reading
from workers.repo import retry_calls
from workers.repo.visited_entry import Entry

# How long the queue is held up for logs that are being read, and for reads that fail.
READING_SECONDS, TROUBLE_SECONDS = 300, 30
LOGS_AT_ONCE = 10  # a change that breaks a whole matrix must not cost a call for each leg


def retry(entry: Entry) -> tuple[CommitStatus | None, float]:
    """Start the retries that are due. Return the pending status, if they may still cure every blocking failure.

    Also return the group's new `undecided_at`.
    """
    now = entry.visit.now()
    try:
        return _retry(entry), 0
    except NotNow:
        raise
    except (log_reading.StillReading, ServiceError) as error:
        seconds = (
            0 if isinstance(error, Refused) else TROUBLE_SECONDS if isinstance(error, ServiceError) else READING_SECONDS
        )
        since = entry.group.undecided_at or now
        if now < since + seconds:
            entry.visit.wake(min(since + seconds, now + TROUBLE_SECONDS / 3))
            return summary.UNFINISHED, since
        _end_waiting(entry, [])
        return None, 0


def _retry(entry: Entry) -> CommitStatus | None:
    if not any(status.fails for status in entry.statuses(entry.facts.ci)):
        _end_waiting(entry, [])
        return _pending(entry, []) if _is_running(entry) else None
    ci = entry.with_fast_fails() if entry.number and entry.is_queued() else None
    jobs = _to_rerun(entry, entry.commit(ci)) if ci else None
    causes = _transient_causes(entry, jobs or [])
    if ci is None or jobs is None or causes is None:
        _end_waiting(entry, [])
        return None
    _end_waiting(entry, jobs)
    if any(branch_verdicts.awaits_outage(entry.reader, job) for job in jobs if job.mark in causes):
        return _pending(entry, jobs, is_held=True)
    retry_calls.start(entry.visit, entry.reader, entry.commit(ci), jobs, causes)
    return None if _to_rerun(entry, entry.commit(ci)) is None else _pending(entry, jobs)  # a call may have been refused


def _to_rerun(entry: Entry, commit: Commit) -> list[Job] | None:
    """Return the jobs to start so that no blocking job fails; None if one would fail all the same."""
    statuses, jobs = entry.statuses(commit.ci), dict[str, Job]()
    # A run is re-run only once it has ended, and nobody need approve an optional job.
    optional = (status for status in statuses if not status.blocking and status.build and status.build.needs_review)
    endless = {status.job.run.id for status in optional if status.job and status.job.run}
    for job in (status.job for status in statuses if status.fails):
        found = branch_retries.to_rerun(job, commit) if job and job.target.run_id not in endless else None
        if found is None:
            return None
        jobs |= {needed.mark: needed for needed in found}
    return list(jobs.values())


def _transient_causes(entry: Entry, jobs: list[Job]) -> dict[str, Explanation] | None:
    """Return the cause of each job that failed in its own right; None if a re-run won't cure one of them."""
    roots, causes = [job for job in jobs if not job.builds[-1].follows], dict[str, Explanation]()
    for first in range(0, len(roots), LOGS_AT_ONCE):
        batch = roots[first : first + LOGS_AT_ONCE]
        causes |= dict(log_reading.map_all(lambda job: (job.mark, entry.explain(job)), batch))
        if not all(cause.transient for cause in causes.values()):
            return None
    return causes


def _end_waiting(entry: Entry, wanted: list[Job]) -> None:
    tasks = entry.commit(entry.facts.ci).tasks
    entry.visit.state = branch_retries.without_waiting(entry.visit.state, tasks, wanted)


def _is_running(entry: Entry) -> bool:
    """Whether a job that we retried is running. One whose task merely lags must not hold up a pass."""
    commit = entry.commit(entry.facts.ci)
    waiting = (status.job for status in entry.statuses(commit.ci) if status.waits and status.job)
    return any(commit.tasks_of(job) for job in waiting)


def _pending(entry: Entry, jobs: list[Job], is_held: bool = False) -> CommitStatus:
    """Return the status that names the flaky jobs. It is the same before and after their start, which saves a write."""
    asks = (task.ask for task in entry.commit(entry.facts.ci).tasks)
    titles = [ask.title for ask in asks if ask.retry and ask.retry.cause.transient]
    return merge_queue.retrying([*titles, *(job.title for job in jobs if not job.builds[-1].follows)], is_held)
