"""Each job's history of outcomes, and the flakes and statistics that follow from it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.core.checks.runs import PULL_EVENTS
from bot.core.model.facts import Pull
from bot.core.model.jobs import Build, Job, Result, Run, Target
from bot.core.model.log_source import ACTIONS, UNKNOWN, LogSource, source_of
from bot.core.text import MAX_TEXT, shortened
from bot.core.triage import identity
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.logs.key_line import find_key_line

MAX_NAMED_TESTS = 10
BRANCH_EVENTS = ("push", "schedule")  # the events whose runs test a branch as it is
RECORDED_EVENTS = (*BRANCH_EVENTS, *PULL_EVENTS)  # for any other, GitHub doesn't say whose code the run tests
_ACTIONS_URL = re.compile(r"/actions/runs/\d+(/job/\d+)?$")


@dataclass(frozen=True)
class Origin:
    """Whose code a build ran."""

    place: str  # the head repository and branch
    fork_owner: str = ""  # empty for the repository's own code
    actor: str = ""
    pushed_to: str = ""  # set for a build of one of the repository's branches, outside any pull request


@dataclass(frozen=True)
class Outcome:
    ref: str
    title: str
    sha: str
    origin: Origin
    result: Result
    first_at: float  # when the job first ran on this commit, which orders a branch's commits
    at: float
    seconds: float
    attempt: int
    url: str
    signature: str = ""
    caught: bool = False  # the same code passed, under `repeat` or in another run of a label job
    faults: tuple[str, ...] = ()  # the faults' ids; the first release stored none
    tests: tuple[str, ...] = ()  # the failed tests' names; empty past MAX_NAMED_TESTS, when no single test is to blame
    base: str = ""  # the base's commit that the build merged with, if a re-run can take a later one
    fingerprint: str = ""
    headline: str = ""  # the first fault, in the log's own words; the first two releases stored none
    test_ids: tuple[str, ...] = ()  # where `tests` is empty for being too many, digests of their identities
    base_branch: str = ""  # what its pull request was to be merged into, where that is known
    never_ran: bool = False
    source: LogSource | None = None  # the first two releases stored none

    @property
    def log_source(self) -> LogSource:
        return self.source or (ACTIONS if _ACTIONS_URL.search(self.url) else UNKNOWN)

    @property
    def order(self) -> tuple[float, int, str]:
        """A key that sorts builds by their start. Times are in whole seconds, and ids count up."""
        return self.at, len(self.ref), self.ref

    def has(self, fault: Fault, failure: Failure) -> bool:
        """Whether this build failed with a fault of another build's failure."""
        # The first release recorded only a signature.
        names = {self.signature, self.fingerprint} - {""}
        same = fault.signature in names or failure.signature in names
        return self.result.broke and (same or not set(fault.ids).isdisjoint(self.faults))

    def has_test(self, fault: Fault) -> bool:
        """Whether the same test failed in this build, in whatever way."""
        return fault.is_test and identity.stored_id(fault.title) in self.all_test_ids

    @property
    def all_test_ids(self) -> tuple[str, ...]:
        return self.test_ids or tuple(map(identity.stored_id, self.tests))


@dataclass(frozen=True)
class Flake:
    job_id: str
    outcome: Outcome
    failure: Failure


@dataclass(frozen=True)
class FlakeEvidence:
    """A failure that went away with no change to the code."""

    origin: Origin
    sha: str
    at: float
    url: str
    trusted: bool  # the build ran the repository's own code or a maintainer's


@dataclass(frozen=True)
class JobRecord:
    title: str
    commits: int
    flaky_commits: int
    rerun_seconds: float
    recent: tuple[Outcome, ...]  # oldest first
    commonest_flake: Outcome | None  # the latest flake of the most frequent signature
    last_flake: Outcome | None

    @property
    def flakiness(self) -> float:
        """A rate to rank by. Ten clean commits are added, so that one flake in one commit doesn't lead the list."""
        return self.flaky_commits / (self.commits + 10)

    @property
    def flake_rate(self) -> float:
        return self.flaky_commits / self.commits


def job_id(target: Target) -> str:
    """Return the id under which a job's history is kept. It is the same on a pull request and on the base branch."""
    return f"{target.file}:{target.name}:{target.twin}" + (f":{target.stage}" if target.stage else "")


def origin_of_run(run: Run, repo_id: int) -> Origin:
    own = run.head_repo_id == repo_id
    pushed_to = run.branch if own and run.event in BRANCH_EVENTS else ""
    return Origin(f"{run.head_repo_id}:{run.branch}", "" if own else run.head_owner or "?", run.actor, pushed_to)


def origin_of_pull(pull: Pull) -> Origin:
    return Origin(f"{pull.head_repo_id}:{pull.branch}", (pull.head_owner or "?") if pull.from_fork else "", pull.author)


def origin_of_branch(repo_id: int, branch: str) -> Origin:
    return Origin(f"{repo_id}:{branch}", pushed_to=branch)


def is_conclusive(build: Build) -> bool:
    """Whether a build's result belongs in its job's history: it passed, or failed in its own right.

    A downstream failure is neither a failure of the job's own nor, once the jobs that it needs pass, a flake.
    A build with other arguments doesn't count either, since it may have left out the test that fails.
    """
    ended = build.result.broke or build.result is Result.PASSED
    return bool(build.sha) and not build.follows and not build.args and ended


def title_of(job: Job) -> str:
    within = job.run.workflow if job.run and not job.target.whole_run else job.target.pipeline
    return " / ".join(filter(None, (within, job.target.stage, job.target.name)))


def outcome_of(job: Job, build: Build, origin: Origin, now: float) -> Outcome:
    first = next((other for other in job.builds if other.sha == build.sha and is_conclusive(other)), build)
    first_at = job.run.created_at if job.run else first.started_at or now
    times = first_at, build.started_at or now, build.seconds or 0
    outcome = Outcome(build.ref, title_of(job), build.sha, origin, build.result, *times, build.attempt, build.url)
    return replace(
        outcome, base=build.base, base_branch=job.run.base if job.run else "", source=source_of(job.target, build)
    )


def with_failure(outcome: Outcome, failure: Failure) -> Outcome:
    tests = tuple(dict.fromkeys(fault.title for fault in failure.faults if fault.is_test))
    return replace(
        outcome,
        signature=failure.signature,
        faults=tuple(name for fault in failure.faults for name in fault.ids),
        tests=tests if len(tests) <= MAX_NAMED_TESTS else (),
        test_ids=tuple(map(identity.stored_id, tests)) if len(tests) > MAX_NAMED_TESTS else (),
        fingerprint=failure.fingerprint,
        never_ran=failure.never_ran,
        seconds=0 if failure.never_ran else outcome.seconds,
        headline=headline_of(failure, failure.faults[0]) if failure.faults else "",
    )


def headline_of(failure: Failure, fault: Fault) -> str:
    words = dict.fromkeys(filter(None, (fault.title, find_key_line(failure, fault))))
    return shortened(": ".join(words), MAX_TEXT)


def went_away(builds: Sequence[Build]) -> list[Build]:
    """Return the failed builds after which a build of the very same code passed."""
    return [
        build
        for index, build in enumerate(builds)
        if build.result.broke
        and any(
            later.result is Result.PASSED and (later.sha, later.base) == (build.sha, build.base)
            for later in builds[index + 1 :]
        )
    ]


def flakes_in(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Return a job's failures that `repeat` caught or that a pass of the same code followed, oldest first."""
    ordered = _in_order(outcomes)
    last_pass = {
        (outcome.sha, outcome.base): index for index, outcome in enumerate(ordered) if outcome.result is Result.PASSED
    }
    failures = (
        (index, outcome) for index, outcome in enumerate(ordered) if outcome.result.broke and not outcome.never_ran
    )
    return [
        outcome
        for index, outcome in failures
        if outcome.caught or index < last_pass.get((outcome.sha, outcome.base), 0)
    ]


def _in_order(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=lambda outcome: (outcome.at, outcome.attempt))


def summarize(outcomes: Iterable[Outcome]) -> JobRecord:
    """Sum up a job's history. There must be at least one outcome."""
    ordered = _in_order(outcomes)
    flakes = flakes_in(ordered)
    return JobRecord(
        title=ordered[-1].title,
        commits=len({outcome.sha for outcome in ordered}),
        flaky_commits=len({outcome.sha for outcome in flakes}),
        rerun_seconds=sum(outcome.seconds for outcome in ordered if outcome.attempt > 1),
        recent=tuple(ordered),
        commonest_flake=commonest(flakes),
        last_flake=flakes[-1] if flakes else None,
    )


def commonest(failures: Sequence[Outcome]) -> Outcome | None:
    """Return the latest of the failures that have the most frequent signature."""
    counts = Counter(outcome.signature for outcome in failures if outcome.signature)
    named = (outcome for outcome in failures if outcome.signature)
    return max(named, key=lambda outcome: (counts[outcome.signature], outcome.at), default=None)
