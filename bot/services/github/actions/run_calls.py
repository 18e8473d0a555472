"""The calls about GitHub Actions runs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, dropwhile
from urllib.parse import quote

from bot.core.model.jobs import Result, Run
from bot.core.model.repo_state import RunCursor
from bot.core.text import code
from bot.services.errors import Busy, Refused
from bot.services.github import shapes
from bot.services.github.actions.listing import Listed, listed
from bot.services.github.actions.run_json import RunJson
from bot.services.github.api import Api, parsed
from bot.services.github.transport import PAGE_SIZE

MAX_FILTERED = 1000  # GitHub lists no more runs for any filter
MAX_WHOLE_LISTING = 400  # lines; of a longer listing, only the last two attempts are read
_BUSY = re.compile(r"already running|from the current attempt|not been queued|not waiting for approval", re.I)


def read_run(api: Api, run_id: int) -> Run:
    return api.get(f"actions/runs/{run_id}", RunJson).as_run()


def newest_runs(api: Api, path: str = "actions/runs", **filters: str) -> Iterator[Run]:
    """Yield runs newest first, reading a page at a time."""
    count = total = 0
    for page in api.pages(path, shapes.Runs, **filters):
        count, total = count + len(page.workflow_runs), max(total, page.total_count)
        yield from map(RunJson.as_run, page.workflow_runs)
    if MAX_FILTERED <= count < total:
        raise Refused(f"GitHub lists only {count:,} of {total:,} runs")


def runs_from(api: Api, cursor: RunCursor) -> Iterator[tuple[Run, RunCursor]]:
    """Yield each run from the cursor on, with the cursor that follows it. A run may come twice."""
    while cursor.since <= cursor.until:
        ends = (datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ") for at in (cursor.since, cursor.until))
        page, skipped = divmod(cursor.offset, PAGE_SIZE)
        runs = api.get("actions/runs", shapes.Runs, created="..".join(ends), per_page=PAGE_SIZE, page=page + 1)
        for run in map(RunJson.as_run, runs.workflow_runs[skipped:]):
            cursor = replace(cursor, offset=cursor.offset + 1)
            if cursor.offset == MAX_FILTERED:
                cursor = RunCursor(cursor.since, min(int(run.created_at), cursor.until - 1))
            yield run, cursor
        if len(runs.workflow_runs) < PAGE_SIZE:
            return


def workflow_runs(api: Api, file: str, **filters: str) -> Iterator[Run]:
    try:
        yield from newest_runs(api, workflow_path(file, "runs"), **filters)
    except Refused as refusal:
        if refusal.status != 404:
            raise
        raise no_workflow(file) from None


def no_workflow(file: str) -> Refused:
    return Refused(f"this repository has no workflow {code(file)}; add it, or correct its name in runci.yml", 404)


def workflow_path(file: str, action: str) -> str:
    return f"actions/workflows/{quote(file, safe='')}/{action}"


def read_listing(api: Api, run_id: int, number: int, sha: str) -> list[Listed]:
    """Return a run's jobs over its attempts. Only earlier attempts show whether a job ran again or was just copied."""

    def lines(pages: Iterable[shapes.Jobs]) -> list[Listed]:
        return [listed(job, number, sha) for page in pages for job in page.jobs]

    def of_attempt(attempt: int) -> list[Listed]:
        return lines(api.pages(f"actions/runs/{run_id}/attempts/{attempt}/jobs", shapes.Jobs))

    everything = api.pages(f"actions/runs/{run_id}/jobs", shapes.Jobs, filter="all")
    first = next(everything)
    if first.total_count > MAX_WHOLE_LISTING and not api.overrides.reads_every_attempt:
        last = lines(api.pages(f"actions/runs/{run_id}/jobs", shapes.Jobs, filter="latest"))
        if last and last[0].build.attempt > 2:
            before = [
                Listed(line.name, replace(line.build, inherited=True)) for line in of_attempt(last[0].build.attempt - 1)
            ]
            # Read every attempt if a job was skipped anew after the first, since it may have a real result in between.
            if not _skips(before) or _skips(before) <= _skips(of_attempt(1)):
                return before + last
    return lines(chain([first], everything))


def _skips(listing: Iterable[Listed]) -> set[tuple[str, float | None]]:
    return {(line.name, line.build.started_at) for line in listing if line.build.result is Result.SKIPPED}


def annotations(api: Api, job_id: str) -> list[str]:
    pages = api.pages(f"check-runs/{job_id}/annotations", list[shapes.Annotation])
    return [note.message for page in pages for note in page if note.message]


def skipped_after_failure(api: Api, job_id: str) -> list[str]:
    """Return the names of the job's steps that were skipped, or stopped, after one had failed."""
    job = api.find(f"actions/jobs/{job_id}", shapes.JobSteps)
    since = dropwhile(lambda step: step.conclusion != "failure", (job and job.steps) or ())
    return [step.name for step in since if step.conclusion not in ("success", "failure")]


def cancel_run(api: Api, run_id: int, force: bool = False) -> None:
    """Cancel a run. Only `force` stops the jobs and steps that have `if: always()`."""
    try:
        act_on_run(api, f"actions/runs/{run_id}/{'force-cancel' if force else 'cancel'}")
    except Refused as refusal:
        if refusal.status != 409:  # 409 means that the run has already ended
            raise


def approve_run(api: Api, run_id: int) -> None:
    try:
        act_on_run(api, f"actions/runs/{run_id}/approve")
    except Refused as refusal:
        # GitHub also holds a bot's runs on the repository's own branches, and Enterprise Server has no such call.
        if refusal.status != 404 and "not from a fork" not in str(refusal):
            raise Refused(f"{refusal}; a maintainer can approve the run on its page", refusal.status) from None
        # A re-run also releases a held run. Read it anew first: if someone else has released it, it would run twice.
        if parsed(api.call("GET", f"actions/runs/{run_id}"), RunJson).as_run().result is not Result.UNAPPROVED:
            raise Busy("someone else has released it") from None
        act_on_run(api, f"actions/runs/{run_id}/rerun")


def act_on_run(api: Api, path: str) -> None:
    try:
        api.write("POST", path)
    except Refused as refusal:
        if _BUSY.search(str(refusal)):  # the run moved on between our read and our call
            raise Busy(str(refusal)) from None
        if refusal.status == 404:
            raise Refused("GitHub no longer has this run; push a commit to get a new one", 404) from None
        raise
