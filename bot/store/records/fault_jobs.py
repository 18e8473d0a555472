"""Which jobs have had a fault or a failed test, so that their histories can be found from any other job."""

from dataclasses import dataclass

from redis import Redis
from redis.client import Pipeline

from bot.core.triage import identity
from bot.core.triage.failure import Fault, digest
from bot.core.triage.flaky.history import Outcome
from bot.store import formats, keys
from bot.store.records import capped_hash

JOBS_KEPT = 4  # for branches, and as many for pull requests


@dataclass(frozen=True)
class _Jobs:
    """When each job last had the fault."""

    on_branches: dict[str, float]
    on_pulls: dict[str, float]


def add(redis: Redis, repo_id: int, job: str, outcome: Outcome, now: float) -> None:
    fields = [*outcome.faults, *outcome.all_test_ids, *[digest(outcome.fingerprint)] * bool(outcome.fingerprint)]
    names = keys.fault_jobs(repo_id)

    def update(pipeline: Pipeline) -> None:
        stored = (formats.load_if_readable(_Jobs, value) for value in pipeline.hmget(names[0], fields))
        entries = {field: _entry(old or _Jobs({}, {}), job, outcome) for field, old in zip(fields, stored, strict=True)}
        pipeline.multi()
        capped_hash.write(pipeline, names, entries)

    if fields:
        redis.transaction(update, names[0])
        capped_hash.trim(redis, names, keys.FAULTS_LIMIT, now)


def _entry(jobs: _Jobs, job: str, outcome: Outcome) -> capped_hash.Entry:
    times = jobs.on_branches if outcome.origin.pushed_to else jobs.on_pulls
    times[job] = max(outcome.at, times.get(job, 0))
    if len(times) > JOBS_KEPT:
        del times[min(times, key=times.__getitem__)]
    last_at = max(*jobs.on_branches.values(), *jobs.on_pulls.values(), 0)
    return capped_hash.Entry(formats.dump(jobs), last_at, bool(jobs.on_branches))


def with_fault(redis: Redis, repo_id: int, fault: Fault) -> list[str]:
    fields = [*fault.ids, *[identity.stored_id(fault.title)] * fault.is_test]
    found = formats.load_all(_Jobs, redis.hmget(keys.fault_jobs(repo_id)[0], fields))
    return list(dict.fromkeys(job for jobs in found for job in (*jobs.on_branches, *jobs.on_pulls)))
