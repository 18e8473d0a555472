"""`allow.starts_per_day` and `allow.review`, through GitHub. Their permutations are in the table of permissions."""

import pytest

from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, rows

CONFIG = "greeting: false\njobs: {nightly: {dispatch: nightly.yml, inputs: {commit: '{sha}'}}}\n"


@pytest.fixture
def world(world):
    world.repo.workflow("Nightly", "nightly.yml", ["all"], ["workflow_dispatch"], inputs=["commit"])
    return world


def nightlies(world):
    return [run for run in world.repo.runs if run.name == "Nightly"]


def ask(world, pull, login=AUTHOR, words=""):
    reply = world.say(pull, login, f"@bot run ci [nightly] {words}")
    for run in nightlies(world):
        run.finish()
    world.wait(31)
    return rows(reply)["nightly"]


def ready(world):
    pull = world.open(failed=["lint"])
    pull.add_label(MAINTAINER, "ready")
    return pull


@pytest.mark.slow
def test_one_persons_starts_are_counted_across_pushes_and_pull_requests(world):
    world.configure(CONFIG + "allow: {label: ready, starts_per_day: 2}")
    first, second = ready(world), ready(world)
    world.gh.fail("POST", "dispatches", 422)
    assert "not started" in ask(world, first) and ask(world, first).startswith("✅")
    world.push(first)
    assert ask(world, first).startswith("✅")
    assert "used up (2); a maintainer can start it, or ask again in 23 hr" in ask(world, second)
    assert "CI triggered" in world.say(second, AUTHOR, "@bot retry").body
    assert ask(world, second, MAINTAINER).startswith("✅") and len(nightlies(world)) == 3
    world.clock.now += 24 * 3600
    assert ask(world, second).startswith("✅")


def test_each_round_of_a_repeat_is_a_start(world):
    world.configure(CONFIG + "allow: {label: ready, starts_per_day: 1}")
    assert "used up (1)" in ask(world, ready(world), words="repeat=5") and len(nightlies(world)) == 1


def test_a_review_releases_what_is_held_until_it_is_dismissed(unruly):
    world = unruly
    world.configure(CONFIG + "allow: {review: true}")
    pull = world.open(needs_approval=True)
    assert "held" in ask(world, pull)
    review = pull.review(MAINTAINER, "approved")
    world.wait(5)
    assert len(nightlies(world)) == 1 and world.repo.runs[0].conclusion is None
    nightlies(world)[0].finish()
    world.wait(31)
    pull.dismiss(review)
    assert "held" in ask(world, pull)


@pytest.mark.parametrize("webhook", ["arrives", slow("is lost")])
def test_a_review_from_before_the_key_approves_nothing_and_the_next_one_does(world, webhook):
    world.configure(CONFIG)
    pull = world.open(failed=[])
    pull.review(MAINTAINER, "approved")
    if webhook == "is lost":
        world.gh.outbox.clear()
    world.wait(1 if webhook == "arrives" else 60)
    world.configure(CONFIG + "allow: {review: true}")
    assert "held" in ask(world, pull)
    pull.review(MAINTAINER, "approved")
    world.settle()
    assert len(nightlies(world)) == 1
