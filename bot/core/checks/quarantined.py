"""Which of a commit's failed jobs pass the summary because only quarantined tests failed. That needs proof."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.model.jobs import Job, Result
from bot.core.model.quarantined_test import Quarantine, QuarantineCheck, key_of
from bot.core.text import code, first_few
from bot.core.triage import locations, proof
from bot.core.triage.failure import Failure

UNREADABLE = QuarantineCheck(obstacle="I couldn't read its log")
SKIPPED_STEPS = "the failure kept a later step from running"


@dataclass(frozen=True)
class InQuarantine:
    """How a failed job stands to the quarantines."""

    quarantines: tuple[Quarantine, ...] = ()  # those of its failed tests, or of the tests of the jobs that it needs
    obstacle: str = ""  # Markdown: why it blocks all the same
    unchecked: tuple[Job, ...] = ()  # the job or its legs, while there is no telling before their logs are read

    @property
    def passes(self) -> bool:
        return bool(self.quarantines) and not (self.obstacle or self.unchecked)


def check_of(job: Job, failure: Failure) -> QuarantineCheck:
    """Return what the log alone says. `with_changes` and a look at the job's steps complete that."""
    if job.builds[-1].follows and proof.is_only_a_gate(failure):
        return QuarantineCheck(is_complete=False)
    tests = tuple(dict.fromkeys(key_of(fault.title) for fault in failure.faults if fault.is_test))
    only_tests = bool(tests) and all(fault.is_test for fault in failure.faults)
    obstacle = proof.doubt(failure) if only_tests else "its log shows a fault that is no test's"
    return QuarantineCheck(tests, obstacle, is_complete=bool(obstacle))


def with_changes(check: QuarantineCheck, failure: Failure, changed: Collection[str] | None) -> QuarantineCheck:
    """Add the obstacle that the pull request changes a failed test, so that a fix of that test is really tested."""
    if changed is None:
        return replace(check, obstacle="this pull request changes more files than GitHub lists, and so maybe the test")
    files = (locations.changed_file_of(fault, changed) for fault in failure.faults if fault.is_test)
    file = next(filter(None, files), "")
    return replace(check, obstacle=f"this pull request changes {code(file)}, where the test may be") if file else check


def judged(
    failing: Sequence[Job],
    checks: Mapping[str, QuarantineCheck],
    held: Mapping[str, Quarantine],
    untraced_skips: Callable[[Job], Sequence[Job]],
    upstream: Callable[[Job], Sequence[Job]],
) -> dict[str, InQuarantine]:
    """Return how the quarantines that are `held` bear on the blocking jobs that fail, by each job's key.

    `untraced_skips(job)` are the skipped jobs of its run that may or may not have needed it.
    `upstream(gate)` are the jobs that it waits for and that went wrong. It answers for them even if they are optional.
    """
    awaited = (upstream(job) for job in failing if _may_pass(job) and job.builds[-1].follows)
    failing = list(_by_key(*awaited, failing).values())
    found: dict[str, InQuarantine] = {}
    for job in (job for job in failing if _may_pass(job) and not job.builds[-1].follows):
        own = _by_its_log(job, checks, held)
        stopped = [other for other in _beside(job, failing) if _was_stopped_by(other, job)]
        if own.passes and (stopped := stopped or list(untraced_skips(job))):
            names = first_few([code(other.title) for other in stopped], 3)
            own = replace(own, obstacle=f"the failure kept {names} from running")
        found[job.target.key] = own
    gates = [(job, upstream(job)) for job in failing if _may_pass(job) and job.builds[-1].follows]
    for gate, before in sorted(gates, key=lambda pair: len(pair[1])):  # a gate may need another
        roots = [job for job in _beside(gate, failing) if job.target.name in gate.builds[-1].follows]
        # A job that a root kept from running is that root's obstacle.
        ran = (job for job in before if not any(_was_stopped_by(job, root) for root in roots))
        behind = together([found.get(key, InQuarantine()) for key in _by_key(roots, ran)])
        if {job.target.name for job in roots} == set(gate.builds[-1].follows):
            found[gate.target.key] = _behind(behind, gate, checks, held) if behind.passes else behind
    return {key: own for key, own in found.items() if own != InQuarantine()}


def together(parts: Sequence[InQuarantine]) -> InQuarantine:
    """Return how a whole stands that needs all these parts to pass."""
    if not all(part.quarantines or part.unchecked for part in parts):
        return InQuarantine()
    return InQuarantine(
        tuple(dict.fromkeys(quarantine for part in parts for quarantine in part.quarantines)),
        next((part.obstacle for part in parts if part.obstacle), ""),
        tuple(job for part in parts for job in part.unchecked),
    )


def _by_key(*groups: Iterable[Job]) -> dict[str, Job]:
    return {job.target.key: job for jobs in groups for job in jobs}


def _may_pass(job: Job) -> bool:
    """Whether the job failed with a log of its own. A timeout never passes, since its tests didn't all run."""
    build = job.builds[-1]
    is_whole = job.target.whole_run or build.run_id or build.triggered or job.target.traits.level == "pipeline"
    return build.result is Result.FAILED and job.can_rerun and not (is_whole or build.failed_fast or job.blocked)


def _by_its_log(job: Job, checks: Mapping[str, QuarantineCheck], held: Mapping[str, Quarantine]) -> InQuarantine:
    check = checks.get(job.mark)
    if check and not all(test in held for test in check.tests):
        return InQuarantine()
    if not (check and check.is_complete):
        return InQuarantine(unchecked=(job,))
    quarantines = tuple(held[test] for test in check.tests)
    return InQuarantine(quarantines, check.obstacle if quarantines else "")


def _behind(
    needed: InQuarantine, gate: Job, checks: Mapping[str, QuarantineCheck], held: Mapping[str, Quarantine]
) -> InQuarantine:
    own, check = _by_its_log(gate, checks, held), checks.get(gate.mark)
    if own.unchecked or own.quarantines:
        return together([needed, own])
    return replace(needed, obstacle=check.obstacle) if check and not check.tests else InQuarantine()


def _beside(job: Job, jobs: Sequence[Job]) -> list[Job]:
    """Return the other jobs of the job's run or pipeline."""
    place = job.target.run_id, job.target.pipeline
    return [other for other in jobs if (other.target.run_id, other.target.pipeline) == place and other is not job]


def _was_stopped_by(other: Job, job: Job) -> bool:
    build = other.builds[-1]
    return job.target.name in build.follows and (build.failed_fast or not build.result.broke)
