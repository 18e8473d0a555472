"""Verdicts that go by the whole repository, and on jobs that never ran."""

import pytest

from bot.core.triage.flaky.history import flakes_in
from tests import systems
from tests.marks import slow
from tests.scenarios.triage.test_flaky import fail, why
from tests.scenarios.triage.test_verdicts_by_test import failing
from tests.unit.triage.test_history_by_test import history_of
from tests.world import AUTHOR, MAINTAINER, bot_comments

IMPORT = "ImportError: cannot import name 'soft_unicode' from 'markupsafe'\n"
CHANGELOG = "Error: this pull request adds no entry to the changelog\n"
NO_FAULT = "comparing the rendered pages\nindex.html: 14 pixels differ from the reference\n"
SHARED, OWN = "unix-cpu: fails on other pull requests", "unix-cpu: likely this change"
NO_RUNNER = "The job was not acquired by Runner of type hosted even after multiple attempts"
SPENDING = (
    "The job was not started because recent account payments have failed or your spending limit needs to be increased."
)


def fails_again(world, pull, log):
    world.wait(60)
    reply = world.say(pull, MAINTAINER, "@bot retry")
    pull.finish(["unix-cpu"], log=log)
    world.wait(40)
    return reply.body


def shared_by_three(world, log=IMPORT):
    return [fail(world, log, author=name) for name in ("ann", "bob", AUTHOR)][-1]


def fix_the_base(world):
    world.wait(60)
    world.repo.push()
    world.wait(60)
    world.open(failed=[], author="dee")


def nightly(world, log, failed=("all",)):
    world.wait(60)
    world.repo.run_schedule()
    world.repo.runs[-1].finish(failed, log=log)


@pytest.mark.slow
@pytest.mark.parametrize("log", [IMPORT, NO_FAULT], ids=["a fault", "an excerpt"])
def test_a_shared_fault_is_not_the_authors_until_the_branch_has_the_fix(world, log):
    world.configure("retries: {automatic: 1}")
    pull = shared_by_three(world, log)
    body = fails_again(world, pull, log)
    assert SHARED in body and "2 other pull requests" in body and "push a fix" not in body
    assert f"/job/{world.repo.runs[0].job('unix-cpu').id})" in body
    fix_the_base(world)
    assert SHARED in (body := fails_again(world, pull, log)) and "update your branch to get the fix" in body
    assert pull.run("CI").attempt == 3
    world.push(pull, sha=world.repo.commit(world.repo.branches["main"]))
    pull.finish(["unix-cpu"], log=log)
    assert OWN in fails_again(world, pull, log)


@pytest.mark.slow
@pytest.mark.parametrize("passes_between", [False, True])
def test_other_pull_requests_are_asked_for_before_an_author_is_blamed(world, passes_between):
    world.open()
    for name in ("ann", "cy", "bob"):
        world.clock.now += 10
        world.repo.open_pull(name).finish([] if name == "cy" and passes_between else ["unix-cpu"], log=IMPORT)
    world.gh.outbox.clear()
    assert (OWN if passes_between else SHARED) in fails_again(world, fail(world, IMPORT), IMPORT)


@pytest.mark.slow
def test_a_fix_that_passes_as_a_pull_request_and_is_then_merged(world):
    pull = shared_by_three(world)
    fix = world.open(failed=[], author="dee")
    world.wait(120)
    fix.merge(MAINTAINER)
    assert SHARED in (body := fails_again(world, pull, IMPORT)) and "Update your branch" in body


@pytest.mark.slow
@pytest.mark.parametrize("kind", [systems.Multibranch, systems.Buildkite, systems.Azure])
def test_a_ci_server_is_asked_for_other_pull_requests_builds(world, kind):
    system = kind(world)
    system.configure("")
    pulls = [systems.failed_once(system, IMPORT, author=name) for name in ("ann", "bob", AUTHOR)]
    assert "fails on other pull requests" in why(world, pulls[-1])


@pytest.mark.slow
def test_a_nightlys_later_jobs_are_read_before_an_author_is_blamed(world):
    world.repo.workflow("Nightly", "nightly.yml", jobs := [f"part-{n}" for n in range(12)], on=["schedule"])
    world.repo.run_schedule()
    for name in jobs:
        world.repo.runs[-1].job(name).finish("failure", log=failing(name[5:]))
    assert "broken on the base branch" in fails_again(world, fail(world, failing("11")), failing("11"))


@pytest.mark.slow
def test_a_nightly_that_passes_the_next_night_counts_as_its_tests_flake(world):
    world.repo.workflow("Nightly", "nightly.yml", ["all"], on=["schedule"])
    nightly(world, failing("a"))
    nightly(world, "", failed=())
    world.wait(4)
    assert history_of(world.redis, world.repo.id, "t.py::test_a", world.clock()).total == (1, 1, 60, 60)


@pytest.mark.slow
def test_three_forgotten_changelogs_are_three_authors_own(world):
    for name in ("ann", "bob"):
        fail(world, CHANGELOG, author=name)
        world.open(failed=[], author=f"{name}s-friend")
    assert OWN in fails_again(world, fail(world, CHANGELOG), CHANGELOG)


@pytest.mark.slow
def test_a_pass_on_the_same_base_ends_a_shared_verdict(world):
    pull = shared_by_three(world, CHANGELOG)
    world.open(failed=[], author="dee")
    world.wait(4)
    assert "unix-cpu: unknown" in why(world, pull)
    assert OWN in fails_again(world, pull, CHANGELOG)


@pytest.mark.slow
def test_a_shared_test_whose_file_is_changed_is_not_excused(world):
    shared_by_three(world, failing("a"))
    assert SHARED in why(world, fail(world, failing("a"), author="dee"))
    assert OWN in fails_again(world, fail(world, failing("a"), author="eve", files=["t.py"]), failing("a"))


@pytest.mark.slow
def test_the_summary_tells_of_a_shared_fault_unasked(world):
    world.configure("greeting: false\nsummary: true")
    pull = shared_by_three(world)
    world.wait(40)
    assert SHARED in bot_comments(pull)[0].body


@pytest.mark.slow
def test_the_verdict_outlasts_the_jobs_history(world):
    world.configure("greeting: false")
    pull = shared_by_three(world)
    assert SHARED in why(world, pull)
    fix_the_base(world)
    busy = world.open(failed=[], author="eve")
    for _ in range(200):
        world.clock.now += 1
        busy.push()
        busy.finish()
    world.gh.outbox[:] = [hook for hook in world.gh.outbox if hook.payload.get("workflow_run", {}).get("conclusion")]
    for _ in range(2):
        assert SHARED in fails_again(world, pull, IMPORT)
    world.push(pull, sha=world.repo.commit(world.repo.branches["main"]))
    pull.finish(["unix-cpu"], log=IMPORT)
    assert OWN in fails_again(world, pull, IMPORT)


@pytest.mark.slow
@pytest.mark.parametrize("heard", [True, False], ids=["from webhooks", "by asking"])
def test_a_test_that_is_red_in_the_nightly_is_broken_on_the_base(world, heard):
    world.repo.workflow("Nightly", "nightly.yml", ["all"], on=["schedule"])
    world.open()
    nightly(world, failing("a"))
    world.settle() if heard else world.gh.outbox.clear()
    body = fails_again(world, fail(world, failing("a")), failing("a"))
    assert "unix-cpu: broken on the base branch" in body and "in Nightly / all" in body
    other = failing("a").replace("too slow", "no answer")
    assert "unix-cpu: unknown" in (body := fails_again(world, fail(world, other), other)) and "another message" in body


@pytest.mark.slow
def test_a_busy_day_does_not_push_the_nightly_out_of_the_history(world):
    world.configure("greeting: false")
    world.repo.workflow("CI", "ci.yml", ["unix-cpu"], on=["pull_request", "schedule"])
    nightly(world, failing("a"), ["unix-cpu"])
    busy = world.open(failed=[])
    for _ in range(205):
        world.clock.now += 1
        busy.push()
        busy.finish()
    world.gh.outbox[:] = [hook for hook in world.gh.outbox if hook.payload.get("workflow_run", {}).get("conclusion")]
    world.wait(2)
    [outcomes] = map(world.record.outcomes, world.record.jobs())
    assert len(outcomes) == 200 and sum(outcome.origin.pushed_to == "main" for outcome in outcomes) == 1


@pytest.mark.slow
def test_a_test_that_moved_to_another_shard_is_found(world):
    world.repo.workflow("CI", "ci.yml", ["unix-cpu", "other"], on=["pull_request", "push"])
    world.repo.push()
    world.repo.runs[-1].finish(["other"], log=failing("a"))
    assert "unix-cpu: broken on the base branch" in why(world, fail(world, failing("a")))


@pytest.mark.slow
def test_a_jenkins_branch_that_lacks_the_bases_fix_keeps_its_verdict(world):
    world.configure("jobs: {edge: {jenkins: edge}}")
    project = world.jenkins.project("edge", world.repo)
    pull = world.open(failed=[])
    for result in ("FAILURE", "SUCCESS"):
        world.wait(60)
        world.repo.push()
        project.branch("main").run(result, log=IMPORT)
    world.wait(60)
    for _ in range(2):
        project.discover(pull).run("FAILURE", log=IMPORT)
        assert "edge: broken on the base branch" in (body := why(world, pull)) and "Update your branch" in body


@pytest.mark.slow
def test_a_failure_with_no_fault_is_shown_in_view_and_never_taken_for_a_flake(world):
    world.configure("retries: {automatic: 1}")
    flaked = fail(world, NO_FAULT, author=MAINTAINER)
    flaked.run("CI").rerun()
    flaked.finish()
    pull = fail(world, NO_FAULT)
    assert "14 pixels differ" in (body := why(world, pull)) and "<details>" not in body and "\n> " not in body
    assert pull.run("CI").attempt == 1
    assert OWN in fails_again(world, pull, NO_FAULT)


@pytest.mark.parametrize(
    ("annotation", "conclusion"),
    [
        (NO_RUNNER, "cancelled"),
        slow("The job was not started because it repeatedly failed to be acquired (5 attempts).", "failure"),
        slow("The job has exceeded the maximum execution time while awaiting a runner for 24h0m0s", "cancelled"),
    ],
)
@pytest.mark.parametrize("has_log", [False, slow(True)])
def test_jobs_that_no_runner_took_are_retried(world, annotation, conclusion, has_log):
    world.configure("greeting: false\nretries: {automatic: 1}")
    pull = world.open()
    for name in ("unix-cpu", "lint"):
        pull.job(name).never_start(annotation, conclusion, has_log)
    pull.finish()
    world.wait(40)
    assert pull.run("CI").attempt == 2 and pull.job("lint").executed and pull.job("unix-cpu").executed
    assert "infrastructure" in bot_comments(pull)[0].body


@pytest.mark.slow
def test_a_spending_limit_is_named_and_never_retried_or_blamed(world):
    world.configure("greeting: false\nretries: {automatic: 1}")
    for author in (MAINTAINER, AUTHOR):  # the first passes later, as a flake would
        pull = world.open(author=author)
        for attempt in (1, 2):
            pull.job("unix-cpu").never_start(SPENDING)
            pull.finish()
            world.wait(40)
            assert pull.run("CI").attempt == attempt
            assert "unix-cpu: spending limit" in (body := why(world, pull)) and "ask a maintainer" in body
            pull.run("CI").rerun(jobs=["unix-cpu"])
        pull.finish()
    world.wait(4)
    assert not any(flakes_in(world.record.outcomes(job)) for job in world.record.jobs())


@pytest.mark.slow
@pytest.mark.parametrize(("has_log", "may_read_checks"), [(False, True), (True, True), (True, False)])
def test_a_job_that_never_starts_is_never_blamed_on_the_change(world, has_log, may_read_checks):
    pull = world.open()
    if not may_read_checks:
        world.gh.fail("GET", "/annotations", 403, times=None)
    for _ in range(2):
        pull.job("unix-cpu").never_start("This runner image has been retired.", has_log=has_log)
        pull.finish()
        assert "unix-cpu: not started" in (body := why(world, pull)) and ("retired" in body) == may_read_checks
        pull.run("CI").rerun(jobs=["unix-cpu"])


@pytest.mark.slow
def test_a_private_log_that_speaks_of_billing_is_not_quoted(new_world):
    system = systems.Multibranch(world := new_world(excerpts="off"))
    system.configure("")
    body = why(world, systems.failed_once(system, f"{SPENDING} Ask vault.corp.internal\n"))
    assert "vault" not in body and "spending limit" not in body
