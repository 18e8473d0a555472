"""What `runci doctor` checks of the operator's Buildkite tokens, and of the pipelines that a repository names."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, BeforeValidator

from bot.core.model.jobs import Target
from bot.services.checkup import Checkup, Checkups, fail, ok, warn
from bot.services.ci.buildkite.calls import path_of
from bot.services.ci.connection import Connection
from bot.services.ci.server_checks import server_for_doctor
from bot.services.errors import ServiceError
from bot.services.github.app.inspector import Inspector
from bot.settings import BuildkiteServer, Settings, server_prefix

SCOPES = ("read_builds", "write_builds", "read_build_logs")
EXPIRY_WARNING = timedelta(days=14)


class _Token(BaseModel):
    scopes: list[str]
    # Buildkite writes it as "2026-07-23 06:07:42 UTC".
    expires_at: Annotated[AwareDatetime | None, BeforeValidator(lambda at: at and at.replace(" UTC", "Z"))] = None


def check_servers(settings: Settings) -> list[Checkup]:
    return [_server(name, server) for name, server in settings.buildkite.items()]


def _server(name: str, server: BuildkiteServer) -> Checkup:
    try:
        token = Connection("Buildkite", name, server).get("v2/access-token", _Token)
    except ServiceError as error:
        return fail(f"Couldn't use {server.url}: {error}", _fix(name, error.status))
    if token is None:
        return fail(f"There is no Buildkite API at {server.url}", _fix(name, 404))
    if lacking := [scope for scope in SCOPES if scope not in token.scopes]:
        return fail(f"The token of the server {name} lacks {', '.join(lacking)}", _fix(name, 403))
    if token.expires_at and token.expires_at < datetime.now(UTC) + EXPIRY_WARNING:
        expires = f"The token of the server {name} expires on {token.expires_at:%Y-%m-%d at %H:%M %Z}"
        return warn(expires, f"{_fix(name, 401)} Give it a longer life than Buildkite's default of seven days.")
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
        yield fail(f"{job}: {error}", _fix(target.server, error.status))
        return
    if builds is None:
        fix = f"Use the slug in the pipeline's address, and check {server_prefix('buildkite', target.server)}ORG."
        yield fail(f"{job}: {org} shows no pipeline {target.project}", fix)
    else:
        yield ok(f"{job}: {org} has the pipeline {target.project}")


def _fix(server: str, status: int) -> str:
    if status in (401, 403):
        return f"Set {server_prefix('buildkite', server)}TOKEN to an API access token with {', '.join(SCOPES)}."
    return f"See that Buildkite is up, and that {server_prefix('buildkite', server)}URL is unset or its API's host."
