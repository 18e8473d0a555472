"""An incident: a broken base branch, or an outage."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from bot.core.model.jobs import Target
from bot.core.model.log_source import LogSource
from bot.core.triage.failure import Fault, digest
from bot.core.triage.flaky.history import Outcome


@dataclass(frozen=True)
class AffectedJob:
    target: Target
    failed: Outcome  # its latest build with the fault
    passed: Outcome | None = None  # the build that ended the incident for this job
    ended_at: float = 0  # when that was seen
    passed_on_rerun: bool = False  # that build was of a commit that had failed


@dataclass(frozen=True)
class Incident:
    id: str
    base: str  # the broken branch; empty for an outage
    cause: str  # the first fault, in the log's own words, which may be private
    faults: tuple[tuple[str, ...], ...]  # each fault's ids
    first: Outcome  # the first build with it
    jobs: dict[str, AffectedJob]  # by `history.job_id`
    opened_at: float
    is_infrastructure: bool = False
    is_shared: bool = False  # enough people's pull requests have had it; an outage may be known only from a base
    needs_update: bool = False  # only newer merges pass, so a re-run of an old one won't
    pulls: tuple[int, ...] = ()  # the pull requests that it hit
    tried_at: float = 0  # when one of them last had its turn for `retries.recover`
    source: LogSource | None = None  # of `cause`; None if that came from a fork's build
    audited: str = ""  # marks what was last written to the audit trail

    @property
    def since(self) -> float:
        return self.first.at

    @property
    def is_open(self) -> bool:
        return any(not job.passed for job in self.jobs.values())

    @property
    def ended_at(self) -> float:
        return 0 if self.is_open else max(job.ended_at for job in self.jobs.values())

    @property
    def last_failed_at(self) -> float:
        return max(job.failed.at for job in self.jobs.values())

    @property
    def reruns_help(self) -> bool:
        """Whether a re-run can pass once it is over. While a base is broken, the fix will likely be a new commit."""
        return not (self.needs_update or (self.base and self.is_open))

    @cached_property
    def fault_ids(self) -> frozenset[str]:
        return frozenset(name for ids in self.faults for name in ids)

    def has(self, fault: Fault) -> bool:
        return not self.fault_ids.isdisjoint(fault.ids)

    def is_open_for(self, job_id: str) -> bool:
        """Whether it goes on for a pull request's job. An outage ends for each job by itself."""
        job = None if self.base else self.jobs.get(job_id)
        return not job.passed if job else self.is_open


def state_of(incidents: Iterable[Incident], fault_ids: Collection[str] | None = None) -> str:
    """Return a hash of all that a pull request with these faults, or with any, must know of the incidents."""
    concerned = (each for each in incidents if fault_ids is None or not each.fault_ids.isdisjoint(fault_ids))
    known = [
        (each.id, each.base, each.is_shared, each.needs_update, each.is_open, [] if each.base else _ended_jobs(each))
        for each in concerned
    ]
    return digest(repr(known)) if known else ""


def _ended_jobs(incident: Incident) -> list[str]:
    return sorted(name for name, job in incident.jobs.items() if job.passed)
