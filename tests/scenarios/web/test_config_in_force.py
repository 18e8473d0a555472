"""The configuration on a repository's page."""

import pytest

from bot.store.records import repos
from tests.scenarios.web.test_dashboard import TOKEN, read
from tests.world import AUTHOR

PATH, DEFAULTS = ".github/runci.yml", ".github/runci-defaults.yml"


@pytest.fixture
def world(new_world):
    world = new_world(admin_token=TOKEN)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    return world


def in_force(world):
    return read(world, path="/acme/widget").partition("Configuration in force")[2]


def test_it_is_whole_and_outlasts_a_mistake(world):
    world.configure("retries: {automatic: 2}\njobs: {edge: {jenkins: edge}}")
    pull = world.open()
    world.clock.now += 90
    shown = in_force(world)
    assert "read 1 min ago" in shown and "per_commit: 10 automatic: 2" in shown and "author: rerun" in shown
    assert "edge: jenkins: edge server: main on_push: false manual: false keep: false .github" in shown
    world.configure("retries: {automatic: many}")
    world.say(pull, AUTHOR, "@bot help")
    assert all(words in in_force(world) for words in ("read 0 s ago", "the last valid one", "automatic: 2"))


def test_reading_an_unchanged_one_is_seldom_written_down(world):
    pull = world.open(failed=[])
    first = repos.config_read_at(world.redis, world.repo.id)
    world.say(pull, AUTHOR, "@bot retry")
    assert repos.config_read_at(world.redis, world.repo.id) == first
    world.clock.now += repos.READ_AT_SECONDS
    world.say(pull, AUTHOR, "@bot retry")
    assert repos.config_read_at(world.redis, world.repo.id) == world.clock()
