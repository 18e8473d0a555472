"""The ways in which a call can fail. Each message is Markdown that is safe to put in a reply."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

CHECK_URL = "whoever runs this bot must check its URL"  # what to do about a redirect


class ServiceError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Refused(ServiceError):
    """The call had no effect, and repeating it won't help."""


class Unavailable(ServiceError):
    """The call failed, but may work later. If it was a write, it may have taken effect anyway."""


class NotDiscovered(Unavailable):
    """The CI system has the project, but hasn't discovered this pull request or branch yet."""


class Unsettled(ServiceError):
    """A call to start a build got no answer, and its build can't be identified. A retry could start a duplicate."""


class Busy(ServiceError):
    """The call had no effect, because the run is in a state that is usually, but not always, temporary."""


class NotNow(ServiceError):
    """The call had no effect, and may be retried at the time `until`, as after a rate limit."""

    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until


class TooEarly(NotNow):
    """It waits for the CI system to get that far, and not for a rate limit."""


class ReadOnly(Refused):
    def __init__(self) -> None:
        super().__init__("whoever runs this bot has made this repository read-only")


class Halted(Exception):
    """No call will work until a person acts, so the whole visit stops and its pending work is kept."""


class Archived(Halted):
    pass


def try_each(work: Callable[[T], object], items: Iterable[T]) -> None:
    """Call `work` on every item, even if some calls raise `ServiceError`. Raise the first such error at the end."""
    failures = []
    for item in items:
        try:
            work(item)
        except ServiceError as error:
            failures.append(error)
    if failures:
        raise failures.pop(0)
