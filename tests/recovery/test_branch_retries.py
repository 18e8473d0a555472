"""Break each call of a retry in the merge queue or on the base, before and after it takes effect: one re-run."""

import itertools
import random

import pytest

from bot.sandbox.server import DROPPED
from bot.store.records import audit_trail
from tests.recovery.test_every_call import Saboteur
from tests.systems import OUTAGE


@pytest.mark.parametrize("how", ["kill", "error"])
@pytest.mark.parametrize("event", ["merge_group", "push"])
def test_one_rerun_and_never_a_failed_summary(new_world, event, how):
    chance = random.Random(f"{event} {how}")
    for nth, when in ((nth, when) for nth in itertools.count() for when in ("before", "after")):
        with new_world(write_limits=False) as world:
            world.configure(f"summary: true\nretries: {{automatic: 2, events: [{event}]}}")
            world.repo.workflow("CI", "ci.yml", ["lint", "unit"], on=["pull_request", event])
            pull = world.open(failed=[])
            sha = pull.enqueue() if event == "merge_group" else world.repo.push()
            [run] = world.repo.runs_by_sha[sha]
            world.wait(10)
            run.finish(["unit"], log=OUTAGE)
            saboteur = Saboteur(world, world.gh, nth, when, how, chance.choice([502, DROPPED]))
            strike(world, saboteur, run)
            if run.attempt == 2 and chance.random() < 0.5:
                run.finish()  # before the bot can look, so that a repeat would be accepted
            world.wait(45)
            assert run.attempt == 2, (nth, when)
            run.finish()
            world.wait(45)
            states = [call.body["state"] for call in world.gh.calls if call.path.endswith(f"/statuses/{sha}")]
            assert "failure" not in states and states[-1:] == ["success"] * (event == "merge_group"), (nth, when)
            assert run.executions("unit") == 2, (nth, when)
            retries = [entry for entry in audit_trail.recent(world.redis, 10) if entry.command != "outage"]
            assert [entry.outcome for entry in retries] == ["passed"], (nth, when)
            if not saboteur.struck:
                assert nth >= 10
                return


def strike(world, saboteur, run):
    """Work until the re-run has been made. A log is read between two visits, and each may be the one to die."""
    world.deliver()
    for _ in range(4):
        if run.attempt == 1 and not saboteur.struck:
            world.clock.now += 2
            saboteur.work_once()
    world.gh.intercept = None
