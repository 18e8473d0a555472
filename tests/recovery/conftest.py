import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from redis import Redis

from bot.sandbox.github import GitHub
from tests.processes import runci
from tests.recovery.live import ADMIN_TOKEN, connect
from tests.world import SECRET


@pytest.fixture
def github():
    with GitHub() as github:
        github.repo("acme/widget").workflow("CI", "ci.yml", ["lint", "unit"])
        github.repo("acme/widget").write_file(".github/runci.yml", "greeting: false")
        yield github


@pytest.fixture
def start(github, tmp_path):
    settings = {"RUNCI_GITHUB_URL": github.url, "RUNCI_GITHUB_TOKEN": github.token, "RUNCI_WEBHOOK_SECRET": SECRET}
    settings["RUNCI_ADMIN_TOKEN"] = ADMIN_TOKEN
    with ExitStack() as stack:
        yield lambda command, url, **more: stack.enter_context(
            runci(command, tmp_path, REDIS_URL=url, **settings | more)
        )


def running_first(code, folder):
    """Return the variables that make each of the server's interpreters run the code as it starts."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(Path(__file__).parents[2])])}


@pytest.fixture
def web(github, start, redis_url, tmp_path, request):
    with Redis.from_url(redis_url) as redis:
        redis.flushall()
    web = start("web", redis_url, **running_first(getattr(request, "param", ""), tmp_path))
    connect(github, web)
    return web
