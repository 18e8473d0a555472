"""A job's artifacts: their list, and their downloads from the storage host."""

from __future__ import annotations

import hashlib
import posixpath
import secrets
from typing import TYPE_CHECKING

from bot.sandbox.buildkite import shapes
from bot.sandbox.buildkite.jobs import Artifact, Job
from bot.sandbox.buildkite.refusal import Refusal
from bot.sandbox.server import Request, Response, json_response

if TYPE_CHECKING:
    from bot.sandbox.buildkite.service import Buildkite

STORE = "/_artifacts/"  # stands for the storage host; not part of the API, nor of its rate limit
LINK_SECONDS = 60


def answer(request: Request, job: Job, path: list[str]) -> Response:
    stored = {artifact.id: artifact for artifact in job.artifacts if artifact.state == "finished"}
    match path:
        case []:
            size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
            return json_response(200, [_shape(job, each) for each in job.artifacts[(page - 1) * size : page * size]])
        case [id, "download"] if id in stored:
            link = STORE + secrets.token_hex(16)
            job.buildkite.links[link] = stored[id].content, job.buildkite.clock() + LINK_SECONDS
            url = job.buildkite.origin + link
            return json_response(302, {"url": url}, {"location": url})
    raise Refusal(404, "Not Found")


def download(buildkite: Buildkite, request: Request) -> Response:
    content, expires_at = buildkite.links.get(request.path, (b"", 0))
    if "authorization" in request.headers:  # S3 takes one kind of signature
        return Response(400)
    return Response(200, content) if buildkite.clock() <= expires_at else Response(403)


def _shape(job: Job, artifact: Artifact) -> shapes.Json:
    url = f"{shapes.log_url(job).removesuffix('/log')}/artifacts/{artifact.id}"
    return {
        "id": artifact.id,
        "job_id": job.id,
        "url": url,
        "download_url": f"{url}/download",
        "state": artifact.state,
        "path": artifact.path,
        "dirname": posixpath.dirname(artifact.path) or ".",
        "filename": posixpath.basename(artifact.path),
        "file_size": len(artifact.content),
        "sha1sum": hashlib.sha1(artifact.content, usedforsecurity=False).hexdigest(),
    }
