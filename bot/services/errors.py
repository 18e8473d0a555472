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
    """It had no effect, and asking again won't help."""


class Unavailable(ServiceError):
    """It may work later. If the call was a write, it may also have taken effect."""


class NotDiscovered(Unavailable):
    """The CI system has the project, and may yet come to know this pull request or branch."""


class Unsettled(ServiceError):
    """A start got no answer, and its build can't be told from others. To send it again could double it."""


class Busy(ServiceError):
    """It had no effect, because the run is in a state that should pass, but sometimes doesn't."""


class NotNow(ServiceError):
    """It had no effect, and the service says when to come back."""

    def __init__(self, message: str, until: float) -> None:
        super().__init__(message)
        self.until = until


class ReadOnly(Refused):
    def __init__(self) -> None:
        super().__init__("whoever runs this bot has made this repository read-only")


class Halted(Exception):
    """No call will work until a person acts, so the whole visit stops with nothing given up."""


class Archived(Halted):
    pass


def try_each(work: Callable[[T], object], things: Iterable[T]) -> None:
    """A call that fails for one thing doesn't hold up the next. The first failure is raised at the end."""
    failures = []
    for thing in things:
        try:
            work(thing)
        except ServiceError as error:
            failures.append(error)
    if failures:
        raise failures.pop(0)
