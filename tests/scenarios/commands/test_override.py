import pytest

from bot.store.records import audit_trail
from tests.marks import slow
from tests.world import MAINTAINER, STRANGER, bot_comments, rows, summary_of

REASON = "the runner pool is down"


@pytest.fixture
def world(new_world):
    world = new_world()
    world.repo.workflow("CI", "ci.yml", ["lint", "unit", "the"])
    world.configure("slash: true\ngreeting: false\nsummary: true")
    return world


@pytest.mark.parametrize(
    "body",
    ["@bot override [unit] {}", slow("/override unit {}"), '/override "CI / unit": {}', slow("@bot override unit\n{}")],
)
def test_an_override_shows_with_its_author_and_changes_only_the_summary(world, body):
    pull = world.open(failed=["unit"])
    assert summary_of(world, pull)[0] == "failure"
    before = len(world.writes())
    assert "Overridden" in world.say(pull, MAINTAINER, body.format(REASON)).body
    assert summary_of(world, pull) == ("success", f"Overridden by maintainer: unit ({REASON})")
    assert sorted(world.writes()[before:]) == [
        "PATCH issues/comments/N",
        "POST issues/N/comments",
        f"POST statuses/{pull.head}",
    ]
    shown = f"(overridden by maintainer: {REASON})"
    assert shown in bot_comments(pull)[0].body and shown in rows(world.say(pull, STRANGER, "@bot status"))["unit"]
    entry = next(entry for entry in audit_trail.recent(world.redis, 5) if entry.command.startswith("override"))
    assert entry.asker == MAINTAINER and "unit" in entry.command and REASON in entry.command


@pytest.mark.parametrize("name", ["gpu", "Other Service", "codecov/patch"])
def test_what_never_ran_or_is_anothers_check_can_be_overridden(world, name):
    world.configure(f"summary: {{required: [{name}]}}\njobs: {{gpu: {{dispatch: gpu.yml}}}}")
    pull = world.open(failed=[])
    pull.set_status("codecov/patch", "failure")
    assert summary_of(world, pull)[0] != "success"
    world.say(pull, MAINTAINER, f"@bot override {name} {REASON}")
    assert summary_of(world, pull)[0] == "success"


def test_other_jobs_still_count(world):
    pull = world.open()
    pull.job("unit").finish("failure")
    world.say(pull, MAINTAINER, f"@bot override [unit] {REASON}")
    assert summary_of(world, pull)[0] == "pending"
    pull.job("lint").finish("failure")
    assert summary_of(world, pull) == ("failure", "lint: failed")


def test_a_job_that_is_stuck_can_be_overridden_but_not_on_the_word_of_webhooks(world):
    pull = world.open()
    pull.job("the").finish("success")
    world.say(pull, MAINTAINER, f"@bot override [unit] {REASON}")
    assert summary_of(world, pull)[0] == "pending"
    pull.job("lint").finish("success")
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.parametrize("how", ["push", "away and back", "base"])
def test_it_ends_with_the_code_that_it_was_for(world, how):
    pull = world.open(failed=["unit"])
    first = pull.head
    world.say(pull, MAINTAINER, f"@bot override [unit] {REASON}")
    assert summary_of(world, pull)[0] == "success"
    if how == "base":
        pull.retarget("release")
    else:
        pull.push()
        if how == "away and back":
            pull.push(sha=first)
        pull.finish(["unit"])
    assert summary_of(world, pull)[0] != "success"


@pytest.mark.slow
def test_it_picks_its_commit_as_an_approval_does(world):
    pull = world.open(failed=["unit"])
    old = pull.head
    late = world.write(pull, MAINTAINER, f"@bot override [unit] {REASON}")
    world.push(pull)
    pull.finish(["unit"])
    assert "need the full SHA" in next(reply for reply in bot_comments(pull) if reply.id > late.id).body
    assert "is not the head" in world.say(pull, MAINTAINER, f"@bot override [unit] {old[:7]} {REASON}").body
    assert summary_of(world, pull)[0] == "failure"
    sha = pull.push()
    pull.finish(["unit"])
    pull.comment(MAINTAINER, f"@bot override [unit] {sha} {REASON}")
    assert summary_of(world, pull) == ("success", f"Overridden by maintainer: unit ({REASON})")


# `tests/unit/commands/test_override.py` has every refusal.
def test_a_refused_override_leaves_the_summary_red(world):
    pull = world.open(failed=["unit"])
    assert "a job and a reason" in world.say(pull, MAINTAINER, "/override unit").body
    assert summary_of(world, pull)[0] == "failure"


def test_without_a_summary_there_is_nothing_to_override(world):
    world.configure("")
    assert "which is off here" in world.say(world.open(failed=["unit"]), MAINTAINER, "@bot override [unit] a b").body
