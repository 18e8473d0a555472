"""A build's way from the queue to a result, and back again when it is retried."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.sandbox.azure.base import SERVICE
from bot.sandbox.azure.logs import Logs
from bot.sandbox.azure.stages import PASSED, Job, StageRun, worst

if TYPE_CHECKING:
    from bot.sandbox.azure.pipelines import Pipeline

CONCLUSIONS = {"succeeded": "success", "succeededWithIssues": "neutral", "canceled": "cancelled"}


@dataclass
class Order:
    """What a build was queued with."""

    ref: str
    version: str
    reason: str
    by: str
    trigger_info: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    template_parameters: Mapping[str, str] = field(default_factory=dict)


class Build:
    def __init__(self, pipeline: Pipeline, id: int, order: Order) -> None:
        self.azure, self.pipeline, self.id, self.order = pipeline.azure, pipeline, id, order
        self.template_parameters = dict(order.template_parameters)
        # The commit that the build was queued for, whatever triggerInfo claims. A job may check out another.
        parents = self.azure.merges.get(order.version)
        self.head = parents[1] if parents else order.version
        self.status = "notStarted"
        self.result: str | None = None
        self.queued_at = self.changed_at = self.azure.clock()
        self.changed_by = order.by
        self.started_at: float | None = None
        self.finished_at: float | None = None
        self.logs: Logs = {}
        self.stages = [StageRun(self, plan) for plan in pipeline.stages]

    @property
    def unfinished(self) -> bool:
        return self.status != "completed"

    @property
    def jobs(self) -> list[Job]:
        return [job for stage in self.stages for job in stage.jobs]

    @property
    def now(self) -> float:
        """The build's own time. It can be ahead of the clock, which doesn't move while a job takes its seconds."""
        return max([self.azure.clock(), *(each.finished_at or 0 for job in self.jobs for each in (*job.earlier, job))])

    def job(self, name: str, stage: str | None = None) -> Job:
        """Return a job's latest attempt. `stage` is needed only where two stages have a job of this name."""
        with self.azure.lock:
            (job,) = (job for job in self.jobs if job.name == name and stage in (None, job.stage.plan.name))
            return job

    def executions(self, name: str, stage: str | None = None) -> int:
        with self.azure.lock:
            job = self.job(name, stage)
            return sum(each.started_at is not None for each in (*job.earlier, job))

    def start(self) -> None:
        with self.azure.lock:
            if self.status == "notStarted":
                self._change("inProgress", SERVICE)
                self.advance()

    def finish(self, failed: Collection[str] = (), seconds: float = 60, log: str = "") -> None:
        with self.azure.lock:
            if unknown := set(failed) - {job.name for job in self.jobs}:
                raise ValueError(f"no such jobs: {sorted(unknown)}")
            self.start()
            if self.status == "cancelling":
                self.stop()
            while job := next((job for job in self.jobs if job.state == "inProgress"), None):
                if job.name in failed:
                    job.finish("failed", seconds, log)
                else:
                    job.finish("succeeded", seconds)

    def cancel(self, by: str) -> None:
        with self.azure.lock:
            if self.unfinished:
                self.ask_to_stop(by)
                self.stop()

    def ask_to_stop(self, by: str) -> None:
        self._change("cancelling", by)

    def stop(self) -> None:
        now = self.now
        for stage in self.stages:
            stage.stop(now)
        self._complete("canceled", self.changed_by)

    def retry(self, stages: Collection[StageRun], by: str, everything: bool = False) -> None:
        for stage in stages:
            if stage.state == "completed" and (everything or stage.result not in PASSED):
                stage.reopen(everything)
        if not self.unfinished and any(job.state == "pending" for job in self.jobs):
            self.result = self.finished_at = None
            self._change("inProgress", by)
            self.report(None, None)
        self.advance()

    def advance(self) -> None:
        """Begin or skip each stage that has nothing left to wait for, and end the build after the last."""
        if self.status == "cancelling":
            self.stop()
        if self.status != "inProgress":
            return
        if self.started_at is None:
            self.started_at = self.azure.clock()
        while stage := next((stage for stage in self.stages if stage.ready), None):
            stage.begin_or_skip(self.now)
        if all(stage.state == "completed" for stage in self.stages):
            self._complete(worst(stage.result for stage in self.stages), SERVICE)

    @property
    def project_url(self) -> str:
        """Return the project's URL. Azure's links name it by its id, even if it was asked for by name."""
        return f"{self.azure.origin}/acme/{self.azure.project_id}"

    @property
    def page(self) -> str:
        return f"{self.project_url}/_build/results?buildId={self.id}"

    def report(self, job: Job | None, result: str | None) -> None:
        """Tell GitHub about a job, or with no job about the whole build."""
        if self.pipeline.checks:
            name, repo = self.pipeline.name, self.pipeline.repo
            if job:
                name += " (" + f"{job.stage.plan.name} {job.name}".lstrip() + ")"
            conclusion = result and CONCLUSIONS.get(result, "failure")
            url = self.page + (f"&view=logs&jobId={job.id}" if job else "")
            with repo.gh.lock:
                repo.checks.set_check(self.head, name, conclusion, "azure-pipelines", url)

    def _change(self, status: str, by: str) -> None:
        self.status, self.changed_by, self.changed_at = status, by, self.azure.clock()

    def _complete(self, result: str, by: str) -> None:
        self._change("completed", by)
        self.result = "partiallySucceeded" if result == "succeededWithIssues" else result
        self.finished_at = self.now
        self.report(None, result)
