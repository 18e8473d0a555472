"""What the dashboard asks the operator to attend to: the findings of the health checks."""

from dataclasses import dataclass

from redis import Redis

from bot.core.model.events import HostTime
from bot.services import health
from bot.settings import Settings


@dataclass(frozen=True)
class Alert:
    kind: str  # the check's name
    cause: str
    fix: str  # with code between backticks


def alerts(redis: Redis, settings: Settings, host_now: HostTime) -> list[Alert]:
    found = health.run_checks(health.read_snapshot(redis, settings, host_now))
    return [Alert(name, checkup.text, checkup.fix) for name, checkups in found.items() for checkup in checkups]
