"""The faults that were shown not to be a pull request's own. A busy job's history forgets the evidence within days."""

from dataclasses import dataclass

from redis import Redis

from bot.store import formats, keys
from bot.store.keys import Subject


@dataclass(frozen=True)
class Excuse:
    sha: str  # the pull request's commit that had the fault
    on_base: bool  # otherwise, other pull requests had it
    since: float  # when the oldest build of the evidence began


def read(redis: Redis, subject: Subject, fault_id: str) -> Excuse | None:
    return formats.load_if_readable(Excuse, redis.hget(keys.excuses(subject), fault_id))


def write(redis: Redis, subject: Subject, fault_id: str, excuse: Excuse) -> None:
    key = keys.excuses(subject)
    if read(redis, subject, fault_id) != excuse and redis.hlen(key) < keys.EXCUSES_LIMIT:
        with redis.pipeline() as pipeline:
            pipeline.hset(key, fault_id, formats.dump(excuse))
            pipeline.expire(key, keys.RECORD_SECONDS)
            pipeline.execute()
