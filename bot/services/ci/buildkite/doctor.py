"""What `runci doctor` checks of the operator's Buildkite tokens, and of the pipelines that a repository names."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, BeforeValidator

from bot.core.model.jobs import Target
from bot.services.checkup import Checkup, Checkups, fail, ok, warn
from bot.services.ci.buildkite.calls import path_of
from bot.services.ci.connection import Connection
from bot.services.ci.server_checks import probe_failure, server_for_doctor
from bot.services.errors import ServiceError
from bot.services.github.app.inspector import Inspector
from bot.services.health import BUILDKITE_SCOPES, server_fix
from bot.settings import Settings, server_prefix
from bot.store.health.probes import ProbeFailure

EXPIRY_WARNING = timedelta(days=14)


class _Token(BaseModel):
    scopes: list[str]
    # Buildkite writes it as "2026-07-23 06:07:42 UTC".
    expires_at: Annotated[AwareDatetime | None, BeforeValidator(lambda at: at and at.replace(" UTC", "Z"))] = None


def check_server(settings: Settings, name: str) -> Checkup | ProbeFailure:
    connection = Connection("Buildkite", name, settings.buildkite[name])
    try:
        token = connection.get("v2/access-token", _Token)
    except ServiceError as error:
        return probe_failure("buildkite", connection, error)
    if token is None:
        return ProbeFailure("buildkite", name, 404, f"there is no Buildkite API at {connection.server.url}")
    if lacking := [scope for scope in BUILDKITE_SCOPES if scope not in token.scopes]:
        return ProbeFailure("buildkite", name, 403, f"its token lacks {', '.join(lacking)}")
    if token.expires_at and token.expires_at < datetime.now(UTC) + EXPIRY_WARNING:
        expires = f"The token of the server {name} expires on {token.expires_at:%Y-%m-%d at %H:%M %Z}"
        fix = server_fix("buildkite", name, 401)
        return warn(expires, f"{fix} Give it a longer life than Buildkite's default of seven days.")
    but = "" if "read_artifacts" in token.scopes else ", but for read_artifacts, which only `reports` takes"
    return ok(f"The server {name} accepts its token, which has the scopes that the bot needs{but}")


def check_job(settings: Settings, github: Inspector, repo: str, target: Target) -> Checkups:
    connection, job = server_for_doctor(settings, repo, target), f"Job {target.name}"
    if isinstance(connection, Checkup):
        yield connection
        return
    org = settings.buildkite[target.server].org
    try:  # reading the pipeline itself would need one more token scope
        builds = connection.get(f"{path_of(org, target)}/builds", list[object], per_page=1, exclude_jobs="true")
    except ServiceError as error:
        yield fail(f"{job}: {error}", server_fix("buildkite", target.server, error.status))
        return
    if builds is None:
        fix = f"Use the slug in the pipeline's address, and check {server_prefix('buildkite', target.server)}ORG."
        yield fail(f"{job}: {org} shows no pipeline {target.project}", fix)
    else:
        yield ok(f"{job}: {org} has the pipeline {target.project}")
