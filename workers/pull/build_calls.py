"""Make the calls that start and cancel builds, and save each outcome at once.

On a read-only repository the calls are recorded and not made, so the steps that ask for them needn't know the mode.
"""

from collections.abc import Sequence
from dataclasses import replace

import structlog

from bot.core.model.jobs import Build, Target
from bot.core.parsing.arguments import spelled
from bot.core.tasks import budget, lifecycle, remembered, repeat
from bot.core.tasks.start import Start
from bot.core.tasks.task import Done, Following, Reason, Sending, Task, Waiting, Why
from bot.services.ci.driver import Context
from bot.services.ci.drivers import driver_for
from bot.services.errors import NotNow, Refused, ServiceError, TooEarly, Unavailable
from workers.visit import Visit

AFTER_STOP_SECONDS = 2  # a start may be waiting for the stopped build to end

log = structlog.get_logger()


def save_tasks(visit: Visit, *tasks: Task) -> None:
    visit.save(repeat.start_next_rounds(budget.tally(remembered.update(visit.state.with_tasks(*tasks)))))


def start(visit: Visit, context: Context, start: Start) -> None:
    if context.api.guard.is_read_only:
        _dry_run(visit, context, "start", start.tasks)
        return
    driver, grace_seconds = driver_for(start.job.target), start.job.target.traits.grace_seconds
    sending: list[Sending] = []
    try:
        intent = driver.prepare(context, start)
        for task in start.tasks:
            own = replace(intent, target=task.ask.target)
            sending.append(Sending(task.ask, own, task.tries, retry_at=intent.sent_at + grace_seconds))
        save_tasks(visit, *sending)
        build = replace(driver.start(context, intent), attempt=intent.attempt)
    except ServiceError as error:
        log.warning("start failed", job=start.job.title, error=str(error))
        save_tasks(visit, *(_not_sent(visit, task, error) for task in sending or start.tasks))
        return
    sent = {task.ask.id for task in sending}
    for request in visit.state.requests:
        if titles := [task.ask.title for task in request.tasks if task.ask.id in sent]:
            log.info("started", delivery=request.delivery, jobs=titles, sha=intent.sha)
    save_tasks(visit, *(lifecycle.accepted(task, build) for task in sending))


def _dry_run(visit: Visit, context: Context, verb: str, tasks: Sequence[Task]) -> None:
    for ask in (task.ask for task in tasks):
        context.api.guard.record_dry_run(
            f"{verb} {ask.id}",
            f"{verb} {ask.title} {spelled(ask.target.args)}".strip() + f" on {ask.sha[:7]}",
        )
    save_tasks(visit, *(Done(task.ask, Reason(Why.READ_ONLY, verb)) for task in tasks))


def _not_sent(visit: Visit, task: Waiting | Sending, error: ServiceError) -> Task:
    now = visit.now()
    if isinstance(error, NotNow):
        why = Why.TOO_EARLY if isinstance(error, TooEarly) else Why.RATE_LIMIT
        return Waiting(task.ask, Reason(why, str(error)), task.tries, error.until)
    if isinstance(error, Refused):
        return Done(task.ask, Reason(Why.NOT_STARTED, str(error)))
    if isinstance(task, Sending) and isinstance(error, Unavailable):  # the build may have started anyway
        visit.wake(now + 1)
        return replace(task, retry_at=now + task.ask.target.traits.grace_seconds, error=str(error))
    return lifecycle.failed_start(task, str(error), now, visit.settings.poll_seconds)


def cancel(visit: Visit, context: Context, tasks: list[Following]) -> None:
    """Cancel the tasks' builds, which must be ones that a single call stops together."""
    if context.api.guard.is_read_only:
        return _dry_run(visit, context, "cancel", tasks)
    ask, build, stop, refusal = tasks[0].ask, tasks[0].build, tasks[0].stop, ""
    assert build and stop

    def put_off(tries: int, until: float) -> None:
        save_tasks(visit, *(replace(t, stop=replace(t.stop or stop, tries=tries, retry_at=until)) for t in tasks))
        visit.wake(until)

    if stop.retry_at > visit.now():
        return visit.wake(stop.retry_at)
    try:
        driver_for(ask.target).cancel(context, ask.target, build, any(t.stop and t.stop.force for t in tasks))
    except NotNow as limit:
        return put_off(stop.tries, limit.until)
    except ServiceError as error:
        log.warning("cancel failed", job=ask.title, error=str(error))
        tries, refusal = stop.tries + 1, str(error)
        if not isinstance(error, Refused) and tries < lifecycle.MAX_TRIES:
            return put_off(tries, visit.now() + lifecycle.backoff(tries, visit.settings.poll_seconds))
    save_tasks(visit, *(lifecycle.stop_answered(task, visit.now(), refusal) for task in tasks))
    return visit.wake(visit.now() + AFTER_STOP_SECONDS)


def cancel_unfollowed(context: Context, target: Target, build: Build, mark: str) -> None:
    """Cancel a build that no task follows. `mark` identifies the build in the dry-run record."""
    if context.api.guard.is_read_only:
        action = f"cancel build {build.number} of {target.name}"
        context.api.guard.record_dry_run(f"cancel {mark}", action)
    else:
        driver_for(target).cancel(context, target, build, force=False)
