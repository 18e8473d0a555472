"""The pull requests whose labels, tables or greetings wait for GitHub's limits."""

from typing import cast

from redis import Redis

from bot.core.model.events import HostTime
from bot.store import keys
from bot.store.keys import Subject


def note(redis: Redis, subject: Subject, until: HostTime | None) -> None:
    """Record until when the pull request's decoration waits, or with None that none does."""
    key = keys.lagging(subject.repo_id)
    if until is None:
        redis.zrem(key, subject.number)
        return
    with redis.pipeline() as pipeline:
        pipeline.zadd(key, {str(subject.number): until})
        pipeline.expire(key, keys.STATE_SECONDS)
        pipeline.zadd(keys.DUE, {str(Subject(subject.repo_id, 0)): until}, lt=True)
        pipeline.execute()


def has(redis: Redis, subject: Subject) -> bool:
    return redis.zscore(keys.lagging(subject.repo_id), subject.number) is not None


def first(redis: Redis, repo_id: int, count: int) -> list[tuple[Subject, HostTime]]:
    """Return those whose wait ends first, each with that time."""
    entries = cast(list[tuple[bytes, float]], redis.zrange(keys.lagging(repo_id), 0, count - 1, withscores=True))
    return [(Subject(repo_id, int(number)), HostTime(until)) for number, until in entries]
