"""What the dashboard asks the operator to attend to. templates/alerts.html has the words for each."""

from dataclasses import dataclass

from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.settings import Settings
from bot.store import clock
from bot.store.records import deployment
from bot.store.records.deployment import LATE_SECONDS, InstallationQuota
from bot.store.records.repos import with_mistakes
from bot.store.redis.troubleshooting import RedisProblem


@dataclass(frozen=True)
class Alert:
    kind: str
    installation: InstallationQuota | None = None
    problem: RedisProblem | None = None
    repos: tuple[Repo, ...] = ()


def alerts(redis: Redis, settings: Settings, host_now: HostTime) -> list[Alert]:
    now, health = clock.github_time(redis, host_now), deployment.read_health(redis, host_now)
    installations = deployment.read_quotas(redis, now)
    misconfigured = with_mistakes(redis, deployment.read_repos(redis))
    conditions = {
        # A worker can neither work nor record a heartbeat while Redis takes no writes.
        "no workers": not health.workers and not health.write_problem,
        "late": health.oldest_seconds > LATE_SECONDS and not health.write_problem,
        "set aside": health.dead,
    }
    found = [Alert("redis", problem=problem) for problem in (health.write_problem, health.eviction.problem) if problem]
    found += [Alert(kind) for kind, holds in conditions.items() if holds]
    found += [Alert("mistakes", repos=tuple(misconfigured))] if misconfigured else []
    return found + [Alert(kind, installation) for installation in installations for kind in installation.troubles(now)]
