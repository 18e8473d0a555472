"""The calls that a push is spared, and the cases in which they must still be made."""

import pytest

from tests import busy
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows, summary_of


@pytest.fixture
def world(new_world):
    world = new_world(app=True)
    busy.set_up(world.repo, jobs=10, workflows=5)  # job-0 and job-5 are in "CI 0"
    return world


def running(world):
    pull = world.open(body=busy.BODY)
    world.wait(10)
    world.gh.calls.clear()
    return pull


def reads(world, ending):
    return [call for call in world.gh.calls if call.path.endswith(ending) and call.status != 304]


def end_one_by_one(world, pull, failed=()):
    for run in pull.runs:
        run.finish(failed)
        world.wait(5)


@pytest.mark.slow
@pytest.mark.parametrize(("failed", "state"), [([], "success"), (["job-0"], "failure")])
def test_no_run_is_listed_by_itself(world, failed, state):
    pull = running(world)
    end_one_by_one(world, pull, failed)
    assert summary_of(world, pull)[0] == state
    assert (len(reads(world, "/jobs")), len(reads(world, "/check-runs"))) == (0, 1)
    assert len(rows(bot_comments(pull)[0])) >= 10 and len(world.record.jobs()) == 10


@pytest.mark.slow
@pytest.mark.parametrize("can_read_checks", [True, False])
def test_a_required_job_that_was_skipped_unheard_still_blocks(world, can_read_checks):
    world.configure("summary: {required: job-*}")
    world.repo.workflows["ci-0.yml"].skips = {"job-5"}
    world.shuffle = lambda hooks: [hook for hook in hooks if "'job-5'" not in str(hook.payload)]
    if not can_read_checks:
        world.gh.fail("GET", "check-runs", 403, times=None, message="Resource not accessible by integration")
    pull = running(world)
    end_one_by_one(world, pull)
    assert summary_of(world, pull)[1].startswith("job-5: skipped")


@pytest.mark.slow
def test_a_job_that_a_second_run_skips_unheard_keeps_its_failure(world):
    world.configure("summary: true")
    world.repo.workflow("Again", "again.yml", ["quick", "slow"], on=["pull_request", "labeled"])
    pull = world.open(failed=["slow"])
    world.wait(70)
    world.repo.workflows["again.yml"].skips = {"slow"}
    world.shuffle = lambda hooks: [hook for hook in hooks if "'slow'" not in str(hook.payload)]
    pull.add_label(MAINTAINER, "bug")
    world.wait(5)
    pull.finish()
    assert summary_of(world, pull) == ("failure", "slow: failed")


def test_a_failure_that_was_never_heard_outlasts_its_run_beside_an_optional_one(world):
    world.configure("summary: {optional: job-0}")
    world.shuffle = lambda hooks: [hook for hook in hooks if "'job-5'" not in str(hook.payload)]
    pull = running(world)
    pull.run("CI 0").finish(failed=["job-0", "job-5"])
    world.wait(5)
    pull.run("CI 0").delete()
    pull.finish()
    assert summary_of(world, pull)[0] == "failure"


def test_a_check_that_a_step_makes_is_no_job(world):
    pull = running(world)
    pull.set_check("Test report", "failure", app="github-actions")
    pull.finish()
    assert summary_of(world, pull)[0] == "success" and "Test report" not in bot_comments(pull)[0].body


@pytest.mark.slow
def test_a_push_reads_no_status_until_its_ci_ends(world):
    pull = busy.green_pull(world)
    world.gh.calls.clear()
    world.push(pull)
    world.wait(100)
    assert not reads(world, "/status") and len(reads(world, "/actions/runs")) == 2
    pull.set_status("coverage", "failure")
    world.wait(4)
    assert pull.labels[-1] == "pr-work-in-progress"


def test_a_green_that_github_took_without_an_answer_is_taken_back(world):
    pull = running(world)
    world.gh.fail("POST", "statuses", 502, when="after")
    pull.finish()
    world.deliver()
    while pull.statuses["runci/summary"].state != "success":
        world.wait(0.5)
    pull.run("CI 0").rerun()
    assert summary_of(world, pull)[0] == "pending"


@pytest.mark.slow
def test_a_status_that_someone_overwrites_is_put_right_within_ten_poll_periods(world):
    pull = running(world)
    pull.set_status("runci/summary", "success")
    world.wait(340)
    assert pull.statuses["runci/summary"].state == "pending"


def test_a_push_back_to_a_green_commit_takes_its_green_back_while_it_runs_again(world):
    pull = world.open(failed=[], body=busy.BODY)
    green = pull.head
    world.push(pull)
    world.clock.now += 2
    pull.source.move(pull.branch, green, AUTHOR)
    assert summary_of(world, pull, green)[0] == "pending"
