"""Automatic retries outside pull requests: on a merge queue's commit, and on a base branch's newest.

Their tasks are in the repository's own state. A task is made only when its call is due, and everything else is decided
anew from the facts at each visit.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bot.core.checks import deployments
from bot.core.checks.dependents import WorkflowOf
from bot.core.config.schema import Config
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Build, Job
from bot.core.model.state import Remembered, Request, State
from bot.core.tasks import step_retries
from bot.core.tasks.lifecycle import APPEAR_SECONDS
from bot.core.tasks.plan import MAX_RERUNS, start_group
from bot.core.tasks.start import Start
from bot.core.tasks.task import Done, Explanation, InFlight, JobRequest, Reason, Retry, Task, Waiting, Why, end
from bot.core.text import counted
from bot.core.triage.failure import digest
from bot.core.triage.flaky import verdict

LAG_SECONDS = 120  # for CI's lists to show a retry that has ended
KEPT_SECONDS = 3600
LIFETIME_SECONDS = 7 * 3600
_NOT_NEEDED = Reason(Why.NOT_STARTED, "the commit or its jobs have moved on")


@dataclass(frozen=True)
class Commit:
    """A commit of the queue or of a base, with all that decides which of its jobs may run again."""

    sha: str
    branch: str
    ci: CiFacts
    config: Config
    limit: int
    since: float  # an earlier failure is from before the bot was live
    now: float
    state: State
    workflow: WorkflowOf
    quarantined: Collection[str] = ()  # the keys of the failed jobs that pass all the same

    @cached_property
    def tasks(self) -> list[Task]:
        return [task for task in self.state.tasks() if task.ask.sha == self.sha]

    def tasks_of(self, job: Job) -> list[Task]:
        return [task for task in self.tasks if task.ask.target.key == job.target.key]

    def task_for(self, job: Job) -> Task | None:
        """Return the retry of the job's latest build."""
        return next((task for task in self.tasks_of(job) if task.ask.seen == job.builds[-1].ref), None)

    def beside(self, job: Job) -> list[Job]:
        return self.ci.in_run(job.run.id) if job.run else self.ci.steps(job.target.pipeline)


def to_rerun(failed: Job, commit: Commit) -> list[Job] | None:
    """Return the jobs that must be started for this one to pass; none if they have been, and None if any may not be.

    Those that follow from no other job are worth starting only if their failure is transient.
    """
    jobs, found, has_cause = [failed], [], False
    for job in jobs:  # the list grows during the loop
        build, task = job.builds[-1], commit.task_for(job)
        if _is_awaited(task, commit.now) or _awaits_step(job, commit):
            has_cause = True
            continue
        if not _is_dependent(build):
            if obstacle(job, commit):
                return None
            found.append(job)
        has_cause |= not build.follows
        for cause in (other for other in commit.beside(job) if other.target.name in build.follows):
            if cause.target.key in commit.quarantined:
                continue
            if cause.has_failed:
                jobs += [cause] * (cause not in jobs)
            elif any(_is_awaited(own, commit.now) or not _is_dependent(build) for own in commit.tasks_of(cause)):
                has_cause = True
    return found if has_cause else None


def _is_dependent(build: Build) -> bool:
    """Whether it runs again by itself with the jobs that it follows from. One that was stopped for them doesn't."""
    return bool(build.follows) and not build.was_stopped


def _is_awaited(task: Task | None, now: float) -> bool:
    """Whether the task's call has been made, and CI may have yet to show what came of it."""
    if isinstance(task, InFlight):
        return now < task.intent.sent_at + APPEAR_SECONDS
    return isinstance(task, Done) and task.reason is None and now < _ended_at(task) + LAG_SECONDS


def _awaits_step(job: Job, commit: Commit) -> bool:
    """Whether this is a pipeline whose build can still show as failed, though its step has been retried."""
    return any(task.ask.target.pipeline == job.target.key and _is_awaited(task, commit.now) for task in commit.tasks)


def _ended_at(task: Task) -> float:
    return max(task.ask.at, (task.build.started_at or 0) + (task.build.seconds or 0) if task.build else 0)


def obstacle(job: Job, commit: Commit) -> str:
    """Return why the job may not be retried, whatever its log says, as Markdown; empty if it may."""
    build, run, task = job.builds[-1], job.run, commit.task_for(job)
    if task and not isinstance(task, Waiting):
        reason = task.reason if isinstance(task, Done) else None
        is_refused = reason and reason.why in (Why.NOT_STARTED, Why.GAVE_UP)
        return reason.detail if reason and is_refused else "my retry led to no new result"
    if not (build.result.broke or build.follows) or (run and not (run.result.broke or run.result.unfinished)):
        return "it was cancelled or skipped"
    if not _can_repeat(job):
        return "I can't run just this build again"
    if (run.changed_at if run and run.seconds is not None else _end_of(build, commit.now)) < commit.since:
        return "it failed before I was live here"
    if commit.config.only(job) or any(
        spec.only and run and spec.workflow == run.file for spec in commit.config.jobs.values()
    ):
        return "its `only` lists who may start it"
    if (used := _used(job, commit)) >= commit.limit:
        return f"it has already had {counted(used, 're-run')}"
    if run and deployments.may_deploy(job.target.name, commit.workflow(run)):
        return "it, or a job that needs it, may deploy to an environment"
    return ""


def _can_repeat(job: Job) -> bool:
    """Whether one call runs this very job again. A pipeline, or a job that takes parameters, would get a new build."""
    build, traits = job.builds[-1], job.target.traits
    if job.target.whole_run or build.inherited or build.args or job.blocked or not traits.listed:
        return False
    if job.run:
        return job.run.attempt <= MAX_RERUNS
    return job.repeats if job.target.pipeline else traits.level == "job"


def _end_of(build: Build, now: float) -> float:
    return now if build.started_at is None else build.started_at + (build.seconds or 0)


def _used(job: Job, commit: Commit) -> int:
    """Return how many re-runs the job has had. Its earlier failures tell of those whose tasks are gone."""
    failures = sum(build.result.broke and not build.follows for build in job.builds[:-1])
    return max(failures, sum(task is not commit.task_for(job) for task in commit.tasks_of(job)))


def plan(jobs: Sequence[Job], causes: Mapping[str, Explanation], commit: Commit) -> tuple[list[Start], list[Task]]:
    """Return the calls that can be made now for these jobs, and the tasks that end with no call."""
    in_flight = {start_group(task.ask.target) for task in commit.tasks if isinstance(task, InFlight)}
    groups: dict[object, list[tuple[Waiting, Job]]] = defaultdict(list)
    for job in jobs:
        if start_group(job.target) not in in_flight and not commit.ci.is_held_up(job):
            task = _task(job, causes.get(job.mark) or verdict.downstream_failure(job.builds[-1].follows), commit)
            groups[job.target.run_id or job.target.pipeline or job.target.key].append((task, job))
    starts: list[Start] = []
    ended: list[Task] = []
    for pairs in (pairs for pairs in groups.values() if all(task.retry_at <= commit.now for task, _ in pairs)):
        calls, unstarted = (
            step_retries.starts(pairs, commit.ci) if pairs[0][1].target.pipeline else ([_call(pairs, commit)], [])
        )
        starts, ended = starts + calls, ended + unstarted
    return starts, ended


def _task(job: Job, cause: Explanation, commit: Commit) -> Waiting:
    if isinstance(known := commit.task_for(job), Waiting):
        return known
    # No comment shows these tasks, so the log's words needn't be stored.
    retry = Retry(_used(job, commit) + 1, commit.limit, Explanation(cause.verdict, "", cause.transient))
    name, target = f"retry-{digest(f'{commit.sha} {job.mark}')}", replace(job.target, branch=commit.branch)
    return Waiting(JobRequest(name, job.title, target, commit.sha, commit.now, seen=job.builds[-1].ref, retry=retry))


def _call(pairs: Sequence[tuple[Waiting, Job]], commit: Commit) -> Start:
    """Return one call for all these jobs of a run, unless it would re-run others too. Then they take turns."""
    keys, names = {job.target.key for _, job in pairs}, {job.target.name for _, job in pairs}
    others = [
        job.builds[-1]
        for job in commit.beside(pairs[0][1])
        if job.result and job.result.bad and job.target.key not in keys
    ]
    if len(pairs) > 1 and all(_is_dependent(build) and names.issuperset(build.follows) for build in others):
        return Start("failed", pairs[0][1], tuple(task for task, _ in pairs))
    # Before its cause has passed, a job that was stopped would only be stopped again.
    task, job = min(pairs, key=lambda pair: bool(pair[1].builds[-1].follows))
    return Start("job", job, (task,))


def with_request(state: State, tasks: Sequence[Task]) -> State:
    """Add the tasks that are new, as one request, and so one entry of the audit trail."""
    known = {task.ask.id for task in state.tasks()}
    if new := tuple(task for task in tasks if task.ask.id not in known):
        ask = new[0].ask
        state = state.with_request(Request(ask.id, "", ask.sha, ask.at, tasks=new, kind="automatic"))
    return state.with_tasks(*tasks)


def without_waiting(state: State, tasks: Sequence[Task], wanted: Sequence[Job] = ()) -> State:
    """End those of the tasks that wait to try their call again, unless it is for a build that is still `wanted`."""
    marks = {job.mark for job in wanted}
    waiting = (task for task in tasks if isinstance(task, Waiting))
    unwanted = (task for task in waiting if f"{task.ask.target.key}:{task.ask.seen}" not in marks)
    return state.with_tasks(*(end(task, _NOT_NEEDED) for task in unwanted))


def expire(state: State, judged: Collection[str], now: float) -> State:
    """End the tasks that nothing will start or finish. `judged` are the commits that are still looked at."""
    state = without_waiting(state, [task for task in state.waiting() if task.ask.sha not in judged])
    lost = (task for task in state.in_flight() if now > task.ask.at + LIFETIME_SECONDS)
    return state.with_tasks(*(end(task, Reason(Why.LOST_TRACK, "it has not ended")) for task in lost))


def without_old(state: State, judged: Collection[str], now: float) -> State:
    def is_old(request: Request) -> bool:
        is_over = request.finished and request.sha not in judged
        return is_over and now > max(map(_ended_at, request.tasks)) + KEPT_SECONDS

    # What a start leaves in `remembered` is of use only to a pull request.
    return replace(state, requests=tuple(kept for kept in state.requests if not is_old(kept)), remembered=Remembered())
