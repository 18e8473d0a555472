"""Record the builds that a verdict may turn on, in case their webhooks were lost or still wait in an inbox."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from bot.core.checks.runs import PULL_EVENTS
from bot.core.model.jobs import Job, Result, Run, Target
from bot.core.triage.flaky import history
from bot.core.triage.flaky.history import Outcome
from bot.services.github import shapes
from bot.services.github.actions import run_calls
from bot.services.github.transport import PAGE_SIZE
from workers.failures import log_reading, parts
from workers.failures.recorder import MAX_LOGS_PER_RUN, record_job, record_run
from workers.reader import Reader

BASE_WORKFLOWS = 5
BASE_LOGS_PER_RUN = 30
OTHER_RUNS, OTHER_PULLS = 6, 4
RECORDED_SECONDS = 300


def record_job_on_base(reader: Reader, job: Job) -> None:
    record_builds(reader, replace(job.target, branch=reader.pull().pull.base))


def record_job_on_other_pulls(reader: Reader, job: Job) -> None:
    """Record a CI server's job on the pull requests that changed last. No webhook tells of its builds."""
    api, base = reader.api, reader.pull().pull.base
    latest: dict[str, str | int] = {"state": "open", "base": base, "sort": "updated", "direction": "desc"}
    listed = api.get("pulls", list[shapes.ListedPull], **latest, per_page=OTHER_PULLS + 1)

    def record(pull: shapes.ListedPull) -> None:
        if not api.cache.has_flag(flag := f"recorded {history.job_id(job.target)} {pull.number} {pull.head.sha}"):
            other = reader.of_pull(pull.number)
            try:
                record_builds(other, job.target, pull.head.sha)
            finally:
                other.api.save()
            api.cache.set_flag(flag, RECORDED_SECONDS)

    log_reading.map_all(record, [pull for pull in listed if pull.number != reader.number][:OTHER_PULLS])


def record_builds(reader: Reader, target: Target, sha: str = "") -> None:
    builds = parts.recent_builds(reader, target, sha)
    jobs = parts.parts(reader, target, builds) if builds else ()
    same = (job for job in jobs if history.job_id(job.target) == history.job_id(target))
    log_reading.map_all(lambda job: record_job(reader, job, parts.origin_of(reader, target)), same)


def record_base_runs(reader: Reader) -> None:
    """Record the latest run of each of the base's workflows, scheduled or not, if it or the one before failed."""
    by_workflow = dict[tuple[str, str], list[Run]]()
    for event in history.BRANCH_EVENTS:
        for run in _ended(run_calls.newest_runs(reader.api, branch=reader.pull().pull.base, event=event)):
            by_workflow.setdefault((run.file, event), []).append(run)
    latest = [runs[0] for runs in by_workflow.values() if any(run.result.broke for run in runs[:2])]
    _record(reader, sorted(latest, key=lambda run: -run.id)[:BASE_WORKFLOWS], BASE_LOGS_PER_RUN)


def record_other_pulls(reader: Reader, own: Run, known: Sequence[Outcome]) -> None:
    """Record the workflow's latest runs of other pull requests. Those that passed count as much as the failures."""
    if own.event in PULL_EVENTS:
        listed = _ended(run_calls.workflow_runs(reader.api, own.file, event=own.event))
        others = [run for run in listed if (run.head_repo_id, run.branch) != (own.head_repo_id, own.branch)]
        heard = {outcome.sha for outcome in known}
        if any(run.result.broke for run in others[:OTHER_RUNS]):
            _record(reader, [run for run in others[:OTHER_RUNS] if run.sha not in heard])


def _ended(runs: Iterable[Run]) -> list[Run]:
    """Return those of the first page that have a result, or had one before they were run again."""
    first_page = islice(runs, PAGE_SIZE)
    return [run for run in first_page if run.result.broke or run.result is Result.PASSED or run.attempt > 1]


def _record(reader: Reader, runs: Iterable[Run], most_logs: int = MAX_LOGS_PER_RUN) -> None:
    def record(run: Run) -> None:
        if not reader.api.cache.has_flag(flag := f"recorded {run.as_build().ref} {run.result}"):
            record_run(reader, run, most_logs)
            reader.api.cache.set_flag(flag)

    log_reading.map_all(record, runs)
