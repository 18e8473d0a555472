"""What the probes and the checks of `runci doctor` share, for every kind of CI server."""

from bot.core.model.jobs import Target
from bot.services.checkup import Checkup, fail
from bot.services.ci.connection import Connection
from bot.services.errors import ServiceError
from bot.settings import SERVER_KINDS, Settings, is_among, server_prefix
from bot.store.health.probes import ProbeFailure


def probe_failure(kind: str, connection: Connection, error: ServiceError) -> ProbeFailure:
    # An error with a status may quote the server, and one without is all in our own words.
    what = f"answered {error.status}" if error.status else str(error).removeprefix(connection.display_name).strip()
    return ProbeFailure(kind, connection.name, error.status, f"{connection.server.url} {what}")


def server_for_doctor(settings: Settings, repo: str, target: Target) -> Connection | Checkup:
    """Return a connection to the job's server, or a failed check if the repository can't use that server."""
    traits, name, job = target.traits, target.server, f"Job {target.name}"
    server, prefix = settings.servers(traits.server_kind).get(name), server_prefix(traits.server_kind, name)
    if server is None:
        needed = (
            key.upper() for key, field in SERVER_KINDS[traits.server_kind].model_fields.items() if field.is_required()
        )
        *first, last = needed
        fix = f"Correct the job's `server`, or set {prefix}{', __'.join(first)} and __{last}."
        return fail(f"{job}: there is no {traits.name} server {name}", fix)
    if not is_among(repo, server.repos):
        return fail(f"{job}: {repo} may not use the server {name}", f"Add it to {prefix}REPOS.")
    return Connection(traits.name, name, server)
