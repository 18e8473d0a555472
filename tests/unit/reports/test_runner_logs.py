"""Logs whose runner only lists a failed test. A model wrote these in the tools' known formats."""

import pytest

from bot.core.triage import diagnose

ADDS = "    ✗ testAdds, XCTAssertEqual failed: (3) is not equal to (4)\n"
SUMMARY = "Shop.CartTests\n  testAdds, XCTAssertEqual failed: (3) is not equal to (4)\n  /src/CartTests.swift:9\n"


def xcpretty(progress=ADDS, summary=SUMMARY, failures=1, listed=""):
    return (
        f"Test Suite Shop.xctest started\nCartTests\n    ✓ testEmpty (0.001 seconds)\n{progress}{summary}"
        f"\t Executed 9 tests, with {failures} failures (0 unexpected) in 0.1 (0.2) seconds\n"
        f"Failing tests:\n\tCartTests.testAdds()\n{listed}** TEST FAILED **\n"
    )


def read(log):
    return diagnose([log.encode()])


@pytest.mark.parametrize(
    "log",
    [
        xcpretty(),
        xcpretty(summary=""),
        xcpretty(progress=".F..\n"),
        xcpretty(ADDS.replace("✗", "x")),
        xcpretty(ADDS * 2, failures=2),
        "".join(f"[10:00:00]: ▸ {line}\n" for line in xcpretty().splitlines()[:-3]),
    ],
)
def test_xcprettys_forms_have_one_signature(log):
    assert read(log).signature == "CartTests testAdds: XCTAssertEqual failed: (N) is not equal to (N)"


@pytest.mark.parametrize(
    "log",
    [
        xcpretty(ADDS + "    ✗ testCloses, failed - open\n"),
        xcpretty(ADDS + "    x testCloses, failed - open\n"),
        xcpretty(ADDS + "    ✗ Cart__closes_the_till, expected to be true, got <false>\n"),
        xcpretty(ADDS + "    ✗ closes the till, expected to be true, got <false>\n"),
        xcpretty(summary=SUMMARY + "  testCloses, failed - open\n  /src/CartTests.swift:19\n"),
        xcpretty(failures=2),
        xcpretty(listed="\t-[StockTests testAdds]\n"),
    ],
)
def test_a_second_failed_xctest_changes_the_signature(log):
    assert read(log).signature != read(xcpretty()).signature


@pytest.mark.parametrize("progress", ["t/till.t .. {}\nt/till.t .. Dubious\n", "{}\nt/till.t .. \nDubious\n", "{}\n"])
def test_a_summarys_row_is_shown_with_the_reason_above_it(progress):
    reason = 'Global symbol "$sum" requires explicit package name'
    summary = "Test Summary Report\nt/till.t (Wstat: 65280 Tests: 0 Failed: 0)\n  Non-zero exit status: 255\n"
    failure = read(f"t/cart.t .. ok\n{progress.format(reason)}{summary}Result: FAIL\n")
    assert reason in "\n".join(failure.lines) and failure.signature == "t/till.t"
