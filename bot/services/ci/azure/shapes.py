"""The fields that we read of Azure's answers, and what they mean."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, Field

from bot.core.jobs import Build, Result
from bot.services.ci.pipelines import Step

MARKER = "runci.id"
UNNAMED = "__default"
_LEVELS = ("Stage", "Phase", "Job")
_RESULTS = {
    # Only `continueOnError` gives the second and third, and Azure retries neither.
    **dict.fromkeys(("succeeded", "succeededWithIssues", "partiallySucceeded"), Result.PASSED),
    **dict.fromkeys(("canceled", "abandoned"), Result.CANCELLED),
    "skipped": Result.SKIPPED,
}


class _Link(BaseModel):
    href: str = ""


class _Links(BaseModel):
    web: _Link = _Link()


class Definition(BaseModel):
    name: str = ""
    queueStatus: str = "enabled"


class _Project(BaseModel):
    visibility: str = ""


class _Timed(BaseModel):
    result: str | None = None
    startTime: datetime | None = None
    finishTime: datetime | None = None

    def timed(self, ref: str, state: str, number: int, url: str, sha: str) -> Build:
        going = Result.RUNNING if state in ("inProgress", "cancelling") else Result.QUEUED
        result = _RESULTS.get(self.result or "", Result.FAILED) if state == "completed" else going
        began, ended = self.startTime, None if result.unfinished else self.finishTime
        seconds = (ended - began).total_seconds() if began and ended else None
        return Build(ref, result, number, url, sha, 1, began.timestamp() if began else None, seconds)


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
        """For a build that GitHub set off, `sourceVersion` is a merge commit."""
        return (self.triggerInfo or {}).get("pr.sourceSha") or self.sourceVersion

    @property
    def values(self) -> dict[str, str]:
        """What someone gave it. A build that GitHub set off has the pipeline's own defaults."""
        if self.head != self.sourceVersion and MARKER not in (self.triggerInfo or {}):
            return {}
        texts = {name: str(value) for name, value in (self.templateParameters or {}).items()}
        return {name: text.lower() if text in ("True", "False") else text for name, text in texts.items()}

    def as_build(self) -> Build:
        build = self.timed(str(self.id), self.status, self.id, self.links.web.href, self.head)
        return replace(build, asked_at=self.queueTime.timestamp(), public=self.project.visibility == "public")


class Builds(BaseModel):
    value: list[BuildJson] = []


class _Log(BaseModel):
    id: int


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


class Timeline(BaseModel):
    records: list[Record] = []

    def under(self, parent: Record | None) -> list[Record]:
        found = (one for one in self.records if one.parentId == (parent.id if parent else None))
        return sorted(found, key=lambda one: one.order or 0)

    def jobs(self, parent: Record | None = None, stage: Record | None = None) -> Iterator[tuple[Record, Record]]:
        """Each job with its stage. Until a job is handed to an agent, its phase or its stage stands for it."""
        inside = [one for one in self.under(parent) if one.type in _LEVELS]
        for one in inside:
            yield from self.jobs(one, stage or one)
        if parent and stage and not inside:
            yield parent, stage

    def logs_of(self, job: Record) -> list[int]:
        """Those of its tasks that went wrong or, if none did, its own."""
        bad = [one.log.id for one in self.under(job) if one.log and one.result in ("failed", "canceled")]
        return bad or ([job.log.id] if job.log else [])


def as_step(job: Record, stage: Record, whole: Build) -> Step:
    """A retried job gets a new id, and keeps its identifier."""
    identifier = (job.identifier or job.name).removesuffix(f".{UNNAMED}")
    url = f"{whole.url}&view=logs&j={job.id}" if job.type == "Job" and job.state == "completed" else whole.url
    build = job.timed(f"{whole.number}/{identifier}/{job.attempt}", job.state or "", whole.number, url, whole.sha)
    if build.result.unfinished and not whole.result.unfinished:
        build = replace(build, result=Result.CANCELLED if whole.result is Result.CANCELLED else Result.SKIPPED)
    stage_name = "" if stage.name == UNNAMED or stage.type != "Stage" else stage.name
    ref = (stage.identifier or UNNAMED) if stage.type == "Stage" else UNNAMED
    builds = (replace(build, attempt=job.attempt, asked_at=whole.asked_at, public=whole.public),)
    return Step(job.name, stage_name, ref, builds, is_held_back=build.result is Result.SKIPPED)
