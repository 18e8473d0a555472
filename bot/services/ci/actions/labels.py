"""The driver for workflows that run when a label is put on the pull request."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks.runs import caused_by
from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Build, Job, Result, Run
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.services.ci.actions.common import NO_RUN_YET, builds, cancel, log, parts, reports, runs_since, skipped_steps
from bot.services.ci.actions.doctor import check_job
from bot.services.ci.driver import Context
from bot.services.github import pulls
from bot.services.github.actions import run_calls
from bot.services.github.actions.run_jobs import current_jobs, pull_runs, with_canceller
from bot.services.github.api import Api

__all__ = [
    "builds",
    "cancel",
    "check_job",
    "follow",
    "jobs",
    "log",
    "parts",
    "prepare",
    "reports",
    "skipped_steps",
    "start",
]


def jobs(context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
    on_head = pull_runs(context.api, facts.pull)
    return [_with_runs(context.api, job, on_head) for job in declared]


def _with_runs(api: Api, job: Job, on_head: Sequence[Run]) -> Job:
    own = [run for run in on_head if (run.file, run.event) == (job.target.file, "pull_request")]
    # Other labels trigger runs too, which are skipped or await approval. Such runs say nothing about this job.
    own = sorted((run for run in own if run.result not in (Result.SKIPPED, Result.UNAPPROVED)), key=lambda run: run.id)
    # A later run that passed by skipping a job doesn't replace the run in which that job didn't pass.
    unpassed = [part.run for part in current_jobs(api, own) if part.run and _holds_back(part)]
    if unpassed and own[-1].result is Result.PASSED:
        own = [*(run for run in own if run.id < unpassed[0].id), unpassed[0]]
    found = tuple(replace(run.as_build(), attempt=count + run.attempt) for count, run in enumerate(own))
    return replace(job, builds=found, run=own[-1] if own else None)


def _holds_back(part: Job) -> bool:
    return part.result not in (Result.PASSED, Result.SKIPPED) and part.excuse is None


def prepare(context: Context, start: Start) -> Intent:
    target, pull = start.job.target, context.pull()
    newest = next(run_calls.workflow_runs(context.api, target.file, branch=pull.branch, event="pull_request"), None)
    # Take the label off first: re-adding it would start nothing, and finding it on later proves our call worked.
    if pull.has_label(target.label):
        pulls.remove_label(context.api, pull.number, target.label)
    return start.intent(context.now(), last_run=newest.number if newest else 0, merge=pull.test_merge)


def start(context: Context, intent: Intent) -> Build:
    pulls.add_labels(context.api, context.number, [intent.target.label])
    return NO_RUN_YET


def follow(context: Context, intent: Intent, build: Build | None) -> Build | None:
    if build and not intent.details:
        found = with_canceller(context.api, run_calls.read_run(context.api, build.run_id)).as_build()
    else:
        if not (build or context.pull().has_label(intent.target.label) or _labellers(context, intent)):
            return None
        ours = _own_run(context, intent)
        found = with_canceller(context.api, ours).as_build() if ours else NO_RUN_YET
        found = replace(found, base=intent.details.get("merge", ""))
    return replace(found, attempt=max(found.attempt, intent.attempt))  # to GitHub, each new run is a first attempt


def _own_run(context: Context, intent: Intent) -> Run | None:
    """Return the run that our label started, as against a run caused by another label or a reopening."""
    pull = context.pull()
    recent = runs_since(context, intent, branch=pull.branch, event="pull_request")
    new = [run for run in recent if run.number > intent.details["last_run"] and caused_by(run, pull)]
    begun = [run for run in reversed(new) if run.result is not Result.SKIPPED]
    ours = next((run for run in begun if run.actor == context.api.client.login()), None)
    if ours or not begun:
        return ours
    # If someone else put the label on just before us, our call started nothing, and their run is the job's.
    labellers = _labellers(context, intent)
    return next((run for run in begun if run.actor in labellers), None)


def _labellers(context: Context, intent: Intent) -> set[str]:
    """Return who has added the label since we removed it. Another program may have removed it again since."""
    since, label = int(intent.sent_at), intent.target.label.casefold()
    listed = pulls.labellings(context.api, context.number)
    return {event.login for event in listed if event.on and event.label == label and event.at >= since}
