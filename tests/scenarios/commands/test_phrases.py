"""Phrases, bots and hints, through the webhook."""

import pytest

from tests.marks import every_delivery
from tests.world import AUTHOR, MAINTAINER, STRANGER, bot_comments, reply_to, rows

CONFIG = "phrases:\n  /re-run: run ci\n"
FILE = ".github/runci.yml"


@pytest.fixture
def world(new_world):
    world = new_world()
    world.repo.workflow("CI", "ci.yml", ["lint", "Linux-CPU", "unit"])
    return world


@every_delivery
def test_a_phrase_runs_once_however_its_webhook_comes(unruly):
    unruly.configure(CONFIG)
    pull = unruly.open(failed=["lint"])
    assert "`/re-run`" in bot_comments(pull)[0].body
    assert list(rows(unruly.say(pull, AUTHOR, "/re-run lint"))) == ["lint"]
    unruly.wait(300)
    assert len(unruly.writes("rerun")) == 1


def test_ordinary_comments_make_no_job_once_the_phrases_are_known(world):
    world.configure(CONFIG + "slash: true")
    pull = world.open(failed=["lint"])
    for login, body in ((AUTHOR, "Looks good"), (MAINTAINER, "/lgtm"), ("other[bot]", "/retest\n@bot run ci")):
        pull.comment(login, body)
    assert world.gh.deliver() == [200, 200, 200]
    assert not world.runtime.queue.count
    world.wait(300)
    assert len(bot_comments(pull)) == 1 and not world.writes("rerun")


def test_a_repositorys_first_event_may_be_a_phrase(world):
    world.configure(CONFIG)
    pull = world.repo.open_pull(AUTHOR)
    pull.finish(["lint"])
    world.gh.outbox.clear()
    assert world.say(pull, AUTHOR, "Looks good") is None
    world.redis.flushall()
    assert "CI triggered" in world.say(pull, AUTHOR, "/re-run").body


def test_a_new_phrase_works_at_once_after_its_push(world):
    pull = world.open(failed=["lint"])
    world.repo.push(contents={FILE: CONFIG})
    assert "CI triggered" in world.say(pull, AUTHOR, "/re-run").body


@pytest.mark.parametrize("before", [None, "slash: true"])
def test_a_new_phrase_whose_push_is_not_heard_of_is_caught_up(world, before):
    if before:
        world.configure(before)
    pull = world.open(failed=["lint"])
    world.wait(400)
    world.configure(CONFIG)
    comment = world.write(pull, AUTHOR, "/re-run")
    world.wait(130)
    assert "CI triggered" in reply_to(comment).body and len(world.writes("rerun")) == 1


@pytest.mark.parametrize(("now", "started"), [("slash: true", []), ("phrases: {/re-run: 'run ci [unit]'}", ["unit"])])
def test_a_phrase_means_what_the_file_says_now(world, now, started):
    world.configure(CONFIG)
    pull = world.open(failed=["lint"])
    world.configure(now)
    reply = world.say(pull, AUTHOR, "/re-run")
    assert (list(rows(reply)) if reply else []) == started and len(world.writes("rerun")) == len(started)


def test_while_the_file_is_broken_a_phrase_is_told_so(world):
    world.configure(CONFIG)
    pull = world.open(failed=["lint"])
    world.repo.push(contents={FILE: CONFIG + "alow: 1"})
    for _ in range(2):
        assert "is mended" in world.say(pull, AUTHOR, "/re-run").body


def test_a_lost_phrase_is_caught_up_and_an_edited_one_is_not(world):
    world.configure(CONFIG)
    pull = world.open(failed=["lint", "unit"])
    edited = world.write(pull, AUTHOR, "Hello")
    world.clock.now += 2
    pull.edit_comment(edited, "/re-run unit")
    world.settle()
    world.lose_webhooks()
    lost = world.write(pull, AUTHOR, "/re-run lint")
    world.wait(130)
    assert list(rows(reply_to(lost))) == ["lint"] and reply_to(edited) is None


@pytest.mark.parametrize("allow", ["{users: ['aide[bot]']}", "{helpers: {users: ['Aide[bot]']}}"])
def test_a_named_bot_gives_commands_but_approves_nothing(world, allow):
    world.configure(f"allow: {allow}\nsummary: true\njobs: {{slow: {{dispatch: slow.yml}}}}")
    world.repo.grant("other[bot]", "write")
    pull = world.open(failed=["lint"])
    assert world.say(pull, "other[bot]", "@bot run ci") is None
    assert world.say(pull, "aide[bot]", "@bot frobnicate") is None
    assert "I approved nothing" in world.say(pull, "aide[bot]", "@bot ok to test").body
    assert "I overrode nothing" in world.say(pull, "aide[bot]", "@bot override [lint] it said so").body
    assert "held until" in world.say(pull, "aide[bot]", "@bot run ci [slow]").body
    assert "CI triggered" in world.say(pull, "aide[bot]", "@bot run ci").body


@pytest.mark.parametrize("app", [False, True])
def test_runci_never_obeys_itself(new_world, app):
    world = new_world(app=app)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.configure("allow: {users: [bot, 'bot[bot]']}\nslash: true\ngreeting: |\n  /retest\n  @bot run ci")
    pull = world.open(failed=["lint"])
    world.wait(300)
    assert len(bot_comments(pull)) == 1 and not world.writes("rerun")


# `tests/unit/commands/test_hints.py` has more lines. These need the jobs, the file, and the reading of names.
@pytest.mark.parametrize(
    ("line", "nearest"),
    [
        ("Please smoke test Linux platform.", "run ci [Linux-CPU]"),
        ("pubilsh this please", "publish this please"),
        ("test Linux platform", "run ci [Linux-CPU]"),
    ],
)
def test_an_unknown_command_gets_one_hint_and_starts_nothing(world, line, nearest):
    world.configure("phrases: {'@bot publish this please': 'run ci [unit]'}")
    reply = world.say(world.open(failed=["lint", "unit"]), MAINTAINER, f"@bot {line}")
    assert f"`@bot {nearest}`" in reply.body and "I did nothing" in reply.body
    assert not world.writes("rerun")


def test_hints_stay_within_their_cap(world):
    pull = world.open(failed=[])
    assert [bool(world.say(pull, STRANGER, f"@bot dance {n}")) for n in range(5)] == [True] * 3 + [False] * 2


@pytest.mark.slow
def test_real_commands_are_answered_after_the_hints_are_spent(world):
    pull, too_many = world.open(failed=[]), "\n".join(f"@bot run ci [job-{n}]" for n in range(11))
    assert [bool(world.say(pull, MAINTAINER, f"@bot dance {n}")) for n in range(4)] == [True] * 3 + [False]
    assert "more commands or names" in world.say(pull, MAINTAINER, too_many).body
    assert "This is an issue" in world.say(world.repo.issue("ann"), MAINTAINER, "@bot retry").body
    assert [bool(world.say(pull, STRANGER, too_many)) for _ in range(9)] == [True] * 8 + [False]


def test_a_plain_question_is_why(world):
    assert "What broke" in world.say(world.open(failed=["lint"]), STRANGER, "@bot why is this failing?").body
