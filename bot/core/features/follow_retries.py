"""Keep a reply open while its failed job may be retried automatically, and then follow that retry."""

from dataclasses import replace

from bot.core.features import auto_retry
from bot.core.model.facts import CiFacts, PullFacts
from bot.core.model.jobs import Job
from bot.core.model.state import State
from bot.core.tasks import lifecycle
from bot.core.tasks.task import Done, Task


def concerned(state: State) -> list[Done]:
    """Return the tasks whose build has failed in a way that a re-run may cure."""
    asked = (task for request in state.requests if request.kind in ("command", "push") for task in request.tasks)
    ended = (task for task in asked if isinstance(task, Done) and task.ask.purpose == "start" and not task.reason)
    return [task for task in ended if task.explanation and task.explanation.transient and not task.ask.repeat]


def update(state: State, facts: PullFacts, ci: CiFacts) -> State:
    """Return the state with each such task waiting for a retry, following it, or ended for good."""
    eligible = {
        job.target.key for job in auto_retry.eligible(state, facts, ci) if job.mark not in state.head.held_retries
    }
    request = state.request(auto_retry.REQUEST_ID)
    retries = {task.ask.target.key: task for task in (request.tasks if request else ())}

    def updated(task: Done) -> Task:
        found = ci.job(task.ask.target) if task.ask.sha == facts.pull.head else None
        if found is None or found.build is None or task.build is None or found.build.args != task.ask.target.args:
            return replace(task, awaits_retry=False)
        keys = [job.target.key for job in (found, *ci.parts_of(found), *ci.steps(found.target.key))]
        ours = [retries[key] for key in keys if key in retries and retries[key].ask.at >= task.ask.at]
        ours.sort(key=lambda retry: -retry.ask.at)
        has_moved_on = (found.build.ref, found.build.result) != (task.build.ref, task.build.result)
        if ours and has_moved_on and (task.awaits_retry or not task.ask.retry):
            return _following(task, found, ours[0])
        is_coming = not eligible.isdisjoint(keys) or any(not isinstance(retry, Done) for retry in ours)
        return replace(task, awaits_retry=is_coming)

    return state.with_tasks(*map(updated, concerned(state)))


def _following(task: Done, job: Job, automatic: Task) -> Task:
    assert task.build
    target = replace(job.target, args=task.ask.target.args)
    ask = replace(task.ask, target=target, retry=automatic.ask.retry, seen=task.build.ref, budget="")
    ask = replace(ask, with_whole_run=False)
    return lifecycle.join(ask, job.builds[-1]) if job.builds[-1].result.unfinished else Done(ask, build=job.build)
