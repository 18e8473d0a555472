"""Stages as a pipeline declares them, and as they run in one build."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.sandbox.azure import logs
from bot.sandbox.azure.base import guid

if TYPE_CHECKING:
    from bot.sandbox.azure.builds import Build

PASSED = ("succeeded", "succeededWithIssues")


@dataclass(frozen=True)
class Stage:
    name: str  # empty for a pipeline that has only jobs
    jobs: Sequence[str]
    after: Collection[str] = ()
    may_fail: Collection[str] = ()  # continueOnError
    needs_approval: bool = False  # it deploys to an environment that has an approval check


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name) or "__default"


def worst(results: Iterable[str | None]) -> str:
    seen = {"failed" if result == "abandoned" else result for result in results}
    return next(
        (each for each in ("canceled", "failed", "succeededWithIssues", "succeeded") if each in seen), "skipped"
    )


class Job:
    """One attempt at a job. It has no start time while its stage waits, nor ever if the stage is skipped."""

    def __init__(self, stage: StageRun, name: str, earlier: Sequence[Job] = ()) -> None:
        self.stage, self.build, self.name, self.earlier = stage, stage.build, name, earlier
        self.attempt = len(earlier) + 1
        self.id = guid(stage.id, name, self.attempt)
        self.state = "pending"
        self.result: str | None = None
        self.started_at: float | None = None
        self.finished_at: float | None = None
        self.tasks: list[logs.Task] = []
        self.later_steps: Sequence[str] = ()  # the names of the tasks after the main one, which a failure skips
        self.log_id: int | None = None
        self.commit: str | None = None
        self.issue: str | None = None  # Azure's message on why the job ended

    def begin(self, at: float) -> None:
        self.state, self.started_at = "inProgress", at
        self.commit = self.build.pipeline.checks_out(self.build.order)
        self.build.report(self, None)

    def finish(self, result: str = "succeeded", seconds: float = 60, log: str = "") -> None:
        with self.build.azure.lock:
            self.build.start()
            if self.state != "inProgress" or self.started_at is None:
                raise ValueError(f"{self.name} is {self.state}, so it can't finish")
            self.end(result, self.started_at + seconds, log)
            self.build.advance()

    def time_out(self, minutes: int = 60) -> None:
        self.issue = f"The job running on agent Hosted Agent ran longer than the maximum time of {minutes} minutes."
        self.finish("canceled", minutes * 60)

    def lose_agent(self, result: str = "canceled") -> None:
        """End the job with no log, as when its agent is lost. Azure may also call that abandoned or failed."""
        self.issue = "We stopped hearing from agent Hosted Agent. Verify the agent machine is running."
        self.finish(result)
        self.tasks, self.log_id = [], None

    def end(self, result: str, at: float, log: str = "") -> None:
        forgiven = result == "failed" and self.name in self.stage.plan.may_fail
        self.state, self.result, self.finished_at = "completed", "succeededWithIssues" if forgiven else result, at
        if self.started_at is not None:
            self.tasks = logs.tasks(self.build.logs, result, self.started_at, at, log, self.later_steps)
            self.log_id = logs.join(self.build.logs, self.name, self.tasks)
            self.build.report(self, self.result)

    def next_attempt(self) -> Job:
        return Job(self.stage, self.name, [*self.earlier, self])


class StageRun:
    def __init__(self, build: Build, plan: Stage) -> None:
        self.build, self.plan = build, plan
        self.identifier = identifier(plan.name)
        self.id: str = guid(build.id, plan.name)
        self.attempt = 1
        self.approved = False
        self.jobs = [Job(self, name) for name in plan.jobs]  # the latest attempts

    @property
    def state(self) -> str:
        states = {job.state for job in self.jobs}
        return states.pop() if len(states) == 1 else "inProgress"

    @property
    def result(self) -> str | None:
        return worst(job.result for job in self.jobs) if self.state == "completed" else None

    @property
    def needs(self) -> list[StageRun]:
        return [stage for stage in self.build.stages if stage.plan.name in self.plan.after]

    @property
    def ready(self) -> bool:
        waiting = any(job.state == "pending" for job in self.jobs)
        return waiting and all(stage.state == "completed" for stage in self.needs) and not self.awaits_approval

    @property
    def awaits_approval(self) -> bool:
        is_reached = self.build.status == "inProgress" and all(stage.result in PASSED for stage in self.needs)
        return self.plan.needs_approval and not self.approved and is_reached and self.state == "pending"

    def approve(self) -> None:
        with self.build.azure.lock:
            self.approved = True
            self.build.advance()

    def begin_or_skip(self, at: float) -> None:
        passed = all(stage.result in PASSED for stage in self.needs)
        for job in self.jobs:
            if job.state == "pending" and passed:
                job.begin(at)
            elif job.state == "pending":
                job.end("skipped", at)

    def stop(self, at: float) -> None:
        for job in self.jobs:
            if job.state != "completed":
                job.end("canceled", at)

    def reopen(self, everything: bool) -> None:
        """Make new attempts, here and in each stage that builds on this one's outcome."""
        self.jobs = [job.next_attempt() if everything or job.result not in PASSED else job for job in self.jobs]
        for stage in self.build.stages:
            if self in stage.needs and stage.state == "completed":
                stage.attempt += 1
                stage.reopen(everything=True)
