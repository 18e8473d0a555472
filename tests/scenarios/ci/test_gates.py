"""Jobs that depend on each other: gates, `fail-fast` and `continue-on-error`."""

import pytest

from tests.world import AUTHOR, MAINTAINER, bot_comments, rows, summary_of

NETWORK = "fatal: unable to access 'https://example.org/dep.git/': Could not resolve host: example.org\n"
COMPILE = "src/widget.cc:88:10: error: 'old_name' was not declared in this scope\n"
LOST = "##[error]The runner has received a shutdown signal.\n"
GATE_LOG = "Error: Some of the required jobs did not succeed\n##[error]Process completed with exit code 1.\n"
SHARDS = [f"shard ({n})" for n in range(1, 5)]
LEGS = [f"test ({n})" for n in range(16)]
RETRYING = "summary: true\nretries: {automatic: 2}"


def gated(world, config=RETRYING, jobs=SHARDS, **behaviour):
    world.configure(config)
    needs = {"gate": jobs}
    return world.repo.workflow("CI", "ci.yml", ["lint", *jobs, "gate"], needs=needs, gates=["gate"], **behaviour)


def fail(pull, names, log):
    for name in names:
        pull.job(name).finish("failure", log=log)
    pull.finish(log=GATE_LOG)


def test_shards_and_their_gate_are_retried_in_one_call(unruly):
    gated(unruly)
    pull = unruly.open()
    fail(pull, SHARDS[:3], NETWORK)
    unruly.wait(10)
    pull.finish()
    assert summary_of(unruly, pull)[0] == "success"
    assert unruly.writes("rerun") == ["POST actions/runs/N/rerun-failed-jobs"]
    assert list(rows(bot_comments(pull)[-1])) == SHARDS[:3]


def test_naming_the_shards_takes_one_call_too(world):
    gated(world, "")
    pull = world.open(failed=SHARDS[:3])
    world.say(pull, AUTHOR, f"@bot run ci [{', '.join(SHARDS[:3])}]")
    assert world.writes("rerun") == ["POST actions/runs/N/rerun-failed-jobs"]


@pytest.mark.slow
def test_a_gate_is_never_a_flake_or_a_cause(world):
    gated(world)
    earlier = world.open(author=MAINTAINER)
    fail(earlier, SHARDS[:1], NETWORK)
    world.wait(10)
    earlier.finish()
    world.wait(10)
    pull = world.open()
    fail(pull, SHARDS[:2], COMPILE)
    assert summary_of(world, pull) == ("failure", "shard (1): failed")
    assert pull.run("CI").attempt == 1
    for command in ("why", "why [gate]"):
        why = world.say(pull, AUTHOR, f"@bot {command}")
        assert list(rows(why)) == [*SHARDS[:2], "gate"]
        assert "old_name" in why.body and "flaky" not in why.body and "required jobs" not in why.body
    assert [outcome.result for outcome in world.record.outcomes("ci.yml:gate:0")] == ["passed"]


def test_a_gate_that_fails_by_itself_is_explained_like_any_job(world):
    gated(world)
    pull = world.open()
    pull.finish(failed=["gate"], log=COMPILE)
    assert "old_name" in world.say(pull, AUTHOR, "@bot why").body


def test_a_gate_in_a_reusable_workflow_with_named_legs(world):
    legs = ["py / Test on linux", "py / Test on mac"]
    world.configure(RETRYING)
    workflow = world.repo.workflow("CI", "ci.yml", [*legs, "py / ok"], needs={"py / ok": legs}, gates=["py / ok"])
    world.repo.write_file(workflow.path, "on: pull_request\njobs: {py: {uses: ./.github/workflows/py.yml}}")
    called = "jobs:\n  test:\n    name: Test on ${{ matrix.os }}\n  ok:\n    needs: test\n    if: always()\n"
    world.repo.write_file(".github/workflows/py.yml", called)
    pull = world.open()
    fail(pull, legs, NETWORK)
    world.wait(10)
    assert world.writes("rerun") == ["POST actions/runs/N/rerun-failed-jobs"]


@pytest.mark.slow
def test_legs_that_fail_fast_cancelled_come_back_with_the_retry(unruly):
    gated(unruly, jobs=LEGS, fail_fast=LEGS)
    pull = unruly.open()
    fail(pull, LEGS[-1:], LOST)
    unruly.wait(10)
    pull.finish()
    assert summary_of(unruly, pull)[0] == "success"
    assert unruly.writes("rerun") == ["POST actions/runs/N/rerun-failed-jobs"]


@pytest.mark.slow
def test_they_stay_cancelled_beside_a_real_failure(world):
    gated(world, jobs=LEGS, fail_fast=LEGS)
    pull = world.open()
    pull.job("lint").finish("failure", log=COMPILE)
    fail(pull, LEGS[-1:], LOST)
    for _ in range(3):
        world.wait(10)
        pull.finish()
    assert [pull.run("CI").executions(job) for job in ("lint", LEGS[0], LEGS[-1])] == [1, 1, 2]


def test_the_leg_that_failed_is_named_first_and_the_rest_are_one_line(world):
    gated(world, jobs=LEGS, fail_fast=LEGS)
    pull = world.open()
    fail(pull, LEGS[-1:], COMPILE)
    assert summary_of(world, pull) == ("failure", "test (15): failed")
    why = world.say(pull, AUTHOR, "@bot why")
    assert list(rows(why)) == ["test (15)", "gate"]
    for comment in (why, bot_comments(pull)[0]):
        assert "15 cancelled because `test (15)` didn't pass" in comment.body
    assert len([call for call in world.gh.calls if "annotations" in call.path and call.status == 200]) == 1


@pytest.mark.parametrize(("allowed", "meanwhile"), [(["nightly"], "success"), (["test (new)"], "pending")])
def test_an_allowed_failure_blocks_nothing(world, allowed, meanwhile):
    world.configure("summary: {optional: slow}\nlabels: {status: true}")
    world.repo.workflow("CI", "ci.yml", ["nightly", "test (old)", "test (new)", "slow"], may_fail=allowed)
    pull = world.open()
    for name in ("nightly", "test (old)", "test (new)"):
        pull.job(name).finish("failure" if name in allowed else "success")
    assert summary_of(world, pull)[0] == meanwhile
    pull.finish()
    assert summary_of(world, pull)[0] == "success"
    assert pull.labels == ["pr-awaiting-review"]
    assert "allowed failure" in rows(world.say(pull, AUTHOR, "@bot status"))[allowed[0]]
    assert "allowed failure" in world.say(pull, AUTHOR, "@bot why").body
    assert "❌ failed after 1 min (allowed failure) |" in bot_comments(pull)[0].body


def test_unless_it_is_required(world):
    world.configure("summary: {required: nightly}\nlabels: {status: true}")
    world.repo.workflow("CI", "ci.yml", ["nightly", "unit"], may_fail=["nightly"])
    pull = world.open(failed=["nightly"])
    assert summary_of(world, pull) == ("failure", "nightly: failed")
    assert pull.labels == ["pr-work-in-progress"]


def test_an_optional_failure_is_no_work_in_progress(world):
    world.configure("summary: {optional: [lint, codecov/*]}\nlabels: {status: true}")
    pull = world.open(failed=["lint"])
    pull.set_status("codecov/patch", "failure")
    world.wait(10)
    assert pull.labels == ["pr-awaiting-review"]
