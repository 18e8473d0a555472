"""The one document that is stored for each pull request. Any change to a stored shape needs a new format version."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bot.core.model.command_effects import CommandEffect, UpdateBranch
from bot.core.model.events import Event
from bot.core.model.failing_pull import Faults
from bot.core.model.jobs import Args, Build, Excuse, Result, Run
from bot.core.model.outcome import Outcome
from bot.core.model.quarantined_test import QuarantineCheck
from bot.core.model.queue_entry import QueueEntry
from bot.core.model.repo_state import RepoState
from bot.core.tasks.task import Budget, Done, Explanation, Following, InFlight, Intent, Sending, Task, Waiting

FORMAT_VERSION = 3
EVERYTHING = "*"


@dataclass(frozen=True)
class Request:
    """One comment's commands, and so one reply."""

    id: str
    asker: str
    sha: str
    created_at: float
    delivery: str = ""
    tasks: tuple[Task, ...] = ()
    misses: tuple[tuple[str, str], ...] = ()  # names that match no job, each with the reply's answer to it
    notes: tuple[str, ...] = ()  # Markdown paragraphs
    kind: Literal["command", "merge", "automatic", "push"] = "command"
    notify: Literal["never", "failure", "always"] = "never"
    concerns: tuple[str, ...] = ()  # the logins to mention if a build fails after the merge
    command: str = ""  # for the audit trail, in plain text
    written_at: float = 0
    refused: bool = False
    audited: str = ""  # marks the outcome that was last written to the audit trail
    set_aside: bool = False  # the request kept failing, and is in the operator's dead-letter list
    # The request's priority when GitHub's rate limits are near. A maintainer's question counts as a command.
    rank: Literal["command", "question", "stranger"] = "command"
    is_question: bool = False  # none of its commands starts, stops or approves anything
    effects: tuple[CommandEffect, ...] = ()  # those that have yet to be made, in order
    dry_run: bool = False  # its reply and effects were only recorded, since the repository is read-only
    # For the audit trail: how each command ended, if its tasks don't tell, with the one of `notes` that says why
    endings: tuple[tuple[Outcome, str], ...] = ()

    @property
    def finished(self) -> bool:
        return not self.effects and all(isinstance(task, Done) for task in self.tasks)

    @property
    def awaits_retry(self) -> bool:
        return any(isinstance(task, Done) and task.awaits_retry for task in self.tasks)

    @property
    def lasts(self) -> bool:
        """Whether the request stays in the state after it finishes, so that later work edits the same comment."""
        return self.kind in ("automatic", "push")


@dataclass(frozen=True)
class Post:
    """A comment that the bot posts, and the progress of writing it to GitHub."""

    id: int = 0
    digest: str = ""  # a hash of the text that the comment is known to have
    sent_at: float = 0  # when we tried to create the comment; set only while we don't know whether that worked
    written_at: float = 0
    tries: int = 0
    retry_at: float = 0
    deletions: int = 0
    abandoned: bool = False
    failure: str = ""  # why the comment was abandoned; empty if that was because people kept deleting it


@dataclass(frozen=True)
class Rerun:
    key: str
    budget: Budget
    sent_at: float


@dataclass(frozen=True)
class Override:
    """A maintainer's decision that a job doesn't block the summary."""

    title: str
    key: str  # the job's key; empty for a required name that matched no job
    by: str
    reason: str


@dataclass(frozen=True)
class Causes:
    """The explanations of failed jobs that the summary comment shows."""

    basis: str = ""  # a hash of CI's state when the failures were explained
    by_build: dict[str, Explanation] = field(default_factory=dict)
    awaited_since: float = 0  # set while logs are being read


@dataclass(frozen=True)
class SeenJob:
    name: str
    result: Result
    twin: int = 0
    whole_run: bool = False
    declared: bool = False  # it is a job of runci.yml that stands for the run
    excuse: Excuse | None = None
    follows: tuple[str, ...] = ()


@dataclass(frozen=True)
class SeenRun:
    """A run as we last saw it, in case GitHub deletes it. Its jobs are kept only once it has ended."""

    run: Run
    passed: tuple[str, ...] = ()  # the jobs that simply passed, by name, since there may be thousands
    others: tuple[SeenJob, ...] = ()


@dataclass(frozen=True)
class Inheritance:
    """What a commit has from the head before it, into which `update branch` merged the base."""

    by_maintainer: bool  # a maintainer asked for the update
    approved: dict[str, float]
    was_reviewed: bool
    earlier: dict[str, float]  # that head, and those that it inherited from -> when each was pushed
    built: tuple[str, ...]  # keys of the jobs of runci.yml that were built on those
    cancels: dict[str, float]
    reruns: tuple[Rerun, ...]
    withdrawn: tuple[str, ...]
    proved: bool = False  # the commit is the bot's own merge. Until then no approval counts, nor a review of `earlier`


@dataclass(frozen=True)
class Head:
    """What is known of the head commit. A push replaces all of it."""

    sha: str = ""
    seen_at: float = 0
    since: float = 0  # a time by which the commit was certainly the head
    unannounced: bool = False  # the commit replaced another head, and no webhook has said when
    # A job's variant, or EVERYTHING -> when the approval was written
    approved: dict[str, float] = field(default_factory=dict)
    label_approved_at: float = 0  # when a maintainer put `allow.label` on, as last read; 0 if no maintainer has
    review_approved_at: float = 0  # when a maintainer's review approved the commit, as last read; 0 if none does
    cancels: dict[str, float] = field(default_factory=dict)  # job key -> when its latest `cancel` was written
    stopped: tuple[str, ...] = ()  # the builds and runs that we have begun to cancel, by `stops.stop_key`
    reruns: tuple[Rerun, ...] = ()
    overrides: tuple[Override, ...] = ()
    # The workflows that GitHub holds, as last seen while a task awaited approval. The approval starts these too.
    held_workflows: tuple[str, ...] = ()
    # What the features know of this commit
    followed_ended_ci: bool = False  # the runs of the commit before had all been seen to end
    stale_labels: bool = False  # on-demand labels from the commit before may still be on
    spent_labels: tuple[str, ...] = ()  # on-demand labels that we put on, and whose runs have since ended
    on_push: tuple[str, ...] | None = None  # keys of the jobs to start for this commit; None until they are chosen
    recovered: bool = False  # the commit's statuses have been searched for runs that we dispatched and then forgot
    label_moves: int = 0  # how often the status label has changed
    config_check: Literal["", "due", "done"] = ""  # progress of checking the `runci.yml` that this commit proposes
    green: bool = False  # whether the summary status that we last set was green
    runs: tuple[SeenRun, ...] = ()  # the runs that hold its jobs' results
    # Set once every expected workflow has had a run: the names of the workflows that the pull request drops.
    dropped_workflows: tuple[str, ...] | None = None
    polled: bool = False  # some of its results come from elsewhere than its Actions runs
    causes: Causes = field(default_factory=Causes)
    queue_entry: QueueEntry | None = None  # its latest in the merge queue
    unrecorded: bool = False  # some polled builds can't be added to the build records until their logs are read
    judged: tuple[str, ...] = ()  # failed builds already considered for an automatic retry, by `Job.mark`
    released_runs: tuple[int, ...] = ()  # runs that GitHub held, and that we approved for a label or a review
    inherited: Inheritance | None = None
    update_failed: bool = False  # an `update branch` has failed, so the next is likely to start nothing either
    quarantine_checks: dict[str, QuarantineCheck] = field(default_factory=dict)  # of failed builds, by `Job.mark`
    faults: Faults = field(default_factory=Faults)
    held_retries: tuple[str, ...] = ()  # failed builds whose automatic retry an incident has held back, by `Job.mark`
    may_recover: bool = False  # it is this commit's turn to re-run what an outage failed

    @property
    def is_reviewed_since_cancels(self) -> bool:
        return self.review_approved_at > max([self.seen_at, *self.cancels.values()])


@dataclass(frozen=True)
class UnlistedBuild:
    """A build that its CI system doesn't tie to the pull request, so that only the state knows of it."""

    intent: Intent
    build: Build
    mirrored: str = ""  # the state and URL of the commit status that we last posted for the build


@dataclass(frozen=True)
class OurRun:
    """An attempt of an Actions run that the bot started."""

    sha: str
    id: int
    attempt: int


@dataclass(frozen=True)
class Remembered:
    """Facts about builds that must outlast their tasks, which leave the state with their last reply."""

    # "<job key>:<build>" for each build of ours that may have checked out a commit that nobody asked for
    wrong_commit_builds: tuple[str, ...] = ()
    unlisted: tuple[UnlistedBuild, ...] = ()
    asked_runs: tuple[int, ...] = ()  # runs triggered by our on-demand labels, and not by our status labels
    our_runs: tuple[OurRun, ...] = ()
    # "<job key>:<build>" -> the arguments that we sent. CI may show none, if its own defaults differ from ours.
    arguments: dict[str, Args] = field(default_factory=dict)
    merges: dict[int, str] = field(default_factory=dict)  # each of `asked_runs` -> the merge commit that it tested


@dataclass(frozen=True)
class Greeting:
    saw_open: bool = False  # the `opened` webhook arrived, so the pull request doesn't predate the bot
    welcomed: bool = False  # the one-time handling of a new pull request is done, or there was none to do
    at: float = 0  # when the pull request became due a greeting; 0 if it gets none
    hinted: bool = False  # the author has been told that a command in the description does nothing


@dataclass(frozen=True)
class AfterMerge:
    saw_close: bool = False  # the `closed` webhook arrived, so the merge doesn't predate the bot
    requested: bool = False


@dataclass(frozen=True)
class Guard:
    settled: str = ""  # the head and closing time that the guard has finished with
    cancelled: tuple[str, ...] = ()  # builds that the guard has cancelled since it last finished
    listed: tuple[str, float] = ("", 0)  # the head and closing time for which the guard last listed runs, and when


@dataclass(frozen=True)
class Base:
    branch: str = ""
    changed_at: float = 0  # builds from before this tested another base; 0 if we know of no change
    stack: str = ""  # the branch that the pull request's stack leads to
    history_read: bool = False  # we have looked for a change from before we first saw the pull request


@dataclass(frozen=True)
class State:
    head: Head = field(default_factory=Head)
    base: Base = Base()
    pushed_at: float = 0  # the time of the latest push that a webhook reported
    closed: bool = False
    private: bool = False  # whether the repository was private when the pull request was last read
    read_only: bool = False  # whether the repository was read-only at the last visit
    withdrawn: tuple[str, ...] = ()  # "<sha>:<job or workflow>" for work that a maintainer cancelled
    vouched_labels: tuple[str, ...] = ()  # labels that we last put on at a maintainer's request, in lower case
    # Login -> when that person wrote their latest command that starts jobs, for `allow.cooldown`
    last_starts: dict[str, float] = field(default_factory=dict)
    requests: tuple[Request, ...] = ()
    posts: dict[str, Post] = field(default_factory=dict)
    remembered: Remembered = field(default_factory=Remembered)
    watched: bool = False  # the automatic features have work here, or may have
    greeting: Greeting = Greeting()
    after_merge: AfterMerge = AfterMerge()
    guard: Guard = Guard()
    active_at: float = 0  # when something other than CI last happened
    ci_changed_at: float = 0  # when one of the head's builds last began or ended
    refreshed_at: float = 0  # when the repository last asked for a visit while nothing was happening here
    reopened_at: float = 0
    awaited_label: str = ""  # `allow.label`, if it was last seen to be off
    reviews_ignored_at: float = 0  # when it last changed, as by a review, while `allow.review` was off
    fix_told_at: float = 0  # when the author was last told that the base has a fix
    rules: str = ""  # the digest of the configuration that the features last followed
    put_off: tuple[Event, ...] = ()  # questions that wait for API quota, kept out of the inbox so they block no command
    inbox_tries: int = 0  # how often handling the first event of the inbox has failed
    inbox_retry_at: float = 0
    failures: dict[str, int] = field(default_factory=dict)  # step -> how often it has failed in a row
    repo: RepoState = field(default_factory=RepoState)  # only in the repository's own state

    @property
    def changed_at(self) -> float:
        return max(self.active_at, self.ci_changed_at)

    def tasks(self) -> Iterator[Task]:
        return (task for request in self.requests for task in request.tasks)

    def active(self) -> list[Waiting | Sending | Following]:
        return [task for task in self.tasks() if not isinstance(task, Done)]

    def waiting(self) -> list[Waiting]:
        return [task for task in self.tasks() if isinstance(task, Waiting)]

    def in_flight(self) -> list[InFlight]:
        return [task for task in self.tasks() if isinstance(task, InFlight)]

    def updates(self) -> list[tuple[Request, UpdateBranch]]:
        effects = ((request, effect) for request in self.requests for effect in request.effects)
        return [(request, effect) for request, effect in effects if isinstance(effect, UpdateBranch)]

    def map_tasks(self, change: Callable[[Task], Task]) -> "State":
        changed = (replace(request, tasks=tuple(map(change, request.tasks))) for request in self.requests)
        return replace(self, requests=tuple(changed))

    def with_tasks(self, *tasks: Task) -> "State":
        by_id = {task.ask.id: task for task in tasks}
        return self.map_tasks(lambda task: by_id.get(task.ask.id, task))

    def with_head(self, **changes: Any) -> "State":
        return replace(self, head=replace(self.head, **changes))

    def with_repo(self, **changes: Any) -> "State":
        return replace(self, repo=replace(self.repo, **changes))

    def request(self, request_id: str) -> Request | None:
        return next((request for request in self.requests if request.id == request_id), None)

    def with_request(self, request: Request) -> "State":
        if self.request(request.id) is None:
            return replace(self, requests=(*self.requests, request))
        return replace(self, requests=tuple(request if old.id == request.id else old for old in self.requests))

    def without(self, key: str) -> "State":
        """Forget a request and its reply."""
        posts = {name: post for name, post in self.posts.items() if name != key}
        return replace(self, requests=tuple(request for request in self.requests if request.id != key), posts=posts)

    def with_post(self, key: str, post: Post) -> "State":
        return replace(self, posts={**self.posts, key: post})
