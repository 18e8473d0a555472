"""What a reply tells people to type does what it says, and hides nothing that would follow."""

import re

import pytest

from tests.marks import slow
from tests.scenarios.triage.test_flaky import NETWORK
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows, summary_of

INPUTS = ["runci_pr", "runci_sha", "runci_id", "models"]


def offered(comment, verb):
    return re.search(rf"`(@bot {verb}[^`]*)`", comment.body.partition("Thank you")[0])[1]


def with_slow(world, keys, more=""):
    world.repo.workflow("Slow", "slow.yml", ["models"], ["workflow_dispatch"], inputs=INPUTS, run_name="{runci_id}")
    world.configure(f"jobs: {{slow: {{dispatch: slow.yml, {keys}}}}}\n{more}")


def test_a_held_push_job_lists_the_workflows_that_its_approval_starts_too(world):
    with_slow(world, "on_push: true", "greeting: false")
    pull = world.open(needs_approval=True)
    world.wait(60)
    (comment,) = bot_comments(pull)
    assert "That starts **`slow`**; and 1 workflow that GitHub holds (`CI`)" in comment.body


def test_held_arguments_are_shown_whole(world):
    with_slow(world, "args: {models: {pattern: '[a-z0-9,]+'}}", "summary: true")
    pull, models = world.open(failed=[]), "tiny," * 60 + "huge"
    reply = world.say(pull, AUTHOR, f"@bot run ci [slow] models={models}")
    world.wait(30)
    status = world.say(pull, AUTHOR, "@bot status")
    assert all(models in comment.body for comment in (reply, bot_comments(pull)[0], status))


@pytest.mark.slow
@pytest.mark.parametrize("workflow", ["Tests", "Build"])
def test_the_quicker_command_ends_the_line_with_one_more_rerun(world, workflow):
    legs = [f"test ({n})" for n in range(6)]
    world.repo.workflow(workflow, "ci.yml", ["build", *legs])
    pull = world.open(failed=[legs[3]])
    first = world.say(pull, AUTHOR, "@bot run ci [test]")
    second = world.say(pull, AUTHOR, offered(first, "run ci"))
    for _ in range(2):
        pull.finish()
        world.wait(60)
    assert world.writes("rerun") == ["POST actions/jobs/N/rerun", "POST actions/runs/N/rerun"]
    assert "all 6 passed" in first.body and "all 7 passed" in second.body and "in turn" not in second.body


@pytest.mark.parametrize("asked", [None, slow("why")])
def test_the_offered_retry_brings_back_the_legs_that_fail_fast_cancelled(world, asked):
    legs = [f"test ({n})" for n in range(4)]
    world.repo.workflow("CI", "ci.yml", legs, fail_fast=legs)
    world.configure("summary: true")
    pull = world.open()
    pull.job(legs[0]).finish("failure", log=NETWORK)
    world.wait(30)
    world.say(pull, AUTHOR, offered(world.say(pull, AUTHOR, "@bot why") if asked else bot_comments(pull)[0], "retry"))
    pull.finish()
    assert summary_of(world, pull)[0] == "success"


def test_the_offered_override_covers_every_skipped_leg(world):
    legs = [f"wheel (manylinux_2_28_x86_64, cpython, 3.{n})" for n in range(8, 15)]
    world.repo.workflow("CI", "ci.yml", ["lint", *legs], skips=set(legs))
    world.configure("summary: {required: wheel}")
    pull = world.open(failed=[])
    world.say(pull, MAINTAINER, offered(world.say(pull, AUTHOR, "@bot run ci"), "override"))
    assert summary_of(world, pull)[0] == "success"


def test_a_required_job_is_offered_with_the_arguments_that_it_needs(world):
    with_slow(world, "args: {models: {required: true}}", "summary: {required: slow}")
    pull = world.open(failed=[])
    assert summary_of(world, pull)[1].endswith("@bot run ci [slow] models=…")
    assert offered(bot_comments(pull)[0], "run ci") == "@bot run ci [slow] models=…"


def test_a_narrowed_status_offers_only_its_own_failures(world):
    pull = world.open(failed=["lint", "unix-cpu"])
    assert offered(world.say(pull, AUTHOR, "@bot status [unix-*]"), "retry") == "@bot retry [unix-cpu]"


def test_running_everything_says_which_jobs_have_no_row(world):
    world.repo.workflow("CI", "ci.yml", ["a", "b", "deploy"], needs={"deploy": ["a", "b"]})
    reply = world.say(world.open(failed=["a"]), MAINTAINER, "@bot test this please")
    assert "have no row here: see `deploy`" in reply.body


def test_status_is_not_green_while_a_run_has_more_to_list(world):
    pull = world.open()
    for job in pull.run("CI").jobs:
        job.end("success", job.started_at + 60)
    assert rows(world.say(pull, AUTHOR, "@bot status"))["CI"] == "⏳ more jobs may follow"


def test_a_job_that_cannot_be_read_is_not_said_to_be_fine(world):
    world.configure("jobs: {edge: {jenkins: widget/edge}}")
    pull = world.open(failed=[])
    world.jenkins.fail("GET", "", status=503, times=1000)
    assert rows(world.say(pull, AUTHOR, "@bot status [failed]"))["edge"].startswith("⚠️")
    assert world.say(pull, AUTHOR, "@bot why [edge]").body.startswith("**No log to read**")


def test_a_run_that_is_too_old_to_retry_says_how_to_get_a_new_one(world):
    pull = world.open(failed=["lint"])
    world.clock.now += 31 * 24 * 3600
    row = rows(world.say(pull, AUTHOR, "@bot retry"))["lint"]
    assert "over 30 days old; push a commit" in row and "403" not in row and len(world.writes("rerun")) == 1


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda repo: setattr(repo.workflows["slow.yml"], "state", "disabled_manually"), "must enable it"),
        (lambda repo: repo.workflow("Slow", "slow.yml", ["models"], ["push"]), "add that trigger"),
        (lambda repo: repo.write_file(".github/workflows/slow.yml", "jobs: ["), "mend that file"),
        (lambda repo: repo.workflows.pop("slow.yml"), "correct its name"),
        (
            lambda repo: repo.gh.fail("POST", "dispatches", 403, message="Resource not accessible by integration"),
            "must give it that right",
        ),
    ],
)
def test_a_refused_dispatch_says_what_to_mend(world, spoil, advice):
    with_slow(world, "")
    pull = world.open(failed=[])
    spoil(world.repo)
    assert advice in rows(world.say(pull, MAINTAINER, "@bot run ci [slow]"))["slow"]
