import traceback
from contextlib import ExitStack

import pytest
import structlog
from redis import Redis

from bot.store.private_server import running_redis
from tests.world import World


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with running_redis(tmp_path_factory.mktemp("redis")) as url:
        with Redis.from_url(url) as redis:
            redis.config_set("appendfsync", "no")  # the tests that kill Redis run their own
        yield url


@pytest.fixture
def logs():
    """The bot's log lines. It survives its own faults, so a test must look for them here."""
    lines, faults = [], []

    def keep(_logger, _level, line):
        lines.append(line)
        if line.get("exc_info"):
            faults.append(traceback.format_exc())
        return line

    before = structlog.get_config()
    structlog.configure([structlog.contextvars.merge_contextvars, keep, structlog.processors.KeyValueRenderer()])
    yield lines
    structlog.configure(**before)
    assert not faults, faults[0]


@pytest.fixture
def new_world(redis_url, logs):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(World(redis_url, **options))


@pytest.fixture
def world(new_world):
    world = new_world()
    world.repo.workflow("CI", "ci.yml", ["lint", "unix-cpu", "unix-gpu", "windows-gpu"])
    return world
