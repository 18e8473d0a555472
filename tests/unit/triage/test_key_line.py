import re

import pytest

from bot.core.triage.logs.key_line import find_key_line
from tests.unit.triage.test_excerpts import log, read
from tests.unit.triage.test_tools import ANSWERS


def key_line(text):
    failure = read(text)
    return find_key_line(failure, next(iter(failure.faults), None))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("cmake", 'CMake Error at CMakeLists.txt:3 (find_package): By not providing "FindLeftpad.cmake"'),
        ("jest", "expect(received).toBe(expected) // Object.is equality Expected: 3 Received: 4"),
        ("composed/scalatest", "990 did not equal 900"),
        ("noisy/webpack", "Module not found: Error: Can't resolve './ui/Dialog'"),
        ("small/automake", "test_discount.c:6: expected 900, got 990"),
        ("small/biome", "src/cart.js:2:23 lint/suspicious/noDoubleEquals FIXABLE × Using == may be unsafe"),
        ("small/pre-commit", "F401 [*] `os` imported but unused"),
        ("small/shellcheck", "In scripts/export.sh line 2: SC2164"),
        ("small/ubsan", "cart.c:6:16: runtime error: signed integer overflow: 250000 * 10000"),
    ],
)
def test_the_key_line_is_the_cause(name, line):
    assert key_line(log(name)).startswith(line)


@pytest.mark.parametrize(
    ("before", "cause", "after"),
    [
        ("npm error code ECONNRESET\n", "npm error network the body of https://example.org/mug was cut short", ""),
        ("", "Can't locate Mug.pm in @INC at a.pl line 1.", "\nBEGIN failed--compilation aborted at a.pl line 1."),
        ("error: failed to get `mug`\nCaused by:\n  no index\nCaused by:\n  ", "the registry refused the token", ""),
        ("Listening on http://localhost:8000\n", "curl: (52) Empty reply from server", ""),
    ],
)
def test_the_key_line_is_the_reason_and_not_its_frame(before, cause, after):
    assert key_line(before + cause + after).endswith(cause)


@pytest.mark.parametrize("text", ["stopping\n✓ nothing left to stop", log("ctest"), log("small/bazel")])
def test_a_log_that_gives_no_reason_has_no_key_line(text):
    assert key_line(text) == ""


@pytest.mark.slow
def test_no_title_or_key_line_is_normalized():
    failures = [read(log(name)) for name in ANSWERS]
    said = [f"{fault.title} {find_key_line(failure, fault)}" for failure in failures for fault in failure.faults]
    assert [text for text in said if re.search(r"\b(?:N|ID)\b", text)] == []
