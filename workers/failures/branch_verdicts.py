"""The verdict on a job that failed outside any pull request's own CI: in the merge queue, or on a base branch."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.core.model.jobs import Job
from bot.core.model.quarantined_test import key_of
from bot.core.tasks.task import Explanation
from bot.core.triage import Failure
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import base_branch, evidence, history, not_started, verdict
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.flaky.history import FlakeEvidence, Origin
from bot.services.errors import Refused, ServiceError
from bot.store.records import incidents
from workers.failures import log_reading, recorder
from workers.reader import Reader


@dataclass(frozen=True)
class Change:
    """The code that the job tested. On a base branch, only `origin` is set."""

    origin: Origin
    base: str = ""
    files: Callable[[], Sequence[str]] = tuple
    is_private: bool = False  # the repository
    quarantined: Collection[str] = ()  # the keys of the tests that can't block it

    def is_quarantined(self, fault: Fault) -> bool:
        return fault.is_test and key_of(fault.title) in self.quarantined


def with_fast_fails(reader: Reader, jobs: Sequence[Job]) -> tuple[Job, ...]:
    """Return the jobs with those marked that only saw another fail, once the logs that tell have been read."""
    recorder.read_fast_fails(reader, jobs)
    return reader.with_fast_fails(jobs)


def explain(reader: Reader, job: Job, change: Change) -> Explanation:
    """Explain the job's latest build. It is `transient` by the same evidence as on a pull request."""
    build = job.builds[-1]
    try:
        failure = log_reading.failure_of(reader, job, build)
    except Refused as refusal:
        return verdict.unreadable(str(refusal))
    is_private = not log_reading.may_quote(reader, job, build, change.is_private)
    if failure.blames:
        return verdict.failed_fast(failure, is_private)
    if refused := not_started.explain(failure):
        return refused
    with suppress(ServiceError):
        recorder.reread_old_flakes(reader, job)
    flakes = recorder.record_of(reader).evidence_of(failure)
    findings = [_finding(reader, job, failure, fault, flakes[fault.id], change) for fault in failure.faults]
    rest = [found for found in findings if found.kind >= EvidenceKind.FLAKY or not change.is_quarantined(found.fault)]
    return verdict.on_job(failure, rest or findings, build, is_private)


def _finding(
    reader: Reader, job: Job, failure: Failure, fault: Fault, flakes: Sequence[FlakeEvidence], change: Change
) -> Finding:
    if found := evidence.outage(fault):
        return found
    build, now = job.builds[-1], reader.runtime.clock()
    in_diff = evidence.in_diff(fault, change.files()) if fault.file else None
    if not in_diff and (found := evidence.known_flaky(fault, flakes, change.origin, build.sha, now)):
        return found
    if change.base:
        outcomes = recorder.record_of(reader).outcomes(history.job_id(job.target))
        found = base_branch.on_base(fault, failure, [outcomes], change.base, now, lacks=lambda fix: False)
    if found and found.kind > EvidenceKind.NEW:
        return found
    return in_diff or found or Finding(fault, EvidenceKind.NEW)


def awaits_outage(reader: Reader, job: Job) -> bool:
    """Whether the job, whose log has been read, failed in an outage that pull requests share, and that goes on."""
    known = incidents.read(reader.runtime.redis, reader.api.repo.id)
    ongoing = [
        each
        for each in known
        if each.is_infrastructure and each.is_shared and each.is_open_for(history.job_id(job.target))
    ]
    faults = log_reading.failure_of(reader, job, job.builds[-1]).faults if ongoing else ()
    return any(outage.has(fault) for outage in ongoing for fault in faults)
