"""Keep track of the head commit, and of when it became the head."""

from collections.abc import Callable
from dataclasses import replace

from bot.core.model.events import Event
from bot.core.model.facts import CiFacts, Pull
from bot.core.model.jobs import MIRROR, Job
from bot.core.model.state import Base, Head, State
from bot.core.tasks import inheritance, lifecycle
from bot.core.tasks.task import Done, Following, Reason, Sending, Task, Waiting, Why


def is_needed(state: State) -> bool:
    """Whether some step needs the current head. Following a build doesn't, and reading the head costs quota."""
    return bool(state.waiting()) or state.watched or state.head.stale_labels or state.head.config_check == "due"


def observe(state: State, pull: Pull, now: float) -> State:
    """Bring the state in line with the live pull request. Tasks for another commit end or are stopped here."""
    if pull.head != state.head.sha:
        head = Head(pull.head, now, since=max(now, pull.updated_at))
        if state.head.sha:  # a push, and not our first sight of the pull request
            had_ended = bool(state.head.runs) and not any(seen.run.result.unfinished for seen in state.head.runs)
            head = replace(head, unannounced=True, followed_ended_ci=had_ended, stale_labels=True, config_check="due")
        state = replace(inheritance.with_new_head(state, head), active_at=now, watched=True)
    if state.closed == pull.open:
        reopened_at = now if pull.open else state.reopened_at
        state = replace(state, closed=not pull.open, reopened_at=reopened_at, active_at=now, watched=True)
    return state.map_tasks(lambda task: task if task.ask.target.branch else _outdate(task, pull))


def _outdate(task: Task, pull: Pull) -> Task:
    moved = task.ask.sha != pull.head
    if isinstance(task, Waiting) and (moved or not pull.open):
        return Done(task.ask, Reason(Why.HEAD_MOVED, pull.head) if moved else Reason(Why.CLOSED))
    if moved and (isinstance(task, Sending) or (isinstance(task, Following) and task.ours)):
        return lifecycle.stopping(task, Reason(Why.SUPERSEDED, pull.head))
    return task


def record_webhook(before: State, state: State, event: Event, received_at: float, now: float) -> State:
    """Record what a webhook says of when the head arrived. `before` is the state from before `observe`."""
    head = replace(state.head, config_check=state.head.config_check or "due")
    state = replace(state, head=head, watched=True)
    if event.kind == "closed":
        state = replace(state, after_merge=replace(state.after_merge, saw_close=True))
    if event.kind == "opened" and not state.greeting.saw_open:
        # An event that overtook this one may have made the pull request look too old to be greeted.
        state = replace(state, greeting=replace(state.greeting, saw_open=True, welcomed=False))
    if event.kind == "opened" and event.sha == head.sha and not state.pushed_at:
        return state.with_head(since=0)  # the commit has been the head since the opening, so before any comment
    if event.kind != "pushed" or event.at < state.pushed_at:
        return state
    is_head = event.sha == head.sha
    head_since = max(event.at, received_at) if is_head else max(event.at, now)
    if before.head.sha == head.sha and not head.unannounced and event.at >= head.since:
        # The branch went away and came back to this commit, which ends its approval like any push.
        head = replace(head, since=head_since, approved={}, overrides=(), inherited=None, stale_labels=True)
    elif is_head:
        head = replace(head, since=min(head.since, head_since), stale_labels=head.stale_labels or not before.head.sha)
    return replace(state, head=replace(head, unannounced=head.unannounced and not is_head), pushed_at=event.at)


def known_before(state: State, written_at: float) -> bool:
    """Whether the head was certainly there when a comment was written. Times are whole seconds, so a tie is a no."""
    return state.head.since < written_at


def arrived_after(state: State, written_at: float) -> bool:
    """Whether a webhook says that the head came after a comment was written."""
    return not known_before(state, written_at) and state.pushed_at > written_at


def may_have_arrived_after(state: State, ci: CiFacts, written_at: float) -> bool:
    """Whether the head's first build is later than a comment. That is no proof: a run lags behind its push."""
    if known_before(state, written_at):
        return False
    start_times = [run.created_at for run in ci.runs]
    start_times += [build.started_at for job in ci.jobs for build in job.builds if build.started_at and not job.run]
    if not start_times:
        return state.head.unannounced
    return min(start_times) > written_at or (state.head.unannounced and min(start_times) == written_at)


def with_base(state: State, pull: Pull, changed_at: Callable[[], float]) -> State:
    """Record the base branch. Call this before `observe`. `changed_at` costs a call, made only on a change."""
    stack_moved = bool(state.base.stack) and pull.stack_base not in ("", state.base.stack)
    if state.base.branch in ("", pull.base) and not stack_moved:
        if pull.stack_base != state.base.stack:  # other workflows may be expected now
            state = state.with_head(dropped_workflows=None)
        return replace(state, base=replace(state.base, branch=pull.base, stack=pull.stack_base))
    if state.base.branch == pull.base:  # GitHub lists no event for a change further down the stack
        return on_new_base(state, pull, max(pull.updated_at, state.head.seen_at, state.base.changed_at))
    # GitHub's times are whole seconds. But the change came after we saw this head with the old base.
    return on_new_base(state, pull, max(changed_at(), state.head.seen_at, state.base.changed_at))


def on_new_base(state: State, pull: Pull, at: float) -> State:
    state = replace(state, base=Base(pull.base, at, pull.stack_base, history_read=True), watched=True)
    state = state.with_head(overrides=(), dropped_workflows=None, quarantine_checks={})
    # Approvals stay for code from people with write access, as when the first pull request of a stack is merged.
    if not pull.from_fork:
        return state
    # A build that was still in the queue merges with the new base.
    ours = (task for task in state.in_flight() if task.ask.takes_the_tip and (task.accepted or not task.build))
    queued = (task for task in ours if ((task.build and task.build.started_at) or at) >= at)
    return state.with_tasks(*(lifecycle.stopping(task, Reason(Why.NEW_BASE)) for task in queued)).with_head(approved={})


def base_changed_after(state: State, pull: Pull, written_at: float) -> bool:
    """Whether a change of base has ended a fork's approval from `written_at`. In the same second, it has."""
    return pull.from_fork and written_at <= state.base.changed_at


def tested_old_base(job: Job, state: State) -> bool:
    """Whether the job's latest build tested an earlier base branch.

    A re-run keeps the merge commit of its run, so only a new run tests a new base. A `push` run tests no base.
    """
    if job.run:
        return job.run.event not in ("push", MIRROR) and job.run.created_at < state.base.changed_at
    began = job.build and (job.build.asked_at or job.build.started_at)
    return (began or state.base.changed_at) < state.base.changed_at
