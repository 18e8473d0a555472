"""The REST API, as a client with an access token meets it."""

import secrets
import time
from collections.abc import Callable, Sequence
from urllib.parse import unquote
from uuid import uuid4

from bot.sandbox.buildkite import artifacts, listing, logs, shapes
from bot.sandbox.buildkite.builds import Build, Order
from bot.sandbox.buildkite.jobs import FAILED, Step
from bot.sandbox.buildkite.pipelines import Pipeline
from bot.sandbox.buildkite.quota import USER_LIMIT, Quota
from bot.sandbox.buildkite.refusal import Refusal
from bot.sandbox.github import Repo
from bot.sandbox.server import Request, Response, Server, json_response


class Buildkite(Server):
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.org, self.token = "acme", "bkua_" + secrets.token_hex(20)
        self.scopes = {"read_builds", "write_builds", "read_build_logs", "read_pipelines", "read_artifacts"}
        self.expires_at: float | None = None
        self.limit: int | None = USER_LIMIT
        self.pipelines: dict[str, Pipeline] = {}
        self.builds: list[Build] = []  # of every pipeline, oldest first
        self.links: dict[str, tuple[bytes, float]] = {}  # the storage host's signed addresses
        self._token_id, self._quota = str(uuid4()), Quota()
        super().__init__(clock, "/v2")

    def pipeline(
        self, slug: str, repo: Repo, steps: Sequence[Step | str], statuses: bool = False, uploads: bool = False
    ) -> Pipeline:
        with self.lock:
            self.pipelines[slug] = Pipeline(self, slug, repo, steps, statuses, uploads)
            return self.pipelines[slug]

    def answer(self, request: Request) -> Response:
        now = self.clock()
        if request.path.startswith(artifacts.STORE):
            return artifacts.download(self, request)
        try:
            self._quota.spend(now, self.limit)
            response = self._route(request)
        except Refusal as refusal:
            response = json_response(refusal.status, refusal.body)
        response.headers |= self._quota.headers(now, self.limit)
        return response

    def _route(self, request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {self.token}":
            raise Refusal(401, "Authentication required. Please supply a valid API Access Token")
        match request.method, [unquote(part) for part in request.path.split("/") if part]:
            case "GET", ["v2", "access-token"]:
                user = {name: shapes.USER[name] for name in ("name", "email")}
                expires_at = self.expires_at and time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(self.expires_at))
                token = {"uuid": self._token_id, "scopes": sorted(self.scopes), "user": user, "expires_at": expires_at}
                return json_response(200, token)
            case "GET", ["v2", "organizations", self.org, "builds"]:
                self._need("read_builds")
                return listing.answer(request, self.origin, self.builds)
            case _, ["v2", "organizations", self.org, "pipelines", slug, *rest] if slug in self.pipelines:
                return self._pipeline(request, self.pipelines[slug], rest)
        raise Refusal(404, "Not Found")

    def _pipeline(self, request: Request, pipeline: Pipeline, path: list[str]) -> Response:
        match request.method, path:
            case "GET", []:
                self._need("read_pipelines")
                return json_response(200, shapes.pipeline(pipeline))
            case "GET", ["builds"]:
                self._need("read_builds")
                return listing.answer(request, self.origin, pipeline.builds)
            case "POST", ["builds"]:
                self._need("write_builds")
                return json_response(201, shapes.build(pipeline.create(_order(_body(request)), "api"), {}))
            case _, ["builds", number, *rest] if number.isdecimal() and 0 < int(number) <= len(pipeline.builds):
                return self._build(request, pipeline.builds[int(number) - 1], rest)
        raise Refusal(404, "Not Found")

    def _build(self, request: Request, build: Build, path: list[str]) -> Response:
        jobs = {job.id: job for job in build.jobs}
        if request.method == "PUT":
            self._need("write_builds")
        match request.method, path:
            case "GET", []:
                self._need("read_builds")
                return json_response(200, shapes.build(build, request.query))
            case "PUT", ["cancel"]:
                build.cancel(shapes.USER["name"], "user_canceled_via_api")
                return json_response(200, shapes.build(build, {}))
            case "PUT", ["rebuild"]:
                return json_response(200, shapes.build(build.pipeline.create(build.order, "api", build), {}))
            case "PUT", ["retry_failed_jobs"]:
                return _retry_failed(build, _body(request))
            case "PUT", ["jobs", id, "retry"] if id in jobs:
                return json_response(200, shapes.job(jobs[id].retry()))
            case "PUT", ["jobs", id, "unblock"] if id in jobs:
                jobs[id].unblock()
                return json_response(200, shapes.job(jobs[id]))
            case "GET", ["jobs", id, "log" | "log.txt"] if id in jobs and jobs[id].step.kind == "script":
                self._need("read_build_logs")
                return logs.answer(request, jobs[id])
            case "GET", ["jobs", id, "artifacts", *rest] if id in jobs:
                self._need("read_artifacts")
                return artifacts.answer(request, jobs[id], rest)
        raise Refusal(404, "Not Found")

    def _need(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Refusal(403, f"Your access token doesn't have the {scope} scope")


def _body(request: Request) -> shapes.Json:
    if not isinstance(request.body, dict | None):
        raise Refusal(400, "Problems parsing JSON")
    return request.body or {}


def _order(body: shapes.Json) -> Order:
    errors = [{"field": name, "code": "missing_field"} for name in ("commit", "branch") if not body.get(name)]
    kinds = {"commit": str, "branch": str, "env": dict, "meta_data": dict, "pull_request_labels": list}
    wrong = [name for name, kind in kinds.items() if body.get(name) and not isinstance(body[name], kind)]
    errors += [{"field": name, "code": "invalid"} for name in wrong]
    if errors:
        raise Refusal(422, "Validation Failed", errors=errors)
    pull = None
    if body.get("pull_request_id"):
        pull = {
            "id": str(body["pull_request_id"]),
            "base": body.get("pull_request_base_branch"),
            "repository": body.get("pull_request_repository"),
            "labels": body.get("pull_request_labels") or [],
        }
    env, meta_data = body.get("env") or {}, body.get("meta_data") or {}
    return Order(body["commit"], body["branch"], body.get("message"), env, meta_data, pull)


def _retry_failed(build: Build, body: shapes.Json) -> Response:
    known = {*FAILED, "soft_failed"}
    states = {state.strip() for state in str(body["states"]).split(",")} if body.get("states") else known
    if not states <= known:
        raise Refusal(400, f"Invalid states: {', '.join(sorted(states - known))}")
    build.refuse_retries_if_canceled()
    jobs = [job for job in build.latest if ("soft_failed" if job.soft_failed else job.state) in states]
    # Buildkite retries in the background, so its answer need not show the new jobs.
    response = json_response(202, shapes.build(build, {}) | {"retried_jobs_count": len(jobs)})
    for job in jobs:
        job.retry()
    return response
