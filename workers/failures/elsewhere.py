"""Gather what the rest of the repository says of a pull request's fault: the base branch, and other pull requests."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from bot.core.checks.runs import PULL_EVENTS
from bot.core.model.jobs import Job
from bot.core.text import code
from bot.core.triage import Failure
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import base_branch, history, other_pulls
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.flaky.history import Outcome
from bot.services.errors import Refused, ServiceError
from bot.services.github import branches, pulls
from bot.store.records import excuses, fault_jobs
from bot.store.records.build_records import Record
from bot.store.records.excuses import Excuse
from workers.failures import unheard
from workers.failures.recorder import record_of
from workers.reader import Reader


@dataclass(frozen=True)
class Elsewhere:
    """The evidence from outside the pull request on one failed build, `own`."""

    reader: Reader
    job: Job
    own: Outcome
    failure: Failure
    _histories: dict[str, list[Outcome]] = field(default_factory=dict)
    _fetched: set[str] = field(default_factory=set)

    @property
    def own_history(self) -> list[Outcome]:
        return self._history(history.job_id(self.job.target))

    @property
    def knows_base(self) -> bool:
        return any(outcome.origin.pushed_to == self._base for outcome in self.own_history)

    def excuse(self, fault: Fault, changed_files: Callable[[], Collection[str]]) -> Finding | None:
        """Return the evidence that the fault isn't this change's or, as a NEW finding, a reason for doubt."""
        histories, now = self.histories_of(fault), self.reader.runtime.clock()
        found = base_branch.on_base(fault, self.failure, histories, self._base, now, partial(self._lacks, fault))
        if not found or found.kind is EvidenceKind.NEW:
            shared = other_pulls.shared(fault, self.failure, histories, self.own, self._base, self._lacks_newer_base)
            found = (shared and other_pulls.given_changes(shared, changed_files())) or found
        if found and found.kind > EvidenceKind.NEW:
            excuse = Excuse(self.own.sha, found.kind >= EvidenceKind.BASE_BROKEN, found.since)
            excuses.write(self.reader.runtime.redis, self.reader.lease.subject, fault.id, excuse)
            return found
        return self._earlier_excuse(fault) or base_branch.red_on_base(fault, histories, self._base, now) or found

    def fetch_base(self) -> None:
        self._fetch_once("job on the base", lambda: unheard.record_job_on_base(self.reader, self.job))

    def fetch_other_runs(self) -> None:
        if run := self.job.run:
            self._fetch_once("runs of the base", lambda: unheard.record_base_runs(self.reader))
            self._fetch_once("runs of pulls", lambda: unheard.record_other_pulls(self.reader, run, self.own_history))
        elif self.job.target.server:
            self._fetch_once("builds of pulls", lambda: unheard.record_job_on_other_pulls(self.reader, self.job))

    @property
    def _base(self) -> str:
        return self.reader.pull().pull.base

    def _history(self, job_id: str) -> list[Outcome]:
        if job_id not in self._histories:
            self._histories[job_id] = record_of(self.reader).outcomes(job_id)
        return self._histories[job_id]

    def histories_of(self, fault: Fault) -> list[list[Outcome]]:
        others = fault_jobs.with_fault(self.reader.runtime.redis, self.reader.api.repo.id, fault)
        return [self._history(job_id) for job_id in dict.fromkeys((history.job_id(self.job.target), *others))]

    def _fetch_once(self, name: str, record: Callable[[], None]) -> None:
        if name not in self._fetched:
            with suppress(ServiceError):
                record()
            self._fetched.add(name)
            self._histories.clear()

    def _lacks(self, fault: Fault, fix: Outcome) -> bool:
        """Whether to take it that the failed build ran without the base's fix."""
        if fix.first_at >= self.own.first_at:
            return True
        # A merge that was made after the fix should have it. Trust that, unless the branch failed this way before.
        here = (outcome for outcome in self.own_history if outcome.origin.place == self.own.origin.place)
        had_it = any(outcome.first_at <= fix.first_at and outcome.has(fault, self.failure) for outcome in here)
        return (had_it or self.job.target.event not in PULL_EVENTS) and not self._contains(fix.sha)

    def _lacks_newer_base(self, failed: Outcome, passed: Outcome) -> bool:
        # The pass may be on a fixed base, or be that of the fix's own pull request, which was merged afterwards.
        with suppress(Refused):
            fix = branches.commit_since(self.reader.api, self._base, failed.first_at, passed.first_at)
            return bool(fix) and not self._contains(fix)
        return False

    def _contains(self, commit: str) -> bool:
        api, sha = self.reader.api, self.own.sha
        return api.cache.once(f"{sha} contains {commit}", bool, lambda: pulls.contains(api, sha, commit))

    def _earlier_excuse(self, fault: Fault) -> Finding | None:
        """Return what was found earlier, if the history has dropped its evidence and the branch is as old as then."""
        api, base, sha = self.reader.api, self._base, self.own.sha
        kept = excuses.read(self.reader.runtime.redis, self.reader.lease.subject, fault.id)
        if not (kept and Record.may_have_dropped(self.own_history, kept.since)):
            return None
        if kept.sha != sha and branches.merge_base(api, base, kept.sha) != branches.merge_base(api, base, sha):
            return None
        where = code(base) if kept.on_base else "other pull requests"
        words = f"It failed the same way on {where}, and this branch hasn't been updated since"
        return Finding(fault, EvidenceKind.BASE_FIXED if kept.on_base else EvidenceKind.SHARED_FIXED, words)
