"""The stored comments that have yet to be answered. The scripts that fill and empty the inboxes keep their index."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from redis import Redis

from bot.core.model.events import Event, HostTime
from bot.store import formats, keys
from bot.store.keys import Subject


@dataclass(frozen=True)
class Progress:
    """The fields of a `State` that say why its inbox waits. The rest can be large, and slow to load."""

    put_off: tuple[Event, ...] = ()
    inbox_retry_at: float = 0


@dataclass(frozen=True)
class Pending:
    """What one pull request has yet to deal with, and when a worker will."""

    events: list[Event]  # the inbox, in order
    progress: Progress
    due_at: float | None  # by the host's clock, as is the next
    leased_until: float | None


def since(redis: Redis, now: HostTime) -> dict[Subject, float]:
    """Return when the first waiting comment of each pull request arrived, the latest first."""
    found = redis.zrevrangebyscore(keys.WAITING, "+inf", now - keys.INBOX_SECONDS, withscores=True)
    return {Subject.parse(subject.decode()): at for subject, at in cast(list[tuple[bytes, float]], found)}


def count_not_due(redis: Redis, subjects: Sequence[Subject], now: HostTime) -> int:
    due = redis.zmscore(keys.DUE, [str(subject) for subject in subjects]) if subjects else []
    return sum(at is None or at > now for at in due)


def read(redis: Redis, subject: Subject) -> Pending:
    with redis.pipeline() as pipeline:
        pipeline.lrange(keys.inbox(subject), 0, -1)
        pipeline.get(keys.state(subject))
        pipeline.zscore(keys.DUE, str(subject))
        pipeline.zscore(keys.LEASES, str(subject))
        events, state, due_at, leased_until = pipeline.execute()
    progress = formats.load_if_readable(Progress, state) or Progress()
    return Pending(formats.load_all(Event, events), progress, due_at, leased_until)
