"""When a failed build begins an incident or is part of one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.core.incidents.incident import AffectedJob, Incident
from bot.core.model.jobs import Result, Target
from bot.core.triage.failure import Failure, Fault, digest
from bot.core.triage.flaky import history
from bot.core.triage.flaky.base_branch import final_builds
from bot.core.triage.flaky.history import Outcome

HOUR = 3600
SHARED_SECONDS = 6 * HOUR  # within which three people must have a fault
RELAPSE_SECONDS = HOUR  # a fault that comes back this soon is the same outage
NEWS_SECONDS = 24 * HOUR  # an older failure of a pull request begins no incident
MAX_PULLS = 3000


@dataclass(frozen=True)
class FailedBuild:
    target: Target
    outcome: Outcome
    failure: Failure
    history: Sequence[Outcome]  # the job's
    read_from: Outcome | None = None  # the build whose log gave `failure`, if that was another

    @property
    def job_id(self) -> str:
        return history.job_id(self.target)


def with_base_failure(
    incidents: Sequence[Incident], build: FailedBuild, faults: Sequence[Fault], now: float
) -> list[Incident]:
    """Add a failed build of a base branch. `faults` are those that are no flakes."""
    base = build.outcome.origin.pushed_to
    finals = final_builds([*build.history, build.outcome], base)
    if finals[-1].ref != build.outcome.ref:
        incidents = [_begun_earlier(incident, build, faults, finals) for incident in incidents]
        return [*incidents, *_already_fixed(incidents, build, faults, finals, now)]
    incidents = [_with_base_job(incident, build, faults) for incident in incidents]
    for is_outage in (False, True):
        new = [fault for fault in faults if bool(fault.infrastructure) == is_outage]
        new = [fault for fault in new if not incident_of(incidents, fault, build, base)]
        if new and not (is_outage and build.outcome.at < now - SHARED_SECONDS):
            first = build.outcome if is_outage else _first_in_a_row(finals, new, build.failure)
            incidents.append(replace(_begun(build, new, first, now), base="" if is_outage else base))
    return incidents


def _begun_earlier(
    incident: Incident, build: FailedBuild, faults: Sequence[Fault], finals: Sequence[Outcome]
) -> Incident:
    """Move a broken base's start back to an older commit's build, which was slower or was read later."""
    own = [fault for fault in faults if incident.has(fault)]
    is_same = incident.is_open and incident.base == build.outcome.origin.pushed_to
    if not (is_same and any(finals[-1].has(fault, build.failure) for fault in own)):
        return incident
    first = _first_in_a_row(finals, own, build.failure)
    return replace(incident, first=_without_faults(first)) if first.first_at < incident.first.first_at else incident


def _already_fixed(
    incidents: Sequence[Incident], build: FailedBuild, faults: Sequence[Fault], finals: Sequence[Outcome], now: float
) -> list[Incident]:
    """Return the incident of a build that was slower than its fix. It ends at once, and those that it hit are told."""
    new = [fault for fault in faults if not (fault.infrastructure or any(each.has(fault) for each in incidents))]
    is_news = build.outcome in finals and build.outcome.at > now - SHARED_SECONDS
    if not (new and is_news and finals[-1].result is Result.PASSED):
        return []
    return [replace(_begun(build, new, build.outcome, now), base=build.outcome.origin.pushed_to)]


def _first_in_a_row(builds: Sequence[Outcome], faults: Sequence[Fault], failure: Failure) -> Outcome:
    earlier = takewhile(lambda outcome: any(outcome.has(fault, failure) for fault in faults), reversed(builds[:-1]))
    return [builds[-1], *earlier][-1]


def _with_base_job(incident: Incident, build: FailedBuild, faults: Sequence[Fault]) -> Incident:
    base = build.outcome.origin.pushed_to
    if not any(map(incident.has, faults)):
        return incident
    if incident.is_infrastructure:
        return _with_job(incident, build) if _is_in_outage(incident, build) else incident
    if not incident.is_open or incident.base not in ("", base):
        return incident
    # What pull requests shared may turn out to be the base's, whose build is slower.
    jobs = incident.jobs if incident.base else {}
    return replace(incident, base=base, jobs=jobs | {build.job_id: _affected(build)})


def with_pull_failure(
    incidents: Sequence[Incident],
    build: FailedBuild,
    faults: Sequence[Fault],
    shared_since: Callable[[Fault], Outcome | None],
    pull: tuple[int, str],
    now: float,
) -> list[Incident]:
    """Add a failed build of a pull request, given as its number and base.

    `shared_since(fault)` returns the first build with a fault that enough people share, and that is no known flake.
    """
    (number, base), found = pull, list(incidents)
    known = {fault: incident_of(found, fault, build, base) for fault in faults}
    is_news = build.outcome.at > now - NEWS_SECONDS
    unsure = (fault for fault, incident in known.items() if not (incident and (incident.base or incident.is_shared)))
    shared = {fault: first for fault in unsure if is_news and (first := shared_since(fault))}
    for is_outage in (False, True):
        if new := [fault for fault in shared if not known[fault] and bool(fault.infrastructure) == is_outage]:
            first = min((shared[fault] for fault in new), key=lambda outcome: outcome.order)
            found.append(_begun(build, new, first, now))
            known |= dict.fromkeys(new, found[-1])

    def with_pull(incident: Incident) -> Incident:
        if not (own := [fault for fault in faults if known[fault] is incident]):
            return incident
        pulls = tuple(dict.fromkeys((*incident.pulls, number)))[:MAX_PULLS]
        incident = replace(incident, pulls=pulls, is_shared=incident.is_shared or any(fault in shared for fault in own))
        return incident if incident.base else _with_job(incident, build)

    return list(map(with_pull, found))


def incident_of(incidents: Sequence[Incident], fault: Fault, build: FailedBuild, base: str) -> Incident | None:
    """Return the incident, open or ended, that this fault of the build belongs to."""

    def is_part(incident: Incident) -> bool:
        if not incident.base:
            return _is_in_outage(incident, build)
        fixes = (
            job.passed.at if job.passed_on_rerun else job.passed.first_at
            for job in incident.jobs.values()
            if job.passed
        )
        is_earlier = incident.is_open or (not _is_base(build, base) and build.outcome.first_at <= max(fixes))
        return incident.base == base and is_earlier

    found = [incident for incident in incidents if incident.has(fault) and is_part(incident)]
    return max(found, key=lambda incident: (incident.is_open, bool(incident.base), incident.since), default=None)


def _is_base(build: FailedBuild, base: str) -> bool:
    return build.outcome.origin.pushed_to == base


def _is_in_outage(outage: Incident, build: FailedBuild) -> bool:
    outcome = build.outcome
    if outcome.order < outage.first.order:
        return False
    passes = [
        other
        for other in build.history
        if other.result is Result.PASSED and outage.first.order < other.order < outcome.order
    ]
    # Unless infrastructure is the cause, a commit that is newer than a pass may have the fault by itself.
    if not outage.is_infrastructure and any(other.at < outcome.first_at for other in passes):
        return False
    if not outage.is_shared:
        return not passes and outcome.at <= (outage.ended_at or outage.last_failed_at + SHARED_SECONDS)
    ends = (job.ended_at for job in outage.jobs.values())
    is_soon = outcome.at <= max(outage.last_failed_at, outage.tried_at, *ends) + RELAPSE_SECONDS
    job = outage.jobs.get(build.job_id)
    since = job.failed if job and not job.passed else outage.first  # passes before it came back don't count
    return is_soon or (outage.is_open and not any(other.order > since.order for other in passes))


def _with_job(outage: Incident, build: FailedBuild) -> Incident:
    """Add a failed build to an outage. If it began after its job's pass, the outage is back."""
    job, outcome = outage.jobs.get(build.job_id), build.outcome
    if job and outcome.order <= (job.passed or job.failed).order:
        return outage
    # If only a newer merge has passed, what cured the fault is in the base.
    is_old_merge = job and job.passed and not job.passed_on_rerun and outcome.first_at < job.passed.first_at
    if is_old_merge and not outage.is_infrastructure:
        return replace(outage, needs_update=True)
    return replace(outage, jobs=outage.jobs | {build.job_id: _affected(build)})


def _begun(build: FailedBuild, faults: Sequence[Fault], first: Outcome, now: float) -> Incident:
    quoted = build.read_from or build.outcome
    return Incident(
        digest(f"{faults[0].id} {first.title} {first.ref} {first.at}"),
        "",
        history.headline_of(build.failure, faults[0]),
        tuple(fault.ids for fault in faults),
        _without_faults(first),
        {build.job_id: _affected(build)},
        now,
        is_infrastructure=bool(faults[0].infrastructure),
        source=None if quoted.origin.fork_owner else quoted.log_source,
    )


def _affected(build: FailedBuild) -> AffectedJob:
    return AffectedJob(build.target, _without_faults(build.outcome))


def _without_faults(outcome: Outcome) -> Outcome:
    return replace(outcome, faults=(), tests=(), test_ids=(), signature="", headline="")
