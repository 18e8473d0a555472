"""Who may start or stop each job, which jobs need a maintainer's approval, and how that is given and withdrawn."""

from collections.abc import Iterable
from dataclasses import replace

from bot.core.config.schema import Config
from bot.core.model.facts import Asker, CiFacts, Pull, PullFacts
from bot.core.model.jobs import MIRROR, Job, Result, Target
from bot.core.model.state import EVERYTHING, State
from bot.core.tasks.head_commit import base_changed_after, known_before, tested_old_base
from bot.core.tasks.task import Done, JobRequest, Reason, Task, Why

ROLES = ("read", "triage", "write", "maintain", "admin")
NEVER = float("-inf")


def is_maintainer(login: str, role: str, config: Config) -> bool:
    """Whether the role or the login makes someone a maintainer. The caller checks teams, which cost a call each."""
    by_role = role in ROLES and ROLES.index(role) >= ROLES.index(config.allow.permission)
    return by_role or config.allow.lists(login)


def refusal(asker: Asker, job: Job, pull: Pull) -> Reason | None:
    """Return why the asker may neither start nor stop this job; None if they may."""
    if asker.maintainer or job.target.traits.has_own_trust_rules or job.target.event == MIRROR:
        return None
    if not pull.from_fork:
        return Reason(Why.OWN_BRANCH)
    if job.target.event in ("", "pull_request") or job.target.dispatch:
        return None
    return Reason(Why.TRUSTED_EVENT, job.target.event)


def approved(target: Target, state: State, after: float = NEVER, restricted: bool = False) -> bool:
    """Whether the job has an approval that was written later than `after`.

    A `restricted` job has `only`, and an approval of the whole commit covers it only if one of those people gave it.
    """
    head = state.head
    blanket = [head.approved.get(_any_arguments_key(target), NEVER)]
    if not restricted:
        blanket += [
            head.approved.get(EVERYTHING, NEVER),
            head.label_approved_at or NEVER,
            head.review_approved_at or NEVER,
        ]
    return max([head.approved.get(target.variant, NEVER), *([] if is_withdrawn(target, state) else blanket)]) > after


def is_withdrawn(target: Target, state: State) -> bool:
    return _withdrawal_key(state, target) in state.withdrawn and not state.head.is_reviewed_since_cancels


def _any_arguments_key(target: Target) -> str:
    return f"{target.key}\n{EVERYTHING}"


def needs_approval(job: Job, state: State, facts: PullFacts, ci: CiFacts, ask: JobRequest | None = None) -> bool:
    cancelled_at = max(map(page_cancel_at, [job, *_started_along(job, ci)]))
    if ask and job.build and job.build.ref == ask.seen and (job.build.cancelled_by or not job.target.pipeline):
        cancelled_at = min(cancelled_at, ask.at)  # the cancel preceded the request, even if CI's clock is ahead
    # A cancel withdraws an earlier approval. But a maintainer may cancel the run that their own command waits for.
    after = NEVER if ask and ask.by_maintainer else cancelled_at
    if approved(job.target, state, after, restricted=facts.config.only(job) is not None):
        return False
    exposes_secrets = job.target.traits.sees_secrets and facts.pull.from_fork
    if (ask and ask.on_push) or (exposes_secrets and not job.repeats):
        return True
    has_secrets = exposes_secrets or job.target.dispatch or job.target.event == MIRROR
    if facts.config.allow.author == "run" and facts.pull.from_fork and not has_secrets:
        return False
    withdrawn = cancelled_at > NEVER or not set(_withdrawal_keys(state, job)).isdisjoint(state.withdrawn)
    return withdrawn or not _has_run(job, state, facts.pull, ci)


def _started_along(job: Job, ci: CiFacts) -> list[Job]:
    """Return the steps that may run when this job is started.

    A new build runs all its steps, and a stage's retry also re-runs the stages that come after it.
    """
    if not job.target.pipeline:
        return ci.steps(job.target.key) if job.target.traits.level == "pipeline" else []
    return ci.steps(job.target.pipeline) if job.target.traits.by_stage else []


def page_cancel_at(job: Job) -> float:
    """Return when someone cancelled the job on CI's own page, which takes a maintainer's rights; else NEVER."""
    if job.build is None or not job.build.cancelled_by:
        return NEVER
    ended = job.run or job.build
    return max(job.build.cancelled_at, (ended.started_at or 0) + (ended.seconds or 0))


def may_be_cancelled(job: Job, state: State, config: Config) -> bool:
    """Whether a cancel on CI's own page stands against the job, or may have ended its approval unseen."""
    restricted, at = config.only(job) is not None, page_cancel_at(job)
    if job.unreadable or job.stale_until:
        return approved(job.target, state, restricted=restricted)
    return at > NEVER and not approved(job.target, state, at, restricted)


def _has_run(job: Job, state: State, pull: Pull, ci: CiFacts) -> bool:
    build = next((build for build in reversed(job.builds) if build.ref and build.sha), None)
    if build is None or build.result in (Result.SKIPPED, Result.UNAPPROVED) or build.cancelled_by:
        return False
    if job.target.whole_run:  # a run that GitHub held can expire, or be cancelled, with no jobs
        siblings = (sibling for sibling in ci.in_run(job.target.run_id) if not sibling.target.whole_run)
        return build.result.unfinished or any(sibling.builds[-1].real for sibling in siblings)
    # A re-run within a run or a build keeps its merge commit. A new build would merge with the new base.
    keeps_its_merge = job.target.traits.shares_run or bool(job.target.pipeline)
    return keeps_its_merge or not (pull.from_fork and tested_old_base(job, state))


def approve_named(state: State, jobs: list[Job], asker: Asker, pull: Pull, written_at: float) -> State:
    """Approve the jobs and arguments in a maintainer's `run ci`, if it is certain which code they meant."""
    if not asker.approves or base_changed_after(state, pull, written_at):
        return state
    own_code = not pull.from_fork and state.pushed_at < written_at  # only people with write access push there
    certain = known_before(state, written_at) or own_code or EVERYTHING in state.head.approved
    granted = [job for job in jobs if certain or (asker.author and not job.target.traits.sees_secrets)]
    # Naming a job undoes a maintainer's cancel of it, unless the cancel covers other jobs or arguments too.
    granted_alone = (job for job in granted if not job.target.declared)
    singles = (job for job in granted_alone if not (job.target.traits.shares_run or job.target.pipeline))
    lifted = {mark for job in singles for mark in _withdrawal_keys(state, job)}
    state = replace(state, withdrawn=tuple(mark for mark in state.withdrawn if mark not in lifted))
    return state.with_head(approved=state.head.approved | {job.target.variant: written_at for job in granted})


def approve_commit(state: State, written_at: float, restricted: list[Job]) -> State:
    """Approve every job on the head. `restricted` are the jobs whose `only` includes the approver."""
    granted = dict.fromkeys([EVERYTHING, *(_any_arguments_key(job.target) for job in restricted)], written_at)
    state = replace(
        state, withdrawn=tuple(mark for mark in state.withdrawn if not mark.startswith(f"{state.head.sha}:"))
    )
    # The approval was written after the commit became the head, or its writer couldn't have meant this commit.
    return state.with_head(approved=state.head.approved | granted, since=min(state.head.since, written_at - 1))


def withdraw(state: State, jobs: list[Job]) -> State:
    """Record that a maintainer cancelled these jobs, so that only a maintainer can start them again."""
    scopes = {scope for job in jobs for scope in (_cancel_scope(job.target), job.part_of)}
    runs = tuple(_cancel_scope(job.target) for job in jobs if job.target.traits.shares_run)
    # The keys of a pipeline's steps begin with the pipeline's own.
    runs += tuple(f"{_cancel_scope(job.target)}::" for job in jobs if job.target.traits.level != "job")
    kept = (key for key in state.head.approved if key.partition("\n")[0] not in scopes and not key.startswith(runs))
    approved = {key: state.head.approved[key] for key in kept}
    withdrawn = tuple(
        dict.fromkeys((*state.withdrawn, *(mark for job in jobs for mark in _withdrawal_keys(state, job))))
    )
    return replace(state, withdrawn=withdrawn).with_head(approved=approved)


def withdraw_dequeued(state: State, followed: Iterable[Task]) -> State:
    """Withdraw the approval of jobs whose queued build someone else cancelled.

    Such a build leaves no trace in CI, so only the task that followed it knows.
    """
    for task in (task for task in followed if isinstance(task, Done) and not task.stop):
        ask, build = task.ask, task.build
        dequeued = build and build.result is Result.CANCELLED and not build.number and ask.sha == state.head.sha
        if dequeued and not approved(ask.target, state, after=ask.at):  # a later approval may be later than the cancel
            cancels = state.head.cancels | {ask.target.key: task.accepted.sent_at if task.accepted else ask.at}
            state = withdraw(state.with_head(cancels=cancels), [Job(ask.target, ask.title)])
    return state


def _withdrawal_key(state: State, target: Target) -> str:
    return f"{state.head.sha}:{_cancel_scope(target)}"


def _withdrawal_keys(state: State, job: Job) -> list[str]:
    """Return the job's entries for `State.withdrawn`. Cancelling a label job covers its run's jobs, and vice versa."""
    whole_run = [f"{job.run.file}:{job.run.event}:"] if job.run else []
    return [
        f"{state.head.sha}:{scope}"
        for scope in dict.fromkeys((_cancel_scope(job.target), *whole_run, job.part_of))
        if scope
    ]


def _cancel_scope(target: Target) -> str:
    """Name what a cancel covers. In a shared run that is every job, since a re-run also starts dependent jobs."""
    return f"{target.file}:{target.event}:" if target.traits.shares_run else target.pipeline or target.key
