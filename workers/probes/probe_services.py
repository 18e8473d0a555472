"""Probe the services that a call has failed on, those that are down, and once a minute all of them.

Only a probe decides whether a service is down. So the calls of other visits store nothing when they work, and a
service that gets no more of them is still seen to recover.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import structlog

from bot.services.ci.drivers import SERVER_CHECKS
from bot.services.errors import Halted, NotNow, ServiceError
from bot.services.github import probing
from bot.services.github.actions.run_json import User
from bot.services.github.api import parsed
from bot.services.health import probe_failed
from bot.store.health import halts, probes
from bot.store.health.probes import Probed, ProbeFailure
from workers.app import installations
from workers.probes import first_webhook
from workers.runtime import Runtime

DOWN_SECONDS = 30  # between the probes of a service that is down, each of which may hold a worker until it times out

Probe = Callable[[], ProbeFailure | None]

log = structlog.get_logger()


def request_all(runtime: Runtime) -> None:
    probes.request(runtime.redis, [probes.GITHUB, *_server_probes(runtime)], runtime.clock.host())


def probe_services(runtime: Runtime) -> float | None:
    """Probe each service that has a record. Return when to do so again, unless all are up."""
    known: dict[str, Probe] = {
        **_server_probes(runtime),
        probes.GITHUB: partial(_probe_github, runtime),
        probes.WEBHOOK: partial(first_webhook.look_for_missed, runtime),
    }
    records = probes.read(runtime.redis)
    found = runtime.pool.map(lambda service: known[service]() if service in known else None, records)
    waits = []
    for (service, before), failure in zip(records.items(), found, strict=True):
        after = before.after(failure) if service in known else Probed()  # a server may have left the settings
        if after != before or after == Probed():
            probes.write(runtime.redis, service, after)
        if after.failure and not before.failure:
            log.warning("service is down", service=service, cause=probe_failed(after.failure).text)
        elif before.failure and not after.failure:
            log.info("service is back", service=service)
        if after != Probed():
            waits.append(probes.DELAY_SECONDS if after.is_changing else DOWN_SECONDS)
    return runtime.clock() + min(waits) if waits else None


def _server_probes(runtime: Runtime) -> dict[str, Probe]:
    return {
        probes.server(kind, name): partial(_probe_server, runtime, kind, name)
        for kind in SERVER_CHECKS
        for name in runtime.settings.servers(kind)
    }


def _probe_server(runtime: Runtime, kind: str, name: str) -> ProbeFailure | None:
    found = SERVER_CHECKS[kind](runtime.settings, name)
    return found if isinstance(found, ProbeFailure) and found.status != 429 else None  # a rate limit passes


def _probe_github(runtime: Runtime) -> ProbeFailure | None:
    try:
        with suppress(NotNow, Halted):  # GitHub has answered, and knows the credentials
            if runtime.settings.app_id:
                installations.read_installations(
                    runtime, lambda path, params: runtime.client.call(None, "GET", path, params)
                )
            else:
                halts.write(runtime.redis, halts.Halts())  # the bot may have been an App before
                parsed(runtime.token_reader.get("/user"), User)
    except ServiceError as error:
        return probing.failure(runtime.settings, error)
    return None
