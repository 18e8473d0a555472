"""Decide which of the errors found in a step failed it, and whether there may be more."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bot.core.triage.failure import Cause
from bot.core.triage.logs.clues import COUNTS, ERRORS, FINDINGS, TESTS, Clue, clues_in
from bot.core.triage.logs.code_errors import code_errors, sanitizer_reports
from bot.core.triage.logs.ending import REACH
from bot.core.triage.logs.failed_step import Step
from bot.core.triage.logs.failed_tests import failed_tests
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.last_error import last_error, later_error, uncaught_exception, unexplained_output
from bot.core.triage.logs.outage import full_disk
from bot.core.triage.logs.routine import is_progress
from bot.core.triage.logs.rules.base import Kind
from bot.core.triage.logs.rules.wrappers import INNER_EXIT
from bot.core.triage.logs.tail import real_output, tail

# Lint or compile errors with more output than this after them may be only advice, or a build's probe of the compiler.
_LINES_AFTER_LINT, _LINES_AFTER_COMPILE = 12, 40
_BUILD_STOPS = re.compile(
    r"make\S*: \*\*\* |build (?:stopped|fail)|could not compile|FAILED|exit(?:ed with)? code", re.I
)


def why_it_failed(step: Step, patterns: Sequence[str]) -> list[Cause]:
    clues = clues_in(step.lines)
    causes = _causes(step, clues, patterns)
    # A failed test is judged by its own message, since tests also print the errors that they simulate.
    settled = all(cause.infrastructure for cause in causes) or any(clue.kind in TESTS or clue.count for clue in clues)
    return [disk] if not settled and (disk := full_disk(step.lines, clues)) else causes


def _causes(step: Step, clues: list[Clue], patterns: Sequence[str]) -> list[Cause]:
    lines = step.lines
    compiled, lint = code_errors(clues, Kind.COMPILE), code_errors(clues, Kind.LINT)
    ran = [cause for cause in (sanitizer_reports(clues), failed_tests(lines, clues, patterns)) if cause]
    if compiled and compiled.infrastructure and not lint and _only_setup_failed(clues):
        return _failed_download(compiled, lines, clues, patterns)
    tests_failed = any(cause.headline for cause in ran)
    if not (compiled or lint or tests_failed):
        cause = _cause_without_findings(step, clues, patterns)
        return [Cause(cause.lines) if ran else cause]  # a runner may have counted failures of which none was found
    findings = (clue for clue in clues if clue.kind in FINDINGS and (clue.count or clue.kind not in COUNTS))
    since = max(clue.end + len(clue.output) for clue in findings)
    later = later_error(lines, clues, since, patterns)
    if lint and _was_only_advice(lines, clues):
        lint = _without_files(lint)
    # Under pre-commit, each hook's name belongs above its findings.
    found = list(filter(None, [lint, compiled, *ran] if _has_hooks(clues) else [compiled, *ran, lint]))
    if not tests_failed and not _has_hooks(clues):
        return _after_checks(lines, clues, since, found, later, patterns)
    unexplained = None if compiled or lint else _other_command(lines, clues, patterns)
    return [*found, *filter(None, (later, unexplained))]


def in_another_step(step: Step, patterns: Sequence[str], crashes: bool) -> list[Cause]:
    """Return the causes in a step other than the one that most likely failed the job.

    Only findings, and with `crashes` an uncaught exception, count. Other errors most often follow from the failed step.
    """
    lines, clues = step.lines, clues_in(step.lines)
    found = [code_errors(clues, Kind.COMPILE), sanitizer_reports(clues), failed_tests(lines, clues, patterns)]
    if step.marked:
        found.append(code_errors(clues, Kind.LINT))
        found.append(uncaught_exception(lines, clues, patterns) if crashes and not any(found) else None)
    return list(filter(None, found))


def _after_checks(
    lines: list[str], clues: list[Clue], since: int, found: list[Cause], later: Cause | None, patterns: Sequence[str]
) -> list[Cause]:
    """Return the causes in a step that has compile or lint errors and no failed tests.

    Unless the step ended with those errors, the output after them is as likely to hold the cause.
    """
    end = next((index for index in _inner_exits(lines) if index >= since), len(lines))
    after = [lines[index] for index in real_output(lines, clues) if since <= index < end]
    if any(clue.kind is Kind.COMPILE for clue in clues):
        gave_up = any(map(_BUILD_STOPS.search, lines[since : since + _LINES_AFTER_COMPILE]))
        if gave_up or len(after) <= _LINES_AFTER_COMPILE:
            return [*found, *filter(None, [later])]
    elif end == len(lines) and (outage := last_error(lines, clues, patterns)).infrastructure:
        next_command = any(line.startswith("+ ") for line in lines[since - 1 :])
        return [outage] if next_command else [Cause(outage.lines), *map(_without_files, found)]
    elif len(after) <= _LINES_AFTER_LINT:
        return [*found, *filter(None, [later or (unexplained_output(after) if after else None)])]
    return [later or Cause(tail(lines, clues)[-10:]), *found]


def _failed_download(download: Cause, lines: list[str], clues: list[Clue], patterns: Sequence[str]) -> list[Cause]:
    """Return a download that go reports as a compile error, and any other error before or after it."""
    findings = [clue for clue in clues if clue.kind in FINDINGS]
    start, end = findings[0].start, findings[-1].end
    earlier = _last_error_until(start - 1, lines, clues, patterns)
    stated = any(clue.kind in (*ERRORS, Kind.CRASH) and start - REACH < clue.at < start for clue in clues)
    after = [lines[index] for index in real_output(lines, clues) if index >= end and not is_progress(lines[index])]
    return [*([earlier] if stated else []), download, *([unexplained_output(after)] if after else [])]


def _only_setup_failed(clues: list[Clue]) -> bool:
    """Whether go ran no test of the packages that failed, as when it couldn't download their modules."""
    failed = (clue for clue in clues if clue.kind in (*TESTS, Kind.SANITIZER) or clue.count)
    return all(clue.line.endswith("[setup failed]") for clue in failed)


def _without_files(cause: Cause) -> Cause:
    return replace(cause, faults=tuple(replace(fault, file="") for fault in cause.faults))


def _has_hooks(clues: list[Clue]) -> bool:
    return any(clue.kind is Kind.LINT and clue.rule and clue.rule.output for clue in clues)


def _was_only_advice(lines: list[str], clues: list[Clue]) -> bool:
    """Whether tests ran after a linter that no wrapper reported as failed. The linted files are then not to blame."""
    end = max(clue.end for clue in clues if clue.kind is Kind.LINT)
    tests = next((clue.at for clue in clues if clue.kind in TESTS and clue.at >= end), 0)
    return bool(tests) and not _inner_exits(lines[end:tests])


def _inner_exits(lines: list[str]) -> list[int]:
    return [index for index, line in enumerate(lines) if INNER_EXIT.match(line)]


def _other_command(lines: list[str], clues: list[Clue], patterns: Sequence[str]) -> Cause | None:
    """Return an incomplete cause if a wrapper reports more failed commands than there were test runs."""
    exits = Counter(found.groups() for found in map(INNER_EXIT.match, set(lines)) if found)
    totals = sum(bool(clue.count) or bool(clue.rule and clue.rule.late) for clue in clues if clue.kind in FINDINGS)
    if max(exits.values(), default=0) <= max(1, totals):
        return None
    first = _last_error_until(_inner_exits(lines)[0], lines, clues, patterns)
    is_the_tests = any(clue.kind in TESTS and clue.at < _inner_exits(lines)[0] for clue in clues)
    return Cause([] if is_the_tests else first.lines[-5:], complete=False)


def _last_error_until(
    end: int, lines: list[str], clues: list[Clue], patterns: Sequence[str], command: Sequence[str] = ()
) -> Cause:
    return last_error(lines[: end + 1], [clue for clue in clues if clue.end <= end + 1], patterns, command)


def _cause_without_findings(step: Step, clues: list[Clue], patterns: Sequence[str]) -> Cause:
    """Return the step's last error. If a wrapper kept going after a failed command, also try that command's output."""
    lines = step.lines
    cause, exits = last_error(lines, clues, patterns, step.command), _inner_exits(lines)
    if not exits or (cause.headline and not cause.infrastructure):
        return cause
    inner = _last_error_until(exits[0], lines, clues, patterns, step.command)
    # An outage doesn't excuse a command that had failed already. Gradle, though, names the task before its error.
    if cause.infrastructure and (inner.infrastructure or lines[exits[0]].endswith("FAILED")):
        return cause
    if inner.headline and len(exits) == 1:
        return inner
    went_on = [lines[index] for index in real_output(lines, clues) if index > exits[0]][-5:]
    return Cause([*inner.lines[len(went_on) - MAX_LINES :], *went_on])
