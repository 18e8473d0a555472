"""The priorities of calls to GitHub, and how much of each rate limit a priority may use."""

from enum import Enum, IntEnum
from typing import NamedTuple


class Priority(IntEnum):
    WITHDRAWAL = 0  # taking back a green status that may no longer be true
    URGENT = 1  # starting and stopping CI for a command
    ANSWER = 2  # the first and last text of a command's reply
    QUESTION = 3  # an author's question; learning whether an asker is a maintainer; watching a green summary
    QUEUE = 4  # the statuses of the merge queue's commits
    STATUS = 5  # the statuses of pull requests
    AUTOMATIC = 6  # the guard, automatic retries, catch-up, recording finished runs
    LABEL = 7  # the status label, and the summary's last table
    COSMETIC = 8  # edits in between, greetings
    STRANGER = 9  # answering someone who is not involved in the pull request


class CallKind(Enum):
    """The kinds of call that GitHub may limit separately."""

    READ = "read"
    COMMENT = "comment"  # a new one, which notifies people
    EDIT = "edit"
    STATUS = "status"
    LABEL = "label"
    OTHER = "other"  # starting and stopping runs


class Share(NamedTuple):
    """The usage at which a priority must wait. The installation's calls of every priority count towards it."""

    writes_a_minute: int
    writes_an_hour: int  # new comments or, where GitHub has shown that it counts them, all writes
    quota_left: float


SHARES = {
    Priority.WITHDRAWAL: Share(80, 500, 0),
    Priority.URGENT: Share(80, 500, 0.004),
    Priority.ANSWER: Share(75, 495, 0.005),
    Priority.QUESTION: Share(72, 490, 0.02),
    Priority.QUEUE: Share(72, 490, 0.05),
    Priority.STATUS: Share(68, 480, 0.1),
    Priority.AUTOMATIC: Share(62, 450, 0.12),
    Priority.LABEL: Share(60, 440, 0.15),
    Priority.COSMETIC: Share(55, 380, 0.15),
    Priority.STRANGER: Share(50, 400, 0.15),
}
# These also leave what more urgent work is likely to need for the rest of the hour.
DECORATION = (Priority.LABEL, Priority.COSMETIC)
