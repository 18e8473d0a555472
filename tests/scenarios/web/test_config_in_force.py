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


def quiet_world(new_world, **settings):
    world = new_world(admin_token=TOKEN, **settings)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.open(failed=[])
    world.clock.now += 7200
    world.settle()
    return world


@pytest.mark.parametrize(
    ("is_own", "settings"),
    [(True, {"app": True, "read_only": "*"}), pytest.param(False, {}, marks=pytest.mark.slow)],
)
def test_each_push_shows_within_seconds_in_a_quiet_repository(new_world, is_own, settings):
    world = quiet_world(new_world, **settings)
    home, path = (world.repo, PATH) if is_own else (world.gh.repo("acme/.github"), DEFAULTS)

    def pushed(text):
        home.push(contents={path: text})
        world.deliver()
        assert "has yet to read it again" in in_force(world)
        world.wait(6)
        assert "has yet to read it again" not in in_force(world)
        return in_force(world), bool(repos.effective_config(world.redis, world.repo.id).mistakes)

    for text, in_effect, has_mistakes in (("3", "3", False), ("x", "3", True), ("4", "4", False)):
        shown, mistakes = pushed(f"retries: {{per_commit: {text}}}")
        assert f"per_commit: {in_effect} " in shown and mistakes == has_mistakes
    home.push(contents={path: ""})
    home.delete_file(path)  # the push's webhook names the file, as that of a deletion does
    world.wait(70)  # a missing file may be GitHub's fault, at first
    assert "per_commit: 10 " in in_force(world)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"read_only": "*"}, {"app": True}])
def test_a_first_file_shows_though_its_webhook_is_lost(new_world, settings):
    world = quiet_world(new_world, **settings)
    world.fail_webhooks()
    world.repo.push(contents={PATH: "retries: {per_commit: 3}"})
    world.wait(11 * world.settings.catch_up_seconds)
    assert "per_commit: 3 " in in_force(world)
