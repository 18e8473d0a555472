"""Retry the failures that a re-run is likely to cure."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks import job_status
from bot.core.model.facts import CiFacts, PullFacts
from bot.core.model.jobs import MIRROR, Build, Job, Result
from bot.core.model.state import Request, State
from bot.core.tasks import budget
from bot.core.tasks.task import Done, Explanation, JobRequest, Retry, Waiting

REQUEST_ID = "automatic"


def candidates(state: State, facts: PullFacts, ci: CiFacts) -> list[Job]:
    """Return the failed jobs that may be retried automatically now, if their verdict allows."""
    return [
        job
        for job in eligible(state, facts, ci)
        if not job.stale_until
        if not (job.target.traits.by_stage and any(step.result and step.result.unfinished for step in ci.stage_of(job)))
        if not (job.run and job.run.result.unfinished)  # so that one call can retry all the run's flaky jobs
    ]


def eligible(state: State, facts: PullFacts, ci: CiFacts) -> list[Job]:
    """Return the failed jobs that are candidates, or will be once their run or stage has ended."""
    busy, judged, cancels = {task.ask.target.key for task in state.active()}, set(state.head.judged), state.head.cancels
    repeated = {job.target.key for job in ci.jobs if job.build and job.mark in judged}  # as `repeat` marks a whole run
    return [
        job
        for job in ci.leaves
        if job.build and job.build.result.broke and job.mark not in judged and job.part_of not in repeated
        if not (job.build.follows or job.build.inherited or job.build.of_branch)
        if job.build.started_at is None or job.build.started_at + (job.build.seconds or 0) >= facts.live_since
        if (job.run.changed_at if job.run else (job.build.started_at or 0) + (job.build.seconds or 0))
        >= int(state.refreshed_at)
        if facts.config.only(job) is None  # `only` lists people, and never the bot
        if busy.isdisjoint((job.target.key, job.part_of))
        if budget.used(state, job.target.key, "automatic") < facts.config.retries.automatic_on("pull_request")
        if max(cancels.get(job.target.key, -1), cancels.get(job.part_of, -1)) < (job.build.started_at or 0)
        if (job.ref and not job.blocked) or not job.target.pipeline
        if job.run is None or job.run.event in ("pull_request", MIRROR) or job.target.dispatch
        if job.run is None or job.run.result.broke or job.run.result.unfinished
    ]


def judge(state: State, job: Job, cause: Explanation | None, facts: PullFacts) -> State:
    """Mark the failure as judged and, if it has a `cause`, retry it. All retries share one request and comment."""
    state = state.with_head(judged=(*state.head.judged, job.mark))
    return _retry(state, job, cause, facts) if cause else state


def retry_stopped_jobs(state: State, facts: PullFacts, jobs: Sequence[Job]) -> State:
    """Retry the jobs that failed fast or that `fail-fast` cancelled, once their run's real failures all are retried."""
    retried = {task.ask.target.key: task.ask.retry for task in state.waiting() if task.ask.retry}
    busy = {task.ask.target.key for task in state.active()}
    failing = [status.job for status in job_status.of_jobs(jobs, facts.config) if status.job and status.fails]
    for job in (job for job in failing if job.run and job.target.key not in busy and _was_stopped(job.builds[-1])):
        root_failures = [other for other in failing if other.run == job.run and not other.builds[-1].follows]
        causes = [retried.get(other.target.key) for other in root_failures]
        if causes and causes[0] and all(causes):
            state = _retry(state, job, causes[0].cause, facts)
    return state


def _was_stopped(build: Build) -> bool:
    return build.failed_fast or (build.result is Result.CANCELLED and build.reached and bool(build.follows))


def _retry(state: State, job: Job, cause: Explanation, facts: PullFacts) -> State:
    sha, target = state.head.sha, replace(job.target, args=job.builds[-1].args)
    retry = Retry(
        budget.used(state, job.target.key, "automatic") + 1, facts.config.retries.automatic_on("pull_request"), cause
    )
    ask = JobRequest(f"{REQUEST_ID}-{job.mark}", job.title, target, sha, facts.now, seen=job.builds[-1].ref)
    request = state.request(REQUEST_ID) or Request(REQUEST_ID, "", sha, facts.now, kind="automatic")
    kept = (
        old
        for old in request.tasks
        if not isinstance(old, Done) or (old.ask.sha == sha and old.ask.target.key != job.target.key)
    )
    task = Waiting(replace(ask, budget="automatic", retry=retry, workflow=job.workflow))
    return state.with_request(replace(request, sha=sha, tasks=(*kept, task)))
