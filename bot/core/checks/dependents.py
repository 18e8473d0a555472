"""What a run's workflow file says of the jobs that came after a failure."""

from collections.abc import Callable, Iterable

from bot.core.checks.conditions import rules_out_event
from bot.core.checks.workflows import Workflow
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Excuse, Job, Result, Run

WorkflowOf = Callable[[Run], Workflow | None]


def is_defined(job: Job, workflow_of: WorkflowOf) -> bool:
    workflow = workflow_of(job.run) if job.run else None
    return bool(workflow and workflow.definitions_of(job.target.name))


def untraced_skips(job: Job, ci: CiFacts, workflow_of: WorkflowOf) -> list[Job]:
    """Return the skipped jobs of the job's run that may or may not have needed it."""
    skipped = (other for other in ci.in_run(job.target.run_id) if job.run and other.result is Result.SKIPPED)
    return [other for other in skipped if not is_defined(other, workflow_of)]


def is_skipped_anyway(job: Job, workflow_of: WorkflowOf) -> bool:
    """Whether a job that was skipped after a failure has an `if` that would have skipped it after a pass too."""
    if not (job.run and job.result is Result.SKIPPED and job.builds[-1].follows and (workflow := workflow_of(job.run))):
        return False
    event, definitions = job.run.event, workflow.possible_definitions(job.target.name)
    return bool(definitions) and all(
        any(rules_out_event(text, event) for text in definition.conditions) for definition in definitions
    )


def upstream_among(others: Iterable[Job], job: Job, workflow_of: WorkflowOf) -> list[Job]:
    """Return those of these jobs of its run that the job may wait for, directly or not."""
    if not (workflow := workflow_of(job.run) if job.run else None):
        return []
    keys = {key for own in workflow.definitions_of(job.target.name) for key in workflow.upstream_keys(own)}
    return [other for other in others if any(own.key in keys for own in workflow.definitions_of(other.target.name))]


def bad_upstream(gate: Job, ci: CiFacts, workflow_of: WorkflowOf) -> list[Job]:
    """Return the jobs that the gate may wait for, and that went wrong or were skipped because another did."""
    bad = (
        job
        for job in ci.in_run(gate.target.run_id)
        if job.build and (job.build.result.bad or job.build.follows) and job.excuse is not Excuse.ALLOWED
        if job.target.key != gate.target.key and not is_skipped_anyway(job, workflow_of)
    )
    return upstream_among(bad, gate, workflow_of)
