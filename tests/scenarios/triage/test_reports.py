"""A failed job's test reports, on each CI system that has them."""

import random

import pytest

from bot.store.records import failing_tests
from tests import systems
from tests.scenarios.triage.test_flaky import why
from tests.systems import failed_once
from tests.unit.reports.reading import UNKNOWN_LOG, case, suite
from tests.world import MAINTAINER

REPORT = suite(case("test_a", "KeyError: 'till'"), case("test_b", tag=""))
slow = pytest.mark.slow
WITH_REPORTS = [
    systems.Actions,
    *(
        pytest.param(kind, marks=slow)
        for kind in (systems.Label, systems.Dispatch, systems.Multibranch, systems.PlainJob, systems.Buildkite)
    ),
]


def report_calls(server):
    return [call for call in server.calls if "/artifacts" in call.path or "/testReport" in call.path]


def set_up(world, kind, more="reports: junit-*"):
    system = kind(world)
    system.configure(more)
    return system


def fail(world, log=UNKNOWN_LOG, author="author", **artifacts):
    pull = world.open(author=author)
    run = pull.run("CI")
    for job, files in artifacts.items():
        run.job(job).upload(f"junit-{job}", files)
    run.finish(["unit"], log=log)
    world.wait(35)
    return pull


@pytest.mark.parametrize("kind", WITH_REPORTS)
def test_a_report_names_the_test_that_the_log_does_not(world, kind):
    system = set_up(world, kind)
    pull = failed_once(system, UNKNOWN_LOG, REPORT)
    body = why(world, pull)
    assert "`t.py::test_a`" in body and "KeyError: 'till'" in body and "test_b" not in body
    why(world, pull)
    assert len(report_calls(system.server)) == (1 if system.server is world.gh else 2)


@slow
@pytest.mark.parametrize("kind", [systems.Actions, systems.Buildkite])
@pytest.mark.parametrize("key", ["", "reports: coverage"])
def test_no_other_artifact_is_fetched(world, kind, key):
    system = set_up(world, kind, key)
    assert "test_a" not in why(world, failed_once(system, UNKNOWN_LOG, REPORT))
    assert len(report_calls(system.server)) == (kind is systems.Buildkite and bool(key))


@slow
def test_a_flake_that_only_reports_name_is_retried_unless_more_failed(world):
    system = set_up(world, systems.Actions)
    flaked = fail(world, author=MAINTAINER, unit={"a.xml": REPORT})
    flaked.run("CI").rerun(jobs=["unit"])
    flaked.finish()
    world.wait(35)
    system.configure("reports: junit-*\nretries: {automatic: 1}")
    assert fail(world, unit=REPORT.encode()).run("CI").attempt == 2
    assert fail(world, unit={"a.xml": REPORT, "b.xml": suite(case("test_c"))}).run("CI").attempt == 1
    assert fail(world, unit={"a.xml": REPORT, "b.xml": REPORT[:50]}).run("CI").attempt == 1
    assert fail(world, other={"a.xml": REPORT}).run("CI").attempt == 1

    world.gh.fail("GET", "/artifacts/")
    assert fail(world, unit={"a.xml": REPORT}).run("CI").attempt == 2


@slow
def test_buildkites_rate_limit_is_waited_out(world):
    system = set_up(world, systems.Buildkite)
    world.buildkite.fail("GET", "/download", 429, headers={"RateLimit-Reset": "20"})
    pull = failed_once(system, UNKNOWN_LOG, REPORT)
    world.write(pull, MAINTAINER, "@bot why")
    world.wait(90)
    assert "`t.py::test_a`" in pull.comments[-1].body
    assert [call.status for call in report_calls(world.buildkite)] == [200, 429, 200, 302]


@slow
def test_an_earlier_attempts_report_is_not_this_ones(world):
    set_up(world, systems.Actions)
    pull = fail(world, unit={"a.xml": REPORT})
    pull.run("CI").rerun(jobs=["unit"])
    pull.run("CI").finish(["unit"], log=UNKNOWN_LOG)
    world.wait(35)
    assert "test_a" not in why(world, pull)


@slow
@pytest.mark.parametrize("kind", [systems.Actions, systems.Multibranch, systems.Buildkite])
@pytest.mark.parametrize(("status", "is_temporary"), [(503, True), (403, False)])
def test_a_report_that_cannot_be_had_leaves_the_logs_diagnosis(world, kind, status, is_temporary):
    system = set_up(world, kind)
    system.server.fail("GET", "/artifacts|/testReport", status, times=None)
    pull = failed_once(system, report=REPORT)
    assert "test_shutdown" in (body := why(world, pull)) and "test_a" not in body
    system.server.heal()
    world.wait(125)
    assert ("test_a" in why(world, pull)) == is_temporary


@slow
def test_a_download_past_the_limit_is_left_out(world):
    set_up(world, systems.Actions)
    pull = fail(world, systems.LOG, unit={"a.xml": REPORT, "video": random.Random(0).randbytes(33_000_000)})
    assert "test_shutdown" in (body := why(world, pull)) and "test_a" not in body
    assert "goes past the 32 MB that I download" in body


@slow
def test_a_test_that_passed_on_its_runners_retry_is_a_known_flake(world):
    system = set_up(world, systems.Actions)
    report = suite(case("test_a", "KeyError: 'till'", tag="flakyFailure"), case("test_real"))
    body = why(world, fail(world, author=MAINTAINER, unit={"a.xml": report}))
    assert "Failed: `t.py::test_real`" in body and "own retry: `t.py::test_a`" in body
    assert [test.name for test in failing_tests.listed(world.redis, world.repo.id, world.clock())] == ["t.py::test_a"]
    system.configure("reports: junit-*\nretries: {automatic: 1}")
    assert fail(world, unit={"a.xml": REPORT}).run("CI").attempt == 2


@slow
@pytest.mark.parametrize("options", [{"matrix": True}, {"old_plugin": True}])
def test_jenkins_needs_no_key_in_any_form(world, options):
    system = set_up(world, systems.Multibranch, "")
    pull = world.open()
    build = system.project.discover(pull).start()
    build.publish(REPORT, suite(case("test_c")), **options)
    build.finish("UNSTABLE", log=UNKNOWN_LOG)
    world.wait(35)
    assert "`t.py::test_a`" in (body := why(world, pull)) and "`t.py::test_c`" in body and "test_b" not in body
    assert not any("std" in call.query["tree"] for call in report_calls(world.jenkins))


@slow
@pytest.mark.parametrize("kind", [systems.Multibranch, systems.Buildkite])
def test_a_private_builds_report_is_not_quoted(new_world, kind):
    system = set_up(world := new_world(excerpts=None), kind)
    body = why(world, failed_once(system, UNKNOWN_LOG, REPORT))
    assert report_calls(system.server) and "test_a" not in body and "till'" not in body and "see [the build](" in body


@slow
@pytest.mark.parametrize(
    ("log", "artifacts", "said"),
    [
        (UNKNOWN_LOG, {}, "shows no upload"),
        (systems.LOG, {}, "shows no upload"),
        (systems.LOG, {"unit": {"a.xml": REPORT}}, "none of the job's artifacts matches"),
        ("src/cart.c:4:12: error: 'cuont' undeclared\n", {}, ""),
    ],
)
def test_a_job_that_may_have_run_tests_says_why_it_has_no_report(world, log, artifacts, said):
    set_up(world, systems.Actions, "reports: results")
    body = why(world, fail(world, log, **artifacts))
    assert said in body and ("I read no test report" in body) == bool(said) and "More went wrong" not in body


@slow
@pytest.mark.parametrize("is_readable", [True, False])
def test_jenkins_tells_of_a_flake_though_no_test_failed(world, is_readable):
    system = set_up(world, systems.Multibranch, "")
    name = "test_a" if is_readable else "a" * 33_000_000
    body = why(world, failed_once(system, report=suite(case(name, tag="flakyFailure"))))
    assert ("own retry: `t" if is_readable else "goes past the 32 MB") in body and "More went wrong" not in body
