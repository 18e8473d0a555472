"""What is stored of a repository as a whole. It is part of the `State` of the repository's own subject."""

from dataclasses import dataclass, field

from bot.core.model.jobs import Run
from bot.core.model.quarantined_test import QuarantineCheck


@dataclass(frozen=True)
class MergeGroup:
    """A commit that the merge queue tests."""

    sha: str
    branch: str  # "gh-readonly-queue/<base>/pr-<number>-<the commit before>"
    seen_at: float
    settled_at: float = 0  # when the commit's statuses became final
    awaited: tuple[str, ...] = ()  # the jobs of `RepoState.queue_jobs` that have no build of it yet
    failed_at: float = 0  # since when its summary has been a failure
    undecided_at: float = 0  # since when it has been unknown whether a failure will be retried
    quarantine_checks: dict[str, QuarantineCheck] = field(default_factory=dict)  # of failed builds, by `Job.mark`


@dataclass(frozen=True)
class OpenPulls:
    """The progress of checking every open pull request."""

    rules: str = ""  # the digest of the configuration under which they were last listed
    listed_at: float = 0  # for the daily check
    unchecked: tuple[tuple[int, str], ...] = ()  # the number and head of each that is still to be checked
    round_at: float = 0  # the `caught_up_at` of the last catch-up that was followed up
    next_batch_at: float = 0
    runs_polled_at: float = 0


@dataclass(frozen=True)
class RunCursor:
    """A place in the list of the runs that were created in a span of time, newest first."""

    since: int
    until: int
    offset: int = 0


@dataclass(frozen=True)
class Past:
    """The progress of learning what happened before the bot came."""

    jobs_counted: int = 0  # of the job histories that an earlier release left, those whose tests have been counted
    cursor: RunCursor | None = None  # None until all those have
    runs_read: dict[str, int] = field(default_factory=dict)  # by workflow
    next_batch_at: float = 0
    done: bool = False


@dataclass(frozen=True)
class FanOut:
    """The progress of telling failing pull requests of a change in the quarantines or incidents."""

    known: str = ""  # a hash of those when the index was last gone through
    next_batch_at: float = 0
    check_at: float = 0  # when to go through it again; 0 if no pull request was behind


@dataclass(frozen=True)
class RepoState:
    caught_up_at: float = 0
    merge_groups: tuple[MergeGroup, ...] = ()
    queue_jobs: tuple[str, ...] = ()  # the jobs on CI servers that are known to build the merge queue's commits
    failed_pushes: tuple[Run, ...] = ()  # runs that may be due a retry; at most `failed_pushes.MAX_RUNS`
    open_pulls: OpenPulls = OpenPulls()
    reviews_since: float = 0  # from when the reviews of changed pull requests are still to be read; 0 if none are
    lagging_woken_at: float = 0
    past: Past = field(default_factory=Past)
    fan_out: FanOut = FanOut()
    quarantined: tuple[tuple[int, float], ...] = ()  # the issue and time of each command whose quarantines last held
    issues_polled_at: float = 0
    incidents_polled_at: float = 0
    recovered_at: float = 0  # when a pull request last had its turn for `retries.recover`
