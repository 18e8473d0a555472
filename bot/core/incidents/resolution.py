"""When an incident ends, and when it is forgotten."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from bot.core.checks.workflows import name_fits
from bot.core.incidents.detection import HOUR, SHARED_SECONDS
from bot.core.incidents.incident import AffectedJob, Incident
from bot.core.model.jobs import Job, Result, Run
from bot.core.triage.flaky.base_branch import OTHER_JOB_SECONDS, final_builds
from bot.core.triage.flaky.history import Outcome

ENDED_SECONDS = 3 * 24 * HOUR  # for which what it hit can still be recovered


def with_passes(incident: Incident, histories: Mapping[str, Sequence[Outcome]], now: float) -> Incident:
    """End the incident for each of its jobs that has passed since."""
    jobs, find = dict(incident.jobs), _pass_on_base if incident.base else _pass_anywhere
    for name, job in incident.jobs.items():
        history = histories.get(name, ())
        if not job.passed and (passed := find(incident, job, history)):
            jobs[name] = replace(job, passed=passed, ended_at=now, passed_on_rerun=_has_failed(passed.sha, history))
    if not incident.base:
        return replace(incident, jobs=jobs)
    jobs = {name: _with_faster_pass(job, jobs.values()) for name, job in jobs.items()}
    is_new_commit = any(job.passed and job.passed.sha != job.failed.sha for job in jobs.values())
    return replace(incident, jobs=jobs, needs_update=is_new_commit)


def _with_faster_pass(job: AffectedJob, others: Iterable[AffectedJob]) -> AffectedJob:
    """A nightly stays red until the next night, so a faster job's pass of a later commit stands in for its own."""
    for other in others if job.target.event == "schedule" and not job.passed else ():
        if other.passed and other.passed.at >= job.failed.first_at and other.passed.sha != job.failed.sha:
            return replace(other, target=job.target, failed=job.failed)
    return job


def awaited_of(incidents: Iterable[Incident], run: Run) -> dict[str, AffectedJob]:
    """Return the jobs of this run's workflow that an earlier commit of its branch left broken, by their ids."""
    return {
        name: job
        for incident in incidents
        for name, job in incident.jobs.items()
        if (incident.base, job.target.file, job.target.event) == (run.branch, run.file, run.event)
        if not job.passed and job.failed.first_at < run.created_at
    }


def is_gone(job: AffectedJob, listed: Sequence[Job]) -> bool:
    """Whether a run with these jobs has no such job. A skipped matrix is listed once, without its legs."""
    skipped = (other.target.name for other in listed if other.result is Result.SKIPPED)
    is_listed = any(other.target.name == job.target.name for other in listed)
    return bool(listed) and not is_listed and not any(name_fits(name, job.target.name) for name in skipped)


def _pass_on_base(incident: Incident, job: AffectedJob, history: Sequence[Outcome]) -> Outcome | None:
    def position(outcome: Outcome) -> tuple[float, tuple[float, int, str]]:
        return outcome.first_at, outcome.order

    later = (outcome for outcome in final_builds(history, incident.base) if position(outcome) > position(job.failed))
    return next((outcome for outcome in later if outcome.result is Result.PASSED), None)


def _pass_anywhere(outage: Incident, job: AffectedJob, history: Sequence[Outcome]) -> Outcome | None:
    """Return the first pass that began after the job's latest failure. One that began before proves nothing."""
    passes = (outcome for outcome in history if outcome.result is Result.PASSED and outcome.order > job.failed.order)
    # If the base may be the cause, neither does a pass of a merge from before it began.
    proofs = (
        outcome
        for outcome in passes
        if outage.is_infrastructure or outcome.first_at >= outage.first.first_at or _has_failed(outcome.sha, history)
    )
    return min(proofs, key=lambda outcome: outcome.order, default=None)


def _has_failed(sha: str, history: Sequence[Outcome]) -> bool:
    return any(outcome.sha == sha and outcome.result.broke for outcome in history)


def is_kept(incident: Incident, is_flaky: Callable[[Sequence[str]], bool], now: float) -> bool:
    """Whether to keep the incident. `is_flaky` tells whether the fault with these ids is a known flake."""
    if not incident.is_open:
        return now < incident.ended_at + ENDED_SECONDS
    if incident.base and all(map(is_flaky, incident.faults)):
        return False
    # A job that has gone with its workflow never passes again.
    seconds = OTHER_JOB_SECONDS if incident.base or incident.is_shared else SHARED_SECONDS
    return now < incident.last_failed_at + seconds
