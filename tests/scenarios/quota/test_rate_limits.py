"""Rate limits, and what one command costs."""

from functools import partial

import pytest

from bot.services.ci import connection
from tests.marks import slow
from tests.world import AUTHOR, bot_comments, reply_to, rows


def pulls_unknown_to_the_bot(world, count):
    pulls = [world.repo.open_pull(AUTHOR) for _ in range(count)]
    for pull in pulls:
        pull.finish(failed=["lint"])
    world.gh.outbox.clear()
    return pulls


@pytest.mark.slow
def test_a_long_passing_build_costs_nine_calls_at_most(world, idle):
    first, pull = pulls_unknown_to_the_bot(world, 2)
    world.say(first, "visitor", "@bot help")
    first.run("CI").rerun()
    first.finish()  # its webhook brings the repository's first visit, in which the bot learns the past
    world.wait(4)
    world.gh.calls.clear()
    reply = world.say(pull, AUTHOR, "@bot run ci [lint]")
    pull.job("lint").start()
    idle(world, 1800)
    pull.finish()
    world.settle()
    assert "passed" in reply.body
    catch_up = ("/pulls", "/pulls/comments", "/issues/comments", "/reviews")
    assert len([call for call in world.gh.calls if call.status != 304 and not call.path.endswith(catch_up)]) <= 9


@pytest.mark.parametrize("status", [403, slow(429)])
def test_retry_after_silences_one_installation_and_no_other(new_world, status):
    world = new_world(app=True)
    pulls = {}
    for name in ("acme/widget", "acme/other", "globex/gadget"):
        world.repo = world.gh.repo(name)
        world.repo.workflow("CI", "ci.yml", ["lint"])
        [pulls[name]] = pulls_unknown_to_the_bot(world, 1)
    world.gh.fail("POST", "acme/widget/actions", status, headers={"retry-after": "90"}, message="secondary rate limit")
    world.say(pulls["acme/widget"], AUTHOR, "@bot run ci")
    world.gh.calls.clear()
    assert world.say(pulls["acme/other"], AUTHOR, "@bot run ci") is None
    assert "CI triggered" in world.say(pulls["globex/gadget"], AUTHOR, "@bot run ci").body
    world.wait(80)
    assert not [call for call in world.gh.calls if "acme" in call.path]
    world.wait(10)
    assert [pull.run("CI").attempt for pull in pulls.values()] == [2, 2, 2]
    assert all("CI triggered" in bot_comments(pull)[0].body for pull in pulls.values())


def test_with_the_quota_spent_a_command_waits_for_the_reset(world):
    pull = world.open(failed=["lint"])
    world.gh.quota_remaining = 0
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.wait(3000)
    assert len([call for call in world.gh.calls if call.status == 403]) <= 4  # one batch of parallel reads
    world.wait(700)
    assert "CI triggered" in reply_to(comment).body


def test_with_little_quota_left_commands_go_on_and_greetings_wait(world, idle):
    world.gh.quota_remaining = 300
    world.open(failed=[])
    pull = world.open(failed=["lint"])
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body
    assert len(bot_comments(pull)) == 1
    pull.finish()
    idle(world, 3700)
    assert "Thank you" in bot_comments(pull)[1].body


@pytest.mark.slow
@pytest.mark.parametrize("paced", [True, False])
def test_writes_are_paced_and_triggers_go_first(new_world, paced):
    world = new_world(write_limits=paced)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    comments = [pull.comment(AUTHOR, "@bot run ci") for pull in pulls_unknown_to_the_bot(world, 50)]
    world.settle()
    assert (len(world.writes("rerun")), len(world.writes("comments"))) == ((43, 37) if paced else (50, 50))
    world.wait(110)
    assert all("CI triggered" in reply_to(comment).body for comment in comments)
    times = [call.at for call in world.gh.calls if call.method != "GET"]
    assert not paced or all(later - earlier >= 60 for earlier, later in zip(times, times[80:], strict=False))


@pytest.mark.parametrize(("how", "timeout"), [("hangs", 1), ("hangs", None), ("trickles", None)])
@pytest.mark.slow
def test_a_slow_jenkins_is_waited_for_once(world, how, timeout, monkeypatch):
    if timeout:
        monkeypatch.setattr(connection, "Connection", partial(connection.Connection, read_seconds=timeout))
    world.configure("jobs: {edge: {jenkins: edge}}")
    pulls = pulls_unknown_to_the_bot(world, 3)
    project = world.jenkins.project("edge", world.repo)
    for pull in pulls:
        project.discover(pull).run("FAILURE")  # this older build must not pass for the one that is asked for
    if how == "hangs":
        world.jenkins.fail("GET", "", times=None, hang=60)
    else:
        world.jenkins.seconds_a_byte = 1
    replies = [world.say(pull, AUTHOR, "@bot run ci [lint, edge]") for pull in pulls]
    assert len(world.jenkins.calls) == 1
    assert all(rows(reply)["lint"].startswith("⏳") and "is down" in rows(reply)["edge"] for reply in replies)
    world.jenkins.heal()
    world.jenkins.seconds_a_byte = 0
    world.wait(60)
    assert [project.job(pull).requests for pull in pulls] == [1, 1, 1]
