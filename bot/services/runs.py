"""Read Actions runs and their jobs."""

from collections.abc import Iterator
from datetime import datetime
from urllib.parse import quote

from bot.core.jobs import Build, Result, Run
from bot.core.runs import Listed, result_of, workflow_file
from bot.core.text import code
from bot.services import shapes
from bot.services.api import Api
from bot.services.errors import Refused


def _times(result: Result, started: datetime | None, ended: datetime | None) -> tuple[float | None, float | None]:
    seconds = (ended - started).total_seconds() if started and ended and not result.unfinished else None
    return started.timestamp() if started else None, seconds


def _run(found: shapes.Run) -> Run:
    result = result_of(found.status, found.conclusion)
    started_at, seconds = _times(result, found.run_started_at or found.created_at, found.updated_at)
    file = workflow_file(found.path)
    return Run(
        id=found.id,
        number=found.run_number,
        attempt=found.run_attempt,
        workflow=found.name or file,
        file=file,
        event=found.event,
        result=result,
        sha=found.head_sha,
        branch=found.head_branch or "",
        head_repo_id=found.head_repository.id if found.head_repository else None,
        head_owner=found.head_repository.full_name.partition("/")[0] if found.head_repository else "",
        created_at=found.created_at.timestamp(),
        url=found.html_url,
        actor=found.actor.login if found.actor else "",
        rerun_by=found.triggering_actor.login if found.triggering_actor else "",
        title=found.display_title,
        pulls=tuple(pull.number for pull in found.pull_requests or ()),
        started_at=started_at,
        seconds=None if result is Result.UNAPPROVED else seconds,
    )


def read_run(api: Api, run_id: int) -> Run:
    return _run(api.get(f"actions/runs/{run_id}", shapes.Run))


def newest_runs(api: Api, path: str = "actions/runs", **filters: str) -> Iterator[Run]:
    """Newest first, a page at a time."""
    for page in api.pages(path, shapes.Runs, **filters):
        yield from map(_run, page.workflow_runs)


def workflow_runs(api: Api, file: str, **filters: str) -> Iterator[Run]:
    try:
        yield from newest_runs(api, workflow_path(file, "runs"), **filters)
    except Refused as refusal:
        if refusal.status != 404:
            raise
        raise Refused(f"this repository has no workflow {code(file)}", 404) from None


def workflow_path(file: str, action: str) -> str:
    return f"actions/workflows/{quote(file, safe='')}/{action}"


def read_listing(api: Api, run_id: int, number: int, sha: str) -> list[Listed]:
    """All attempts, since only the earlier ones tell a job that ran again from a copy."""
    listing = []
    for page in api.pages(f"actions/runs/{run_id}/jobs", shapes.Jobs, filter="all"):
        for job in page.jobs:
            result = result_of(job.status, job.conclusion)
            times = _times(result, job.started_at, job.completed_at)
            build = Build(str(job.id), result, number, job.html_url or "", job.head_sha or sha, job.run_attempt, *times)
            listing.append(Listed(job.name, build))
    return listing
