"""The fields that we read of Buildkite's answers, and what they mean."""

import re
from collections import Counter
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel

from bot.core.model.jobs import UNKNOWN_USER, Block, Build, Result
from bot.services.ci.pipelines import PipelineBuild, Step

_EMOJI = re.compile(r"(?<!\w):[\w+-]+:")
_AUTOMATIC_CANCELS = (
    "build_skipping",
    "branch_deleted",
    "merge_group_destroyed",
    "maximum_lifetime_reached",
    "organization_locked",
    "by_staff",
    "Agent canceled via job",
)
_LOST_AGENT = ("agent_stop", "agent_refused", "process_run_error")
_HELD_BACK = ("waiting_failed", "blocked_failed", "unblocked_failed")
_CLOSED = ("blocked", "blocked_failed")
_AT_WORK = ("scheduled", "assigned", "accepted", "running", "limited", "limiting")
_BUILD_URL = re.compile(r"/organizations/([\w-]+)/pipelines/([\w-]+)/builds/(\d{1,12})$")
_JOB_RESULTS = {
    "passed": Result.PASSED,
    "failed": Result.FAILED,
    "expired": Result.FAILED,
    "timed_out": Result.TIMED_OUT,
    "canceled": Result.CANCELLED,
    **dict.fromkeys(("running", "canceling", "timing_out"), Result.RUNNING),
    **dict.fromkeys(("skipped", "broken", *_HELD_BACK), Result.SKIPPED),  # broken: a condition left it out
}
_BUILD_RESULTS = {
    "passed": Result.PASSED,
    "failed": Result.FAILED,
    "waiting_failed": Result.FAILED,
    "canceled": Result.CANCELLED,
    "skipped": Result.CANCELLED,  # dropped from the queue in favour of a newer build
    "not_run": Result.SKIPPED,
    **dict.fromkeys(("running", "failing", "canceling", "blocked"), Result.RUNNING),
}


class _Timed(BaseModel):
    state: str | None = None
    web_url: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None

    def timed(self, ref: str, result: Result, number: int, sha: str) -> Build:
        began, ended = self.started_at, None if result.unfinished else self.finished_at
        seconds = (ended - began).total_seconds() if began and ended else None
        return Build(ref, result, number, self.web_url or "", sha, 1, began.timestamp() if began else None, seconds)

    def cancelled(self, build: Build, automatic: bool) -> Build:
        """Return the build, marked as cancelled by a person if it was cancelled and `automatic` is false.

        The REST API never says who cancelled, and only sometimes that the cancel was automatic.
        """
        if self.state not in ("canceled", "canceling") or automatic:
            return build
        at = self.finished_at.timestamp() if self.finished_at else build.asked_at
        return replace(build, cancelled_by=UNKNOWN_USER, cancelled_at=at)


class _Triggered(BaseModel):
    url: str = ""


class JobJson(_Timed):
    id: str
    type: str = "script"
    name: str | None = None
    label: str | None = None  # a block step's name
    step_key: str | None = None
    command: str | None = None  # a step's commands, one a line
    unblockable: bool = False
    runnable_at: datetime | None = None
    triggered_build: _Triggered | None = None
    soft_failed: bool | None = None
    signal_reason: str | None = None
    retried_in_job_id: str | None = None
    parallel_group_index: int | None = None


class _PullRequest(BaseModel):
    id: str | int = ""
    base: str | None = None


class _Numbered(BaseModel):
    number: int


class _Settings(BaseModel):
    publish_blocked_as_pending: bool | None = None


class _Provider(BaseModel):
    settings: _Settings | None = None


class _Pipeline(BaseModel):
    visibility: str | None = None
    provider: _Provider | None = None


class BuildJson(_Timed, _Numbered):
    blocked: bool = False
    blocked_state: str | None = None
    cancel_reason: str | None = None
    commit: str = ""
    branch: str = ""
    created_at: datetime
    env: dict[str, object] | None = None
    meta_data: dict[str, object] | None = None
    pull_request: _PullRequest | None = None
    rebuilt_from: _Numbered | None = None
    jobs: list[JobJson] = []
    pipeline: _Pipeline | None = None

    @property
    def stopped_itself(self) -> bool:
        return (self.cancel_reason or "").startswith(_AUTOMATIC_CANCELS)

    @property
    def blocks_are_optional(self) -> bool:
        """Whether the pipeline says that a blocked build has passed. If it doesn't say, the build hasn't."""
        settings = self.pipeline.provider.settings if self.pipeline and self.pipeline.provider else None
        is_green = settings is not None and settings.publish_blocked_as_pending is False
        return is_green and self.blocked_state not in ("running", "failed")

    @property
    def pull_id(self) -> str:
        return str(self.pull_request.id) if self.pull_request else ""


def as_pipeline_build(listed: BuildJson, slug: str, names: set[str]) -> PipelineBuild:
    """Convert a build and its steps. Only the environment variables in `names` are kept: the rest may be secret."""
    result = _BUILD_RESULTS.get(listed.state or "", Result.QUEUED)
    # A pipeline can have its blocked builds show as passed or failed, so the state alone doesn't tell.
    failed = any(
        _JOB_RESULTS.get(job.state or "", Result.QUEUED).bad and not (job.soft_failed or job.retried_in_job_id)
        for job in listed.jobs
    )
    only_looks_ended = result is Result.PASSED or (result is Result.FAILED and listed.jobs and not failed)
    blocked = listed.state == "blocked" or (listed.blocked and bool(only_looks_ended))
    is_at_work = any(job.state in _AT_WORK for job in listed.jobs)
    if blocked and listed.blocks_are_optional and result is not Result.FAILED and not is_at_work:
        result, blocked = Result.FAILED if failed else Result.PASSED, False
    build = listed.timed(str(listed.number), Result.RUNNING if blocked else result, listed.number, listed.commit)
    values = {name: str(value) for name, value in (listed.env or {}).items() if name in names}
    public = bool(listed.pipeline and listed.pipeline.visibility == "public")
    converted = replace(
        build, needs_review=blocked, asked_at=listed.created_at.timestamp(), of_branch=not listed.pull_id, public=public
    )
    converted = listed.cancelled(converted, listed.stopped_itself)
    return PipelineBuild(converted, values, _steps(listed, converted), (f"buildkite/{slug}", f"buildkite/{slug}/*"))


def _steps(listed: BuildJson, parent: Build) -> tuple[Step, ...]:
    jobs = [job for job in listed.jobs if job.type in ("script", "trigger")]
    ids = {job.id for job in jobs}
    before = {job.retried_in_job_id: job for job in jobs if job.retried_in_job_id in ids}
    is_blocked = any(job.type == "manual" and job.state in _CLOSED for job in listed.jobs)
    own_blocks = _own_blocks(listed)
    steps = [step for job in listed.jobs if job.type == "manual" and (step := _block_step(job, listed, parent))]
    for job in (job for job in jobs if job.retried_in_job_id not in ids):
        own_block = own_blocks.get(job.id, "")
        if is_blocked and _is_blocked(job, listed, parent, bool(own_block)):
            steps.append(Step(_name(job), "", own_block, (), block=Block.CLOSED))
            continue
        attempts = [job]
        while attempts[0].id in before:
            attempts.insert(0, before.pop(attempts[0].id))
        builds = tuple(
            attempt.cancelled(
                _as_build(attempt, parent, count),
                _went_with_build(attempt, listed) or attempt.signal_reason in _LOST_AGENT,
            )
            for count, attempt in enumerate(attempts, 1)
        )
        ref = "" if listed.state in ("canceled", "canceling") else job.id
        steps.append(Step(_name(job), "", ref, builds, bool(job.soft_failed), job.state in _HELD_BACK))
    return tuple(steps)


def _went_with_build(job: JobJson, listed: BuildJson) -> bool:
    """Whether nobody can have cancelled the job on its own."""
    never_offered = listed.state in ("canceled", "canceling") and not (job.runnable_at or job.started_at)
    return listed.stopped_itself or never_offered


def _own_blocks(listed: BuildJson) -> dict[str, str]:
    """Return the closed block step of each job that has one by its key or its name, and shares that with no other.

    Buildkite doesn't say which block holds a step, and a guess could release a deployment.
    """
    blocks = [job for job in listed.jobs if job.type == "manual"]
    steps = [job for job in listed.jobs if job.type in ("script", "trigger") and not job.retried_in_job_id]
    uses = Counter(
        [*map(_step_name, blocks), *(f"Run {_step_name(job)}" for job in steps if not job.parallel_group_index)]
    )
    by_key = {block.step_key: block for block in blocks}
    by_name = {_step_name(block): block for block in blocks if uses[_step_name(block)] == 2}
    found = ((job, by_key.get(f"block-{job.step_key}") or by_name.get(f"Run {_step_name(job)}")) for job in steps)
    return {job.id: block.id for job, block in found if block and block.state in _CLOSED}


def _block_step(block: JobJson, listed: BuildJson, parent: Build) -> Step | None:
    if block.state == "unblocked":
        opened = Build(block.id, Result.PASSED, parent.number, parent.url)  # no commit, to stay out of the history
        return Step(_name(block), "", block.id, (opened,), block=Block.OPEN)
    if block.state not in _CLOSED or listed.state in ("canceled", "canceling"):
        return None
    return Step(_name(block), "", block.id, (), block=Block.CLOSED if listed.blocks_are_optional else Block.HOLDS_BUILD)


def _is_blocked(job: JobJson, listed: BuildJson, parent: Build, has_own_block: bool) -> bool:
    if listed.state in ("canceled", "canceling"):
        return False
    if job.state == "blocked_failed":  # otherwise it counts as skipped because of the failure
        return listed.blocks_are_optional
    if has_own_block:
        return job.state in ("blocked", "pending", "waiting", "waiting_failed")
    is_idle = listed.blocked and (parent.needs_review or not parent.result.unfinished)
    return job.state == "blocked" or (job.state in ("pending", "waiting") and is_idle)


def _as_build(job: JobJson, parent: Build, attempt: int) -> Build:
    result = _JOB_RESULTS.get(job.state or "", Result.QUEUED)
    if result.unfinished and not parent.result.unfinished:  # such as a job behind a block step in a failed build
        result = Result.CANCELLED if parent.result is Result.CANCELLED else Result.SKIPPED
    build = job.timed(job.id, result, parent.number, parent.sha)
    triggered = _BUILD_URL.search(job.triggered_build.url) if job.triggered_build else None
    return replace(
        build,
        attempt=attempt,
        needs_review=result.unfinished and parent.needs_review,
        triggered="/".join(triggered.groups()) if triggered else "",
        asked_at=parent.asked_at,
        of_branch=parent.of_branch,
        public=parent.public,
    )


def _step_name(job: JobJson) -> str:
    given = job.name or job.label or ""
    return (
        " ".join(_EMOJI.sub(" ", given).split()) or job.step_key or " ".join(given.replace(":", " ").split()) or "step"
    )


def _name(job: JobJson) -> str:
    return _step_name(job) + ("" if job.parallel_group_index is None else f" ({job.parallel_group_index + 1})")
