"""The scenarios' world, with its workers in processes of their own, so that their CPU time can be told apart."""

import itertools
import logging
import multiprocessing
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog
from redis import Redis

from bot.sandbox.github.content_limit import ContentLimit
from bot.store.queue.scheduler import sweep
from bot.store.redis.private_server import running_redis
from tests.world import World, burst
from workers.runtime import Runtime

WORKERS = 4
_PROCESSES = multiprocessing.get_context("spawn")


@contextmanager
def new_crew(counts="comments", **settings):
    _log_only_trouble()
    with TemporaryDirectory(prefix="runci-bench-") as name, running_redis(Path(name) / "redis") as url:
        with Redis.from_url(url) as redis:
            redis.config_set("appendfsync", "no")  # nothing here is measured in real time
        with Crew(url, **settings) as crew:
            crew.gh.content_limit = ContentLimit(counts)
            yield crew


class Crew(World):
    def __init__(self, redis_url, **settings):
        super().__init__(redis_url, app=True, **settings)
        self._now, self._pids = _PROCESSES.Value("d", self.clock()), []
        self._pipes = [self._start_worker() for _ in range(WORKERS)]
        self._turns, self.cpu_seconds = itertools.cycle(self._pipes), 0.0
        # The check run that comes with each Actions job tells the bot nothing more, and sending them takes minutes.
        self.shuffle = lambda hooks: [hook for hook in hooks if hook.event != "check_run"]

    def _start_worker(self):
        ours, theirs = _PROCESSES.Pipe()
        process = _PROCESSES.Process(target=_serve, args=(self.settings, self._now, theirs), daemon=True)
        process.start()
        self.callback(process.kill)
        self._pids.append(process.pid)
        return ours

    def largest_worker_mb(self):
        sizes = subprocess.check_output(["ps", "-o", "rss=", "-p", ",".join(map(str, self._pids))], text=True)
        return max(map(int, sizes.split())) * 1024 / 1e6

    def work(self):
        """Run the queued jobs, and return whether there were any. Workers take turns, or share a long queue."""
        self._now.value = self.clock()
        sweep(self.runtime.queue, self.clock())
        called = [next(self._turns) for _ in range(min(WORKERS, self.runtime.queue.count))]
        for pipe in called:
            pipe.send("work")
        self.cpu_seconds += sum(pipe.recv() for pipe in called)
        assert not self.runtime.queue.failed_job_registry.count
        return bool(called)


def _serve(settings, now, pipe):
    _log_only_trouble()
    runtime = Runtime(settings, lambda: now.value)
    while pipe.recv():
        began = time.process_time()
        burst(runtime)
        pipe.send(time.process_time() - began)


def _log_only_trouble():
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
