"""A repository's quarantines. One that has ended is kept, so that an older command that comes late can't revive it."""

from collections.abc import Sequence

from redis import Redis
from redis.client import Pipeline

from bot.core.model.quarantine import Quarantine
from bot.store import formats, keys


def holding(redis: Redis, repo_id: int, now: float) -> dict[str, Quarantine]:
    stored = formats.load_all(Quarantine, redis.hvals(keys.quarantines(repo_id)))
    return {quarantine.key: quarantine for quarantine in stored if quarantine.holds(now)}


def write(redis: Redis, repo_id: int, new: Sequence[Quarantine], now: float) -> None:
    """Store each quarantine unless its test has a later one. That makes a repeat safe."""
    name = keys.quarantines(repo_id)

    def update(pipeline: Pipeline) -> None:
        known = {old.key: old for old in formats.load_all(Quarantine, pipeline.hvals(name))}
        pipeline.multi()
        for key in (key for key, old in known.items() if old.expires_at < now):
            pipeline.hdel(name, key)
        for quarantine in new:
            if quarantine.changed_at >= known.get(quarantine.key, quarantine).changed_at:
                pipeline.hset(name, quarantine.key, formats.dump(quarantine))
        pipeline.expire(name, keys.RECORD_SECONDS)

    redis.transaction(update, name)
