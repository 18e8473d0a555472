"""The fields that we read of Azure's answers, and what they mean."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import dropwhile

from pydantic import BaseModel, Field

from bot.core.model.jobs import UNKNOWN_USER, Build, Result
from bot.core.text import shortened
from bot.services.ci.pipelines import Step

MARKER = "runci.id"
UNNAMED = "__default"
MAX_CAUSE = 300
_LEVELS = ("Stage", "Phase", "Job")
_RESULTS = {
    # Only `continueOnError` gives the second and third, and Azure retries neither.
    **dict.fromkeys(("succeeded", "succeededWithIssues", "partiallySucceeded"), Result.PASSED),
    "canceled": Result.CANCELLED,
    "skipped": Result.SKIPPED,
}
_TIMED_OUT = re.compile(r"ran longer than the maximum time|exceeded the maximum|timed out", re.I)
_LOST_AGENT = re.compile(r"stopped hearing from|lost communication|shutdown signal|deprovision|did not connect", re.I)


class _Link(BaseModel):
    href: str = ""


class _Links(BaseModel):
    web: _Link = _Link()


class _Variable(BaseModel):
    value: str | None = None


class _Process(BaseModel):
    yamlFilename: str = ""


class _Repository(BaseModel):
    properties: dict[str, object] = {}


class Definition(BaseModel):
    name: str = ""
    queueStatus: str = "enabled"
    variables: dict[str, _Variable] = {}
    process: _Process = _Process()
    repository: _Repository = _Repository()


class _Project(BaseModel):
    visibility: str = ""


class _Timed(BaseModel):
    result: str | None = None
    startTime: datetime | None = None
    finishTime: datetime | None = None

    def timed(self, ref: str, state: str, number: int, url: str, sha: str) -> Build:
        unfinished = Result.RUNNING if state in ("inProgress", "cancelling") else Result.QUEUED
        result = _RESULTS.get(self.result or "", Result.FAILED) if state == "completed" else unfinished
        began, ended = self.startTime, None if result.unfinished else self.finishTime
        seconds = (ended - began).total_seconds() if began and ended else None
        return Build(ref, result, number, url, sha, 1, began.timestamp() if began else None, seconds)

    def cancelled(self, build: Build, default_at: float) -> Build:
        """Return the build, marked as cancelled by `SOMEONE`. Azure says by whom only while the build is stopping."""
        return replace(
            build,
            cancelled_by=UNKNOWN_USER,
            cancelled_at=self.finishTime.timestamp() if self.finishTime else default_at,
        )


class BuildJson(_Timed):
    id: int
    status: str = ""
    queueTime: datetime
    sourceVersion: str = ""
    triggerInfo: dict[str, str | None] | None = None
    templateParameters: dict[str, object] | None = None
    definition: Definition = Definition()
    project: _Project = _Project()
    links: _Links = Field(default=_Links(), alias="_links")

    @property
    def head(self) -> str:
        """The head commit that was built. If GitHub triggered the build, `sourceVersion` is a merge commit instead."""
        return (self.triggerInfo or {}).get("pr.sourceSha") or self.sourceVersion

    @property
    def was_queued_by_hand(self) -> bool:
        """Whether a person or the bot queued the build. Azure keeps secrets from a fork only if GitHub triggered it."""
        return self.head == self.sourceVersion or MARKER in (self.triggerInfo or {})

    @property
    def values(self) -> dict[str, str]:
        """The parameters given to the build. Empty if GitHub triggered it, since it then uses the defaults."""
        if not self.was_queued_by_hand:
            return {}
        texts = {name: str(value) for name, value in (self.templateParameters or {}).items()}
        return {name: text.lower() if text in ("True", "False") else text for name, text in texts.items()}

    def as_build(self) -> Build:
        build = self.timed(str(self.id), self.status, self.id, self.links.web.href, self.head)
        build = replace(build, asked_at=self.queueTime.timestamp(), public=self.project.visibility == "public")
        is_cancelled = build.result is Result.CANCELLED or self.status == "cancelling"
        return self.cancelled(build, build.asked_at) if is_cancelled else build


class Builds(BaseModel):
    value: list[BuildJson] = []


class _Log(BaseModel):
    id: int


class _Issue(BaseModel):
    message: str = ""


class Record(_Timed):
    id: str
    parentId: str | None = None
    type: str
    name: str = ""
    identifier: str | None = None
    state: str | None = None
    order: int | None = None
    attempt: int = 1
    log: _Log | None = None
    issues: list[_Issue] | None = None

    @property
    def said(self) -> str:
        """Azure's own messages on this record. Empty for a task, whose issues are whatever its script prints."""
        return "" if self.type == "Task" else " ".join(issue.message for issue in self.issues or ())

    @property
    def infrastructure_result(self) -> Result | None:
        """The real result after a lost agent or a timeout, which Azure reports as a cancel; otherwise None."""
        if self.result == "abandoned" or _LOST_AGENT.search(self.said):
            return Result.FAILED
        return Result.TIMED_OUT if _TIMED_OUT.search(self.said) else None


class Timeline(BaseModel):
    records: list[Record] = []

    @cached_property
    def _children(self) -> dict[str | None, list[Record]]:
        children = defaultdict(list)
        for record in sorted(self.records, key=lambda record: record.order or 0):
            children[record.parentId].append(record)
        return children

    def under(self, parent: Record | None) -> list[Record]:
        return self._children[parent.id if parent else None]

    @cached_property
    def awaiting_approval(self) -> set[str]:
        """The ids of the stages that await approval and, if no other is at work, of the stages that come after."""

        def is_gated(stage: Record) -> bool:
            checks = (check for gate in self.under(stage) if gate.type == "Checkpoint" for check in self.under(gate))
            return any((check.type, check.state) == ("Checkpoint.Approval", "inProgress") for check in checks)

        stages = [stage for stage in self.under(None) if stage.state != "completed"]
        gated = {stage.id for stage in stages if is_gated(stage)}
        is_idle = bool(gated) and all(stage.id in gated or stage.state == "pending" for stage in stages)
        return {stage.id for stage in stages} if is_idle else gated

    def jobs(self, parent: Record | None = None, stage: Record | None = None) -> Iterator[tuple[Record, Record]]:
        """Yield each job with its stage. Until a job is handed to an agent, its phase or stage is yielded instead."""
        inside = [record for record in self.under(parent) if record.type in _LEVELS]
        for record in inside:
            yield from self.jobs(record, stage or record)
        if parent and stage and not inside:
            yield parent, stage

    @property
    def stopped_by_itself(self) -> bool:
        return any(record.infrastructure_result for record in self.records) and not any(
            "canceled by" in record.said for record in self.records
        )

    def logs_of(self, job: Record) -> list[int]:
        """Return the log ids of the job's failed or cancelled tasks or, if there are none, of the job itself."""
        bad = [task.log.id for task in self.under(job) if task.log and task.result in ("failed", "canceled")]
        return bad or ([job.log.id] if job.log else [])

    def skipped_after_failure(self, job: Record) -> list[str]:
        """Return the names of the job's tasks that were skipped, or stopped, after one had failed."""
        since = dropwhile(lambda task: task.result != "failed", self.under(job))
        return [task.name for task in since if task.result in ("skipped", "canceled", "abandoned")]


def as_step(job: Record, stage: Record, parent: Build, stopped_by_itself: bool, awaits_approval: bool) -> Step:
    """Convert a timeline's job to a step. Attempts are named by `identifier`, since a retry changes the job's `id`."""
    identifier = (job.identifier or job.name).removesuffix(f".{UNNAMED}")
    url = f"{parent.url}&view=logs&j={job.id}" if job.type == "Job" and job.state == "completed" else parent.url
    build = job.timed(f"{parent.number}/{identifier}/{job.attempt}", job.state or "", parent.number, url, parent.sha)
    if build.result.unfinished and not parent.result.unfinished:
        build = replace(build, result=Result.CANCELLED if parent.result is Result.CANCELLED else Result.SKIPPED)
    if build.result is Result.CANCELLED and job.infrastructure_result:
        build = replace(build, result=job.infrastructure_result)
    elif build.result is Result.CANCELLED or (build.result.unfinished and parent.cancelled_by):
        # A job that never began may have been cancelled only because another timed out or lost its agent.
        build = job.cancelled(build, parent.cancelled_at) if job.startTime or not stopped_by_itself else build
    stage_name = "" if stage.name == UNNAMED or stage.type != "Stage" else stage.name
    ref = (stage.identifier or UNNAMED) if stage.type == "Stage" else UNNAMED
    cause = shortened(job.said, MAX_CAUSE) if build.result.broke and job.infrastructure_result else ""
    build = replace(build, cause=cause, needs_review=awaits_approval and build.result.unfinished)
    builds = (replace(build, attempt=job.attempt, asked_at=parent.asked_at, public=parent.public),)
    return Step(job.name, stage_name, ref, builds, is_held_back=build.result is Result.SKIPPED)


def corrected_by_steps(parent: Build, steps: Sequence[Step]) -> Build:
    """Return the build, corrected by its steps.

    Azure calls a build cancelled once any of its jobs is, so only the jobs tell whether a person cancelled anything.
    """
    last = [step.builds[-1] for step in steps]
    if any(build.cancelled_by for build in last):
        return replace(parent, cancelled_by="")
    if parent.result is Result.CANCELLED and any(build.result.broke for build in last):
        return replace(parent, result=Result.FAILED, cancelled_by="")
    going = [build for build in last if build.result.unfinished]
    return replace(parent, needs_review=bool(going) and all(build.needs_review for build in going))
