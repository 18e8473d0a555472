"""Which open pull requests are idle, and keeping what is stored of them from expiring."""

from collections.abc import Sequence

from redis import Redis

from bot.core.model.events import HostTime
from bot.store import keys
from bot.store.keys import Subject
from bot.store.records import repos


def renew(redis: Redis, repo_id: int, pulls: Sequence[tuple[int, str]], now: HostTime) -> None:
    """Renew the keys of these pull requests, each given with its head, and those of their repository."""
    if not pulls:
        return
    repos.renew(redis, [repo_id], now)
    with redis.pipeline(transaction=False) as pipeline:
        pipeline.expire(keys.idle_pulls(repo_id), keys.STATE_SECONDS)
        pipeline.expire(keys.busy_pulls(repo_id), keys.STATE_SECONDS)
        for number, sha in pulls:
            subject = Subject(repo_id, number)
            for name in (keys.state(subject), keys.snapshot(subject), *keys.timeline(subject)):
                pipeline.expire(name, keys.STATE_SECONDS)
            pipeline.expire(keys.heads(repo_id, sha), keys.STATE_SECONDS)
            pipeline.expire(keys.subscriptions(repo_id, sha), keys.COMMIT_SECONDS)
            pipeline.expire(keys.verdicts(repo_id, sha), keys.COMMIT_SECONDS)
        pipeline.execute()


def set_idle(redis: Redis, subject: Subject, is_idle: bool) -> None:
    key = keys.idle_pulls(subject.repo_id)
    if not is_idle:
        redis.srem(key, subject.number)
    elif redis.sadd(key, subject.number):
        redis.expire(key, keys.STATE_SECONDS)


def any_idle(redis: Redis, repo_id: int) -> bool:
    return bool(redis.exists(keys.idle_pulls(repo_id)))
