"""A failure's fingerprint: a weaker match than its signature, which needs no rule to have found the cause."""

import re
from collections.abc import Sequence

from bot.core.triage.failure import Failure, digest
from bot.core.triage.logs.routine import is_meter, is_progress, is_summary, says_what_is_wrong, statistics
from bot.core.triage.logs.rules.fatal_errors import CRASH
from bot.core.triage.logs.rules.wrappers import WRAPPER
from bot.core.triage.logs.signature import names_at_fault, normalized

# More that differs from run to run. Signatures keep it, since those of known flakes are stored.
_INCIDENTAL = re.compile(
    r"\b(?:\d++(?:\.\d++)? ?(?:h|min|ms|m|s)(?![a-z]) ?)++"  # a duration
    r"|(?<=[\w$]@)[0-9a-f]{5,8}\b"  # a Java object
    r"|(?<=/tmp/)[^\s/.]++(?![/.]\w)"  # a temporary folder
    r"|^[IWEF]\d{4}(?= \d\d:)|(?<=\[gw)\d++"  # glog's date, and a worker of pytest
)


def fingerprint_of(failure: Failure) -> str:
    """Return a digest of what the excerpt says, in any order, or "" if it says nothing specific."""
    found = [fault.id for fault in failure.faults if fault.is_test or fault.file or fault.infrastructure]
    # Which of many findings fit into the excerpt depends on their order.
    if failure.signature and len(found) == len(failure.faults):
        return digest("\n".join(sorted(found)))
    said = _telling(failure.lines)
    tests = {fault.id for fault in failure.faults if fault.is_test}
    if not tests and all(is_summary(line) or CRASH.match(line) for line in said):
        return ""
    return digest("\n".join(sorted({*tests, *map(_loosely, said), *names_at_fault(said)})))


def _loosely(line: str) -> str:
    return normalized(_INCIDENTAL.sub("N ", line))


def _telling(lines: Sequence[str]) -> list[str]:
    """Return the lines without progress, statistics and trailers. What was being done at an error or a hang is kept."""
    counts = statistics(lines)
    return [
        line
        for line, below in zip(lines, [*lines[1:], ""], strict=False)
        if not (WRAPPER.match(line) or line in counts or is_meter(line))
        if not is_progress(line) or CRASH.match(below) or says_what_is_wrong(below)
    ]
