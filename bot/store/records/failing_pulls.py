"""The index of a repository's open pull requests that have failed jobs."""

from collections.abc import Sequence
from dataclasses import replace

from redis import Redis

from bot.core.model.failing_pull import FailingPull
from bot.store import formats, keys
from bot.store.keys import Subject


def read(redis: Redis, repo_id: int, numbers: Sequence[int] | None = None) -> dict[int, FailingPull]:
    """Return the entries of these pull requests, or of all."""
    key = keys.failing_pulls(repo_id)
    numbers = [int(number) for number in redis.hkeys(key)] if numbers is None else numbers
    stored = zip(numbers, redis.hmget(key, list(map(str, numbers))) if numbers else (), strict=True)
    return {number: pull for number, value in stored if (pull := formats.load_if_readable(FailingPull, value))}


def write(redis: Redis, subject: Subject, pull: FailingPull | None, revision: str) -> bool:
    """Store the entry, or with None remove it. Return whether that changed anything."""
    key, old = keys.failing_pulls(subject.repo_id), read(redis, subject.repo_id, [subject.number]).get(subject.number)
    if pull == (old and replace(old, revision="")):
        return False
    with redis.pipeline() as pipeline:
        if pull:
            pipeline.hset(key, str(subject.number), formats.dump(replace(pull, revision=revision)))
            pipeline.expire(key, keys.STATE_SECONDS)
        else:
            pipeline.hdel(key, str(subject.number))
        pipeline.execute()
    return True
