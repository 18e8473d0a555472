"""A job's artifacts. Each attempt at a step is a job of its own, so they can't be another attempt's."""

from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel

from bot.core.model.jobs import Build, Target
from bot.services.ci import log_download
from bot.services.ci.buildkite import calls
from bot.services.ci.buildkite.calls import PAGE_SIZE, Share
from bot.services.ci.connection import Connection
from bot.services.ci.driver import Context, ReportFile, Wanted
from bot.services.errors import Refused

MAX_PAGES = 3


class _Artifact(BaseModel):
    id: str
    path: str


def reports(context: Context, target: Target, build: Build, wanted: Wanted) -> list[ReportFile]:
    if not wanted.globs or build.triggered:
        return []
    pipeline = calls.pipeline(context, target, Share.REPORT)
    path = f"{pipeline.path}/builds/{build.number}/jobs/{build.ref}/artifacts"
    return [
        ReportFile(artifact.path * build.public, partial(_download, pipeline.connection, f"{path}/{artifact.id}"))
        for artifact in _listed(pipeline.connection, path)
        if wanted.includes(artifact.path, artifact.path.replace("\\", "/").rpartition("/")[2])
    ]


def _listed(connection: Connection, path: str) -> Iterator[_Artifact]:
    """Yield the artifacts in any state, so that a report whose upload failed counts as left out."""
    for page in range(1, MAX_PAGES + 1):
        try:
            listed = connection.get(path, list[_Artifact], per_page=PAGE_SIZE, page=page) or []
        except Refused as refusal:
            if refusal.status != 403:
                raise
            raise Refused("the bot's Buildkite token lacks the scope read_artifacts", 403) from None
        yield from listed
        if len(listed) < PAGE_SIZE:
            return
    raise Refused(f"the job has {MAX_PAGES * PAGE_SIZE} artifacts or more, which is all that I list")


def _download(connection: Connection, path: str) -> Iterator[bytes]:
    answer = connection.request("GET", f"{path}/download")
    if answer.status_code != 302 or "location" not in answer.headers:
        raise connection.failure(answer)
    return log_download.from_link(answer.headers["location"])
