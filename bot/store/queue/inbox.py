"""Store an event once, and make its subject due."""

from dataclasses import replace
from enum import IntEnum

from redis import Redis
from rq import Queue

from bot.core.model.events import Event, HostTime
from bot.store import formats, keys
from bot.store.clock import Clock
from bot.store.keys import Subject
from bot.store.queue.scheduler import enqueue_now

RECORD_DELAY_SECONDS = 1  # delay recording a finished run, so that the replies that wait on the run go first


class Accepted(IntEnum):
    DUPLICATE = 0
    STORED = 1
    INBOX_FULL = 2


_ACCEPT = f"""
local seen, inbox, due, repo, dead, queue, repos, waiting = unpack(KEYS)
local subject, event, now, repo_json, whole_repo, catch_up_at, revived, due_at, push, kind = unpack(ARGV)
local fresh = revived == '' and 1 - redis.call('EXISTS', seen) or redis.call('HEXISTS', dead, revived)
if fresh == 0 then return {{{Accepted.DUPLICATE}, 0}} end
local room = {keys.INBOX_LIMIT} * (push == 'LPUSH' and 2 or 1)
if redis.call('LLEN', inbox) >= room then return {{{Accepted.INBOX_FULL}, 0}} end
redis.call(push, inbox, event)
redis.call('EXPIRE', inbox, {keys.INBOX_SECONDS})
redis.call('SET', seen, 1, 'EX', {keys.SEEN_SECONDS})
redis.call('ZADD', due, 'LT', due_at, subject)
if revived == '' then redis.call('HSET', repo, 'repo', repo_json) else
  redis.call('HSETNX', repo, 'repo', repo_json)
  redis.call('HDEL', dead, revived)
end
if kind == 'comment' then
  redis.call('ZADD', waiting, 'NX', now, subject)
  redis.call('ZREMRANGEBYSCORE', waiting, '-inf', now - {keys.INBOX_SECONDS})
end
redis.call('HSETNX', repo, 'first_seen', now)
if kind ~= 'refresh' then -- which the repository sends itself, and is no sign of activity
  redis.call('ZADD', due, 'LT', catch_up_at, whole_repo)
  redis.call('ZADD', repos, now, string.match(subject, '%d+'))
end
redis.call('ZREMRANGEBYSCORE', repos, '-inf', now - {keys.REPO_SECONDS})
redis.call('EXPIRE', repo, {keys.REPO_SECONDS})
return {{{Accepted.STORED}, redis.call('LLEN', queue)}}
"""


def accept(
    queue: Queue, event: Event, now: HostTime, catch_up_in: float, revived: str = "", stored: str = "", delay: float = 0
) -> Accepted:
    """Append the event to its inbox, for a visit in `delay` seconds. Its repository gets a catch-up in `catch_up_in`.

    When a dead letter is retried, `revived` is its id, and `stored` is its raw event if that was unreadable.
    """
    subject, event = Subject(event.repo.id, event.number), replace(event, received_at=event.received_at or now)
    touched = (keys.seen(event.repo.id, event.id), keys.inbox(subject), keys.DUE, keys.repo(event.repo.id), keys.DEAD)
    values = (
        str(subject),
        stored or formats.dump_versioned(event),
        now,
        formats.dump(event.repo),
        str(Subject(event.repo.id, 0)),
        now + catch_up_in,
        revived,
        now + delay if event.number else now + RECORD_DELAY_SECONDS,
        # The merge queue must not wait behind runs whose logs are slow to read. Recording a run twice is harmless.
        "LPUSH" if event.kind == "queued" else "RPUSH",
        event.kind,
    )
    shared = queue.key, keys.REPOS, keys.WAITING
    outcome, queued = queue.connection.eval(_ACCEPT, len(touched) + len(shared), *touched, *shared, *values)
    if outcome == Accepted.STORED and event.number and not delay:
        enqueue_now(queue, [subject], queued, may_overtake=event.comment is not None)
    return Accepted(outcome)


def was_seen(redis: Redis, repo_id: int, event_id: str) -> bool:
    return bool(redis.exists(keys.seen(repo_id, event_id)))


def note_seen(redis: Redis, event: Event) -> None:
    redis.set(keys.seen(event.repo.id, event.id), 1, ex=keys.SEEN_SECONDS)


def unseen(redis: Redis, events: list[Event]) -> list[Event]:
    marks = redis.mget([keys.seen(event.repo.id, event.id) for event in events]) if events else []
    return [event for event, mark in zip(events, marks, strict=True) if mark is None]


def wake(queue: Queue, subject: Subject, at: float, clock: Clock) -> None:
    due_at = clock.to_host(at)
    queue.connection.zadd(keys.DUE, {str(subject): due_at}, lt=True)
    enqueue_now(queue, [subject] if due_at <= clock.host() else [])
