"""Turn webhooks about runs, jobs and checks into reports for the store, and read those reports back."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from bot.core.model.ci_updates import CiUpdate, Kind, Report
from bot.core.model.jobs import Build, Check, Result, Run
from bot.services.github import shapes
from bot.services.github.actions.listing import Listed, listed
from bot.services.github.actions.run_json import RunJson
from bot.services.github.api import Api
from bot.store import formats
from bot.store.cache import update_log
from bot.store.cache.update_log import StoredReport

T = TypeVar("T")
About = Callable[[CiUpdate, dict[str, Any]], CiUpdate]

_RANKS_PER_ATTEMPT = 5  # how many values `progress` has for each attempt
_KINDS: dict[Result, Kind] = {Result.QUEUED: "queued", Result.RUNNING: "started", Result.PASSED: "passed"}


def progress(build: Build) -> int:
    """Return a rank that grows as a build advances, which orders two reports whichever arrives first."""
    steps = {Result.UNAPPROVED: 0, Result.QUEUED: 1 + build.needs_review, Result.RUNNING: 3}
    return _RANKS_PER_ATTEMPT * build.attempt + steps.get(build.result, 4)


def _if_readable(about: About) -> About:
    """Make `about` return the update unchanged if its details can't be parsed. The visit then asks GitHub."""

    @wraps(about)
    def tolerant(update: CiUpdate, fields: dict[str, Any]) -> CiUpdate:
        with suppress(ValidationError, PydanticSerializationError):
            return about(update, fields)
        return update

    return tolerant


def _report(name: str, rank: int, value: object, run_id: int = 0) -> Report:
    return Report(name, max(0, rank), formats.dump(value).decode(), run_id)


@_if_readable
def about_run(update: CiUpdate, fields: dict[str, Any]) -> CiUpdate:
    run = RunJson.model_validate(fields).as_run()
    # A re-run sends no `requested` webhook, so its start is the first that we hear of it.
    kind: Kind = "started" if run.result is Result.RUNNING and run.attempt == 1 else "other"
    return replace(update, kind=kind, reports=(_report(f"run {run.id}", progress(run.as_build()), run),))


@_if_readable
def about_job(update: CiUpdate, fields: dict[str, Any]) -> CiUpdate:
    job = shapes.Job.model_validate(fields)
    line = listed(job, 0, update.sha)
    result = line.build.result
    # These two deserve a visit: a wait for a reviewer is shown to people, and a re-run can take back a failure.
    notable = line.build.needs_review or (result is Result.QUEUED and job.run_attempt > 1)
    reports = (
        _report(str(job.id), progress(line.build), line, job.run_id),
        _report(f"attempt {job.run_id}", job.run_attempt, job.run_attempt),
    )
    kind = "other" if notable else _KINDS.get(result, "failed")
    return replace(update, kind=kind, run_id=job.run_id, reports=reports) if job.run_id else update


@_if_readable
def about_check(update: CiUpdate, fields: dict[str, Any]) -> CiUpdate:
    found = shapes.CheckRun.model_validate(fields)
    return replace(update, reports=(_report(f"check {found.name}", rank_of_check(found), found.as_check()),))


def about_push(update: CiUpdate) -> CiUpdate:
    return replace(update, reports=(Report("last push", 0, ""),))


def about_status(update: CiUpdate, status_id: int) -> CiUpdate:
    """Report only that another service has set a status. The visit then reads it."""
    return replace(update, reports=(Report("last status", status_id, ""),))


def rank_of_check(check: shapes.CheckRun) -> int:
    return 2 * check.id + (check.status == "completed")  # a check that runs again gets a new id


def _of_commit(api: Api, sha: str, kind: str) -> dict[str, StoredReport]:
    logged = api.memo(f"updates {sha}", lambda: update_log.of_commit(api.redis, api.repo.id, sha, api.now))
    return {name.removeprefix(f"{kind} "): report for name, report in logged.items() if name.startswith(f"{kind} ")}


def _loaded(shape: type[T], logged: dict[str, StoredReport], since: float) -> list[T]:
    return formats.load_all(shape, [report.body for report in logged.values() if report.at >= since])


def runs(api: Api, sha: str, since: float = 0) -> list[Run]:
    return _loaded(Run, _of_commit(api, sha, "run"), since)


def attempts(api: Api, sha: str, since: float) -> dict[int, int]:
    """Return the latest attempt of each run, going by the webhooks of its jobs."""
    return {
        int(run_id): report.rank for run_id, report in _of_commit(api, sha, "attempt").items() if report.at >= since
    }


def checks(api: Api, sha: str, since: float, known: Mapping[str, int]) -> list[Check]:
    """Return the checks whose reports outrank the `known` rank for their name."""
    newer = {
        name: report for name, report in _of_commit(api, sha, "check").items() if report.rank > known.get(name, -1)
    }
    return _loaded(Check, newer, since)


def pushed_at(api: Api, sha: str) -> float:
    """Return when a webhook first told that the commit was pushed to a pull request; 0 if none has."""
    report = _of_commit(api, sha, "last").get("push")
    return report.at if report else 0


def others_status_at(api: Api, sha: str) -> float:
    """Return when a webhook last told of another service's status; 0 if none has."""
    report = _of_commit(api, sha, "last").get("status")
    return report.at if report else 0


def are_ahead_of(api: Api, sha: str, listed: Sequence[Run], since: float) -> bool:
    """Whether webhooks have reported a run or a re-run that `listed` lacks."""
    known = {run.id: run.attempt for run in listed}
    reported = (*attempts(api, sha, since).items(), *((run.id, run.attempt) for run in runs(api, sha, since)))
    return any(attempt > known.get(run_id, 0) for run_id, attempt in reported)


def _of_run(api: Api, run: Run) -> dict[str, StoredReport]:
    """Return the reports on the jobs of the run's latest attempt, by job id."""
    logged = api.memo(f"job updates {run.id}", lambda: update_log.of_run(api.redis, api.repo.id, run.id, api.now))
    return {name: report for name, report in logged.items() if report.rank // _RANKS_PER_ATTEMPT == run.attempt}


def jobs(api: Api, run: Run) -> list[Listed]:
    lines = _loaded(Listed, _of_run(api, run), 0)
    return [Listed(line.name, replace(line.build, number=run.number)) for line in lines]


def has_running_job(api: Api, run: Run) -> bool:
    running = progress(replace(run.as_build(), result=Result.RUNNING))
    return any(report.rank == running for report in _of_run(api, run).values())


def job_ids(api: Api, run: Run) -> set[str]:
    return set(_of_run(api, run))


def last_webhook_at(api: Api, run: Run) -> float:
    """Return when the last webhook about one of the run's jobs came; 0 if none has."""
    return max((report.at for report in _of_run(api, run).values()), default=0)
