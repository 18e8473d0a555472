"""Keep one visit's calls within GitHub's rate limits, and tell the other workers what GitHub says is left."""

from collections.abc import Callable

from bot.services.errors import NotNow
from bot.services.github.client import Refusal
from bot.services.github.throttling import RATE_LIMITED, SecondaryLimit
from bot.services.github.transport import Answer
from bot.store.limits.rate_limits import Limits, Quota
from bot.store.limits.shares import CallKind, Priority


class QuotaMeter:
    def __init__(self, limits: Limits, now: Callable[[], float]) -> None:
        self.limits, self._now = limits, now
        self.has_answer = False  # GitHub has answered at least one call
        self._quota: Quota | None = None
        self._quota_at = 0.0
        self._charged = 0

    def metered(self, priority: Priority, kind: CallKind, call: Callable[[], Answer]) -> Answer:
        """Make the call, or raise `NotNow` if this priority has used up its share."""
        if until := self.limits.wait_until(priority, kind, self._now(), self._quota):
            raise NotNow(RATE_LIMITED, until)
        try:
            answer = call()
        except SecondaryLimit as limit:
            raise NotNow(RATE_LIMITED, self.limits.back_off(limit.kind, limit.until, self._now())) from None
        except NotNow as limit:
            self.limits.block(limit.until)
            raise
        except Refusal as refusal:
            self._count(refusal.answer)
            raise
        self._count(answer)
        return answer

    def save(self) -> None:
        if self._quota:
            self.limits.record(self._quota, self._charged, self._quota_at)

    def _count(self, answer: Answer) -> None:
        self.has_answer = True
        values = [answer.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit", "reset")]
        if all(value.isdigit() for value in values) and answer.status != 304:
            quotas = filter(None, (self._quota, Quota(*map(int, values))))
            # The answers to parallel calls come in any order, so keep the lowest count left in the newest period.
            self._quota = max(quotas, key=lambda quota: (quota.resets_at, -quota.remaining))
            self._quota_at = self._now()
            self._charged += 1
