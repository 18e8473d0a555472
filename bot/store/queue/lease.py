"""Leases: one worker at a time owns a subject, and every save of the subject's state checks that it still does."""

import secrets
from dataclasses import dataclass

from redis import Redis

from bot.core.model.events import Event, HostTime, Repo
from bot.core.model.state import State
from bot.store import formats, keys
from bot.store.clock import Clock
from bot.store.keys import Subject

LEASE_SECONDS = 15


class LeaseLost(Exception):
    """Another worker has taken over the subject, so this worker must do nothing more."""


_PRELUDE = """
local due, leases, holders, state, inbox, repo, waiting = unpack(KEYS)
local subject, token, now = ARGV[1], ARGV[2], tonumber(ARGV[3])
local held = redis.call('HGET', holders, subject) == token
"""

_ACQUIRE = f"""{_PRELUDE}
local ends = tonumber(redis.call('ZSCORE', leases, subject))
local due_at = tonumber(redis.call('ZSCORE', due, subject))
if not held and ((ends and ends > now) or (not ends and (not due_at or due_at > now + 1))) then return false end
redis.call('ZREM', due, subject)
redis.call('ZADD', leases, now + {LEASE_SECONDS}, subject)
redis.call('HSET', holders, subject, token)
return redis.call('HMGET', repo, 'repo', 'first_seen', 'read_only', 'live_since', 'offset')
"""

# The event is removed only if it is still the first, so a script that the Redis client repeats removes no other.
# `waiting` is kept at the arrival of the first comment that is left, among those put off or else in the inbox.
_SAVE = f"""{_PRELUDE}
if not held then return 0 end
redis.call('ZADD', leases, now + {LEASE_SECONDS}, subject)
redis.call('SET', state, ARGV[4], 'EX', {keys.STATE_SECONDS})
if ARGV[5] ~= '' and redis.call('LINDEX', inbox, 0) == ARGV[5] then redis.call('LPOP', inbox) end
local since = tonumber(ARGV[6])
for place = 0, string.match(subject, '%-0$') and -1 or redis.call('LLEN', inbox) - 1 do
  if since then break end
  local event = redis.call('LINDEX', inbox, place)
  since = string.find(event, '"kind":"comment"', 1, true) and string.match(event, '"received_at":([%d.]+)')
end
if since then redis.call('ZADD', waiting, since, subject) else redis.call('ZREM', waiting, subject) end
return 1
"""

# A check renews the lease once a second at most, since each write to Redis waits for the disk.
_CHECK = f"""{_PRELUDE}
if not held then return 0 end
local ends = tonumber(redis.call('ZSCORE', leases, subject)) or 0
if ends < now + {LEASE_SECONDS} - 1 then redis.call('ZADD', leases, now + {LEASE_SECONDS}, subject) end
return 1
"""

_RELEASE = f"""{_PRELUDE}
if not held then return 0 end
redis.call('ZREM', leases, subject)
redis.call('HDEL', holders, subject)
if ARGV[4] ~= '' then redis.call('ZADD', due, 'LT', ARGV[4], subject) end
local due_at = tonumber(redis.call('ZSCORE', due, subject))
return (due_at and due_at <= now) and 1 or 0
"""


@dataclass(frozen=True)
class KnownRepo:
    repo: Repo
    first_seen: HostTime
    read_only_as: str = ""  # the name under which it was read-only at the last visit
    live_since: HostTime | None = None  # None if the repository has never been read-only
    offset: float | None = None  # GitHub's time minus the host's at `first_seen` and `live_since`; None until known


@dataclass(frozen=True)
class Lease:
    redis: Redis
    subject: Subject
    token: str
    clock: Clock

    @staticmethod
    def new(redis: Redis, subject: Subject, clock: Clock) -> "Lease":
        return Lease(redis, subject, secrets.token_hex(8), clock)

    def acquire(self) -> KnownRepo | None:
        """Take the lease and return the repository. Return None if the subject is not due or another worker has it."""
        answer = self._run(_ACQUIRE)
        if not isinstance(answer, list):
            return None
        if answer[0] is None:  # the repository's key has expired
            self.release(None)
            return None
        repo, first_seen, read_only, live_since, offset = answer
        times = HostTime(float(live_since)) if live_since else None, float(offset) if offset else None
        return KnownRepo(formats.load(Repo, repo), HostTime(float(first_seen)), (read_only or b"").decode(), *times)

    def acquire_for_app(self) -> bool:
        return isinstance(self._run(_ACQUIRE), list)

    def first_event(self) -> bytes | None:
        """Return the inbox's first event unparsed, since this release may be unable to read it."""
        stored = self.redis.lindex(keys.inbox(self.subject), 0)
        return stored if isinstance(stored, bytes) else None

    def events(self) -> list[Event]:
        """Return all the readable events in the inbox."""
        return formats.load_all(Event, self.redis.lrange(keys.inbox(self.subject), 0, -1))

    def check(self) -> None:
        """Renew the lease. Raises `LeaseLost` if this worker stalled and another took over."""
        if not self._run(_CHECK):
            raise LeaseLost

    def save(self, state: State, handled: bytes = b"") -> None:
        """Atomically renew the lease, save the state and remove the `handled` event from the inbox."""
        put_off_since = min(event.received_at for event in state.put_off) if state.put_off else ""
        if not self._run(_SAVE, formats.dump_versioned(state), handled, put_off_since):
            raise LeaseLost

    def release(self, wake_at: float | None) -> bool:
        """Release the lease. Return whether the subject is already due again, as when an event came meanwhile."""
        return bool(self._run(_RELEASE, "" if wake_at is None else self.clock.to_host(wake_at)))

    def _run(self, script: str, *values: str | bytes | float) -> object:
        subject, now = self.subject, self.clock.host()
        touched = (keys.DUE, keys.LEASES, keys.HOLDERS, keys.state(subject), keys.inbox(subject))
        names = *touched, keys.repo(subject.repo_id), keys.WAITING
        return self.redis.eval(script, len(names), *names, str(subject), self.token, now, *values)


def read_state(redis: Redis, subject: Subject) -> State:
    """Return the subject's state, or an empty state if none is stored. Raises `Unreadable`."""
    stored = redis.get(keys.state(subject))
    return State() if stored is None else formats.load(State, stored)
