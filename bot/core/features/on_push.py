"""Start the jobs that have `on_push`, once for each new head."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.globs import touches
from bot.core.model.facts import Lookups, PullFacts
from bot.core.model.jobs import Job, Result
from bot.core.model.state import Request, State
from bot.core.tasks import approval, standing_approvals
from bot.core.tasks.head_commit import tested_old_base
from bot.core.tasks.task import Budget, Done, JobRequest, Task, Waiting, Why

REQUEST_ID = "push"
NEW_SECONDS = 24 * 3600


def request_builds(state: State, facts: PullFacts, lookups: Lookups) -> State:
    """Add tasks for the head's `on_push` jobs.

    They are chosen once a head, so that adding `on_push` to runci.yml doesn't start them on every open pull request.
    """
    if state.head.on_push is None and _was_pushed_before_live(state, facts, lookups):
        return state.with_head(on_push=())
    if not facts.pull.open or (state.head.on_push is None and not _is_new(state, facts)):
        return state
    if state.head.on_push is not None:
        resumed = state.map_tasks(lambda task: _resumed(task, state, facts, lookups))
        # Anyone can change the base or reopen as often as they like, so a non-maintainer pays for it.
        return _with_builds(resumed, _outdated(resumed, facts, lookups), facts, lookups, budget="person")
    jobs = [job for job in facts.config.declared_jobs if facts.config.jobs[job.title].on_push]
    files = lookups.files() if any(job.paths for job in jobs) else None
    jobs = [job for job in jobs if files is None or not job.paths or touches(job.paths, files)]
    # An approval outlasts an `update branch`, so an author who asks for one pays for the builds that follow.
    budget: Budget = "person" if state.head.inherited and not state.head.inherited.by_maintainer else ""
    return _with_builds(state.with_head(on_push=tuple(job.target.key for job in jobs)), jobs, facts, lookups, budget)


def _with_builds(state: State, jobs: Sequence[Job], facts: PullFacts, lookups: Lookups, budget: Budget = "") -> State:
    if not jobs:
        return state
    head, keys = state.head, {job.target.key for job in jobs}
    if _is_trusted(facts, lookups):
        state, budget = state.with_head(approved=dict.fromkeys(keys, facts.now) | head.approved), ""
    prefix = f"{REQUEST_ID}-{head.sha[:12]}-{max(head.seen_at, _renewed_at(state)):.0f}"
    asks = (
        JobRequest(
            f"{prefix}-{(head.on_push or ()).index(job.target.key)}",
            job.title,
            job.target,
            head.sha,
            facts.now,
            seen=job.build.ref if job.build else "",
            budget=budget,
            on_push=True,
        )
        for job in jobs
    )
    # All pushes share one request, and so one comment.
    request = state.request(REQUEST_ID) or Request(REQUEST_ID, "", head.sha, facts.now, kind="push")
    kept = (
        task
        for task in request.tasks
        if not isinstance(task, Done)
        or (task.ask.sha == head.sha and task.ask.at >= head.seen_at and task.ask.target.key not in keys)
    )
    tasks = (*kept, *map(Waiting, asks))
    return state.with_request(replace(request, sha=head.sha, tasks=tasks, notify=facts.config.notify, set_aside=False))


def _renewed_at(state: State) -> float:
    return max(state.base.changed_at, state.reopened_at)


def _outdated(state: State, facts: PullFacts, lookups: Lookups) -> list[Job]:
    """Return the jobs to start again, since their build tested the old base or was cancelled by a closing."""
    request, since = state.request(REQUEST_ID), _renewed_at(state)
    busy = {task.ask.target.key for task in state.active()}
    earlier = [
        task for task in (request.tasks if request else ()) if task.ask.sha == state.head.sha and task.ask.at < since
    ]
    keys = {task.ask.target.key for task in earlier}.intersection(state.head.on_push or ()) - busy
    if not keys or since < facts.live_since:
        return []

    def is_outdated(job: Job) -> bool:
        spec = facts.config.spec_of(job)
        if not (spec and spec.on_push) or job.unreadable or job.target.key in state.head.cancels:
            return False
        was_stopped = job.build is None or (job.result is Result.CANCELLED and not job.build.cancelled_by)
        return was_stopped or tested_old_base(job, state)

    return [job for job in lookups.ci(state).jobs if job.target.key in keys and is_outdated(job)]


def _resumed(task: Task, state: State, facts: PullFacts, lookups: Lookups) -> Task:
    """Put an `on_push` task that never started back to waiting, after a reopening or a late approval."""
    if not (isinstance(task, Done) and task.ask.on_push and task.ask.sha == state.head.sha and task.build is None):
        return task
    late = task.why is Why.EXPIRED and approval.approved(
        task.ask.target, standing_approvals.refreshed(state, facts, lookups)
    )
    return Waiting(replace(task.ask, at=facts.now)) if task.why is Why.CLOSED or late else task


def _was_pushed_before_live(state: State, facts: PullFacts, lookups: Lookups) -> bool:
    """Whether the head was pushed while the repository was still read-only.

    With no webhook for a push since going live, the pull request's last change and the head's runs date the push.
    """
    has_jobs = any(spec.on_push for spec in facts.config.jobs.values())
    if not has_jobs or max(state.pushed_at, facts.pull.created_at) >= facts.live_since:
        return False
    return min([facts.pull.updated_at, *(run.created_at for run in lookups.ci(state).runs)]) < facts.live_since


def _is_new(state: State, facts: PullFacts) -> bool:
    """Whether the head arrived recently, and isn't one from before the bot came that a comment has just revealed."""
    head, pull = state.head, facts.pull
    arrived = head.unannounced or state.pushed_at or state.greeting.saw_open or pull.created_at > facts.first_seen
    return bool(arrived) and facts.now < min(head.seen_at, pull.updated_at) + NEW_SECONDS


def _is_trusted(facts: PullFacts, lookups: Lookups) -> bool:
    """Whether the head is a maintainer's own code.

    Being the author isn't enough: a maintainer can open a pull request from anyone's fork, whose owner may then push.
    """
    pull = facts.pull
    own_branch = not pull.from_fork or pull.head_owner.casefold() == pull.author.casefold()
    return own_branch and not pull.by_bot and lookups.is_maintainer(pull.author)
