"""Learn what happened in a repository before the bot came, a little at a time and from spare quota only."""

from dataclasses import replace

from bot.core.model.jobs import Result, Run
from bot.core.model.repo_state import Past, RunCursor
from bot.core.triage.flaky import history
from bot.services.errors import Refused, Unavailable
from bot.services.github.actions import run_calls
from bot.store.keys import DAY
from workers.failures import log_reading, recorder
from workers.failures.run_flakes import flakes_of_run
from workers.reader import Reader
from workers.steps import is_last_try
from workers.visit import Visit

DAYS = 14
WHOLE_RUNS = 50  # of each workflow. Of its older runs, only re-runs are read, and only for their flakes
RUNS_A_BATCH, LISTED_A_BATCH, JOBS_A_BATCH = 5, 300, 20
SPARE_CALLS = 100  # more than a batch is likely to need
BATCH_SECONDS = 5


def learn_past(visit: Visit, reader: Reader) -> None:
    past, now = visit.state.repo.past, visit.now()
    if past.done:
        return
    if now >= past.next_batch_at:
        past = past if past.cursor else _count_old_tests(reader, past)
        if past.cursor and reader.api.quota.limits.spare_calls(now) < SPARE_CALLS:
            visit.state = visit.state.with_repo(past=past)  # the next round of catch-up tries again
            return
        past = _read_runs(visit, reader, past, past.cursor) if past.cursor else past
        past = past if past.done else replace(past, next_batch_at=now + BATCH_SECONDS)
        visit.state = visit.state.with_repo(past=past)
    visit.wake(None if past.done else past.next_batch_at)


def _count_old_tests(reader: Reader, past: Past) -> Past:
    """Index what an earlier release recorded only by job."""
    record = recorder.record_of(reader)
    jobs = sorted(record.jobs())[past.jobs_counted :]
    for job_id in jobs[:JOBS_A_BATCH]:
        recorder.index_history(reader, job_id)
    if jobs[JOBS_A_BATCH:]:
        return Past(past.jobs_counted + JOBS_A_BATCH)
    # Webhooks tell of every later run.
    return Past(cursor=RunCursor(int(reader.runtime.clock() - DAYS * DAY), int(reader.first_seen) - 1))


def _read_runs(visit: Visit, reader: Reader, past: Past, cursor: RunCursor) -> Past:
    try:
        whole, reruns, after = _next_batch(reader, past, cursor)
    except Refused:  # the repository has no Actions, or we may not read them
        return Past(done=True)

    def record(run: Run) -> None:
        try:
            (recorder.record_run if run in whole else _record_flakes)(reader, run)
        except Unavailable:
            if not is_last_try(visit, learn_past):  # one run that never loads must not hide all the older ones
                raise

    log_reading.map_all(record, whole + reruns)
    return after


def _next_batch(reader: Reader, past: Past, cursor: RunCursor) -> tuple[list[Run], list[Run], Past]:
    """Return the runs to record whole, those to read for flakes, and the progress once that is done."""
    whole, reruns, read = list[Run](), list[Run](), dict(past.runs_read)
    for listed, (run, after) in enumerate(run_calls.runs_from(reader.api, cursor), 1):
        has_ended = not run.result.unfinished and run.result not in (Result.SKIPPED, Result.UNAPPROVED)
        if has_ended and run.event in history.RECORDED_EVENTS:
            if read.get(run.file, 0) < WHOLE_RUNS:
                read[run.file] = read.get(run.file, 0) + 1
                whole.append(run)
            elif run.attempt > 1:
                reruns.append(run)
        if len(whole + reruns) == RUNS_A_BATCH or listed == LISTED_A_BATCH:
            return whole, reruns, Past(cursor=after, runs_read=read)
    return whole, reruns, Past(done=True)


def _record_flakes(reader: Reader, run: Run) -> None:
    """Record a run's flakes, but not its jobs' outcomes: without the runs around it, they would skew every rate."""
    jobs = recorder.jobs_if_there(reader.api, run)
    for flake in flakes_of_run(reader, jobs, recorder.origin_of_run(reader, run)):
        recorder.record_failure(reader, flake.job_id, flake.outcome, flake.failure)
        recorder.record_flake(reader, flake.job_id, flake.outcome)
