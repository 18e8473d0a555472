"""The only rq job: visit a pull request, the repository itself if the number is 0, the App, or the probes."""

import structlog
from redis import RedisError
from structlog.contextvars import bound_contextvars, unbind_contextvars

from bot.core.tasks import going_live, lifecycle
from bot.services.errors import Archived, Halted
from bot.store import keys
from bot.store.cache import update_log
from bot.store.formats import Unreadable
from bot.store.health import probes
from bot.store.keys import Subject
from bot.store.limits.shares import Priority
from bot.store.queue import lagging
from bot.store.queue.lease import KnownRepo, Lease, LeaseLost
from bot.store.queue.scheduler import enqueue_now
from bot.store.records import read_only, repos
from workers import apply_events
from workers.app.reconcile_app import reconcile_app
from workers.failures import log_reading
from workers.probes.probe_services import probe_services
from workers.pull import auditing, follow_builds
from workers.pull.reconcile_pull import reconcile_pull
from workers.reader import Reader
from workers.repo import (
    base_retries,
    config_changes,
    incident_ends,
    quarantine_ends,
    queue_statuses,
    retry_calls,
    tell_pulls,
)
from workers.repo.catch_up import catch_up, catch_up_on_reviews
from workers.repo.decoration import wake_lagging
from workers.repo.open_pulls import follow_open_pulls, note_if_idle
from workers.repo.past import learn_past
from workers.runtime import Runtime, current
from workers.steps import attempt
from workers.visit import Visit

EVENTS_PER_VISIT = 10  # then other pull requests go first
HALT_SECONDS = 600

log = structlog.get_logger()


def reconcile(repo_id: int, number: int) -> None:
    runtime = current.get()
    try:
        lease = Lease.new(runtime.redis, Subject(repo_id, number), runtime.clock)
        {keys.APP: _visit_app, probes.SUBJECT: _visit_probes}.get(lease.subject, _visit)(runtime, lease)
    except (LeaseLost, RedisError, Unreadable) as error:
        # The lease runs out, and the sweep hands the pull request to a worker again.
        log.warning("visit abandoned", repo_id=repo_id, pull=number, reason=repr(error))
    finally:
        runtime.lease = None


def _visit_app(runtime: Runtime, lease: Lease) -> None:
    if lease.acquire_for_app():
        runtime.lease = lease
        lease.release(reconcile_app(runtime, lease) if runtime.settings.app_id else None)


def _visit_probes(runtime: Runtime, lease: Lease) -> None:
    if lease.acquire_for_app():
        runtime.lease = lease
        lease.release(probe_services(runtime))


def _visit(runtime: Runtime, lease: Lease) -> None:
    known = lease.acquire()
    if known is None:
        return
    if not runtime.settings.serves(known.repo.name):  # its owner has been taken out of RUNCI_OWNERS
        lease.release(None)
        return
    runtime.lease = lease
    with bound_contextvars(repo=known.repo.name, pull=lease.subject.number):
        wake_at = _work_unless_halted(runtime, lease, known)
    if lease.release(wake_at):
        enqueue_now(runtime.queue, [lease.subject])


def _work_unless_halted(runtime: Runtime, lease: Lease, known: KnownRepo) -> float | None:
    """Do the visit's work unless the repository is archived or the App suspended. Return when to visit next.

    A webhook normally reports the end of a halt, so the times returned for a halt matter only if that is lost.
    """
    try:
        if known.repo.archived:
            raise Archived
        return _work(runtime, lease, known)
    except Archived:
        if repos.note_archived(runtime.redis, known.repo):
            log.warning("the repository is archived, so I do nothing there")
        return runtime.clock() + keys.DAY
    except Halted as halt:
        log.warning("work waits", reason=str(halt))
        return runtime.clock() + HALT_SECONDS


def _work(runtime: Runtime, lease: Lease, known: KnownRepo) -> float | None:
    visit = Visit(runtime, lease)
    known = read_only.sync(runtime.redis, runtime.settings, known, runtime.started_at)
    reader = Reader.new(runtime, lease, known, visit.subscriptions.before_read)
    requests = visit.state.requests
    visit.state = going_live.with_read_only(visit.state, reader.api.guard.is_read_only, reader.live_since)
    auditing.note_dropped(visit, known.repo, requests)
    _work_through_inbox(visit, reader)
    _schedule(visit, reader.used_cache)
    log_reading.end_visit(visit, reader)
    if visit.number:
        note_if_idle(visit)
        lagging.note(runtime.redis, lease.subject, visit.now.to_host(visit.lags_until) if visit.lags_until else None)
    reader.api.save()
    if reader.known.offset is None and reader.api.quota.has_answer:
        repos.note_offset(runtime.redis, known.repo.id, visit.now.offset)
    return min(visit.began_at, visit.now()) if visit.clock_was_set else visit.wake_at


def _work_through_inbox(visit: Visit, reader: Reader) -> None:
    """Apply events and act on each before reading the next, so that commands take effect in the order written."""
    event = visit.lease.first_event()
    for _ in range(EVENTS_PER_VISIT):
        try:
            applied = event is not None and apply_events.apply(visit, reader, event)
            _carry_out(visit, reader)
        finally:
            unbind_contextvars("delivery")
        event = visit.lease.first_event() if applied else None
        if event is None:
            return
        reader.refresh()
    visit.wake(visit.now())


def _carry_out(visit: Visit, reader: Reader) -> None:
    if visit.number:
        reconcile_pull(visit, reader)
    else:
        attempt(visit, reader, follow_builds.follow, Priority.QUEUE)
        attempt(visit, reader, quarantine_ends.watch, Priority.QUESTION)
        attempt(visit, reader, incident_ends.follow, Priority.AUTOMATIC)
        attempt(visit, reader, queue_statuses.show, Priority.QUEUE)
        attempt(visit, reader, tell_pulls.refresh_those_behind, Priority.AUTOMATIC)
        attempt(visit, reader, tell_pulls.give_turn, Priority.AUTOMATIC)
        attempt(visit, reader, incident_ends.poll, Priority.AUTOMATIC)
        attempt(visit, reader, catch_up, Priority.AUTOMATIC)
        attempt(visit, reader, base_retries.retry, Priority.AUTOMATIC)
        attempt(visit, reader, retry_calls.settle, Priority.AUTOMATIC)
        attempt(visit, reader, wake_lagging, Priority.LABEL)
        attempt(visit, reader, follow_open_pulls, Priority.AUTOMATIC)
        attempt(visit, reader, config_changes.follow, Priority.AUTOMATIC)
        attempt(visit, reader, catch_up_on_reviews, Priority.COSMETIC)
        attempt(visit, reader, learn_past, Priority.COSMETIC)
    visit.save(visit.state)


def _schedule(visit: Visit, used_cache: bool) -> None:
    """Set the time of the next visit, and say which CI updates should bring it forward."""
    now = visit.now()
    for task in visit.state.active():
        visit.wake(lifecycle.task_wake(task, visit.state, now, visit.settings.poll_seconds))
    if not visit.subscriptions.renew(visit.state) and used_cache:
        visit.wake(now + update_log.BURST_SECONDS)  # for CI updates that arrived before we subscribed to them
