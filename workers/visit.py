"""A visit is one rq job's work on one pull request. `Visit` holds its lease, its state and the next visit's time."""

from bot.core.model.events import Event
from bot.core.model.state import State
from bot.store.limits.shares import DECORATION, Priority
from bot.store.limits.write_slots import MINUTE
from bot.store.queue import lagging
from bot.store.queue.lease import Lease, read_state
from workers.runtime import Runtime
from workers.subscriptions import Subscriptions


class Visit:
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self.runtime = runtime
        self.settings = runtime.settings
        self.now = runtime.clock
        self.began_at, self._offset = self.now(), self.now.offset
        self.lease = lease
        self.number = lease.subject.number
        self.state = self._saved = read_state(runtime.redis, lease.subject)
        self.wake_at: float | None = None
        self.lags_until: float | None = None  # when to try decoration again, if the repository then has quota to spare
        self.subscriptions = Subscriptions(runtime.queue, lease, self.state)

    @property
    def clock_was_set(self) -> bool:
        """Whether GitHub's answers have corrected our clock during this visit, so that its times may be wrong."""
        return self.now.offset != self._offset

    def received_at(self, event: Event) -> float:
        return self.now.from_host(event.received_at)

    def save(self, state: State, handled: bytes = b"") -> None:
        """Store the state if it has changed, and atomically remove the event `handled` from the inbox."""
        if state != self._saved or handled:
            self.lease.save(state, handled)
        self.state = self._saved = state

    def wake(self, at: float | None) -> None:
        """Schedule the next visit for `at`, unless an earlier one is already scheduled."""
        if at is not None:
            self.wake_at = at if self.wake_at is None else min(at, self.wake_at)

    def was_lagging(self) -> bool:
        """Whether the last visit left decoration waiting for a rate limit."""
        return lagging.has(self.runtime.redis, self.lease.subject)

    def wait_for_limit(self, priority: Priority, until: float) -> None:
        """Schedule another try at a call that a rate limit has delayed."""
        if self.number and priority in DECORATION and until > self.now() + MINUTE:
            self.lags_until = min(until, self.lags_until or until)
        else:
            self.wake(until)
