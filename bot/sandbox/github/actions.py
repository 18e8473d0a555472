"""Workflow runs and their jobs: attempts, dependencies, approval and cancelling."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

from bot.sandbox.github import shapes
from bot.sandbox.github.artifacts import Artifact
from bot.sandbox.github.base import Refusal, atomic
from bot.sandbox.github.checks import Check
from bot.sandbox.github.workflows import Workflow

if TYPE_CHECKING:
    from bot.sandbox.github.repos import Repo

Log = str | bytes | Callable[[], Iterable[bytes]]
FAILED = ("failure", "timed_out")
RERUN_WINDOW = 30 * 24 * 3600
MAX_RERUNS = 50


@dataclass
class Trigger:
    event: str
    actor: str
    source: Repo
    branch: str
    sha: str
    title: str
    label: str | None = None
    needs_approval: bool = False
    inputs: dict[str, str] = field(default_factory=dict)
    files: Sequence[str] | None = None  # the changed files, which a path filter is matched against
    labels: Sequence[str] = ()  # the pull request's labels at the time of the event
    action: str = ""
    base: str = ""  # what a branch filter is matched against
    deleted: Collection[str] = ()  # the files that the pull request deletes


class Job(Check):
    """One attempt at a job. It is also a check run, with the same id."""

    def __init__(self, run: Run, name: str, started_at: int) -> None:
        super().__init__(run.gh.next_id(), name, "github-actions", run.head_sha, run.suite_id, started_at, "queued")
        self.gh, self.run, self.attempt = run.gh, run, run.attempt
        self.created_at = run.gh.now()
        self.log: Log | None = ""  # None if no runner took the job
        self.annotations: list[str] = []
        self.artifacts: list[Artifact] = []
        self.later_steps: Sequence[str] = ()  # the names of the steps after the main one, which a failure skips
        self.stuck = False
        self.executed = False  # stays False if it is copied, skipped, or cancelled before its turn
        self.attempt_began = run.started_at

    @atomic
    def start(self) -> None:
        if self.status in ("queued", "waiting"):
            self.status, self.started_at = "in_progress", max(self.started_at, self.gh.now())
            self.run.begin()
            self.announce()

    @atomic
    def upload(self, name: str, files: Mapping[str, str | bytes] | bytes) -> Artifact:
        """Upload files as a zip archive, or bytes as they are, before `finish`. The log will tell of it."""
        artifact = Artifact(self.gh.next_id(), name, files)
        self.artifacts.append(artifact)
        self.run.repo.artifacts[artifact.id] = artifact
        return artifact

    @atomic
    def finish(self, conclusion: str = "success", seconds: int = 60, log: Log = "") -> None:
        if self.status == "completed":
            raise ValueError(f"{self.name!r} has already finished")
        self.start()
        self.log = _with_uploads(log, "".join(artifact.log for artifact in self.artifacts), conclusion in FAILED)
        self.end(conclusion, self.started_at + int(seconds))
        if conclusion in (*FAILED, "cancelled"):
            self.run.fail_fast(self)
        self.run.advance()

    @atomic
    def time_out(self, minutes: int = 30, log: str = "") -> None:
        """End the job as `timeout-minutes` does: it is cancelled, and only an annotation says why."""
        self.annotations.append(f"The job has exceeded the maximum execution time of {minutes}m0s")
        self.finish("cancelled", minutes * 60, f"{log}##[error]The operation was canceled.\n")

    @atomic
    def never_start(self, annotation: str, conclusion: str = "failure", has_log: bool = False) -> None:
        """End the job with no runner having taken it. Only an annotation says why: a log has just the wait."""
        waiting = "Requested labels: ubuntu-latest\nWaiting for a runner to pick up this job...\n"
        self.log, self.executed = waiting if has_log else None, False
        self.annotations.append(annotation)
        self.end(conclusion, self.started_at + 2)
        self.run.fail_fast(self)
        self.run.advance()

    @atomic
    def get_stuck(self, conclusion: str = "failure") -> None:
        """Finish the job and let its run go on, while the API shows it in progress for good."""
        self.stuck = True
        self.finish(conclusion)

    @atomic
    def await_reviewer(self) -> None:
        """Make the job wait for a person to approve its environment. `start` stands for that approval."""
        self.status = self.run.status = "waiting"

    def end(self, conclusion: str | None, at: int | None) -> None:
        self.status, self.conclusion, self.completed_at = "completed", conclusion, at
        if not self.stuck:
            self.announce()

    def announce(self) -> None:
        repo, sender = self.run.repo, self.run.triggering_actor
        self.gh.emit("workflow_job", repo, sender, lambda: {"action": self.status, "workflow_job": shapes.job(self)})
        if self.status != "in_progress":
            repo.checks.announce("created" if self.status == "queued" else "completed", self)


def _with_uploads(log: Log, uploads: str, failed: bool) -> Log:
    if not uploads:
        return log
    if isinstance(log, str) and "##[" not in log:  # bare output becomes a step, now that another follows it
        ending = "\n##[error]Process completed with exit code 1." if failed else ""
        log = f"##[group]Run ./test\nshell: sh\n##[endgroup]\n{log}{ending}"
    if callable(log):
        return lambda: chain(log(), [uploads.encode()])
    return log + uploads if isinstance(log, str) else log + uploads.encode()


class Run:
    def __init__(self, repo: Repo, workflow: Workflow, trigger: Trigger) -> None:
        self.gh, self.repo, self.workflow, self.trigger = repo.gh, repo, workflow, trigger
        self.id, self.suite_id = self.gh.next_id(), self.gh.next_id()
        self.name, self.event, self.head_sha, self.inputs = workflow.name, trigger.event, trigger.sha, trigger.inputs
        self.title = (workflow.run_name or "").format_map(defaultdict(str, self.inputs)).strip() or trigger.title
        workflow.run_count += 1
        self.number, self.attempt = workflow.run_count, 1
        self.actor = self.triggering_actor = self.gh.account(trigger.actor).login
        self.created_at = self.updated_at = self.started_at = self.gh.now()
        self.status = "queued"
        self.conclusion: str | None = None
        self.cancel_requested_by: str | None = None
        self.foreign_pulls: list[int] = []  # pull requests in other repositories, from a branch of the same name
        self.all_jobs: list[Job] = []
        self._current: dict[str, Job] = {}
        self._newest: dict[str, Job] = {}  # across attempts
        repo.runs.append(self)
        repo.runs_by_id[self.id] = self
        repo.runs_by_sha.setdefault(self.head_sha, []).append(self)
        if trigger.needs_approval:
            self.status, self.conclusion = "completed", "action_required"
        self._announce("requested")
        if workflow.forbidden:
            self._conclude("startup_failure")
        self.advance()

    def __repr__(self) -> str:
        return f"<Run {self.name!r} {self.event} attempt {self.attempt}: {self.conclusion or self.status}>"

    @property
    def jobs(self) -> list[Job]:
        with self.gh.lock:
            return list(self._current.values())

    @atomic
    def job(self, name: str) -> Job:
        return self._current[name]

    @atomic
    def executions(self, name: str) -> int:
        return sum(job.executed for job in self.all_jobs if job.name == name)

    @atomic
    def finish(self, failed: Collection[str] = (), seconds: int = 60, log: Log = "") -> None:
        failed = [failed] if isinstance(failed, str) else failed
        while unfinished := [job for job in self.jobs if job.status != "completed"]:
            for job in unfinished:
                if job.status != "completed":  # fail-fast may have ended it meanwhile
                    shut = job.name in self.workflow.gates and self._needed(job.name) - {"success", "skipped"}
                    job.finish("failure" if job.name in failed or shut else "success", seconds, log)

    @atomic
    def approve(self) -> None:
        if self.conclusion != "action_required":
            raise Refusal(403, "This workflow run is not waiting for approval")
        if self.trigger.source is self.repo:
            raise Refusal(403, "This run is not from a fork pull request")
        self.status, self.conclusion = "queued", None
        self._announce("requested")
        self.advance()

    @atomic
    def expire(self, conclusion: str = "failure") -> None:
        """End a run that went unapproved for 30 days, or until its pull request was closed. It lists no jobs."""
        if self.conclusion != "action_required":
            raise ValueError("only a held run expires")
        self._conclude(conclusion)

    @atomic
    def delete(self) -> None:
        """Remove the run, as a person or the end of its retention does. No webhook reports that."""
        self.repo.runs.remove(self)
        self.repo.runs_by_sha[self.head_sha].remove(self)
        del self.repo.runs_by_id[self.id]
        for job in self.all_jobs:
            del self.repo.jobs[job.id]

    @atomic
    def request_cancel(self, by: str) -> None:
        if self.status == "completed":
            raise Refusal(409, "Cannot cancel a workflow run that is completed.")
        self.cancel_requested_by = by

    @atomic
    def cancel(self, by: str | None = None, force: bool = False) -> None:
        """Cancel the run. Without `by`, carry out the cancel that the API accepted earlier."""
        self.request_cancel(by or self.cancel_requested_by or self.actor)
        self._stop(f"The run was canceled by @{self.cancel_requested_by}.", force)

    @atomic
    def supersede(self) -> None:
        """Cancel the run because another has entered its concurrency group."""
        self._stop(f"Canceling since a higher priority waiting request for {self.name}-{self.trigger.branch} exists")

    def _stop(self, annotation: str, force: bool = False) -> None:
        surviving = () if force else self.workflow.outlive_cancel
        for name in (name for name in self.workflow.jobs if name not in surviving):
            self._cancel(self._current.get(name) or self._add(name), annotation)
        if surviving:
            self.advance()
        else:
            self._conclude("cancelled")

    def _cancel(self, job: Job, annotation: str) -> None:
        if job.status != "completed":
            job.annotations.append(annotation)
            job.end("cancelled", max(job.started_at, self.gh.now()))

    def fail_fast(self, failed: Job) -> None:
        legs = self.workflow.fail_fast
        if failed.name in legs and failed.name not in self.workflow.may_fail:
            for job in (job for job in self.jobs if job.name in legs):
                self._cancel(job, f'The strategy configuration was canceled because "{failed.name}" failed')

    @atomic
    def rerun(self, by: str = "maintainer", jobs: Iterable[str] | None = None) -> None:
        """Start a new attempt of every job, or of `jobs` and their dependents."""
        again = self.workflow.with_dependents(self.workflow.jobs if jobs is None else jobs)
        if self.status != "completed":
            raise Refusal(403, "This workflow is already running")
        if self.gh.now() - self.created_at > RERUN_WINDOW:
            raise Refusal(403, "Unable to retry this workflow run because it was created over a month ago")
        if not again:
            raise Refusal(403, "This workflow run cannot be retried")
        untouched = [job for job in self.jobs if job.name not in again]
        if jobs is None:  # a full re-run makes the earlier artifacts unreachable
            for artifact in (artifact for job in self.all_jobs for artifact in job.artifacts):
                self.repo.artifacts.pop(artifact.id, None)
        self.attempt += 1
        self.status, self.conclusion, self.cancel_requested_by, self._current = "queued", None, None, {}
        self.triggering_actor = self.gh.account(by).login
        self.started_at = self.updated_at = self.gh.now()
        if self.attempt > MAX_RERUNS + 1:
            self._conclude("startup_failure")
            return
        for old in untouched:
            copy = self._add(old.name, old.started_at)
            copy.log, copy.annotations, copy.stuck = old.log, old.annotations, old.stuck
            copy.later_steps = old.later_steps
            copy.end(old.conclusion, old.completed_at)
        self.advance()

    def begin(self) -> None:
        if self.status in ("queued", "waiting"):
            self.status = "in_progress"
            self._announce("in_progress")

    def advance(self) -> None:
        """Queue or skip the jobs whose needs have ended, and end the run once all its jobs have."""
        if self.status == "completed":
            return
        self.updated_at = self.gh.now()
        while ready := [name for name in self.workflow.jobs if name not in self._current and self._needs_ended(name)]:
            for name in ready:
                self._queue_or_skip(name)
        conclusions = {self._counts_as(job) for job in self._current.values()}
        if conclusions.intersection(FAILED) and None not in conclusions:
            self._conclude("failure")
        elif None not in conclusions:
            self._conclude(next((c for c in ("cancelled", "success", "skipped") if c in conclusions), "success"))

    def _counts_as(self, job: Job) -> str | None:
        return "success" if job.conclusion in FAILED and job.name in self.workflow.may_fail else job.conclusion

    def _needed(self, name: str) -> set[str | None]:
        return {self._counts_as(self._current[need]) for need in self.workflow.needs.get(name, ())}

    def _needs_ended(self, name: str) -> bool:
        needs = self.workflow.needs.get(name, ())
        return all(need in self._current and self._current[need].status == "completed" for need in needs)

    def _queue_or_skip(self, name: str) -> None:
        job = self._add(name)
        other_label = self.workflow.label and self.trigger.label not in (None, self.workflow.label)
        on, new = self.workflow.if_label_is_on.get(name), self.workflow.if_label_is_new.get(name)
        lacks_label = (on and on not in self.trigger.labels) or (new and new != self.trigger.label)
        unmet = self._needed(name) - {"success"} and name not in (*self.workflow.gates, *self.workflow.outlive_cancel)
        if other_label or lacks_label or unmet or name in self.workflow.skips:
            job.end("skipped", job.started_at)
        else:
            job.executed = True
            job.announce()

    def _add(self, name: str, started_at: int | None = None) -> Job:
        if started_at is None:
            previous = self._newest.get(name)  # no real job starts twice within a second
            started_at = max(self.gh.now(), previous.started_at + 1 if previous else 0)
        job = Job(self, name, started_at)
        self._current[name] = self._newest[name] = self.repo.jobs[job.id] = job
        self.all_jobs.append(job)
        return job

    def _conclude(self, conclusion: str) -> None:
        self.status, self.conclusion = "completed", conclusion
        self._announce("completed")

    def _announce(self, action: str) -> None:
        self.updated_at = self.gh.now()
        self.gh.emit(
            "workflow_run", self.repo, self.triggering_actor, lambda: {"action": action, **shapes.run_event(self)}
        )
