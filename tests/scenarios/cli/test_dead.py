"""What keeps failing, and `runci dead`."""

import re

import pytest

from bot.store import keys
from tests.world import AUTHOR, MAINTAINER, bot_comments, reply_to, rows


@pytest.mark.slow
def test_a_command_that_keeps_failing_is_set_aside_answered_once_and_retried(world, dead):
    pull = world.open(failed=["lint"])
    world.gh.fail("GET", "maintainer/permission", times=None)
    stuck = world.write(pull, MAINTAINER, "@bot run ci")
    behind = world.write(pull, AUTHOR, "@bot status")
    world.wait(300)
    assert "I couldn't carry this out" in reply_to(stuck).body
    assert "CI status" in reply_to(behind).body
    listing = dead().output
    assert "acme/widget#1  maintainer: '@bot run ci'" in listing
    assert "GitHub answered 502" in listing

    world.gh.heal()
    assert "queued again" in dead("retry", listing.split()[0]).output
    world.settle()
    assert "CI triggered" in reply_to(stuck).body
    assert "Nothing was set aside" in dead().output
    assert dead("retry", listing.split()[0]).exit_code == 1


@pytest.mark.slow
@pytest.mark.parametrize("pushed", [False, True])
def test_a_start_that_keeps_failing_can_be_retried_on_its_own_commit_only(world, dead, pushed):
    pull = world.open(failed=["lint"])
    world.gh.fail("POST", "rerun", times=None)
    reply = world.say(pull, AUTHOR, "@bot run ci")
    world.wait(300)
    assert "I gave up after 8 tries" in rows(reply)["lint"]
    assert len(world.writes("rerun")) == 8
    world.gh.heal()
    if pushed:
        world.push(pull)
    dead("retry", "--all")
    world.settle()
    assert ("the head moved" if pushed else "started at") in rows(reply)["lint"]


def test_a_reply_that_cannot_be_posted_does_not_stop_the_job(world, dead):
    pull = world.open(failed=["lint"])
    pull.lock()
    comment = world.write(pull, MAINTAINER, "@bot run ci")
    world.wait(60)
    assert pull.run("CI").attempt == 2
    assert "issue is locked" in dead().output
    pull.locked = False
    dead("retry", "--all")
    world.settle()
    assert "CI triggered" in reply_to(comment).body


def test_a_deleted_reply_comes_back_with_the_result(world):
    pull = world.open(failed=["lint"])
    pull.delete_comment(world.say(pull, AUTHOR, "@bot run ci"), by=MAINTAINER)
    pull.finish()
    world.settle()
    assert rows(bot_comments(pull)[-1])["lint"].startswith("✅")


def test_every_key_expires_or_is_one_of_the_bounded_few(world):
    world.configure("labels: {status: true}\nsummary: true\nguard: true")
    pull = world.open(failed=["lint"])
    world.say(pull, "stranger", "@bot run ci")
    world.say(pull, AUTHOR, "@bot run ci")
    world.write(pull, AUTHOR, "@bot status")
    world.deliver()
    lasting = {key.decode() for key in world.redis.scan_iter() if world.redis.ttl(key) == -1}
    assert {key for key in lasting if not re.fullmatch(r"rq:(queues|queue:runci|workers.*)", key)} == {
        keys.DUE,
        keys.PROBLEMS,
        keys.WAITING,
        keys.REPOS,
        keys.AUDIT,
        keys.AUDIT_ORDER,
        keys.COUNTERS,
    }
    pull.close()
    world.wait(200)
    assert world.redis.zrange(keys.DUE, 0, -1) == [f"{world.repo.id}-0".encode()]
