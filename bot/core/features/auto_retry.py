"""Retry the failures that a re-run is likely to cure."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks import job_status
from bot.core.features import refresh
from bot.core.model.facts import CiFacts, PullFacts
from bot.core.model.jobs import MIRROR, Job
from bot.core.model.state import Request, State
from bot.core.tasks import budget
from bot.core.tasks.task import Budget, Done, Explanation, JobRequest, Retry, Task, Waiting

REQUEST_ID = "automatic"


def candidates(state: State, facts: PullFacts, ci: CiFacts) -> list[Job]:
    """Return the failed jobs that may be retried automatically now, if their verdict allows."""
    return ready(eligible(state, facts, ci), ci)


def ready(jobs: Sequence[Job], ci: CiFacts) -> list[Job]:
    """Return the jobs whose run or stage has ended, so that one call can retry all of its jobs."""
    return [job for job in jobs if not job.stale_until and not ci.is_held_up(job)]


def eligible(state: State, facts: PullFacts, ci: CiFacts) -> list[Job]:
    """Return the failed jobs that are candidates, or will be once their run or stage has ended."""
    judged, limit = set(state.head.judged), facts.config.retries.automatic_on("pull_request")
    repeated = {job.target.key for job in ci.jobs if job.build and job.mark in judged}  # as `repeat` marks a whole run
    return [
        job
        for job in retriable(state, facts, ci)
        if job.mark not in judged and job.part_of not in repeated
        if job.mark in state.head.held_retries
        or (job.run.changed_at if job.run else ended_at(job)) >= int(state.refreshed_at)
        if budget.used(state, job.target.key, "automatic") < limit
    ]


def coming(state: State, facts: PullFacts, ci: CiFacts) -> set[str]:
    """Return the keys of the jobs that nobody need ask to retry if their failure is transient, and of their runs."""
    if facts.config_error or refresh.is_passive(state, facts):
        return set()
    jobs = (job for job in eligible(state, facts, ci) if job.mark not in state.head.held_retries)
    return {key for job in jobs for key in (job.target.key, job.part_of) if key}


def retriable(state: State, facts: PullFacts, ci: CiFacts) -> list[Job]:
    """Return the failed jobs that the bot may run again with nobody asking, if a key and a budget allow."""
    busy, cancels = {task.ask.target.key for task in state.active()}, state.head.cancels
    return [
        job
        for job in ci.leaves
        if job.build and job.build.result.broke
        if not (job.build.follows or job.build.inherited or job.build.of_branch)
        if job.build.started_at is None or ended_at(job) >= facts.live_since
        if facts.config.only(job) is None  # `only` lists people, and never the bot
        if busy.isdisjoint((job.target.key, job.part_of))
        if max(cancels.get(job.target.key, -1), cancels.get(job.part_of, -1)) < (job.build.started_at or 0)
        if (job.ref and not job.blocked) or not job.target.pipeline
        if job.run is None or job.run.event in ("pull_request", MIRROR) or job.target.dispatch
        if job.run is None or job.run.result.broke or job.run.result.unfinished
    ]


def ended_at(job: Job) -> float:
    return (job.builds[-1].started_at or 0) + (job.builds[-1].seconds or 0)


def judge(state: State, job: Job, cause: Explanation | None, facts: PullFacts) -> State:
    """Mark the failure as judged and, if it has a `cause`, retry it. All retries share one request and comment."""
    state = state.with_head(judged=(*state.head.judged, job.mark))
    return _retry(state, job, cause, facts) if cause else state


def recover(state: State, job: Job, cause: Explanation, facts: PullFacts) -> State:
    """Run a job again for `retries.recover`."""
    return _retry(judge(state, job, None, facts), job, cause, facts, is_recovery=True)


def hold(state: State, job: Job, facts: PullFacts) -> State:
    """Keep the job's retry for when its incident has ended. With no summary to say why, the retries' comment does."""
    if job.mark in state.head.held_retries:
        return state
    state = state.with_head(held_retries=(*state.head.held_retries, job.mark))
    if facts.config.summary or any(task.ask.target.key == job.target.key for task in _rows(state)):
        return state
    return _with_task(state, Done(_request_for(state, job, facts), build=job.build), facts)


def explained_anew(state: State) -> State:
    """Drop the explanations in the retries' comment, which an incident's start or end has outdated."""
    return state.with_tasks(*(replace(task, explanation=None) for task in _rows(state) if isinstance(task, Done)))


def _rows(state: State) -> list[Task]:
    request = state.request(REQUEST_ID)
    return [task for task in request.tasks if task.ask.sha == state.head.sha] if request else []


def retry_stopped_jobs(state: State, facts: PullFacts, jobs: Sequence[Job]) -> State:
    """Retry the jobs that failed fast or that `fail-fast` cancelled, once their run's real failures all are retried."""
    retried = {task.ask.target.key: task.ask.retry for task in state.waiting() if task.ask.retry}
    busy = {task.ask.target.key for task in state.active()}
    failing = [status.job for status in job_status.of_jobs(jobs, facts.config) if status.job and status.fails]
    for job in (job for job in failing if job.run and job.target.key not in busy and job.builds[-1].was_stopped):
        root_failures = [other for other in failing if other.run == job.run and not other.builds[-1].follows]
        causes = [retried.get(other.target.key) for other in root_failures]
        if causes and causes[0] and all(causes):
            state = _retry(state, job, causes[0].cause, facts, causes[0].is_recovery)
    return state


def _retry(state: State, job: Job, cause: Explanation, facts: PullFacts, is_recovery: bool = False) -> State:
    kind: Budget = "recovery" if is_recovery else "automatic"
    number = budget.used(state, job.target.key, kind) + 1
    limit = number if is_recovery else facts.config.retries.automatic_on("pull_request")
    ask = replace(_request_for(state, job, facts), budget=kind, retry=Retry(number, limit, cause, is_recovery))
    return _with_task(state, Waiting(ask), facts)


def _request_for(state: State, job: Job, facts: PullFacts) -> JobRequest:
    build, name = job.builds[-1], f"{REQUEST_ID}-{job.mark}"
    target = replace(job.target, args=build.args)
    return JobRequest(name, job.title, target, state.head.sha, facts.now, seen=build.ref, workflow=job.workflow)


def _with_task(state: State, task: Task, facts: PullFacts) -> State:
    sha, key = state.head.sha, task.ask.target.key
    request = state.request(REQUEST_ID) or Request(REQUEST_ID, "", sha, facts.now, kind="automatic")
    kept = (
        old for old in request.tasks if not isinstance(old, Done) or (old.ask.sha == sha and old.ask.target.key != key)
    )
    return state.with_request(replace(request, sha=sha, tasks=(*kept, task)))
