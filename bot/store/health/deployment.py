"""The health and quotas of the whole deployment, for the dashboard, the metrics and `runci doctor`."""

from dataclasses import dataclass, replace

from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.store import formats, keys
from bot.store.limits.rate_limits import Limits, Quota
from bot.store.limits.shares import Priority
from bot.store.queue import dead_letters
from bot.store.queue.liveness import live_workers
from bot.store.redis.eviction import Eviction, read_eviction
from bot.store.redis.troubleshooting import RedisProblem, write_problem


@dataclass(frozen=True)
class Health:
    workers: int
    backlog: int  # pull requests and repositories that are due, and wait for a worker
    oldest_seconds: float
    leased: int  # pull requests and repositories that a worker has leased
    dead: int
    write_problem: RedisProblem | None
    eviction: Eviction


@dataclass(frozen=True)
class InstallationQuota:
    id: int  # 0 for a token
    owner: str  # empty for a token
    quota: Quota
    blocked_until: float  # for all calls, or for some kind
    counts_all_until: float  # until then, every write counts towards the hourly limit, and not only new comments
    writes_left: int  # of those that count
    write_waits: dict[Priority, float]  # for how many more seconds the last write in line waits

    @property
    def write_wait(self) -> float:
        """The longest that a reply, status or label must still wait to be written."""
        return max(wait for priority, wait in self.write_waits.items() if priority <= Priority.LABEL)

    @property
    def whose(self) -> str:
        return self.owner or "the token"


def read_health(redis: Redis, now: HostTime) -> Health:
    problem = write_problem(redis)  # first, since after a failover only a write reconnects to the new primary
    first = redis.zrange(keys.DUE, 0, 0)
    due_at = redis.zscore(keys.DUE, first[0]) if first and isinstance(first[0], bytes) else None
    return Health(
        workers=live_workers(redis, now),
        backlog=redis.zcount(keys.DUE, "-inf", now),
        oldest_seconds=max(0, now - (due_at or now)),
        leased=redis.zcard(keys.LEASES),
        dead=dead_letters.count(redis),
        write_problem=problem,
        eviction=read_eviction(redis),
    )


def read_repos(redis: Redis) -> list[Repo]:
    """Return the known repositories, the most recently active first."""
    with redis.pipeline(transaction=False) as pipeline:
        for repo_id in redis.zrevrange(keys.REPOS, 0, -1):
            pipeline.hget(keys.repo(int(repo_id)), "repo")  # type: ignore[arg-type]
        return formats.load_all(Repo, pipeline.execute())


def read_quotas(redis: Redis, now: float) -> list[InstallationQuota]:
    """Return each installation's quota, as GitHub last reported it."""
    owners = {0: ""} | {
        repo.installation: repo.name.partition("/")[0] for repo in read_repos(redis) if repo.installation
    }
    found = []
    for installation, owner in owners.items():
        limits = Limits(redis, installation, paced=True)
        status = limits.status()
        if (quota := status.quota).limit:
            quota = quota if quota.resets_at > now else replace(quota, remaining=quota.limit)
            blocked_until = max(status.blocked_until, *status.paused_until.values())
            counts_all = status.counts_all_until
            writes_left = limits.writes.left(now, counts_all > now)
            waits = {priority: max(0, limits.writes.last_delayed_until(priority) - now) for priority in Priority}
            found.append(InstallationQuota(installation, owner, quota, blocked_until, counts_all, writes_left, waits))
    return found
