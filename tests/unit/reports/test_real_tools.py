"""Real runners' reports, each with the same run's log."""

import pytest

from bot.core.triage import diagnose, identity
from bot.core.triage.logs.key_line import find_key_line
from tests.unit.reports.reading import REAL, real, titles

CART = "tests/test_cart.py::"
# For each run: its failed tests, each with words of its real message, and the tests that passed on a retry.
RUNS = {
    "pytest": (
        {
            f"{CART}TestTotal::test_adds": "assert 3 == 4",
            f"{CART}test_closes": "the till is still open",
            f"{CART}test_code[A/b]": "'A/b' == 'ok'",
            f"{CART}test_code[a.b]": "'a.b' == 'ok'",
        },
        [f"{CART}test_flaky"],
    ),
    "pytest-import": ({"tests/test_stock.py": "No module named 'scales'"}, []),
    "surefire": (
        {"shop.CartTest.adds": "expected:<4> but was:<3>", "shop.CartTest.closes": "the till is still open"},
        ["shop.CartTest.flaky"],
    ),
    "ctest": (
        {
            "Stock.Counts (stock)": "Expected equality",
            "adds": "expected 4, got 3",
            "crashes": "opening the cart",
            "hangs": "opening the cart",
            "missing": "no-such-program",
        },
        [],
    ),
    "gtest": ({"Stock.Counts": "Expected equality"}, []),
    "nextest": (
        {"shop tests::adds": "left == right", "shop tests::crashes": "SIGABRT", "shop::stock counts": "shelf is empty"},
        ["shop tests::flaky"],
    ),
    "jest": (
        {
            "cart adds up (cart.test.js)": "Expected: 4",
            "closes (cart.test.js)": "the till is still open",
            "closes (stock.test.js)": "the shelf is stuck",
        },
        [],
    ),
    "gotestsum": (
        {
            "TestAdds (example.com/shop/cart)": "got 3, want 4",
            "TestAdds (example.com/shop/stock)": "the shelf is empty",
            "TestCode/lower_case (example.com/shop/cart)": "unknown code",
        },
        ["TestFlaky (example.com/shop/cart)"],
    ),
}


def logged(run):
    return diagnose([(REAL / f"{run}.txt").read_bytes()])


@pytest.mark.parametrize("run", RUNS)
def test_a_report_alone_gives_the_exact_set(run):
    failed, recovered = RUNS[run]
    failure = real(run, with_log=False)
    assert (titles(failure.faults), titles(failure.recovered)) == (list(failed), recovered)
    assert failure.signature and not failure.left_out
    for fault in failure.faults:
        assert failed[fault.title] in "\n".join(fault.lines)


@pytest.mark.parametrize("run", RUNS)
def test_each_test_is_matched_with_its_name_in_the_log(run):
    alone, both = {identity.test_id(fault.title): fault for fault in real(run, False).faults}, real(run)
    assert sorted(identity.test_id(fault.title) for fault in both.faults) == sorted(alone)
    assert both.signature and len(both.recovered) == len(RUNS[run][1])
    for fault in both.faults:
        assert fault.signature in [other.signature for other in logged(run).faults]
        assert alone[identity.test_id(fault.title)].id in fault.ids


@pytest.mark.parametrize("with_log", [True, False])
@pytest.mark.parametrize("run", ["surefire", "nextest", "gotestsum"])
def test_a_recovered_test_is_signed_as_if_it_had_stayed_failed(run, with_log):
    (recovered,), (stayed,) = real(run, with_log).recovered, real(f"{run}-stayed", with_log).faults
    assert (recovered.title, recovered.signature) == (stayed.title, stayed.signature)


def test_pytest_gives_no_reason_for_a_recovered_test_so_it_excuses_no_failure():
    (recovered,), (stayed,) = real("pytest").recovered, real("pytest-stayed").faults
    assert recovered.title == stayed.title and not set(recovered.ids) & set(stayed.ids)


def test_a_file_that_jest_leaves_out_of_its_report_is_still_a_fault():
    assert "Test suite failed to run (src/scale.test.js)" in titles(real("jest-import").faults)


@pytest.mark.parametrize("with_log", [True, False])
def test_a_panics_message_is_the_key_line(with_log):
    failure = real("nextest-stayed", with_log)
    assert find_key_line(failure, failure.faults[0]) == "no answer after 30 s"


def test_nextests_log_names_a_crash_and_leaves_out_a_flake():
    assert titles(logged("nextest").faults) == list(RUNS["nextest"][0])


def test_a_nextest_failure_keeps_the_signature_of_release_0_2():
    assert logged("nextest-stayed").faults[0].aliases == ("test tests::flaky",)


def test_a_recovered_pytest_takes_its_reason_from_the_log():
    (recovered,) = real("pytest-reasons").recovered
    assert recovered.signature == "x/test_re.py::test_flaky: TimeoutError: slow peer"


def test_a_run_that_pytest_abandoned_has_no_signature():
    for failure in (logged("pytest-exit"), real("pytest-exit")):
        assert titles(failure.faults) == ["x/test_exit.py::test_bad"] and not failure.signature
