"""The driver that re-runs the Actions jobs that a pull request triggers by itself."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks.runs import with_superseded_excused
from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Build, Job, Result, Run
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.services.ci.actions.common import builds, cancel, log, parts, reports, skipped_steps
from bot.services.ci.actions.doctor import check_job
from bot.services.ci.driver import Context
from bot.services.github.actions import listing, run_calls
from bot.services.github.actions.run_jobs import current_jobs, pull_runs, with_canceller, with_true_result
from bot.services.github.api import Api
from bot.store.queue import inbox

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

BuildsByJob = dict[tuple[str, int], list[Build]]

STUCK_SECONDS = 6 * 3600  # the longest that a job can take on GitHub's own runners


def jobs(context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
    # A label job stands for its workflow's whole run, whose jobs are then only its parts.
    owners = {(spec.workflow, "pull_request"): name for name, spec in facts.config.jobs.items() if spec.label}
    found = with_superseded_excused(current_jobs(context.api, pull_runs(context.api, facts.pull)))
    return [replace(job, part_of=owners.get((job.target.file, job.target.event), "")) for job in found]


def prepare(context: Context, start: Start) -> Intent:
    run = start.job.run
    assert run
    path = {
        "job": f"jobs/{start.job.ref}/rerun",
        "failed": f"runs/{run.id}/rerun-failed-jobs",
        "run": f"runs/{run.id}/rerun",
        "approve": f"runs/{run.id}/approve",
    }[start.call]
    intent = start.intent(context.now(), path=path, number=run.number, url=run.url, sha=run.sha)
    # Attempts are counted by the run, not the job, and approving a run needn't begin a new one.
    return replace(intent, attempt=run.attempt + (start.call != "approve"))


def start(context: Context, intent: Intent) -> Build:
    if intent.details["path"].endswith("/approve"):
        run_calls.approve_run(context.api, intent.target.run_id)
    else:
        run_calls.act_on_run(context.api, f"actions/{intent.details['path']}")
    return Build("", Result.QUEUED, intent.details["number"], intent.details["url"], intent.details["sha"])


def follow(context: Context, intent: Intent, build: Build | None) -> Build | None:
    api, target = context.api, intent.target
    if build is None:
        run = run_calls.read_run(api, target.run_id)
        someone_elses = run.attempt > 1 and run.rerun_by not in ("", api.client.login())
        if not _has_begun(run, intent) or (someone_elses and not target.whole_run):
            return None
        build = Build("", Result.QUEUED, run.number, run.url, run.sha)
    if not target.whole_run:
        found = _in_listing(_builds_by_job(api, intent, build.number, None), intent)
        if found and found.result.unfinished and _may_be_stuck(context, intent):
            found = _in_listing(
                _builds_by_job(api, intent, build.number, run_calls.read_run(api, target.run_id)), intent
            )
        if found:
            # Link the run and not the job until the job ends, which saves an edit of the reply.
            return replace(found, url=build.url) if found.result.unfinished else with_true_result(api, found)
    run = run_calls.read_run(api, target.run_id)
    if not _has_begun(run, intent) or run.result.unfinished:
        return build
    # A job that the finished attempt doesn't list never ran, however well the rest went.
    never_ran = not target.whole_run and run.result is Result.PASSED
    return replace(run.as_build(), result=Result.SKIPPED) if never_ran else with_canceller(api, run).as_build()


def _builds_by_job(api: Api, intent: Intent, number: int, run: Run | None) -> BuildsByJob:
    """Return the run's builds by job, memoized for all tasks that follow the run. With `run`, stuck jobs are ended."""

    def read() -> BuildsByJob:
        listed = run_calls.read_listing(api, intent.target.run_id, number, intent.sha)
        return listing.by_job(listing.ended(run, listed) if run else listed)

    return api.memo(f"lines {intent.target.run_id} {run is None}", read)


def _in_listing(by_job: BuildsByJob, intent: Intent) -> Build | None:
    attempts = by_job.get((intent.target.name, intent.target.twin))
    if not attempts or attempts[-1].attempt < intent.attempt:
        return None
    found = listing.executions(attempts)[-1]
    return found if found.attempt >= intent.attempt else replace(attempts[-1], own_attempt=found.own_attempt or 1)


def _may_be_stuck(context: Context, intent: Intent) -> bool:
    """Whether to read the run, to see if it has ended while its job still shows as unfinished.

    Doing so at each poll would cost quota. So wait for the webhook of the run's end, a visit that has listed the runs
    anyway (as for a command), or `STUCK_SECONDS`.
    """
    api = context.api
    event_id = f"run-{intent.target.run_id}-{intent.attempt}"
    run_ended = api.memo(event_id, lambda: inbox.was_seen(api.redis, api.repo.id, event_id))
    return run_ended or api.has_read("actions/runs") or context.now() > intent.sent_at + STUCK_SECONDS


def _has_begun(run: Run, intent: Intent) -> bool:
    return run.attempt >= intent.attempt and run.result is not Result.UNAPPROVED
