"""The health checks, as the dashboard, `runci doctor` and the metrics show them."""

import html
import re

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from bot.store.queue import liveness
from tests.checkup import doctor
from tests.world import MAINTAINER

TOKEN = "the-admin-token-of-these-tests"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start(new_world):
    def start(**options):
        world = new_world(admin_token=TOKEN, **options)
        world.repo.workflow("CI", "ci.yml", ["lint"])
        return world

    return start


def get(world, path):
    liveness.beat(world.redis, "worker", world.clock())
    response = requests.get(world.url + path, auth=("", TOKEN), timeout=30)
    assert response.status_code == 200
    return response.text


def read(world, path="/dashboard"):
    text = re.sub(r"(?s)<style.*</style>|</?code>", "", get(world, path))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def samples(world, name):
    return next(each.samples for each in text_string_to_metric_families(get(world, "/metrics")) if each.name == name)


def quota_left(world):
    return samples(world, "runci_github_quota_remaining")[0].value


def test_the_quota_is_githubs_latest_figure_even_from_a_refusal(start):
    world = start()
    pull = world.open(failed=["lint"])
    world.gh.quota_remaining = 0  # another program shares the token
    world.say(pull, MAINTAINER, "@bot run ci")
    assert quota_left(world) == 0
    assert " 0 of 5,000" in read(world) and " 0 of 5,000" in doctor(world, repo=None).output


@pytest.mark.slow
def test_the_quota_is_learned_from_answers_that_cost_none(start):
    world = start()
    world.open(failed=[])
    world.wait(600)
    world.gh.quota_remaining = 4000
    world.wait(121)
    assert quota_left(world) == world.gh.quota_remaining == 4000
