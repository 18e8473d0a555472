"""What the dashboard asks the operator to attend to: the findings of the health checks."""

from dataclasses import dataclass

from bot.services import health


@dataclass(frozen=True)
class Alert:
    kind: str  # the check's name
    cause: str
    fix: str  # with code between backticks


def alerts(seen: health.Snapshot) -> list[Alert]:
    found = health.run_checks(seen)
    return [Alert(name, checkup.text, checkup.fix) for name, checkups in found.items() for checkup in checkups]
