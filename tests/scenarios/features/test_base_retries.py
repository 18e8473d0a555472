"""Retries on a base branch's newest commit."""

import pytest

from bot.store.records import audit_trail
from tests.systems import LOG, OUTAGE
from tests.world import MAINTAINER

CONFIG = "retries: {automatic: 2, events: [push]}\nmirror: pull-request/{pr}"

pytestmark = pytest.mark.slow


def pushed(world, branch="main", config=CONFIG, jobs=("lint", "unit"), **workflow):
    world.configure(config)
    world.repo.workflow("CI", "ci.yml", jobs, on=["push", "schedule"], **workflow)
    world.open()
    return world.repo.runs_by_sha[world.repo.push(branch)][0]


def fail(world, run, failed=("unit",)):
    run.finish(failed, log=OUTAGE)
    world.wait(130)


@pytest.mark.parametrize("webhooks", ["come", "lost"])
@pytest.mark.parametrize("app", [False, True])
def test_an_outage_is_retried_up_to_the_limit(new_world, app, webhooks):
    world = new_world(app=app)
    run = pushed(world)
    if webhooks == "lost":
        world.fail_webhooks()
    for _ in range(4):
        fail(world, run)
    assert (run.executions("unit"), run.executions("lint")) == (3, 1)
    trail = [entry for entry in audit_trail.recent(world.redis, 10) if entry.command != "outage"]  # the incident's own
    assert [(entry.command, entry.outcome) for entry in trail] == [("retry [unit] on main", "failed")] * 2
    assert world.writes("actions|statuses") == ["POST actions/jobs/N/rerun"] * 2


def test_the_budget_outlasts_its_tasks(world):
    run = pushed(world, config="retries: {automatic: 1, events: [push]}")
    fail(world, run)
    fail(world, run)
    world.clock.now += 3 * 3600
    world.wait(130)
    run.rerun(MAINTAINER, ["unit"])
    fail(world, run)
    assert run.attempt == 3


def test_only_the_flakes_that_no_deployment_needs_run_again(world):
    jobs = ["lint", "unit", "docs", "build", "package", "deploy"]
    run = pushed(world, jobs=jobs, needs={"package": ["build"], "deploy": ["package"]}, deploys=["deploy"])
    run.job("lint").finish("failure", log=LOG)
    fail(world, run, ["unit", "docs", "build"])
    for _ in range(3):
        fail(world, run, [])
    assert [run.executions(job) for job in jobs] == [1, 2, 2, 1, 0, 0]


@pytest.mark.parametrize(
    ("case", "attempts"),
    [
        ("release", 2),
        ("feature", 1),
        ("stacked", 1),
        ("pull-request/1", 1),
        ("older", 1),
        ("overtaken", 1),
        ("cancelled", 1),
        ("scheduled", 1),
        ("unreadable", 1),
        ("no key", 1),
        ("read-only", 1),
    ],
)
def test_where_a_run_is_retried(new_world, case, attempts):
    world = new_world(**({"read_only": "acme/*"} if case == "read-only" else {}))
    branch = case if case in ("release", "feature", "stacked", "pull-request/1") else "main"
    config = "retries: {automatic: 2}" if case == "no key" else CONFIG
    run = pushed(world, branch, config, source="jobs: [" * (case == "unreadable"))
    if case in ("release", "stacked", "pull-request/1"):
        world.open(base=branch)
    if case == "stacked":
        world.open(author=MAINTAINER, fork=False, branch=branch)
    if case == "older":
        world.repo.push()
    if case == "overtaken":  # after the run was found to be the newest

        def push(method, path, when):
            if path.endswith("/repos/acme/widget") and world.repo.branches["main"] == run.head_sha:
                world.repo.write_file("new", "")

        world.gh.intercept = push
    if case == "cancelled":
        run.job("unit").finish("failure", log=OUTAGE)
        run.cancel(MAINTAINER)
    if case == "scheduled":
        world.repo.run_schedule()
        run = world.repo.runs[-1]
    fail(world, run)
    assert run.attempt == attempts
