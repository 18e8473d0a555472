"""What the repository tells a pull request of its entry in the merge queue. These types are stored."""

from dataclasses import dataclass

from bot.core.model.jobs import Result
from bot.core.tasks.task import Explanation

MAX_FAILURES = 5


@dataclass(frozen=True)
class QueueFailure:
    title: str
    result: Result
    url: str = ""
    cause: Explanation | None = None  # None for a job with no log to read, and for another service's check


@dataclass(frozen=True)
class QueueEntry:
    sha: str  # the queue's commit
    entered_at: float
    failures: tuple[QueueFailure, ...] = ()  # at most MAX_FAILURES
    more_failures: int = 0
