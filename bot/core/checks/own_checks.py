"""The checks that jobs report themselves. Branch protection may require them beside the summary."""

from collections.abc import Collection, Sequence

from bot.core.checks.dependents import WorkflowOf, upstream_among
from bot.core.globs import name_matches
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Job
from bot.core.triage.flaky.history import title_of


def failing_with(
    required: Sequence[str], titles: Collection[str] | None, ci: CiFacts, workflow_of: WorkflowOf
) -> list[str]:
    """Return the required checks that fail when one of these jobs does. With no `titles`, any job may."""
    jobs = [*ci.jobs, *ci.parts]
    failing = [job for job in jobs if titles is None or title_of(job) in titles]
    wholes = {job.part_of or job.target.pipeline for job in failing}
    failing += [job for job in jobs if job.target.key in wholes]

    def fails(check: str) -> bool:
        return (
            any(title.endswith(f" / {check}") for title in titles or ())
            or any(_reports(job, check) for job in failing)
            or any(_needs(job, failing, workflow_of) for job in jobs if _reports(job, check))
        )

    return list(filter(fails, required))


def _reports(job: Job, check: str) -> bool:
    own = (job.target.name, job.target.traits.status_context.format(project=job.target.project))
    return check in own or any(name_matches(name, check) for name in job.reports_as)


def _needs(job: Job, others: Sequence[Job], workflow_of: WorkflowOf) -> bool:
    return bool(upstream_among((other for other in others if other.run == job.run), job, workflow_of))
