"""`runci report`: read a repository's recent re-runs on Actions, to find its flakes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from bot.core.model.jobs import Job, Run
from bot.core.model.preview_report import PreviewOverrides
from bot.core.model.repo_state import RunCursor
from bot.core.triage.flaky import history, past_report
from bot.core.triage.flaky.history import Flake
from bot.core.triage.flaky.past_report import PastReport, Progress
from bot.services.errors import NotNow, Unavailable
from bot.services.github.actions import run_calls
from bot.services.github.transport import PAGE_SIZE
from bot.settings import Settings
from bot.store.keys import DAY
from bot.store.limits.shares import Priority
from workers import offline
from workers.failures import log_reading, recorder
from workers.reader import Reader

RUNS_AT_ONCE = 8  # half the pool, since listing a run's jobs uses the pool too


def report_on(settings: Settings, repo: str, days: int, show: Callable[[Progress], None]) -> PastReport:
    """Read the newest runs first. If GitHub stops answering on the way, report on those that were read."""
    with offline.reader_of(settings, repo, 0, PreviewOverrides()) as whole_quota:
        reader = whole_quota.at(Priority.AUTOMATIC)  # which leaves some of the token's quota to its owner
        now = reader.runtime.clock()
        since, flakes, read, stopped_by = now - days * DAY, list[Flake](), Progress(0, 0, now), ""
        try:
            for runs in _batches(reader, RunCursor(int(since), int(now) + 1)):
                reruns = [run for run in runs if run.attempt > 1]
                flakes += _flakes_of(reader, reruns)
                show(read := Progress(read.runs + len(runs), read.reruns + len(reruns), runs[-1].created_at))
        except (NotNow, Unavailable) as error:
            if not read.runs:
                raise
            stopped_by = str(error)
        tests, jobs = past_report.flaky_tests(flakes), past_report.flaky_jobs(flakes)
        unnamed = sum(not flake.outcome.tests for flake in flakes)
        return PastReport(reader.api.repo.name, since, now, read, stopped_by, tests, jobs, unnamed)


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


def _flakes_of(reader: Reader, runs: Sequence[Run]) -> list[Flake]:
    listed = reader.api.pool.map(partial(recorder.jobs_if_there, reader.api), runs)

    def read(pair: tuple[Run, list[Job]]) -> list[Flake]:
        origin = history.origin_of_run(pair[0], reader.api.repo.id)
        return recorder.flakes_in(reader, pair[1], origin)

    found = offline.with_logs(reader, lambda: log_reading.map_all(read, zip(runs, listed, strict=True)))
    return [flake for flakes in found for flake in flakes]
