from contextlib import ExitStack

import pytest

from bot.sandbox.github import GitHub
from tests.processes import runci
from tests.recovery.live import ADMIN_TOKEN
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
