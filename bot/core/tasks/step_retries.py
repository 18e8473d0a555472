"""Plan the retries of a pipeline's steps, which happen within their build."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Job, Result
from bot.core.tasks.start import Start
from bot.core.tasks.task import Done, Reason, Task, Waiting, Why


def instead_of_starting(task: Waiting, job: Job, others_go_first: bool, ci: CiFacts) -> Task | None:
    # The block is another one if a new build has come since the command.
    if job.blocked and (not job.ref or task.ask.unblocks != job.ref):
        return Done(task.ask, Reason(Why.BLOCKED))
    if not job.ref:
        return Done(task.ask, Reason(Why.BUILD_CANCELLED, job.target.pipeline))
    waited = task.reason is not None and task.reason.why is Why.STAGE_UNFINISHED
    if waited and ci.pipeline_of(job).result is Result.CANCELLED:
        return Done(task.ask, Reason(Why.NOT_STARTED, "its build was cancelled while it waited"))
    if ci.is_held_up(job) or others_go_first:
        return replace(task, reason=Reason(Why.STAGE_UNFINISHED, job.target.stage or job.target.pipeline))
    return None


def starts(pairs: Sequence[tuple[Waiting, Job]], ci: CiFacts) -> tuple[list[Start], list[Task]]:
    """Return the calls that retry these steps of one pipeline, and the tasks that end with no call."""
    first = pairs[0][1]
    pipeline, wanted = ci.pipeline_of(first), {job.target.key for _, job in pairs}
    failed = {job.target.key for job in ci.steps(pipeline.target.key) if job.has_failed}
    # While the build runs, a call for all that failed could take in a step that fails just now.
    if wanted == failed and pipeline.has_failed and len(failed) > 1 and not any(job.blocked for _, job in pairs):
        return [Start("failed", first, tuple(task for task, _ in pairs))], []
    groups: dict[str, list[tuple[Waiting, Job]]] = defaultdict(list)
    for task, job in pairs:
        groups[job.target.stage if job.target.traits.by_stage else job.ref].append((task, job))
    calls: list[Start] = []
    ended: list[Task] = []
    for group in groups.values():
        tasks, job = tuple(task for task, _ in group), group[0][1]
        stage = ci.stage_of(job) if job.target.traits.by_stage else []
        unasked = [step.title for step in stage if step.has_failed and step.target.key not in wanted]
        if unasked and all(task.ask.retry for task in tasks):
            ended += [Done(task.ask, Reason(Why.WOULD_RETRY_MORE, unasked[0])) for task in tasks]
        else:
            calls.append(
                Start("stage" if stage and not all(step.has_failed for _, step in group) else "job", job, tasks)
            )
    return calls, ended
