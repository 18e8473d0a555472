"""A task is one job that someone asked to start, stop or explain. It is one row of a reply.

It is `Waiting` until nothing holds it back, `Sending` while a call to CI may or may not have taken effect,
`Following` while its build runs, and then `Done`. These types are stored: a change needs a new format version.
"""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Discriminator

from bot.core.model.jobs import Build, Target
from bot.core.model.log_source import LogSource

UNSEEN = "?"

Budget = Literal["", "person", "automatic", "recovery"]


class Why(StrEnum):
    """Why a task waits or has ended. `replies/reasons.py` has the sentence for each member."""

    # The task waits
    APPROVAL = auto()
    CONFIG = auto()
    CONFIG_AND_APPROVAL = auto()
    CANCEL_PENDING = auto()
    RUN_UNFINISHED = auto()
    STAGE_UNFINISHED = auto()
    DEPLOYMENT = auto()
    TURN = auto()
    RATE_LIMIT = auto()
    TOO_EARLY = auto()
    WILL_RETRY = auto()
    # The task is refused
    OWN_BRANCH = auto()
    TRUSTED_EVENT = auto()
    OVER_BUDGET = auto()
    DAILY_LIMIT = auto()
    RESTRICTED = auto()
    BLOCKED = auto()
    # The task ends before its build starts
    NO_RERUNS_LEFT = auto()
    BUILD_CANCELLED = auto()
    WOULD_RETRY_MORE = auto()
    CLOSED = auto()
    HEAD_MOVED = auto()
    JOB_GONE = auto()
    RULES_CHANGED = auto()
    OVERTAKEN = auto()
    CANCELLED_BY = auto()
    NOT_STARTED = auto()
    READ_ONLY = auto()
    NEVER_STARTED = auto()
    GAVE_UP = auto()
    # The task ends with no result
    UNSURE = auto()
    NO_BUILD = auto()
    NEVER_BUILT = auto()
    OTHER_COMMIT = auto()
    OTHER_COMMIT_STOPPED = auto()
    UNKNOWN_COMMIT = auto()
    LOST_TRACK = auto()
    EXPIRED = auto()
    # Why a build is stopped, or couldn't be
    SUPERSEDED = auto()
    NEW_BASE = auto()
    NOT_RUNNING = auto()
    NOT_CANCELLED = auto()
    # Any reason that no decision depends on; `Reason.text` has the sentence
    OTHER = auto()


@dataclass(frozen=True)
class Reason:
    why: Why
    detail: str = ""  # a name, a commit, or a service's error as Markdown
    count: int = 0
    text: str = ""  # Markdown that is shown in place of the usual sentence


@dataclass(frozen=True)
class Explanation:
    """What is known of why a build failed."""

    verdict: str
    evidence: str  # Markdown
    transient: bool = False  # a re-run may cure the failure
    lines: tuple[str, ...] = ()
    signature: str = ""  # identifies the cause, so that jobs that share it are explained together
    telling: str = ""  # the log's key line, which is shown unfolded
    # Where a fix must go; empty if a re-run may do. With "update", the base already has it. With "retry", the bot runs
    # the job again; with "recovery", it does once an outage is over; and with "outage", a person then must.
    mend_in: Literal[
        "", "change", "base", "update", "elsewhere", "outage", "recovery", "retry", "settings", "other jobs"
    ] = ""
    # Of the quoted log, which may be that of a build that the job triggered.
    source: LogSource | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Retry:
    """An automatic retry, with its count as in "1 of 2"."""

    number: int
    limit: int
    cause: Explanation
    is_recovery: bool = False  # it is one of `retries.recover`


@dataclass(frozen=True)
class JobRequest:
    """What was asked for one job. It stays with the task through all its phases."""

    id: str
    title: str
    target: Target
    sha: str
    at: float
    purpose: Literal["start", "cancel", "explain", "watch"] = "start"  # watch: wait for a build that begins by itself
    seen: str = ""  # the job's latest finished build at the time; UNSEEN if CI couldn't say
    budget: Budget = ""  # which budget of re-runs the start counts against
    by_maintainer: bool = False
    retry: Retry | None = None
    by: str = ""  # who asked; empty if the bot did
    vouches: bool = False  # a maintainer named the job in `run ci`, and so approves of putting its label on
    on_push: bool = False  # a push set the job off, so it starts only on an approved commit
    only: tuple[str, ...] = ()  # the job's `only` list at the time, which included the asker
    repeat: int = 0  # how often the job must pass; 0 without `repeat=N`
    passed: tuple[str, ...] = ()  # the builds that passed in earlier rounds of `repeat`
    workflow: str = ""  # the heading under which a long reply lists the job
    retry_as: str = ""  # the name to offer for a retry, if not the job's title
    is_daily: bool = False  # the start counts against `allow.starts_per_day`
    unblocks: str = ""  # the id of the block step that held this step when a maintainer named it
    part_of: str = ""  # for a leg that a person asks for, the job whose budget it counts against
    with_whole_run: bool = False  # join no build, so that the whole run can be re-run once the current attempt ends

    @property
    def round_id(self) -> str:
        return f"{self.id}.{len(self.passed)}" if self.passed else self.id

    @property
    def takes_the_tip(self) -> bool:
        """Whether the build may take another commit than `sha`, since the pull request can move on first."""
        return self.target.traits.builds_branch_tip and not self.target.branch


@dataclass(frozen=True)
class Intent:
    """One call that starts a build. It is saved before the call, so that the build can be found after a crash."""

    id: str  # the same on every try; empty if we made no call, and follow a build that was already there
    target: Target
    sha: str
    attempt: int  # the build's attempt number, as the reply will show it
    sent_at: float
    details: dict[str, Any] = field(default_factory=dict)  # JSON that only the job's driver reads
    left_out: tuple[str, ...] = ()  # the inputs in runci.yml that the workflow doesn't declare


@dataclass(frozen=True)
class Stop:
    """A request to stop a build, and how far it has got."""

    reason: Reason | None = None
    sent_for: int | None = None  # the number that the build had when CI was told; 0 in a queue
    tries: int = 0
    retry_at: float = 0
    force: bool = False  # someone has cancelled the build a second time
    sent_at: float = 0
    outlived: bool = False  # the build has gone on for long after CI was told


# Where a phase can have no build, stop or accepted call, a class attribute says so, and callers needn't ask first.


@dataclass(frozen=True)
class Waiting:
    ask: JobRequest
    reason: Reason | None = None
    tries: int = 0
    retry_at: float = 0
    phase: Literal["waiting"] = "waiting"

    build: ClassVar[None] = None
    stop: ClassVar[None] = None
    accepted: ClassVar[None] = None


@dataclass(frozen=True)
class Sending:
    ask: JobRequest
    intent: Intent
    tries: int = 0
    retry_at: float = 0  # the call is made again if CI shows no trace of it by then
    error: str = ""  # the error that the call returned, if any
    stop: Stop | None = None
    phase: Literal["sending"] = "sending"

    build: ClassVar[None] = None
    accepted: ClassVar[None] = None


@dataclass(frozen=True)
class Following:
    ask: JobRequest
    intent: Intent
    build: Build | None  # None only while a "watch" task waits for its build to begin
    ours: bool  # this task's own call began the build
    tries: int = 0  # polls that have failed in a row
    retry_at: float = 0
    error: str = ""  # set once enough polls have failed for the reply to say so
    stop: Stop | None = None
    phase: Literal["following"] = "following"

    @property
    def accepted(self) -> Intent | None:
        return self.intent if self.ours else None


@dataclass(frozen=True)
class Done:
    ask: JobRequest
    reason: Reason | None = None  # None if the build's result says it all
    build: Build | None = None
    accepted: Intent | None = None  # this task's own call, if CI accepted it
    stop: Stop | None = None
    explanation: Explanation | None = None
    awaits_retry: bool = False  # an automatic retry may come, which this task will then follow
    phase: Literal["done"] = "done"

    @property
    def why(self) -> Why | None:
        return self.reason.why if self.reason else None

    @property
    def refused(self) -> bool:
        return self.why in (
            Why.OWN_BRANCH,
            Why.TRUSTED_EVENT,
            Why.OVER_BUDGET,
            Why.DAILY_LIMIT,
            Why.RESTRICTED,
            Why.BLOCKED,
        )


Task = Annotated[Waiting | Sending | Following | Done, Discriminator("phase")]
InFlight = Sending | Following


def end(task: Task, reason: Reason | None) -> Done:
    return Done(task.ask, reason, task.build, task.accepted, task.stop)


def awaits_approval(task: Task) -> bool:
    reason = task.reason if isinstance(task, Waiting) else None
    return reason is not None and reason.why in (Why.APPROVAL, Why.CONFIG_AND_APPROVAL)
