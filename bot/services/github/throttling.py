"""Recognize GitHub's refusals for a rate limit, and the kind of call that was refused."""

import re

from bot.services.errors import NotNow
from bot.services.github.transport import Answer
from bot.store.limits.rate_limits import FIRST_PAUSE_SECONDS
from bot.store.limits.shares import CallKind

RATE_LIMITED = "I have to keep within GitHub's rate limit"

_WRITES = {
    CallKind.COMMENT: r"issues/\d+/comments",
    CallKind.EDIT: r"issues/comments/\d+",
    CallKind.STATUS: r"statuses/\w+",
    CallKind.LABEL: r"issues/\d+/labels(/.*)?",
}
_TOO_FAST = re.compile(r"rate limit|abuse|too quickly|spammed", re.I)


class SecondaryLimit(NotNow):
    """GitHub has refused a call for its pace, although the hour's quota isn't spent."""

    def __init__(self, kind: CallKind, until: float) -> None:
        super().__init__(RATE_LIMITED, until)
        self.kind = kind


def kind_of(method: str, path: str) -> CallKind:
    """Return the kind of a call. Asking for a token counts as a read, since every call depends on it."""
    if method == "GET" or not path.startswith("/repos/"):
        return CallKind.READ
    matching = (kind for kind, pattern in _WRITES.items() if re.fullmatch(f"/repos/[^/]+/[^/]+/{pattern}", path))
    return next(matching, CallKind.OTHER)


def limit_in(answer: Answer, kind: CallKind, now: float) -> NotNow | None:
    """Return the error for an answer that reports a rate limit; None for any other."""
    status, headers = answer.status, answer.headers
    says_so = status >= 400 and bool(_TOO_FAST.search(answer.message))
    if status == 422:  # only for a comment, since other calls' errors can repeat what people have typed
        is_limit = kind is CallKind.COMMENT and says_so
    else:
        is_limit = status == 429 or (status == 403 and ("retry-after" in headers or says_so))
    if not is_limit:
        return None
    wait, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return NotNow(RATE_LIMITED, max(now + 1, int(reset), now + int(wait) if wait.isdigit() else 0))
    return SecondaryLimit(kind, now + (max(1, int(wait)) if wait.isdigit() else FIRST_PAUSE_SECONDS))
