"""The machine time that a repository has lost to flakes, by week."""

from redis import Redis
from redis.client import Pipeline

from bot.core.triage.flaky.history import Outcome
from bot.store import keys
from bot.store.records import counted_builds

WEEKS = 12
_WEEK = 7 * keys.DAY
_FIRST_MONDAY = 4 * keys.DAY


def _monday(at: float) -> int:
    return int(at - (at - _FIRST_MONDAY) % _WEEK)


def _weeks(now: float) -> range:
    return range(_monday(now) - (WEEKS - 1) * _WEEK, _monday(now) + 1, _WEEK)


def add(redis: Redis, repo_id: int, job: str, flake: Outcome, now: float) -> None:
    name, source = keys.flake_time(repo_id), f"lost {job} {flake.ref}"

    def update(pipeline: Pipeline) -> None:
        if counted_builds.has(pipeline, repo_id, source):
            return
        old = [week for week in pipeline.hkeys(name) if int(week) < _weeks(now).start]
        pipeline.multi()
        pipeline.hincrby(name, str(_monday(flake.at)), round(flake.seconds))
        if old:
            pipeline.hdel(name, *old)
        pipeline.expire(name, keys.RECORD_SECONDS)
        counted_builds.add(pipeline, repo_id, source, now)

    redis.transaction(update, name)


def by_week(redis: Redis, repo_id: int, now: float) -> dict[int, int]:
    """Return the seconds of each of the latest weeks, by the start of its Monday in UTC, oldest first."""
    weeks = _weeks(now)
    stored = redis.hmget(keys.flake_time(repo_id), list(map(str, weeks)))
    return {week: int(seconds or 0) for week, seconds in zip(weeks, stored, strict=True)}
