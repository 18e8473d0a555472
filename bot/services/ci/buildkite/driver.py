"""Start, follow and stop Buildkite's builds, and retry their steps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from bot.core.config.arg_spec import is_plain
from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Build, Job, Result, Target
from bot.core.tasks.lifecycle import APPEAR_SECONDS
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.core.text import code
from bot.core.triage.undone.scripts import undone_by_script
from bot.services.ci import pipelines
from bot.services.ci.buildkite import blocks, calls, reading, triggers
from bot.services.ci.buildkite.calls import Share
from bot.services.ci.buildkite.reading import MARKER
from bot.services.ci.buildkite.shapes import BuildJson
from bot.services.ci.driver import Context, marked
from bot.services.ci.failed_reads import with_read_error
from bot.services.errors import NotNow, Refused, ServiceError

TAIL_BYTES = 2 << 20
LATEST_BUILDS = 5


def jobs(context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
    def read(job: Job) -> list[Job]:
        try:
            found = reading.on_commit(context, job.target, facts.pull.head)
        except ServiceError as error:
            return [with_read_error(job, error)]
        return [replace(job, stale_until=found.stale_until) for job in pipelines.with_steps(job, found.pipeline_builds)]

    return [job for found in context.pool.map(read, declared) for job in found]


def prepare(context: Context, start: Start) -> Intent:
    target, sha = start.job.target, start.tasks[0].ask.sha
    if target.branch and not target.pipeline:
        return _new_build(context, start)
    found = _fresh(context, target, sha)
    if start.job.blocked:
        return blocks.prepare(context, start, found)
    if target.pipeline:
        return _retry(context, start, found.pipeline_builds)
    same_args = [listed for listed in found.builds if pipelines.args_of(listed.whole, target) == target.args]
    if not same_args or same_args[-1].cancelled_on != context.pull().base:
        return _new_build(context, start)
    number, last = (
        same_args[-1].whole.build.number,
        max(pipeline_build.build.number for pipeline_build in found.pipeline_builds),
    )
    return start.intent(context.now(), method="PUT", path=f"{number}/rebuild", rebuilds=number, last_build=last)


def _fresh(context: Context, target: Target, sha: str) -> reading.Reading:
    found = reading.on_commit(context, target, sha)
    if found.stale_until:
        raise NotNow("Buildkite allows no more calls just now", found.stale_until)
    return found


def _retry(context: Context, start: Start, found: list[pipelines.PipelineBuild]) -> Intent:
    build = start.job.builds[-1]
    wanted = {task.ask.target.key for task in start.tasks}
    steps = pipelines.steps_of(start.job.target, pipelines.up_to(found, build.number))
    before = {job.target.key: job.ref for job in steps if job.target.key in wanted}
    path = "retry_failed_jobs" if start.call == "failed" else f"jobs/{start.job.ref}/retry"
    url = build.url.partition("#")[0]
    return start.intent(
        context.now(), method="PUT", path=f"{build.number}/{path}", number=build.number, url=url, before=before
    )


def _new_build(context: Context, start: Start) -> Intent:
    intent, pull, target = marked(context, start.intent(context.now())), context.pull(), start.job.target
    body = {"commit": intent.sha, "branch": target.branch, "env": target.values, "meta_data": {MARKER: intent.id}}
    if not target.branch:
        body |= {
            # Prefix a fork's branch with its owner, so that a fork's `main` can't pass for the repository's.
            "branch": f"{pull.head_owner}:{pull.branch}" if pull.from_fork else pull.branch,
            "pull_request_id": str(pull.number),
            "pull_request_base_branch": pull.base,
            "pull_request_repository": pull.head_url,
        }
        if not is_plain(pull.branch):
            unsafe = f"the branch's name, {code(pull.branch)}, is not safe to give to Buildkite"
            raise Refused(f"{unsafe}; open the pull request from a branch with a plainer one")
    # Ignore the pipeline's branch filter, which is meant for the pushes that it builds automatically.
    more = {"message": f"Pull request #{pull.number}", "ignore_pipeline_branch_filters": True}
    labels = {} if target.branch else {"pull_request_labels": list(pull.labels)}
    return replace(intent, details={"method": "POST", "path": "", "body": {**body, **more, **labels}})


def start(context: Context, intent: Intent) -> Build:
    target, details = intent.target, intent.details
    pipeline = calls.pipeline(context, target, Share.COMMAND)
    reading.forget(context, target, intent.sha)
    answer = pipeline.write(details["method"], details["path"], json=details.get("body"))
    if answer.status_code >= 300:
        failure = pipeline.connection.failure(answer)
        if target.pipeline and answer.status_code in (400, 422) and "block" not in details:
            raise Refused(f"{failure}; for a new build, ask for {code(target.pipeline)}", answer.status_code)
        raise failure
    if target.pipeline:
        return Build("", Result.QUEUED, details["number"], details["url"], intent.sha)
    made = reading.as_pipeline_build(context, target, pipeline.connection.parsed(answer, BuildJson))
    return replace(pipelines.as_build(made, target), sha=intent.sha)


def follow(context: Context, intent: Intent, build: Build | None) -> Build | None:
    target, details = intent.target, intent.details
    try:
        found = _fresh(context, target, (build.sha if build else "") or intent.sha)
    except NotNow:
        if build is None:
            raise
        return build  # rate-limited, so leave it to the next poll
    if "block" in details:
        return blocks.follow(context, intent, build, found)
    if target.pipeline:
        pipeline_builds = pipelines.up_to(found.pipeline_builds, build.number if build else details["number"])
        step = pipelines.retried(target, pipeline_builds, details.get("before", {}), build)
        if not pipeline_builds or (step and not step.ref and context.now() > intent.sent_at + APPEAR_SECONDS):
            raise Refused("Buildkite shows no new attempt of this step", 404)
        return step
    for listed in found.builds:
        number = listed.whole.build.number
        rebuilt = listed.rebuilt_from == details.get("rebuilds") and number > details["last_build"]
        if (number == build.number) if build else (rebuilt or listed.marker == intent.id):
            return replace(pipelines.as_build(listed.whole, target), attempt=build.attempt if build else intent.attempt)
    if build and context.now() > intent.sent_at + APPEAR_SECONDS:
        raise Refused("Buildkite no longer lists the build", 404)
    return build


def cancel(context: Context, target: Target, build: Build, force: bool) -> None:
    pipeline = calls.pipeline(context, target, Share.COMMAND)
    reading.forget(context, target, build.sha)
    answer = pipeline.write("PUT", f"{build.number}/cancel")
    # A 422 means that the build has ended. That is an error only for a blocked build, which Buildkite counts as ended.
    if answer.status_code >= 300 and (answer.status_code != 422 or build.needs_review):
        raise pipeline.connection.failure(answer)


def builds(context: Context, target: Target, since: float) -> list[Build]:
    if target.pipeline and not target.branch:
        return pipelines.builds_of(target, reading.on_commit(context, target, context.pull().head).pipeline_builds)
    pipeline = calls.pipeline(context, target, Share.CHANGED)
    if target.branch:
        if since == math.inf:
            found = list(
                islice(pipeline.builds(LATEST_BUILDS, branch=target.branch, include_retried_jobs="true"), LATEST_BUILDS)
            )
        else:  # the caller is looking for a merge commit's build, and needs no steps
            found = list(pipeline.builds(branch=target.branch, created_from=_iso(since), exclude_jobs="true"))
    else:
        found = _on_own_branch(context, pipeline)
    return pipelines.builds_of(
        target, (reading.as_pipeline_build(context, target, build) for build in reading.ours(context, target, found))
    )


def _on_own_branch(context: Context, pipeline: calls.Pipeline) -> list[BuildJson]:
    """Return the builds of the head branch that name this pull request.

    The branch alone proves nothing, since anyone can open a pull request from a release branch.
    """
    pull = context.pull()
    # Whether a fork's branch has its owner in front is a setting of the pipeline.
    listed = pipeline.builds(
        branch=f"*{pull.branch}" if pull.from_fork else pull.branch,
        created_from=_iso(pull.created_at),
        exclude_jobs="true",
    )
    return [build for build in listed if build.pull_id == str(pull.number)]


def _iso(at: float) -> str:
    return datetime.fromtimestamp(int(at), UTC).isoformat()


def parts(context: Context, target: Target, builds: Sequence[Build]) -> list[Job]:
    if triggering := [build for build in builds if build.triggered and not build.result.unfinished]:
        return [step for build in triggering for step in triggers.triggered_steps(context, target, build)]
    commits = dict.fromkeys(build.sha for build in builds if not target.pipeline)
    return pipelines.parts(
        target,
        builds,
        [parent for sha in commits for parent in reading.on_commit(context, target, sha).pipeline_builds],
    )


def skipped_steps(context: Context, target: Target, build: Build) -> bool:
    """Judge the step's list of commands. The log echoes it too, but with nothing to mark where the output begins."""
    listed = calls.pipeline(context, target, Share.LOG).builds(commit=build.sha, include_retried_jobs="true")
    return any(undone_by_script(job.command or "") for each in listed for job in each.jobs if job.id == build.ref)


def log(context: Context, target: Target, build: Build) -> Iterator[bytes]:
    if build.triggered:
        raise Refused("a trigger step has none of its own")
    pipeline, headers = (
        calls.pipeline(context, target, Share.LOG),
        {"Accept": "text/plain", "Range": f"bytes=-{TAIL_BYTES}"},
    )
    return pipeline.connection.log(f"{pipeline.path}/builds/{build.number}/jobs/{build.ref}/log", headers=headers)
