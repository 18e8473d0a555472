"""Read builds' logs and test reports in the background, so that a slow download holds up no command."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import structlog
from redis import RedisError

from bot import quoting
from bot.core.config.schema import TriageKeys
from bot.core.model.jobs import Build, Job
from bot.core.model.log_source import source_of
from bot.core.triage import Failure
from bot.services.ci.driver import Context
from bot.services.errors import Halted, NotNow, Refused, ServiceError, Unavailable
from bot.services.failure_reading import read_failure
from bot.services.github import configs
from bot.store.cache import failures, log_errors
from bot.store.cache.log_errors import LogError
from bot.store.keys import Subject
from bot.store.limits.locks import one_at_a_time
from workers.reader import Reader
from workers.visit import Visit

T = TypeVar("T")
R = TypeVar("R")

log = structlog.get_logger()


class StillReading(Exception):
    """A log is being read in the background. The step runs again in the visit that follows the end of the read."""


def failure_of(reader: Reader, job: Job, build: Build) -> Failure:
    """Return the failure in a build's log, or begin reading the log and raise `StillReading`.

    The result is kept in Redis, so that each log is downloaded once.
    """
    redis, subject, api = reader.runtime.redis, reader.lease.subject, reader.api
    triage_keys = configs.triage_keys(api)
    log_key = failures.log_id(job, build, triage_keys)
    if failure := failures.read(redis, subject.repo_id, log_key):
        return failure
    if error := log_errors.read(redis, subject, log_key):
        reader.logs.errors.add(log_key)
        raise (Refused if error.final else Unavailable)(error.message)
    context = replace(reader.context, api=api.detached())
    reader.runtime.background.submit(
        subject, log_key, partial(_read, subject, context, job, build, triage_keys, log_key)
    )
    reader.logs.pending = True
    raise StillReading


def map_all(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `work(item)` for each item. `StillReading` is raised only at the end, so all logs are read together."""
    results, unread = [], False
    for item in items:
        try:
            results.append(work(item))
        except StillReading:
            unread = True
    if unread:
        raise StillReading
    return results


def end_visit(visit: Visit, reader: Reader) -> None:
    """Schedule a visit if logs are still being read. If not, forget the read errors, so that a later visit retries."""
    if reader.logs.pending:
        visit.wake(visit.now() + visit.settings.poll_seconds)  # in case this process ends first
    else:
        log_errors.forget(visit.runtime.redis, visit.lease.subject, reader.logs.errors)


def _read(subject: Subject, context: Context, job: Job, build: Build, triage_keys: TriageKeys, log_key: str) -> float:
    redis = context.redis
    try:
        with one_at_a_time(redis, log_key):
            if failures.read(redis, subject.repo_id, log_key) is None:
                failure, is_final = read_failure(context, job, build, triage_keys)
                failures.write(redis, subject.repo_id, log_key, failure, is_final)
    except NotNow as limit:
        return limit.until
    except Halted:
        return context.now()  # the visit will hit the same halt, and handle it
    except RedisError:
        raise
    except Exception as error:
        known = isinstance(error, ServiceError)
        log.warning("log not read", repo=context.api.repo.name, job=job.title, error=str(error), exc_info=not known)
        message = str(error) if known else "I hit a fault of my own"
        log_errors.write(redis, subject, log_key, LogError(message, not isinstance(error, Unavailable)))
    context.api.save()
    return context.now()


def may_quote(reader: Reader, job: Job, build: Build, is_private: bool) -> bool:
    return quoting.may_quote(reader.runtime.settings, source_of(job.target, build), is_private)
