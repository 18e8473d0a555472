"""What must hold on every driver. `tests/recovery/test_every_call.py` breaks each of their calls.

`make test` runs each conversation on at least one driver of each CI system, and `make slow` on the others.
"""

import pytest

from bot.core.triage.flaky.history import summarize
from tests.marks import slow
from tests.systems import (
    LOG,
    OUTAGE,
    SYSTEMS,
    Actions,
    AzureStep,
    Buildkite,
    BuildkiteStep,
    Dispatch,
    Label,
    Multibranch,
    PlainJob,
    PlainJobWithNoMarker,
    failed_once,
)
from tests.world import AUTHOR, MAINTAINER, STRANGER, bot_comments, rows, summary_of

STARTABLE = [system for system in SYSTEMS if system is not Actions and system.name == "unit"]
OFF_GITHUB = [system for system in SYSTEMS if system not in (Actions, Label, Dispatch)]


@pytest.fixture
def ci(request, new_world):
    system = request.param(new_world())
    system.configure()
    return system


def on(systems, quick=SYSTEMS):
    """Run a test on each of `systems`. Those that are not in `quick` are marked slow."""
    params = [system if system in quick else slow(system) for system in systems]
    return pytest.mark.parametrize("ci", params, ids=lambda system: system.__name__, indirect=True)


def end(ci, pull, log=None):
    ci.world.clock.now += 2
    ci.finish(pull, log)
    ci.world.wait(31)


def the_row(reply):
    """Return the state in the reply's only row, which for a pipeline may be named after the step that was retried."""
    (state,) = rows(reply).values()
    return state


@on(SYSTEMS, quick=[Actions, Dispatch, Multibranch, BuildkiteStep, AzureStep])
def test_a_failure_is_shown_explained_retried_and_recorded_as_a_flake(ci):
    ci.configure("summary: true\nlabels: {status: true}")
    world, pull = ci.world, failed_once(ci)
    assert summary_of(world, pull)[0] == "failure" and "pr-work-in-progress" in pull.labels
    assert rows(world.say(pull, STRANGER, "@bot status"))["unit"].startswith("❌ failed")
    assert "test_shutdown" in world.say(pull, STRANGER, "@bot why").body
    reply = world.say(pull, AUTHOR, "@bot retry")
    assert "CI triggered" in reply.body and ci.starts(pull) == 2
    assert summary_of(world, pull)[0] == "pending"
    assert "CI triggered" not in world.say(pull, AUTHOR, "@bot run ci [unit]").body
    end(ci, pull)
    assert the_row(reply).startswith("✅ passed") and ci.starts(pull) == 2
    assert summary_of(world, pull)[0] == "success" and "pr-awaiting-review" in pull.labels
    flakes = (summarize(world.record.outcomes(job)).commonest_flake for job in world.record.jobs())
    assert any(flake and world.record.flake_evidence(flake.signature) for flake in flakes)


@on([Actions, BuildkiteStep])  # `tests/unit/commands/test_names.py` has every kind of job
@pytest.mark.parametrize("name", ["un*", "group"])
def test_globs_and_groups_name_it(ci, name):
    ci.configure("groups: {group: [unit]}")
    pull = failed_once(ci)
    assert list(rows(ci.world.say(pull, MAINTAINER, f"@bot run ci [{name}]"))) == ["unit"] and ci.starts(pull) == 2


@on(SYSTEMS, quick=[system for system in SYSTEMS if system is not PlainJobWithNoMarker])
def test_a_cancel_stops_our_build(ci):
    world, pull = ci.world, failed_once(ci)
    reply = world.say(pull, MAINTAINER, "@bot run ci [unit]")
    world.say(pull, AUTHOR, "@bot cancel [unit]")
    world.wait(62)
    assert not ci.unfinished(pull) and the_row(reply).startswith("🚫")


@on(SYSTEMS, quick=[Actions, PlainJobWithNoMarker, BuildkiteStep, AzureStep])
def test_a_push_stops_our_build(ci):
    world, pull = ci.world, failed_once(ci)
    reply = world.say(pull, MAINTAINER, "@bot run ci [unit]")
    world.repo.workflows.pop("ci.yml", None)
    world.push(pull)
    world.wait(62)
    assert not ci.unfinished(pull) and the_row(reply).startswith("🚫")


@on(SYSTEMS, quick=[Label, Buildkite])
def test_an_outage_is_retried_unasked_and_a_real_failure_is_not(ci):
    ci.configure("retries: {automatic: 2}")
    pull = failed_once(ci, OUTAGE)
    ci.world.wait(31)
    assert ci.starts(pull) == 2
    end(ci, pull, LOG)
    ci.world.wait(62)
    assert ci.starts(pull) == 2 and "Automatic retries" in bot_comments(pull)[-1].body


@on(SYSTEMS, quick=[Actions, PlainJob, BuildkiteStep, AzureStep])
def test_the_budget_binds_the_author(ci):
    ci.configure("retries: {per_commit: 1}")
    pull = failed_once(ci)
    ci.world.say(pull, AUTHOR, "@bot retry")
    end(ci, pull, LOG)
    assert "used up (1)" in ci.world.say(pull, AUTHOR, "@bot retry").body and ci.starts(pull) == 2


@on(SYSTEMS, quick=[Label, PlainJob, Buildkite, AzureStep])
def test_repeat(ci):
    pull = failed_once(ci)
    reply = ci.world.say(pull, MAINTAINER, "@bot run ci [unit] repeat=2")
    for _ in range(3):
        end(ci, pull)
    assert ci.starts(pull) == 3 and "passed 2 of 2" in the_row(reply)


@on([system for system in SYSTEMS if system.takes_arguments], quick=[Dispatch, PlainJob])
def test_arguments_reach_it_and_such_a_pass_is_not_its_result(ci):
    ci.configure("summary: true", keys="args: {note: {}}")
    pull = failed_once(ci)
    reply = ci.world.say(pull, MAINTAINER, '@bot run ci [unit] note="a b"')
    end(ci, pull)
    assert ci.notes(pull) == ["", "a b"] and the_row(reply).startswith("✅")
    assert summary_of(ci.world, pull)[0] == "failure"


@on([system for system in SYSTEMS if system.begins_itself])
@pytest.mark.parametrize("how", ["push", "close"])
def test_the_guard_stops_what_the_system_began(ci, how):
    ci.configure("guard: true")
    pull = ci.world.open()
    ci.begin(pull)
    ci.world.clock.now += 5
    ci.world.repo.workflows.pop("ci.yml", None)
    getattr(pull, how)()
    ci.world.wait(5)
    assert not ci.unfinished(pull)


@on(SYSTEMS, quick=[Actions, Dispatch, Buildkite])
def test_another_pull_request_on_the_same_commit_neither_sees_nor_stops_it(ci):
    world, pull = ci.world, failed_once(ci)
    world.say(pull, MAINTAINER, "@bot run ci [unit]")
    world.repo.workflows.pop("ci.yml", None)
    other = world.open(author=STRANGER)
    world.push(other, sha=pull.head)
    assert "Nothing is queued" in world.say(other, STRANGER, "@bot cancel").body
    assert "CI triggered" not in world.say(other, STRANGER, "@bot run ci [unit]").body
    assert ci.unfinished(pull) and ci.starts(other) == 0


@on(OFF_GITHUB, quick=[Multibranch])
def test_a_system_that_is_down_holds_up_only_its_own_rows_and_turns_nothing_green(ci):
    ci.configure("summary: true")
    world = ci.world
    world.repo.workflow("CI", "ci.yml", ["lint"])
    pull = failed_once(ci)
    pull.finish(["lint"])
    ci.server.fail("GET", ".", 503, times=None)
    reply = world.say(pull, MAINTAINER, f"@bot run ci [lint, {ci.name}]")
    assert "⏳" in rows(reply)["lint"] and "is down" in rows(reply)[ci.name]
    pull.finish()
    assert summary_of(world, pull)[0] != "success"
    ci.server.heal()
    world.wait(62)
    assert ci.starts(pull) == 2


@pytest.mark.slow
@on(STARTABLE)
def test_on_push_starts_an_outsiders_commit_once_it_is_approved_and_a_push_stops_it(ci):
    ci.configure("summary: true\nallow: {author: run}", keys="on_push: true")
    world = ci.world
    pull = world.repo.open_pull(AUTHOR)
    if isinstance(ci, Multibranch):
        ci.project.discover(pull)
    world.wait(62)
    assert ci.starts(pull) == 0 and "held until a maintainer approves" in bot_comments(pull)[-1].body
    assert "releases `unit`" in world.say(pull, MAINTAINER, "@bot ok to test").body
    world.wait(62)
    assert ci.starts(pull) == 1
    world.push(pull)
    world.wait(62)
    assert ci.starts(pull) == 1 and not ci.unfinished(pull) and summary_of(world, pull)[0] == "pending"
    world.say(pull, MAINTAINER, "@bot ok to test")
    end(ci, pull)
    world.wait(600)
    assert ci.starts(pull) == 2 and summary_of(world, pull)[0] == "success"
    (report,) = (comment for comment in bot_comments(pull) if "CI for the push" in comment.body)
    assert the_row(report).startswith("✅")
