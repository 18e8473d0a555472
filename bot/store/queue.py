"""The rq queue. A job says only "look at this subject", so losing or repeating one is harmless."""

import secrets

from redis import Redis
from redis.client import Pipeline
from rq import Queue
from rq.serializers import JSONSerializer

from bot.store import keys
from bot.store.keys import Subject

JOB_FUNCTION = "workers.job.look_at"
JOB_SECONDS = 600
SWEEP_BATCH = 200
OVERDUE_BATCH = 50

_OWED = """
local owed = redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])
for _, subject in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])) do
  if not redis.call('ZSCORE', KEYS[2], subject) then owed[#owed + 1] = subject end
end
return owed
"""


def open_queue(redis: Redis) -> Queue:
    return Queue("runci", connection=redis, serializer=JSONSerializer)


def _enqueue(queue: Queue, subject: Subject, pipeline: Pipeline, at_front: bool = False) -> None:
    job = Queue.prepare_data(
        JOB_FUNCTION,
        args=tuple(subject),
        job_id=f"{subject}-{secrets.token_hex(6)}",
        description=str(subject),
        timeout=JOB_SECONDS,
        result_ttl=0,
        ttl=keys.DAY,
        failure_ttl=keys.HOUR,
        at_front=at_front,
    )
    queue.enqueue_many([job], pipeline=pipeline)  # `enqueue` would need the pipeline to itself


def enqueue_all(queue: Queue, subjects: list[Subject], at_front: bool = False) -> None:
    with queue.connection.pipeline() as pipeline:
        for subject in subjects:
            _enqueue(queue, subject, pipeline, at_front)
        pipeline.execute()


def sweep(queue: Queue, now: float) -> int:
    """Enqueue what is due, or whose worker died, and is not in the queue yet."""
    queued = queue.get_job_ids(0, SWEEP_BATCH)
    # In a backlog, what has waited longest goes to the front, where the next sweep sees it.
    backlog = len(queued) >= SWEEP_BATCH
    owed = queue.connection.eval(_OWED, 2, keys.DUE, keys.LEASES, now, OVERDUE_BATCH if backlog else SWEEP_BATCH)
    waiting = {Subject.parse(job_id) for job_id in queued}
    subjects = [subject for subject in (Subject.parse(text.decode()) for text in owed) if subject not in waiting]
    enqueue_all(queue, subjects, at_front=backlog)
    return len(subjects)
