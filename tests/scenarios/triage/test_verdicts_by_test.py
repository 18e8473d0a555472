"""Verdicts that go by each failed test, and the summary that explains them unasked."""

import re
from dataclasses import replace

import pytest

from bot.core.model.jobs import Target
from bot.core.triage.flaky.history import job_id
from bot.store import keys
from tests.scenarios.triage.test_flaky import COMPILER, NETWORK, fail, why
from tests.scenarios.web.test_dashboard import TOKEN, read
from tests.unit.triage.test_excerpts import log
from tests.world import MAINTAINER, bot_comments

SYSTEMS = ["linux", "mac", "windows"]


def failing(*tests):
    return "".join(f"FAILED t.py::test_{name} - TimeoutError: too slow\n" for name in tests)


def flake(world, text, job="unix-cpu", author=MAINTAINER):
    pull = fail(world, text, job, author=author)
    pull.run("CI").rerun(jobs=[job])
    pull.finish()
    world.wait(4)


def is_retried(world, text, job="unix-cpu"):
    world.configure("retries: {automatic: 1}")
    return fail(world, text, job).run("CI").attempt == 2


@pytest.mark.slow
def test_a_job_is_retried_only_if_every_failure_is_a_flake_or_an_outage(world):
    flake(world, failing("a"))
    flake(world, failing("b", "c"), job="lint")
    assert is_retried(world, failing("a", "b"))
    assert is_retried(world, failing("c") + "FAILED t.py::test_d - OSError: Temporary failure in name resolution\n")
    assert not is_retried(world, failing("a", "new", "b"))
    assert not is_retried(world, failing("a") + "2 failed, 7 passed in 0.31s\n")
    body = why(world, fail(world, failing("a", "new")))
    assert body.index("New: `t.py::test_new`") < body.index("Known flaky: `t.py::test_a`")


@pytest.mark.slow
def test_one_outsider_teaches_nothing_of_any_test(world):
    for tests in (("a", "b"), ("a",)):
        flake(world, failing(*tests), author="ann")
    assert not is_retried(world, failing("a"))


def test_broken_on_the_base_goes_by_test(world):
    world.repo.workflow("CI", "ci.yml", ["unix-cpu"], on=["pull_request", "push"])
    world.repo.push()
    world.repo.runs[-1].finish(["unix-cpu"], log=failing("a", "b"))
    world.wait(60)
    assert "unix-cpu: broken on the base branch" in why(world, fail(world, failing("a")))
    body = why(world, fail(world, failing("a", "new")))
    assert "unix-cpu: unknown.** New: `t.py::test_new`" in body and "Also on the base branch: `t.py::test_a`" in body


@pytest.mark.parametrize(("text", "file"), [(COMPILER, "src/widget.cc"), (log("small/eslint"), "src/cart.js")])
def test_an_error_in_a_changed_file_is_this_changes_even_if_it_once_went_away(world, text, file):
    flake(world, text)
    world.configure("retries: {automatic: 1}")
    pull = fail(world, text, files=[file])
    assert pull.run("CI").attempt == 1
    assert "unix-cpu: likely this change" in (body := why(world, pull)) and f"changes `{file}`" in body


def fail_everywhere(world, pull, systems=SYSTEMS):
    for name in systems:
        pull.job(name).finish("failure", log=f"running on {name}\n{failing('new')}".replace("slow", f"slow /{name}/x"))
    world.wait(40)


def test_one_new_test_on_several_systems_is_this_changes_and_is_told_once(world):
    world.repo.workflow("CI", "ci.yml", SYSTEMS)
    pull = world.open()
    fail_everywhere(world, pull)
    assert "linux: likely this change" in world.say(pull, MAINTAINER, "@bot why [linux]").body
    assert "**linux, mac, windows: likely this change.**" in (body := why(world, pull)) and body.count("<details>") == 1


def test_a_second_failure_changes_the_verdict_on_the_first_in_a_reply(world):
    world.repo.workflow("CI", "ci.yml", SYSTEMS)
    pull = world.open(failed=[])
    reply = world.say(pull, MAINTAINER, "@bot run ci [all]")
    fail_everywhere(world, pull, ["linux"])
    assert "linux: unknown" in reply.body
    fail_everywhere(world, pull, ["mac"])
    assert "linux, mac: likely this change" in reply.body


@pytest.mark.slow
def test_the_summary_explains_unasked_with_no_more_writes(world):
    world.configure("greeting: false\nsummary: true")
    world.repo.workflow("CI", "ci.yml", [*SYSTEMS, "lint"])
    pull = world.open()
    world.wait(40)
    [comment], before = bot_comments(pull), len(world.writes("comments"))
    fail_everywhere(world, pull, ["linux"])
    assert "**linux: unknown.** Failed: `t.py::test_new`" in comment.body
    fail_everywhere(world, pull, ["mac", "windows"])
    pull.job("lint").finish("failure", log=NETWORK)
    world.wait(40)
    assert "**linux, mac, windows: likely this change.**" in comment.body and comment.body.count("<details>") == 2
    assert "**lint: infrastructure.**" in comment.body and "a re-run is likely to help" in comment.body
    assert len(world.writes("comments")) - before == 2 and len(world.writes("POST.*comments")) == 1
    pull.run("CI").rerun()
    pull.finish()
    world.wait(40)
    assert "✅ passed" in comment.body and "<details>" not in comment.body


def test_the_summary_does_not_blame_the_change_for_what_the_base_broke_unheard(world):
    world.configure("greeting: false\nsummary: true")
    world.repo.workflow("CI", "ci.yml", SYSTEMS, on=["pull_request", "push"])
    world.repo.push()
    world.repo.runs[-1].finish(SYSTEMS, log=failing("a"))
    world.gh.outbox.clear()
    pull = world.open()
    pull.finish(SYSTEMS, log=failing("a"))
    world.wait(40)
    assert "linux, mac, windows: broken on the base branch" in bot_comments(pull)[0].body


def test_the_summary_counts_the_failures_that_it_does_not_explain(world):
    world.configure("greeting: false\nsummary: true")
    world.repo.workflow("CI", "ci.yml", jobs := [f"job-{n}" for n in range(12)])
    pull = world.open()
    pull.finish(jobs, log=COMPILER)
    world.wait(40)
    assert "2 failures are not explained here" in bot_comments(pull)[0].body


def as_the_first_release_kept_it(world, signature):
    """Rewrite the records in the first release's form: outcomes and flakes have a signature, and no faults."""
    job = job_id(Target("actions", "unix-cpu", "ci.yml"))
    [failed] = [outcome for outcome in world.record.outcomes(job) if outcome.result.broke]
    [earlier] = world.record.flake_evidence(failed.signature)
    world.redis.delete(*world.redis.keys("runci:witnesses:*"), *world.redis.keys("runci:failure:*"))
    world.record.add_outcomes(job, [replace(failed, signature=signature, faults=(), tests=())], world.clock())
    world.record.add_evidence(signature, earlier)
    return job


@pytest.mark.slow
def test_the_first_releases_flake_is_known_with_no_log_to_read_again(world):
    flake(world, failing("a"))
    job = as_the_first_release_kept_it(world, "t.py::test_a: TimeoutError: too slow")
    world.redis.delete(keys.history(world.repo.id, job))
    flake(world, failing("b"))
    assert is_retried(world, failing("a", "b"), job="lint")


@pytest.mark.slow
def test_the_first_releases_flake_under_a_wrappers_words_is_known_only_by_its_test(world):
    flake(world, text := log("small/npm6-mocha"))
    as_the_first_release_kept_it(world, "npm ERR! Test failed. See above for more details.")
    assert not is_retried(world, text.replace("multiplies", "divides"))
    assert is_retried(world, text)


@pytest.mark.slow
def test_the_dashboard_lists_flaky_tests_by_name(new_world):
    world = new_world(admin_token=TOKEN)
    world.repo.workflow("CI", "ci.yml", ["unix-cpu", "lint"])
    flake(world, failing("a", "b"))
    flake(world, failing("a"), job="lint")
    flake(world, log("small/eslint"))
    fail(world, failing("real"))
    fail(world, failing("b"))
    page = read(world)
    assert re.search(r"t.py::test_a acme/widget · in CI / (unix-cpu, CI / lint|lint, CI / unix-cpu) .*? 2 flakes", page)
    assert re.search(r"t.py::test_b acme/widget · in CI / unix-cpu · last flake .*? 1 flake of 2 failures 30 s", page)
    assert "test_real" not in page and not re.search(r"\[[0-9a-f]{12}\]", page)


@pytest.mark.slow
def test_the_summary_comes_back_to_a_log_that_it_could_not_read(world):
    world.configure("greeting: false\nsummary: true")
    pull = world.open()
    world.gh.fail("GET", "/logs", times=None)
    pull.finish(["lint"], log=NETWORK)
    world.wait(60)
    assert "1 failure is not explained here" in bot_comments(pull)[0].body
    world.gh.heal()
    world.wait(300)
    assert "lint: infrastructure" in bot_comments(pull)[0].body
