"""Look in a log for signs that more went wrong than the tests that a report lists."""

import re
from collections import Counter
from collections.abc import Sequence

from bot.core.triage.logs.cleaning import lines_of
from bot.core.triage.logs.clues import COUNTS, ERRORS, TESTS, Clue, clues_in
from bot.core.triage.logs.failed_step import failed_steps
from bot.core.triage.logs.rules.base import Kind
from bot.core.triage.logs.rules.runners import PYTEST_GAVE_UP
from bot.core.triage.logs.rules.wrappers import INNER_EXIT
from bot.core.triage.logs.truncate import truncate_log

# A runner that dies may still leave a well-formed report, of the tests that it got through.
_RUNNER_DIED = (
    rf"{PYTEST_GAVE_UP}|Fatal Python error|\++ Timeout \++$|INTERNALERROR> |\[gw\d+\] node down: "
    r"|Build timed out \(|The active test run was aborted| *+Jest worker encountered \d+ child process"
    r"|[> ]*+Process 'Gradle Test Executor \d+' finished with non-zero"
)
# Exit codes from 124 to 192 come from timeout, the shell or a signal, and long ones from Windows.
_DIED = re.compile(
    r"exit(?:ed with)? (?:code|status):? (?:12[4-9]|1[3-8]\d|19[0-2]|\d{10}|-\d+)\b"
    rf"|^(?:{_RUNNER_DIED})|Fatal Python error|forked VM terminated"
    r"|The operation was canceled|received a shutdown signal|lost communication with|out of memory|\bSIG(?:SEGV|KILL)",
    re.I,
)
# The words of a CI system, a runner or the interpreter, and not a test's own.
_ENDING = re.compile(rf"##\[error\]|ERROR: script returned|🚨 Error: |{_RUNNER_DIED}")


def signs_of_more(log: bytes, failures: int, is_understood: bool, secrets: Sequence[str]) -> list[str]:
    """Return the lines, not yet masked, that suggest a crash, another failed command, or over `failures` tests.

    If the log's reader accounted for all of it, only how the job ended is checked.
    """
    lines = lines_of(truncate_log([log]).text, secrets)
    steps = failed_steps(lines)
    signs = how_it_died(lines)
    if is_understood:
        return signs
    totals, failed = [], []
    for step in steps:
        clues = clues_in(step.lines)
        totals += _totals(clues)
        if step is steps[0] or step.marked:
            failed += step.lines[-1:]
            signs += _crashes(step.lines, clues) + _errors_after_tests(clues) + _failed_commands(step.lines)
    if sum(total.count for total in totals) > failures:
        signs += [total.line for total in totals]
    return list(dict.fromkeys(signs + (failed if failed[1:] else [])))


def how_it_died(lines: Sequence[str]) -> list[str]:
    """Return the lines in which CI or a runner says that a crash, a kill or a timeout ended the run."""
    return _deaths([line for line in lines if _ENDING.match(line)])


def _deaths(lines: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(_DIED.search, lines)))


def _crashes(lines: list[str], clues: list[Clue]) -> list[str]:
    of_tests = {index for clue in clues if clue.kind in TESTS for index in range(clue.start, clue.end)}
    died = _deaths([line for index, line in enumerate(lines) if index not in of_tests])
    return [clue.line for clue in clues if clue.kind is Kind.CRASH] + died


def _totals(clues: list[Clue]) -> list[Clue]:
    """Return each runner's total. Of the lines that only look like one, which may be running totals, take the most."""
    rough = sorted((clue for clue in clues if clue.kind is Kind.ROUGH_COUNT), key=lambda clue: clue.count)
    return [clue for clue in (*(clue for clue in clues if clue.kind is Kind.COUNT), *rough[-1:]) if clue.count]


def _errors_after_tests(clues: list[Clue]) -> list[str]:
    ends = [clue.end + len(clue.output) for clue in clues if clue.kind in (*TESTS, *COUNTS)]
    return [clue.line for clue in clues if clue.kind in ERRORS and ends and clue.at >= ends[-1]]


def _failed_commands(lines: list[str]) -> list[str]:
    """Return a wrapper's lines about its failed commands, if it has more than one."""
    exits = {line: found.groups() for line in lines if (found := INNER_EXIT.match(line))}
    by_wrapper = Counter(exits.values())
    return [line for line, wrapper in exits.items() if by_wrapper[wrapper] > 1]
