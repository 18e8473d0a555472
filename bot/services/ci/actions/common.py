"""What the three drivers for GitHub Actions share."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile

from bot.core.model.jobs import Build, Job, Result, Run, Target
from bot.core.tasks.task import Intent
from bot.core.triage.undone.steps import any_is_work
from bot.services.ci import log_download
from bot.services.ci.driver import Context, NeverRan, NoReport, ReportFile, Wanted
from bot.services.errors import Refused, TooEarly
from bot.services.github.actions import run_calls
from bot.services.github.actions.run_jobs import jobs_in
from bot.services.github.api import Api

CLOCK_SLACK_SECONDS = 300
LATEST_RUNS = 10
NO_RUN_YET = Build("", Result.QUEUED)

_WAITING = b"Waiting for a runner to pick up this job"
_HAS_RUN = re.compile(
    rb"exit code|lost communication|shutdown signal|while running your job|execution time of|was canceled|No space left"
)


def runs_since(context: Context, intent: Intent, **filters: str) -> Iterator[Run]:
    """Yield the workflow's runs that are recent enough for the intent's call to have caused them, newest first."""
    listed = run_calls.workflow_runs(context.api, intent.target.file, **filters)
    return takewhile(lambda run: run.created_at >= intent.sent_at - CLOCK_SLACK_SECONDS, listed)


def cancel(context: Context, target: Target, build: Build, force: bool) -> None:
    if not (target.run_id or build.run_id):
        raise TooEarly("its run has not appeared yet", context.now() + 10)
    run_calls.cancel_run(context.api, target.run_id or build.run_id, force)


def builds(context: Context, target: Target, since: float) -> list[Build]:
    return [run.as_build() for run in reversed(_branch_runs(context, target, since))]


def _branch_runs(context: Context, target: Target, since: float) -> list[Run]:
    listed = enumerate(run_calls.workflow_runs(context.api, target.file, branch=target.branch, event="push"))
    return [run for _, run in takewhile(lambda pair: pair[0] < LATEST_RUNS or pair[1].created_at >= since, listed)]


def parts(context: Context, target: Target, builds: Sequence[Build]) -> list[Job]:
    # One listing of the branch saves a call for each of its runs.
    known = {run.id: run for run in _branch_runs(context, target, math.inf)} if target.branch else {}
    ids = dict.fromkeys(build.run_id or target.run_id for build in builds)
    found = (known.get(run_id) or run_calls.read_run(context.api, run_id) for run_id in ids)
    return [job for run in found for job in jobs_in(context.api, run)]


def log(context: Context, target: Target, build: Build) -> Iterator[bytes]:
    if build.run_id:
        raise Refused("the run failed before any job did")
    try:
        chunks = _download(context.api, f"actions/jobs/{build.ref}/logs")
        first = next(chunks, b"")
    except Refused as refusal:
        # A runner that is lost uploads no log, and GitHub says why in an annotation.
        if not (notes := _annotations(context.api, build)):
            raise
        if refusal.status == 404 and not _HAS_RUN.search(notes):
            raise NeverRan(notes) from None
        yield notes
        return
    has_only_waited = _WAITING in first and b"##[" not in first
    if has_only_waited or not first:
        notes = b""
        with suppress(Refused):  # a fine-grained token can't read annotations
            notes = _annotations(context.api, build)
        if (has_only_waited or notes) and not _HAS_RUN.search(notes):
            raise NeverRan(notes)
        first += notes
    yield first
    yield from chunks


def _annotations(api: Api, build: Build) -> bytes:
    return "".join(f"##[error]{note}\n" for note in run_calls.annotations(api, build.ref)).encode(errors="replace")


def reports(context: Context, target: Target, build: Build, wanted: Wanted) -> list[ReportFile]:
    # A run's list of artifacts doesn't say which job or attempt made each. The log does, and may add ".zip" to a name.
    files = [
        ReportFile(name, partial(_download, context.api, f"actions/artifacts/{artifact}/zip"))
        for name, artifact in wanted.uploads.items()
        if wanted.includes(name, name.removesuffix(".zip"))
    ]
    if files or not wanted.globs:
        return files
    if wanted.uploads:
        raise NoReport("none of the job's artifacts matches reports in runci.yml")
    raise NoReport("the job's log shows no upload by upload-artifact v4 or later, whose step needs if: always()")


def skipped_steps(context: Context, target: Target, build: Build) -> bool:
    return not build.run_id and any_is_work(run_calls.skipped_after_failure(context.api, build.ref))


def _download(api: Api, path: str) -> Iterator[bytes]:
    answer = api.call("GET", path)
    if answer.status != 302:
        return iter([answer.text.encode(errors="replace")])
    return log_download.from_link(answer.headers["location"])
