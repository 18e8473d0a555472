"""What is particular to one Jenkins job that builds all pull requests."""

import pytest

from bot.sandbox.server import DROPPED
from tests.marks import slow
from tests.systems import PlainJob, PlainJobWithNoMarker, failed_once
from tests.world import AUTHOR, MAINTAINER, rows, summary_of

ALL = {name: f"{{{name}}}" for name in ("pr", "sha", "branch", "base", "repo", "head_repo", "author", "asker")}


def with_every_placeholder(world):
    world.configure(str({"jobs": {"unit": {"jenkins_job": "unit", "parameters": ALL | {"ref": "pr/{pr}/${HOME}"}}}}))
    return world.jenkins.job("unit", world.repo, dict.fromkeys((*ALL, "ref"), ""))


def test_placeholders(world):
    job, pull = with_every_placeholder(world), world.open(branch="fix/a.b")
    world.say(pull, MAINTAINER, "@bot run ci [unit]")
    names = ["1", pull.head, "fix/a.b", "main", "acme/widget", "author/widget", AUTHOR, MAINTAINER, "pr/1/${HOME}"]
    assert list(job.queued.values.values()) == names


@pytest.mark.parametrize("branch", ["$(id)", "a;b", "-rf", "a`b`", "it's"])
def test_a_branch_name_is_checked_like_an_argument(world, branch):
    job = with_every_placeholder(world)
    assert "`{branch}`" in world.say(world.open(branch=branch), MAINTAINER, "@bot run ci [unit]").body
    assert not job.queued


def test_a_parameter_that_jenkins_would_drop_starts_nothing(world):
    ci = PlainJob(world)
    ci.configure()
    ci.job.parameters = {"PR": ""}
    assert "declares no parameter `COMMIT`" in world.say(world.open(), MAINTAINER, "@bot run ci [unit]").body
    assert not ci.job.queued


@pytest.mark.parametrize(
    ("system", "answer"),
    [(PlainJob, "lost"), slow(PlainJob, "heard"), (PlainJobWithNoMarker, "lost"), (PlainJobWithNoMarker, "heard")],
)
def test_the_build_is_found_among_others_past_the_newest_hundred(world, system, answer):
    ci = system(world)
    ci.configure()
    pull = failed_once(ci)
    if answer == "lost":
        world.jenkins.fail("POST", "buildWithParameters", DROPPED, when="after")
    reply = world.say(pull, MAINTAINER, "@bot run ci [unit]")
    ours = ci.job.start()
    for number in range(2, 132):
        ci.job.start(item=ci.job.trigger("ann", {"PR": str(number), "COMMIT": pull.head})).finish("FAILURE")
    ours.finish()
    world.clock.now += 400  # Jenkins has forgotten the queue item
    world.wait(62)
    assert ci.starts(pull) == 2 and rows(reply)["unit"].startswith("✅") and f"[#{ours.number}]" in reply.body


@pytest.mark.slow
def test_its_status_follows_builds_that_others_begin_too(world):
    ci = PlainJob(world)
    ci.configure("summary: {required: [unit]}")
    pull = world.open(failed=[])
    ci.job.start(item=ci.job.trigger("ann", {"PR": "1", "COMMIT": pull.head})).finish("FAILURE")
    reply = world.say(pull, AUTHOR, "@bot retry")
    assert "CI triggered" in reply.body and pull.statuses["runci/job/unit"].state == "pending"
    ci.finish(pull)
    world.wait(31)
    assert pull.statuses["runci/job/unit"].state == summary_of(world, pull)[0] == "success"
    assert pull.statuses["runci/job/unit"].target_url == ci.job.builds[-1].url
    ci.job.start(item=ci.job.trigger("ann", {"PR": "1", "COMMIT": pull.head})).finish("FAILURE")
    world.wait(120)
    assert pull.statuses["runci/job/unit"].state == summary_of(world, pull)[0] == "failure"


def test_a_job_that_is_not_told_what_to_build_is_not_started(world):
    world.configure("jobs: {unit: {jenkins_job: unit}}")
    job = world.jenkins.job("unit", world.repo, {})
    assert "what to build" in world.say(world.open(), MAINTAINER, "@bot run ci [unit]").body and not job.queued


@pytest.mark.parametrize("own", ["ARCH: x86", ""])
def test_two_jobs_may_share_one_in_jenkins(world, own):
    entry = '{{jenkins_job: all, parameters: {{PR: "{{pr}}", COMMIT: "{{sha}}", {}}}}}'
    world.configure(f"jobs: {{x86: {entry.format(own)}, arm: {entry.format('ARCH: arm')}}}")
    job, pull = world.jenkins.job("all", world.repo, {"PR": "", "COMMIT": "", "ARCH": ""}), world.open(failed=[])
    world.say(pull, MAINTAINER, "@bot run ci [x86, arm]")
    job.run("FAILURE")
    job.run()
    world.wait(31)
    assert list(rows(world.say(pull, MAINTAINER, "@bot retry"))) == ["x86"]


def test_a_build_after_the_merge_gets_the_merge_commit_and_the_guard_leaves_it_running(world):
    ci = PlainJob(world)
    ci.configure("guard: true", keys="after_merge: start")
    pull = world.open()
    world.clock.now += 5
    sha = pull.merge(MAINTAINER)
    world.wait(130)
    assert ci.job.queued.values["COMMIT"] == sha
