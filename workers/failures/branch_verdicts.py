"""The verdict on a job that failed outside any pull request's own CI: in the merge queue, or on a base branch."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.core.model.jobs import Job
from bot.core.tasks.task import Explanation
from bot.core.triage import Failure
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import base_branch, evidence, history, not_started, verdict
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.flaky.history import FlakeEvidence, Origin
from bot.services.errors import Refused, ServiceError
from bot.settings import may_quote
from workers.failures import log_reading, recorder
from workers.reader import Reader


@dataclass(frozen=True)
class Change:
    """The code that the job tested. On a base branch, only `origin` is set."""

    origin: Origin
    base: str = ""
    files: Callable[[], Sequence[str]] = tuple
    is_private: bool = False  # the repository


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
    if failure.blames:
        return verdict.failed_fast(failure)
    if refused := not_started.explain(failure):
        return refused
    with suppress(ServiceError):
        recorder.reread_old_flakes(reader, job)
    flakes = recorder.record_of(reader).evidence_of(failure)
    findings = [_finding(reader, job, failure, fault, flakes[fault.id], change) for fault in failure.faults]
    return verdict.on_job(failure, findings, build, private=not _may_quote(reader, job, change))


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


def _may_quote(reader: Reader, job: Job, change: Change) -> bool:
    if not (kind := job.target.traits.server_kind):
        return True
    server = reader.runtime.settings.servers(kind).get(job.target.server)
    return server is not None and may_quote(server, job.builds[-1].public or change.is_private)
