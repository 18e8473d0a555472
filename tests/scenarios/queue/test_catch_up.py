"""What happens when GitHub's webhook never arrives."""

import pytest

from bot.services.github.api import SKIM_SIZE
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, bot_comments, reply_to, rows

ROUND = 121


@pytest.mark.slow
def test_lost_commands_are_found_and_a_late_webhook_repeats_nothing(world):
    first, second = world.open(failed=["lint"]), world.open(failed=["lint"])
    comments = [world.write(first, AUTHOR, "@bot run ci"), second.review_comment(AUTHOR, "@bot run ci")]
    lost = world.gh.outbox[:]
    world.lose_webhooks()
    world.wait(ROUND)
    for pull, comment in zip((first, second), comments, strict=True):
        assert "CI triggered" in reply_to(comment).body
        pull.finish()
    for delivery in lost:
        world.gh.send(delivery)
    world.wait(2 * ROUND)
    assert [pull.run("CI").attempt for pull in (first, second)] == [2, 2]


@pytest.mark.slow
def test_a_lost_opening_push_and_merge_are_found(world, idle):
    world.configure("guard: true\njobs: {edge: {jenkins: edge, after_merge: start}}")
    main = world.jenkins.project("edge", world.repo).branch("main")
    world.open()
    idle(world, 600)
    world.lose_webhooks()
    pull = world.open()
    world.wait(ROUND)
    assert "Thank you" in bot_comments(pull)[0].body
    idle(world, 600)
    old = pull.run("CI")
    world.push(pull)
    world.wait(ROUND)
    assert old.conclusion == "cancelled"
    idle(world, 600)
    pull.merge(MAINTAINER)
    world.wait(ROUND)
    assert main.requests == 1


@pytest.mark.slow
def test_an_idle_repository_costs_no_quota(world):
    world.say(world.open(failed=[]), AUTHOR, "@bot status")
    world.wait(600)
    world.gh.calls.clear()
    world.wait(1200)
    assert len(world.gh.calls) == 31  # ten polls, and one look for a runci.yml
    assert {call.status for call in world.gh.calls} == {304}


@pytest.mark.parametrize("hours", [1.1, slow(30), 20 * 24])
def test_a_command_that_is_found_late_must_be_repeated_and_a_question_is_answered(world, hours):
    pull = world.open(failed=["lint"])
    answered = world.write(pull, AUTHOR, "@bot help")
    world.settle()
    world.lose_webhooks()
    command, question = (world.write(pull, AUTHOR, f"@bot {verb}") for verb in ("run ci", "status"))
    world.clock.now += hours * 3600
    world.wait(3 * ROUND)
    assert "Please repeat it" in reply_to(command).body and "lint" in rows(reply_to(question))
    assert reply_to(answered) and world.writes("actions") == []


@pytest.mark.parametrize("heard", [False, True])
def test_an_edited_command_is_never_obeyed_and_gets_a_hint_if_its_webhooks_were_lost(world, heard):
    pull = world.open(failed=["lint"])
    if not heard:
        world.lose_webhooks()
    edited = world.write(pull, AUTHOR, "Hmm")
    world.clock.now += 2
    pull.edit_comment(edited, "@bot run ci")
    world.wait(3 * ROUND)
    assert ["Please comment anew" in hint.body for hint in bot_comments(pull)[1:]] == [True] * (not heard)
    assert world.writes("actions") == []


def test_a_lost_command_whose_edit_was_heard_gets_a_hint(world):
    pull = world.open(failed=["lint"])
    comment = world.write(pull, AUTHOR, "@bot retry, it is falky")
    world.gh.outbox.clear()
    world.clock.now += 20
    pull.edit_comment(comment, "@bot retry, it is flaky")
    world.wait(ROUND)
    assert "Please comment anew" in bot_comments(pull)[-1].body


@pytest.mark.parametrize("heard", [False, True])
def test_a_command_just_after_going_live_outlasts_a_restart(world, heard):
    world.restart(read_only=("acme/*",))
    pull = world.open(failed=["lint"])
    world.restart(read_only=())
    comment = world.write(pull, AUTHOR, "@bot run ci")
    if not heard:
        world.lose_webhooks()
    world.deliver()
    world.clock.now += 10
    world.restart()
    world.wait(2 * ROUND)
    assert "CI triggered" in reply_to(comment).body


def test_a_lost_review_is_answered_but_obeyed_only_if_its_webhook_comes(world):
    pull = world.open(failed=["lint"])
    world.clock.now += 2
    pull.review(MAINTAINER, "commented", "@bot run ci")
    late = world.gh.outbox.pop()
    world.wait(2 * ROUND)
    assert ["Please comment anew" in comment.body for comment in bot_comments(pull)] == [False, True]
    assert world.writes("actions") == []
    world.gh.send(late)
    world.settle()
    assert pull.run("CI").attempt == 2


def test_a_wiped_redis_repeats_nothing(world):
    pull = world.open(failed=["lint"])
    world.say(pull, AUTHOR, "@bot run ci [lint]")
    pull.finish()
    world.settle()
    world.redis.flushall()
    world.say(pull, AUTHOR, "@bot status")
    world.wait(3 * ROUND)
    assert pull.run("CI").attempt == 2
    assert len(bot_comments(pull)) == 3


def test_a_command_that_is_found_after_its_cancel_starts_nothing(world):
    pull = world.open(failed=["lint"])
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.gh.outbox.clear()
    world.say(pull, AUTHOR, "@bot cancel")
    world.wait(ROUND)
    assert "a later comment cancelled it" in rows(reply_to(comment))["lint"]


def test_lost_commands_of_one_second_keep_their_order_across_pages(world):
    pull = world.open(failed=["lint"])
    first = world.write(pull, AUTHOR, "@bot status")
    for _ in range(2 * SKIM_SIZE):
        pull.comment(AUTHOR, "Still thinking.")
    second = pull.comment(AUTHOR, "@bot run ci")
    world.gh.outbox.clear()
    world.wait(ROUND)
    assert reply_to(first).id < reply_to(second).id
    assert pull.run("CI").attempt == 2


def test_a_pull_request_that_vanishes_during_a_round_hides_no_other_command(world):
    gone, pull = world.open(failed=["lint"]), world.open(failed=["lint"])
    world.write(gone, AUTHOR, "Spam, which GitHub is about to remove")
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.gh.outbox.clear()
    world.gh.intercept = lambda _method, path, _when: 404 if f"/pulls/{gone.number}/" in path else None
    world.wait(ROUND)
    assert "CI triggered" in reply_to(comment).body
