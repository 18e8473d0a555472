"""The bot's statuses on a merge queue's commit."""

import pytest

from bot.store.keys import Subject
from bot.store.queue.lease import read_state
from tests.systems import Azure, Buildkite, Multibranch
from tests.world import MAINTAINER, STRANGER, summary_of

CONFIG = """
summary: {required: [unit, title, preview, edge, CodeQL]}
template: {Why: any}
jobs: {edge: {jenkins: edge}}
guard: true
retries: {automatic: 1}
"""
NETWORK = "fatal: unable to access 'https://example.org/dep.git/': Could not resolve host: example.org\n"
BOTH = ["pull_request", "merge_group"]


def queued(world, config=CONFIG, on=BOTH):
    world.configure(config)
    ci = world.repo.workflow("CI", "ci.yml", ["unit", "preview"], on=on)
    world.repo.workflow("Docs", "docs.yml", ["docs"], on=on)
    world.repo.workflow("Title", "title.yml", ["title"])
    world.repo.workflow("CodeQL", "codeql", ["Analyze"], on=["dynamic"])
    pull = world.open(failed=[])
    ci.skips = {"preview"}
    return pull


def runs_on(world, sha):
    return {run.name: run for run in world.repo.runs_by_sha[sha]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "failed", "state"),
    [
        ("app", [], "success"),
        ("app", ["docs"], "failure"),
        ("token", [], "success"),
        ("token", ["docs"], "failure"),
        ("lost webhooks", [], "success"),
        ("lost webhooks", ["docs"], "failure"),
    ],
)
def test_both_statuses_reach_the_queues_commit(new_world, way, failed, state, idle):
    world = new_world(app=way == "app")
    pull = queued(world)
    if way == "lost webhooks":
        world.lose_webhooks()
    sha = pull.enqueue()
    world.wait(130 if way == "lost webhooks" else 0)
    runs = runs_on(world, sha)
    runs["CI"].finish()
    assert summary_of(world, pull, sha)[0] == "pending"
    assert world.repo.checks.statuses[sha]["runci/template"].state == "success"
    runs["Docs"].finish(failed, log=NETWORK)
    world.wait(30 if way == "lost webhooks" else 0)
    assert summary_of(world, pull, sha)[0] == state
    idle(world, 800)
    assert not world.writes(f"actions/runs/({runs['CI'].id}|{runs['Docs'].id})|actions/jobs")
    assert not read_state(world.redis, Subject(world.repo.id, 0)).repo.merge_groups


@pytest.mark.parametrize(("state", "expected"), [("active", "pending"), ("disabled_manually", "success")])
def test_a_workflow_that_listens_is_waited_for(world, state, expected):
    pull = queued(world)
    docs = world.repo.workflows["docs.yml"]
    docs.on, docs.state = set(), state  # its file still listens
    sha = pull.enqueue()
    runs_on(world, sha)["CI"].finish()
    assert summary_of(world, pull, sha)[0] == expected


def test_with_no_workflow_for_it_the_description_says_so(new_world):
    world = new_world(app=True)
    pull = queued(world, on=["pull_request"])
    state, description = summary_of(world, pull, pull.enqueue())
    assert state == "pending" and "must listen for merge_group" in description


@pytest.mark.slow
def test_a_required_check_must_report_there_too(world):
    pull = queued(world, "summary: {required: [scan]}")
    pull.set_check("scan", "success")
    sha = pull.enqueue()
    for run in runs_on(world, sha).values():
        run.finish()
    assert summary_of(world, pull, sha) == ("pending", "No result yet for scan")
    world.repo.checks.set_check(sha, "scan", "success", "scanner")
    assert summary_of(world, pull, sha)[0] == "success"


@pytest.mark.slow
def test_a_branchs_name_makes_no_queue(world):
    queued(world)
    pull = world.open(failed=[], branch=f"gh-readonly-queue/main/pr-1-{'a' * 40}")
    world.wait(130)
    assert pull.statuses["runci/template"].state == "failure"


@pytest.mark.slow
def test_a_pull_request_from_the_queues_commit_changes_nothing_there(world):
    pull = queued(world, "summary: true\nguard: true")
    sha = pull.enqueue()
    own = runs_on(world, sha)
    own["CI"].finish(failed=["unit"])
    assert summary_of(world, pull, sha)[0] == "failure"
    copy = world.open(author=STRANGER)
    world.push(copy, sha=sha)
    copy.finish()
    world.say(copy, MAINTAINER, "@bot cancel\n@bot run ci")
    assert summary_of(world, pull, sha)[0] == "failure"
    assert (own["CI"].attempt, own["Docs"].cancel_requested_by) == (1, None)


def test_a_repository_without_the_statuses_gets_none(world):
    pull = queued(world, "")
    sha = pull.enqueue()
    world.wait(130)
    assert sha not in world.repo.checks.statuses


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Multibranch, Buildkite, Azure])
def test_a_required_job_on_a_server_counts_once_it_is_known_to_run_for_the_queue(world, kind):
    ci = kind(world)
    ci.configure("summary: {required: [unit]}")
    world.repo.workflow("CI", "ci.yml", ["lint"], on=BOTH)

    def enqueue():
        pull = world.open(failed=[])
        sha = pull.enqueue()
        runs_on(world, sha)["CI"].finish()
        return pull, sha

    def build(sha, fails):
        branch = next(name for name, tip in world.repo.branches.items() if tip == sha)
        if kind is Multibranch:
            ci.project.branch(branch).run("FAILURE" if fails else "SUCCESS")
        else:
            ci.pipeline.build_branch(branch).finish([ci.step] * fails)
        world.wait(40)

    state, description = summary_of(world, *enqueue())
    assert state == "success" and "Left out" in description and "unit" in description
    pull, sha = enqueue()
    build(sha, fails=True)
    assert summary_of(world, pull, sha)[0] == "failure"
    pull, sha = enqueue()
    assert summary_of(world, pull, sha) == ("pending", "No result yet for unit")
    build(sha, fails=False)
    assert summary_of(world, pull, sha) == ("success", "Every blocking job has passed")
