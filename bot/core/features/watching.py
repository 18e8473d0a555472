"""Whether the automatic features still have work on a pull request, which CI updates they need, and when to poll."""

from collections.abc import Sequence

from bot.core.checks import job_status
from bot.core.checks.job_status import JobStatus
from bot.core.config.schema import Config
from bot.core.features import greeting, guard, summary
from bot.core.model.ci_updates import JOB_KINDS, Kind, Subscription
from bot.core.model.facts import CiFacts, Lookups, PullFacts
from bot.core.model.state import State
from bot.core.tasks import inheritance
from bot.core.tasks.lifecycle import idle_wake

SETTLE_SECONDS = 900  # for this long after anything happened, polls go on from spare quota in case a webhook was lost
BUSY_SECONDS = 24 * 3600  # CI that has been unfinished for longer is no longer polled at the full rate


def _follows_ci(facts: PullFacts) -> bool:
    return facts.pull.open and facts.config.follows_ci


def _wants_ci_updates(state: State, facts: PullFacts) -> bool:
    # GitHub may hold the runs of an approved merge, which appear some time after it.
    may_release = inheritance.has_carried_approval(state) and facts.now < state.head.seen_at + SETTLE_SECONDS
    return facts.pull.open and (facts.config.wants_ci_updates or may_release)


def has_work(state: State, facts: PullFacts) -> bool:
    return _wants_ci_updates(state, facts) or greeting.is_unsettled(state, facts) or guard.is_due(state, facts)


def run_jobs(ci: CiFacts, config: Config, state: State) -> list[JobStatus]:
    """Return the statuses of the jobs in Actions runs, less those that tested another base."""
    statuses = job_status.overridden(job_status.of_jobs(ci.jobs, config), state.head.overrides)
    return [
        status
        for status in statuses
        if status.job and status.job.run and status.job.run.created_at >= state.base.changed_at
    ]


def is_undecided(statuses: Sequence[JobStatus]) -> bool:
    """Whether a blocking job is unfinished, so that neither the summary nor the status label can advance."""
    return any(status.blocking for status in _unfinished(statuses))


def _unfinished(statuses: Sequence[JobStatus]) -> list[JobStatus]:
    return [status for status in statuses if status.build and status.build.result.unfinished]


def ignorable(statuses: Sequence[JobStatus], ci: CiFacts) -> tuple[Kind, ...]:
    """Return the kinds of job update that can change no status and no label. A run's end brings a visit anyway."""
    runs = [(status.blocking, status.job.run.id) for status in _unfinished(statuses) if status.job and status.job.run]
    blocking, others = ({run for blocks, run in runs if blocks is wanted} for wanted in (True, False))
    failing = any(status.fails for status in statuses)
    ignored: dict[Kind, bool] = {
        "queued": bool(blocking) and not ci.arriving,
        "started": not any(status.build and status.build.needs_review for status in statuses),
        # The last blocking job can pass before its run ends only if that run has other jobs too.
        "passed": failing or not blocking or not blocking <= others,
        "failed": failing,
    }
    return tuple(kind for kind in JOB_KINDS if ignored[kind])


def subscription(state: State, facts: PullFacts, lookups: Lookups) -> Subscription:
    """Return which CI updates should bring a visit for the features."""
    ignores = JOB_KINDS
    if _follows_ci(facts):
        ignores = ignorable(job_status.on_pull(state, facts, lookups), lookups.ci(state))
    if greeting.is_unsettled(state, facts) and not state.active():  # the greeting lists the jobs as they appear
        return Subscription(True, tuple(kind for kind in ignores if kind != "queued"))
    return Subscription(_wants_ci_updates(state, facts), ignores)


def next_read(ci: CiFacts, config: Config, state: State, now: float, poll_seconds: float) -> float | None:
    """Return when to read unfinished CI again if no webhook comes; None if all has ended."""
    if ci.arriving:
        return min(ci.trusted_until, now + poll_seconds)
    going = [job for job in ci.jobs if job.unreadable or (job.result and job.result.unfinished)]
    if not going and not any(run.result.unfinished for run in ci.runs):
        return None
    if not any(run.result.unfinished for run in ci.runs) and all(job.build and job.build.needs_review for job in going):
        return now + poll_seconds * min(job.target.traits.review_polls for job in going)
    # If we had to ask GitHub although a blocking job is unfinished, its API and its webhooks may disagree.
    webhooks_suffice = (
        going and all(job.run for job in going) and (ci.from_webhooks or not is_undecided(run_jobs(ci, config, state)))
    )
    return max(ci.trusted_until, now + 1) if webhooks_suffice and ci.trusted_until else now + poll_seconds


def next_visit(state: State, facts: PullFacts, lookups: Lookups, has_spare_quota: bool) -> float | None:
    """Return when to poll. An idle pull request has no timer: webhooks and its repository's checks wake it."""
    now, poll_seconds, unsettled = facts.now, facts.poll_seconds, greeting.is_unsettled(state, facts)
    if _follows_ci(facts) and now < state.changed_at + BUSY_SECONDS:
        ci = lookups.ci(state)
        if summary.awaits_first_run(state, facts, ci):
            return state.head.seen_at + job_status.FIRST_RUN_SECONDS
        if at := next_read(ci, facts.config, state, now, poll_seconds):
            return at
    at = idle_wake(state, now, poll_seconds)
    settling = _wants_ci_updates(state, facts) and at is not None and at < state.changed_at + SETTLE_SECONDS
    # The repository polls only Actions runs, so nothing else would soon find that another service's status has failed.
    may_poll = has_spare_quota or (state.head.green and state.head.polled)
    polls = (may_poll and (unsettled or settling)) or (_follows_ci(facts) and _needs_polls(state, facts, lookups))
    return at if polls else None


def _needs_polls(state: State, facts: PullFacts, lookups: Lookups) -> bool:
    """Whether a build is unfinished or, in the first day, may begin with no webhook, as on a CI server."""
    is_recent = facts.now < state.changed_at + BUSY_SECONDS
    if is_recent and any(job.needs_polls for job in lookups.ci(state).jobs):
        return True
    return bool(_unfinished(job_status.on_pull(state, facts, lookups)))
