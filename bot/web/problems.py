"""What the dashboard asks the operator to attend to. templates/problems.html has the words for each."""

from dataclasses import dataclass

from bot.store.overview import LATE_SECONDS, Health, InstallationQuota


@dataclass(frozen=True)
class Problem:
    kind: str
    installation: InstallationQuota | None = None


def problems(health: Health, installations: list[InstallationQuota], now: float) -> list[Problem]:
    signs = {"no workers": not health.workers, "late": health.oldest_seconds > LATE_SECONDS, "set aside": health.dead}
    found = [Problem(kind) for kind, seen in signs.items() if seen]
    return found + [Problem(kind, one) for one in installations for kind in one.troubles(now)]
