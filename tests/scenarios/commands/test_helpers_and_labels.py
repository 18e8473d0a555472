"""Helpers, and the labels that let later commits run without a new approval."""

import pytest

from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, STRANGER, rows

CONFIG = """
jobs:
  gpu: {label: ci/gpu, workflow: gpu.yml, keep: true}
  slow: {dispatch: slow.yml}
"""


@pytest.fixture
def world(new_world):
    world = new_world()
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=["labeled"], label="ci/gpu")
    inputs = ["runci_pr", "runci_sha", "runci_id"]
    world.repo.workflow("Slow", "slow.yml", ["run"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
    world.repo.grant("triager", "triage")
    world.repo.grant("bot", "write")
    world.configure(CONFIG)
    return world


@pytest.mark.slow
@pytest.mark.parametrize("helpers", ["{users: [Ann]}", "{teams: [acme/triage]}", "{contributors: true}"])
def test_a_helper_acts_as_the_author_of_any_pull_request(world, helpers):
    world.configure(f"{CONFIG}allow: {{helpers: {helpers}}}")
    world.gh.team("acme/triage", ["ann"])
    world.open(author="ann").merge(MAINTAINER)
    world.open(author=STRANGER)  # an unmerged pull request doesn't make its author a contributor
    pull = world.open(failed=["lint"])
    assert "helpers (" in world.say(pull, STRANGER, "@bot retry").body
    for _ in range(6):  # more replies than a stranger may have
        assert "CI status" in world.say(pull, "ann", "@bot status").body
    assert "I approved nothing" in world.say(pull, "ann", "@bot ok to test").body
    assert "held until" in world.say(pull, "ann", "@bot run ci [slow]").body
    assert "CI triggered" in world.say(pull, "ann", "@bot retry").body


def test_only_takes_teams_and_covers_the_parts_of_a_label_job(world):
    world.configure(CONFIG.replace("keep: true", "only: {teams: [acme/release]}"))
    world.gh.team("acme/release", ["ann"])
    world.repo.grant("ann", "write")
    pull = world.open(failed=[])
    assert "CI triggered" in world.say(pull, "ann", "@bot run ci [gpu]").body
    pull.finish(["cuda"])
    for name, title in (("gpu", "gpu"), ("cuda", "gpu / cuda")):
        assert "only `acme/release`" in rows(world.say(pull, MAINTAINER, f"@bot run ci [{name}]"))[title]


@pytest.mark.slow
def test_a_maintainers_label_approves_each_commit_until_it_comes_off(unruly):
    world = unruly
    world.configure(CONFIG + "allow: {label: ready}")
    pull = world.open(failed=[])
    reply = world.say(pull, AUTHOR, "@bot run ci [slow]")
    pull.add_label(MAINTAINER, "ready")
    world.wait(5)
    assert "CI triggered" in reply.body
    world.push(pull)
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci [slow]").body
    world.push(pull)
    pull.remove_label(MAINTAINER, "ready")
    reply = world.say(pull, AUTHOR, "@bot run ci [slow]")
    pull.add_label("triager", "ready")
    world.wait(300)
    assert "held until" in reply.body


@pytest.mark.parametrize(
    ("login", "released", "lost"),
    [
        (MAINTAINER, True, False),
        (MAINTAINER, True, True),
        ("triager", False, False),
        slow("triager", False, True),
        ("labeler[bot]", False, False),
        slow("labeler[bot]", False, True),
    ],
)
def test_the_label_releases_the_runs_that_github_holds(world, login, released, lost):
    world.configure(CONFIG + "allow: {label: ready}")
    pull = world.open(needs_approval=True)
    world.clock.now += 3600  # by now polls are so rare that only the webhook or catch-up can find the label
    world.settle()
    if lost:
        world.lose_webhooks()
    pull.add_label(login, "ready")
    world.wait(130 if lost else 5)
    assert len(world.writes("approve")) == released
    world.push(pull)
    world.wait(130 if lost else 5)
    assert len(world.writes("approve")) == 2 * released
    assert (pull.run("CI").conclusion == "action_required") != released


def test_a_label_that_runci_puts_on_unasked_approves_nothing(world):
    world.configure(CONFIG + "allow: {label: outside}\nlabels: {external: [outside]}")
    pull = world.open(failed=[])
    assert pull.labels == ["outside"] and "held until" in world.say(pull, AUTHOR, "@bot run ci [slow]").body


@pytest.mark.parametrize(
    ("steps", "stays"),
    [
        slow([(MAINTAINER, "label")], True),
        slow([(MAINTAINER, "run ci [gpu]")], True),
        ([(MAINTAINER, "run ci [gpu]"), (AUTHOR, "run ci [gpu]")], True),
        ([(MAINTAINER, "label"), (AUTHOR, "run ci [gpu]")], True),
        slow([("triager", "label")], False),
        ([("triager", "label"), (MAINTAINER, "run ci [all]")], False),
        slow([("labeler[bot]", "label")], False),
        ([(AUTHOR, "run ci [gpu]"), (MAINTAINER, "ok to test")], False),
        ([(MAINTAINER, "run ci [gpu]"), (MAINTAINER, "unlabel"), (AUTHOR, "run ci [gpu]")], False),
        slow([(MAINTAINER, "run ci [gpu]"), ("triager", "unlabel"), ("triager", "label")], False),
    ],
)
def test_a_kept_label_outlives_a_push_only_if_a_maintainer_asked_for_it(world, steps, stays):
    pull = world.open(failed=[])
    for login, step in steps:
        if step.endswith("label"):
            (pull.add_label if step == "label" else pull.remove_label)(login, "ci/gpu")
        else:
            world.say(pull, login, f"@bot {step}")
        pull.finish()
        world.wait(31)
    assert pull.labels == ["ci/gpu"]
    for _ in range(2):
        world.push(pull)
        assert pull.labels == ["ci/gpu"] * stays
