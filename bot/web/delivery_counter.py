"""Count webhook deliveries, and note when a signature was last good, and last bad.

All this is buffered, since a stranger's requests and the deliveries that aren't stored must not each cause a write.
"""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from redis import Redis, RedisError

from bot.core.model.events import HostTime
from bot.store.health import probes, webhook_health
from bot.store.records import audit_trail

FLUSH_SECONDS = 5
_SIGNED = ("stored", "duplicate", "ignored")


class DeliveryCounter:
    def __init__(self, redis: Redis, clock: Callable[[], HostTime]) -> None:
        self._redis, self._clock = redis, clock
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._signed_at = self._refused_at = 0.0
        self._last_turns: dict[str, float] = {}

    def count(self, outcome: str) -> None:
        now = self._clock()
        with self._lock:
            self._counts[f"deliveries:{outcome}"] += 1
        with suppress(RedisError):
            if outcome == "bad_signature":
                self._note_refused(now)
            elif outcome in _SIGNED:
                self._note_signed(now)

    def flush_now_and_then(self, now: float) -> None:
        if self._takes_turn("flush", now):
            self.flush()

    def flush(self) -> None:
        with self._lock:
            counts, self._counts = self._counts, Counter()
        try:
            webhook_health.note_times(self._redis, self._signed_at, self._refused_at, self._clock())
            audit_trail.add_counts(self._redis, counts)
        except RedisError:  # a counter is no reason to fail a delivery that is already stored
            with self._lock:
                self._counts += counts

    def _note_refused(self, now: HostTime) -> None:
        self._refused_at = now
        if self._takes_turn("refused", now):
            self._last_turns.pop("signed", None)  # the next good signature matters, however soon it comes
            self.flush()
            if not webhook_health.read(self._redis).signed_at:
                probes.request(self._redis, [probes.WEBHOOK], now)

    def _note_signed(self, now: HostTime) -> None:
        """Store the time only if it shows that the secret is right after all, or that deliveries arrive again."""
        self._signed_at = now
        if self._takes_turn("signed", now):
            stored = webhook_health.read(self._redis)
            if stored.loss or stored.refused_at > stored.signed_at:
                self.flush()

    def _takes_turn(self, work: str, now: float) -> bool:
        with self._lock:
            is_due = abs(now - self._last_turns.get(work, 0)) > FLUSH_SECONDS  # the clock may have stepped back
            if is_due:
                self._last_turns[work] = now
            return is_due
