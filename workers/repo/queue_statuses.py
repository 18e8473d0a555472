"""Keep the bot's statuses on the merge queue's commits. This is part of the repository's own visit."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from bot.core.branches import merge_queue
from bot.core.checks.job_status import JobStatus
from bot.core.checks.runs import with_superseded_excused
from bot.core.commands.shared.selection import titled
from bot.core.config.schema import Config
from bot.core.features import summary, watching
from bot.core.model.ci_updates import JOB_KINDS, Subscription
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Build, Job
from bot.core.model.quarantined_test import QuarantineCheck
from bot.core.model.repo_state import MergeGroup
from bot.core.model.state import State
from bot.services.ci.driver import Context
from bot.services.ci.drivers import driver_for
from bot.services.errors import Busy, NotDiscovered, Refused, Unavailable, try_each
from bot.services.github import configs, pulls
from bot.services.github.actions import workflow_files
from bot.services.github.actions.run_jobs import current_jobs, pull_runs, with_latest_details
from bot.services.github.api import Api
from bot.services.github.webhook_cache.cached_runs import commit_runs
from bot.services.github.webhook_cache.commit_cache import CommitCache
from bot.services.github.webhook_cache.policy import CachePolicy
from bot.store.cache import update_log
from bot.store.keys import HOUR
from bot.store.records import heads
from workers.apply_effects import write_status
from workers.failures import quarantine_checks
from workers.failures.log_reading import StillReading
from workers.reader import Reader
from workers.repo import queue_notes, queue_retries
from workers.repo.visited_entry import Entry
from workers.steps import is_last_try
from workers.visit import Visit


def show(visit: Visit, reader: Reader) -> None:
    visit.state = merge_queue.without_old_groups(visit.state, visit.now())
    if not visit.state.repo.merge_groups:
        return
    config, mistakes = configs.read_repo_config(reader.api)
    if config.summary or config.template:
        try_each(partial(_show_group, visit, reader, config, not mistakes), visit.state.repo.merge_groups)
    elif mistakes:  # there has never been a valid runci.yml, so we don't know which statuses to post
        visit.wake(visit.now() + visit.settings.poll_seconds)
    else:
        visit.state = visit.state.with_repo(merge_groups=())


def _show_group(visit: Visit, reader: Reader, config: Config, may_start: bool, group: MergeGroup) -> None:
    api = reader.api
    heads.claim_for_queue(visit.runtime.redis, api.repo.id, group.sha)
    if config.template:
        write_status(api, group.sha, merge_queue.TEMPLATE_PASSES)
    unfinished, rests_on_quarantine, subscription = False, False, Subscription(False, JOB_KINDS)
    if config.summary:
        poll_seconds = visit.settings.poll_seconds
        limit = config.retries.automatic_on("merge_group") if may_start else 0
        may_retry = bool(limit) and not group.failed_at
        facts = _read(api, group, config, poll_seconds, may_retry)
        if on_servers := _server_jobs(reader, group, config):
            ci = replace(facts.ci, jobs=titled([*facts.ci.jobs, *on_servers]))
            visit.state = merge_queue.with_queue_jobs(visit.state, ci.jobs)
            facts = replace(facts, ci=ci, queue_jobs=visit.state.repo.queue_jobs)
            group = replace(group, awaited=merge_queue.awaited(visit.state, ci.jobs))
        if reader.quarantines():
            group = replace(group, quarantine_checks=_quarantine_checks(visit, reader, group, config, facts))
            facts = replace(facts, quarantines=reader.quarantines(), quarantine_checks=group.quarantine_checks)
        entry = Entry(visit, reader, group, config, facts, limit)
        job_statuses = entry.statuses(facts.ci)
        pending, undecided_at = queue_retries.retry(entry) if may_retry else (None, 0)
        status = merge_queue.summary_status(group, config, facts, job_statuses, pending)
        write_status(api, group.sha, status, *(() if pending else summary.failures(job_statuses)))
        failed_at = group.failed_at or visit.now() if status.state == "failure" else 0
        group = replace(group, failed_at=failed_at, undecided_at=undecided_at)
        visit.state = merge_queue.with_group(visit.state, group)
        queue_notes.tell(replace(entry, group=group))
        subscription, read_at = (
            Subscription(True, watching.ignorable(job_statuses, facts.ci)),
            watching.next_read(facts.ci, config, visit.state, visit.now(), poll_seconds),
        )
        unfinished = status.state == "pending" or read_at is not None
        rests_on_quarantine = status.state == "success" and any(job.quarantine.passes for job in job_statuses)
        if unfinished:
            visit.wake(read_at or visit.now() + poll_seconds)
        elif on_servers:  # a server may begin late, and need send no webhook
            visit.wake(visit.now() + poll_seconds)
    if not visit.subscriptions.add({group.sha}, subscription):
        visit.wake(visit.now() + update_log.BURST_SECONDS)  # for CI updates that arrived before we subscribed
    settled_at = 0 if unfinished or rests_on_quarantine else group.settled_at or visit.now()
    visit.state = merge_queue.with_group(visit.state, replace(group, settled_at=settled_at))


def _quarantine_checks(
    visit: Visit, reader: Reader, group: MergeGroup, config: Config, facts: merge_queue.GroupFacts
) -> dict[str, QuarantineCheck]:
    """Return the checks of the commit's failed jobs. While one is missing, its job waits and doesn't fail."""
    checks = dict(group.quarantine_checks)

    def statuses() -> list[JobStatus]:
        return merge_queue.job_statuses(
            config, replace(facts, quarantines=reader.quarantines(), quarantine_checks=checks)
        )

    def files() -> list[str] | None:
        lists = [
            pulls.read_files(reader.api, number)
            for number in merge_queue.pulls_in(group, visit.state.repo.merge_groups)
        ]
        return None if None in lists or not lists else [name for names in lists for name in names or ()]

    with suppress(StillReading):
        quarantine_checks.complete(reader, checks, statuses, files, is_last_try(visit, show))
    return checks


def _read(api: Api, group: MergeGroup, config: Config, poll_seconds: float, may_retry: bool) -> merge_queue.GroupFacts:
    @cache
    def pull_jobs() -> list[Job]:
        number = merge_queue.pull_number(group.branch)
        if not number:
            return []
        return current_jobs(api, pull_runs(api, replace(pulls.read_pull(api, number), mirror=config.mirror_of(number))))

    def read_ci(api: Api) -> CiFacts:
        own = with_latest_details(
            api, [run for run in commit_runs(api, group.sha) if merge_queue.is_own(run, group, api.repo.id)]
        )
        return CiFacts(titled(with_superseded_excused(current_jobs(api, own))), tuple(own))

    commit = CommitCache(group.sha, poll_seconds)
    ci = commit.known(
        api, read_ci, lambda ci: watching.run_jobs(ci, config, State()), CachePolicy(poll_seconds, covers_runs=True)
    )
    if ci and may_retry and any(status.fails for status in watching.run_jobs(ci, config, State())):
        ci = None  # webhooks can tell of a cancelled leg before the flake that stopped it, and a start needs a read
    return merge_queue.GroupFacts(
        ci or commit.fresh(api, read_ci),
        commit.checks(api, may_use_cache=True),
        workflow_files.all_at(api, group.sha),
        lambda workflow: workflow_files.is_enabled(api, workflow.file),
        pull_jobs,
    )


def _server_jobs(reader: Reader, group: MergeGroup, config: Config) -> list[Job]:
    """Return the jobs on CI servers with their builds of the queue's commit, and the steps of those builds."""
    if not (number := merge_queue.pull_number(group.branch)):
        return []
    context = replace(reader.context, number=number, polling=True)
    declared = (job for job in config.declared_jobs if job.target.server and config.jobs[job.title].builds_pulls)
    return [found for job in declared for found in _with_builds(context, job, group)]


def _with_builds(context: Context, job: Job, group: MergeGroup) -> list[Job]:
    driver, target = driver_for(job.target), replace(job.target, branch=merge_queue.branch_of(group))

    def is_of_group(build: Build) -> bool:
        # A build that is still queued names no commit. It is this one's if CI keeps the branch's builds apart.
        return build.sha == group.sha or (not build.sha and build.result.unfinished and target.traits.listed)

    try:
        builds = list(filter(is_of_group, driver.builds(context, target, group.seen_at - HOUR)))
        parts = driver.parts(context, target, builds[-1:]) if builds and target.traits.level == "pipeline" else []
    except NotDiscovered:
        return [job]
    except (Refused, Unavailable, Busy) as error:
        if isinstance(error, Refused) and error.status in (0, 404):  # no such server, project or branch
            return [job]
        return [replace(job, problem=str(error), problem_is_temporary=True, unreadable=True)]
    steps = [step for step in parts if step.target.pipeline and (step.build or step.blocked)]
    failed = tuple(step.target.name for step in steps if step.has_failed)
    if failed and builds[-1].result.broke:  # they count in the pipeline's place, since they may be optional
        builds[-1] = replace(builds[-1], follows=failed)
    return [replace(job, target=target, builds=tuple(builds)), *steps]
