"""REST: GitHub Actions."""

from __future__ import annotations

import math
import secrets
from datetime import datetime
from typing import TYPE_CHECKING

import yaml

from bot.sandbox.github import shapes
from bot.sandbox.github.actions import FAILED, Job, Log, Run, Trigger
from bot.sandbox.github.base import Json, Refusal, found
from bot.sandbox.github.routing import REPO, Context, Routes
from bot.sandbox.github.workflows import Workflow
from bot.sandbox.server import Request, Response, json_response

if TYPE_CHECKING:
    from bot.sandbox.github.service import GitHub

routes = Routes()
ACTIONS = REPO + "/actions"
LOG_STORE = "/_logs/"  # stands for the storage host that logs and artifacts redirect to; not part of the API
MAX_FILTERED = 1000


def _run(c: Context) -> Run:
    return found(c.repo.runs_by_id.get(c.number("run_id")))


def _job(c: Context) -> Job:
    return found(c.repo.jobs.get(c.number("job_id")))


def _workflow(c: Context) -> Workflow:
    key = c.params["workflow_id"]
    by_id = (each for each in c.repo.workflows.values() if key == str(each.id))
    return found(c.repo.workflows.get(key) or next(by_id, None))


@routes.on("GET", ACTIONS + "/workflows/{workflow_id}")
def get_workflow(c: Context) -> Response:
    return json_response(200, _workflow_shape(_workflow(c)))


@routes.on("GET", ACTIONS + "/workflows")
def list_workflows(c: Context) -> Response:
    own = [each for each in c.repo.workflows.values() if "dynamic" in each.on or not each.folder]
    return c.page(own, _workflow_shape, "workflows")


def _workflow_shape(workflow: Workflow) -> Json:
    fields = {name: getattr(workflow, name) for name in ("id", "name", "path", "state")}
    return fields | {"created_at": shapes.stamp(workflow.created_at)}


@routes.on("GET", ACTIONS + "/runs")
@routes.on("GET", ACTIONS + "/workflows/{workflow_id}/runs")
def list_runs(c: Context) -> Response:
    workflow_id = _workflow(c).id if "workflow_id" in c.params else None
    filters = [c.query.get(name) for name in ("head_sha", "branch", "event", "status", "created")]
    sha, branch, event, status, created = filters
    earliest, _, latest = (created or "*..*").partition("..")
    runs = [
        run
        for run in reversed(c.repo.runs_by_sha.get(sha, []) if sha else c.repo.runs)
        if workflow_id in (None, run.workflow.id)
        and branch in (None, run.trigger.branch)
        and event in (None, run.event)
        and status in (None, run.status, run.conclusion)
        and _seconds(earliest, 0) <= run.created_at <= _seconds(latest, math.inf)
    ]
    return c.page(runs[:MAX_FILTERED] if any(filters) else runs, shapes.run, "workflow_runs", total_count=len(runs))


def _seconds(bound: str, if_open: float) -> float:
    """Read one end of a `created` range, which includes both its ends."""
    return if_open if bound == "*" else datetime.fromisoformat(bound).timestamp()


@routes.on("GET", ACTIONS + "/runs/{run_id}")
def get_run(c: Context) -> Response:
    return json_response(200, shapes.run(_run(c)))


@routes.on("GET", ACTIONS + "/runs/{run_id}/jobs")
def list_jobs(c: Context) -> Response:
    run = _run(c)
    return c.page(run.all_jobs if c.query.get("filter") == "all" else run.jobs, shapes.job, "jobs")


@routes.on("GET", ACTIONS + "/runs/{run_id}/attempts/{attempt_number}/jobs")
def list_jobs_of_attempt(c: Context) -> Response:
    run, attempt = _run(c), c.number("attempt_number")
    if not 1 <= attempt <= run.attempt:
        raise Refusal(404, "Not Found")
    return c.page([job for job in run.all_jobs if job.attempt == attempt], shapes.job, "jobs")


@routes.on("POST", ACTIONS + "/runs/{run_id}/rerun")
def rerun(c: Context) -> Response:
    _run(c).rerun(c.caller.login)
    return json_response(201, {})


@routes.on("POST", ACTIONS + "/runs/{run_id}/rerun-failed-jobs")
def rerun_failed_jobs(c: Context) -> Response:
    run = _run(c)
    run.rerun(c.caller.login, [job.name for job in run.jobs if job.conclusion in (*FAILED, "cancelled")])
    return json_response(201, {})


@routes.on("GET", ACTIONS + "/jobs/{job_id}")
def get_job(c: Context) -> Response:
    job = _job(c)
    return json_response(200, shapes.job(job) | {"steps": shapes.steps(job)})


@routes.on("POST", ACTIONS + "/jobs/{job_id}/rerun")
def rerun_job(c: Context) -> Response:
    job = _job(c)
    if job.run.status != "completed":
        raise Refusal(403, "The workflow run containing this job is already running")
    if job.attempt != job.run.attempt:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    job.run.rerun(c.caller.login, [job.name])
    return json_response(201, {})


@routes.on("POST", ACTIONS + "/runs/{run_id}/cancel")
def cancel(c: Context) -> Response:
    run = _run(c)
    run.request_cancel(c.caller.login)
    if not c.gh.slow_cancel:
        run.cancel()
    return json_response(202, {})


@routes.on("POST", ACTIONS + "/runs/{run_id}/force-cancel")
def force_cancel(c: Context) -> Response:
    _run(c).cancel(c.caller.login, force=True)
    return json_response(202, {})


@routes.on("POST", ACTIONS + "/runs/{run_id}/approve")
def approve(c: Context) -> Response:
    if c.gh.enterprise:
        raise Refusal(404, "Not Found")
    _run(c).approve()
    return json_response(201, {})


@routes.on("POST", ACTIONS + "/workflows/{workflow_id}/dispatches")
def dispatch(c: Context) -> Response:
    repo, workflow, ref, inputs = c.repo, _workflow(c), c.field("ref", str), c.field("inputs", dict, {})
    branch, limit = ref.removeprefix("refs/heads/"), 10 if c.gh.enterprise else 25
    if branch not in repo.branches:
        raise Refusal(422, f"No ref found for: {ref}")
    declared = _declared_inputs(repo.commits[repo.branches[branch]].tree.get(workflow.path, b"on: {}"))
    if workflow.state != "active":
        raise Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
    if len(inputs) > limit:
        raise Refusal(422, f"Invalid request.\n\nNo more than {limit} properties are allowed.")
    if unexpected := ", ".join(f'"{name}"' for name in inputs if name not in declared):
        raise Refusal(422, f"Unexpected inputs provided: [{unexpected}]")
    for name, spec in declared.items():
        if spec.get("required") == "true" and "default" not in spec and name not in inputs:
            raise Refusal(422, f"Required input '{name}' not provided")
    details = c.field("return_run_details", bool, False) and not c.gh.enterprise
    sha = repo.branches[branch]
    trigger = Trigger("workflow_dispatch", c.caller.login, repo, branch, sha, workflow.name, inputs=inputs)
    run = shapes.run(Run(repo, workflow, trigger))
    if not details:
        return Response(204)
    return json_response(200, {"workflow_run_id": run["id"], "run_url": run["url"], "html_url": run["html_url"]})


def _declared_inputs(file: bytes) -> dict[str, Json]:
    """Return the inputs of the workflow's file. The copy on the branch that is dispatched is the one that counts."""
    on = yaml.load(file, yaml.BaseLoader)["on"]
    if "workflow_dispatch" not in on:
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    trigger = (on["workflow_dispatch"] if isinstance(on, dict) else None) or {}
    return {name: spec or {} for name, spec in (trigger.get("inputs") or {}).items()}


@routes.on("GET", ACTIONS + "/jobs/{job_id}/logs")
def link_to_log(c: Context) -> Response:
    job = _job(c)
    if job.status != "completed" or job.conclusion == "skipped" or job.log is None:
        raise Refusal(404, "Not Found")
    return _link(c, job.log, "text/plain")


@routes.on("GET", ACTIONS + "/artifacts/{artifact_id}/{archive_format}")
def link_to_artifact(c: Context) -> Response:
    artifact = found(c.repo.artifacts.get(c.number("artifact_id")) if c.params["archive_format"] == "zip" else None)
    if artifact.expired:
        raise Refusal(410, "Artifact has expired")
    return _link(c, artifact.content, "application/zip" if artifact.is_zip else "application/octet-stream")


def _link(c: Context, content: Log, content_type: str) -> Response:
    link = LOG_STORE + secrets.token_hex(16)
    c.gh.log_links[link] = content, content_type, c.gh.now() + 60
    return Response(302, headers={"location": c.gh.origin + link})


def download(gh: GitHub, request: Request) -> Response:
    content, content_type, expires_at = found(gh.log_links.get(request.path))
    if "authorization" in request.headers:
        raise Refusal(401, "Server failed to authenticate the request.")
    if gh.now() > expires_at:
        raise Refusal(403, "Signature not valid in the specified time frame")
    body = content.encode() if isinstance(content, str) else content
    return Response(200, body() if callable(body) else body, {"content-type": content_type})
