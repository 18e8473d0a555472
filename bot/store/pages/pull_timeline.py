"""What happened on each pull request, for its page: pushes, commands, approvals and retries."""

from redis import Redis

from bot.core.model.audit import Entry
from bot.store import formats, keys
from bot.store.keys import Subject
from bot.store.records.capped_hash import ADD_IN_LUA

_ADD = f"""{ADD_IN_LUA}
local entries, order = unpack(KEYS)
if redis.call('HGET', entries, ARGV[1]) == ARGV[2] then return end
add(entries, order, {keys.TIMELINE_LIMIT})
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
