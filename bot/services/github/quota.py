"""Keep one visit's calls within GitHub's rate limits, and tell the other workers what GitHub says is left."""

from collections.abc import Callable

from bot.services.errors import NotNow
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

    def metered(self, priority: Priority, kind: CallKind, call: Callable[..., Answer]) -> Answer:
        """Make the call, which must take `on_answer`, or raise `NotNow` if this priority has used up its share."""
        if until := self.limits.wait_until(priority, kind, self._now(), self._quota):
            raise NotNow(RATE_LIMITED, until)
        try:
            return call(on_answer=self._count)
        except SecondaryLimit as limit:
            raise NotNow(RATE_LIMITED, self.limits.back_off(limit.kind, limit.until, self._now())) from None
        except NotNow as limit:
            self.limits.block(limit.until)
            self.save()
            raise

    def save(self) -> None:
        charged, self._charged = self._charged, 0
        # Each write waits for the disk, and a quiet repository's visit gets only 304s that tell nothing new.
        if self._quota and (charged or self._quota != self.limits.status().quota):
            self.limits.record(self._quota, charged, self._quota_at)

    def _count(self, answer: Answer) -> None:
        if answer.status == 401:  # its figures are those of anonymous callers
            return
        self.has_answer |= answer.status < 500  # a proxy may have sent any other
        values = [answer.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit", "reset")]
        if all(value.isdigit() for value in values):
            quotas = filter(None, (self._quota, Quota(*map(int, values))))
            # The answers to parallel calls come in any order, so keep the lowest count left in the newest period.
            self._quota = max(quotas, key=lambda quota: (quota.resets_at, -quota.remaining))
            self._quota_at = self._now()
            self._charged += answer.status != 304
