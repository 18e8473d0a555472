"""The bot and the sandbox on one clock. Webhooks, Redis, rq and PyGithub are real; only waiting is skipped."""

import re
import signal
import socket
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime

from redis import Redis
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler

from bot.sandbox.azure import Azure
from bot.sandbox.buildkite import Buildkite
from bot.sandbox.github import GitHub
from bot.sandbox.jenkins import Jenkins
from bot.settings import Settings
from bot.store import keys
from bot.store.queue.scheduler import sweep
from bot.store.records.build_records import Record
from bot.web.app import create_app
from workers.process import new_worker
from workers.runtime import Runtime

SECRET = "the-webhook-secret"
AUTHOR, MAINTAINER, STRANGER = "author", "maintainer", "stranger"


AGE_KEYS = """
for _, key in ipairs(redis.call('KEYS', 'runci:*')) do
  local left = redis.call('PTTL', key)
  if left >= 0 then redis.call('PEXPIRE', key, left - ARGV[1]) end
end
"""


class Clock:
    """Setting `now` moves it. With `redis`, the bot's keys then expire by this clock, to within a minute."""

    def __init__(self, redis=None):
        self._redis = redis
        self._now = self._keys_aged_at = int(time.time()) + 0.5

    @property
    def now(self):
        return self._now

    @now.setter
    def now(self, now):
        self._now = now
        if self._redis and now - self._keys_aged_at >= 60:
            self._redis.eval(AGE_KEYS, 0, round(1000 * (now - self._keys_aged_at)))
            self._keys_aged_at = now

    def __call__(self):
        return self.now


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class _Web(BaseWSGIServer):
    """Sleeps until a request comes. `serve_forever` would poll, and each test would wait for it to stop."""

    def __init__(self):
        super().__init__("127.0.0.1", 0, None, _Quiet)
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping = True
        socket.create_connection(self.server_address).close()  # wakes the thread
        self._thread.join()
        self.server_close()

    def _serve(self):
        while not self._stopping:
            self.handle_request()


class World(ExitStack):
    def __init__(
        self, redis_url, app=False, enterprise=False, form=False, servers=("main",), excerpts="on", **settings
    ):
        super().__init__()
        self.clock = Clock(self.enter_context(Redis.from_url(redis_url)))
        self.fast = 0  # by how many seconds the bot's clock is ahead of everyone else's
        self.gh = self.enter_context(GitHub(self.clock, "/api/v3" if enterprise else "", enterprise))
        login = {"app_id": self.gh.app_id, "app_key": self.gh.app_key} if app else {"github_token": self.gh.token}
        self.servers = {name: self.enter_context(Jenkins(self.clock)) for name in servers}
        self.jenkins = self.servers["main"]
        shared = {"repos": "acme/*"} | ({} if excerpts is None else {"excerpts": excerpts})
        settings["jenkins"] = {
            name: {"url": server.url, "user": server.user, "token": server.token} | shared
            for name, server in self.servers.items()
        }
        self.buildkite, self.azure = self.enter_context(Buildkite(self.clock)), self.enter_context(Azure(self.clock))
        kite, azure = ({"url": ci.url, "token": ci.token} | shared for ci in (self.buildkite, self.azure))
        settings = {"name": "bot", "buildkite": {"main": kite | {"org": "acme"}}, "azure": {"main": azure}} | settings
        self._web = _Web()
        self.callback(self._web.stop)
        self.url = f"http://127.0.0.1:{self._web.port}"
        if settings.get("public_url") is True:
            settings["public_url"] = self.url
        self.settings = Settings(
            webhook_secret=SECRET, github_url=self.gh.url, redis_url=redis_url, **login, **settings
        )
        self.runtime = Runtime(self.settings, self.host_clock)
        self.callback(lambda: self.runtime.close())
        self.redis = self.runtime.redis
        self.redis.flushall()
        self.runtime.schedule_app()
        self._web.app = create_app(self.settings, clock=self.host_clock)
        self.gh.connect(f"{self.url}/webhook", SECRET, app=app, form=form)
        self.shuffle = lambda deliveries: deliveries  # what GitHub does to each batch of webhooks on the way
        self.repo = self.gh.repo("acme/widget")
        self.repo.grant(MAINTAINER, "write")

    def host_clock(self):
        return self.clock() + self.fast

    def restart(self, **changes):
        """Start the bot again with other settings, on the same Redis."""
        self.runtime.close()
        self.settings = self.settings.model_copy(update=changes)
        self.runtime = Runtime(self.settings, self.host_clock)
        self.redis, self._web.app = self.runtime.redis, create_app(self.settings, clock=self.host_clock)

    @property
    def record(self):
        return Record(self.redis, self.repo.id)

    def configure(self, text):
        self.repo.write_file(".github/runci.yml", text)

    def open(self, failed=None, author=AUTHOR, **options):
        """Open a pull request, and let the bot see it. With `failed`, its CI has finished."""
        pull = self.repo.open_pull(author, **options)
        if failed is not None:
            pull.finish(failed)
        self.settle()
        return pull

    def push(self, pull, **options):
        self.clock.now += 2
        sha = pull.push(**options)
        self.settle()
        return sha

    def write(self, thread, login, body):
        """Comment, without letting the bot see it yet."""
        self.clock.now += 2
        return thread.comment(login, body)

    def say(self, thread, login, body):
        """Comment, and return the bot's one reply, or None."""
        comment = self.write(thread, login, body)
        self.settle()
        return reply_to(comment)

    def deliver(self):
        self.gh.outbox[:] = self.shuffle(self.gh.outbox[:])
        statuses = self.gh.deliver()
        assert set(statuses) <= {200, 202}, statuses

    def work(self):
        """Run rq jobs until none is left."""
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self.runtime.schedule_app()
        sweep(self.runtime.queue, self.host_clock())
        worked = bool(self.runtime.queue.count) and burst(self.runtime)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        assert not self.runtime.queue.failed_job_registry.count
        return worked

    def settle(self):
        """Do all that can be done without time passing."""
        for _ in range(50):
            self.deliver()
            if not self.work() and not self.gh.outbox:
                return
        raise AssertionError("the bot never comes to rest")

    def wait(self, seconds):
        end = self.clock.now + seconds
        self.settle()
        while (due := self._next_due()) <= end:
            self.clock.now = max(due, self.clock.now) + 0.001
            self.settle()
        self.clock.now = max(end, self.clock.now)

    def lose_webhooks(self):
        self.shuffle = lambda deliveries: []

    def fail_webhooks(self):
        """Lose webhooks on the way, so that GitHub lists them as failed."""

        def fail(deliveries):
            for delivery in deliveries:
                self.gh.record_attempt(delivery)
            return []

        self.shuffle = fail

    def writes(self, pattern=""):
        """Return the bot's writes to GitHub, with each id replaced by N."""
        calls = [call for call in self.gh.calls if call.method != "GET" and "access_tokens" not in call.path]
        lines = [f"{call.method} {re.sub(r'^/repos/[^/]+/[^/]+/', '', call.path)}" for call in calls]
        return [re.sub(r"/\d+\b", "/N", line) for line in lines if re.search(pattern, line)]

    def _next_due(self):
        """Return when the next visit is due. A subject that a dead worker holds is not due until its lease ends."""
        leases = dict(self.redis.zrange(keys.LEASES, 0, -1, withscores=True))
        due = dict(self.redis.zrange(keys.DUE, 0, len(leases), withscores=True))
        return min((due | leases).values(), default=float("inf")) - self.fast


def work_in_a_child(settings, now):
    """A worker in a process of its own, for tests that kill it."""
    runtime = Runtime(settings, lambda: now)
    sweep(runtime.queue, now)
    burst(runtime)


def burst(runtime):
    worker = new_worker(runtime)
    worker.last_cleaned_at = datetime.now(UTC)  # rq would tidy its registries at each of our many starts
    return worker.work(burst=True, logging_level="ERROR")


def bot_comments(thread):
    return [comment for comment in thread.comments if comment.author in ("bot", "bot[bot]")]


def reply_to(comment):
    found = [reply for reply in bot_comments(comment.issue) if re.search(rf"<!-- runci:\w+-{comment.id}\b", reply.body)]
    assert len(found) <= 1, [reply.body for reply in found]
    return found[0] if found else None


def rows(comment):
    return cells(comment.body)


def cells(markdown):
    """Return the last cell of each table row, keyed by the row's first cell."""
    table = [line.strip("|").split("|") for line in re.findall(r"^\| .*$(?!\n\|---)", markdown, re.M)]
    return {row[0].strip(" `"): row[-1].strip() for row in table if not row[0].startswith(" `@")}


def summary_of(world, pull, sha=None):
    """Return the state and description of runci/summary, once the bot has had time to handle CI's updates."""
    world.wait(10)
    status = pull.repo.checks.statuses[sha or pull.head]["runci/summary"]
    return status.state, status.description
