"""Record the outcome of each finished build, as the history from which flaky tests are recognized."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.core.branches import merge_queue
from bot.core.checks import fast_fail
from bot.core.incidents.detection import FailedBuild
from bot.core.model.jobs import Build, Job, Run
from bot.core.pages import base_health
from bot.core.triage import Failure
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import by_test, history
from bot.core.triage.flaky.evidence import EVIDENCE_SECONDS
from bot.core.triage.flaky.history import FlakeEvidence, Origin, Outcome
from bot.services.errors import Refused
from bot.services.github import branches, configs, people, pulls
from bot.services.github.actions.run_jobs import jobs_in
from bot.services.github.api import Api
from bot.services.github.webhook_cache.policy import CachePolicy
from bot.store.pages import base_jobs, flake_time
from bot.store.records import failing_tests, fault_jobs
from bot.store.records.build_records import Record
from workers.failures import broken_base, log_reading
from workers.reader import Reader

MAX_LOGS_PER_RUN = 10  # a change that breaks a whole matrix must not cost a call for each leg
MAX_LOGS_PER_JOB = 5
MAX_FAST_FAILS = 60


def record_of(reader: Reader) -> Record:
    return Record(reader.runtime.redis, reader.api.repo.id)


def record_run(reader: Reader, run: Run, most_logs: int = MAX_LOGS_PER_RUN) -> None:
    # The history can do without a job whose webhooks were all lost. A re-run, which is what shows a flake, is listed.
    policy = CachePolicy(reader.runtime.settings.poll_seconds, covers_failed_runs=True)
    jobs = jobs_if_there(replace(reader.api, cache_policy=policy), run)
    record_jobs(reader, jobs, origin_of_run(reader, run), most_logs)


def jobs_if_there(api: Api, run: Run) -> list[Job]:
    try:
        return jobs_in(api, run)
    except Refused:  # the run has been deleted
        return []


def origin_of_run(reader: Reader, run: Run) -> Origin:
    """Return whose code the run tested. A mirror is one of the repository's branches, but holds a stranger's code."""
    if number := configs.mirrored_pull(reader.api, run):
        with suppress(Refused):  # no pull request has that number
            return history.origin_of_pull(pulls.read_pull(reader.api, number))
    return history.origin_of_run(run, reader.api.repo.id)


def record_jobs(reader: Reader, jobs: Sequence[Job], origin: Origin, most_logs: int = MAX_LOGS_PER_RUN) -> None:
    """Record the jobs of one run, reading a limited number of their logs."""
    read_fast_fails(reader, jobs)
    jobs = reader.with_fast_fails(jobs)
    log_reading.map_all(lambda job: record_job(reader, job, origin), _worth_reading(jobs)[:most_logs])
    for job in jobs:
        record_job(reader, job, origin, read_logs=False)


def _worth_reading(jobs: Sequence[Job]) -> list[Job]:
    failed = [job for job in jobs if any(build.result.broke and not build.follows for build in job.builds)]
    # Jobs that failed and then passed come first, since those show what is flaky.
    return sorted(failed, key=lambda job: not history.went_away(job.builds))


def read_fast_fails(reader: Reader, jobs: Sequence[Job]) -> None:
    """Read the logs that tell which jobs only saw another fail. Once one says so, many more probably do."""
    suspects, first = fast_fail.suspects(jobs), {job.target.key for job in _worth_reading(jobs)[:MAX_LOGS_PER_RUN]}
    sample = [(job, build) for job, build in suspects if job.target.key in first and build in _readable(job.builds)]
    if any(failure.blames for failure in log_reading.map_all(lambda pair: failure_if_readable(reader, *pair), sample)):
        log_reading.map_all(lambda pair: failure_if_readable(reader, *pair), suspects[-MAX_FAST_FAILS:])


def _readable(builds: Sequence[Build]) -> list[Build]:
    return [build for build in builds if build.result.broke and not build.inherited][-MAX_LOGS_PER_JOB:]


def record_job(reader: Reader, job: Job, origin: Origin, read_logs: bool = True) -> None:
    """Record the job's new outcomes, and flake evidence for each failure that a later build of the same code passed."""
    record, job_id = record_of(reader), history.job_id(job.target)
    known = {outcome.ref: outcome for outcome in record.outcomes(job_id)}
    builds = [
        build for build in job.builds if history.is_conclusive(build) and (build.ref in known or not build.inherited)
    ]
    readable = [build for build in builds if build.result.broke][-MAX_LOGS_PER_JOB:] if read_logs else []
    unread = [build for build in readable if build.ref not in known or not known[build.ref].faults]
    failures = dict(
        zip(unread, log_reading.map_all(lambda build: failure_if_readable(reader, job, build), unread), strict=True)
    )
    new = []
    for build in builds:
        old = known.get(build.ref)
        if old is None or build in failures:
            outcome = history.outcome_of(job, build, origin, reader.runtime.clock())
            outcome = history.with_failure(outcome, failures.get(build, Failure()))
            known[build.ref] = replace(outcome, caught=old is not None and old.caught)
            new += [(known[build.ref], failures.get(build, Failure()))] if known[build.ref] != old else []
    if new:
        # Save the outcomes last. After a crash before that they are still new, and the rest is safe to repeat.
        for outcome, failure in new:
            record_failure(reader, job_id, outcome, failure)
        for build in history.went_away(builds):
            record_flake(reader, job_id, known[build.ref])
        for outcome, failure in new if origin.pushed_to else ():
            broken_base.note(reader, FailedBuild(job.target, outcome, failure, list(known.values())))
        # A pass in another run, such as the next nightly, is no proof of a flake, but the statistics count it.
        for flake in history.flakes_in(outcome for outcome in known.values() if outcome.sha == builds[-1].sha):
            count_flake(reader, job_id, flake)
        if origin.pushed_to:
            record_base_builds(reader, job_id, list(known.values()), job)
        record.add_outcomes(job_id, [outcome for outcome, _ in new], reader.runtime.clock())


def record_base_builds(reader: Reader, job_id: str, outcomes: Sequence[Outcome], job: Job | None = None) -> None:
    """Update the job's row on the repository's page, given its whole history."""
    if any(outcome.origin.pushed_to for outcome in outcomes):
        branch = reader.pull().pull.default_branch if reader.number else branches.default(reader.api)
        change = partial(base_health.with_builds, branch=branch, history=outcomes, job=job)
        base_jobs.update(reader.runtime.redis, reader.api.repo.id, job_id, change, reader.runtime.clock())


def record_failure(reader: Reader, job_id: str, outcome: Outcome, failure: Failure) -> None:
    """Add a build's faults to the repository's index, and its failed tests to their histories."""
    redis, repo_id, now = reader.runtime.redis, reader.api.repo.id, reader.runtime.clock()
    fault_jobs.add(redis, repo_id, job_id, outcome, now)
    failing_tests.add(redis, repo_id, f"failed {job_id} {outcome.ref}", by_test.failures_in(outcome, failure), now)
    trusted = _record_evidence(reader, outcome, [name for fault in failure.recovered for name in fault.ids])
    recovered = by_test.recovered_in(outcome, failure, trusted)
    failing_tests.add(redis, repo_id, f"recovered {job_id} {outcome.ref}", recovered, now)


def record_flake(reader: Reader, job_id: str, outcome: Outcome) -> None:
    if not outcome.never_ran:
        count_flake(reader, job_id, outcome, _record_evidence(reader, outcome, (outcome.signature, *outcome.faults)))


def count_flake(reader: Reader, job_id: str, outcome: Outcome, trusted: bool = False) -> None:
    redis, repo_id, now = reader.runtime.redis, reader.api.repo.id, reader.runtime.clock()
    failing_tests.add(redis, repo_id, f"flaked {job_id} {outcome.ref}", by_test.flakes_in(outcome, trusted), now)
    flake_time.add(redis, repo_id, job_id, outcome, now)


def index_history(reader: Reader, job_id: str) -> None:
    """Add a job's history, as an earlier release recorded it, to the records that are now kept beside it."""
    record = record_of(reader)
    outcomes = record.outcomes(job_id)
    for outcome in (outcome for outcome in outcomes if outcome.faults):
        record_failure(reader, job_id, outcome, Failure())
    for outcome in history.flakes_in(outcomes):
        count_flake(reader, job_id, outcome)
    record.rank(reader.runtime.redis, job_id, outcomes)
    record_base_builds(reader, job_id, outcomes)


def record_caught_flake(reader: Reader, job: Job, ref: str, origin: Origin) -> None:
    """Record a failure as a flake, even though no pass follows it in its run."""
    record_job(reader, job, origin)
    record, job_id = record_of(reader), history.job_id(job.target)
    for outcome in record.outcomes(job_id):
        if outcome.ref == ref and not outcome.caught:
            record_flake(reader, job_id, outcome)
            record.add_outcomes(job_id, [replace(outcome, caught=True)], reader.runtime.clock())


def reread_old_flakes(reader: Reader, job: Job) -> None:
    """Read the logs of flakes that the first release recorded, to add evidence for each failed test.

    That release kept one signature per log, which often wasn't the test's. Only Actions logs are read again, since no
    other can be fetched from what an outcome stores.
    """
    record, job_id, now = record_of(reader), history.job_id(job.target), reader.runtime.clock()
    flakes = history.flakes_in(record.outcomes(job_id)) if job.target.traits.shares_run else []
    old = [f for f in flakes if f.signature and not f.faults and f.at > now - EVIDENCE_SECONDS][-MAX_LOGS_PER_RUN:]
    failures = log_reading.map_all(
        lambda flake: failure_if_readable(reader, job, Build(flake.ref, flake.result, url=flake.url)), old
    )
    for outcome, failure in zip(old, failures, strict=True):
        for evidence in (found for found in record.flake_evidence(outcome.signature) if found.sha == outcome.sha):
            for fault in failure.faults:
                record.add_evidence(fault.id, evidence)
        # If the log has expired or shows no fault, store a placeholder fault so that it isn't read again.
        placeholder = replace(outcome, faults=(Fault(outcome.signature, "").id,))
        record.add_outcomes(job_id, [history.with_failure(outcome, failure) if failure.faults else placeholder], now)


def _record_evidence(reader: Reader, outcome: Outcome, names: Iterable[str]) -> bool:
    """Record that these faults went away. Return whether that found the build to be trusted, which can cost a call."""
    origin, names = outcome.origin, list(filter(None, names))
    # The merge queue's branch is the repository's own, but holds unmerged changes, which may be what is flaky.
    if not names or merge_queue.pull_number(origin.pushed_to):
        return False
    evidence = FlakeEvidence(origin, outcome.sha, outcome.at, outcome.url, _is_trusted(reader, origin))
    for name in names:
        record_of(reader).add_evidence(name, evidence)
    return evidence.trusted


def failure_if_readable(reader: Reader, job: Job, build: Build) -> Failure:
    try:
        return log_reading.failure_of(reader, job, build)
    except Refused:  # the log has expired, or we may not read it
        return Failure()


def _is_trusted(reader: Reader, origin: Origin) -> bool:
    owner, api = origin.fork_owner, reader.api
    return not owner or people.is_maintainer(api, owner, people.read_role(api, owner), configs.read_repo_config(api)[0])
