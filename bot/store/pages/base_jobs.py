"""Each job's latest builds on the default branch. A page can't read every job's whole history in time."""

from collections.abc import Callable, Iterable
from typing import cast

from redis import Redis
from redis.client import Pipeline

from bot.core.pages.base_health import BaseJob
from bot.store import formats, keys
from bot.store.records import capped_hash


def update(
    redis: Redis, repo_id: int, job: str, change: Callable[[BaseJob | None], BaseJob | None], now: float
) -> None:
    names = keys.base_jobs(repo_id)

    def apply(pipeline: Pipeline) -> None:
        old = formats.load_if_readable(BaseJob, pipeline.hget(names[0], job))
        if (new := change(old)) and new != old:
            pipeline.multi()
            entry = capped_hash.Entry(formats.dump(new), new.cells[-1].at, notable=bool(new.since))
            capped_hash.write(pipeline, names, {job: entry})

    if redis.transaction(apply, names[0]):
        capped_hash.trim(redis, names, keys.JOBS_LIMIT, now)


def read(redis: Redis, repo_id: int) -> dict[str, BaseJob]:
    stored = cast(dict[bytes, bytes], redis.hgetall(keys.base_jobs(repo_id)[0]))
    return _readable(stored.items())


def read_failing(redis: Redis, repo_id: int) -> dict[str, BaseJob]:
    """Return only the rows that last failed, and the newest that didn't, which shows how old those are."""
    values, order = keys.base_jobs(repo_id)
    names = capped_hash.notable_and_newest(redis, order)
    return _readable(zip(names, redis.hmget(values, names) if names else [], strict=True))


def _readable(rows: Iterable[tuple[bytes, bytes | str | None]]) -> dict[str, BaseJob]:
    return {name.decode(): job for name, row in rows if (job := formats.load_if_readable(BaseJob, row))}
