"""What the incidents mean for one pull request: which of its failures aren't its own, and which to run again."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.checks.job_status import JobStatus
from bot.core.features import auto_retry
from bot.core.incidents.incident import Incident, state_of
from bot.core.model.facts import CiFacts, PullFacts
from bot.core.model.failing_pull import Faults
from bot.core.model.jobs import Job
from bot.core.model.state import State
from bot.core.tasks import budget


@dataclass(frozen=True)
class JobFaults:
    """The faults of one failed job."""

    job: Job
    job_id: str
    first_at: float = 0
    ids: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    incidents: tuple[Incident, ...] = ()  # those, open or ended, that its faults belong to
    is_own: bool = True  # some fault is, or may be, neither an incident's, nor transient, nor quarantined

    @property
    def is_recoverable(self) -> bool:
        return bool(self.incidents) and not self.is_own and all(each.reruns_help for each in self.incidents)


def failed_jobs(statuses: Sequence[JobStatus], ci: CiFacts) -> tuple[list[Job], list[Job]]:
    """Return the jobs that failed by themselves, with each run as its legs: those that block, and the others."""
    blocks = {status.job.target.key: status.fails for status in statuses if status.job}
    passing = quarantined_keys(statuses)
    jobs = [
        job
        for job in ci.leaves
        if job.build and job.build.result.broke and job.can_rerun and not job.build.follows
        if passing.isdisjoint((job.target.key, job.part_of))
    ]
    blocking = [job for job in jobs if blocks.get(job.target.key) or blocks.get(job.part_of)]
    return blocking, [job for job in jobs if job not in blocking]


def quarantined_keys(statuses: Sequence[JobStatus]) -> set[str]:
    """Return the keys of the jobs that pass by quarantine, or may. A re-run of them would change nothing."""
    return {
        status.job.target.key
        for status in statuses
        if status.job and (status.quarantine.passes or (status.quarantine.unchecked and not status.fails))
    }


def to_recover(
    found: Sequence[JobFaults], statuses: Sequence[JobStatus], state: State, facts: PullFacts, ci: CiFacts
) -> list[JobFaults]:
    """Return the jobs that `retries.recover` runs again, once it is this pull request's turn."""
    if not facts.config.retries.recover or facts.pull.draft or facts.config_error:
        return []
    not_own = {each.job.target.key for each in found} - {each.job.target.key for each in found if each.is_own}
    other_checks = (status.build for status in statuses if status.fails and status.build and not status.job)
    has_own = any(job.target.key not in not_own for job in failed_jobs(statuses, ci)[0])
    if has_own or any(build.result.broke for build in other_checks):
        return []
    ready = {job.target.key for job in auto_retry.ready(auto_retry.retriable(state, facts, ci), ci)}
    return [
        each
        for each in found
        if each.is_recoverable and each.job.target.key in ready and _reruns_left(each.job, state, facts) > 0
        if auto_retry.ended_at(each.job) >= int(facts.first_seen)
    ]


def _reruns_left(job: Job, state: State, facts: PullFacts) -> int:
    used = budget.used(state, job.target.key, "recovery") + budget.used(state, job.part_of or job.target.key, "person")
    return facts.config.retries.per_commit - used


def summed_up(
    found: Sequence[JobFaults],
    recovered: Sequence[JobFaults],
    incidents: Sequence[Incident],
    state: State,
    facts: PullFacts,
) -> Faults:
    ids = tuple(dict.fromkeys(name for each in found for name in each.ids))
    hits = [(incident, each.job_id) for each in found for incident in each.incidents]
    is_over = not any(incident.is_open_for(job_id) for incident, job_id in hits)
    ended = [incident for incident, _ in hits if is_over and not incident.is_infrastructure]
    return Faults(
        ids=ids,
        tests=tuple(dict.fromkeys(test for each in found for test in each.tests)),
        first_at=min((each.first_at for each in found if each.first_at), default=0),
        incidents=state_of(incidents, ids),
        ended=tuple(dict.fromkeys(incident.id for incident in ended)),
        needs_update=any(incident.base and incident.needs_update for incident in ended),
        to_recover=tuple((incident.id, each.job_id) for each in recovered for incident in each.incidents),
        reruns_left=min((_reruns_left(each.job, state, facts) for each in recovered), default=0),
    )
