"""What kept failing, and was set aside for the operator."""

from dataclasses import dataclass

from redis import Redis
from rq import Queue

from bot.core.events import Event
from bot.store import inbox, keys
from bot.store.codec import codec


@dataclass(frozen=True)
class Dead:
    event: Event  # putting this in the inbox again is the retry
    reason: str
    at: float

    @property
    def id(self) -> str:
        return f"{self.event.repo.id}-{self.event.number}-{self.event.id}"


_DEAD = codec(Dead)


def add(redis: Redis, dead: Dead) -> None:
    with redis.pipeline() as pipeline:
        pipeline.hset(keys.DEAD, dead.id, _DEAD.dump_json(dead))
        pipeline.expire(keys.DEAD, keys.DEAD_SECONDS)
        pipeline.execute()
    if count(redis) > keys.DEAD_LIMIT:
        redis.hdel(keys.DEAD, *(old.id for old in read_all(redis)[: -keys.DEAD_LIMIT * 9 // 10]))


def count(redis: Redis) -> int:
    return redis.hlen(keys.DEAD)


def read_all(redis: Redis) -> list[Dead]:
    """Oldest first."""
    return sorted((_DEAD.validate_json(stored) for stored in redis.hvals(keys.DEAD)), key=lambda dead: dead.at)


def retry(queue: Queue, dead: Dead, now: float) -> bool:
    """False if the pull request's inbox is full."""
    return inbox.accept(queue, dead.event, now, now, revived=dead.id) is not inbox.Accepted.INBOX_FULL
