"""Which pull requests have had a commit as their head, in the order that we saw them."""

from redis import Redis

from bot.store import keys
from bot.store.keys import Subject
from bot.store.lease import read_state


def speaks_for(redis: Redis, subject: Subject, sha: str, now: float) -> bool:
    """A status belongs to the commit, and anyone can open a second pull request from it. The first one decides."""
    key = keys.heads(subject.repo_id, sha)
    if redis.zadd(key, {str(subject.number): now}, nx=True):
        redis.expire(key, keys.STATE_SECONDS)
    for number in redis.zrange(key, 0, -1):
        other = Subject(subject.repo_id, int(number))  # type: ignore[arg-type]
        if other == subject:
            return True
        state = read_state(redis, other)
        if state.head.sha == sha and not state.closed:
            return False
    return True
