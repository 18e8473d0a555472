"""Pace an installation's writes within GitHub's secondary limits. Those that must wait go oldest first."""

import secrets
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from redis import Redis

from bot.store import keys
from bot.store.keys import HOUR, Subject
from bot.store.limits.shares import DECORATION, SHARES, CallKind, Priority

MINUTE = 60
STRANGERS_WRITES = {MINUTE: 20, HOUR: 60}  # for all strangers together
# A repository that has used this much in the hour stops short of each share, leaving the rest to other repositories.
BUSY_WRITES, WRITES_LEFT_TO_OTHERS = 40, 20
TURN_SECONDS = 30  # a delayed write loses its place in line if it isn't retried within this long of its time
TREND_SECONDS = 300

WriteLog = list[tuple[bytes, float]]  # recent writes, each with its time


class _Window(NamedTuple):
    seconds: int
    most: int
    counted: WriteLog
    recheck_seconds: int = HOUR  # for a limit that may loosen before any write leaves the window


class _Place(NamedTuple):
    since: float  # when the write was first delayed
    due_at: float


@dataclass(frozen=True)
class WriteSlots:
    """One visit's access to the installation's writes."""

    redis: Redis
    installation: int
    subject: Subject
    # A visit keeps its place in a line for all its writes, or a label could come off long before the next goes on.
    _waiting_since: dict[str, float] = field(default_factory=dict)

    def take(self, priority: Priority, kind: CallKind, now: float, counts_all: bool, paused_until: float) -> float:
        """Count a write and return 0, or return when to try it again.

        Every write counts towards the minute's limit. New comments count towards the hour's, or all with `counts_all`.
        """
        is_hourly = counts_all or kind is CallKind.COMMENT
        line = keys.write_line(self.installation, priority.name, is_hourly)
        logs = [self._log(True), *([self._log(False)] if kind is CallKind.COMMENT else [])]
        mark = f"{self.subject.repo_id}:{priority.name}:{secrets.token_hex(6)}"
        # The write is counted at once and taken back if it must wait, so two workers can't both take the last slot.
        with self.redis.pipeline() as pipeline:
            pipeline.zrangebyscore(self._log(True), f"({now - MINUTE}", "+inf", withscores=True)
            pipeline.zrangebyscore(self._log(counts_all), f"({now - HOUR * is_hourly}", "+inf", withscores=True)
            pipeline.hgetall(line)
            pipeline.hdel(line, str(self.subject))
            for log in logs:
                pipeline.zremrangebyscore(log, "-inf", now - HOUR)
                pipeline.zadd(log, {mark: now})
                pipeline.expire(log, HOUR)
            minute, hour, stored = pipeline.execute()[:3]
        places = _places(stored)
        own = places.pop(str(self.subject), None)
        since = self._waiting_since.setdefault(line, own.since if own and own.due_at > now - TURN_SECONDS else now)
        lapsed = {subject for subject, place in places.items() if place.due_at <= now - TURN_SECONDS}
        me = since, str(self.subject)
        ahead = [place for subject, place in places.items() if subject not in lapsed and (place.since, subject) < me]
        windows = self._windows(priority, minute, hour if is_hourly else None, counts_all, now)
        until = max(paused_until, *(_opening(window, ahead, now) for window in windows))
        if until <= now:
            return 0
        with self.redis.pipeline() as pipeline:
            for log in logs:
                pipeline.zrem(log, mark)
            for subject in lapsed:
                pipeline.hdel(line, subject)
            pipeline.hset(line, str(self.subject), f"{since} {until}")
            pipeline.expire(line, 2 * HOUR)
            pipeline.execute()
        return until

    def left(self, now: float, counts_all: bool) -> int:
        """Return how many more of the writes that count towards the hourly limit fit in it."""
        used = self.redis.zcount(self._log(counts_all), f"({now - HOUR}", "+inf")
        return max(0, SHARES[Priority.URGENT].writes_an_hour - used)

    def last_delayed_until(self, priority: Priority) -> float:
        """Return the latest time to which a write of this priority has been delayed; 0 if none has."""
        lines = (keys.write_line(self.installation, priority.name, is_hourly) for is_hourly in (False, True))
        stored = (cast(dict[bytes, bytes], self.redis.hgetall(line)) for line in lines)
        return max((place.due_at for line in stored for place in _places(line).values()), default=0)

    def _log(self, of_all_kinds: bool) -> str:
        return keys.writes(self.installation) if of_all_kinds else keys.new_comments(self.installation)

    def _windows(
        self, priority: Priority, minute: WriteLog, hour: WriteLog | None, counts_all: bool, now: float
    ) -> list[_Window]:
        share, own = SHARES[priority], f"{self.subject.repo_id}:".encode()
        windows = [_Window(MINUTE, share.writes_a_minute, minute)]
        if hour is not None:
            busy = sum(mark.startswith(own) for mark, _ in hour) >= BUSY_WRITES
            most = share.writes_an_hour - busy * WRITES_LEFT_TO_OTHERS
            windows.append(_Window(HOUR, most, hour))
            if counts_all and priority in DECORATION:
                windows += _left_by_the_others(most, hour, now)
        if priority is Priority.STRANGER:
            windows += [_Window(span, STRANGERS_WRITES[span], _of((priority,), log)) for span, _, log, _ in windows]
        return windows


def _left_by_the_others(most: int, hour: WriteLog, now: float) -> list[_Window]:
    """Return the limits on decoration. The other writes must fit all through the next hour, at their present rate."""
    recent = _since(now - TREND_SECONDS, hour)
    rate = (len(recent) - len(_of(DECORATION, recent))) / TREND_SECONDS
    return [
        _Window(HOUR, int(most - rate * later), _since(now + later - HOUR, hour), TREND_SECONDS)
        for later in range(TREND_SECONDS, HOUR, TREND_SECONDS)
    ]


def _since(start: float, log: WriteLog) -> WriteLog:
    return [(mark, at) for mark, at in log if at > start]


def _of(priorities: tuple[Priority, ...], log: WriteLog) -> WriteLog:
    names = {priority.name.encode() for priority in priorities}
    return [(mark, at) for mark, at in log if mark.split(b":")[1] in names]


def _opening(window: _Window, ahead: list[_Place], now: float) -> float:
    """Return when the window will have a slot for a write that is behind these; 0 if it has one now."""
    free = window.most - len(window.counted)
    if free > sum(place.due_at <= now for place in ahead):
        return 0
    # Each delayed write gets a slot as an earlier write leaves the window. A long line uses each slot several times.
    ends = [at + window.seconds for _, at in window.counted] or [now + window.seconds]
    laps, nth = divmod(len(ahead) - free, len(ends))
    opening = ends[nth] + laps * window.seconds
    # A slot that is free is being kept for a write that may no longer be wanted.
    return min(opening, now + (TURN_SECONDS if free > 0 else window.recheck_seconds))


def _places(stored: dict[bytes, bytes]) -> dict[str, _Place]:
    return {subject.decode(): _Place(*map(float, place.split())) for subject, place in stored.items()}
