"""A job's arguments on their way to CI, and what such a build counts for."""

import pytest

from bot.sandbox.server import DROPPED
from bot.store.records import audit_trail
from tests.world import AUTHOR, MAINTAINER, rows, summary_of

ARGS = "{size: {choices: [s, l], default: s}, skip-test: {flag: true}, verbose: {flag: true, counts: true}, note: {}}"
CONFIG = f"""
summary: {{required: [slow]}}
jobs:
  slow: {{{{kind}}, args: {ARGS}}}
"""
DEFAULTS = {"size": "s", "skip-test": False, "verbose": False, "note": ""}


class Dispatched:
    def __init__(self, world):
        inputs = ["runci_pr", "runci_sha", "runci_id", *DEFAULTS]
        world.repo.workflow("Slow", "slow.yml", ["run"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
        world.configure(CONFIG.replace("{kind}", "dispatch: slow.yml"))
        self.world, self.pull, self.server = world, world.open(failed=[]), world.gh

    def sent(self, name):
        return [run.inputs.get(name, "") for run in self.world.repo.runs if run.name == "Slow"]

    def unfinished(self):
        return [run for run in self.world.repo.runs if run.status != "completed"]

    def finish(self, passed=True):
        for run in self.unfinished():
            run.finish([] if passed else ["run"], log="FAILED tests/test_a.py::test_b - AssertionError: no")
        self.world.wait(31)


class OnJenkins:
    def __init__(self, world):
        world.configure(CONFIG.replace("{kind}", "jenkins: slow"))
        self.world, self.pull, self.server = world, world.open(failed=[]), world.jenkins
        self.job = world.jenkins.project("slow", world.repo, parameters=DEFAULTS).discover(self.pull)

    def sent(self, name):
        return [str(item.values[name]).lower() for item in self.world.jenkins.queue.values()]

    def unfinished(self):
        return self.job.waiting

    def finish(self, passed=True):
        while self.job.queued:
            self.job.run("SUCCESS" if passed else "FAILURE", log="FAILED tests/test_a.py::test_b - AssertionError: no")
        self.world.wait(31)


@pytest.fixture
def world(new_world):
    world = new_world(enterprise=True)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    return world


@pytest.fixture
def ci(request, world):
    return request.param(world)


def on(*kinds):
    return pytest.mark.parametrize("ci", kinds, indirect=True)


@on(Dispatched, OnJenkins)
def test_a_run_that_skips_the_tests_turns_nothing_green(world, ci):
    reply = world.say(ci.pull, MAINTAINER, "@bot run ci [slow] --skip-test")
    ci.finish()
    assert (ci.sent("skip-test"), ci.sent("size")) == (["true"], ["s"])
    assert rows(reply)["slow"].startswith("✅ passed") and "`skip-test=true`, so not the job's result" in reply.body
    assert summary_of(world, ci.pull)[0] == "pending" and "runci/job/slow" not in ci.pull.statuses
    assert audit_trail.recent(world.redis, 1)[0].command == "run ci [slow] skip-test=true"


@pytest.mark.slow
@on(Dispatched, OnJenkins)
def test_it_neither_hides_a_failure_nor_makes_that_look_flaky(world, ci):
    world.say(ci.pull, MAINTAINER, "@bot run ci [slow]")
    ci.finish(passed=False)
    world.say(ci.pull, MAINTAINER, "@bot run ci [slow] --skip-test --verbose")
    ci.finish()
    assert summary_of(world, ci.pull) == ("failure", "slow: failed")
    assert {status.state for name, status in ci.pull.statuses.items() if name.startswith("runci/")} == {"failure"}
    outcomes = [outcome for job in world.record.jobs() if "lint" not in job for outcome in world.record.outcomes(job)]
    assert [outcome.result for outcome in outcomes] == ["failed"]
    assert not world.record.flake_evidence(outcomes[0].signature)
    status = world.say(ci.pull, AUTHOR, "@bot status").body
    assert "❌ failed" in status and "not the job's result" in status


@pytest.mark.slow
@on(Dispatched, OnJenkins)
def test_its_failure_is_explained_but_turns_nothing_red(world, ci):
    world.say(ci.pull, MAINTAINER, "@bot run ci [slow] size=s --verbose")
    ci.finish()
    assert summary_of(world, ci.pull)[0] == "success"
    world.say(ci.pull, MAINTAINER, "@bot run ci [slow] size=l")
    ci.finish(passed=False)
    assert summary_of(world, ci.pull)[0] == "success"
    assert "test_b" in world.say(ci.pull, AUTHOR, "@bot why").body
    assert "ask for it by those: `slow size=l`" in world.say(ci.pull, AUTHOR, "@bot retry").body


@pytest.mark.slow
@on(Dispatched, OnJenkins)
def test_each_set_of_arguments_has_one_build_though_answers_are_lost(world, ci):
    for note in ("a", "b", "a"):
        ci.server.fail("POST", "dispatches|buildWithParameters", DROPPED, when="after")
        world.say(ci.pull, MAINTAINER, f"@bot run ci [slow] note={note}")
        world.wait(60)
    assert ci.sent("note") == ["a", "b"]


@pytest.mark.slow
@on(Dispatched, OnJenkins)
def test_cancel_stops_them_all(world, ci):
    replies = [world.say(ci.pull, MAINTAINER, f"@bot run ci [slow] {text}") for text in ("", "note=a", "note=b")]
    world.wait(31)
    assert len(ci.unfinished()) == 3
    world.say(ci.pull, AUTHOR, "@bot cancel [slow]")
    world.wait(31)
    assert not ci.unfinished() and all("🚫" in reply.body for reply in replies)


@pytest.mark.slow
def test_a_jenkins_build_with_parameters_from_its_own_page_does_not_count(world):
    ci = OnJenkins(world)
    ci.job.trigger("ann", {"skip-test": "true"})
    ci.finish()
    world.wait(600)
    assert summary_of(world, ci.pull)[0] == "pending"
    ci.job.run()
    world.wait(600)
    assert summary_of(world, ci.pull)[0] == "success"


@pytest.mark.slow
def test_where_jenkins_has_other_defaults_its_own_build_counts_and_ours_with_those_does_not(world):
    ci = OnJenkins(world)
    ci.job.parameters = DEFAULTS | {"size": "l"}
    ci.job.run("FAILURE")
    world.wait(600)
    assert summary_of(world, ci.pull) == ("failure", "slow: failed")
    assert "not the job's result" in world.say(ci.pull, MAINTAINER, "@bot run ci [slow] size=l").body
    ci.finish()
    assert summary_of(world, ci.pull) == ("failure", "slow: failed")


def test_a_parameter_that_jenkins_would_drop_starts_nothing(world):
    ci = OnJenkins(world)
    ci.job.parameters = {"size": "s"}
    assert "has no parameter `note`" in world.say(ci.pull, MAINTAINER, "@bot run ci [slow] note=a").body
    assert not ci.job.waiting
