import pytest

from tests.marks import every_delivery
from tests.world import AUTHOR, MAINTAINER, rows


def conclusions(*runs):
    return [run.conclusion for run in runs]


@every_delivery
def test_pushes_cancel_older_commits_and_never_the_newest(unruly):
    unruly.configure("guard: true\njobs: {edge: {jenkins: edge}}")
    pull = unruly.open()
    job = unruly.jenkins.project("edge", unruly.repo).discover(pull)
    runs, builds = [pull.run("CI")], [job.start()]
    for _ in range(2):
        unruly.clock.now += 2
        pull.push()
        runs.append(pull.run("CI"))
        builds.append(job.start())
    job.trigger()
    unruly.wait(120)
    assert conclusions(*runs) == ["cancelled", "cancelled", None]
    assert [build.result for build in builds] == ["ABORTED", "ABORTED", None]
    assert job.queued


def test_a_push_while_runs_are_listed_does_not_cost_the_newest_run(world):
    world.configure("guard: true")
    pull = world.open()

    def push_once(method, path, when):
        if path.endswith("/actions/runs"):
            world.gh.intercept = None
            pull.push()

    world.gh.intercept = push_once
    world.push(pull)
    world.wait(120)
    assert conclusions(*world.repo.runs) == ["cancelled", "cancelled", None]


@pytest.mark.parametrize("ending", ["close", "merge"])
def test_closing_cancels_all_but_what_it_began(unruly, ending):
    world = unruly
    world.gh.slow_cancel = True
    world.configure("guard: true\njobs: {edge: {jenkins: edge}}")
    world.repo.workflow("Tidy", "tidy.yml", ["tidy"], on=["closed"])
    world.repo.workflow("Deploy", "deploy.yml", ["deploy"], on=["push"])
    pull = world.open(fork=False)
    job = world.jenkins.project("edge", world.repo).discover(pull)
    build = job.start()
    job.trigger()
    world.clock.now += 5
    getattr(pull, ending)(MAINTAINER)
    world.wait(120)
    assert [run.name for run in world.repo.runs if run.cancel_requested_by] == ["CI"]
    assert len(world.writes("cancel")) == 1
    assert (build.result, job.queued) == ("ABORTED", None)


@pytest.mark.slow
def test_other_pull_requests_runs_are_never_touched(unruly):
    world = unruly
    world.configure("guard: true")
    namesake = world.open(author="other", branch="fix")
    pull = world.open(branch="fix")
    own = pull.run("CI")
    world.clock.now += 5
    twin = world.open(branch="fix", base="release")
    world.clock.now += 5
    pull.close()
    world.wait(120)
    assert conclusions(namesake.run("CI"), twin.run("CI"), own) == [None, None, "cancelled"]


def test_a_list_limits_the_guard(world):
    world.configure("guard: [Docs]")
    world.repo.workflow("Docs", "docs.yml", ["docs"])
    pull = world.open()
    old = [pull.run("CI"), pull.run("Docs")]
    world.push(pull)
    assert conclusions(*old) == [None, "cancelled"]


@every_delivery
def test_with_the_guard_off_only_what_the_bot_started_is_cancelled(unruly):
    unruly.repo.workflow("Docs", "docs.yml", ["docs"])
    pull = unruly.open()
    old = [pull.run("CI"), pull.run("Docs")]
    old[0].finish(failed=["lint"])
    reply = unruly.say(pull, AUTHOR, "@bot run ci")
    unruly.push(pull)
    unruly.wait(31)
    assert conclusions(*old) == ["cancelled", None]
    assert "superseded by" in rows(reply)["lint"]


def test_a_push_also_cancels_the_dependents_of_what_the_bot_started(world):
    world.repo.workflow("CI", "ci.yml", ["build", "gpu"], needs={"gpu": ["build"]})
    pull = world.open(failed=["build"])
    run = pull.run("CI")
    world.say(pull, AUTHOR, "@bot run ci")
    pull.job("build").finish()
    world.settle()
    world.push(pull)
    assert run.conclusion == "cancelled"
