"""What the REST API says about pipelines, builds and logs."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from bot.sandbox.azure.base import Json, guid, stamp
from bot.sandbox.azure.builds import Build
from bot.sandbox.azure.pipelines import YAML_FILE, Pipeline


def collection(values: Sequence[object]) -> Json:
    return {"count": len(values), "value": values}


def definition_link(pipeline: Pipeline) -> Json:
    """Return a pipeline as a list or a build shows it, which is without its repository."""
    return {"id": pipeline.id, "name": pipeline.name, "path": "\\", "queueStatus": pipeline.queue_status}


def definition(pipeline: Pipeline) -> Json:
    return definition_link(pipeline) | {
        "repository": _repository(pipeline) | {"properties": {"fetchDepth": str(pipeline.fetch_depth)}},
        "process": {"type": 2, "yamlFilename": YAML_FILE},
        "variables": {name: {"value": value} for name, value in pipeline.variables.items()},
    }


def build(build: Build) -> Json:
    order, pipeline = build.order, build.pipeline
    fields = {
        "_links": {"web": {"href": build.page}},
        "id": build.id,
        "buildNumber": f"{datetime.fromtimestamp(build.queued_at, UTC):%Y%m%d}.{pipeline.builds.index(build) + 1}",
        "status": build.status,
        "result": build.result,
        "queueTime": stamp(build.queued_at),
        "startTime": stamp(build.started_at),
        "finishTime": stamp(build.finished_at),
        "definition": definition_link(pipeline),
        "project": {"id": build.azure.project_id, "name": "widget", "visibility": build.azure.visibility},
        "repository": _repository(pipeline),
        "sourceBranch": order.ref,
        "sourceVersion": order.version,
        "reason": order.reason,
        "triggerInfo": order.trigger_info,
        "parameters": json.dumps(order.variables, separators=(",", ":")) if order.variables else None,
        "templateParameters": build.template_parameters or None,
        "requestedBy": _identity(order.by),
        "requestedFor": _identity(order.by),
        "lastChangedBy": _identity(build.changed_by),
        "lastChangedDate": stamp(build.changed_at),
    }
    return {name: value for name, value in fields.items() if value is not None}


def log_link(build: Build, id: int) -> Json:
    return {"id": id, "type": "Container", "url": f"{build.project_url}/_apis/build/builds/{build.id}/logs/{id}"}


def _repository(pipeline: Pipeline) -> Json:
    return {"id": pipeline.repo.name, "type": "GitHub"}


def _identity(name: str) -> Json:
    return {"id": guid(name), "displayName": name}
