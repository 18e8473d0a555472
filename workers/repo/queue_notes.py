"""Tell a pull request that it has a new entry in the merge queue, and what broke if that entry fails."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.core.branches import branch_retries, queue_note
from bot.core.checks.job_status import JobStatus
from bot.core.model.events import Event
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Job
from bot.core.model.queue_entry import MAX_FAILURES, QueueEntry, QueueFailure
from bot.core.tasks.task import Explanation
from bot.core.triage.failure import digest
from bot.core.triage.flaky import verdict
from bot.services.errors import ServiceError
from bot.store.queue import inbox
from workers.failures import log_reading
from workers.repo import retry_calls
from workers.repo.visited_entry import Entry

READING_SECONDS = 120  # after this, the note goes without the logs that are still being read


def tell(entry: Entry) -> None:
    """Add an event to the pull request's inbox, unless it has had this one. A later pass is no news: it is ejected."""
    runs, since = entry.facts.ci.runs, retry_calls.live_since(entry.reader)
    is_past = bool(runs) and all(not run.result.unfinished and run.changed_at < since for run in runs)
    if entry.number and not is_past:
        with suppress(log_reading.StillReading):  # the end of the read brings a visit
            _tell(entry)


def _tell(entry: Entry) -> None:
    visit, group, api = entry.visit, entry.group, entry.reader.api
    blamed = queue_note.to_blame(entry.statuses(entry.facts.ci)) if group.failed_at else []
    builds = sorted((status.title, status.build.ref, status.build.url) for status in blamed if status.build)
    name = f"entry-{group.sha}-{digest(repr(builds))}"
    if inbox.was_seen(api.redis, api.repo.id, name):
        return
    if blamed and not any(status.build and status.build.result.broke for status in blamed) and not entry.is_queued():
        return  # its jobs were cancelled because it left the queue
    entered_at = min([group.seen_at, *(run.created_at for run in entry.facts.ci.runs)])
    told = QueueEntry(group.sha, entered_at, *_failures(entry)) if blamed else QueueEntry(group.sha, entered_at)
    visit.runtime.add_event(
        Event(name, "refresh", api.repo, entry.number, visit.now(), delivery=name, queue_entry=told)
    )


def _failures(entry: Entry) -> tuple[tuple[QueueFailure, ...], int]:
    """Return the first few failures, and how many more there are."""
    ci = entry.facts.ci
    with suppress(*_given_up(entry)):
        ci = entry.with_fast_fails()
    blamed = queue_note.to_blame(entry.statuses(ci))
    failures = log_reading.map_all(lambda status: _failure(entry, ci, status), blamed[:MAX_FAILURES])
    return tuple(failures), len(blamed) - len(failures)


def _given_up(entry: Entry) -> Sequence[type[Exception]]:
    is_late = entry.visit.now() > entry.group.failed_at + READING_SECONDS
    return (ServiceError, log_reading.StillReading) if is_late else (ServiceError,)


def _failure(entry: Entry, ci: CiFacts, status: JobStatus) -> QueueFailure:
    build, job, cause = status.build, status.job, None
    assert build
    if job and build.result.broke and not build.follows:
        cause = verdict.unreadable("it didn't arrive")
        with suppress(*_given_up(entry)):
            cause = _with_obstacle(entry, ci, job, entry.explain(job))
    return QueueFailure(status.title, build.result, build.url, cause)


def _with_obstacle(entry: Entry, ci: CiFacts, job: Job, cause: Explanation) -> Explanation:
    obstacle = branch_retries.obstacle(job, entry.commit(ci)) if entry.limit and cause.transient else ""
    return replace(cause, evidence=f"{cause.evidence} Not retried: {obstacle}.") if obstacle else cause
