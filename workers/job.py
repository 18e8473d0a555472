"""The one rq job: look at a pull request."""

from collections.abc import Callable
from dataclasses import replace

import structlog
from redis import RedisError
from structlog.contextvars import bound_contextvars

from bot.core import progress
from bot.services.errors import NotNow, ServiceError
from bot.store.keys import Subject
from bot.store.lease import Lease, LeaseLost, NewerFormat
from bot.store.queue import enqueue_all
from workers import answers, builds, on_demand
from workers.fold import fold
from workers.runtime import Runtime, current
from workers.visit import Visit

EVENTS_A_TURN = 10  # then other pull requests go first

_STEPS = (
    builds.report_merge,
    builds.follow,
    on_demand.clear_labels,
    builds.start,
    builds.stop,
    on_demand.release_runs,
    answers.answer_all,
    on_demand.mirror_dispatches,
)

log = structlog.get_logger()


def look_at(repo_id: int, number: int) -> None:
    runtime = current.get()
    try:
        _take_turn(runtime, Lease.new(runtime.redis, Subject(repo_id, number)))
    except (LeaseLost, RedisError, NewerFormat) as error:
        # The lease runs out, and the sweep hands the pull request to a worker again.
        log.warning("turn abandoned", repo_id=repo_id, pull=number, reason=repr(error))
    finally:
        runtime.lease = None


def _take_turn(runtime: Runtime, lease: Lease) -> None:
    known = lease.acquire(runtime.clock())
    if known is None:
        return
    runtime.lease = lease
    with bound_contextvars(repo=known.repo.name, pull=lease.subject.number):
        visit = Visit(runtime, lease, known)
        _work(visit)
        _schedule(visit)
    if lease.release(runtime.clock(), visit.wake_at):
        enqueue_all(runtime.queue, [lease.subject])


def _work(visit: Visit) -> None:
    event = visit.lease.first_event()
    for _ in range(EVENTS_A_TURN):
        with bound_contextvars(**({"delivery": event.delivery} if event else {})):
            folded = event is not None and fold(visit, event)
            _carry_out(visit)
        event = visit.lease.first_event() if folded else None
        if event is None:
            return
        visit.refresh()
    visit.wake(visit.now())


def _carry_out(visit: Visit) -> None:
    """CI first and words after; a step that fails doesn't keep the later ones from their work."""
    visit.state = progress.expire(visit.state, visit.now())
    failed = [step for step in _STEPS if not _attempt(visit, step)]
    failures = visit.state.read_failures + 1 if failed else 0
    visit.save(replace(visit.state, read_failures=failures))


def _attempt(visit: Visit, step: Callable[[Visit], None]) -> bool:
    try:
        step(visit)
    except (LeaseLost, RedisError):
        raise
    except NotNow as limit:
        visit.wake(limit.until)
    except Exception as error:
        log.warning("step failed", step=step.__name__, error=str(error), exc_info=not isinstance(error, ServiceError))
        failures, poll_seconds = visit.state.read_failures + 1, visit.settings.poll_seconds
        if failures < progress.MAX_TRIES:
            visit.wake(visit.now() + progress.backoff(failures, poll_seconds))
        else:
            visit.wake(progress.idle_wake(visit.state, visit.now(), 4 * poll_seconds))
        return False
    return True


def _schedule(visit: Visit) -> None:
    state, now = visit.state, visit.now()
    for item in state.items():
        visit.wake(progress.item_wake(item, state, now, visit.settings.poll_seconds))
    active = [item for item in state.items() if item.active]
    # A dispatched run, or one after a merge, belongs to a commit of the base branch.
    awaited = {item.sha for item in active} | {item.build.sha for item in active if item.build and item.build.sha}
    visit.lease.wait_on(awaited, every_change=False, not_before=0)
    visit.lease.stop_waiting_on(visit.commits - awaited)
