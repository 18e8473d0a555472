"""Pick a fault's key line: the one that best says what went wrong, in the tool's own words."""

import re
from itertools import dropwhile, pairwise, takewhile

from bot.core.triage.failure import Failure, Fault
from bot.core.triage.logs.ending import LABEL
from bot.core.triage.logs.routine import is_progress, is_summary, says_what_is_wrong
from bot.core.triage.logs.rules.base import EXCEPTION, FRAME
from bot.core.triage.logs.rules.wrappers import WRAPPER

_PYTEST_ERROR = re.compile(r"E {2,}\S")
_COMPARISON = re.compile(r"assert|\bexpect|\bgot\b|\bwant|REQUIRE\(|CHECK\(", re.I)
_SOURCE = re.compile(r"\s*+(?:>|\d*+\s*+\||code:|Failure/Error:|at )")
_GOES_ON = re.compile(r":$|\bwas$|\b(?:expected|got): ", re.I)  # a compared value follows on the next line
_VALUE = re.compile(r"[\s#]*+(?:expected|received|actual|left|right|\$expected\S*+)\s?[:=] ", re.I)
# A runner's word that a test failed, or how long it took, which says nothing of why.
_OUTCOME = re.compile(
    r"\*\*\* ?(?:FAILED|Failed)|\.{3} ?(?:Failed|FAILED)$|\(Failed\)|\bFAILED in [\d.]+s|^\W*+FAIL(?:ED)?\W*+(?:\d|$)"
    r"|^\W*+(?:Time|Duration|Elapsed)\b[^:]*+: ++\d|\.log\)?$"
)
# A title that says only where the error is, or who found it.
_INTRODUCES = re.compile(r"^(?!Diff in ).*:$|━$|\bhas \d++ errors?$")
_HOOK = re.compile(r"\.{3}Failed$")
_MARGIN = re.compile(r"^[\s│|:)-]*+(?:E |\[info\] |\^-++\^? )?")


def find_key_line(failure: Failure, fault: Fault | None) -> str:
    """Return the line that states a fault's error, or says why its test failed. Return "" if there is no such line."""
    if fault is None:
        return ""
    if fault.is_test:
        return _why_test_failed(fault)
    if _HOOK.search(fault.title):  # the findings of a hook's linter are faults of their own, listed after it
        findings = (later for later in dropwhile(lambda other: other != fault, failure.faults) if later.file)
        return _message_below(fault) or find_key_line(failure, next(findings, None))
    if LABEL.match(fault.title):
        return _joined([next(dropwhile(LABEL.match, _lines_below(failure, fault)), fault.title)])
    if _INTRODUCES.search(fault.title):
        return _joined([fault.title.rstrip("━"), _message_below(fault)])
    return "" if is_progress(fault.title) else _joined([fault.title, *_root_cause(failure, fault)])


def _lines_below(failure: Failure, error: Fault) -> list[str]:
    return list(dropwhile(lambda line: line.strip() != error.title, failure.lines))[1:]


def _root_cause(failure: Failure, error: Fault) -> list[str]:
    """Return the end of a chain of reasons, as cargo prints below its error."""
    chain = takewhile(lambda line: line.startswith((" ", "Caused by:")), _lines_below(failure, error))
    return [f"… {reason}" for label, reason in pairwise(chain) if label == "Caused by:"][-1:]


def _message_below(error: Fault) -> str:
    below = [line for line in error.lines[1:] if line.strip() != error.title]
    marked = [line for line in below if line.lstrip().startswith(("^-", "× "))]
    said = list(filter(_is_message, below))
    return _joined([*marked, *filter(says_what_is_wrong, said), *said][:1])


def _why_test_failed(fault: Fault) -> str:
    name = re.compile(rf".*{re.escape(fault.title)}(?![\w./'\"])")
    lines = [line for line in fault.lines if line.strip() and not _SOURCE.match(line)]
    for matches in (_PYTEST_ERROR.match, EXCEPTION.match, _COMPARISON.search, says_what_is_wrong):
        for index, line in enumerate(lines):
            rest = line[found.end() :] if (found := name.match(line)) else line
            if matches(rest) and _is_message(rest) and (index or len(lines) == 1 or rest != line):
                below = lines[index + 1 : index + 3]
                values = [line for line in below if _VALUE.match(line)]
                return _joined([rest, *(values if values[1:] else below[:1] * bool(_GOES_ON.search(line)))])
    return _joined([line for line in lines[1:] if _is_message(line) and not name.fullmatch(line)][:1])


def _is_message(line: str) -> bool:
    return not (
        _OUTCOME.search(line) or FRAME.match(line) or WRAPPER.match(line) or is_summary(line) or is_progress(line)
    )


def _joined(lines: list[str]) -> str:
    return " ".join(_MARGIN.sub("", " ".join(lines), count=1).split())
