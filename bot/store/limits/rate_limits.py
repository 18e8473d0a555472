"""Share an installation's GitHub rate limits among all workers, by priority. A caller is told when to try again."""

import math
from dataclasses import dataclass

from redis import Redis

from bot.store import keys
from bot.store.keys import DAY, HOUR, Subject
from bot.store.limits.shares import DECORATION, SHARES, CallKind, Priority
from bot.store.limits.write_slots import WriteSlots

# A repository that has used this much in the hour stops short of each share, leaving the rest to other repositories.
BUSY_QUOTA, QUOTA_LEFT_TO_OTHERS = 0.05, 0.02
HELD_BACK = 0.7  # of the quota, from decoration. It is released evenly over the hour
DECORATION_WAIT_SECONDS = 120  # the least, so that it isn't tried again for every call that is released
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 60, 960
STREAK_SECONDS = 900  # a refusal this soon after the end of a pause is taken for the same trouble

# Keep only the newest quota figures, since a slow visit can end after a quick one that began later.
# Once GitHub has refused a call for a spent quota, any higher figure for that period is of a call from before.
_RECORD = f"""
local quota, spent = unpack(KEYS)
local remaining, limit, resets_at, heard_at, repo, calls = unpack(ARGV)
local last_at, last_remaining, blocked = unpack(redis.call('HMGET', quota, 'heard_at', 'remaining', 'blocked'))
local is_spent = last_remaining == '0' and (tonumber(blocked) or 0) >= tonumber(resets_at)
if tonumber(heard_at) >= (tonumber(last_at) or 0) and not is_spent then
  redis.call('HSET', quota, 'remaining', remaining, 'limit', limit, 'resets_at', resets_at, 'heard_at', heard_at)
  redis.call('EXPIRE', quota, {keys.QUOTA_SECONDS})
end
redis.call('HINCRBY', spent, repo, calls)
redis.call('EXPIRE', spent, {HOUR})
"""

# A refusal during a pause is of a call that was already on its way, so it doesn't lengthen the streak.
_BACK_OFF = f"""
local quota, kind, now, asked = KEYS[1], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local paused, streak, blocked = unpack(redis.call('HMGET', quota, 'paused ' .. kind, 'streak ' .. kind, 'blocked'))
paused, streak, blocked = tonumber(paused) or 0, tonumber(streak) or 0, tonumber(blocked) or 0
if now >= paused + {STREAK_SECONDS} then streak = 0 end
local ends = math.max(asked, paused)
if now >= paused then
  local seconds = math.min({FIRST_PAUSE_SECONDS} * 2 ^ streak, {LONGEST_PAUSE_SECONDS})
  if streak > 0 then ends = math.max(ends, now + seconds) end
  streak = streak + 1
end
redis.call('HSET', quota, 'paused ' .. kind, ends, 'streak ' .. kind, streak)
if streak == 1 or kind == '{CallKind.READ.value}' then redis.call('HSET', quota, 'blocked', math.max(blocked, ends)) end
redis.call('EXPIRE', quota, {keys.QUOTA_SECONDS})
return redis.call('HGET', quota, 'paused ' .. kind)
"""


@dataclass(frozen=True)
class Quota:
    remaining: int
    limit: int
    resets_at: float

    @property
    def share_left(self) -> float:
        return self.remaining / max(1, self.limit)


@dataclass(frozen=True)
class Status:
    """What is known of an installation's limits."""

    quota: Quota  # as GitHub last reported it; all 0 if it hasn't
    blocked_until: float  # no call may be made before this
    paused_until: dict[CallKind, float]
    counts_all_until: float  # until then, every write counts towards the hourly limit, and not only new comments


def _spare_share(quota: Quota, now: float) -> float:
    """Return the share of the quota that decoration may use now."""
    if quota.resets_at <= now:
        return 1
    return quota.share_left - SHARES[Priority.LABEL].quota_left - HELD_BACK * min(1, (quota.resets_at - now) / HOUR)


class Limits:
    """An installation's limits, for the length of one visit."""

    def __init__(self, redis: Redis, installation: int, paced: bool, subject: Subject = keys.APP) -> None:
        """`installation` is 0 for a token. `subject` is on whose behalf the calls are made."""
        self.redis, self.installation, self.paced, self.subject = redis, installation, paced, subject
        self.writes = WriteSlots(redis, installation, subject)
        self._may_decorate = False  # once a visit has begun to, it may finish

    def status(self) -> Status:
        names = ["remaining", "limit", "resets_at", "blocked", "counts_all"]
        fields = self.redis.hmget(keys.quota(self.installation), names + [f"paused {kind.value}" for kind in CallKind])
        remaining, limit, resets_at, blocked, counts_all, *paused = (float(value or 0) for value in fields)
        quota = Quota(int(remaining), int(limit), resets_at)
        return Status(quota, blocked, dict(zip(CallKind, paused, strict=True)), counts_all)

    def wait_until(self, priority: Priority, kind: CallKind, now: float, latest: Quota | None = None) -> float | None:
        """Return when to try the call again; or None if it may be made now, in which case a write is counted.

        `latest` is the quota that GitHub reported to this visit, which is newer than the one in Redis.
        """
        status = self.status()
        quota, paused_until = latest or status.quota, status.paused_until[kind]
        if status.blocked_until > now:
            return status.blocked_until
        if quota.resets_at > now and self._is_spent(quota, SHARES[priority].quota_left):
            return quota.resets_at
        if priority in DECORATION and not self._may_decorate:
            if (spare := _spare_share(quota, now)) <= 0:
                return min(quota.resets_at, now + max(DECORATION_WAIT_SECONDS, -spare / HELD_BACK * HOUR))
            self._may_decorate = True
        if self.paced and kind is not CallKind.READ:
            return self.writes.take(priority, kind, now, status.counts_all_until > now, paused_until) or None
        return paused_until if paused_until > now else None

    def spare_calls(self, now: float) -> float:
        """Return how many calls can be made now without making decoration wait."""
        quota = self.status().quota
        return (_spare_share(quota, now) - QUOTA_LEFT_TO_OTHERS) * quota.limit if quota.resets_at > now else math.inf

    def _is_spent(self, quota: Quota, reserve: float) -> bool:
        if not reserve or not reserve < quota.share_left <= reserve + QUOTA_LEFT_TO_OTHERS:
            return quota.share_left <= reserve
        own = self.redis.hget(keys.spent(self.installation, quota.resets_at), str(self.subject.repo_id))
        return int(own or 0) >= BUSY_QUOTA * quota.limit

    def block(self, until: float) -> None:
        self._set("blocked", until)

    def back_off(self, kind: CallKind, asked_until: float, now: float) -> float:
        """Note that GitHub has refused a call for a secondary limit, and return when that kind may be tried again.

        The first refusal pauses every call for as long as GitHub asks. Each further one pauses only its own kind, for
        twice as long as the one before.
        """
        if kind not in (CallKind.READ, CallKind.COMMENT):
            self._set("counts_all", now + DAY)
        return float(self.redis.eval(_BACK_OFF, 1, keys.quota(self.installation), kind.value, now, asked_until))

    def record(self, quota: Quota, calls: int, heard_at: float) -> None:
        """Store the quota that GitHub reported, and add `calls` to the calls that it has charged this repository."""
        touched = keys.quota(self.installation), keys.spent(self.installation, quota.resets_at)
        figures = quota.remaining, quota.limit, quota.resets_at
        self.redis.eval(_RECORD, 2, *touched, *figures, heard_at, self.subject.repo_id, calls)

    def _set(self, name: str, until: float) -> None:
        with self.redis.pipeline() as pipeline:
            pipeline.hset(keys.quota(self.installation), name, until)
            pipeline.expire(keys.quota(self.installation), keys.QUOTA_SECONDS)
            pipeline.execute()
