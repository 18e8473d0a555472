"""GitHub's secondary limit on creating content. Which writes it counts is not documented, so there are two kinds."""

import re
from collections import deque
from typing import Literal

from bot.sandbox.github.base import Refusal

LIMITS = {60: 80, 3600: 500}  # how many writes fit in so many seconds
BLOCKED = (
    "You have exceeded a secondary rate limit and have been temporarily blocked from content creation. "
    "Please retry your request again later."
)


class ContentLimit:
    def __init__(self, counts: Literal["comments", "every write"]) -> None:
        self.counts = counts
        self._times: deque[float] = deque(maxlen=max(LIMITS.values()))

    def admit(self, method: str, path: str, now: float) -> None:
        """Count the call, or refuse it. Reports of such refusals show no `Retry-After`."""
        is_comment = method == "POST" and re.search(r"/issues/\d+/comments$", path)
        if method == "GET" or not (is_comment or self.counts == "every write"):
            return
        if any(len(self._times) >= most and self._times[-most] > now - span for span, most in LIMITS.items()):
            raise Refusal(403, BLOCKED)
        self._times.append(now)
