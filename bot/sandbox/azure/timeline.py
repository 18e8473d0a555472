"""A build's timeline: a tree of records, sent as a flat list."""

from collections.abc import Iterator, Sequence

from bot.sandbox.azure import shapes
from bot.sandbox.azure.base import Json, guid, stamp
from bot.sandbox.azure.builds import Build
from bot.sandbox.azure.stages import Job, StageRun, identifier


def timeline(build: Build) -> Json:
    records = [record for order, stage in enumerate(build.stages, 1) for record in _stage(stage, order)]
    records.sort(key=lambda record: record["id"])
    return {"records": records, "id": guid(build.id, "timeline"), "lastChangedOn": stamp(build.now)}


def _stage(stage: StageRun, order: int) -> Iterator[Json]:
    yield _record("Stage", stage.id, None, stage.plan.name or stage.identifier, stage.state, stage.result) | {
        **_span(stage.jobs),
        "identifier": stage.identifier,
        "order": order,
        "attempt": stage.attempt,
    }
    if any(job.started_at is not None for job in stage.jobs):
        gate = _record("Checkpoint", guid(stage.id), stage.id, "Checkpoint", "completed", "succeeded")
        yield gate | {"identifier": "Checkpoint"}
    if stage.awaits_approval:
        yield _record("Checkpoint", guid(stage.id), stage.id, "Checkpoint", "inProgress", None)
        kind = "Checkpoint.Approval"
        yield _record(kind, guid(stage.id, kind), guid(stage.id), kind, "inProgress", None)
    for position, job in enumerate(stage.jobs, 1):
        yield from _phase(job, position)


def _phase(job: Job, order: int) -> Iterator[Json]:
    """Yield a YAML job's records: a Phase, and under it a Job and its Tasks once an agent has been given it."""
    stage, id = job.stage, guid(job.id)
    path = f"{stage.identifier}.{identifier(job.name)}" if stage.plan.name else identifier(job.name)
    shared = {**_span([job]), "attempt": job.attempt}
    phase = _record("Phase", id, stage.id, job.name, job.state, job.result)
    yield phase | shared | {"identifier": path, "order": order}
    if job.started_at is None:
        return
    yield _record("Job", job.id, id, job.name, job.state, job.result) | {
        **shared,
        "identifier": f"{path}.__default",
        "order": 1,
        "log": job.log_id and shapes.log_link(job.build, job.log_id),
        **({"errorCount": 1, "issues": [{"type": "error", "message": job.issue}]} if job.issue else {}),
        "previousAttempts": [
            {"attempt": each.attempt, "timelineId": guid(each.id, "timeline"), "recordId": each.id}
            for each in reversed(job.earlier)
        ],
    }
    for position, task in enumerate(job.tasks, 1):
        yield _record("Task", guid(job.id, position), job.id, task.name, "completed", task.result) | {
            "startTime": stamp(task.started_at),
            "finishTime": stamp(task.finished_at),
            "order": position,
            "attempt": job.attempt,
            "log": task.log_id and shapes.log_link(job.build, task.log_id),
            **({"errorCount": 1, "issues": [{"type": "error", "message": task.error}]} if task.error else {}),
        }


def _span(jobs: Sequence[Job]) -> Json:
    starts = [job.started_at for job in jobs if job.started_at is not None]
    ends = [job.finished_at for job in jobs if job.finished_at is not None]
    return {
        "startTime": stamp(min(starts, default=None)),
        "finishTime": stamp(max(ends) if len(ends) == len(jobs) else None),
    }


def _record(kind: str, id: str, parent: str | None, name: str, state: str, result: str | None) -> Json:
    """Return a blank record. Azure leaves out an empty `issues` or `order`, but other empty fields are null."""
    return {
        "previousAttempts": [],
        "id": id,
        "parentId": parent,
        "type": kind,
        "name": name,
        "startTime": None,
        "finishTime": None,
        "state": state,
        "result": result,
        "errorCount": 0,
        "log": None,
        "attempt": 1,
        "identifier": None,
    }
