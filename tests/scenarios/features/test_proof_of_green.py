"""The summary is green only when all that was expected has passed, and a pull request that is right gets there."""

import pytest

from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, STRANGER, bot_comments, rows, summary_of

PASSED = ("success", "Every blocking job has passed")
CI_FILE = ".github/workflows/ci.yml"


@pytest.fixture
def world(world):
    world.configure("summary: true")
    return world


def labeller(world, **behaviour):
    return world.repo.workflow("Labeller", "label.yml", ["label"], on=["pull_request_target"], **behaviour)


def test_a_conflict_keeps_it_pending_until_ci_has_run(world):
    labeller(world)
    pull = world.open(failed=[], conflicts=True)
    state, description = summary_of(world, pull)
    assert state == "pending" and "CI" in description and "conflict" in description
    assert "conflict" in world.say(pull, AUTHOR, "@bot run ci").body
    assert "conflict" in bot_comments(pull)[0].body
    pull.conflicts = False
    world.push(pull)
    pull.finish()
    assert summary_of(world, pull) == PASSED


def test_skip_ci_is_named_and_a_maintainer_can_override_the_workflow(world):
    labeller(world)
    pull = world.open(failed=[])
    world.push(pull, message="Mend a typo [skip ci]")
    pull.finish()
    state, description = summary_of(world, pull)
    assert state == "pending" and "[skip ci]" in description
    world.say(pull, MAINTAINER, "@bot override [CI] only a typo")
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.parametrize("event", ["pull_request", "push"])
def test_a_workflow_that_starts_late_is_waited_for(world, event):
    world.configure("summary: true\nlabels: {status: true}")
    world.repo.workflow("Late", "late.yml", ["late"], on=[event])
    pull = world.repo.open_pull(AUTHOR, fork=False)
    late = pull.run("Late")
    world.repo.runs_by_sha[pull.head].remove(late)
    world.gh.outbox[:] = [hook for hook in world.gh.outbox if hook.event == "pull_request"]
    pull.finish()
    state, description = summary_of(world, pull)
    assert state == "pending" and "No run yet of Late" in description
    assert pull.labels == ["pr-awaiting-testing"]
    world.repo.runs_by_sha[pull.head].append(late)
    late.finish()
    assert summary_of(world, pull) == PASSED


@pytest.mark.parametrize(
    "behaviour",
    [
        {"state": "disabled_manually"},
        {"opened_only": True},
        {"on": ["labeled"]},
        {"paths": ["docs/*"]},
        {"branches": ["v1"]},
    ],
    ids=str,
)
def test_a_workflow_that_will_not_run_is_not_waited_for(world, behaviour):
    world.repo.workflow("Other", "other.yml", ["other"], **behaviour)
    pull = world.open(failed=[])
    world.push(pull)
    pull.finish()
    assert summary_of(world, pull) == PASSED


@pytest.mark.parametrize("known_to_github", [False, True])
def test_a_workflow_that_came_after_the_head_is_not_waited_for(world, known_to_github):
    if known_to_github:  # as when the pull request that adds it has run it
        world.repo.delete_file(world.repo.workflow("New", "new.yml", ["new"], on=["schedule"]).path)
    pull = world.open()
    world.wait(100)
    world.repo.workflow("New", "new.yml", ["new"])
    pull.finish()
    assert summary_of(world, pull) == PASSED


def test_an_edit_of_a_workflow_that_the_base_has_since_narrowed_is_not_waited_for(world):
    lint = world.repo.workflow("Lint", "lint.yml", ["style"])
    pull = world.open(failed=[])
    world.repo.workflow("Lint", "lint.yml", ["style"], on=["schedule"])
    world.push(pull, contents={lint.path: f"{lint.text()}# a remark"})
    pull.finish()
    assert summary_of(world, pull) == PASSED


def test_a_push_to_a_closed_pull_request_arrives_by_its_reopening(world):
    source = "{name: Nightly, on: {pull_request: {types: [synchronize]}}, jobs: {all: {}}}"
    world.repo.workflow("Nightly", "nightly.yml", ["all"], on=[], source=source)
    pull = world.open(failed=[])
    pull.close()
    world.wait(10)
    pull.push(), pull.reopen(), pull.finish()
    assert summary_of(world, pull) == PASSED


@pytest.mark.parametrize(("rules", "state"), [("true", "success"), ("{required: [unix-cpu]}", "pending")])
def test_a_workflow_that_the_pull_request_deletes_is_named_unless_it_is_required(world, rules, state):
    world.configure(f"summary: {rules}")
    world.repo.workflow("Docs", "docs.yml", ["docs"])
    pull = world.open(failed=[])
    world.push(pull, deletes=[CI_FILE])
    pull.finish()
    shown = summary_of(world, pull)
    assert shown[0] == state and ("drops CI" if state == "success" else "unix-cpu") in shown[1]


@pytest.mark.parametrize(("held", "state"), [(False, "failure"), (True, "pending")])
def test_a_run_that_leaves_githubs_list_still_blocks(world, held, state):
    labeller(world)
    pull = world.open(failed=["lint"], needs_approval=held)
    world.wait(10)
    pull.run("CI").delete()
    assert "no longer has" in world.say(pull, AUTHOR, "@bot status").body
    shown = summary_of(world, pull)
    assert shown[0] == state and "close and reopen" in shown[1]
    for command in ("why [CI]", "run ci [CI]"):
        assert "no longer has" in world.say(pull, MAINTAINER, f"@bot {command}").body
    assert not world.writes("actions")
    pull.needs_approval = False
    pull.close(), pull.reopen(), pull.finish()
    assert summary_of(world, pull) == PASSED


def test_a_pass_outlives_its_run_and_a_deleted_status_is_posted_again(world):
    world.configure("summary: {required: [lint]}")
    pull = world.open(failed=[])
    world.wait(10)
    pull.run("CI").delete()
    world.repo.checks.statuses.clear()
    world.say(pull, AUTHOR, "@bot status")
    assert summary_of(world, pull) == PASSED


def test_deleting_the_newer_run_brings_back_no_older_pass(world):
    pull = world.open(failed=[])
    world.wait(100)
    pull.close(), pull.reopen(), pull.finish(["lint"])
    world.wait(10)
    pull.run("CI").delete()
    world.say(pull, AUTHOR, "@bot status")
    assert summary_of(world, pull)[0] == "failure"


@pytest.mark.parametrize(
    ("file", "on", "folder"),
    [
        ("codeql", "dynamic", "dynamic/github-code-quality"),
        ("scan.yml", "pull_request", "acme/rules/.github/workflows"),
    ],
)
def test_two_workflows_with_one_file_name_both_count(world, file, on, folder):
    world.repo.workflow("Scanning", file, ["analyze"], on=[on])
    world.repo.workflow("Quality", file, ["analyze"], on=[on], folder=folder)
    pull = world.open()
    pull.run("Scanning").finish(["analyze"])
    pull.finish()
    assert summary_of(world, pull) == ("failure", "Scanning / analyze: failed")


def test_a_name_that_fits_two_jobs_does_not_excuse_a_failed_run(world):
    source = """
        name: CI
        on: pull_request
        jobs:
          test: {name: Test}
          next: {name: "Test (${{ matrix.py }})", continue-on-error: true}
    """
    jobs = ["Test (linux)", "Test (3.15)"]
    world.repo.workflow("CI", "ci.yml", jobs, may_fail=jobs[1:], source=source)
    assert summary_of(world, world.open(failed=jobs))[0] == "failure"


def test_a_label_job_whose_workflow_only_checked_for_the_label_has_not_run(world):
    world.configure("summary: {required: [gpu]}\njobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}")
    on, needs = ["pull_request", "labeled"], {"work": ["check"]}
    world.repo.workflow("GPU", "gpu.yml", ["check", "work"], on=on, needs=needs, if_label_is_on={"work": "ci/gpu"})
    pull = world.open(failed=[])
    state, description = summary_of(world, pull)
    assert state == "pending" and "run ci [gpu]" in description
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    pull.finish()
    assert summary_of(world, pull) == PASSED


def twin_of(world, pull, same_branch, **options):
    world.clock.now += 100
    if not same_branch:
        world.repo.fork_of(STRANGER).branches["copy"] = pull.head
    author, branch = (AUTHOR, pull.branch) if same_branch else (STRANGER, "copy")
    return world.open(author=author, branch=branch, **options)


@pytest.mark.parametrize("same_branch", [slow(False), True])
@pytest.mark.parametrize("fails", ["first", "second"])
def test_on_different_bases_the_worse_of_two_pull_requests_counts_until_it_is_closed(world, same_branch, fails):
    first = world.open(failed=["lint"] * (fails == "first"))
    second = twin_of(world, first, same_branch, base="release", failed=["lint"] * (fails == "second"))
    worse = first if fails == "first" else second
    state, description = summary_of(world, first)
    assert state == "failure" and f"close #{worse.number}" in description
    world.clock.now += 1500
    world.settle()
    worse.close()
    assert summary_of(world, first) == PASSED


def test_closing_the_twin_that_passed_leaves_the_failure(world):
    first = world.open(failed=["lint"])
    twin_of(world, first, True, base="release", failed=[]).close()
    assert summary_of(world, first) == ("failure", "lint: failed")


@pytest.mark.slow
def test_a_push_to_a_branch_with_two_pull_requests_needs_both_runs(world):
    first = world.open(failed=[])
    twin_of(world, first, True, base="release", failed=[])
    world.wait(100)
    world.push(first)
    older, newer = first.runs
    newer.finish()
    assert summary_of(world, first)[0] == "pending"
    older.finish(["lint"])
    assert summary_of(world, first)[0] == "failure"


@pytest.mark.parametrize(
    ("twin", "state"),
    [
        ({"needs_approval": True}, "success"),
        ({"failed": ["lint"]}, "failure"),
        ({"failed": ["lint"], "base": "v1"}, "failure"),
    ],
)
def test_an_override_stands_against_a_held_twin_but_not_a_failed_one(world, twin, state):
    first = world.open(failed=["lint"])
    world.say(first, MAINTAINER, "@bot override [lint] it is down")
    twin_of(world, first, False, **twin)
    assert summary_of(world, first)[0] == state


def test_a_base_that_changed_before_the_bot_looked_needs_a_new_run(world):
    pull = world.repo.open_pull(AUTHOR)
    pull.finish()
    world.clock.now += 100
    pull.retarget("release")
    state, description = summary_of(world, pull)
    assert state == "pending" and "new base, release" in description


def test_a_stack_is_filtered_by_its_base_and_a_change_of_that_needs_a_new_run(world):
    world.repo.workflow("Other", "other.yml", ["other"], branches=["lower"])
    pull = world.open(failed=[], base="lower")
    pull.stack_on("main")
    world.push(pull)
    pull.finish()
    assert summary_of(world, pull) == PASSED
    pull.stack_on("release")
    state, description = summary_of(world, pull)
    assert state == "pending" and "new base, release" in description


@pytest.mark.parametrize("leg", ["test (linux)", "test / unit"])
@pytest.mark.parametrize("required", ["the leg", "CI"])
def test_may_skip_can_name_a_leg_of_the_skipped_job(world, leg, required):
    world.configure(f"summary: {{required: ['{required.replace('the leg', leg)}'], may_skip: ['{leg}']}}")
    world.repo.workflow("CI", "ci.yml", ["lint", "test"], skips={"test"})
    assert summary_of(world, world.open(failed=[])) == PASSED


@pytest.mark.parametrize(("by_group", "state"), [(True, "success"), (False, "failure")])
def test_the_newer_of_two_runs_is_no_result_if_its_concurrency_group_cancels_it(world, by_group, state):
    world.repo.workflow("CI", "ci.yml", ["lint"], on=["pull_request", "labeled"])
    pull = world.repo.open_pull(AUTHOR)
    pull.add_label(AUTHOR, "bug")
    older, newer = pull.runs
    newer.supersede() if by_group else newer.cancel(MAINTAINER)
    older.finish()
    assert summary_of(world, pull)[0] == state


@pytest.mark.parametrize("rules", ["true", "{required: [lint]}"])
def test_a_base_that_the_workflow_leaves_out_is_named(world, rules):
    world.configure(f"summary: {rules}")
    world.repo.workflow("CI", "ci.yml", ["lint"], branches=["main"])
    pull = world.open(base="release")
    state, description = summary_of(world, pull)
    assert state == "pending" and "pull requests into release" in description
    for command in ("run ci", "run ci [lint]"):
        assert "pull requests into" in world.say(pull, AUTHOR, f"@bot {command}").body


@pytest.mark.parametrize(("rules", "state"), [("true", "success"), ("{required: [Labeller]}", "failure")])
def test_a_labeller_that_a_policy_blocks_counts_only_if_required(world, rules, state):
    world.configure(f"summary: {rules}")
    labeller(world, forbidden=True)
    pull = world.open(failed=[])
    assert summary_of(world, pull)[0] == state
    for command in ("status", "why", "retry"):
        reply = world.say(pull, MAINTAINER, f"@bot {command}").body
        assert "policy" in reply and "mistake" in reply and "`@bot retry" not in reply
    assert "policy" in bot_comments(pull)[0].body and not world.writes("actions")


def test_status_and_retry_agree_on_a_superseded_push_run(world):
    world.repo.workflow("CI", "ci.yml", ["lint"], on=["pull_request", "push"])
    pull = world.repo.open_pull(MAINTAINER, fork=False)
    pull.run("CI", "push").supersede()
    pull.finish()
    reply = world.say(pull, MAINTAINER, "@bot status")
    assert len(rows(reply)) == 2 and "retry" not in reply.body
    assert "Nothing has failed" in world.say(pull, MAINTAINER, "@bot retry").body


@pytest.mark.parametrize("how", ["reopen", slow("label")])
def test_a_new_run_of_one_twin_does_not_clear_the_others_failure(world, how):
    world.repo.workflow("CI", "ci.yml", ["lint"], on=["pull_request", "labeled"])
    first = world.open(failed=[])
    twin_of(world, first, True, base="release", failed=["lint"])
    assert summary_of(world, first)[0] == "failure"
    world.wait(100)
    (first.close(), first.reopen()) if how == "reopen" else first.add_label(MAINTAINER, "bug")
    first.finish()
    assert summary_of(world, first)[0] == "failure"


def test_nothing_but_a_blocked_run_is_not_green(world):
    world.repo.workflow("CI", "ci.yml", ["lint"], on=["pull_request_target"], forbidden=True)
    pull = world.open()
    world.wait(20)
    assert summary_of(world, pull)[0] != "success"


def test_a_base_that_ci_leaves_out_is_named_beside_a_labeller(world):
    labeller(world)
    world.repo.workflow("CI", "ci.yml", ["lint"], branches=["main"])
    pull = world.open(base="release", failed=[])
    shown, reply = summary_of(world, pull), world.say(pull, AUTHOR, "@bot run ci").body
    assert "release" in shown[1] and "release" in reply, (shown, reply)


def test_joining_a_stack_makes_ci_expected(world):
    labeller(world)
    world.repo.workflow("CI", "ci.yml", ["lint"], branches=["main"])
    pull = world.open(failed=[], base="lower")
    world.wait(20)
    pull.stack_on("main")
    assert summary_of(world, pull)[0] == "pending"


@pytest.mark.slow
def test_a_missing_workflow_that_stops_being_optional_is_waited_for(world):
    world.configure("summary: {optional: [CI]}")
    labeller(world)
    pull = world.open(failed=[])
    world.push(pull, message="x [skip ci]")
    pull.finish()
    assert summary_of(world, pull)[0] == "success"
    world.repo.push(contents={".github/runci.yml": "summary: true"})
    world.wait(300)
    assert summary_of(world, pull)[0] == "pending"


def test_a_deleted_pass_does_not_count_for_a_new_base(world):
    pull = world.open(failed=[])
    world.wait(100)
    pull.run("CI").delete()
    pull.retarget("release")
    assert summary_of(world, pull)[0] == "pending"


def test_a_twins_run_does_not_count_for_a_new_base(world):
    """The second pull request's run tested `release`, and nothing has tested `v1`."""
    first = world.open(failed=[])
    world.wait(100)
    first.retarget("v1")
    twin_of(world, first, True, base="release", failed=[])
    assert summary_of(world, first)[0] == "pending"


def test_a_skipped_job_named_only_by_an_expression_is_no_parent_of_every_name(world):
    world.configure("summary: {required: [CI], may_skip: [docs]}")
    world.repo.workflow("CI", "ci.yml", ["lint", "${{ matrix.name }}"], skips={"${{ matrix.name }}"})
    assert summary_of(world, world.open(failed=[]))[0] == "failure"
