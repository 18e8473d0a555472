"""Each job's status on a commit, and whether it blocks. The summary, the label and the commands all read this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from bot.core.checks import expected, missing_runs, quarantined
from bot.core.checks.dependents import WorkflowOf, bad_upstream, is_defined, is_skipped_anyway, untraced_skips
from bot.core.checks.quarantined import InQuarantine
from bot.core.checks.workflows import literal, name_fits
from bot.core.commands.shared.selection import matching, unmatched
from bot.core.config.schema import Config, Summary
from bot.core.globs import touches
from bot.core.model.facts import CiFacts, Lookups, PullFacts
from bot.core.model.jobs import Block, Build, Check, Excuse, Job, Result, Run, Target
from bot.core.model.quarantined_test import Quarantine, QuarantineCheck
from bot.core.model.state import Override, State
from bot.core.tasks import label_runs
from bot.core.tasks.head_commit import tested_old_base

FIRST_RUN_SECONDS = 10  # a push's runs appear a moment after it


class Exemption(Enum):
    """Why a job is treated differently from what its result alone would mean."""

    OLD_BASE = auto()  # the job's build tested another base branch
    MAY_SKIP = auto()  # the job is skipped or won't run, and `may_skip` allows that
    LEFT_OUT = auto()  # the job is required and won't run, and `may_skip` doesn't allow that
    COMING = auto()  # `on_push` has yet to start the job
    NO_RUN = auto()  # this is a workflow that should have run for the head, and hasn't
    DROPPED = auto()  # this is a workflow that would have run, had the pull request not deleted or changed it
    UNCHECKED = auto()  # the job failed, and its log has yet to show whether only quarantined tests did


@dataclass(frozen=True)
class JobStatus:
    title: str
    build: Build | None
    required: bool
    blocking: bool
    job: Job | None = None  # None for another service's check, and for a required name that matches nothing
    exemption: Exemption | None = None
    override: Override | None = None  # if set, `blocking` is False
    quarantine: InQuarantine = field(default_factory=InQuarantine)  # if it `passes`, `blocking` is False

    @property
    def unreadable(self) -> bool:
        return self.job is not None and self.job.unreadable

    @property
    def fails(self) -> bool:
        if self.build is None or not self.blocking or self.waits:
            return False
        if self.build.result is Result.SKIPPED:
            return bool(self.build.follows) or (self.required and self.exemption is not Exemption.MAY_SKIP)
        return self.build.result.bad

    @property
    def waits(self) -> bool:
        if self.build is None:
            awaited = self.exemption in (Exemption.COMING, Exemption.NO_RUN) or bool(self.job and self.job.deleted)
            required = self.required and self.exemption is not Exemption.MAY_SKIP
            return self.blocking and (awaited or required or self.unreadable)
        undecided = self.job is not None and self.job.excuse is Excuse.PERHAPS_ALLOWED and not self.required
        unfinished = self.build.result.unfinished or self.build.result is Result.UNAPPROVED
        undecided |= self.exemption in (Exemption.OLD_BASE, Exemption.UNCHECKED)
        return self.blocking and (unfinished or undecided)


def on_pull(state: State, facts: PullFacts, lookups: Lookups) -> list[JobStatus]:
    """Return the status of each job, required check and missing workflow: failures first, then downstream ones."""
    config, ci = facts.config, lookups.ci(state)
    names = expand_groups((config.summary or Summary()).required, config)
    jobs = [*ci.jobs, *_required_legs(absent(names, ci.jobs, config), ci, config)]
    statuses = _of_listed_jobs(jobs, state, facts, lookups)
    busy = any(status.build and status.build.result.unfinished for status in statuses)
    statuses += [_of_absent_name(name, jobs, busy, state, facts, lookups) for name in absent(names, jobs, config)]
    statuses = [_excused_by_legs(status, state, config, ci) for status in overridden(statuses, state.head.overrides)]
    if config.summary and any(status.fails for status in statuses) and (held := lookups.quarantines()):
        failing_legs = partial(_failing_legs, state=state, config=config, ci=ci)
        statuses = with_quarantines(statuses, state.head.quarantine_checks, held, ci, lookups.workflow, failing_legs)
    # Looking for missing runs costs calls, so wait until it could change the verdict or its reason.
    decided = any(status.fails or (status.waits and status.build) for status in statuses)
    if not decided and (ci.jobs or facts.now >= state.head.seen_at + FIRST_RUN_SECONDS):
        statuses += overridden(_of_missing_runs(state, facts, lookups), state.head.overrides)
    return failures_first(statuses)


def _required_legs(names: Sequence[str], ci: CiFacts, config: Config) -> list[Job]:
    """Return the legs that these names mean. A dispatched leg is no check of the head's, so it needs its job's name."""
    found = list(matching(names, [part for part in ci.parts if not part.target.dispatch], config.groups))
    for job in (job for job in ci.jobs if not job.target.traits.listed):
        own = [name for name in names if name.casefold().startswith(f"{job.title.casefold()} /")]
        found += matching(own, ci.parts_of(job), config.groups)
    return found


def _failing_legs(status: JobStatus, state: State, config: Config, ci: CiFacts) -> list[JobStatus]:
    """Return the statuses of a failed job's legs that would fail, were they not optional or overridden."""
    legs = ci.parts_of(status.job) if status.job and status.fails else []
    return overridden([leg for leg in of_jobs(legs, config) if replace(leg, blocking=True).fails], state.head.overrides)


def _excused_by_legs(status: JobStatus, state: State, config: Config, ci: CiFacts) -> JobStatus:
    """Return a failed job's status as not blocking, if each leg that fails is overridden or optional."""
    failing = _failing_legs(status, state, config, ci)
    override = next((leg.override for leg in failing if leg.override), None)
    is_excused = bool(failing) and not any(leg.fails for leg in failing) and (override or not status.required)
    return replace(status, blocking=False, override=override) if is_excused else status


def with_quarantines(
    statuses: Sequence[JobStatus],
    checks: Mapping[str, QuarantineCheck],
    held: Mapping[str, Quarantine],
    ci: CiFacts,
    workflow_of: WorkflowOf,
    legs_of: Callable[[JobStatus], Sequence[JobStatus]] = lambda status: (),
) -> list[JobStatus]:
    """Apply the quarantines. If the verdict turns on logs that are still unread, their jobs wait and don't fail."""

    def jobs_in(status: JobStatus) -> list[Job]:
        legs = [leg.job for leg in legs_of(status) if leg.job and (leg.fails or (status.required and not leg.override))]
        legs = [leg for leg in legs if not is_skipped_anyway(leg, workflow_of)]
        return legs or ([status.job] if status.job and status.fails else [])

    statuses = [
        replace(status, build=replace(status.build, follows=()))
        if status.job and status.build and is_skipped_anyway(status.job, workflow_of)
        else status
        for status in statuses
    ]
    parts = [jobs_in(status) for status in statuses]
    untraced, upstream = (partial(find, ci=ci, workflow_of=workflow_of) for find in (untraced_skips, bad_upstream))
    found = quarantined.judged([job for jobs in parts for job in jobs], checks, held, untraced, upstream)
    statuses = [
        replace(status, quarantine=quarantined.together([found.get(job.target.key, InQuarantine()) for job in jobs]))
        for status, jobs in zip(statuses, parts, strict=True)
    ]
    statuses = [replace(status, blocking=False) if status.quarantine.passes else status for status in statuses]
    if any(status.fails and (status.quarantine.obstacle or not status.quarantine.unchecked) for status in statuses):
        return statuses
    return [replace(status, exemption=Exemption.UNCHECKED) if status.fails else status for status in statuses]


def _of_listed_jobs(jobs: Sequence[Job], state: State, facts: PullFacts, lookups: Lookups) -> list[JobStatus]:
    config, ci = facts.config, lookups.ci(state)
    may_skip = expand_groups((config.summary or Summary()).may_skip, config)
    named = {job.title for job in matching(may_skip, jobs, config.groups)}
    statuses = []
    for status in of_jobs(jobs, config, coming=state.head.on_push or ()):
        assert status.job
        job = status.job
        if status.required and job.result is Result.PASSED and label_runs.shows_other_work(job, state, facts, lookups):
            job = label_runs.with_own_runs(job, state, facts, lookups)
            status = replace(status, job=job, build=job.build)
        allowed = job.result is Result.SKIPPED and (job.title in named or any(_is_leg(name, job) for name in may_skip))
        if tested_old_base(job, state):
            if not expected.is_for_other_bases(job, facts.pull, lookups) or status.required:
                statuses.append(replace(status, exemption=Exemption.OLD_BASE))
        elif (allowed and skip_is_traceable(job, ci, lookups.workflow)) or (
            job.title in named and _is_untouched(status, lookups)
        ):
            statuses.append(replace(status, exemption=Exemption.MAY_SKIP))
        else:
            statuses.append(status)
    return statuses


def _is_untouched(status: JobStatus, lookups: Lookups) -> bool:
    """Whether the job hasn't run, and its `paths` in runci.yml leave it out."""
    if status.job is None or status.build or status.exemption or status.job.deleted or not status.job.paths:
        return False
    files = lookups.files()
    return files is not None and not touches(status.job.paths, files)


def _is_leg(name: str, job: Job) -> bool:
    """Whether the name is a leg of this job's matrix, or a job that it calls. GitHub lists neither for a skip."""
    is_named = job.run is not None and bool(literal(job.target.name))  # a bare expression would fit every name
    return is_named and name_fits(job.target.name, name.removeprefix(f"{job.workflow} / "))


def _of_absent_name(
    name: str, jobs: Sequence[Job], busy: bool, state: State, facts: PullFacts, lookups: Lookups
) -> JobStatus:
    """Return the status of a required name that no job has: another service's check, or a job that didn't run."""
    config, ci, status = facts.config, lookups.ci(state), of_check(name, lookups.checks())
    may_skip = (config.summary or Summary()).may_skip
    allowed = expected.is_listed(name, may_skip, config)
    parent = next((job for job in jobs if job.result is Result.SKIPPED and _is_leg(name, job)), None)
    if parent and not status.build and not tested_old_base(parent, state):
        status = replace(status, build=parent.build)
        allowed = allowed or bool(matching(may_skip, [parent], config.groups))
        allowed = allowed and skip_is_traceable(parent, ci, lookups.workflow)
    pipeline = next((job for job in jobs if name.casefold().startswith(f"{job.title.casefold()} / ")), None)
    if allowed and pipeline and not status.build and _is_untouched(uncounted(pipeline), lookups):
        return replace(status, exemption=Exemption.MAY_SKIP)
    if status.build:
        return (
            replace(status, exemption=Exemption.MAY_SKIP)
            if allowed and status.build.result is Result.SKIPPED
            else status
        )
    if (may_skip or not busy) and (left_out := expected.left_out(name, state, facts.pull, ci, lookups)):
        allowed = allowed or len(matching(may_skip, left_out, config.groups)) == len(left_out)
        return replace(status, exemption=Exemption.MAY_SKIP if allowed else Exemption.LEFT_OUT)
    return status


def _of_missing_runs(state: State, facts: PullFacts, lookups: Lookups) -> list[JobStatus]:
    """Return a status for each workflow that has no run, unless it is on demand or all its jobs are optional."""
    config, dropped = facts.config, state.head.dropped_workflows
    if dropped is not None:
        return [JobStatus(name, None, False, False, exemption=Exemption.DROPPED) for name in dropped]
    if not (config.summary or config.labels.status or config.has_pages) or not facts.pull.open:
        return []
    on_demand = {spec.workflow for spec in config.jobs.values() if spec.label}
    statuses = []
    for missing in missing_runs.find(state, facts.pull, lookups):
        jobs = expected.placeholder_jobs("*", missing.workflow)
        optional = matching((config.summary or Summary()).optional, jobs, config.groups)
        if missing.workflow.file not in on_demand and len(optional) < len(jobs):
            exemption = Exemption.DROPPED if missing.dropped else Exemption.NO_RUN
            statuses.append(JobStatus(missing.workflow.name, None, False, not missing.dropped, exemption=exemption))
    return statuses


def overridden(statuses: Sequence[JobStatus], overrides: Sequence[Override]) -> list[JobStatus]:
    """Apply maintainers' overrides. They match a job by its key, since a title may come to mean other jobs too."""
    jobs = [status.job for status in statuses if status.job]
    by_key = {
        job.target.key: override
        for override in overrides
        if not override.key
        for job in matching([override.title], jobs, {})
    }
    by_key |= {override.key: override for override in overrides}
    by_name = {override.title: override for override in overrides}

    def marked(status: JobStatus) -> JobStatus:
        keys = (status.job.target.key, status.job.target.pipeline or status.job.target.key) if status.job else ()
        override = next(filter(None, map(by_key.get, keys)), None) if status.job else by_name.get(status.title)
        needless = status.build and status.build.result is Result.PASSED and status.exemption is not Exemption.OLD_BASE
        return (
            replace(status, blocking=False, override=override)
            if override and status.blocking and not needless
            else status
        )

    return list(map(marked, statuses))


def failures_first(statuses: Iterable[JobStatus]) -> list[JobStatus]:
    return sorted(
        statuses, key=lambda status: (not status.fails, status.fails and bool(status.build and status.build.follows))
    )


def of_jobs(jobs: Sequence[Job], config: Config, coming: Sequence[str] = ()) -> list[JobStatus]:
    """Return the jobs' statuses, leaving out a job that has never run unless it is required, `coming` or unreadable.

    A pipeline that failed only because its steps did is left out too. The steps count in its place, since they may be
    optional or overridden.
    """
    rules = config.summary or Summary()
    named = {job.title for job in matching(rules.required, jobs, config.groups)}
    optional = {job.title for job in matching(rules.optional, jobs, config.groups)}
    optional |= {job.title for job in jobs if job.target.pipeline in optional - named}
    statuses = []
    for job in jobs:
        holds_build = job.block is Block.HOLDS_BUILD and job.title not in optional
        required = holds_build or (job.title in named and job.excuse is not Excuse.SUPERSEDED)
        excused = job.title in optional or job.excuse in (Excuse.ALLOWED, Excuse.SUPERSEDED, Excuse.NOT_STARTED)
        exemption = Exemption.COMING if job.target.key in coming and not job.build else None
        failed_by_steps = job.target.traits.level == "pipeline" and job.build and job.build.follows
        if (job.build or job.unreadable or job.deleted or required or exemption) and not failed_by_steps:
            statuses.append(JobStatus(job.title, job.build, required, required or not excused, job, exemption))
    return statuses


def uncounted(job: Job) -> JobStatus:
    """Return a status for a job that the summary doesn't count, to show it beside the jobs that are counted."""
    return JobStatus(job.title, job.build, required=False, blocking=True, job=job)


def of_check(name: str, checks: Iterable[Check]) -> JobStatus:
    """Return the status of a required name that is not a job. If several services report under it, all must pass."""
    builds = (check.as_build() for check in checks if check.name.casefold() == name.casefold())
    worst = max(
        builds, key=lambda build: (build.result.bad, not build.real, build.result is not Result.PASSED), default=None
    )
    return JobStatus(name, worst, required=True, blocking=True)


def expand_groups(names: tuple[str, ...], config: Config) -> list[str]:
    """Replace each group by its members, since some members may have appeared while others are still missing."""
    members = {name.casefold(): group for name, group in config.groups.items()}
    waiting, plain_names = list(names), []
    while waiting:
        name = waiting.pop(0)
        if name.casefold() in members:
            waiting += members.pop(name.casefold())
        elif name not in plain_names and (name in names or name.casefold() not in map(str.casefold, config.groups)):
            plain_names.append(name)
    return plain_names


def absent(names: Sequence[str], jobs: Sequence[Job], config: Config) -> list[str]:
    return unmatched(names, jobs, config.groups)


def skip_is_traceable(job: Job, ci: CiFacts, workflow_of: WorkflowOf) -> bool:
    """Whether a skipped job can't be an undetected downstream failure.

    If another job of its run went wrong, only the job's definition in the workflow file shows whether that was why.
    """
    if not job.run or not any(other.run == job.run and other.result and other.result.bad for other in ci.jobs):
        return True
    return is_defined(job, workflow_of)


def runs_with_jobs_to_come(
    statuses: Sequence[JobStatus], ci: CiFacts, config: Config, workflow_of: WorkflowOf
) -> list[Run]:
    """Return the runs that may have blocking jobs to come. GitHub lists a job only once its `needs` have ended."""
    jobs = [
        status.job
        for status in statuses
        if status.job and status.job.run and status.exemption is not Exemption.OLD_BASE
    ]
    unfinished = {job.run.id: job.run for job in jobs if job.run and job.run.result.unfinished}
    # An older run may yet give a result to a job that a newer one skipped.
    skipping = {(job.target.file, job.target.event) for job in jobs if job.result is Result.SKIPPED}
    unfinished |= {run.id: run for run in ci.runs if run.result.unfinished and (run.file, run.event) in skipping}

    def has_more(run: Run) -> bool:
        own = [status for status in statuses if status.job and status.job.run and status.job.run.id == run.id]
        unknown = Job(Target("actions", "…", run.file, run.event), "…", run=run)
        rules = config.summary or Summary()
        if not any(status.blocking for status in own) and matching(rules.optional, [unknown], config.groups):
            return False
        if not any(status.build and status.build.result.unfinished for status in own):
            return True
        workflow = workflow_of(run)
        return workflow is None or any(job.needs for job in workflow.jobs)

    return list(filter(has_more, unfinished.values()))
