"""What `runci doctor` checks of the operator's Jenkins servers, and of the projects that a repository names."""

import re

from pydantic import BaseModel, Field

from bot.core.config import placeholders
from bot.core.model.jobs import Target
from bot.services.checkup import Checkup, Checkups, fail, ok, warn
from bot.services.ci.connection import Connection
from bot.services.ci.jenkins.calls import project_path
from bot.services.ci.jenkins.shapes import JobJson
from bot.services.ci.server_checks import probe_failure, server_for_doctor
from bot.services.errors import ServiceError
from bot.services.github.app.inspector import Inspector
from bot.services.health import server_fix
from bot.settings import Settings
from bot.store.health.probes import ProbeFailure


class _Item(BaseModel):
    kind: str = Field(alias="_class")


def check_server(settings: Settings, name: str) -> Checkup | ProbeFailure:
    server = settings.jenkins[name]
    connection = Connection("Jenkins", name, server)
    try:
        if connection.get("api/json", _Item, tree="url"):
            return ok(f"The server {name} accepts {server.user}")
    except ServiceError as error:
        return probe_failure("jenkins", connection, error)
    return ProbeFailure("jenkins", name, 404, f"there is no Jenkins at {server.url}")


def check_multibranch(settings: Settings, github: Inspector, repo: str, target: Target) -> Checkups:
    found = _item(settings, repo, target)
    if isinstance(found, Checkup):
        yield found
    elif "multibranch" not in found.kind.lower():
        fix = "Name the project that holds the PR-<n> jobs, or use jenkins_job for a plain one."
        yield fail(f"Job {target.name}: {target.project} is not a multibranch project", fix)
    else:
        yield ok(f"Job {target.name}: the server {target.server} has {target.project}")


def check_plain(settings: Settings, github: Inspector, repo: str, target: Target) -> Checkups:
    found, job = _item(settings, repo, target), f"Job {target.name}"
    if isinstance(found, Checkup):
        yield found
    elif re.search("multibranch|folder", found.kind, re.I):
        yield fail(
            f"{job}: {target.project} is not a plain job", "Name a job, or use `jenkins` for a multibranch project."
        )
    elif lacking := [
        name for name in (*dict(target.inputs), *(arg.name for arg in target.declared)) if name not in found.defaults
    ]:
        yield fail(f"{job}: {target.project} has no parameter {', '.join(lacking)}", "Declare it in the Jenkins job.")
    elif not any("sha" in placeholders.named_in(template) for _, template in target.inputs):
        fix = "For pull requests, pass {sha} in `parameters`, and check that commit out."
        yield warn(f"{job}: nothing tells {target.project} which commit to build", fix)
    else:
        yield ok(f"{job}: the server {target.server} has {target.project}, with every parameter")


def _item(settings: Settings, repo: str, target: Target) -> JobJson | Checkup:
    connection, job, name = server_for_doctor(settings, repo, target), f"Job {target.name}", target.server
    if isinstance(connection, Checkup):
        return connection
    try:
        path = f"{project_path(target.project)}/api/json"
        found = connection.get(path, JobJson, tree="name,property[parameterDefinitions[name]]")
    except ServiceError as error:
        return fail(f"{job}: {error}", server_fix("jenkins", name, error.status))
    fix = f"Correct the path, or give {settings.jenkins[name].user} Job/Read on it."
    return found or fail(f"{job}: the server {name} shows no project {target.project}", fix)
