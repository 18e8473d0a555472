"""Queue, follow and stop Azure's builds, and retry their stages."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from urllib.parse import quote

from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Build, Job, Result, Target
from bot.core.tasks.lifecycle import APPEAR_SECONDS
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.core.text import code
from bot.core.triage.undone.steps import any_is_work
from bot.services.ci import pipelines
from bot.services.ci.azure import calls, pinning, shapes
from bot.services.ci.azure.shapes import MARKER, UNNAMED, BuildJson, Timeline
from bot.services.ci.driver import Context, ReportFile, Wanted, marked
from bot.services.ci.failed_reads import read_once, with_read_error
from bot.services.ci.pipelines import PipelineBuild
from bot.services.errors import Refused, ServiceError
from bot.services.github import pulls

LATEST_BUILDS = 5
TIMELINE_SECONDS = 30  # it can be megabytes, and is read only after the server has answered a smaller call in time
MAX_LOGS = 3  # of one job's failed tasks


@dataclass(frozen=True)
class _Attempt:
    build: Build
    logs: tuple[int, ...]
    skipped_work: bool = True


def jobs(context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
    def read(job: Job) -> list[Job]:
        try:
            return pipelines.with_steps(job, _on_commit(context, job.target, facts.pull.head))
        except ServiceError as error:
            return [with_read_error(job, error)]

    return [job for found in context.pool.map(read, declared) for job in found]


def _ref(context: Context, target: Target) -> str:
    return f"refs/heads/{target.branch}" if target.branch else f"refs/pull/{context.number}/merge"


def _listed(context: Context, target: Target, since: float = 0) -> list[BuildJson]:
    """List all this pull request's builds, or a branch's latest few and all queued after `since`. Oldest first."""

    def read() -> list[BuildJson]:
        listed = calls.builds(calls.connection(context, target), target, _ref(context, target))
        found = list(islice(listed, LATEST_BUILDS))
        if found and found[-1].queueTime.timestamp() >= since:
            found += takewhile(lambda build: build.queueTime.timestamp() >= since, listed)
        return found[::-1]

    return read_once(context, f"azure {target.server} {target.project} {target.branch} {since}", read)


def _on_commit(context: Context, target: Target, sha: str) -> list[PipelineBuild]:
    return [_with_steps(context, target, build) for build in _listed(context, target) if build.head == sha]


def _with_steps(context: Context, target: Target, listed: BuildJson) -> PipelineBuild:
    name = listed.definition.name
    steps = read_once(context, f"azure {target.server} {listed.id}", lambda: _steps(context, target, listed.as_build()))
    return PipelineBuild(
        shapes.corrected_by_steps(listed.as_build(), steps), listed.values, steps, (name, f"{name} (*)") if name else ()
    )


def _steps(context: Context, target: Target, parent: Build) -> tuple[pipelines.Step, ...]:
    """Return a build's steps. The timeline has only each job's latest attempt, so earlier ones come from our cache."""
    connection = replace(calls.connection(context, target), read_seconds=TIMELINE_SECONDS)
    timeline = calls.get(connection, f"builds/{parent.number}/timeline", Timeline) or Timeline()
    seen, steps = _cached_attempts(context, target, parent.number), dict[str, pipelines.Step]()
    stopped_by_itself = timeline.stopped_by_itself
    for job, stage in timeline.jobs():
        step = shapes.as_step(job, stage, parent, stopped_by_itself, stage.id in timeline.awaiting_approval)
        (last,) = step.builds
        identity = last.ref.rpartition("/")[0]
        if last.result.broke or last.result is Result.PASSED:
            skipped_work = any_is_work(timeline.skipped_after_failure(job))
            seen[last.ref] = _Attempt(last, tuple(timeline.logs_of(job)[:MAX_LOGS]), skipped_work)
        earlier = (seen.get(f"{identity}/{attempt}") for attempt in range(1, last.attempt))
        if identity not in steps or steps[identity].builds[-1].attempt < last.attempt:
            steps[identity] = replace(step, builds=(*(cached.build for cached in earlier if cached), last))
    context.cache.put(_attempts_key(target, parent.number), dict[str, _Attempt], seen)
    return tuple(step for step in steps.values() if step.name != UNNAMED)


def _attempts_key(target: Target, number: int) -> str:
    return f"azure attempts {target.server} {number}"


def _cached_attempts(context: Context, target: Target, number: int) -> dict[str, _Attempt]:
    return context.cache.get(_attempts_key(target, number), dict[str, _Attempt]) or {}


def _read(context: Context, target: Target, number: int) -> BuildJson:
    def read() -> BuildJson:
        connection = calls.connection(context, target)
        return connection.parsed(calls.call(connection, "GET", f"builds/{number}"), BuildJson)

    return read_once(context, f"azure build {target.server} {number}", read)


def prepare(context: Context, start: Start) -> Intent:
    target, sha = start.job.target, start.tasks[0].ask.sha
    if not target.pipeline:
        _refuse_unless_pinned(context, target, sha, is_new=True)
        return _new_build(context, start)
    number, wanted = start.job.builds[-1].number, {task.ask.target.key for task in start.tasks}
    if any(build.id == number and build.was_queued_by_hand for build in _listed(context, target)):
        _refuse_unless_pinned(context, target, sha, is_new=False)
    found = pipelines.up_to(_on_commit(context, target, sha), number)
    before = {
        job.target.key: job.builds[-1].ref for job in pipelines.steps_of(target, found) if job.target.key in wanted
    }
    # In a pipeline with no stages, retry all failed jobs: that has the same effect, and is what Azure's button does.
    all_failed = start.call == "failed" or (
        start.call == "job" and start.job.ref == UNNAMED and found[-1].build.result.bad
    )
    stage = "" if all_failed else start.job.ref
    return start.intent(
        context.now(),
        number=number,
        url=found[-1].build.url,
        before=before,
        stage=stage,
        whole_stage=start.call == "stage",
    )


def _refuse_unless_pinned(context: Context, target: Target, sha: str, is_new: bool) -> None:
    """Raise `Refused` if a fork's build could check out a later push, since a build that we queue may get secrets."""
    if target.branch or not context.pull().from_fork:
        return
    connection = calls.connection(context, target)
    definition = connection.parsed(calls.call(connection, "GET", f"definitions/{target.project}"), shapes.Definition)
    if pinning.is_pinned(definition, lambda path: pulls.read_file(context.api, path, ref=sha)):
        return
    retry = f"@{context.settings.name} retry"
    instead = f"{code(retry)} re-runs the failed jobs of the build that Azure began itself"
    raise Refused(
        "I can't pin this fork's build to the approved commit, since a full clone takes any later push. "
        f"To pin it, {pinning.HOW_TO_PIN}. Until then, {instead if is_new else 'a push gets a build from Azure itself'}"
    )


def _new_build(context: Context, start: Start) -> Intent:
    intent, target, pull = marked(context, start.intent(context.now())), start.job.target, context.pull()
    pull_info = {"pr.number": str(pull.number), "pr.sourceSha": intent.sha, "pr.isFork": str(pull.from_fork)}
    body = {
        "definition": {"id": int(target.project)},
        "sourceBranch": _ref(context, target),
        "sourceVersion": intent.sha,  # with none, Azure would merge whatever the head is by then
        "reason": "manual" if target.branch else "pullRequest",
        # A variable can't carry the marker, since Azure refuses those that aren't settable.
        "triggerInfo": {MARKER: intent.id} | ({} if target.branch else pull_info),
        "templateParameters": target.values,
    }
    last = max((build.id for build in _listed(context, target, math.inf if target.branch else 0)), default=0)
    return replace(intent, details={"body": body, "last_build": last})


def start(context: Context, intent: Intent) -> Build:
    connection, details = calls.connection(context, intent.target), intent.details
    if not intent.target.pipeline:
        answer = calls.call(connection, "POST", "builds", json=details["body"])
        return replace(connection.parsed(answer, BuildJson).as_build(), sha=intent.sha, args=intent.target.args)
    if details["stage"]:
        body = {"state": "retry", "forceRetryAllJobs": details["whole_stage"]}
        calls.call(connection, "PATCH", _stage_path(details["number"], details["stage"]), json=body)
    else:
        calls.call(connection, "PATCH", f"builds/{details['number']}", {"retry": "true"})
    return Build("", Result.QUEUED, details["number"], details["url"], intent.sha)


def _stage_path(number: int, stage: str) -> str:
    return f"builds/{number}/stages/{quote(stage, safe='')}"


def follow(context: Context, intent: Intent, build: Build | None) -> Build | None:
    target, details = intent.target, intent.details
    if target.pipeline:
        number = build.number if build else details["number"]
        found = pipelines.up_to(_on_commit(context, target, intent.sha), number)
        step = pipelines.retried(target, found, details.get("before", {}), build)
        gone = not found or (not found[-1].build.result.unfinished and pipelines.step_in(target, found) is None)
        if gone or (step and not step.ref and context.now() > intent.sent_at + APPEAR_SECONDS):
            raise Refused("Azure Pipelines shows no new attempt of this job", 404)
        # Until the timeline shows the new attempt, only the build's own state tells that the retry worked.
        reopened = not step and not details["stage"] and found[-1].build.result.unfinished
        return Build("", Result.QUEUED, number, details["url"], intent.sha) if reopened else step
    listed = _read(context, target, build.number) if build else _search(context, intent)
    if listed is None:
        return None
    # Only the timeline tells why a build was cancelled, or that it awaits an approval.
    says_all = listed.as_build().result in (Result.PASSED, Result.QUEUED)
    pipeline_build = (
        PipelineBuild(listed.as_build(), listed.values) if says_all else _with_steps(context, target, listed)
    )
    return replace(pipelines.as_build(pipeline_build, target), attempt=build.attempt if build else intent.attempt)


def _search(context: Context, intent: Intent) -> BuildJson | None:
    """Find the intent's build by its marker or, if Azure dropped that, as a new build of that commit and arguments."""
    target = intent.target
    for build in _listed(context, target, intent.sent_at - APPEAR_SECONDS):
        marker, is_new = (build.triggerInfo or {}).get(MARKER), build.id > intent.details["last_build"]
        alike = (
            build.head == intent.sha
            and pipelines.args_of(PipelineBuild(build.as_build(), build.values), target) == target.args
        )
        if marker == intent.id or (not marker and is_new and alike):
            return build
    return None


def cancel(context: Context, target: Target, build: Build, force: bool) -> None:
    connection, listed = calls.connection(context, target), _read(context, target, build.number)
    if listed.status in ("completed", "cancelling"):
        return
    step = pipelines.step_in(target, [_with_steps(context, target, listed)]) if target.stage else None
    if step:
        calls.call(connection, "PATCH", _stage_path(build.number, step.ref), json={"state": "cancel"})
    else:
        calls.call(connection, "PATCH", f"builds/{build.number}", json={"status": "cancelling"})


def builds(context: Context, target: Target, since: float) -> list[Build]:
    listed = _listed(context, target, since if target.branch else 0)
    if not target.pipeline:
        return pipelines.builds_of(target, (PipelineBuild(build.as_build(), build.values) for build in listed))
    wanted = (build for build in listed if target.branch or build.head == context.pull().head)
    return pipelines.builds_of(target, (_with_steps(context, target, build) for build in wanted))


def parts(context: Context, target: Target, builds: Sequence[Build]) -> list[Job]:
    numbers = dict.fromkeys(build.number for build in builds if not target.pipeline)
    return pipelines.parts(
        target, builds, [_with_steps(context, target, _read(context, target, number)) for number in numbers]
    )


def reports(context: Context, target: Target, build: Build, wanted: Wanted) -> list[ReportFile]:
    """Return none: Azure's test results need another token scope."""
    return []


def _attempt(context: Context, target: Target, build: Build) -> _Attempt | None:
    if build.ref not in _cached_attempts(context, target, build.number):
        _with_steps(context, target, _read(context, target, build.number))
    return _cached_attempts(context, target, build.number).get(build.ref)


def skipped_steps(context: Context, target: Target, build: Build) -> bool:
    attempt = _attempt(context, target, build)
    return attempt is not None and attempt.skipped_work


def log(context: Context, target: Target, build: Build) -> Iterator[bytes]:
    attempt = _attempt(context, target, build)
    if attempt is None or not attempt.logs:
        raise Refused("Azure Pipelines lists no log for this attempt")
    connection, headers = calls.connection(context, target), {"Accept": "text/plain"}
    for log_id in attempt.logs:
        yield from connection.log(
            f"_apis/build/builds/{build.number}/logs/{log_id}", params=calls.VERSION, headers=headers
        )
