"""Retry the flakes and outages of Actions runs on a base branch's newest commit."""

from collections.abc import Sequence
from functools import partial

from bot.core.branches import branch_retries, failed_pushes
from bot.core.config.schema import Config
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Run
from bot.core.tasks.task import InFlight, Task
from bot.core.triage.flaky import history
from bot.services.errors import Refused, try_each
from bot.services.github import branches, configs, pulls
from bot.services.github.actions.run_jobs import jobs_of_run
from bot.store.records import incidents
from workers.failures import branch_verdicts, log_reading
from workers.reader import Reader
from workers.repo import retry_calls
from workers.visit import Visit


def retry(visit: Visit, reader: Reader) -> None:
    known = incidents.read(visit.runtime.redis, reader.api.repo.id) if visit.state.repo.failed_pushes else []
    visit.state = failed_pushes.without_old(visit.state, known, visit.now())
    if not (runs := visit.state.repo.failed_pushes):
        return
    config, mistakes = configs.read_repo_config(reader.api) if configs.may_have_config(reader.api) else (Config(), "")
    if mistakes or not config.retries.automatic_on("push"):
        visit.state = visit.state.with_repo(failed_pushes=())
        return
    try_each(partial(_follow_up, visit, reader, config), runs)


def _follow_up(visit: Visit, reader: Reader, config: Config, run: Run) -> None:
    def tasks() -> list[Task]:
        return [task for task in visit.state.active() if task.ask.target.run_id == run.id]

    if any(isinstance(task, InFlight) for task in tasks()):
        return
    try:
        is_judged = _judge(visit, reader, config, run, tasks())
    except log_reading.StillReading:
        return
    except Refused:  # the run has been deleted, or what would make a retry safe can't be read
        is_judged, visit.state = True, branch_retries.without_waiting(visit.state, tasks())
    if not is_judged:
        visit.wake(visit.now() + visit.settings.poll_seconds)
    elif not tasks():
        visit.state = failed_pushes.without(visit.state, run)


def _judge(visit: Visit, reader: Reader, config: Config, run: Run, waiting: Sequence[Task]) -> bool:
    """Retry what can be. Return False if GitHub doesn't show the run's end yet, or an outage must end first."""
    api = reader.api
    is_newest = not config.mirrored_pull(run.branch) and pulls.tip_of(api, run.branch) == run.sha
    jobs = jobs_of_run(api, run.id) if is_newest and branches.is_base(api, run.branch) else []
    if any(job.run and failed_pushes.lags(job.run, run) for job in jobs):
        return False
    ci = CiFacts(branch_verdicts.with_fast_fails(reader, jobs))
    commit = retry_calls.commit_of(visit, reader, run.sha, run.branch, ci, config, config.retries.automatic_on("push"))
    # Unlike in the queue, a real failure in one job is no reason to leave another's flake.
    cures = [branch_retries.to_rerun(job, commit) or [] for job in ci.jobs if job.has_failed and not job.excuse]
    roots = {job.mark: job for cure in cures for job in cure if not job.builds[-1].follows}
    change = branch_verdicts.Change(history.origin_of_branch(api.repo.id, run.branch))
    found = log_reading.map_all(lambda job: branch_verdicts.explain(reader, job, change), roots.values())
    causes = dict(zip(roots, found, strict=True))
    lasting = {mark for mark, cause in causes.items() if not cause.transient}
    wanted = {job.mark: job for cure in cures if lasting.isdisjoint(job.mark for job in cure) for job in cure}
    visit.state = branch_retries.without_waiting(visit.state, waiting, list(wanted.values()))
    if any(branch_verdicts.awaits_outage(reader, job) for job in wanted.values() if job.mark in causes):
        return False
    retry_calls.start(visit, reader, commit, list(wanted.values()), causes)
    return True
