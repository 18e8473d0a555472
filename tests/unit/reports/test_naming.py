"""Runners whose report and log spell a test differently. Each run is real."""

import pytest

from bot.core.triage import diagnose, identity
from tests.unit.reports.reading import REAL, UNKNOWN_LOG, case, failure_of, real, suite, titles

RUNS = {
    "pytest-parameters": ["x/test_odd.py::test_p[a - b]", "x/test_odd.py::test_p[a::b]"],
    "pytest-subtests": ["x/test_sub.py::T::test_s", "x/test_sub.py::test_f"],
    "pytest-rootdir": ["sub/tests/test_s.py::test_bad"],
    "pytest-prefix": ["x/test_one.py::test_bad"],
    "xmlrunner": [
        f"x.test_u.{name}" for name in ("T.test_a", "T.test_b", "T.test_s (i=1)", "T.test_s (i=2)", "U.setUpClass")
    ],
    "node": ["cart adds", "till adds"],
    "mocha": ["cart adds", "cart in adds", 'db "before all" hook for "reads"'],
    "rspec": ["Cart adds", "Cart when empty adds"],
    "catch2": ["cart adds", "cart adds when empty", "till"],
}


def identities(failure):
    return {identity.test_id(fault.title) for fault in failure.faults}


def logged(run):
    return diagnose([(REAL / f"{run}.txt").read_bytes()])


@pytest.mark.parametrize("run", RUNS)
def test_the_log_the_report_and_both_name_the_same_tests(run):
    expected = set(map(identity.test_id, RUNS[run]))
    assert identities(logged(run)) == identities(real(run, with_log=False)) == identities(real(run)) == expected
    assert real(run).signature == logged(run).signature != ""


@pytest.mark.parametrize("with_log", [True, False])
def test_each_of_playwrights_projects_has_its_own_test(with_log):
    failure, projects = real("playwright", with_log), ("chromium", "firefox")
    assert titles(failure.faults) == [f"[{project}] › a.spec.js › cart › adds" for project in projects]
    assert titles(failure.recovered) == [f"[{project}] › a.spec.js › cart › fl" for project in projects]
    assert bool(failure.signature) == with_log


def test_playwrights_log_leaves_out_its_flakes():
    assert [fault.title.rpartition(" ")[2] for fault in logged("playwright").faults] == ["adds", "adds"]


def test_karmas_browser_is_no_part_of_a_name():
    report = suite("<testcase classname='Chrome_120_0_(Linux_x86_64).Cart' name='Cart adds'><failure/></testcase>")
    assert titles(failure_of(UNKNOWN_LOG, report).faults) == ["Cart adds"]


@pytest.mark.parametrize("run", ["node", "playwright"])
def test_one_tests_flake_does_not_excuse_its_namesake(run):
    first, second = real(run).faults
    assert not set(first.ids) & set(second.ids) and not real(run, with_log=False).signature


@pytest.mark.parametrize(("in_log", "in_report"), [("t", "sub.t"), ("sub/t", "t")])
def test_files_of_one_name_in_two_folders_stay_apart(in_log, in_report):
    log = f"FAILED {in_log}.py::test_a - TimeoutError: too slow\n"
    assert titles(failure_of(log, suite(case("test_a", classname=in_report))).faults) == [
        "sub/t.py::test_a",
        "t.py::test_a",
    ]


def test_one_subtests_flake_does_not_excuse_another():
    log, report = ((REAL / f"pytest-subtests.{ending}").read_text() for ending in ("txt", "xml"))
    flaked = {id for fault in failure_of(log, report).faults for id in fault.ids}
    others = failure_of(log.replace("(i=", "(j="), report).faults
    assert [bool(flaked.intersection(fault.ids)) for fault in others] == [False] * 4 + [True]


def test_a_test_that_the_log_named_twice_keeps_both_signatures():
    signatures = {each for fault in logged("pytest-parameters").faults for each in (fault.signature, *fault.aliases)}
    assert signatures == {
        "test_p[a::b]: AssertionError: assert 'a::b' == N",
        "test_p[a - b]: AssertionError: assert 'a - b' == N",
        "x/test_odd.py::test_p[a::b]: AssertionError: assert 'a::b' == N",
        "x/test_odd.py::test_p[a: b] - AssertionError: assert 'a - b' == N",
    }


def test_index_files_are_told_apart_by_their_folders():
    trace = "<failure>Error: too slow\n    at Object.test (/src/{}/index.test.js:3:1)</failure>"
    cases = (f"<testcase classname='renders' name='renders'>{trace.format(folder)}</testcase>" for folder in "ab")
    failure = failure_of(UNKNOWN_LOG, suite(*cases))
    assert (
        titles(failure.faults) == ["renders (a/index.test.js)", "renders (b/index.test.js)"] and not failure.signature
    )
