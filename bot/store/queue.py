"""The rq queue. A job says only "look at this subject", so losing or repeating one is harmless."""

import secrets

from redis import Redis
from rq import Queue
from rq.serializers import JSONSerializer

from bot.store import keys
from bot.store.keys import Subject

JOB_FUNCTION = "workers.job.look_at"
JOB_SECONDS = 600
SWEEP_BATCH = 200
BACKLOG = 100  # less than a batch, so that webhooks always leave the sweep room for timed work

_OWED = """
local owed = redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])
for _, subject in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])) do
  if not redis.call('ZSCORE', KEYS[2], subject) then owed[#owed + 1] = subject end
end
return owed
"""


def open_queue(redis: Redis) -> Queue:
    return Queue("runci", connection=redis, serializer=JSONSerializer)


def hasten(queue: Queue, subjects: list[Subject], queued: int | None = None) -> None:
    """Spare subjects that are due the wait for the next sweep. In a backlog, they wait their turn there instead."""
    if subjects and (queue.count if queued is None else queued) < BACKLOG:
        _enqueue(queue, subjects)


def sweep(queue: Queue, now: float) -> None:
    """Top the queue up with what has been due longest, or whose worker died."""
    queued = queue.get_job_ids(0, SWEEP_BATCH)
    if len(queued) < SWEEP_BATCH:
        owed = queue.connection.eval(_OWED, 2, keys.DUE, keys.LEASES, now, SWEEP_BATCH)
        waiting = {Subject.parse(job_id) for job_id in queued}
        subjects = [subject for subject in (Subject.parse(text.decode()) for text in owed) if subject not in waiting]
        _enqueue(queue, subjects[: SWEEP_BATCH - len(queued)])


def _enqueue(queue: Queue, subjects: list[Subject]) -> None:
    jobs = [
        Queue.prepare_data(
            JOB_FUNCTION,
            args=tuple(subject),
            job_id=f"{subject}-{secrets.token_hex(6)}",
            description=str(subject),
            timeout=JOB_SECONDS,
            result_ttl=0,
            ttl=keys.DAY,
            failure_ttl=keys.HOUR,
        )
        for subject in subjects
    ]
    if jobs:
        queue.enqueue_many(jobs)
