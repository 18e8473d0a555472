"""The builds that the statistics have counted, so that a repeat after a crash counts nothing twice."""

from redis.client import Pipeline

from bot.core.triage.failure import digest
from bot.store import keys


def has(pipeline: Pipeline, repo_id: int, source: str) -> bool:
    return pipeline.zscore(keys.counted_builds(repo_id), digest(source)) is not None


def add(pipeline: Pipeline, repo_id: int, source: str, now: float) -> None:
    name = keys.counted_builds(repo_id)
    pipeline.zadd(name, {digest(source): now})
    pipeline.zremrangebyrank(name, 0, -keys.COUNTED_BUILDS_LIMIT - 1)
    pipeline.expire(name, keys.RECORD_SECONDS)
