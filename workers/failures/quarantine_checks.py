"""Read the logs that decide whether a commit's failed jobs pass by quarantine."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from bot.core.checks import job_status, quarantined
from bot.core.checks.job_status import Exemption, JobStatus
from bot.core.model.jobs import Job
from bot.core.model.quarantined_test import QuarantineCheck
from bot.core.triage.failure import digest
from bot.services.ci.drivers import driver_for
from bot.services.errors import NotNow, Refused, ServiceError
from bot.services.github import configs
from workers import closed_issues
from workers.failures import log_reading
from workers.reader import Reader
from workers.steps import is_last_try
from workers.visit import Visit

BATCH = 10  # logs at a time. Once a job is known to block, no more than this are read

Checks = dict[str, QuarantineCheck]
ChangedFiles = Callable[[], Collection[str] | None]


def check_pull(visit: Visit, reader: Reader) -> None:
    facts, known = reader.pull(), visit.state.head.quarantine_checks
    if not (facts.config.summary and facts.pull.open and (known or reader.quarantines())):
        return
    marks = {job.mark for job in reader.ci(visit.state).leaves if job.build}
    checks = {mark: check for mark, check in known.items() if mark in marks}

    def statuses() -> list[JobStatus]:
        return job_status.on_pull(visit.state.with_head(quarantine_checks=checks), facts, reader)

    try:
        complete(reader, checks, statuses, reader.files, is_last_try(visit, check_pull))
    finally:
        visit.state = visit.state.with_head(quarantine_checks=checks)


def complete(
    reader: Reader, checks: Checks, statuses: Callable[[], Sequence[JobStatus]], files: ChangedFiles, gives_up: bool
) -> None:
    """Add the checks that the verdict needs. With `gives_up`, a log that can't be read just now blocks for good."""
    rules = digest(repr(configs.triage_keys(reader.api)))
    for mark in [mark for mark, check in checks.items() if check.rules != rules]:
        del checks[mark]  # a report that wasn't read then may show more failures

    def add(job: Job) -> None:
        try:
            checks[job.mark] = replace(_check(reader, job, files), rules=rules)
        except ServiceError as error:
            if isinstance(error, NotNow) or not (gives_up or isinstance(error, Refused)):
                raise
            checks[job.mark] = replace(quarantined.UNREADABLE, rules=rules)

    while due := _due(statuses(), checks):
        log_reading.map_all(add, due)


def _due(statuses: Sequence[JobStatus], checks: Mapping[str, QuarantineCheck]) -> list[Job]:
    jobs = list({job.mark: job for status in statuses for job in status.quarantine.unchecked}.values())
    if any(status.exemption is Exemption.UNCHECKED for status in statuses):
        return jobs[:BATCH]
    return [job for job in jobs if job.mark in checks] or jobs[: max(0, BATCH - len(checks))]


def _check(reader: Reader, job: Job, files: ChangedFiles) -> QuarantineCheck:
    build = job.builds[-1]
    failure = log_reading.failure_of(reader, job, build)
    check, held = quarantined.check_of(job, failure), reader.quarantines()
    if check.is_complete or not all(test in held for test in check.tests):
        return check
    closed_issues.end_quarantines(reader, [held[test] for test in check.tests])  # in case that webhook was lost
    check = quarantined.with_changes(check, failure, files()) if check.tests else check
    if not check.obstacle and driver_for(job.target).skipped_steps(reader.context, job.target, build):
        check = replace(check, obstacle=quarantined.SKIPPED_STEPS)
    return replace(check, is_complete=True)
