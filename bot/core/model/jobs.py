"""Jobs and their builds, in the same terms for every CI system."""

from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from urllib.parse import urlencode

from bot.core.model.systems import TRAITS, Traits

Args = tuple[tuple[str, str], ...]  # the arguments that differ from their defaults, sorted by name
MIRROR = "mirror"  # stands in for the event of a `push` run on a pull request's mirror
UNKNOWN_USER = "?"  # the value of `cancelled_by` when the CI system doesn't say who cancelled


class Result(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"
    UNAPPROVED = "awaits approval"

    @property
    def unfinished(self) -> bool:
        return self in (Result.QUEUED, Result.RUNNING)

    @property
    def broke(self) -> bool:
        """Whether the build failed or timed out, so that its log holds a cause. A cancelled build doesn't count."""
        return self in (Result.FAILED, Result.TIMED_OUT)

    @property
    def bad(self) -> bool:
        return self.broke or self is Result.CANCELLED


class Excuse(StrEnum):
    """Why a job's bad result may not count."""

    ALLOWED = auto()  # the workflow or pipeline lets the job fail
    PERHAPS_ALLOWED = auto()  # `continue-on-error` is an expression, so only the end of the run will tell
    SUPERSEDED = auto()  # a `push` run, cancelled in favour of the pull request's own run of that workflow
    NOT_STARTED = auto()  # GitHub refused to start a `pull_request_target` run, which no pull request can mend


class Block(Enum):
    """How a step stands to its pipeline's block steps, which a person must open."""

    CLOSED = auto()  # it is a closed block step, or waits behind one
    HOLDS_BUILD = auto()  # it is a closed block step, and its pipeline hasn't passed until that is opened
    OPEN = auto()  # it is a block step that has been opened


@dataclass(frozen=True)
class Build:
    """One execution of a job."""

    ref: str  # identifies the build within its CI system; empty until the system assigns an id
    result: Result
    number: int = 0  # the build number that people see; 0 until the CI system assigns one
    url: str = ""
    sha: str = ""  # empty until the CI system says which commit the build checked out
    attempt: int = 1
    started_at: float | None = None
    seconds: float | None = None
    cancelled_by: str = ""  # who cancelled it, unless that seems to have been the bot or the CI system itself
    detail: str = ""  # the CI system's own explanation of why the build is waiting
    run_id: int = 0  # set when the build represents a whole Actions run
    base: str = ""  # tells apart what the head was merged with: the base's commit or, for a label job, the merge commit
    follows: tuple[str, ...] = ()  # the upstream jobs that caused this build to fail, be cancelled or be skipped
    reached: bool = True  # false if the build was cancelled while it still waited for other jobs
    needs_review: bool = False  # the build waits for a person, for example to approve a deployment
    asked_at: float = 0  # when the Actions run's attempt, or the pipeline build, was requested
    inherited: bool = False  # may be a copy, under a new `ref`, of a build from an attempt that we didn't read
    args: Args = ()
    of_branch: bool = False  # triggered by a push to the branch, from which anyone can open a pull request
    own_attempt: int = 0  # how often the job itself has run; set where `attempt` counts the whole run's attempts
    public: bool = False  # the CI server says that anyone may read the build's log
    cancelled_at: float = 0  # a build can be cancelled before it starts, so `started_at` and `seconds` may not tell
    failed_fast: bool = False  # it failed on seeing the jobs in `follows` fail, though it doesn't need them
    cause: str = ""  # the CI system's own words for a timeout or a lost machine, which the log may lack
    triggered: str = ""  # for a step that only triggers another pipeline's build, that build

    @property
    def real(self) -> bool:
        """Whether the build says something about the job. A skipped or unreached build never replaces a result."""
        return self.reached and self.result is not Result.SKIPPED

    @property
    def was_stopped(self) -> bool:
        """Whether it gave up, or `fail-fast` cancelled it, for the jobs that it follows. Their re-run leaves it out."""
        return self.failed_fast or (self.result is Result.CANCELLED and self.reached and bool(self.follows))


def run_ref(run_id: int, attempt: int) -> str:
    return f"run-{run_id}-{attempt}"


def attempt_in(ref: str) -> int:
    """Return the attempt in what `run_ref` made."""
    return int(ref.rpartition("-")[2])


@dataclass(frozen=True)
class Run:
    """A GitHub Actions workflow run, at its latest attempt."""

    id: int
    number: int
    attempt: int
    workflow: str  # the workflow's display name
    file: str  # "ci.yml"
    event: str
    result: Result
    sha: str
    branch: str
    head_repo_id: int | None
    created_at: float
    url: str = ""
    actor: str = ""
    rerun_by: str = ""
    head_owner: str = ""
    title: str = ""
    pulls: tuple[int, ...] = ()  # open pull requests with this head; always empty for forks
    started_at: float | None = None
    seconds: float | None = None
    cancelled_by: str = ""  # who cancelled it, if not the bot; costs extra calls, so it is not always filled in
    workflow_id: int = 0
    needs_review: bool = False  # the run waits for a person to approve a deployment
    startup_failed: bool = False
    base: str = ""  # the base branch of `pulls`, if they have just one

    @property
    def changed_at(self) -> float:
        """When the latest attempt ended or, until then, began."""
        return (self.started_at or self.created_at) + (self.seconds or 0)

    def as_build(self) -> Build:
        return Build(
            run_ref(self.id, self.attempt),
            self.result,
            self.number,
            self.url,
            self.sha,
            self.attempt,
            self.started_at,
            self.seconds,
            self.cancelled_by,
            run_id=self.id,
            needs_review=self.needs_review,
        )


@dataclass(frozen=True)
class Argument:
    """The part of an argument's declaration in `runci.yml` that a `Target` stores."""

    name: str
    default: str | None  # None if CI is sent nothing when nobody gives a value
    counts: bool  # a build with any value of this argument still counts as the job's result


@dataclass(frozen=True)
class Target:
    """Where a job lives: enough to start and follow it, even after `runci.yml` changes."""

    system: str  # a key of TRAITS
    name: str  # for Actions, the job's own name, or the workflow's while its run lists no jobs
    file: str = ""  # the workflow file or, for a step, its pipeline's name in runci.yml
    event: str = ""
    run_id: int = 0
    twin: int = 0  # tells apart jobs with the same name, as when GitHub truncates long names to the same text
    whole_run: bool = False
    server: str = ""
    project: str = ""
    label: str = ""
    inputs: tuple[tuple[str, str], ...] = ()
    branch: str = ""  # set for a build of the base branch, after a merge
    stage: str = ""  # for a step, the pipeline stage that it is in
    declared: tuple[Argument, ...] = ()
    args: Args = ()
    on_base: bool = False  # dispatch on the pull request's base branch
    # For a leg of a dispatched run: its job's name in runci.yml, then any arguments that keep the run from counting
    dispatch: str = ""

    @property
    def traits(self) -> Traits:
        return TRAITS[self.system]

    @property
    def key(self) -> str:
        """The job's identifier, the same on every commit. Approvals store it, so its format can't change."""
        if not self.traits.discovered:
            return self.name
        within = self.stage or self.dispatch
        return f"{self.file}:{self.event}:{self.name}:{self.twin}" + (f":{within}" if within else "")

    @property
    def pipeline(self) -> str:
        """The key of the pipeline that this step belongs to; empty if the target is not a step."""
        return self.file if self.traits.level == "step" else ""

    @property
    def matrix(self) -> str:
        """The job's name without the values that GitHub appends for a leg of a matrix."""
        return self.name.partition(" (")[0]

    @property
    def variant(self) -> str:
        """The identifier of the job together with its arguments. With the default arguments, it equals `key`."""
        return f"{self.key}\n{urlencode(self.args)}" if self.args else self.key

    @property
    def values(self) -> dict[str, str]:
        """Every value that is sent to CI: the fixed inputs, the arguments' defaults and the given arguments."""
        defaults = {argument.name: argument.default for argument in self.declared if argument.default is not None}
        return dict(self.inputs) | defaults | dict(self.args)

    def name_with(self, args: Args) -> str:
        """Return the job's name, with the arguments if they keep a build from counting as its result."""
        return self.name if self.counts(args) else " ".join([self.name, *map("=".join, args)])

    def counts(self, args: Args) -> bool:
        """Whether a build with these arguments counts as the job's result."""
        return {name for name, _ in args} <= {argument.name for argument in self.declared if argument.counts}


@dataclass(frozen=True)
class Job:
    """A job and its builds on one commit."""

    target: Target
    title: str  # unique within the pull request, and accepted as a name in commands
    builds: tuple[Build, ...] = ()  # oldest first
    run: Run | None = None  # for Actions and label jobs
    ref: str = ""  # the id that the CI system needs to re-run the job; a step without one can't be re-run
    paths: tuple[str, ...] = ()
    problem: str = ""  # Markdown: why the CI system can't report the job's status
    problem_is_temporary: bool = False
    unreadable: bool = False  # because of the problem, there may be builds that we can't see
    excuse: Excuse | None = None
    part_of: str = ""  # the key of the runci.yml job that represents this job's whole run
    side_builds: tuple[Build, ...] = ()  # builds whose arguments keep them from counting as the job's result
    repeats: bool = False  # starting the job runs only code that CI has already run, and with no more rights
    reports_as: tuple[str, ...] = ()  # globs of the statuses and checks that the CI system posts for the job
    stale_until: float = 0  # set if the data is from an earlier read: when the CI system may be asked again
    deleted: bool = False  # GitHub no longer lists its run, and this is what we last saw
    block: Block | None = None

    @property
    def blocked(self) -> bool:
        """Whether it is a closed block step or waits behind one. `ref` is then that step's, if we can tell which."""
        return self.block in (Block.CLOSED, Block.HOLDS_BUILD)

    @property
    def needs_polls(self) -> bool:
        """Whether it can change with no webhook about the head: it is on a CI server, or has been dispatched."""
        return not self.run and bool(self.target.server or self.build)

    @property
    def can_rerun(self) -> bool:
        """Whether a re-run or a log can be had. If not, `problem` says why."""
        return not self.deleted and self.excuse is not Excuse.NOT_STARTED

    @property
    def build(self) -> Build | None:
        return self.builds[-1] if self.builds else None

    @property
    def result(self) -> Result | None:
        return self.builds[-1].result if self.builds else None

    @property
    def is_unbuilt(self) -> bool:
        """Whether the job is known to have no build on this commit, with any arguments."""
        return not (self.builds or self.side_builds or self.unreadable)

    @property
    def has_failed(self) -> bool:
        """Whether `failed` selects the job: its latest build broke or was cancelled, and it isn't superseded."""
        return bool(self.result and self.result.bad) and self.excuse is not Excuse.SUPERSEDED

    @property
    def workflow(self) -> str:
        """The display name of the job's workflow or pipeline; empty for a standalone job."""
        if self.target.traits.level != "job":
            return self.target.pipeline or self.title
        return self.run.workflow if self.run and self.target.traits.discovered else ""

    @property
    def mark(self) -> str:
        """The latest build's identifier. It includes the job's key, since two servers can use the same build id."""
        return f"{self.target.key}:{self.builds[-1].ref}"

    def with_args(self, args: Args) -> "Job":
        """Return the job with these arguments, keeping only the builds that ran with them."""
        if not (args or self.target.declared):
            return self
        builds = tuple(build for build in (*self.builds, *self.side_builds) if build.args == args)
        return replace(self, target=replace(self.target, args=args), builds=builds, side_builds=())

    def other_variants(self) -> list["Job"]:
        """Return the job once for each other set of arguments that it has been built with."""
        return [self.with_args(args) for args in dict.fromkeys(build.args for build in self.side_builds)]


@dataclass(frozen=True)
class Check:
    """A commit status or check run that some other service reports."""

    name: str
    result: Result
    url: str = ""

    def as_build(self) -> Build:
        return Build("", self.result, url=self.url)
