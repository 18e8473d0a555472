"""When each repository is next polled for lost webhooks."""

import zlib
from collections.abc import Collection

from redis import Redis

from bot.core.model.events import HostTime
from bot.store import keys
from bot.store.keys import Subject


def turn(repo_id: int, now: float, seconds: float) -> float:
    """Return the repository's next turn in a cycle of this length. The repositories' turns are spread all over it."""
    phase = zlib.crc32(str(repo_id).encode()) / 2**32 * seconds
    return now + seconds - (now + phase) % seconds


def bring_forward(redis: Redis, repo_ids: Collection[int], now: HostTime, within: float) -> None:
    if repo_ids:
        redis.zadd(keys.DUE, {str(Subject(repo_id, 0)): turn(repo_id, now, within) for repo_id in repo_ids}, lt=True)


def note_activity(redis: Redis, repo_ids: Collection[int], now: HostTime) -> None:
    """Treat these known repositories as if each had sent a webhook just now."""
    if repo_ids:
        redis.zadd(keys.REPOS, {str(repo_id): now for repo_id in repo_ids}, xx=True)
        redis.zadd(keys.DUE, {str(Subject(repo_id, 0)): now for repo_id in repo_ids}, lt=True)


def last_event_at(redis: Redis, repo_id: int) -> HostTime:
    return HostTime(redis.zscore(keys.REPOS, str(repo_id)) or 0)


def count(redis: Redis) -> int:
    return redis.zcard(keys.REPOS)


def repo_ids(redis: Redis) -> set[int]:
    return {int(repo_id) for repo_id in redis.zrange(keys.REPOS, 0, -1)}  # type: ignore[arg-type]
