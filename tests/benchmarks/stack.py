"""A fresh Redis and sandbox, and the programs that are measured against them."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from redis import Redis
from rq import Worker

from bot.cli.serve.listening import free_port
from bot.cli.serve.web_server import _THREADS
from bot.sandbox.github import GitHub
from bot.sandbox.jenkins import Jenkins
from bot.store.redis.private_server import running_redis
from tests.processes import runci, status_of, wait_for
from tests.world import SECRET

ROOT = Path(__file__).parents[2]
ROUND_TRIP = 0.1


@dataclass(frozen=True)
class Stack:
    folder: Path
    redis_url: str
    redis: Redis
    gh: GitHub
    jenkins: Jenkins


@contextmanager
def new_stack():
    with TemporaryDirectory(prefix="runci-bench-") as name, GitHub() as gh, Jenkins() as jenkins:
        gh.quota_remaining = 10**9
        with running_redis(Path(name) / "redis") as url, Redis.from_url(url) as redis:
            assert redis.config_get("appendfsync") == {"appendfsync": "always"}
            yield Stack(Path(name), url, redis, gh, jenkins)


def connect(stack, port):
    stack.gh.connect(f"http://127.0.0.1:{port}/webhook", SECRET, app=True)


@contextmanager
def our_bot(stack, workers=1, poll_seconds=30, **settings):
    with runci("serve", stack.folder, RUNCI_WORKERS=workers, **_settings(stack, poll_seconds) | settings) as serve:
        serve.wait_until_ready()
        _wait_for_workers(stack, workers)
        connect(stack, serve.port)
        yield serve


@contextmanager
def our_web(stack, **settings):
    """Run `runci web` with no worker, so that what it stores stays there to be counted."""
    with runci("web", stack.folder, **_settings(stack) | settings) as web:
        web.wait_until_ready()
        yield web.port


@contextmanager
def naive_bot(stack, poll_seconds=30):
    port, settings = free_port(), _settings(stack, poll_seconds)
    web = ["flask", "--app", "tests.benchmarks.naive_bot", "run", "--host", "127.0.0.1", "--port", str(port)]
    with _module(stack, web, settings), _module(stack, ["rq.cli", "worker", "--url", stack.redis_url], settings):
        wait_for(lambda: status_of(port, "/"), "the naive bot's web server")
        _wait_for_workers(stack, 1)
        connect(stack, port)
        yield


@contextmanager
def bare_route(stack):
    port = free_port()
    options = f"--interface wsgi --http 1 --no-ws --blocking-threads {_THREADS} --log-level warning"
    server = ["granian", *options.split(), "--host", "127.0.0.1", "--port", str(port)]
    with _module(stack, [*server, "tests.benchmarks.bare_route:app"], _settings(stack)):
        wait_for(lambda: status_of(port, "/"), "the bare route")
        yield port


def _settings(stack, poll_seconds=30):
    return {
        "REDIS_URL": stack.redis_url,
        "RUNCI_GITHUB_URL": stack.gh.url,
        "RUNCI_GITHUB_TOKEN": "",
        "RUNCI_APP_ID": str(stack.gh.app_id),
        "RUNCI_APP_KEY": stack.gh.app_key,
        "RUNCI_WEBHOOK_SECRET": SECRET,
        "RUNCI_WRITE_LIMITS": "off",
        "RUNCI_POLL_SECONDS": str(poll_seconds),
        "RUNCI_JENKINS__MAIN__URL": stack.jenkins.url,
        "RUNCI_JENKINS__MAIN__USER": stack.jenkins.user,
        "RUNCI_JENKINS__MAIN__TOKEN": stack.jenkins.token,
        "RUNCI_JENKINS__MAIN__REPOS": "acme/*",
    }


def _wait_for_workers(stack, count):
    wait_for(lambda: Worker.count(connection=stack.redis) == count, f"{count} workers")


@contextmanager
def _module(stack, arguments, settings):
    with (stack.folder / f"{arguments[0]}.log").open("ab") as log:
        command, env = [sys.executable, "-m", *arguments], os.environ | settings
        with subprocess.Popen(command, cwd=ROOT, env=env, stdout=log, stderr=log, process_group=0) as process:
            try:
                yield
            finally:
                os.killpg(process.pid, signal.SIGKILL)
