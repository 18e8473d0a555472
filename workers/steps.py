"""Run the steps of a visit, so that one that fails holds up no other."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import structlog
from redis import RedisError

from bot.core.tasks import lifecycle
from bot.services.errors import Halted, NotNow, ServiceError
from bot.store.limits.shares import Priority
from bot.store.queue.lease import LeaseLost
from workers.failures.log_reading import StillReading
from workers.reader import Reader
from workers.visit import Visit

Step = Callable[[Visit, Reader], object]

log = structlog.get_logger()


def attempt_all(visit: Visit, reader: Reader, steps: Iterable[tuple[Step, Priority]]) -> bool:
    """Run every step, and return whether all succeeded."""
    outcomes = [attempt(visit, reader, step, priority) for step, priority in steps]
    return all(outcomes)


def attempt(visit: Visit, reader: Reader, step: Step, priority: Priority) -> bool:
    """Run a step and return whether it succeeded. If it failed, schedule a retry.

    Failures are counted per step, so that a step that always fails doesn't slow the retries of another.
    """
    name, poll_seconds = _name(step), visit.settings.poll_seconds
    try:
        step(visit, reader.at(priority))
    except (LeaseLost, RedisError, Halted):
        raise
    except NotNow as limit:
        visit.wait_for_limit(priority, limit.until)
        return False
    except StillReading:
        return False
    except Exception as error:
        log.warning("step failed", step=name, error=str(error), exc_info=not isinstance(error, ServiceError))
        failures = visit.state.failures.get(name, 0) + 1
        visit.state = replace(visit.state, failures=visit.state.failures | {name: failures})
        if failures < lifecycle.MAX_TRIES or not visit.number:  # a repository's catch-up never gives up
            visit.wake(visit.now() + lifecycle.backoff(failures, poll_seconds))
        else:
            visit.wake(lifecycle.idle_wake(visit.state, visit.now(), 4 * poll_seconds))
        return False
    visit.state = replace(visit.state, failures={key: n for key, n in visit.state.failures.items() if key != name})
    return True


def is_last_try(visit: Visit, step: Step) -> bool:
    return visit.state.failures.get(_name(step), 0) + 1 >= lifecycle.MAX_TRIES


def _name(step: Step) -> str:
    return f"{step.__module__.rpartition('.')[2]}.{step.__name__}"
