"""A stored comment has a row that says what it waits for."""

import re

import pytest

from bot.store import keys
from bot.store.health import deployment
from bot.store.queue import waiting
from bot.web import waiting_comments
from tests.scenarios.web.test_dashboard import TOKEN, read
from tests.world import AUTHOR, MAINTAINER, STRANGER, reply_to


@pytest.fixture
def world(new_world):
    world = new_world(admin_token=TOKEN)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    return world


def public_rows(world, pull):
    [repo] = deployment.read_repos(world.redis)
    pending = waiting.read(world.redis, keys.Subject(repo.id, pull.number))
    return waiting_comments.of_pull(world.redis, world.settings, repo, pull.number, pending, world.host_clock())


def outcomes(world, pull):
    return [(entry.command, entry.outcome) for entry in public_rows(world, pull)]


def assert_nothing_waits(world, pull):
    assert public_rows(world, pull) == [] and not world.redis.exists(keys.WAITING)
    assert "nothing waits" in read(world)


def test_with_no_worker_at_all(world):
    pull = world.repo.open_pull(AUTHOR)
    world.write(pull, AUTHOR, "@bot run ci [lint] because of hunter2")
    world.write(pull, STRANGER, "I told @bot that hunter2 is my password")
    world.write(pull, "passer-by", "Nice, hunter2")  # stored too, since no worker has read the phrases
    world.deliver()
    for path in ("", "/acme/widget"):
        page = read(world, worker=False, path=path)
        assert re.search(r"run ci \[lint\] No worker is running. ○ waits for a worker", page)
        assert page.count("waits for a worker") == 2 and "hunter2" not in page and "passer-by" not in page
    assert {entry.detail for entry in public_rows(world, pull)} == {"No worker has taken it yet."}
    world.settle()
    assert_nothing_waits(world, pull)


def test_for_the_quota_and_behind_another(world):
    pull = world.open(failed=["lint"])
    world.gh.quota_remaining = 0
    world.say(pull, MAINTAINER, "@bot run ci lint")
    world.say(pull, MAINTAINER, "@bot cancel")
    world.wait(120)
    assert outcomes(world, pull) == [("run ci …", "waits for quota"), ("cancel", "waits its turn")]
    page = read(world)
    assert "Backlog 1 oldest 2 min" in page and "behind an earlier comment, which waits for quota" in page
    world.wait(3600)
    assert_nothing_waits(world, pull)


def test_a_question_that_was_put_off(world):
    pull = world.open(failed=["lint"])
    world.gh.quota_remaining = 100
    world.say(pull, MAINTAINER, "@bot retry")
    question = world.write(pull, STRANGER, "@bot status")
    world.settle()
    assert outcomes(world, pull) == [("status", "waits for quota")]
    assert "status A rate limit is spent" in read(world, path="/acme/widget")
    world.clock.now += 3601
    world.settle()
    assert reply_to(question)
    assert_nothing_waits(world, pull)


def test_for_a_retry_after_errors(world):
    pull = world.open(failed=["lint"])
    world.gh.fail("GET", "/pulls/1$", times=None)
    pull.push()
    world.say(pull, MAINTAINER, "@bot cancel")
    [row] = public_rows(world, pull)
    assert row.outcome == "waits its turn" and "earlier event, which waits to retry" in row.detail
    world.gh.heal()
    world.wait(60)
    world.gh.fail("GET", "/pulls/1$", times=None)
    world.say(pull, MAINTAINER, "@bot retry")
    assert outcomes(world, pull) == [("retry", "waits to retry")]


@pytest.mark.slow
def test_for_a_suspended_app(new_world):
    world = new_world(app=True, admin_token=TOKEN)
    pull = world.open()
    world.write(pull, MAINTAINER, "@bot cancel")
    world.deliver()
    world.gh.suspend("acme")
    world.wait(60)
    assert "cancel The App is suspended for acme. ○ waits for access" in read(world)
    assert [entry.detail for entry in public_rows(world, pull)] == ["The bot can't work here just now."]
    world.gh.suspend("acme", False)
    world.settle()
    assert_nothing_waits(world, pull)


@pytest.mark.slow
def test_a_list_that_is_cut_says_so(world):
    for _ in range(waiting_comments.ROWS_SHOWN + 1):
        world.write(world.repo.open_pull(AUTHOR), AUTHOR, "@bot help")
    world.deliver()
    assert "Comments wait on 51 pull requests. Only 50" in read(world)


@pytest.mark.slow
def test_the_quota_is_not_blamed_for_another_wait(new_world):
    world = new_world(app=True, admin_token=TOKEN)
    pull = world.open()
    world.write(pull, MAINTAINER, "@bot cancel")
    world.deliver()
    world.gh.suspend("acme")
    world.settle()  # no probe has found the suspension yet
    assert outcomes(world, pull) == [("cancel", "waits to retry")]
