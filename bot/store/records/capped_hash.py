"""A hash with a bound, beside a sorted set that says which of its entries go first."""

from collections.abc import Mapping
from typing import NamedTuple, cast

from redis import Redis
from redis.client import Pipeline

from bot.store import keys

_LOWER = 10**11  # more than any time, so that the two ranks' scores never mix

# For a script whose first arguments are a field, its value and its time. Past the limit, the oldest go.
ADD_IN_LUA = """
local function add(entries, order, limit)
  redis.call('HSET', entries, ARGV[1], ARGV[2])
  redis.call('ZADD', order, ARGV[3], ARGV[1])
  for _, old in ipairs(redis.call('ZRANGE', order, 0, -limit - 1)) do
    redis.call('HDEL', entries, old)
    redis.call('ZREM', order, old)
  end
end
"""


class Entry(NamedTuple):
    value: bytes
    at: float  # it is dropped RECORD_SECONDS later
    notable: bool  # all others are evicted first, so that a pull request with many failures can't push it out


def write(pipeline: Pipeline, names: tuple[str, str], entries: Mapping[str, Entry]) -> None:
    """Queue the writes of these entries. Call `trim` afterwards."""
    values, order = names
    pipeline.hset(values, mapping={field: entry.value for field, entry in entries.items()})
    pipeline.zadd(order, {field: entry.at - (not entry.notable) * _LOWER for field, entry in entries.items()})
    for name in names:
        pipeline.expire(name, keys.RECORD_SECONDS)


def trim(redis: Redis, names: tuple[str, str], limit: int, now: float, *copies: tuple[str, str]) -> None:
    """Drop what is old or past the limit, also from `copies`: further hashes and sorted sets with the same fields."""
    order = names[1]
    oldest = now - keys.RECORD_SECONDS
    with redis.pipeline() as pipeline:
        pipeline.zrangebyscore(order, "-inf", oldest - _LOWER)
        pipeline.zrangebyscore(order, 0, oldest)
        pipeline.zrange(order, 0, -limit - 1)
        if fields := [field for found in pipeline.execute() for field in found]:
            for values, ranks in (names, *copies):
                pipeline.hdel(values, *fields)
                pipeline.zrem(ranks, *fields)
            pipeline.execute()


def notable_and_newest(redis: Redis, order: str) -> list[bytes]:
    """Return the fields of the notable entries, and of the newest other one."""
    notable, newest = redis.zrangebyscore(order, 0, "+inf"), redis.zrevrangebyscore(order, "(0", "-inf", 0, 1)
    return cast(list[bytes], [*notable, *newest])
