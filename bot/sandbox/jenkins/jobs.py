"""Multibranch projects, their jobs, plain jobs, and a build's way from the queue to a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from bot.sandbox.github import Pull, Repo
from bot.sandbox.jenkins import junit

if TYPE_CHECKING:
    from bot.sandbox.jenkins.service import Jenkins

Log = str | bytes | Callable[[], Iterable[bytes]]
# Each parameter's default, which also gives its type. True stands for a single boolean parameter.
Parameters = bool | Mapping[str, str | bool]
RESULTS = ("SUCCESS", "UNSTABLE", "FAILURE", "NOT_BUILT", "ABORTED")  # best first
STATES = {"SUCCESS": "success", "UNSTABLE": "failure"}  # GitHub is told "error" for the rest


class Project:
    def __init__(
        self, jenkins: Jenkins, path: str, repo: Repo, suffixes: Sequence[str], parameters: Parameters, statuses: bool
    ) -> None:
        self.jenkins, self.path, self.repo = jenkins, path, repo
        self.suffixes, self.parameters, self.statuses = suffixes, parameters, statuses
        self.url = jenkins.url + "".join(f"/job/{quote(name)}" for name in path.split("/")) + "/"
        self.jobs: dict[str, Job] = {}

    def discover(self, pull: Pull) -> Job:
        """Create the pull request's jobs, as a scan does, but build nothing."""
        with self.jenkins.lock:
            for suffix in self.suffixes:
                name = f"PR-{pull.number}{suffix}"
                self.jobs.setdefault(name, Job(self, name, pull))
            return self.job(pull)

    def job(self, pull: Pull) -> Job:
        return self.jobs[f"PR-{pull.number}{self.suffixes[-1]}"]

    def branch(self, name: str) -> Job:
        encoded = name.replace("%", "%25").replace("/", "%2F")  # a job's name cannot hold a slash
        with self.jenkins.lock:
            return self.jobs.setdefault(encoded, Job(self, encoded, name))


class Job:
    def __init__(self, project: Project, name: str, source: Pull | str) -> None:
        self.jenkins, self.project, self.name, self.source = project.jenkins, project, name, source
        self.url = f"{project.url}job/{quote(name)}/"
        self.disabled = False
        self.parameters = project.parameters
        self.waiting: list[QueueItem] = []
        self.builds: list[Build] = []
        self.requests = 0

    @property
    def full_name(self) -> str:
        return f"{self.project.path}/{self.name}"

    def commit_for(self, item: QueueItem) -> str:
        return self.tip

    @property
    def tip(self) -> str:
        return self.source.head if isinstance(self.source, Pull) else self.project.repo.branches[self.source]

    @property
    def queued(self) -> QueueItem | None:
        return next(iter(self.waiting), None)

    @property
    def defaults(self) -> Mapping[str, str | bool]:
        return {"CLEAN": False} if self.parameters is True else self.parameters or {}

    def values(self, given: Mapping[str, str]) -> dict[str, str | bool]:
        """Return the defaults, overridden by `given`. Jenkins silently drops a parameter that isn't declared."""
        values = dict(self.defaults)
        for name in values.keys() & given.keys():
            values[name] = given[name].lower() == "true" if isinstance(values[name], bool) else given[name]
        return values

    def waiting_with(self, given: Mapping[str, str]) -> QueueItem | None:
        return next((item for item in self.waiting if item.values == self.values(given)), None)

    def trigger(self, by: str | None = None, given: Mapping[str, str] | None = None) -> QueueItem:
        """Queue a build, unless one with the same parameters is waiting. With no `by`, a branch event caused it."""
        with self.jenkins.lock:
            if (item := self.waiting_with(given or {})) is None:
                item = QueueItem(len(self.jenkins.queue) + 1, self, by, self.jenkins.clock(), self.values(given or {}))
                self.jenkins.queue[item.id] = item
                self.waiting.append(item)
                self.report(self.tip, "pending", self.url)
            return item

    def start(self, checkout: bool = True, item: QueueItem | None = None) -> Build:
        with self.jenkins.lock:
            item = item or self.queued or self.trigger()
            item.leave()
            item.build = build = Build(item, len(self.builds) + 1)
            self.builds.append(build)
            if checkout:
                build.checkout()
            return build

    def run(self, result: str = "SUCCESS", seconds: float = 60, log: Log = "") -> Build:
        with self.jenkins.lock:
            build = self.start()
            build.finish(result, seconds, log)
            return build

    def report(self, sha: str, state: str, url: str) -> None:
        if self.project.statuses:
            repo, context = self.project.repo, f"ci/jenkins/{self.project.path}"
            with repo.gh.lock:
                repo.checks.set_status(sha, context, state, "jenkins", None, f"{url}display/redirect")


class PlainJob(Job):
    """One job for every branch. It tells GitHub nothing, and builds `main` unless a parameter names a commit."""

    def __init__(self, jenkins: Jenkins, path: str, repo: Repo, parameters: Mapping[str, str | bool]) -> None:
        super().__init__(
            Project(jenkins, path, repo, (), parameters, False), path.rpartition("/")[2], repo.default_branch
        )
        self.url = self.project.url

    @property
    def full_name(self) -> str:
        return self.project.path

    def commit_for(self, item: QueueItem) -> str:
        return next((str(value) for value in item.values.values() if value in self.project.repo.commits), self.tip)


@dataclass(eq=False)
class QueueItem:
    id: int
    job: Job = field(repr=False)
    by: str | None
    since: float
    values: Mapping[str, str | bool]
    why: str = "Waiting for next available executor"
    stuck: bool = False
    left_at: float | None = None
    build: Build | None = None  # still None after leaving if it was cancelled

    @property
    def url(self) -> str:
        return f"{self.job.jenkins.url}/queue/item/{self.id}/"

    def leave(self) -> None:
        self.left_at = self.job.jenkins.clock()
        self.job.waiting.remove(self)


class Build:
    def __init__(self, item: QueueItem, number: int) -> None:
        self.jenkins, self.job, self.item, self.number = item.job.jenkins, item.job, item, number
        self.test_report: dict[str, Any] | None = None
        self.url = f"{self.job.url}{number}/"
        self.started_at = self.jenkins.clock()
        self.seconds = 0.0
        self.sha: str | None = None
        self.result: str | None = None
        self.building = self.in_progress = True
        self.base: str | None = None
        self.aborted_by: str | None = None
        self.interruption: tuple[str, str] | None = None  # the class and description of a cause that is no person
        self.catches_stop = False  # as a Pipeline can, with `catchError` or a long `post`
        self.log: Log = ""

    def checkout(self) -> None:
        """Check out the tip as it is now, whatever it was when the build was asked for."""
        with self.jenkins.lock:
            self.sha = self.job.commit_for(self.item)
            if isinstance(self.job.source, Pull):
                self.base = self.job.project.repo.branches[self.job.source.base]
            self.job.report(self.sha, "pending", self.url)

    def time_out(self, log: Log = "") -> None:
        self.interruption = "workflow.steps.TimeoutStepExecution$ExceededTimeout", "Timeout has been exceeded"
        self.finish("ABORTED", 3600, log)

    def lose_agent(self, log: Log = "") -> None:
        self.interruption = "workflow.support.steps.ExecutorStepExecution$RemovedNodeCause", "Agent was removed"
        self.finish("ABORTED", 60, log)

    def publish(self, *reports: str | bytes, matrix: bool = False, old_plugin: bool = False) -> None:
        """Record JUnit XML, as the `junit` step does. In a matrix build, each file is one configuration's."""
        self.test_report = junit.aggregated(reports, old_plugin) if matrix else junit.result(reports, old_plugin)

    def finish(self, result: str = "SUCCESS", seconds: float = 60, log: Log = "") -> None:
        """End the build. A result that was set while it ran can only get worse."""
        with self.jenkins.lock:
            if not self.in_progress:
                raise ValueError(f"build {self.number} of {self.job.name} has already finished")
            self.result = max(result, self.result or result, key=RESULTS.index)
            self.seconds, self.log = seconds, log
            self.building = self.in_progress = False
            if self.sha:
                self.job.report(self.sha, STATES.get(self.result, "error"), self.url)

    def abort(self, by: str) -> None:
        with self.jenkins.lock:
            if self.building:
                self.aborted_by = by
                self.finish("ABORTED", self.jenkins.clock() - self.started_at, f"Aborted by {by}\nFinished: ABORTED\n")
