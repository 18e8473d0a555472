"""Notice that a broken base was fixed by renaming or removing the job, which will never pass under its old name."""

from functools import partial

from bot.core.incidents import resolution
from bot.core.model.jobs import Result, Run
from bot.core.pages import base_health
from bot.core.triage.flaky import history
from bot.core.triage.flaky.history import Outcome
from bot.services.github.actions import workflow_files
from bot.store.pages import base_jobs
from bot.store.records import incidents
from workers.failures.recorder import jobs_if_there, record_of
from workers.reader import Reader


def record(reader: Reader, run: Run) -> None:
    """Record a base's passed run as the pass of each broken job that its workflow no longer has."""
    api, records = reader.api, record_of(reader)
    origin = history.origin_of_run(run, api.repo.id)
    if not (run.result is Result.PASSED and origin.pushed_to):
        return
    for name, job in resolution.awaited_of(incidents.read(api.redis, api.repo.id), run).items():
        if any(outcome.sha == run.sha for outcome in records.outcomes(name)):
            continue
        # A matrix that is worked out from the changed files also leaves jobs out, with no change to the workflow.
        before, after = (workflow_files.blobs(api, sha).get(run.file) for sha in (job.failed.sha, run.sha))
        if before != after and resolution.is_gone(job, jobs_if_there(api, run)):
            times = run.created_at, run.started_at or run.created_at, 0
            outcome = Outcome(run.as_build().ref, job.failed.title, run.sha, origin, run.result, *times, 1, run.url)
            change = partial(base_health.without_job, branch=run.branch, at=run.created_at)
            base_jobs.update(api.redis, api.repo.id, name, change, reader.runtime.clock())
            records.add_outcomes(name, [outcome], reader.runtime.clock())
