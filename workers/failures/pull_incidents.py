"""See whether a pull request's failed build begins an incident, or is part of one."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

from bot.core.incidents import detection, resolution
from bot.core.incidents.detection import FailedBuild
from bot.core.incidents.incident import Incident
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import other_pulls
from bot.core.triage.flaky.base_branch import final_builds
from bot.core.triage.flaky.evidence import names_changed_file
from bot.core.triage.flaky.history import Outcome
from bot.store.records import incidents
from workers.failures.elsewhere import Elsewhere


def of_pull_failure(
    elsewhere: Elsewhere, is_flaky: Callable[[Fault], object], changed_files: Callable[[], Collection[str]]
) -> dict[str, Incident]:
    """Add the build to the repository's incidents. Return the incident of each fault that has one, by its id."""
    reader, failure, now = elsewhere.reader, elsewhere.failure, elsewhere.reader.runtime.clock()
    redis, repo_id, pull = reader.runtime.redis, reader.api.repo.id, reader.pull().pull
    build = FailedBuild(elsewhere.job.target, elsewhere.own, failure, elsewhere.own_history)
    flaky = {fault for fault in failure.faults if not fault.infrastructure and is_flaky(fault)}

    @cache
    def shared_since(fault: Fault) -> Outcome | None:
        histories, seconds = elsewhere.histories_of(fault), detection.SHARED_SECONDS
        return (
            None
            if fault in flaky
            else other_pulls.shared_within(seconds, fault, failure, histories, elsewhere.own, pull.base)
        )

    def with_build(known: Sequence[Incident], faults: Sequence[Fault]) -> list[Incident]:
        # The base's failure may have been recorded before its branch was known to be a base.
        for latest in final_builds(build.history, pull.base)[-1:]:
            same = [fault for fault in faults if fault not in flaky and latest.has(fault, failure)]
            if same := [fault for fault in same if not any(each.has(fault) for each in known)]:
                known = detection.with_base_failure(
                    known, FailedBuild(build.target, latest, failure, build.history, build.outcome), same, now
                )
        found = detection.with_pull_failure(known, build, faults, shared_since, (pull.number, pull.base), now)
        # An outage may be over by the time it is first seen, and no reply must say that it goes on.
        histories = {build.job_id: build.history}
        return [each if each.base or each in known else resolution.with_passes(each, histories, now) for each in found]

    def by_fault(known: Sequence[Incident], faults: Sequence[Fault]) -> dict[Fault, Incident]:
        return {fault: found for fault in faults if (found := detection.incident_of(known, fault, build, pull.base))}

    def is_part(fault: Fault, incident: Incident) -> bool:
        if fault in flaky:  # the re-run that ends an outage also makes its fault look flaky
            return any(each.id == incident.id and pull.number in each.pulls for each in before) and incident.reruns_help
        return bool(incident.base or fault.infrastructure) or not names_changed_file(fault, changed_files())

    before = incidents.read(redis, repo_id)
    found = by_fault(with_build(before, failure.faults), failure.faults)
    if not (faults := [fault for fault, incident in found.items() if is_part(fault, incident)]):
        return {}
    after = incidents.update(redis, repo_id, lambda known: with_build(known, faults), reader.runtime.clock.host())
    return {fault.id: incident for fault, incident in by_fault(after, faults).items()}
