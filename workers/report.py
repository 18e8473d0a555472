"""`runci report`: read a repository's recent re-runs on Actions, to find its flakes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from bot.core.model.jobs import Job, Run
from bot.core.model.preview_report import PreviewOverrides
from bot.core.model.repo_state import RunCursor
from bot.core.triage.flaky import past_report
from bot.core.triage.flaky.history import Flake, Origin
from bot.core.triage.flaky.past_report import PastReport, Progress
from bot.services.errors import Refused, ServiceError, Unavailable
from bot.services.github.actions import run_calls
from bot.services.github.actions.run_jobs import jobs_in
from bot.services.github.api import Api
from bot.services.github.transport import PAGE_SIZE
from bot.settings import Settings
from bot.store.keys import DAY
from bot.store.limits.shares import Priority
from workers import offline
from workers.failures import log_reading
from workers.failures.run_flakes import flakes_of_run
from workers.reader import Reader

LOGS_PER_RUN = 100
RUNS_AT_ONCE = 8  # half the pool, since listing a run's jobs uses the pool too


def report_on(settings: Settings, repo: str, days: int, show: Callable[[Progress], None]) -> PastReport:
    """Read the newest runs first. If GitHub stops answering on the way, report on those that were read."""
    with offline.reader_of(settings, repo, 0, PreviewOverrides(reads_every_attempt=True)) as whole_quota:
        reader = whole_quota.at(Priority.AUTOMATIC)  # which leaves some of the token's quota to its owner
        now = reader.runtime.clock()
        since, flakes, read, stopped_by = now - days * DAY, list[Flake](), Progress(0, 0, now), ""
        unread = list[str]()
        try:
            for runs in _batches(reader, RunCursor(int(since), int(now) + 1)):
                reruns = [run for run in runs if run.attempt > 1]
                listed = reader.api.pool.map(partial(_jobs_or_error, reader.api), reruns)
                flakes += _flakes_of(reader, [jobs for jobs in listed if not isinstance(jobs, str)])
                unread += [error for error in listed if isinstance(error, str)]
                show(read := Progress(read.runs + len(runs), read.reruns + len(reruns), runs[-1].created_at))
        except ServiceError as error:
            if not read.runs:
                raise
            stopped_by = str(error)
        tests, jobs = past_report.flaky_tests(flakes), past_report.flaky_jobs(flakes)
        unnamed = sum(not flake.outcome.tests for flake in flakes)
        return PastReport(reader.api.repo.name, since, now, read, stopped_by, unread, tests, jobs, unnamed)


def _batches(reader: Reader, cursor: RunCursor) -> Iterator[list[Run]]:
    seen, batch = set[int](), list[Run]()
    for run, _ in run_calls.runs_from(reader.api, cursor):
        if run.id not in seen:
            seen.add(run.id)
            batch.append(run)
        if len(batch) == PAGE_SIZE or sum(each.attempt > 1 for each in batch) == RUNS_AT_ONCE:
            yield batch
            batch = []
            reader.refresh()  # or every answer would stay in memory
    if batch:
        yield batch


def _jobs_or_error(api: Api, run: Run) -> list[Job] | str:
    try:
        return jobs_in(api, run)
    except (Refused, Unavailable) as error:
        return str(error)


def _flakes_of(reader: Reader, runs: Sequence[Sequence[Job]]) -> list[Flake]:
    def read(jobs: Sequence[Job]) -> list[Flake]:
        # Whose code it was matters only to a verdict.
        return flakes_of_run(reader, jobs, Origin(""), LOGS_PER_RUN)

    return [flake for flakes in offline.with_logs(reader, lambda: log_reading.map_all(read, runs)) for flake in flakes]
