"""What is kept of a webhook delivery. Events are stored, so a change to their shape needs a new format version."""

from dataclasses import dataclass
from typing import Literal, NewType

from bot.core.model.jobs import Run
from bot.core.model.queue_entry import QueueEntry

GHOST = "ghost"  # GitHub's name for a deleted account

# A time by the host's clock, which may be wrong. All other times are by GitHub's; `bot/store/clock.py` converts.
HostTime = NewType("HostTime", float)
NOT_RECEIVED = HostTime(0)


@dataclass(frozen=True)
class Repo:
    id: int
    name: str  # owner/name, which can change
    installation: int | None = None
    archived: bool = False

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]


@dataclass(frozen=True)
class Comment:
    author: str
    body: str
    on_pull: bool = True
    by_pull_author: bool = False
    # The comment was found without its webhook, and has been edited or is a review, for which GitHub reports no edits.
    maybe_edited: bool = False
    by_bot: bool = False
    late: bool = False  # found so long after it was written that the writer may no longer want it obeyed


@dataclass(frozen=True)
class Event:
    """One item in the inbox of a pull request, or of its repository."""

    id: str  # equal for duplicates: made from the comment's id, or else the delivery's
    kind: Literal["comment", "opened", "pushed", "closed", "changed", "refresh", "recover", "retry", "run", "queued"]
    repo: Repo
    number: int
    at: float  # when it happened, by GitHub's clock
    received_at: HostTime = NOT_RECEIVED  # set when the event is added to an inbox
    delivery: str = ""
    sha: str = ""
    comment: Comment | None = None
    run: Run | None = None  # a finished run, to add to the build records
    branch: str = ""  # the merge queue's branch, whose commit is `sha`
    queue_entry: QueueEntry | None = None  # what a refresh is to show of the merge queue
    pusher: str = ""  # who pushed `sha`
