"""The worker process: rq's loop, and a thread that enqueues due visits, renews the lease and sends heartbeats."""

import contextlib
import gc
import signal
import threading
import time
from types import FrameType

import structlog
from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

import workers.reconcile  # noqa: F401  # so that the first job doesn't wait for imports
from bot.logging_setup import configure_logs
from bot.settings import Settings
from bot.store.queue import liveness
from bot.store.queue.lease import LeaseLost
from bot.store.queue.scheduler import drop_foreign_jobs, sweep
from bot.store.records import read_only
from bot.store.redis import troubleshooting
from bot.store.redis.eviction import exit_if_it_may_evict
from workers.probes.probe_services import request_all
from workers.runtime import Runtime, current
from workers.watchdog import HOUSEKEEPER, start_watchdog

TICK_SECONDS = 0.25
WORKER_TTL_SECONDS = 20  # rq then waits 5 s at a time for a job

log = structlog.get_logger()


class Worker(SimpleWorker):
    """An rq worker that doesn't fork, so that it keeps its connections from one job to the next."""

    max_connection_wait_time = 2.0
    asked_to_stop = False

    def subscribe(self) -> None:
        """Skip rq's command listener: we send workers no commands, and it can stall a shutdown for a minute."""

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """Send rq's three heartbeat writes in one pipeline. They precede every job, and each waits for the disk."""
        if pipeline is not None:
            super().heartbeat(timeout, pipeline)
            return
        with self.connection.pipeline() as batch:
            super().heartbeat(timeout, batch)
            batch.execute()

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        """Take the next job. In burst mode (no timeout), first wait for background work, which may enqueue more."""
        if timeout is None and not self.queues[0].count:
            current.get().background.finish()
        return super().dequeue_job_and_maintain_ttl(timeout, max_idle_time)

    def execute_job(self, job: Job, queue: Queue) -> None:
        began = time.monotonic()
        super().execute_job(job, queue)
        log.debug("visit", subject=job.description, seconds=round(time.monotonic() - began, 3))

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        self.asked_to_stop = True
        super().request_stop(signum, frame)  # type: ignore[no-untyped-call]


def new_worker(runtime: Runtime) -> Worker:
    current.set(runtime)
    return Worker(
        [runtime.queue],
        connection=runtime.redis,
        serializer=JSONSerializer,
        worker_ttl=WORKER_TTL_SECONDS,
        log_job_description=False,
    )


def main(settings: Settings) -> None:
    configure_logs(settings)
    # Objects made by imports are never freed, and a full collection that scans them would stall a command.
    gc.freeze()
    runtime = Runtime(settings)
    start_watchdog(runtime)
    _exit_on_signals()
    while not _work_until_stopped(runtime):
        _exit_on_signals()
        time.sleep(1)


def _work_until_stopped(runtime: Runtime) -> bool:
    """Run rq's loop, and return whether it was asked to stop. After a Redis outage, the caller starts it again."""
    worker, done = None, threading.Event()
    try:
        troubleshooting.try_a_write(runtime.redis)  # so that a lasting problem logs one line, not rq's traceback
        exit_if_it_may_evict(runtime.redis)
        read_only.sync_all(runtime.redis, runtime.settings, runtime.started_at)
        drop_foreign_jobs(runtime.queue)
        worker = new_worker(runtime)
        threading.Thread(target=_keep_house, args=(runtime, worker.name, done), name=HOUSEKEEPER, daemon=True).start()
        worker.work(logging_level="WARNING")
        done.set()
        liveness.leave(runtime.redis, worker.name)
    except RedisError as error:
        troubleshooting.report(error, runtime.settings)
    done.set()
    return worker is not None and worker.asked_to_stop


def _exit_on_signals() -> None:
    """Exit on SIGTERM or SIGINT. Call this again after rq's loop, which leaves its own handlers installed."""
    for signum in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signum, _exit)


def _exit(signum: int, frame: FrameType | None) -> None:
    raise SystemExit(0)


def _keep_house(runtime: Runtime, name: str, done: threading.Event) -> None:
    next_beat, minute = 0.0, 0
    while not done.is_set():
        now = runtime.clock.host()
        with contextlib.suppress(RedisError, LeaseLost):  # the visit's next call hits the same error, and handles it
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + liveness.BEAT_SECONDS
                liveness.beat(runtime.redis, name, now)
                runtime.schedule_app()
                if lease := runtime.lease:
                    lease.check()
            if minute != (minute := int(now // 60)):  # every worker asks at the same time, so one visit serves all
                request_all(runtime)
            sweep(runtime.queue, now)
        done.wait(TICK_SECONDS)
