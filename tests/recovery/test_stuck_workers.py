"""`serve` replaces a worker that is frozen or hangs, and no other."""

import os
import signal
import time
from pathlib import Path

from redis import Redis

from bot.store import keys
from bot.store.queue.lease import LEASE_SECONDS
from bot.store.queue.liveness import SILENCE_SECONDS
from bot.store.redis.private_server import running_redis
from tests.processes import status_of, wait_for
from tests.recovery.live import (
    ask,
    assert_done_once,
    connect,
    dashboard,
    doctor_on_redis,
    failed_pull,
    metric,
    see_through,
)
from tests.world import reply_to
from workers.watchdog import STUCK_SECONDS


def odd_host(speed):
    path = filter(None, (str(Path(__file__).with_name("odd_host")), os.environ.get("PYTHONPATH")))
    return {"PYTHONPATH": os.pathsep.join(path), "ODD_HOST_SPEED": speed}


def test_a_frozen_worker_is_not_counted_and_is_replaced(github, start, tmp_path):
    serve = start("serve", "", **odd_host(10))
    connect(github, serve)
    serve.process.send_signal(signal.SIGSTOP)  # so that there is time to look
    os.kill(serve.pids("worker-1")[0], signal.SIGSTOP)
    comment = ask(github, failed_pull(github))

    (tmp_path / "step").write_text(str(SILENCE_SECONDS))
    assert status_of(serve.port, "/readyz") == 503
    assert metric(serve, "runci_workers") == 0
    assert "No worker is running" in dashboard(serve)
    assert "FAIL  No worker is running" in doctor_on_redis(tmp_path, "", **odd_host(1))

    serve.process.send_signal(signal.SIGCONT)
    see_through(github, comment)
    assert_done_once(comment)
    assert [event["pid"] for event in serve.events("process killed: it is frozen")] == serve.pids("worker-1")[:1]


def test_a_worker_whose_job_hangs_says_where_and_is_replaced(github, start, tmp_path):
    serve = start("serve", "", **odd_host(15))
    connect(github, serve)
    (tmp_path / "hang").touch()
    comment = ask(github, failed_pull(github))

    wait_for(lambda: len(serve.pids("worker-1")) == 2, serve.output)
    (stuck,) = serve.events("worker is stuck")
    assert stuck["pull"] == comment.issue.number
    assert "in reconcile" in stuck["stack"]

    (tmp_path / "step").write_text(str(LEASE_SECONDS))
    see_through(github, comment)
    assert_done_once(comment)
    assert metric(serve, "runci_workers") == 1


def test_a_long_visit_a_stepped_clock_and_an_outage_of_redis_kill_no_worker(github, start, tmp_path):
    speed = 10
    too_long = 1.2 * STUCK_SECONDS / speed
    with running_redis(tmp_path / "redis") as url, Redis.from_url(url) as redis:
        serve = start("serve", url, RUNCI_LOG_LEVEL="debug", **odd_host(speed))
        connect(github, serve)

        pull = failed_pull(github)

        def answer_slowly(_method, _path, when):
            if when == "before":
                time.sleep(0.4)  # within a call's deadline

        github.intercept = answer_slowly
        for _ in range(6):  # one visit takes them all
            ask(github, pull)
        wait_for(lambda: any(visit["seconds"] > STUCK_SECONDS for visit in serve.events("visit")), serve.output)
        github.intercept = lambda *_: None

        def last_beat():
            return max((at for _, at in redis.zrange(keys.WORKERS, 0, -1, withscores=True)), default=0)

        for step in 900, -900:
            (tmp_path / "step").write_text(str(step))
            wait_for(lambda step=step: abs(last_beat() - time.time() - step) < 5, "a beat by the new time", seconds=5)
            assert metric(serve, "runci_workers") == 1
        (tmp_path / "step").unlink()

    back_at = time.monotonic() + too_long
    wait_for(lambda: time.monotonic() > back_at or serve.events("process died"), "the outage to outlast every limit")
    with running_redis(tmp_path / "redis"):
        serve.wait_until_ready()
        comment = ask(github, failed_pull(github))
        wait_for(lambda: reply_to(comment), "the reply")

    assert len(serve.pids("worker-1")) == 1
    assert not serve.events("process died")
