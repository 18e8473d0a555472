"""The history of each test that has failed."""

from collections.abc import Collection, Mapping, Sequence

from redis import Redis
from redis.client import Pipeline

from bot.core.triage import identity
from bot.core.triage.flaky import by_test
from bot.core.triage.flaky.by_test import Addition, History, Listing
from bot.store import formats, keys
from bot.store.records import capped_hash, counted_builds


def add(redis: Redis, repo_id: int, source: str, additions: Sequence[Addition], now: float) -> None:
    """Add to the tests' histories, unless `source` has been added before."""
    names, copies = keys.tests(repo_id), (keys.listed_tests(repo_id), keys.flaky_tests(repo_id))
    by_field = {identity.stored_id(addition.name): addition for addition in additions}

    def update(pipeline: Pipeline) -> None:
        if counted_builds.has(pipeline, repo_id, source):
            return
        histories: dict[str, History] = {}
        for (field, addition), stored in zip(by_field.items(), pipeline.hmget(names[0], list(by_field)), strict=True):
            history = by_test.trimmed(by_test.added(formats.load_if_readable(History, stored), addition), now)
            if history.days:
                histories[field] = history
        if histories:
            pipeline.multi()
            capped_hash.write(pipeline, names, {field: _entry(history) for field, history in histories.items()})
            _list(pipeline, *copies, histories)
            counted_builds.add(pipeline, repo_id, source, now)

    if by_field and redis.transaction(update, names[0]):
        capped_hash.trim(redis, names, keys.TESTS_LIMIT, now, copies)


def _entry(history: History) -> capped_hash.Entry:
    return capped_hash.Entry(formats.dump(history), history.recent[0].at, history.is_notable)


def _list(pipeline: Pipeline, listed: str, flaky: str, histories: Mapping[str, History]) -> None:
    notable = {field: by_test.listing(history) for field, history in histories.items() if history.is_notable}
    flakes = {field: test.flakes for field, test in notable.items() if test.flakes}
    if others := histories.keys() - notable.keys():
        pipeline.hdel(listed, *others)
    if others := histories.keys() - flakes.keys():
        pipeline.zrem(flaky, *others)
    if notable:
        pipeline.hset(listed, mapping={field: formats.dump(test) for field, test in notable.items()})
    if flakes:
        pipeline.zadd(flaky, flakes)
    for name in (listed, flaky):
        pipeline.expire(name, keys.RECORD_SECONDS)


def listed(redis: Redis, repo_id: int, now: float, ids: Sequence[str] | None = None) -> list[Listing]:
    """Return the tests that have flaked, or failed on one of the repository's branches: all, or those among `ids`."""
    name = keys.listed_tests(repo_id)
    stored = redis.hvals(name) if ids is None else redis.hmget(name, ids) if ids else []
    oldest = now - keys.RECORD_SECONDS
    return [test for test in formats.load_many(Listing, stored) if test.last_failed_at > oldest]


def listings_of(redis: Redis, repo_id: int, ids: Collection[str]) -> list[Listing]:
    """Like `listed`, for any tests that have failed. This is slower."""
    stored = redis.hmget(keys.tests(repo_id)[0], list(ids)) if ids else []
    return [by_test.listing(history) for history in formats.load_many(History, stored)]


def read(redis: Redis, repo_id: int, test_id: str) -> History | None:
    return formats.load_if_readable(History, redis.hget(keys.tests(repo_id)[0], test_id))


def every(redis: Redis, repo_id: int) -> list[History]:
    return formats.load_all(History, redis.hvals(keys.tests(repo_id)[0]))
