"""The verdict on a failed job, from the cases of the builds that have its logs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from bot.core.model.jobs import Build, Job, Target
from bot.core.model.state import State
from bot.core.tasks.task import Explanation
from bot.core.triage.flaky import verdict
from bot.services.errors import NotNow, Refused, ServiceError
from workers.failures import log_reading, parts
from workers.failures.case import Case, Parts
from workers.reader import Reader

MAX_LOGS_PER_BUILD = 20


def explain_requested(reader: Reader, state: State, target: Target, sha: str, build: Build) -> Explanation:
    return _explain(reader, state, target, sha, lambda: parts.failed_parts(reader, target, build), asked=True)


def explain_unrequested(reader: Reader, state: State, job: Job) -> Explanation | None:
    """Explain a failed job that nobody asked about. Return None if that isn't possible yet.

    This uses only the history that webhooks have recorded, and so costs hardly any calls.
    """
    with suppress(ServiceError):
        return _explain(reader, state, job.target, state.head.sha, lambda: parts.of_last_build(reader, job), False)
    return None


def cases_of(reader: Reader, state: State, job: Job) -> list[Case]:
    """Return a case for each log of the job's latest build: its own, or those of a build that it triggered."""
    failed = parts.of_last_build(reader, job)
    return [Case(reader, state, job.target, state.head.sha, *part, failed, asked=False) for part in failed]


def cause_to_retry(reader: Reader, state: State, job: Job) -> Explanation | Literal["held"] | None:
    """Return why a re-run may cure the job, "held" if it may once an incident has ended, or None."""
    try:
        cases = cases_of(reader, state, job)
        found = log_reading.map_all(Case.transient, cases)
        if cases and all(cause or case.awaits_incident for case, cause in zip(cases, found, strict=True)):
            is_paced = state.head.faults.to_recover and any(case.incidents for case in cases)
            return "held" if is_paced or not all(found) else found[0]
    except Refused:
        pass
    return None


def _explain(
    reader: Reader, state: State, target: Target, sha: str, read_parts: Callable[[], Parts], asked: bool
) -> Explanation:
    """Explain a failed build. Of several failed jobs, the first that a re-run won't fix gives the verdict."""
    found, gave_up = [], None
    try:
        failed = read_parts()
        for job, build in failed[:MAX_LOGS_PER_BUILD]:
            if build.follows and not build.failed_fast:
                return verdict.downstream_failure(build.follows)
            case = Case(reader, state, target, sha, job, build, failed, asked)
            if case.failure.blames:
                gave_up = case.failed_fast()
                continue
            found.append(case.explanation())
            if not found[-1].transient:
                return found[-1]
    except ServiceError as error:
        # Try again later if a CI server is rate-limiting, which ends within a minute, or if nobody asked and the error
        # may be temporary.
        if (isinstance(error, NotNow) and target.server) or not (asked or isinstance(error, Refused)):
            raise
        return verdict.unreadable(str(error))
    if len(failed) > MAX_LOGS_PER_BUILD:
        return verdict.too_many(len(failed), MAX_LOGS_PER_BUILD)
    return found[0] if found else gave_up or verdict.unreadable("no job of the run failed")
