"""`repeat=N`, on each kind of job."""

import pytest

from bot.core.triage.flaky.history import summarize
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows

CONFIG = """
greeting: false
jobs:
  edge: {jenkins: edge}
  gpu: {label: ci/gpu, workflow: gpu.yml}
  bench: {dispatch: bench.yml}
"""
LOG = "FAILED tests/test_pool.py::test_shutdown - AssertionError: assert 1 == 0\n"
JOBS = ["unit", "edge", "gpu", "bench"]
ENDINGS = [(job, how) for job in JOBS for how in ("cancel", "push", "close")]
QUICK_ENDINGS = [("unit", "cancel"), ("edge", "push"), ("gpu", "close")]


class Stage:
    def __init__(self, world, more=""):
        world.configure(CONFIG + more)
        world.repo.workflow("CI", "ci.yml", ["lint", "unit"])
        world.repo.workflow("GPU", "gpu.yml", ["gpu-part"], on=["labeled"], label="ci/gpu")
        inputs = ["runci_pr", "runci_sha", "runci_id"]
        world.repo.workflow(
            "Bench", "bench.yml", ["bench-part"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}"
        )
        self.world, self.pull = world, world.open(failed=[])
        self.edge = world.jenkins.project("edge", world.repo).discover(self.pull)

    def starts(self):
        return len(self.world.writes("rerun|dispatches|POST .*/labels")) + self.edge.requests

    def end_round(self, passed=True):
        self.world.clock.now += 60
        for run in self.world.repo.runs:
            run.finish([] if passed else ["unit", "gpu-part", "bench-part"], log=LOG)
        if self.edge.queued:
            self.edge.run("SUCCESS" if passed else "FAILURE", log=LOG)
        self.world.wait(31)

    def record(self, job):
        record = self.world.record
        (name,) = (name for name in record.jobs() if f":{job}" in name)
        return summarize(record.outcomes(name))


@pytest.mark.parametrize("job", ["unit", "edge", slow("gpu"), "bench"])
def test_it_runs_until_it_has_passed_that_often(new_world, job):
    stage = Stage(new_world(enterprise=True))
    reply = stage.world.say(stage.pull, MAINTAINER, f"@bot run ci [{job}] repeat=3")
    for done in range(3):
        assert stage.starts() == done + 1 and f"passed {done} of 3" in rows(reply)[job]
        stage.end_round()
    stage.world.wait(600)
    assert stage.starts() == 3 and bot_comments(stage.pull) == [reply]
    assert rows(reply)[job].startswith("✅") and "passed 3 of 3" in rows(reply)[job]
    assert len(stage.record(job).recent) == 3 + (job == "unit")


@pytest.mark.slow
@pytest.mark.parametrize("job", ["unit", "edge", "gpu", "bench"])
def test_a_failure_ends_it_is_not_retried_and_teaches_the_record(new_world, job):
    stage = Stage(new_world(), "retries: {automatic: 2, patterns: [never]}")
    world = stage.world
    reply = world.say(stage.pull, MAINTAINER, f"@bot run ci [{job}] repeat=10")
    for passed in (True, True, False):
        stage.end_round(passed)
    world.wait(600)
    assert stage.starts() == 3 and rows(reply)[job].startswith("❌") and "passed 2 of 10" in rows(reply)[job]
    assert "had just passed 2 times" in reply.body and "test_shutdown" in reply.body
    record = stage.record(job)
    assert record.flaky_commits == 1 and len(world.record.flake_evidence(record.commonest_flake.signature)) == 1


@pytest.mark.slow
def test_the_failure_that_it_looked_for_is_not_retried_even_if_it_is_a_known_kind(new_world):
    stage = Stage(new_world(), "retries: {automatic: 2, patterns: [test_shutdown]}")
    stage.world.say(stage.pull, MAINTAINER, "@bot run ci [unit] repeat=5")
    stage.end_round(passed=False)
    stage.world.wait(600)
    assert stage.starts() == 1


@pytest.mark.parametrize(("job", "how"), [row if row in QUICK_ENDINGS else slow(*row) for row in ENDINGS])
def test_what_ends_it(new_world, job, how):
    stage = Stage(new_world())
    world, pull = stage.world, stage.pull
    reply = world.say(pull, MAINTAINER, f"@bot run ci [{job}] repeat=5")
    stage.end_round()
    {"cancel": lambda: world.say(pull, AUTHOR, "@bot cancel"), "push": pull.push, "close": pull.close}[how]()
    for _ in range(3):
        stage.end_round()
    assert stage.starts() == 2 and " of 5" in rows(reply)[job] and "⏳" not in reply.body


def test_each_round_counts_against_an_authors_budget(new_world):
    stage = Stage(new_world(), "retries: {per_commit: 2}")
    reply = stage.world.say(stage.pull, AUTHOR, "@bot run ci [unit] repeat=5")
    for _ in range(3):
        stage.end_round()
    assert stage.starts() == 2 and "used up (2)" in reply.body and "passed 2 of 5" in reply.body
    assert "used up" in stage.world.say(stage.pull, AUTHOR, "@bot run ci [unit]").body


def test_jobs_of_one_run_take_their_rounds_together(new_world):
    stage = Stage(new_world())
    reply = stage.world.say(stage.pull, AUTHOR, "@bot run ci [lint, unit] repeat=2")
    for _ in range(3):
        stage.end_round()
    assert stage.starts() == 2 and all("passed 2 of 2" in row for row in rows(reply).values())
