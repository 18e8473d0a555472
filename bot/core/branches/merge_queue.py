"""The statuses on a merge queue's commit."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.checks import expected, job_status
from bot.core.checks.job_status import Exemption, JobStatus
from bot.core.checks.workflows import Workflow
from bot.core.config.schema import Config
from bot.core.features import summary
from bot.core.model.events import Event
from bot.core.model.facts import CiFacts, CommitStatus
from bot.core.model.jobs import Check, Job, Result, Run
from bot.core.model.quarantined_test import Quarantine, QuarantineCheck
from bot.core.model.repo_state import MergeGroup
from bot.core.model.state import State
from bot.core.parsing import template
from bot.core.text import shortened

EVENT = "merge_group"
LIFETIME_SECONDS = 7 * 3600  # a queue waits six hours for its checks at most
LINGER_SECONDS = 600  # after a commit's statuses are final, a check's webhook can still change them
TEMPLATE_PASSES = CommitStatus(template.CONTEXT, "success", "The description was checked on the pull request")
_BRANCH = re.compile(r"(?:refs/heads/)?gh-readonly-queue/(?P<base>.+)/pr-(?P<number>\d+)-\w+")


@dataclass(frozen=True)
class GroupFacts:
    ci: CiFacts
    checks: Sequence[Check]
    workflows: Sequence[Workflow]  # as the queue's commit has them
    is_enabled: Callable[[Workflow], bool]
    pull_jobs: Callable[[], Sequence[Job]]  # of the pull request that the commit merges
    queue_jobs: Collection[str] = ()  # the jobs on CI servers that are known to build the queue's commits
    quarantines: Mapping[str, Quarantine] = field(default_factory=dict)
    quarantine_checks: Mapping[str, QuarantineCheck] = field(default_factory=dict)

    def workflow(self, run: Run) -> Workflow | None:
        return next((workflow for workflow in self.workflows if workflow.file == run.file), None)


def with_event(state: State, event: Event, now: float) -> State:
    known = any(group.sha == event.sha for group in state.repo.merge_groups)
    return state if known else with_group(state, MergeGroup(event.sha, event.branch, now))


def with_group(state: State, group: MergeGroup) -> State:
    by_sha = {known.sha: known for known in state.repo.merge_groups} | {group.sha: group}
    return state.with_repo(merge_groups=tuple(by_sha.values()))


def without_old_groups(state: State, now: float) -> State:
    def is_live(group: MergeGroup) -> bool:
        return now < group.seen_at + LIFETIME_SECONDS and now < (group.settled_at or now) + LINGER_SECONDS

    # A job that never built one of these commits no longer runs for the queue, and must not hold it up for good.
    groups = state.repo.merge_groups
    never_came = {name for group in groups if not is_live(group) for name in group.awaited}
    queue_jobs = tuple(name for name in state.repo.queue_jobs if name not in never_came)
    return state.with_repo(merge_groups=tuple(filter(is_live, groups)), queue_jobs=queue_jobs)


def with_queue_jobs(state: State, jobs: Sequence[Job]) -> State:
    """Remember which jobs on CI servers have built a commit of the queue, so that later commits wait for them."""
    built = (job.title for job in jobs if job.target.server and job.build and not job.target.pipeline)
    return state.with_repo(queue_jobs=tuple(dict.fromkeys((*state.repo.queue_jobs, *built))))


def awaited(state: State, jobs: Sequence[Job]) -> tuple[str, ...]:
    return tuple(job.title for job in jobs if job.title in state.repo.queue_jobs and not (job.build or job.unreadable))


def pull_number(branch: str) -> int | None:
    named = _BRANCH.fullmatch(branch)
    return int(named["number"]) if named else None


def pulls_in(group: MergeGroup, groups: Sequence[MergeGroup]) -> list[int]:
    """Return the pull requests that the commit merges: its own, and those of the entries ahead of it."""
    by_sha, numbers = {other.sha: other for other in groups}, list[int]()
    entry: MergeGroup | None = group
    while entry and (number := pull_number(entry.branch)) and number not in numbers:
        numbers.append(number)
        entry = by_sha.get(entry.branch.rpartition("-")[2])
    return numbers


def branch_of(group: MergeGroup) -> str:
    return group.branch.removeprefix("refs/heads/")


def is_own(run: Run, group: MergeGroup, repo_id: int) -> bool:
    """Whether the run is the queue's. A pull request can have the same commit, and so has the base after the merge."""
    is_own_push = (run.event, run.head_repo_id, run.branch) == ("push", repo_id, branch_of(group))
    return run.sha == group.sha and (run.event == EVENT or is_own_push)


def summary_status(
    group: MergeGroup, config: Config, facts: GroupFacts, statuses: Sequence[JobStatus], pending: CommitStatus | None
) -> CommitStatus:
    """Return the summary's status for the queue's commit. `pending` is set while a retry may still save it.

    With no job to link, it links the commit's first run, which never changes and so costs no write.
    """
    status = pending or _verdict(group, config, facts, statuses)
    status = summary.with_quarantines(status, statuses) if status.state == "success" else status
    first = min(facts.ci.runs, key=lambda run: run.id, default=None)
    return replace(status, url=first.url) if first and not status.url else status


def retrying(titles: Iterable[str], is_held: bool) -> CommitStatus:
    names = shortened(", ".join(dict.fromkeys(titles)), summary.MAX_NAME)
    if is_held:
        return CommitStatus(summary.CONTEXT, "pending", f"Waiting for an outage to end, to retry {names}")
    return CommitStatus(summary.CONTEXT, "pending", f"Retrying {names}, after a flake or an outage")


def _verdict(group: MergeGroup, config: Config, facts: GroupFacts, statuses: Sequence[JobStatus]) -> CommitStatus:
    if verdict := summary.failure(statuses) or summary.unfinished(statuses):
        return verdict
    if job_status.runs_with_jobs_to_come(statuses, facts.ci, config, facts.workflow):
        return summary.UNFINISHED
    ran = {run.file for run in facts.ci.runs if run.event == EVENT}
    missing = [
        workflow.name
        for workflow in facts.workflows
        if workflow.file not in ran and _listens(workflow, group) and facts.is_enabled(workflow)
    ]
    if missing:
        return CommitStatus(summary.CONTEXT, "pending", f"No run yet of {', '.join(missing)}")
    if not ran and not any(job.target.server and job.build for job in facts.ci.jobs):
        why = f"No workflow has run for the merge queue. At least one must listen for {EVENT}"
        return CommitStatus(summary.CONTEXT, "pending", why)
    if absent := [status.title for status in statuses if status.waits]:
        return CommitStatus(summary.CONTEXT, "pending", f"No result yet for {', '.join(absent)}")
    if left_out := ", ".join(status.title for status in statuses if status.exemption is Exemption.LEFT_OUT):
        return replace(summary.PASSED, description=f"Passed. Left out, as it has never built the queue: {left_out}")
    return summary.PASSED


def job_statuses(config: Config, facts: GroupFacts) -> list[JobStatus]:
    """Return the status of each job on the queue's commit.

    A required job that is skipped or absent here runs only for pull requests, and has passed there. One on a CI server
    is waited for if it has built the queue before.
    """
    assert config.summary
    statuses = job_status.of_jobs(facts.ci.jobs, config)
    statuses = [
        replace(status, exemption=Exemption.MAY_SKIP)
        if status.job
        and status.job.result is Result.SKIPPED
        and job_status.skip_is_traceable(status.job, facts.ci, facts.workflow)
        else replace(status, blocking=False, exemption=Exemption.LEFT_OUT)
        if status.job
        and not (status.build or status.unreadable or status.job.blocked or status.title in facts.queue_jobs)
        else status
        for status in statuses
    ]
    for name in job_status.absent(job_status.expand_groups(config.summary.required, config), facts.ci.jobs, config):
        status = job_status.of_check(name, facts.checks)
        if status.build and status.build.result is Result.SKIPPED:
            status = replace(status, exemption=Exemption.MAY_SKIP)
        if status.build or not _is_a_job(name, config, facts):
            statuses.append(status)
    if facts.quarantines:
        statuses = job_status.with_quarantines(
            statuses, facts.quarantine_checks, facts.quarantines, facts.ci, facts.workflow
        )
    return job_status.failures_first(statuses)


def _is_a_job(name: str, config: Config, facts: GroupFacts) -> bool:
    """Whether a required name is a job, and not another service's check, which must report on the queue too."""
    if any(expected.placeholder_jobs(name, workflow) for workflow in facts.workflows):
        return True
    return not job_status.absent([name], config.declared_jobs, config) or not job_status.absent(
        [name], facts.pull_jobs(), config
    )


def _listens(workflow: Workflow, group: MergeGroup) -> bool:
    named = _BRANCH.fullmatch(group.branch)
    return EVENT in workflow.on and not (named and workflow.on[EVENT].rules_out_branch(named["base"]))
