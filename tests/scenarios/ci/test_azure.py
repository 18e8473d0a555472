"""What is particular to Azure Pipelines."""

import pytest

from bot.sandbox.azure import Stage
from tests.marks import slow
from tests.systems import LOG, OUTAGE, built
from tests.world import AUTHOR, MAINTAINER, STRANGER, bot_comments, rows, summary_of

CONFIG = "greeting: false\nsummary: true\njobs: {azp: {azure: 42}}\n"
STAGES = [
    Stage("Build", ["Linux x64", "Windows", "Nightly"], may_fail=["Nightly"]),
    Stage("Checks", ["Style"]),
    Stage("Test", ["Suite"], after=["Build"]),
]


@pytest.fixture
def world(new_world):
    world = new_world()
    world.configure(CONFIG)
    world.azp = world.azure.pipeline("dotnet", world.repo, STAGES, checks=True, fetch_depth=1)
    return world


def writes(world):
    return [
        (call.path.rpartition("/")[2], call.query.get("retry"), call.body)
        for call in world.azure.calls
        if call.method != "GET"
    ]


def test_only_the_heads_build_counts_and_a_job_that_may_fail_has_passed(world):
    pull, _ = built(world, world.azp, ["Nightly"])
    assert list(rows(world.say(pull, STRANGER, "@bot status"))) == [
        "azp",
        "Linux x64",
        "Windows",
        "Nightly",
        "Style",
        "Suite",
    ]
    assert summary_of(world, pull)[0] == "success"
    world.push(pull)
    assert summary_of(world, pull)[0] == "pending"


def test_what_failed_is_retried_in_the_same_build_and_its_check_wakes_the_reply(world):
    world.configure(CONFIG.replace("true", "false"))
    pull, build = built(world, world.azp, ["Windows", "Style"])
    reply = world.say(pull, AUTHOR, "@bot retry")
    build.finish()
    world.wait(1)
    assert writes(world) == [(str(build.id), "true", None)]
    assert all(state.startswith("✅") and "attempt 2" in state for state in rows(reply).values())


@pytest.mark.parametrize(
    ("name", "whole"),
    [slow("Windows", False), ("azp / Build / Windows", False), ("Build", True), slow("azp / Build", True)],
)
def test_one_stage_is_retried_once_it_has_ended_though_others_run(world, name, whole):
    pull, build = built(world, world.azp, None)
    build.job("Windows").finish("failed")
    build.job("Nightly").finish()
    reply = world.say(pull, AUTHOR, f"@bot run ci [{name}]")
    assert 'until the stage "Build" ends' in rows(reply)["Windows"]
    build.job("Linux x64").finish()
    world.wait(31)
    assert writes(world) == [("Build", None, {"state": "retry", "forceRetryAllJobs": whole})]
    build.finish()
    world.wait(31)
    assert {state[0] for state in rows(reply).values()} == {"✅"}


def test_the_reply_names_what_else_of_the_stage_runs(world):
    pull, _ = built(world, world.azp, ["Windows", "Linux x64"])
    assert "this also runs `Linux x64`" in world.say(pull, AUTHOR, "@bot run ci [Windows]").body


def test_a_pipeline_with_no_stages(world):
    world.azp.stages = [Stage("", ["a", "b"])]
    pull, build = built(world, world.azp, ["b"])
    reply = world.say(pull, AUTHOR, "@bot retry")
    build.finish()
    world.wait(31)
    assert rows(reply)["b"].startswith("✅") and (build.executions("a"), build.executions("b")) == (1, 2)


def test_a_flake_is_not_retried_where_that_would_retry_a_real_failure(world):
    world.configure(CONFIG + "retries: {automatic: 1}")
    pull, build = built(world, world.azp, None)
    build.job("Windows").finish("failed", log=OUTAGE)
    build.finish(["Linux x64"], log=LOG)
    world.wait(62)
    assert not writes(world) and "would also retry Linux x64" in bot_comments(pull)[-1].body


def test_a_new_build_needs_approval_and_takes_just_the_approved_commit(world):
    pull, _ = built(world, world.azp)
    approved = pull.head
    assert "held until" in world.say(pull, AUTHOR, "@bot run ci [azp]").body
    world.azure.intercept = lambda method, path, when: (method, when) == ("POST", "before") and pull.push()
    world.say(pull, MAINTAINER, "@bot ok to test")
    assert [build.head for build in world.azp.builds] == [approved, approved] and pull.head != approved


def test_a_cancelled_build_is_retried_only_with_approval(world):
    pull, build = built(world, world.azp, None)
    build.cancel("ann")
    assert "held until" in world.say(pull, AUTHOR, "@bot retry").body
    world.say(pull, MAINTAINER, "@bot ok to test")
    assert build.unfinished and len(world.azp.builds) == 1


def test_a_cancelled_build_is_not_revived_through_a_job_that_passed_or_a_retry_that_waited(world):
    pull, build = built(world, world.azp, None)
    build.job("Windows").finish("failed")
    build.job("Nightly").finish()
    world.say(pull, MAINTAINER, "@bot retry")
    build.cancel("ann")
    world.wait(31)
    assert "held until" in world.say(pull, AUTHOR, "@bot run ci [Nightly]").body and not writes(world)


def test_cancelling_a_job_stops_only_its_stage(world):
    pull, build = built(world, world.azp, None)
    assert "can only cancel a whole stage" in world.say(pull, AUTHOR, "@bot cancel [Windows]").body
    assert (build.job("Linux x64").result, build.job("Style").state) == ("canceled", "inProgress")


def test_a_sign_in_page_means_a_bad_token(world):
    pull, _ = built(world, world.azp, ["Windows"])
    world.azure.token = "another"
    reply = world.say(pull, MAINTAINER, "@bot run ci [azp, Windows]")
    assert "its token is wrong or has expired" in rows(reply)["azp"] and "I don't know the steps of `azp`" in reply.body
    assert summary_of(world, pull)[0] != "success"


def test_a_template_parameter_that_the_pipeline_lacks_is_named(world):
    world.configure("jobs: {azp: {azure: 42, args: {size: {}}}}")
    assert "size" in rows(world.say(world.open(), MAINTAINER, "@bot run ci [azp] size=l"))["azp"].partition("·")[0]


def test_it_pauses_when_azure_asks_for_that(world):
    pull, build = built(world, world.azp, ["Windows"])
    world.azure.fail("PATCH", "builds", 429, headers={"Retry-After": "20"})
    assert "allows no more calls" in world.say(pull, AUTHOR, "@bot retry").body
    world.wait(25)
    assert build.executions("Windows") == 2


def test_its_own_checks_are_not_another_services(world):
    world.configure(CONFIG.replace("true", "{optional: [Style]}") + "labels: {status: true}")
    assert built(world, world.azp, ["Style"])[0].labels == ["pr-awaiting-review"]


@pytest.mark.parametrize(("end", "verdict"), [("lose_agent", "infrastructure"), slow("time_out", "timed out")])
def test_a_lost_machine_and_a_timeout_get_a_verdict(world, end, verdict):
    pull, build = built(world, world.azp, None)
    getattr(build.job("Windows"), end)()
    build.finish()
    assert f"Windows: {verdict}" in world.say(pull, STRANGER, "@bot why").body


@pytest.mark.slow
def test_a_stage_that_awaits_approval_says_so_and_is_seldom_polled(world):
    deploy = Stage("Deploy", ["Staging"], after=["Build"], needs_approval=True)
    world.azp.stages = [Stage("Build", ["Linux"]), deploy, Stage("Smoke", ["Ping"], after=["Deploy"])]
    pull = world.open()
    reply, build = world.say(pull, MAINTAINER, "@bot run ci [azp]"), world.azp.builds[-1]
    build.finish()
    world.wait(40)
    assert summary_of(world, pull) == ("pending", "A person must approve a stage of azp in Azure Pipelines")
    assert "a person must approve a stage" in rows(reply)["azp"]
    world.azure.calls.clear()
    world.wait(900)
    assert len(world.azure.calls) <= 12
    build.stages[1].approve()
    build.finish()
    assert summary_of(world, pull)[0] == "success" and rows(reply)["azp"].startswith("✅")


@pytest.mark.slow
def test_a_large_timeline_may_take_longer_than_other_answers(world):
    world.azp.stages, world.azp.checks = [Stage("Build", [f"Job {number}" for number in range(900)])], False
    pull, _ = built(world, world.azp, ["Job 7"])
    world.azure.intercept = lambda method, path, when: world.azure.pause(
        4 * (path.endswith("timeline") and when == "before")
    )
    assert "test_shutdown" in world.say(pull, STRANGER, "@bot why [Job 7]").body
