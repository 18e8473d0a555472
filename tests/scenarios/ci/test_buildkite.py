"""What is particular to Buildkite."""

import pytest

from bot.sandbox.buildkite import Step
from tests.marks import slow
from tests.systems import LOG, OUTAGE, built
from tests.world import AUTHOR, MAINTAINER, STRANGER, reply_to, rows, summary_of

CONFIG = "greeting: false\nsummary: true\njobs: {kite: {buildkite: ci}}\n"
STEPS = [
    ":docker: :hammer: Build",
    Step("wait", kind="waiter"),
    ":pytest: Unit tests",
    Step("Lint", soft_fail=True),
    Step("Docs", excluded=True),
    Step("test:e2e:fast", parallelism=2),
]


@pytest.fixture
def world(new_world):
    world = new_world()
    world.configure(CONFIG)
    world.kite = world.buildkite.pipeline("ci", world.repo, STEPS, statuses=True)
    return world


def test_steps_are_jobs_and_neither_a_soft_failure_nor_a_broken_step_blocks(world):
    pull, _ = built(world, world.kite, ["Lint"])
    shown = rows(world.say(pull, STRANGER, "@bot status"))
    assert list(shown) == ["Lint", "kite", "Build", "Unit tests", "test:e2e:fast (1)", "test:e2e:fast (2)", "Docs"]
    assert "allowed failure" in shown["Lint"] and "skipped" in shown["Docs"]
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.parametrize(
    "command", [slow("retry"), "run ci [kite / Unit tests]", slow("retry [kite]"), "retry [buildkite/ci]"]
)
def test_one_failed_step_is_retried_while_the_build_runs_and_its_status_wakes_the_reply(world, command):
    pull, build = built(world, world.kite, None)
    build.job("Build").finish()
    build.job("Unit tests").finish("failed")
    assert summary_of(world, pull) == ("failure", "Unit tests: failed")
    reply = world.say(pull, AUTHOR, f"@bot {command}")
    assert list(rows(reply)) == ["Unit tests"] and build.executions("Unit tests") == 2
    build.finish()
    world.wait(4)
    assert rows(reply)["Unit tests"].startswith("✅") and len(world.kite.builds) == 1


def test_all_that_failed_is_one_call(world):
    pull, build = built(world, world.kite, ["Unit tests", "test:e2e:fast"])
    reply = world.say(pull, AUTHOR, "@bot retry")
    build.finish()
    world.wait(31)
    assert [call.path.rpartition("/")[2] for call in world.buildkite.calls if call.method != "GET"] == [
        "retry_failed_jobs"
    ]
    assert [state[0] for state in rows(reply).values()] == ["✅"] * 3


def test_a_step_that_passed_is_not_retried_and_the_reply_says_what_to_ask_for(world):
    pull, _ = built(world, world.kite)
    assert "for a new build, ask for `kite`" in world.say(pull, AUTHOR, "@bot run ci [Build]").body


def test_an_optional_step_blocks_nothing_unless_it_kept_others_from_running(world):
    world.configure(CONFIG.replace("true", "{optional: [Build, Unit tests]}"))
    assert summary_of(world, built(world, world.kite, ["Unit tests"])[0])[0] == "success"
    assert summary_of(world, built(world, world.kite, ["Build"])[0])[0] == "failure"


@pytest.mark.parametrize("seconds", [62, slow(3600)])
def test_a_blocked_build_is_pending_and_still_polled(world, seconds):
    world.kite.steps = [Step("Unit tests"), Step("Go on?", kind="manual"), Step("GPU")]
    world.kite.statuses, world.kite.publish_blocked_as_pending = False, True
    pull, build = built(world, world.kite)
    world.wait(seconds)
    assert summary_of(world, pull) == ("pending", "A person must unblock kite")
    build.unblock()
    build.finish()
    world.wait(31)
    assert summary_of(world, pull)[0] == "success"


def test_a_new_build_of_a_fork_needs_approval_and_says_whose_branch_it_is(world):
    world.configure(CONFIG + "allow: {author: run}")
    pull = world.open(branch="main")
    assert "held until" in world.say(pull, AUTHOR, "@bot run ci [kite]").body and not world.kite.builds
    world.say(pull, MAINTAINER, "@bot ok to test")
    (build,) = world.kite.builds
    assert (build.commit, build.branch, build.pull_id) == (pull.head, "author:main", "1") and build.meta_data[
        "runci-id"
    ]
    assert build.order.pull_request["repository"].endswith("/author/widget.git")


def test_in_place_of_a_new_build_an_outsider_gets_the_failed_steps(world):
    pull, _ = built(world, world.kite, ["Unit tests"])
    reply = world.say(pull, AUTHOR, "@bot run ci [kite]")
    assert list(rows(reply)) == ["Unit tests"] and "take its failed steps instead" in reply.body


def test_a_cancelled_build_is_rebuilt_once_that_is_approved(world):
    pull, build = built(world, world.kite, None)
    build.cancel("ann")
    reply = world.say(pull, AUTHOR, "@bot retry")
    assert "held until" in rows(reply)["kite"] and "no step of a cancelled build" in reply.body
    world.buildkite.fail("PUT", "rebuild", 502, when="after")
    world.say(pull, MAINTAINER, "@bot ok to test")
    world.wait(62)
    assert [listed.rebuilt_from for listed in world.kite.builds] == [None, build]


def test_cancelling_a_step_stops_its_build_and_says_so(world):
    pull, build = built(world, world.kite, None)
    reply = world.say(pull, AUTHOR, "@bot cancel [Build]")
    assert build.state == "canceled" and "can only cancel a whole build" in reply.body
    assert sum(call.method == "PUT" for call in world.buildkite.calls) == 1


def test_a_build_of_the_repositorys_own_branch_counts_and_one_of_a_namesake_does_not(world):
    own, fork = world.open(author=MAINTAINER, fork=False, branch="topic"), world.open(branch="topic")
    world.push(fork, sha=own.head)
    world.kite.build_branch("topic").finish(["Build"])
    assert "Build" in rows(world.say(own, STRANGER, "@bot status"))
    # The fork has only the commit status, which GitHub shows on every pull request of that commit.
    assert list(rows(world.say(fork, STRANGER, "@bot status"))) == ["buildkite/ci", "kite"]


def test_a_branchs_build_is_neither_retried_unasked_nor_hidden_by_one_that_does_not_count(world):
    world.configure(CONFIG.replace("ci}", "ci, args: {note: {}}}") + "retries: {automatic: 1}")
    pull = world.open(author=STRANGER, fork=False, branch="release")
    build = world.kite.build_branch("release")
    build.finish(["Unit tests"], log=OUTAGE)
    world.wait(62)
    world.say(pull, MAINTAINER, "@bot run ci [kite] note=a")
    assert build.executions("Unit tests") == 1 and summary_of(world, pull)[0] == "failure"


@pytest.mark.parametrize("trouble", ["404", "not_run"])
def test_neither_a_lost_pipeline_nor_a_build_that_never_ran_replaces_a_failure(world, trouble):
    pull, _ = built(world, world.kite, ["Unit tests"])
    if trouble == "404":
        world.buildkite.pipelines.clear()
    else:
        later = world.kite.build_pull(pull)
        later.state, later.jobs = "not_run", []
    world.wait(120)
    assert summary_of(world, pull)[0] != "success"


@pytest.mark.slow
@pytest.mark.parametrize("shown", ["passed", "failed"])
def test_a_blocked_build_holds_up_neither_a_new_one_nor_the_guard(world, shown):
    world.kite.publish_blocked_as_pending = True
    world.configure(CONFIG + "guard: true")
    world.kite.steps = [Step("Unit tests"), Step("Go on?", kind="manual")]
    pull, build = built(world, world.kite)
    build.state = shown
    world.wait(31)
    assert summary_of(world, pull)[0] == "pending"
    reply = world.say(pull, MAINTAINER, "@bot run ci [kite]")
    world.kite.builds[1].finish()
    world.wait(31)
    world.push(pull)
    world.wait(600)
    assert "couldn't cancel it" in reply.body and sum(call.method == "PUT" for call in world.buildkite.calls) == 1


def test_a_build_for_another_base_is_not_rebuilt(world):
    pull, build = built(world, world.kite, None)
    build.cancel("ann")
    pull.retarget("release")
    world.say(pull, MAINTAINER, "@bot run ci [kite]")
    assert world.kite.builds[1].order.pull_request["base"] == "release"


@pytest.mark.slow
def test_only_the_tail_of_a_log_is_read(world):
    pull, build = built(world, world.kite, None)
    build.job("Build").finish("failed", log=("x" * 99 + "\n") * 50_000 + LOG)
    reply = world.say(pull, STRANGER, "@bot why")
    assert "test_shutdown" in reply.body and "_bk" not in reply.body
    assert {call.status for call in world.buildkite.calls if call.path.endswith("/log")} == {206}


def test_its_own_status_is_not_another_services(world):
    world.configure(CONFIG.replace("true", "{optional: [Unit tests]}") + "labels: {status: true}")
    pull, _ = built(world, world.kite, ["Unit tests"])
    assert pull.statuses["buildkite/ci"].state == "failure" and pull.labels == ["pr-awaiting-review"]


def test_a_429_holds_a_command_and_loses_nothing(world):
    pull, build = built(world, world.kite, ["Unit tests"])
    world.buildkite.fail("PUT", "retry", 429, headers={"RateLimit-User-Reset": "40"})
    assert "allows no more calls" in world.say(pull, AUTHOR, "@bot retry").body
    calls = len(world.buildkite.calls)
    world.wait(39)
    assert len(world.buildkite.calls) == calls
    world.wait(5)
    assert build.executions("Unit tests") == 2


@pytest.mark.parametrize(("failures", "started"), [(5, True), (None, False)])
def test_a_command_for_its_steps_outlasts_a_short_outage_and_is_told_of_a_long_one(world, failures, started):
    world.configure(CONFIG.replace("true", "false"))
    pull, build = built(world, world.kite, ["Unit tests"])
    world.buildkite.fail("GET", "builds", 503, times=failures)
    comment = world.write(pull, AUTHOR, "@bot retry [kite]")
    world.wait(10)
    assert build.executions("Unit tests") == 1 + started
    assert ("I can't tell whether these failed" in reply_to(comment).body) != started


def test_a_pipeline_that_is_named_beside_failed_gets_a_new_build(world):
    pull, _ = built(world, world.kite, ["Unit tests"])
    assert list(rows(world.say(pull, MAINTAINER, "@bot run ci [failed, kite]"))) == ["kite"]
