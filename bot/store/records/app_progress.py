"""How far the App's deliveries have been read, and when each installation's repositories were listed."""

from collections.abc import Collection
from dataclasses import dataclass

from redis import Redis

from bot.core.model.events import HostTime
from bot.store import formats, keys


@dataclass(frozen=True)
class AppProgress:
    round_at: float = 0  # when the last round began
    read_until: float = 0  # no earlier delivery will be read
    complete_at: float = 0  # when a round last read every delivery since the one before


@dataclass(frozen=True)
class Listing:
    """The last listing of an installation's repositories."""

    at: float = 0
    changed_at: float = 0  # since when it has had a repository that this listing lacks, if that is known


def schedule(redis: Redis, now: HostTime) -> None:
    """Make the App due, unless it has a visit already. Redis may have been wiped, so call this often."""
    if redis.zscore(keys.DUE, str(keys.APP)) is None and redis.zscore(keys.LEASES, str(keys.APP)) is None:
        redis.hsetnx(keys.APP_PROGRESS, "first_seen", now)
        redis.zadd(keys.DUE, {str(keys.APP): now}, nx=True)


def first_seen(redis: Redis, now: HostTime) -> HostTime:
    """Return since when this Redis has served the App."""
    return HostTime(min(now, float(redis.hget(keys.APP_PROGRESS, "first_seen") or now)))


def read(redis: Redis) -> AppProgress:
    return formats.load_if_readable(AppProgress, redis.hget(keys.APP_PROGRESS, "progress")) or AppProgress()


def write(redis: Redis, progress: AppProgress) -> None:
    redis.hset(keys.APP_PROGRESS, "progress", formats.dump(progress))


def listing(redis: Redis, installation: int) -> Listing:
    return formats.load_if_readable(Listing, redis.get(keys.listing(installation))) or Listing()


def note_change(redis: Redis, installation: int, at: float) -> None:
    last = listing(redis, installation)
    _write_listing(redis, installation, Listing(last.at, min(at, last.changed_at or at)))


def forget_listings(redis: Redis, installations: Collection[int]) -> None:
    if installations:
        redis.delete(*map(keys.listing, installations))


def installations_read_at(redis: Redis) -> float:
    return float(redis.hget(keys.APP_PROGRESS, "installations_read_at") or 0)


def note_installations_read(redis: Redis, now: float) -> None:
    redis.hset(keys.APP_PROGRESS, "installations_read_at", now)


def note_listed(redis: Redis, installation: int, now: float) -> None:
    _write_listing(redis, installation, Listing(now))


def _write_listing(redis: Redis, installation: int, last: Listing) -> None:
    redis.set(keys.listing(installation), formats.dump(last), ex=keys.REPO_SECONDS)
