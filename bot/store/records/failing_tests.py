"""The history of each test that has failed."""

from collections.abc import Sequence

from redis import Redis
from redis.client import Pipeline

from bot.core.triage import identity
from bot.core.triage.failure import digest
from bot.core.triage.flaky import by_test
from bot.core.triage.flaky.by_test import Addition, History
from bot.store import formats, keys
from bot.store.records import capped_hash


def add(redis: Redis, repo_id: int, source: str, additions: Sequence[Addition], now: float) -> None:
    """Add to the tests' histories, unless `source` has been added before."""
    names, counted, mark = keys.tests(repo_id), keys.counted_builds(repo_id), digest(source)
    by_field = {identity.stored_id(addition.name): addition for addition in additions}

    def update(pipeline: Pipeline) -> None:
        if pipeline.zscore(counted, mark) is not None:
            return
        entries = {}
        for (field, addition), stored in zip(by_field.items(), pipeline.hmget(names[0], list(by_field)), strict=True):
            history = by_test.trimmed(by_test.added(formats.load_if_readable(History, stored), addition), now)
            if history.days:
                entries[field] = capped_hash.Entry(formats.dump(history), history.recent[0].at, history.is_notable)
        if entries:
            pipeline.multi()
            capped_hash.write(pipeline, names, entries)
            pipeline.zadd(counted, {mark: now})
            pipeline.zremrangebyrank(counted, 0, -keys.COUNTED_BUILDS_LIMIT - 1)
            pipeline.expire(counted, keys.RECORD_SECONDS)

    if by_field and redis.transaction(update, names[0]):
        capped_hash.trim(redis, names, keys.TESTS_LIMIT, now)


def notable(redis: Redis, repo_id: int, now: float) -> list[History]:
    """Return the notable tests, flakiest first."""
    stored = formats.load_all(History, capped_hash.notable(redis, keys.tests(repo_id)))
    current = (by_test.trimmed(history, now) for history in stored)
    return by_test.flakiest_first(history for history in current if history.is_notable)


def every(redis: Redis, repo_id: int) -> list[History]:
    return formats.load_all(History, redis.hvals(keys.tests(repo_id)[0]))
