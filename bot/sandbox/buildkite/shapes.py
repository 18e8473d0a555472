"""What the REST API says about each object."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from bot.sandbox.buildkite.builds import Build
from bot.sandbox.buildkite.jobs import Job
from bot.sandbox.buildkite.pipelines import Pipeline

Json = dict[str, Any]
USER = {"id": "5f0c7a52-91be-4d36-8a41-c27e3b6d90f4", "name": "runci", "email": "runci@example.com"}  # the token's
EXIT_STATUSES = {"passed": 0, "failed": 1, "timed_out": -1, "canceled": -1}


def pipeline(pipeline: Pipeline) -> Json:
    blocked_setting = pipeline.publish_blocked_as_pending
    return {
        "id": pipeline.id,
        "url": pipeline.url,
        "web_url": pipeline.web_url,
        "builds_url": f"{pipeline.url}/builds",
        "name": pipeline.slug,
        "slug": pipeline.slug,
        "visibility": pipeline.visibility,
        "repository": f"git@github.com:{pipeline.repo.name}.git",
        "default_branch": pipeline.repo.default_branch,
        "provider": {
            "id": "github",
            "settings": {
                "repository": pipeline.repo.name,
                "build_pull_requests": True,
                "prefix_pull_request_fork_branch_names": True,
                "publish_commit_status": pipeline.statuses,
                **({} if blocked_setting is None else {"publish_blocked_as_pending": blocked_setting}),
            },
        },
    }


def build(build: Build, query: Mapping[str, str]) -> Json:
    origin = build.rebuilt_from
    data: Json = {
        "id": build.id,
        "url": build.url,
        "web_url": build.web_url,
        "number": build.number,
        "state": build.state,
        "blocked": build.blocked,
        "cancel_reason": build.cancel_reason,
        "message": build.order.message,
        "commit": build.commit,
        "branch": build.branch,
        "env": build.env,
        "meta_data": build.meta_data,
        "source": build.source,
        "creator": USER if build.source == "api" else None,
        "pull_request": build.order.pull_request,
        "rebuilt_from": origin and {"id": origin.id, "number": origin.number, "url": origin.url},
        "created_at": _time(build.created_at),
        "scheduled_at": _time(build.created_at),
        "started_at": _time(build.started_at),
        "finished_at": _time(build.finished_at),
    }
    if query.get("exclude_jobs") != "true":
        jobs = build.jobs if query.get("include_retried_jobs") == "true" else build.latest
        data["jobs"] = [job(each) for each in jobs]
    if query.get("exclude_pipeline") != "true":
        data["pipeline"] = pipeline(build.pipeline)
    return data


def job(job: Job) -> Json:
    """Return a job's JSON. Each type has its own fields: a waiter has no state, and a manual step no name."""
    data: Json = {"id": job.id, "type": job.step.kind}
    if job.step.kind == "waiter":
        return data
    data |= {"step_key": job.step.key, "step": {"id": job.step_id}, "state": job.state}
    if job.step.kind == "manual":
        return data | {
            "label": job.name,
            "web_url": None,
            "unblockable": job.state == "blocked" and job.unblockable and job.build.state != "canceled",
            "unblocked_at": _time(job.finished_at),
        }
    data |= {
        "name": job.name,
        "build_url": job.build.url,
        "web_url": f"{job.build.web_url}#{job.id}",
        "soft_failed": job.soft_failed,
        "created_at": _time(job.created_at),
        "scheduled_at": _time(job.created_at),
        "runnable_at": _time(job.runnable_at),
        "started_at": _time(job.started_at),
        "finished_at": _time(job.finished_at),
        "retried": job.retried_in is not None,
        "retried_in_job_id": job.retried_in and job.retried_in.id,
        "retries_count": job.retries or None,
        "retry_source": job.source and {"job_id": job.source.id, "retry_type": "manual"},
        "retry_type": "manual" if job.retried_in else None,
    }
    if job.step.kind == "trigger":
        other = job.triggered
        link = other and {"id": other.id, "number": other.number, "url": other.url, "web_url": other.web_url}
        return data | {"triggered_build": link}
    parallel = job.step.parallelism > 1
    return data | {
        "command": "\n".join(("./test", *job.later_steps)),
        "log_url": log_url(job),
        "raw_log_url": f"{log_url(job)}.txt",
        "exit_status": None if job.started_at is None else EXIT_STATUSES.get(job.state),
        "parallel_group_index": job.index if parallel else None,
        "parallel_group_total": job.step.parallelism if parallel else None,
    }


def log_url(job: Job) -> str:
    return f"{job.build.url}/jobs/{job.id}/log"


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
