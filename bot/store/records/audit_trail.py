"""The latest commands, each repository's latest mentions, and the counters that every process shares."""

from collections.abc import Mapping
from dataclasses import replace

from redis import Redis

from bot.core.model.audit import METRIC_LABELS, Entry
from bot.store import formats, keys
from bot.store.pages import pull_timeline
from bot.store.records.capped_hash import ADD_IN_LUA

TRIGGER_BUCKETS = (1, 2, 5, 10, 30, 60, 300, 1800)

MENTIONS, DRY_RUNS = "mentions", "spared"

_NOTE = f"""{ADD_IN_LUA}
add(KEYS[1], KEYS[2], {keys.TRAIL_LIMIT})
redis.call('EXPIRE', KEYS[1], {keys.REPO_SECONDS})
redis.call('EXPIRE', KEYS[2], {keys.REPO_SECONDS})
"""
# `marks` holds what has been counted for this command, so that a repeat after a crash counts nothing twice.
_WRITE = f"""{_NOTE}
local entries, order, counters, marks = unpack(KEYS, 3)
local final, bucket, seconds = unpack(ARGV, 4)
add(entries, order, {keys.AUDIT_LIMIT})
if final ~= '' and redis.call('SADD', marks, final) == 1 then
  redis.call('HINCRBY', counters, 'commands:' .. final, 1)
end
if bucket ~= '' and redis.call('SADD', marks, 'triggered') == 1 then
  redis.call('HINCRBY', counters, 'trigger:' .. bucket, 1)
  redis.call('HINCRBYFLOAT', counters, 'trigger:sum', seconds)
end
redis.call('EXPIRE', marks, {keys.SEEN_SECONDS})
"""


def write(redis: Redis, entry: Entry, trigger_seconds: float | None, repo_id: int) -> None:
    seconds = max(trigger_seconds or 0, 0)
    bucket = "" if trigger_seconds is None else next((str(top) for top in TRIGGER_BUCKETS if seconds <= top), "+Inf")
    _write(redis, entry, repo_id, METRIC_LABELS.get(entry.outcome, ""), bucket, seconds)


def write_own(redis: Redis, entry: Entry, repo_id: int) -> None:
    """Add what the bot did or saw by itself, which the counters of commands leave out."""
    _write(redis, entry, repo_id, "", "", 0)


def _write(redis: Redis, entry: Entry, repo_id: int, final: str, bucket: str, seconds: float) -> None:
    touched = (*keys.trail(repo_id, MENTIONS), keys.AUDIT, keys.AUDIT_ORDER, keys.COUNTERS, keys.counted(entry.id))
    with redis.pipeline() as pipeline:
        pipeline.eval(_WRITE, len(touched), *touched, entry.id, formats.dump(entry), entry.at, final, bucket, seconds)
        if entry.number:
            pull_timeline.add(pipeline, repo_id, entry)
        pipeline.execute()


def note(redis: Redis, repo_id: int, kind: str, entry: Entry) -> None:
    """Add an entry to one of the repository's own trails, and not to the deployment's audit trail or counters."""
    redis.eval(_NOTE, 2, *keys.trail(repo_id, kind), entry.id, formats.dump(entry), entry.at)


def has(redis: Redis, repo_id: int, kind: str, entry: Entry) -> bool:
    """Whether the repository's trail already has this entry, apart from its time."""
    old = formats.load_if_readable(Entry, redis.hget(keys.trail(repo_id, kind)[0], entry.id))
    return old is not None and replace(old, at=entry.at) == entry


def recent(redis: Redis, count: int) -> list[Entry]:
    return _newest_first(redis, keys.AUDIT)[:count]


def trail(redis: Redis, repo_id: int, kind: str) -> list[Entry]:
    return _newest_first(redis, keys.trail(repo_id, kind)[0])


def _newest_first(redis: Redis, key: str) -> list[Entry]:
    return sorted(formats.load_all(Entry, redis.hvals(key)), key=lambda entry: (entry.at, entry.id), reverse=True)


def add_counts(redis: Redis, counts: Mapping[str, int]) -> None:
    with redis.pipeline() as pipeline:
        for name, count in counts.items():
            pipeline.hincrby(keys.COUNTERS, name, count)
        pipeline.execute()


def counters(redis: Redis) -> dict[str, float]:
    stored = redis.hgetall(keys.COUNTERS)
    return {name.decode() if isinstance(name, bytes) else name: float(value) for name, value in stored.items()}
