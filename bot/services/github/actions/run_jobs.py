"""The jobs of a commit's Actions runs, each with its latest result other than a skip."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from bot.core.checks import shared_branch
from bot.core.checks.runs import (
    caused_by,
    has_older_twin,
    is_on_mirror,
    latest,
    may_outrank,
    merged,
    with_distinct_files,
)
from bot.core.model.facts import Pull
from bot.core.model.jobs import MIRROR, UNKNOWN_USER, Build, Job, Result, Run
from bot.core.triage.logs.infrastructure import got_no_runner
from bot.services.errors import Refused
from bot.services.github import pulls
from bot.services.github.actions import workflow_files
from bot.services.github.actions.listing import Listed, ended, jobs_of, needs_workflow, was_skipped
from bot.services.github.actions.run_calls import annotations, read_run
from bot.services.github.api import Api
from bot.services.github.webhook_cache.cached_listings import list_together, listing_of
from bot.services.github.webhook_cache.cached_runs import commit_runs

_TIMED_OUT = "exceeded the maximum execution time"
_CONCURRENCY = "higher priority"
_STOPPED = re.compile(rf"canceled by @([\w-]+(?:\[bot\])?)|{_CONCURRENCY}")


def _why_cancelled(api: Api, build: Build) -> str | None:
    name = f"annotations {build.ref}"
    if reason := api.cache.get(name, str):
        return reason
    try:
        reason = " ".join(annotations(api, build.ref))
    except Refused:  # a fine-grained token can't read annotations
        return None
    return api.cache.put(name, str, reason) if reason else reason


def with_true_result(api: Api, build: Build) -> Build:
    """Return a cancelled build as its annotation has it. GitHub also cancels for a timeout or a lack of runners."""
    reason = (_why_cancelled(api, build) or "") if build.result is Result.CANCELLED else ""
    if got_no_runner(reason):
        return replace(build, result=Result.FAILED, cause=f"##[error]{reason}")
    return replace(build, result=Result.TIMED_OUT) if _TIMED_OUT in reason else build


def _cancelled(listing: Iterable[Listed]) -> list[Build]:
    """Return the cancelled builds, longest first, since the longest is the likeliest to have timed out."""
    builds = (line.build for line in listing if line.build.result is Result.CANCELLED)
    return sorted(builds, key=lambda build: (-(build.seconds or 0), -build.attempt, build.ref))


def _with_true_results(api: Api, listing: Sequence[Listed]) -> list[Listed]:
    """Return the listing with the true result of each cancelled job that hit its time limit or got no runner.

    Each check costs a call. So after an attempt's longest job, skip those that ran under a minute, the lowest limit.
    """
    to_check: list[Build] = []
    for attempt in {line.build.attempt for line in listing}:
        cancelled = _cancelled(line for line in listing if line.build.attempt == attempt)
        reason = _why_cancelled(api, cancelled[0]) if cancelled else None
        if reason is not None and not _STOPPED.search(reason):
            shortest = 0 if got_no_runner(reason) else 60
            to_check += [cancelled[0], *(build for build in cancelled[1:] if (build.seconds or 0) >= shortest)]
    known = {build.ref: build for build in api.pool.map(lambda build: with_true_result(api, build), to_check)}
    return [replace(line, build=known.get(line.build.ref, line.build)) for line in listing]


def jobs_in(api: Api, run: Run) -> list[Job]:
    run = workflow_files.named(api, run)
    listing = ended(run, _with_true_results(api, listing_of(api, run)))
    return jobs_of(run, listing, workflow_files.of_run(api, run) if needs_workflow(run, listing) else None)


def jobs_of_run(api: Api, run_id: int) -> list[Job]:
    return jobs_in(api, with_canceller(api, read_run(api, run_id)))


def current_jobs(api: Api, runs: Sequence[Run]) -> list[Job]:
    """Return the jobs of each workflow and event, each from the run with its latest result other than a skip."""
    found = []
    for newest in latest(runs):
        jobs = jobs_in(api, newest)
        same = (run for run in runs if (run.file, run.event) == (newest.file, newest.event) and run.id < newest.id)
        for older in sorted(same, key=lambda run: -run.id):
            if older.result not in (Result.SKIPPED, Result.UNAPPROVED) and may_outrank(older, jobs, newest):
                jobs = merged(jobs, jobs_in(api, with_canceller(api, older)))
        found += jobs
    return found


def pull_runs(api: Api, pull: Pull) -> list[Run]:
    def read() -> list[Run]:
        of_branch = [run for run in commit_runs(api, pull.head) if caused_by(run, replace(pull, created_at=0))]
        of_branch = [replace(run, event=MIRROR) if is_on_mirror(run, pull) else run for run in of_branch]
        is_repeated = shared_branch.repeated(of_branch)
        others = shared_branch.not_counted(of_branch, pull.number, pulls.openings(api, pull) if is_repeated else ())
        return with_latest_details(api, _as_skipped([run for run in of_branch if caused_by(run, pull)], others))

    return api.memo(f"runs of {pull.number} at {pull.head}", read)


def _as_skipped(runs: Iterable[Run], ids: Collection[int]) -> list[Run]:
    return [replace(run, result=Result.SKIPPED) if run.id in ids else run for run in runs]


def _gave_way(api: Api, run: Run, runs: Sequence[Run]) -> bool:
    """Whether a concurrency group cancelled the run in favour of an older one. A waiting run has no jobs."""
    if run.result is not Result.CANCELLED or not has_older_twin(run, runs):
        return False
    cancelled = _cancelled(listing := listing_of(api, run))
    return not listing or (bool(cancelled) and _CONCURRENCY in (_why_cancelled(api, cancelled[0]) or ""))


def with_latest_details(api: Api, runs: list[Run]) -> list[Run]:
    """Return one commit's runs, with the name and canceller of each workflow's latest filled in.

    The names and the job listings of those latest runs are read in parallel.
    """
    runs = with_distinct_files(runs, lambda file: getattr(workflow_files.entries(api).get(file), "id", None))
    while True:
        newest = latest(runs)
        names = [api.pool.submit(workflow_files.named, api, run) for run in newest]
        list_together(api, newest)
        listings = api.pool.map(lambda run: listing_of(api, run), newest)
        # A run can end as a success with all its jobs skipped. The run before it is then the one that counts.
        all_skipped = {run.id for run, listing in zip(newest, listings, strict=True) if was_skipped(run, listing)}
        all_skipped |= {run.id for run in newest if _gave_way(api, run, runs)}
        if not all_skipped:
            known = {run.id: with_canceller(api, run) for run in (name.result() for name in names)}
            return [known.get(run.id, run) for run in runs]
        runs = _as_skipped(runs, all_skipped)


def with_canceller(api: Api, run: Run) -> Run:
    """Return the run with why it was cancelled.

    Only its jobs' annotations tell a time limit, a lack of runners or a concurrency group from a person.
    """
    if run.result is not Result.CANCELLED:
        return run
    listing = listing_of(api, run)
    results = set()
    for build in _cancelled(line for line in listing if line.build.attempt == run.attempt):
        reason = _why_cancelled(api, build)
        if reason is None:
            break
        if stopped := _STOPPED.search(reason):
            ours = (stopped[1] or "").removesuffix("[bot]") == api.client.login().removesuffix("[bot]")
            return run if ours else replace(run, cancelled_by=stopped[1] or "")
        results.add(with_true_result(api, build).result)
    broke = next((result for result in (Result.FAILED, Result.TIMED_OUT) if result in results), None)
    return replace(run, result=broke) if broke else replace(run, cancelled_by=UNKNOWN_USER)
