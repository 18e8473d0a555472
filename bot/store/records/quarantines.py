"""A repository's quarantines. One that has ended is kept, so that an older command that comes late can't revive it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from redis import Redis
from redis.client import Pipeline

from bot.core.model.events import HostTime
from bot.core.model.quarantined_test import Quarantine
from bot.store import formats, keys
from bot.store.keys import Subject

Known = dict[str, Quarantine]


def every(redis: Redis, repo_id: int) -> Known:
    return {each.key: each for each in formats.load_all(Quarantine, redis.hvals(keys.quarantines(repo_id)))}


def holding(redis: Redis, repo_id: int, now: float) -> Known:
    return {key: quarantine for key, quarantine in every(redis, repo_id).items() if quarantine.holds(now)}


def write(redis: Redis, repo_id: int, new: Sequence[Quarantine], now: HostTime) -> None:
    """Store each quarantine unless its test has a later one. That makes a repeat safe."""
    _update(
        redis,
        repo_id,
        lambda known: (each for each in new if each.changed_at >= known.get(each.key, each).changed_at),
        now,
    )


def end_for_issue(redis: Redis, repo_id: int, issue: int, closed_at: float, now: HostTime) -> bool:
    """End the issue's quarantines from before it was closed. Return whether there were any."""

    def ended(known: Known) -> Iterable[Quarantine]:
        own = (each for each in known.values() if each.issue == issue and each.holds(closed_at))
        return (replace(each, ended_at=closed_at, issue_closed=True) for each in own if each.at <= closed_at)

    return _update(redis, repo_id, ended, now)


def _update(redis: Redis, repo_id: int, change: Callable[[Known], Iterable[Quarantine]], now: HostTime) -> bool:
    """Store the changed quarantines, and make the repository due, which then tells its pull requests."""
    name = keys.quarantines(repo_id)

    def update(pipeline: Pipeline) -> None:
        known = every(pipeline, repo_id)
        if not (changed := list(change(known))):
            return
        pipeline.multi()
        for key in (key for key, old in known.items() if old.expires_at < now - keys.DAY):
            pipeline.hdel(name, key)
        pipeline.hset(name, mapping={each.key: formats.dump(each) for each in changed})
        pipeline.expire(name, keys.RECORD_SECONDS)
        pipeline.zadd(keys.DUE, {str(Subject(repo_id, 0)): now}, lt=True)

    return bool(redis.transaction(update, name))
