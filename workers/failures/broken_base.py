"""See whether a branch's failed build begins an incident, or is part of one."""

from bot.core.incidents import detection
from bot.core.incidents.detection import FailedBuild
from bot.core.triage.flaky.evidence import proves_a_flake
from bot.services.github import branches
from bot.store.records import failing_pulls, incidents
from bot.store.records.build_records import Record
from workers.reader import Reader


def note(reader: Reader, build: FailedBuild) -> None:
    redis, repo_id, clock = reader.runtime.redis, reader.api.repo.id, reader.runtime.clock
    evidence = Record(redis, repo_id).evidence_of(build.failure)
    faults = [
        fault
        for fault in build.failure.faults
        if fault.infrastructure or not proves_a_flake(evidence[fault.id], clock())
    ]
    if faults and not build.failure.blames and _is_a_base(reader, build.outcome.origin.pushed_to):
        incidents.update(
            redis, repo_id, lambda known: detection.with_base_failure(known, build, faults, clock()), clock.host()
        )


def _is_a_base(reader: Reader, branch: str) -> bool:
    if reader.number:
        return branch == reader.pull().pull.base
    return branch == branches.default(reader.api) or any(
        pull.base == branch for pull in failing_pulls.read(reader.runtime.redis, reader.api.repo.id).values()
    )
