"""What happened on each pull request, for its page: pushes, commands, approvals and retries."""

from redis import Redis

from bot.core.model.audit import Entry
from bot.store import formats, keys
from bot.store.keys import Subject

_ADD = f"""
local entries, order = unpack(KEYS)
if redis.call('HGET', entries, ARGV[1]) == ARGV[2] then return end
redis.call('HSET', entries, ARGV[1], ARGV[2])
redis.call('ZADD', order, ARGV[3], ARGV[1])
for _, old in ipairs(redis.call('ZRANGE', order, 0, -{keys.TIMELINE_LIMIT} - 1)) do
  redis.call('HDEL', entries, old)
  redis.call('ZREM', order, old)
end
redis.call('EXPIRE', entries, {keys.STATE_SECONDS})
redis.call('EXPIRE', order, {keys.STATE_SECONDS})
"""


def add(redis: Redis, repo_id: int, entry: Entry) -> None:
    """Add the entry, or replace the one with its id. `redis` may be a pipeline."""
    redis.eval(_ADD, 2, *keys.timeline(Subject(repo_id, entry.number)), entry.id, formats.dump(entry), entry.at)


def read(redis: Redis, subject: Subject) -> list[Entry]:
    """Return the entries, oldest first."""
    stored = formats.load_all(Entry, redis.hvals(keys.timeline(subject)[0]))
    return sorted(stored, key=lambda entry: (entry.at, entry.id))
