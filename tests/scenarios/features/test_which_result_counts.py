"""Which result counts, where a commit has several runs, attempts or bases."""

import pytest

from bot.sandbox.github.actions import Run, Trigger
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows, summary_of

CONFIG = "summary: true\nlabels: {status: true}\n"


def relabelled(world, jobs=("setup", "unit", "docs"), config="summary: true"):
    """Add a workflow that any label starts again. `start_again` does that, and skips every job but `setup`."""
    world.configure(config)
    needs = {job: ["setup"] for job in jobs[1:]}
    return world.repo.workflow("CI", "ci.yml", jobs, on=["pull_request", "labeled"], needs=needs)


def start_again(world, pull, workflow, label="docs"):
    workflow.skips = set(workflow.jobs[1:])
    world.clock.now += 5
    pull.add_label(MAINTAINER, label)
    pull.runs[-1].finish()
    workflow.skips = set()


def test_a_skip_never_replaces_a_failure_and_run_ci_goes_back_to_it(unruly):
    workflow = relabelled(unruly)
    pull = unruly.open(failed=["unit"])
    first = pull.run("CI")
    for label in ("one", "two"):
        start_again(unruly, pull, workflow, label)
    assert summary_of(unruly, pull) == ("failure", "unit: failed")
    assert "failed" in rows(unruly.say(pull, AUTHOR, "@bot status"))["unit"]
    assert list(rows(unruly.say(pull, AUTHOR, "@bot why"))) == ["unit"]
    reply = unruly.say(pull, AUTHOR, "@bot run ci")
    assert [first.executions(job) for job in workflow.jobs] == [1, 2, 1]
    assert summary_of(unruly, pull)[0] == "pending"
    first.finish()
    assert summary_of(unruly, pull)[0] == "success"
    assert "passed" in rows(reply)["unit"]


def test_a_skip_never_replaces_a_pass(world):
    workflow = relabelled(world, config="summary: {required: unit}")
    pull = world.open(failed=[])
    start_again(world, pull, workflow)
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.parametrize(
    ("line", "where"),
    [
        ("test", "run"),
        slow("test", "attempt"),
        slow("test (${{ matrix.os }})", "run"),
        ("test (${{ matrix.os }})", "attempt"),
    ],
)
def test_a_skipped_matrix_does_not_replace_its_legs(world, line, where):
    workflow = relabelled(world, ["setup", "test (a)", "test (b)"])
    pull = world.open(failed=["test (b)"])
    workflow.jobs, workflow.needs, workflow.skips = ["setup", line], {line: ["setup"]}, {line}
    world.clock.now += 5
    pull.add_label(MAINTAINER, "docs") if where == "run" else pull.run("CI").rerun()
    pull.finish()
    assert summary_of(world, pull) == ("failure", "test (b): failed")


def test_a_skip_in_a_later_attempt_is_no_pass(world):
    workflow = relabelled(world)
    pull = world.open(failed=["unit"])
    workflow.skips = {"unit"}
    pull.run("CI").rerun()
    pull.finish()
    assert summary_of(world, pull) == ("failure", "unit: failed")


def test_an_older_run_that_is_still_going_is_waited_for(world):
    workflow = relabelled(world)
    pull = world.open()
    first = pull.run("CI")
    start_again(world, pull, workflow)
    assert summary_of(world, pull)[0] == "pending"
    first.finish(failed=["unit"])
    assert summary_of(world, pull)[0] == "failure"


def test_a_rerun_of_an_older_run_is_the_latest_result(world):
    relabelled(world)
    pull = world.open(failed=[])
    first = pull.run("CI")
    world.clock.now += 100
    pull.add_label(MAINTAINER, "docs")
    pull.finish()
    world.clock.now += 100
    first.rerun(jobs=["unit"])
    first.finish(failed=["unit"])
    assert summary_of(world, pull) == ("failure", "unit: failed")


def test_a_job_that_a_cancel_kept_from_being_reached_may_still_be_skipped(world):
    world.configure("summary: true")
    world.repo.workflow("CI", "ci.yml", ["build", "deploy"], needs={"deploy": ["build"]}, skips={"deploy"})
    pull = world.open()
    pull.run("CI").cancel(MAINTAINER)
    assert summary_of(world, pull) == ("failure", "build: cancelled")
    world.say(pull, MAINTAINER, "@bot run ci")
    pull.finish()
    assert summary_of(world, pull)[0] == "success"


def test_a_label_job_is_not_turned_green_by_another_labels_run(world):
    world.configure("summary: true\njobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}")
    workflow = world.repo.workflow("GPU", "gpu.yml", ["setup", "cuda"], on=["labeled"], needs={"cuda": ["setup"]})
    pull = world.open(failed=[])
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    pull.finish(failed=["cuda"])
    world.settle()
    start_again(world, pull, workflow)
    assert summary_of(world, pull) == ("failure", "gpu: failed")


def test_a_run_that_fails_between_its_jobs_is_red(world):
    world.configure("summary: true")
    pull = world.open(failed=[])
    pull.run("CI").conclusion = "failure"  # as when the next job's matrix can't be evaluated
    world.wait(40)
    assert summary_of(world, pull) == ("failure", "CI: failed")
    world.say(pull, AUTHOR, "@bot run ci")
    assert pull.run("CI").attempt == 2


def test_blocking_jobs_behind_an_optional_one_are_waited_for(world):
    world.configure("summary: {optional: setup}")
    world.repo.workflow("Tests", "tests.yml", ["setup", "unit"], needs={"unit": ["setup"]})
    pull = world.open()
    pull.run("CI").finish()
    assert summary_of(world, pull)[0] == "pending"
    pull.finish(failed=["setup"])
    assert summary_of(world, pull) == ("failure", "unit: skipped, since setup didn't pass")


@pytest.mark.slow
@pytest.mark.parametrize("lost", [False, True], ids=["heard", "webhook lost"])
def test_another_base_needs_new_runs(world, lost):
    world.configure(CONFIG)
    pull = world.open(failed=[])
    assert summary_of(world, pull)[0] == "success"
    pull.retarget("release")
    if lost:
        world.gh.outbox.clear()
        world.wait(130)
    state, description = summary_of(world, pull)
    assert state == "pending" and "release" in description and "close and reopen" in description
    assert pull.labels == ["pr-awaiting-testing"]
    assert "on the old base" in rows(world.say(pull, AUTHOR, "@bot status"))["lint"]
    assert "close and reopen" in world.say(pull, AUTHOR, "@bot run ci [all]").body
    pull.finish()
    assert summary_of(world, pull)[0] == "pending"
    pull.close()
    pull.reopen()
    pull.finish()
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.parametrize(("order", "state"), [(("retarget", "push"), "success"), (("push", "retarget"), "pending")])
def test_a_push_and_another_base_that_are_noticed_together(world, order, state):
    world.configure(CONFIG)
    pull = world.open(failed=[])
    for step in order:
        world.clock.now += 5
        pull.push() if step == "push" else pull.retarget("release")
    world.clock.now += 5
    pull.comment(AUTHOR, "This moves the time of the last update")
    pull.finish()
    assert summary_of(world, pull)[0] == state


def test_a_workflow_that_does_not_run_for_the_new_base_is_not_waited_for(world):
    world.configure(CONFIG)
    only_main = world.repo.workflow("Main", "main.yml", ["size"])
    world.repo.write_file(only_main.path, "on: {pull_request: {branches: [main]}}\njobs: {size: {}}")
    pull = world.open(failed=[])
    only_main.on = set()
    world.clock.now += 5
    pull.retarget("release")
    pull.close()
    pull.reopen()
    pull.finish()
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.slow
def test_a_held_job_keeps_its_row_though_it_was_cancelled_on_a_base_that_no_longer_counts(world):
    world.configure(CONFIG)
    legs = ["size (a)", "size (b)"]
    only_main = world.repo.workflow("Main", "main.yml", [*legs, "slow"], fail_fast=legs)
    world.repo.write_file(only_main.path, "on: {pull_request: {branches: [main]}}\njobs: {size: {}, slow: {}}")
    pull = world.open()
    pull.job("size (a)").finish("timed_out")  # in a cancelled run, only a timeout is blamed for the other legs
    world.say(pull, MAINTAINER, "@bot cancel [slow]")
    pull.finish()
    assert "held until" in world.say(pull, AUTHOR, "@bot run ci [size (b)]").body
    world.clock.now += 5
    pull.retarget("release")
    world.wait(5)
    assert "held until" in rows(bot_comments(pull)[0])["size (b)"]


@pytest.mark.parametrize(("stop", "state"), [("supersede", "success"), ("cancel", "failure")])
def test_a_push_run_that_gives_way_to_the_pull_requests_own(world, stop, state):
    world.configure("summary: {required: unit}\nlabels: {status: true}")
    world.repo.workflow("CI", "ci.yml", ["unit"], on=["push", "pull_request"])
    pull = world.open(author=MAINTAINER, fork=False)
    getattr(pull.run("CI", "push"), stop)()
    pull.run("CI", "pull_request").finish()
    assert summary_of(world, pull)[0] == state
    assert (pull.labels == ["pr-awaiting-review"]) == (state == "success")
    assert ("Nothing has failed" in world.say(pull, MAINTAINER, "@bot run ci").body) == (state == "success")


def test_a_workflow_with_a_run_name_is_known_by_its_name(world):
    world.configure("summary: {required: [Tests, Tests / unit]}")
    world.repo.workflow("Tests", "tests.yml", ["unit"], run_name="Testing a change by @author")
    pull = world.open(failed=["unit"])
    assert list(rows(world.say(pull, AUTHOR, "@bot run ci [Tests]"))) == ["unit"]
    pull.finish()
    assert summary_of(world, pull)[0] == "success"
    assert {outcome.title for outcome in world.record.outcomes("tests.yml:unit:0")} == {"Tests / unit"}


@pytest.mark.parametrize("name", ["CodeQL", "Analyze (python)"])
def test_the_default_setup_of_codeql_counts(world, name):
    world.configure(f"summary: {{required: ['{name}']}}")
    world.repo.workflow("CodeQL", "codeql", ["Analyze (python)"], on=["dynamic"])
    world.repo.workflow("Copilot code review", "copilot-pull-request-reviewer", ["Agent"], on=["dynamic"])
    pull = world.open()
    pull.run("CI").finish()
    other = Trigger("dynamic", AUTHOR, world.repo, "refs/pull/99/head", pull.head, "PR #99")
    assert summary_of(world, pull)[0] == "pending"
    pull.run("CodeQL").finish()
    Run(world.repo, world.repo.workflows["codeql"], other).finish(failed=["Analyze (python)"])
    assert summary_of(world, pull)[0] == "success"


def test_a_pull_request_of_another_repository_does_not_take_the_run(world):
    world.configure("summary: true")
    pull = world.open()
    pull.run("CI").foreign_pulls = [77]
    pull.finish(failed=["lint"])
    assert summary_of(world, pull) == ("failure", "lint: failed")


@pytest.mark.parametrize(("conclusion", "state"), [("success", "success"), ("failure", "failure")])
def test_a_job_that_stays_in_progress_has_ended_with_its_run(world, conclusion, state):
    world.configure("summary: true")
    pull = world.open()
    pull.job("lint").get_stuck(conclusion)
    pull.finish()
    assert summary_of(world, pull)[0] == state
    world.say(pull, AUTHOR, "@bot run ci [lint]")
    assert pull.run("CI").executions("lint") == 2
    pull.finish()
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.parametrize("lost", [False, True], ids=["heard", "webhook lost"])
def test_a_rerun_that_stays_in_progress_ends_its_reply(world, lost):
    pull = world.open(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci")
    pull.job("lint").get_stuck("success")
    if lost:
        world.gh.outbox.clear()
        world.say(pull, AUTHOR, "@bot status")
    world.wait(35)
    assert "passed" in rows(reply)["lint"]


@pytest.mark.slow
def test_a_time_limit_is_no_cancel(world):
    world.configure("summary: true\nretries: {automatic: 1}")
    pull = world.open()
    log = "##[group]Run pytest\n##[endgroup]\ntest_a.py::test_quick PASSED\ntest_a.py::test_hangs \n"
    pull.job("lint").time_out(30, log)
    pull.finish()
    assert summary_of(world, pull) == ("failure", "lint: timed out")
    why = world.say(pull, AUTHOR, "@bot why")
    assert rows(why) == {"lint": "❌ timed out after 30 min"} and "test_hangs" in why.body
    reply = world.say(pull, AUTHOR, "@bot run ci")
    pull.job("lint").time_out(30, log)
    world.wait(10)
    assert rows(reply)["lint"].startswith("❌ timed out") and "test_hangs" in reply.body
    assert not any("Automatic" in comment.body for comment in bot_comments(pull))


def test_a_label_job_that_hits_a_time_limit(world):
    world.configure("jobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}")
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=["labeled"], label="ci/gpu")
    pull = world.open(failed=[])
    reply = world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    pull.job("cuda").time_out(30, "Copying the model\n")
    world.wait(35)
    assert "timed out" in rows(reply)["gpu"] and "Copying the model" in reply.body
