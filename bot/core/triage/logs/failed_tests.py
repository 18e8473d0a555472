"""Join a step's failed tests with their suites and their reasons."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from bot.core.triage.failure import Cause, Fault
from bot.core.triage.logs.clues import ERRORS, FINDINGS, Clue, clues_in
from bot.core.triage.logs.code_errors import sanitizer_reports
from bot.core.triage.logs.counts import counted
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.infrastructure import infrastructure_cause
from bot.core.triage.logs.pytest_titles import with_whole_ids
from bot.core.triage.logs.rules.base import EXCEPTION, FRAME, PASSED, TROUBLE, Kind
from bot.core.triage.logs.rules.wrappers import WRAPPER
from bot.core.triage.logs.signature import normalized, normalized_name, signature_of
from bot.core.triage.logs.tail import tail

_ASSERTION = re.compile(r"assert|\bexpect(?:ed\b|\()|\bwant|comparisonfailure|did not raise", re.I)
# Quoted source, and the labels of TAP's and Jasmine's reports.
_FILLER = re.compile(
    r" *+(?:(?:\d+ ?)?\||(?:=> )?(?<= )\d+:(?: |$)"
    r"|(?:---|\.\.\.|Stack(?: Trace)?:|stacktrace:|error: \|-|stack: \|-|std\w+:)$"
    r"|(?:duration_ms|location|failureType): |#\d+ 0x)"
)
_PLACE = re.compile(
    r" *+Error Trace: |.*: Failure$|(?:    )?thread '.*panicked at \S+$|.*: note: | *+\S+\.\w+:\d+(?:: FAILED:)?$"
)
_PYTEST_PHASE = re.compile(r"ERROR (?:collecting|at \w+ of) ")
_GO_TEST = re.compile(r"(?:\.|^ ++)(Test[A-Z_]\w*+)(?:[.(]| \(\d)")
_GO_ENTRY = re.compile(r" ++\S+\.go:\d+:")
_PANIC = re.compile(r" *+thread '.*panicked at \S+$")
_NEXTEST_OUTPUT = re.compile(r"  (?:stdout|stderr|output) ─+$")
_MOST_REASONS = 3
_TAIL_LINES = 10


@dataclass(frozen=True)
class _Test:
    name: str
    at: int
    heading: list[str]
    details: list[str]
    suite: str = ""
    output: tuple[str, ...] = ()  # the output of a test program in which no rule recognizes the failed tests
    mentions: tuple[str, ...] = ()  # earlier lines about a test that only a summary lists; shown, but in no signature
    aliases: tuple[str, ...] = ()

    @cached_property
    def reason(self) -> str:
        output = _without_noise(self.output)
        trouble = list(filter(_looks_like_error, output))[:_MOST_REASONS]
        return normalized(" ".join(trouble) or _reason(self.details or output[-1:]))

    @property
    def lines(self) -> list[str]:
        output = _without_noise(self.output)
        trouble = [
            line
            for index, line in enumerate(output)
            if any(map(_looks_like_error, output[max(0, index - 2) : index + 1]))
        ]
        return [*self.heading, *self.details, *(trouble or output[-5:]), *self.mentions]


def _without_noise(output: Sequence[str]) -> list[str]:
    return [line for line in output if not (FRAME.match(line) or _FILLER.match(line) or WRAPPER.match(line))]


def _looks_like_error(line: str) -> bool:
    return not PASSED.match(line) and bool(TROUBLE.search(line) or _ASSERTION.search(line) or EXCEPTION.match(line))


def failed_tests(lines: list[str], clues: list[Clue], patterns: Sequence[str]) -> Cause | None:
    found, complete = counted(clues)
    suites = [clue for clue in found if clue.kind is Kind.SUITE]
    tests = list(_with_suites(_named_tests(found), suites))
    explained = {test.suite for test in tests} | {test.name for test in tests}
    # go prints no "FAIL" of its own if the program died. Unless a test reports that panic, more than the tests failed.
    died = {normalized_name(suite.name) for suite in suites if suite.rule and suite.rule.late and not suite.lead}
    died -= {test.suite for test in tests if any("[recovered" in line for line in test.details)}
    tests += _suites_without_tests(suites, explained - died, clues, lines)
    if not tests:
        return None if complete else Cause([], complete=False)
    tests[:MAX_LINES] = [_with_mentions(test, lines, found) for test in tests[:MAX_LINES]]
    names = sorted({test.name for test in tests})
    reasons = sorted({test.reason for test in tests} - {""})
    headline = f"{names[0]} and {len(names) - 1} more" if names[1:] else ": ".join([names[0], *reasons[:1]])
    parts = (*names, *(normalized_name(suite.name) for suite in suites), *reasons)
    # go also fails each test whose subtest has failed.
    parents = {name.rpartition("/")[0] for name in names}
    faults = (_fault(test, patterns) for test in tests if test.details or test.name not in parents)
    marked = [index for clue in found if clue.kind is Kind.MARK for index in range(clue.at, clue.end)[:3]]
    shown = tail(lines, clues, marked) if all(clue.kind is Kind.MARK for clue in found) else _excerpt(tests, suites)
    if not (marked or suites or any(test.lines[len(test.heading) :] for test in tests)):
        # A summary's rows give no reason, so show what the plain tail would have.
        shown += [line for line in tail(lines, clues) if line not in shown][-_TAIL_LINES:]
    return Cause(shown, headline, parts, with_whole_ids(faults, lines), complete)


def _with_mentions(test: _Test, lines: list[str], found: list[Clue]) -> _Test:
    if test.lines[len(test.heading) :]:
        return test
    rows, start = {clue.at for clue in found}, f"{test.name} "
    at = next((index for index in range(test.at) if lines[index].startswith(start) and index not in rows), None)
    if at is None:
        return test
    # A program's own error may come out just before the runner's line about it.
    nearby = lines[max(0, at - 1) : min(at + 3, test.at)]
    return replace(test, mentions=tuple(line for line in nearby if not (PASSED.match(line) or line.endswith(". ok"))))


def reported_fault(name: str, suite: str, body: list[str], patterns: Sequence[str]) -> Fault:
    """Return the fault that a log would give for this test, if it printed `body` as the reason."""
    details = _details(Clue(Kind.REPORT, 0, name, more=tuple(_message_first(body))))
    return _fault(_Test(normalized_name(name), 0, [name], details, normalized_name(suite)), patterns)


def program_faults(name: str, output: list[str], crashed: bool, patterns: Sequence[str], most: int) -> Cause:
    """Return the faults that a log would give for a failed test program: the tests in its output, or else itself.

    It stops at one more than `most` tests.
    """
    clues, program = clues_in(output), normalized_name(name)
    found, complete = counted(clues)
    tests = [replace(test, suite=program) for test in _named_tests(found)[: most + 1]]
    if crashed or not tests:
        end = next((clue.start for clue in clues if clue.kind in FINDINGS), None)
        tests.append(_Test(program, 0, [name], [], output=tuple(output[:end])))
    others = sanitizer_reports(clues)
    faults = (*(_fault(test, patterns) for test in tests), *(others.faults if others else ()))
    return Cause([], faults=faults, complete=complete)


def _fault(test: _Test, patterns: Sequence[str]) -> Fault:
    reason = test.reason
    signature = signature_of(": ".join(filter(None, (test.name, reason))), {test.name, test.suite, reason} - {""})
    title = test.name if test.suite in test.name else f"{test.name} ({test.suite})"
    return Fault(
        signature,
        title,
        True,
        "",
        _infrastructure_cause(test.details, patterns),
        tuple(test.lines[: len(test.heading) + 3]),
        test.aliases,
    )


def _excerpt(tests: list[_Test], suites: list[Clue]) -> list[str]:
    distinct = list({(test.suite, test.name, test.reason): test for test in reversed(tests[:200])}.values())[::-1]
    share = max(3, MAX_LINES // len(distinct))
    lines = [line for test in distinct for line in test.lines[: max(share, len(test.heading) + 2)]]
    return lines + [line for line in {suite.name: suite.line for suite in suites}.values() if line not in lines]


def _named_tests(found: list[Clue]) -> list[_Test]:
    """Return a test for each failure report, and for each test that is listed as failed but has no report."""
    listed = {normalized_name(clue.name): clue for clue in found if clue.kind is Kind.TEST}
    with_output = {normalized_name(clue.name): clue for clue in found if clue.output}
    unclaimed: dict[str, list[str]] = {}
    for name in listed:
        unclaimed.setdefault(name.partition("::")[2].replace("::", ".") or name, []).append(name)
    tests, aliases = [], _nextest_aliases(found)
    for clue in (clue for clue in found if clue.kind in (Kind.REPORT, Kind.MARK)):
        name, details = (
            " ".join(dict.fromkeys(filter(None, map(normalized_name, (clue.heading, clue.name))))),
            _details(clue),
        )
        if not name:
            # pytest's headings leave out the file, which its summary has. Other tools draw such headings too.
            short = normalized_name(_PYTEST_PHASE.sub("", clue.line.strip("_ ")))
            names = unclaimed.get(short, [])
            if not names and not any(line.startswith(("E  ", '  File "')) for line in clue.more):
                continue
            name = (names.pop(0) if names[1:] else names[0]) if names else short
        title = [line for line in clue.title if not _NEXTEST_OUTPUT.match(line)]
        heading = [line for line in (clue.line, *title) if line.strip("-.") and not _FILLER.match(line)]
        tests.append(
            _Test(name, clue.at, [*filter(None, [clue.heading]), *heading], details, aliases=aliases.get(name, ()))
        )
    reported = {test.name for test in tests}
    for name, clue in listed.items():
        if name not in reported:
            why = [clue.groups["why"]] if "why" in clue.groups else []
            tests.append(_Test(name, clue.at, [clue.line], why, output=with_output.get(name, clue).output))
    return tests


def _nextest_aliases(found: list[Clue]) -> dict[str, tuple[str, ...]]:
    """Return the signatures that release 0.2 gave nextest's tests, from the line in their output: `test NAME`."""
    names: dict[str, set[str]] = {}
    for clue in (clue for clue in found if clue.title and _NEXTEST_OUTPUT.match(clue.title[0])):
        former = f"test {clue.name.partition(' ')[2]}"
        if f"    {former} ... FAILED" in clue.more:
            names.setdefault(signature_of(normalized_name(former), ()), set()).add(normalized_name(clue.name))
    return {min(tests): (signature,) for signature, tests in names.items() if len(tests) == 1}


def _with_suites(tests: list[_Test], suites: list[Clue]) -> Iterator[_Test]:
    """Yield each test with its suite filled in. Most runners name a suite before its tests; go names it after them."""
    late = [suite for suite in reversed(suites) if suite.rule and suite.rule.late]
    early = [suite for suite in reversed(suites) if suite.reach]
    for test in sorted(tests, key=lambda test: test.at):
        while late and late[-1].at < test.at:
            late.pop()
        while early and early[-1].reach <= test.at:
            early.pop()
        around = [suite for suite in early[-1:] if suite.at < test.at] or late[-1:] * any(
            "--- FAIL" in line for line in test.heading
        )
        yield replace(test, suite=normalized_name(around[0].name) if around else "")


def _suites_without_tests(suites: list[Clue], explained: set[str], clues: list[Clue], lines: list[str]) -> list[_Test]:
    """Return each suite in which no failed test was found as a failed test itself, explained by its output."""
    last_error: dict[int, Clue | None] = {}
    error = None
    for clue in clues:
        if clue.kind is Kind.SUITE:
            last_error[clue.at], error = error, None
        elif clue.kind in (*ERRORS, Kind.CRASH):
            error = clue
    bare: dict[str, _Test] = {}
    for suite in suites:
        name, late = normalized_name(suite.name), suite.rule and suite.rule.late
        if name not in explained and (suite.output or name not in bare or not bare[name].output):
            details = _why_package_died(suite, last_error[suite.at], lines) if late else []
            bare[name] = _Test(name, suite.at, [suite.line], details, "", suite.output)
    return list(bare.values())


def _why_package_died(package: Clue, error: Clue | None, lines: list[str]) -> list[str]:
    """Return why a go package's tests died, and in which test if the stack trace says."""
    if error is None:
        return (
            [] if package.line.endswith("failed]") else _without_noise(lines[max(0, package.start - 1) : package.start])
        )
    stack = (found[1] for line in lines[error.at : package.at] if (found := _GO_TEST.search(line)))
    return [f"{error.line} (in {test})" if (test := next(stack, "")) else error.line]


def _details(report: Clue) -> list[str]:
    """Return the lines of a failed test's report that say why it failed."""
    body = [*filter(None, [report.groups.get("why")]), *report.lead, *report.more]
    if marked := [index for index, line in enumerate(body) if line.startswith("E  ")]:
        # pytest marks every exception of a chain, and the last is the one that failed the test.
        start = marked[-1]
        while start and (body[start - 1] == "E" or body[start - 1].startswith(("E  ", ">  "))):
            start -= 1
        return [line for line in body[start : marked[-1] + 1] if line != "E"]
    if frames := [index for index, line in enumerate(body) if line.startswith('  File "')]:
        body = body[frames[-1] :]
    elif failures := [index for index, line in enumerate(body) if line.endswith(": Failure")]:
        body = body[failures[0] :]
    elif report.title and _NEXTEST_OUTPUT.match(report.title[0]):
        body = _message_first(body[next((index for index, line in enumerate(body) if _PANIC.match(line)), -1) :])
    elif entries := [index for index, line in enumerate(body) if _GO_ENTRY.match(line)]:
        # go prints a test's log lines and its failure in the same form. The failure tends to come last.
        spans = [body[start:end] for start, end in pairwise([*entries, len(body)])]
        bad = [span for span in spans if any(map(_looks_like_error, span))] or spans[-3:]
        body = [line for span in (bad[-1], *bad[:-1], spans[-1] * (spans[-1] not in bad)) for line in span]
    return [line for line in body if not FRAME.match(line) and not _FILLER.match(line)]


def _message_first(lines: list[str]) -> list[str]:
    """Rust says where a test panicked before it says why."""
    return [*lines[1:], lines[0]] if lines and _PANIC.match(lines[0]) else lines


def _reason(details: list[str]) -> str:
    candidates = [line for line in details if not line.startswith(">") and not _PLACE.match(line)]
    first = next((index for index, line in enumerate(candidates) if EXCEPTION.match(line)), None)
    if first is None:
        return " ".join(candidates[:2] if candidates and candidates[0].endswith(":") else candidates[:1])
    # RSpec puts an exception's message below its class.
    only_class = candidates[first].endswith(":") and " " not in candidates[first].strip()
    return " ".join(candidates[first : first + 1 + only_class])


def _infrastructure_cause(details: list[str], patterns: Sequence[str]) -> str:
    message = [line for line in details if not line.startswith(">") and "Failure/Error: " not in line]
    if any(map(_ASSERTION.search, message)) or any(line.endswith("raise effect") for line in details):  # from a mock
        return ""
    message = message[:MAX_LINES]
    return infrastructure_cause([_reason(message), *filter(EXCEPTION.match, message)], patterns, in_test=True)
