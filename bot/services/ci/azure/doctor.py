"""What `runci doctor` checks of the operator's Azure projects, and of the pipelines that a repository names."""

from bot.core.model.jobs import Target
from bot.services.checkup import Checkup, Checkups, fail, ok, warn
from bot.services.ci.azure import calls, pinning
from bot.services.ci.azure.shapes import Builds, Definition
from bot.services.ci.connection import Connection
from bot.services.ci.server_checks import probe_failure, server_for_doctor
from bot.services.errors import ServiceError
from bot.services.github.app.inspector import Inspector
from bot.services.health import server_fix
from bot.settings import Settings
from bot.store.health.probes import ProbeFailure


def check_server(settings: Settings, name: str) -> Checkup | ProbeFailure:
    connection = Connection("Azure Pipelines", name, settings.azure[name])
    try:
        connection.parsed(calls.call(connection, "GET", "builds", {"$top": 1}), Builds)
    except ServiceError as error:
        return probe_failure("azure", connection, error)
    return ok(f"The server {name} accepts its token")


def check_job(settings: Settings, github: Inspector, repo: str, target: Target) -> Checkups:
    connection, job = server_for_doctor(settings, repo, target), f"Job {target.name}"
    if isinstance(connection, Checkup):
        yield connection
        return
    try:
        found = connection.parsed(calls.call(connection, "GET", f"definitions/{target.project}"), Definition)
    except ServiceError as error:
        if error.status == 404:
            fix = "Use the definitionId in the pipeline's address."
            yield fail(f"{job}: the server {target.server} shows no pipeline {target.project}", fix)
        else:
            yield fail(f"{job}: {error}", server_fix("azure", target.server, error.status))
        return
    if found.queueStatus == "enabled":
        yield ok(f"{job}: the server {target.server} has the pipeline {found.name}")
    else:
        yield fail(f"{job}: the pipeline {found.name} is {found.queueStatus}", "Enable it in the pipeline's settings.")
    if not pinning.is_pinned(found, lambda path: github.file(repo, path)):
        yield warn(
            f"{job}: a build of a fork can't be pinned to the approved commit, so the bot queues none",
            f"To pin it, {pinning.HOW_TO_PIN}.".replace("`", ""),
        )
