"""Block steps also guard deployments. So only a maintainer's `run ci`, with a step's exact name, unblocks one."""

from collections.abc import Sequence

from bot.core.commands.decision import Decision
from bot.core.commands.shared.naming import job_request
from bot.core.commands.shared.selection import Pick, Selection
from bot.core.model.jobs import Block, Job
from bot.core.model.outcome import Outcome
from bot.core.replies import wording
from bot.core.tasks.task import Done, Reason, Why
from bot.core.text import code


def permitted(
    decision: Decision, jobs: Sequence[Job], selection: Selection, only_failed: bool
) -> tuple[Decision, list[Job]]:
    """Return the jobs without the blocked ones that this command may not unblock, and say so of those."""
    kept, unnamed, keys = [], [], {job.target.key for job in jobs}
    for job in jobs:
        if job.block is Block.OPEN:
            decision = decision.conclude(Outcome.NOTHING_DONE, f"{code(job.title)} is already unblocked.")
        elif not job.blocked:
            kept.append(job)
        elif job.target.pipeline in keys:
            decision = decision.conclude(
                Outcome.NOT_STARTED,
                f"To unblock a step of the new build of {code(job.target.pipeline)}, ask once it has begun.",
            )
        elif only_failed or Pick.EXACT not in selection.picks_of(job):
            unnamed.append(job)
        elif not decision.asker.approves:
            decision = decision.add(Done(job_request(job, decision), Reason(Why.BLOCKED)))
        elif not job.ref:
            decision = decision.add(Done(job_request(job, decision), _unknown_block(job, decision)))
        else:
            kept.append(job)
    if unnamed:
        how = wording.command(decision.facts.handle, "run ci [step]")
        left_out = f"Left out, as they are blocked: {wording.titles(unnamed)}."
        advice = f"A maintainer can unblock one by its exact name, with {how}."
        decision = decision.conclude(Outcome.NOTHING_DONE, f"{left_out} {advice}")
    return decision, kept


def _unknown_block(job: Job, decision: Decision) -> Reason:
    blocks = [step.title for step in decision.ci.steps(job.target.pipeline) if step.blocked and step.ref]
    unknown = f"{job.target.traits.name} doesn't say which block step holds {code(job.title)}"
    return Reason(Why.NOT_STARTED, f"{unknown}; name that step itself: {wording.few(blocks)}")
