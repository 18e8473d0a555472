"""GitHub's primary rate limit. Each installation has a quota of its own, and so has each user."""

import secrets
import time
from collections.abc import Callable

from bot.sandbox.github.base import Refusal

HOURLY_QUOTA = 5000
DOCS = "https://docs.github.com/rest/overview/rate-limits-for-the-rest-api"


class Quotas:
    """The quotas by holder, which is worded as in GitHub's refusal: "installation ID 7" or "user ID 7"."""

    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self.resets_at = now() + 3600
        self._unused = HOURLY_QUOTA  # what a holder has before its first call
        self._left: dict[str, int] = {}

    def lowest(self) -> int:
        self._renew()
        return min(self._left.values(), default=self._unused)

    def set_all(self, calls: int) -> None:
        self._renew()
        self._unused, self._left = calls, {}

    def left(self, holder: str) -> int:
        self._renew()
        return self._left.get(holder, self._unused)

    def charge(self, holder: str) -> None:
        left = self.left(holder)
        self._left[holder] = left - 1

    def refusal(self, holder: str) -> Refusal:
        """Return the answer to a spent quota. It has no `Retry-After`: only the headers say when it ends."""
        request_id = ":".join(secrets.token_hex(size).upper() for size in (2, 3, 3, 3, 4))
        return Refusal(
            403,
            f"API rate limit exceeded for {holder}. If you reach out to GitHub Support for help, please include the "
            f"request ID {request_id} and timestamp {time.strftime('%F %T', time.gmtime(self._now()))} UTC.",
            docs=DOCS,
        )

    def headers(self, holder: str) -> dict[str, str]:
        left = self.left(holder)
        limit = max(HOURLY_QUOTA, left)
        return {
            "x-ratelimit-limit": str(limit),
            "x-ratelimit-remaining": str(left),
            "x-ratelimit-used": str(limit - left),
            "x-ratelimit-reset": str(self.resets_at),
            "x-ratelimit-resource": "core",
        }

    def _renew(self) -> None:
        if self._now() >= self.resets_at:
            self._unused = max(self._unused, HOURLY_QUOTA)  # a benchmark's larger quota stays
            self._left, self.resets_at = {}, self._now() + 3600
