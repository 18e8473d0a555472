"""Buildkite's block steps and trigger steps."""

import pytest

from bot.sandbox.buildkite import Step
from bot.store.records import audit_trail
from tests.marks import slow
from tests.systems import LOG, OUTAGE, built
from tests.world import AUTHOR, MAINTAINER, STRANGER, rows, summary_of

CONFIG = "greeting: false\njobs: {kite: {buildkite: ci}}\ngroups: {costly: [GPU]}\n"
STEPS = [
    Step("Image", "image"),
    Step("Unit", depends_on=["image"]),
    Step("Run GPU", "block-gpu", kind="manual", depends_on=[]),
    Step("GPU", "gpu", depends_on=["image", "block-gpu"]),
    Step(":rocket: Release?", "release", kind="manual", depends_on=["image"]),
    Step("Publish", depends_on=["release"]),
]


@pytest.fixture
def world(new_world):
    world = new_world()
    world.configure(CONFIG + "summary: true")
    world.kite = world.buildkite.pipeline("ci", world.repo, STEPS, statuses=True)
    return world


def unblocks(world):
    return sum(call.path.endswith("/unblock") for call in world.buildkite.calls)


@pytest.mark.parametrize(("setting", "state"), [(False, "success"), (True, "pending"), slow(None, "pending")])
def test_a_blocked_build_follows_its_pipelines_setting(world, setting, state):
    world.kite.publish_blocked_as_pending = setting
    pull, _ = built(world, world.kite)
    assert summary_of(world, pull)[0] == state
    status = world.say(pull, STRANGER, "@bot status")
    assert rows(status)["GPU"] == "⏸ blocked" and "approv" not in status.body


def test_a_required_step_that_is_blocked_is_pending_until_a_maintainer_runs_it(world):
    world.configure(CONFIG + "summary: {required: [GPU]}")
    pull, build = built(world, world.kite)
    assert summary_of(world, pull) == ("pending", "A maintainer must unblock GPU, with the comment: @bot run ci [GPU]")
    world.buildkite.fail("PUT", "unblock", when="after")
    reply = world.say(pull, MAINTAINER, "@bot run ci [GPU]")
    world.wait(30)
    build.finish()
    assert summary_of(world, pull)[0] == "success" and rows(reply)["GPU"].startswith("✅")
    assert (unblocks(world), build.executions("GPU"), build.executions("Publish")) == (1, 1, 0)


def test_nothing_else_unblocks_a_step(world):
    world.configure(CONFIG + "allow: {author: run, users: ['lead[bot]']}")
    pull, _ = built(world, world.kite, ["Unit"])
    world.say(pull, MAINTAINER, "@bot ok to test")
    for login, command, said in [
        (AUTHOR, "run ci [GPU]", "only a maintainer's"),
        ("lead[bot]", "run ci [Run GPU]", "only a maintainer's"),
        (MAINTAINER, "run ci [GP*, costly]", "Left out, as they are blocked"),
        (MAINTAINER, "retry [GPU]", "Nothing has failed"),
        (MAINTAINER, "run ci [Publish]", "name that step itself: `Run GPU`, `Release?`"),
        (MAINTAINER, "retry", "Unit"),
    ]:
        assert said in world.say(pull, login, f"@bot {command}").body
    assert not unblocks(world)


def test_a_block_step_waits_for_the_steps_before_it_and_its_reply_follows_the_build(world):
    pull, build = built(world, world.kite, None)
    reply = world.say(pull, MAINTAINER, "@bot run ci [Release?]")
    assert "waits for earlier steps" in reply.body and not unblocks(world)
    assert audit_trail.recent(world.redis, 1)[0].outcome == "waits for CI"
    build.finish()
    world.wait(62)
    assert rows(reply)["Release?"].startswith("⏳")
    build.finish(["Publish"])
    world.wait(31)
    assert rows(reply)["Release?"].startswith("❌") and "`Publish`" in reply.body and not build.executions("GPU")


def triggered(world, logs, visibility="public"):
    world.kite.visibility, world.kite.steps = "public", [Step("Docs", kind="trigger", triggers="docs")]
    world.buildkite.pipeline("docs", world.repo, ["HTML", "Links"]).visibility = visibility
    pull, build = built(world, world.kite, None)
    for name, log in logs.items():
        build.job("Docs").triggered.job(name).finish("failed", log=log)
    build.job("Docs").triggered.finish()
    build.finish(["Docs"])
    world.wait(10)
    return pull, build


@pytest.mark.parametrize("visibility", ["public", "private"])
def test_a_trigger_step_is_explained_from_the_build_that_it_triggered(new_world, visibility):
    world = new_world(excerpts=None)
    world.configure(CONFIG)
    world.kite = world.buildkite.pipeline("ci", world.repo, [])
    pull, _ = triggered(world, {"Links": LOG}, visibility)
    why = world.say(pull, STRANGER, "@bot why").body
    assert ("test_shutdown" in why, "I don't quote it" in why) == (visibility == "public", visibility == "private")


@pytest.mark.parametrize(("other", "starts"), [(OUTAGE, 2), slow("exit 3\n", 1)], ids=["all", "one"])
def test_a_trigger_step_is_retried_if_all_that_failed_there_is_an_outage(world, other, starts):
    world.configure(CONFIG + "retries: {automatic: 1}")
    _, build = triggered(world, {"HTML": OUTAGE, "Links": other})
    assert build.executions("Docs") == starts


DEPLOY = [Step("Deploy", kind="manual"), Step("Migrate")]
MIGRATE = [Step("Run Migrate", kind="manual"), Step("Migrate")]


@pytest.mark.parametrize(("steps", "name"), [(DEPLOY, "Deploy"), slow(MIGRATE, "Migrate #1")], ids=["block", "step"])
def test_a_name_that_could_mean_another_block_unblocks_none(world, steps, name):
    world.kite.steps = steps * 2
    pull, _ = built(world, world.kite)
    assert "CI triggered" not in world.say(pull, MAINTAINER, f"@bot run ci [{name}]").body and not unblocks(world)


@pytest.mark.slow
def test_a_parallel_step_is_unblocked_by_its_name(world):
    world.kite.steps = [Step("Run GPU", kind="manual"), Step("GPU", parallelism=2)]
    pull, build = built(world, world.kite)
    assert list(rows(world.say(pull, MAINTAINER, "@bot run ci [GPU]"))) == ["GPU (1)", "GPU (2)"]
    assert (unblocks(world), build.executions("GPU")) == (1, 2)


def test_an_optional_failure_does_not_end_the_wait_for_a_block(world):
    world.configure(CONFIG + "summary: {optional: [Unit]}")
    world.kite.publish_blocked_as_pending, world.kite.steps = True, STEPS[:4]
    pull, _ = built(world, world.kite, ["Unit"])
    assert summary_of(world, pull)[1].startswith("A maintainer must unblock Run GPU")


def test_a_step_that_never_ran_counts_for_nothing_after_the_author_cancels_and_rebuilds(world):
    world.configure(CONFIG + "summary: true\nallow: {label: ready}")
    pull, _ = built(world, world.kite, None)
    pull.add_label(MAINTAINER, "ready")
    for command in ("cancel [kite]", "retry [kite]"):
        world.say(pull, AUTHOR, f"@bot {command}")
        world.wait(10)
    world.kite.builds[1].finish()
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.slow
@pytest.mark.parametrize(("failed", "state"), [([], "pending"), (["GPU"], "failure")])
def test_a_new_build_needs_a_required_step_again_and_clears_no_failure(world, failed, state):
    world.configure(CONFIG + "summary: {required: [GPU]}")
    pull, build = built(world, world.kite)
    world.say(pull, MAINTAINER, "@bot run ci [GPU]")
    build.finish(failed)
    assert "ask once it has begun" in world.say(pull, MAINTAINER, "@bot run ci [kite, Release?]").body
    world.kite.builds[1].finish()
    assert summary_of(world, pull)[0] == state


@pytest.mark.slow
def test_a_block_steps_row_is_about_what_it_released(world):
    pull, build = built(world, world.kite, ["Unit"])
    reply = world.say(pull, MAINTAINER, "@bot run ci [Release?]")
    build.finish()
    world.wait(31)
    assert rows(reply)["Release?"] == "✅ passed"
    assert "already unblocked" in world.say(pull, MAINTAINER, "@bot run ci [Release?]").body
