"""Gather the evidence on a failed build, asking GitHub and CI only for what its verdict depends on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from bot.core.checks.runs import is_on_mirror
from bot.core.incidents.findings import during
from bot.core.incidents.hits import JobFaults
from bot.core.incidents.incident import Incident
from bot.core.incidents.recovery import fails_alone
from bot.core.model.jobs import Build, Job, Target
from bot.core.model.log_source import source_of
from bot.core.model.quarantined_test import key_of
from bot.core.model.state import State
from bot.core.tasks import budget, remembered
from bot.core.tasks.task import Explanation
from bot.core.triage import Failure, proof
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import evidence, history, not_started, verdict
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.flaky.history import FlakeEvidence, Origin
from bot.services.errors import ServiceError
from workers.failures import log_reading, parts, pull_incidents
from workers.failures.elsewhere import Elsewhere
from workers.failures.recorder import record_job, record_of, reread_old_flakes
from workers.reader import Reader

OTHER_JOBS = 10

Parts = Sequence[tuple[Job, Build]]


@dataclass(frozen=True)
class Case:
    """A job's failed build under investigation. Each piece of evidence is read when a fault first needs it."""

    reader: Reader
    state: State
    target: Target  # what was asked about: the job itself, or the run or pipeline that it is in
    sha: str
    job: Job
    build: Build
    beside: Parts
    asked: bool

    def transient(self) -> Explanation | None:
        if self.failure.blames or not_started.explain(self.failure):  # a fast-fail may quote the other job's flake
            return None
        found = {fault: self._transient_finding(fault) for fault in self.failure.faults}
        findings = list(filter(None, found.values()))
        is_all = findings and all(finding or self._is_quarantined(fault) for fault, finding in found.items())
        explanation = self._verdict(findings) if is_all else None
        return explanation if explanation and explanation.transient else None

    @property
    def awaits_incident(self) -> bool:
        """Whether all that keeps a re-run from passing is an incident that goes on."""
        return any(map(self._ongoing, self.failure.faults)) and self._is_excused(self._ongoing)

    def faults(self, job: Job) -> JobFaults:
        """Record the build, so that others see it before its run ends, and return its faults as those of `job`."""
        failure, job_id = self.failure, history.job_id(self.job.target)
        if failure.blames:
            return JobFaults(job, job_id, is_own=False)
        record_job(self.reader, self._as_asked(self.job), self._built_from)
        if self.job.target.server and not all(f.infrastructure or self._known_flaky(f) for f in failure.faults):
            self._elsewhere.fetch_base()  # no webhook tells of a server's builds
        return JobFaults(
            job,
            job_id,
            self._elsewhere.own.first_at,
            tuple(name for fault in failure.faults for name in fault.ids),
            tuple(key_of(fault.title) for fault in failure.faults if fault.is_test),
            tuple({incident.id: incident for incident in self.incidents.values()}.values()),
            is_own=not self._is_excused(self._incident)
            or fails_alone(self._elsewhere.own, self._elsewhere.own_history),
        )

    def _is_excused(self, incident_of: Callable[[Fault], Incident | None]) -> bool:
        faults = self.failure.faults
        others = (fault for fault in faults if not (incident_of(fault) or self._is_quarantined(fault)))
        return bool(self.failure.signature and faults) and all(map(self._transient_finding, others))

    def _is_quarantined(self, fault: Fault) -> bool:
        has_summary = self.reader.pull().config.summary is not None
        return fault.is_test and has_summary and key_of(fault.title) in self.reader.quarantines()

    @cached_property
    def incidents(self) -> dict[str, Incident]:
        """The incident, open or ended, of each fault that has one. This build may be what shows that there is one."""
        if self._origin.pushed_to or self.failure.blames:
            return {}
        return pull_incidents.of_pull_failure(self._elsewhere, self._known_flaky, lambda: self._changed_files)

    def _incident(self, fault: Fault) -> Incident | None:
        return self.incidents.get(fault.id)

    def _ongoing(self, fault: Fault) -> Incident | None:
        incident = self._incident(fault)
        return incident if incident and incident.is_open_for(history.job_id(self.job.target)) else None

    def explanation(self) -> Explanation:
        if refused := not_started.explain(self.failure):
            return refused
        if self.asked:
            record_job(self.reader, self._as_asked(self.job), self._built_from)
        findings = [self._transient_finding(fault) or self._lasting_finding(fault) for fault in self.failure.faults]
        if unnamed := evidence.unnamed_fault(self.failure):
            # Beside named faults, the same excerpt twice says only that those happened twice.
            found = self._lasting_finding(unnamed)
            findings += [found] if found.kind > EvidenceKind.NEW or not findings else []
        return self._verdict(findings)

    def failed_fast(self) -> Explanation:
        explanation = verdict.failed_fast(self.failure, not self._may_quote())
        return replace(explanation, source=source_of(self.job.target, self.build))

    def _as_asked(self, job: Job) -> Job:
        return parts.as_asked(job, self.sha, remembered.arguments_of(self.state, self.target))

    def _verdict(self, findings: Sequence[Finding]) -> Explanation:
        retried = self.target
        if not retried.traits.discovered and self.job.target.traits.discovered:  # what is retried is a leg or a step
            retried = replace(self.job.target, dispatch="" if retried.traits.listed else retried.key)
        used = budget.used(self.state, retried.key, "automatic")
        was_retried = f"{retried.key}:{self.build.ref}" in self.state.head.judged  # so it isn't a retry's result
        spent = used if used and used >= self.reader.pull().config.retries.automatic and not was_retried else 0
        explanation = verdict.on_job(self.failure, findings, self.build, not self._may_quote(), spent)
        explanation = replace(explanation, source=source_of(self.job.target, self.build))
        is_recovered = any(name == history.job_id(self.job.target) for _, name in self.state.head.faults.to_recover)
        if is_recovered and self.incidents and self.sha == self.state.head.sha:
            return replace(explanation, mend_in="recovery")
        return self._with_offer(explanation, findings)

    def _with_offer(self, explanation: Explanation, findings: Sequence[Finding]) -> Explanation:
        """Offer to quarantine the flaky tests, if that would let the job pass."""
        facts, faults = self.reader.pull(), [finding.fault for finding in findings]
        all_flaky = all(finding.kind is EvidenceKind.FLAKY and finding.fault.is_test for finding in findings)
        if not (facts.config.summary and all_flaky and self._may_quote()) or proof.doubt(self.failure):
            return explanation
        tests = dict.fromkeys(fault.title for fault in faults if not self._is_quarantined(fault))
        return verdict.with_quarantine_offer(explanation, list(tests), facts.handle)

    def _may_quote(self) -> bool:
        return log_reading.may_quote(self.reader, self.job, self.build, self.reader.pull().pull.private)

    def _transient_finding(self, fault: Fault) -> Finding | None:
        if found := evidence.outage(fault):
            return during(outage, fault) if (outage := self._ongoing(fault)) else found
        found = self._known_flaky(fault)
        return None if found and self._in_diff(fault) else found

    def _known_flaky(self, fault: Fault) -> Finding | None:
        now = self.reader.runtime.clock()
        return evidence.known_flaky(fault, self._flake_evidence[fault.id], self._origin, self.sha, now)

    def _lasting_finding(self, fault: Fault) -> Finding:
        if self._origin.pushed_to:
            return Finding(fault, EvidenceKind.NEW)
        elsewhere = self._elsewhere
        if self.asked:
            elsewhere.fetch_base()
        found = self._judge(fault)
        # Someone else's fault repeats too, and in every job. So ask GitHub before blaming the change for that.
        is_blamed = found.kind in (EvidenceKind.REPEATED, EvidenceKind.WIDESPREAD)
        if is_blamed or (self.asked and found.kind <= EvidenceKind.NEW):
            if not elsewhere.knows_base:
                elsewhere.fetch_base()
            elsewhere.fetch_other_runs()
            return self._judge(fault)
        return found

    def _judge(self, fault: Fault) -> Finding:
        elsewhere = self._elsewhere
        found = elsewhere.excuse(fault, lambda: self._changed_files)
        if incident := self._ongoing(fault):
            return during(incident, fault, found)
        if found and found.kind > EvidenceKind.NEW:
            return found
        return (
            self._in_diff(fault)
            or found
            or evidence.repeated(fault, self.failure, elsewhere.own_history, self._build_as_asked, self._built_from)
            or (evidence.widespread(fault, self._other_failures) if fault.is_test else None)
            or Finding(fault, EvidenceKind.NEW)
        )

    def _in_diff(self, fault: Fault) -> Finding | None:
        return evidence.in_diff(fault, self._changed_files) if fault.file and not self._origin.pushed_to else None

    @cached_property
    def failure(self) -> Failure:
        return log_reading.failure_of(self.reader, self.job, self.build)

    @cached_property
    def _origin(self) -> Origin:
        return parts.origin_of(self.reader, self.target)

    @cached_property
    def _built_from(self) -> Origin:
        run = self.job.run
        if run and run.event == "push" and not is_on_mirror(run, self.reader.pull().pull):
            return history.origin_of_run(run, self.reader.api.repo.id)
        return self._origin

    @cached_property
    def _flake_evidence(self) -> dict[str, list[FlakeEvidence]]:
        with suppress(ServiceError):
            reread_old_flakes(self.reader, self.job)
        return record_of(self.reader).evidence_of(self.failure)

    @cached_property
    def _changed_files(self) -> Sequence[str]:
        """The pull request's changed files; none for an older commit, since GitHub lists only the head's.

        They are cached by commit, since a renewed token loses its ETags and would spend quota on reading them again.
        """
        reader, pull = self.reader, self.reader.pull().pull
        if self.sha != pull.head:
            return ()
        name = f"changed:{pull.number}:{pull.head}:{pull.base}"
        return reader.api.cache.once(name, tuple[str, ...], lambda: reader.files() or ())

    @cached_property
    def _build_as_asked(self) -> Build:
        return self._as_asked(replace(self.job, builds=(self.build,))).builds[0]

    @cached_property
    def _elsewhere(self) -> Elsewhere:
        build = replace(self._build_as_asked, sha=self._build_as_asked.sha or self.sha)
        own = history.outcome_of(self._as_asked(self.job), build, self._built_from, self.reader.runtime.clock())
        return Elsewhere(self.reader, self.job, own, self.failure)

    @cached_property
    def _other_failures(self) -> dict[str, Failure]:
        """The failures of the commit's other jobs that have their own log. An unreadable log gives an empty failure."""
        others = [(job, build) for job, build in self.beside if build.result.broke]
        with suppress(ServiceError):
            ci = self.reader.cached().ci(self.state) if self.sha == self.reader.pull().pull.head else None
            failed = (job for job in (ci.jobs if ci else ()) if job.build and job.build.result.broke)
            others += [(job, job.builds[-1]) for job in failed if job.target.traits.level != "pipeline"]
        by_id = {
            history.job_id(job.target): (job, build) for job, build in others if not (build.run_id or build.follows)
        }
        by_id.pop(history.job_id(self.job.target), None)
        # The legs of one matrix are the likeliest to share a test.
        chosen = sorted(by_id, key=lambda name: by_id[name][0].target.file != self.job.target.file)[:OTHER_JOBS]
        return dict(zip(chosen, log_reading.map_all(lambda name: self._read(*by_id[name]), chosen), strict=True))

    def _read(self, job: Job, build: Build) -> Failure:
        try:
            return log_reading.failure_of(self.reader, job, build)
        except ServiceError:
            return Failure()
