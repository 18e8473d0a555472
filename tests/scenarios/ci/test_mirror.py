"""`mirror`: CI runs on a copy of the pull request's head, on a branch of the repository itself."""

import pytest

from tests.marks import slow
from tests.systems import LOG, OUTAGE
from tests.world import AUTHOR, MAINTAINER, STRANGER, rows, summary_of

CONFIG = 'greeting: false\nmirror: "pull-request/{pr}"\nsummary: true\n'
JOBS = ["build", "tests", "nightly"]
FILE = ".github/workflows/pr.yaml"


@pytest.fixture
def world(new_world):
    world = new_world()
    world.repo.workflow("Labeler", "labeler.yml", ["triage"])
    world.repo.workflow("pr", "pr.yaml", JOBS, ["push"], push_branches="pull-request/[0-9]+", skips={"nightly"})
    world.configure(CONFIG)
    return world


def copy(world, pull, sha=None, number=None):
    world.repo.move(f"pull-request/{number or pull.number}", sha or pull.head, "copy-bot[bot]")
    world.settle()
    return world.repo.runs[-1]


@pytest.mark.slow
def test_the_summary_waits_for_the_copy_and_the_author_retries_what_ran(world):
    pull = world.open(failed=[])
    assert summary_of(world, pull) == ("pending", "No run yet of pr: the head has yet to be copied to pull-request/1")
    assert "which I never do" in world.say(pull, MAINTAINER, "@bot ok to test").body
    run = copy(world, pull)
    run.finish(["tests"], log=LOG)
    assert summary_of(world, pull) == ("failure", "tests: failed")
    assert "test_shutdown" in world.say(pull, STRANGER, "@bot why").body
    reply = world.say(pull, AUTHOR, "@bot retry")
    run.finish()
    assert summary_of(world, pull)[0] == "success" and rows(reply)["tests"].startswith("✅")
    (outcome, _) = world.record.outcomes("pr.yaml:tests:0")
    assert (outcome.origin.fork_owner, outcome.origin.pushed_to) == (AUTHOR, "")  # so its flakes aren't trusted
    world.push(pull)
    pull.finish()
    assert summary_of(world, pull)[0] == "pending" and not world.writes("refs")


@pytest.mark.parametrize("whose", ["an earlier commit's", slow("another number's")])
def test_no_other_run_of_a_mirror_counts(world, whose):
    pull = world.open(failed=[])
    old = pull.head
    world.push(pull)
    pull.finish()
    (copy(world, pull, sha=old) if "earlier" in whose else copy(world, pull, number=12)).finish()
    assert summary_of(world, pull)[0] == "pending"
    assert "no such job" in world.say(pull, AUTHOR, "@bot run ci [tests]").body


def test_the_author_starts_nothing_new_since_the_run_has_secrets(world):
    world.configure(CONFIG + "allow: {author: run}")
    pull = world.open(failed=[])
    run = copy(world, pull)
    run.job("build").finish()
    assert "held until a maintainer" in rows(world.say(pull, AUTHOR, "@bot run ci [nightly]"))["nightly"]
    run.cancel(MAINTAINER)
    assert "held until a maintainer" in rows(world.say(pull, AUTHOR, "@bot retry"))["tests"] and run.attempt == 1


@pytest.mark.slow
def test_an_outage_is_retried_and_a_superseded_run_is_cancelled(world):
    world.configure(CONFIG + "guard: true\nretries: {automatic: 1}")
    pull = world.open(failed=[])
    run = copy(world, pull)
    run.finish(["tests"], log=OUTAGE)
    world.wait(10)
    assert run.executions("tests") == 2
    world.push(pull)
    second = copy(world, pull)
    world.push(pull)
    world.wait(70)
    assert run.conclusion == second.conclusion == "cancelled"


FILTERED = "name: pr\non: {push: {branches: [pull-request/*], paths: [cpp/**]}}\njobs: {a: {}}"


@pytest.mark.parametrize(("file", "state"), [("README.md", "success"), slow("cpp/a.cu", "pending")])
def test_a_path_filter_is_waited_for_until_the_copy_and_then_goes_by_the_whole_pull_request(world, file, state):
    world.repo.write_file(FILE, FILTERED)
    world.repo.workflows["pr.yaml"].on.clear()
    pull = world.open(failed=[], files=[file])
    assert summary_of(world, pull)[0] == "pending"
    copy(world, pull)
    world.wait(60)
    assert summary_of(world, pull)[0] == state


@pytest.mark.parametrize(
    "text", [FILTERED, slow("name: pr\non: workflow_dispatch\njobs: {a: {}}")], ids=["paths", "on"]
)
def test_a_pull_request_that_stops_the_workflow_from_running_is_named(world, text):
    pull = world.open(failed=[])
    world.repo.workflows["pr.yaml"].on.clear()
    world.push(pull, files=[FILE], contents={FILE: text})
    pull.finish()
    copy(world, pull)
    world.wait(60)
    assert summary_of(world, pull)[1].endswith("This pull request drops pr")


@pytest.mark.slow
def test_a_branch_from_before_the_workflow_waits_too(new_world):
    world = new_world()
    world.repo.workflow("Labeler", "labeler.yml", ["triage"])
    world.repo.push("old")
    world.repo.workflow("pr", "pr.yaml", JOBS, ["push"], push_branches="pull-request/[0-9]+")
    world.configure(CONFIG)
    assert summary_of(world, world.open(failed=[], fork=False, branch="old"))[0] == "pending"


@pytest.mark.slow
def test_a_mirrors_results_go_with_the_key(world):
    pull = world.open(failed=[])
    copy(world, pull).finish(["tests"])
    assert summary_of(world, pull)[0] == "failure"
    world.configure("summary: true")
    assert list(rows(world.say(pull, STRANGER, "@bot status"))) == ["triage"]
    world.configure("mirror: copy/{pr}")
    assert "copied to `copy/1`" in world.say(pull, STRANGER, "@bot status").body
