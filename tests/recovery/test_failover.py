"""Redis fails over: its address leads to a new primary, and the old one keeps its connections as a replica."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from redis import Redis

from bot.cli.serve.listening import free_port
from bot.store.redis import connect as connections
from bot.store.redis.private_server import running_redis
from tests.processes import status_of, wait_for
from tests.recovery.live import ask, assert_done_once, connect, dashboard, doctor_on_redis, failed_pull, see_through


class Pair(ExitStack):
    """Two Redis servers, and a symlink to the primary's socket that stands for the name that a failover moves."""

    def __init__(self, folder):
        super().__init__()
        self._urls = [self.enter_context(running_redis(folder / name)) for name in ("old", "new")]
        self.old, self.new = (self.enter_context(Redis.from_url(url)) for url in self._urls)
        self._link = folder / "r"
        self._link.symlink_to(self._urls[0].removeprefix("unix://"))
        self.url = f"unix://{self._link}"

    def replicate(self):
        port = free_port()
        self.old.config_set("bind", "127.0.0.1", "repl-diskless-sync-delay", 0)
        self.old.config_set("port", port)
        self.new.replicaof("127.0.0.1", port)
        wait_for(lambda: self.new.info()["master_link_status"] == "up", "the replica")

    def demote(self):
        self.old.replicaof("127.0.0.1", free_port())

    def move_address(self):
        self.new.replicaof("NO", "ONE")
        moved = self._link.with_name("moved")
        moved.symlink_to(self._urls[1].removeprefix("unix://"))
        moved.replace(self._link)


@pytest.fixture
def pair(tmp_path_factory):
    with Pair(tmp_path_factory.mktemp("pair")) as pair:
        yield pair


WRITES = {
    "command": lambda redis: redis.incr("count"),
    "script": lambda redis: redis.eval("redis.call('GET', KEYS[1]) return redis.call('INCR', KEYS[1])", 1, "count"),
    "pipeline": lambda redis: redis.pipeline(transaction=False).get("count").incr("count").execute(),
    "transaction": lambda redis: redis.pipeline().get("count").incr("count").execute(),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_write_reaches_the_new_primary_once_and_reads_follow_it(pair, write):
    with connections.for_web(pair.url) as redis:
        pool = redis.connection_pool
        for connection in [pool.get_connection() for _ in range(3)]:
            pool.release(connection)
        pair.move_address()
        pair.demote()

        WRITES[write](redis)

        held = [pool.get_connection() for _ in range(2)]  # so that the read takes the third
        assert pair.new.get("count") == redis.get("count") == b"1"
        for connection in held:
            pool.release(connection)


def test_a_blocking_pop_goes_on_at_the_new_primary(pair):
    with connections.for_worker(pair.url) as redis, ThreadPoolExecutor() as threads:
        popped = threads.submit(redis.blpop, "jobs", 10)
        wait_for(lambda: pair.old.info()["blocked_clients"], "the pop to block")
        pair.new.rpush("jobs", "one")
        pair.move_address()
        pair.demote()

        assert popped.result()[1] == b"one"


def test_web_and_worker_follow_a_failover(github, start, pair, tmp_path):
    pair.replicate()
    web, worker = start("web", pair.url), start("worker", pair.url)
    connect(github, web)
    see_through(github, ask(github, failed_pull(github)))

    pair.demote()  # and the address lags behind
    ask(github, failed_pull(github), status=503)
    assert status_of(web.port, "/readyz") == 503
    assert "Redis is a read-only replica" in web.output()
    assert "Redis is a read-only replica" in dashboard(web)
    assert "FAIL  Redis is a read-only replica" in doctor_on_redis(tmp_path, pair.url)

    pair.move_address()
    comment = ask(github, failed_pull(github))
    see_through(github, comment)

    assert_done_once(comment)
    assert (web.process.poll(), worker.process.poll()) == (None, None)
