"""Check the failed tests that were found against the totals that their runners printed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bot.core.triage.logs.clues import TESTS, Clue
from bot.core.triage.logs.rules.base import Kind, Rule
from bot.core.triage.logs.rules.runners import PLAYWRIGHT_FLAKY, PYTEST_GAVE_UP

_WORD = re.compile(r"\w+")
_XCTEST_TOTAL = re.compile(r"Executed \d+ tests?, with (?:\d+ tests? skipped and )?(\d{1,9}) failure")
_XCODE_ROW = re.compile(r" ++(-\[[\w.]+ \w+\]|\w+(?:\.\w+)+)(?:\(\))?")
_NEARBY = 10  # lines
_MOST_SHARDS = 100


def counted(clues: list[Clue]) -> tuple[list[Clue], bool]:
    """Return the clues to failed tests, and whether they account for all the failures that the runners counted."""
    recovered = _recovered(clues)
    tests: list[Clue] = []
    totals: dict[Rule | None, list[Clue]] = defaultdict(list)
    last: Clue | None = None
    surplus: Counter[Rule | None] = Counter()  # a parallel run's failures may come before another run's total
    complete = not any(re.match(PYTEST_GAVE_UP, clue.line) for clue in clues)
    for section, total in _sections([clue for clue in clues if clue.name not in recovered]):
        known = _disambiguated([clue for clue in section if clue.kind in TESTS])
        marks = [clue for clue in section if clue.kind is Kind.MARK]
        rough = _other_runners_count(section, known, total, last)
        before = [clue for clue in marks if rough and known and clue.at < known[0].at]
        if rough or (total and total.count):
            known += _extra_marks(marks, known)
        complete &= max(_count_tests(before), 0 if total and total.count else _count_tests(known)) >= rough
        tests += before
        tests += known
        if total and (known or not _repeats(total, totals[total.rule][-_MOST_SHARDS:])):
            surplus[total.rule] += _count_tests(known) - total.count
            complete &= surplus[total.rule] >= 0
            totals[total.rule].append(last := total)
    return tests + _only_in_xcodes_list(clues, tests), complete and _has_all_xctest_failures(clues)


def _recovered(clues: list[Clue]) -> set[str]:
    """Return the tests that passed on a retry. Playwright reports them as failures, and then lists them apart."""
    flaky, failed = set[str](), set[str]()
    for clue in (clue for clue in clues if clue.kind in (Kind.NOISE, Kind.COUNT)):
        names = {line.strip().rstrip(" ─=") for line in clue.more}
        if clue.kind is Kind.COUNT:
            failed |= names
        elif re.match(PLAYWRIGHT_FLAKY, clue.line):
            flaky |= names
    return {clue.name for clue in clues if clue.kind is Kind.RECOVERED} | (flaky - failed)


def _has_all_xctest_failures(clues: list[Clue]) -> bool:
    """XCTest's total counts failed assertions, of which each has a line. xcpretty's summary repeats those lines."""
    totals = (_XCTEST_TOTAL.search(clue.line) for clue in clues if clue.kind is Kind.NOISE)
    reports = Counter(clue.rule for clue in clues if clue.kind is Kind.REPORT)
    return max((int(total[1]) for total in totals if total), default=0) <= max(reports.values(), default=0)


def _only_in_xcodes_list(clues: list[Clue], tests: list[Clue]) -> list[Clue]:
    """Return the tests that only xcodebuild's closing list names, as it does those that crashed."""
    rows = [(clue.at, line) for clue in clues if clue.line == "Failing tests:" for line in clue.more]
    known = {_last_words(f"{clue.heading} {clue.name}") for clue in tests} if rows else set()
    names = ((at, line, _XCODE_ROW.fullmatch(line)) for at, line in rows)
    return [
        Clue(Kind.TEST, at, line, groups={"name": found[1]})
        for at, line, found in names
        if found and _last_words(found[1]) not in known
    ]


def _last_words(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(name)[-2:])


def _extra_marks(marks: list[Clue], known: list[Clue]) -> list[Clue]:
    """Return the MARK clues that follow the known tests and don't just list them again. They are another runner's."""
    tests = [clue for clue in known if clue.kind is not Kind.SUITE]
    words = {word for clue in tests for word in _WORD.findall(f"{clue.heading} {clue.name}")}
    later = (clue for clue in marks if not tests or clue.at > tests[-1].at)
    return [clue for clue in later if not words.issuperset(_WORD.findall(clue.name))]


def _other_runners_count(section: list[Clue], known: list[Clue], total: Clue | None, last: Clue | None) -> int:
    """Return the largest rough count outside the output of any runner whose exact total we have."""
    after = last.at + _NEARBY if last and last.count else -1
    before = min(clue.at for clue in (*known, *section[-1:], total)) if total and total.count else None
    rough = (clue for clue in section if clue.kind is Kind.ROUGH_COUNT and clue.at > after)
    return max((clue.count for clue in rough if before is None or clue.at < before), default=0)


def _sections(clues: list[Clue]) -> Iterator[tuple[list[Clue], Clue | None]]:
    """Yield each group of clues with the total that sums it up. The last group may have no total."""
    section: list[Clue] = []
    total, awaited = None, 0
    for clue in clues:
        if total and (not awaited or clue.kind is Kind.COUNT):
            yield section, total
            section, total = [], None
        if clue.kind is Kind.COUNT:
            total, awaited = clue, clue.count if clue.rule and clue.rule.late else 0
        else:
            section.append(clue)
            awaited -= clue.kind in TESTS
    yield section, total


def _disambiguated(tests: list[Clue]) -> list[Clue]:
    """Add a suffix to repeated test names. Runners that number their failures allow two tests to have one name."""
    numbers: dict[tuple[str, str], list[str]] = {}
    distinct = []
    for clue in tests:
        if number := clue.groups.get("n"):
            namesakes = numbers.setdefault((clue.heading, clue.name), [])
            namesakes.append(number)
            if len(namesakes) > 1:
                clue = replace(clue, groups={**clue.groups, "name": f"{clue.name} ({len(namesakes)})"})
        distinct.append(clue)
    return distinct


def _count_tests(tests: list[Clue]) -> int:
    """Count the distinct failed tests. A runner may name a test in its progress, in its report and in its summary."""
    reports = {(clue.heading, clue.name or clue.at) for clue in tests if clue.kind in (Kind.REPORT, Kind.MARK)}
    # pytest counts a test twice if it fails and its teardown does too.
    listed = {(clue.name, "ERROR " in clue.line) for clue in tests if clue.kind in (Kind.TEST, Kind.SUITE)}
    return max(len(reports), len(listed))


def _repeats(total: Clue, earlier: list[Clue]) -> bool:
    """Whether a total only repeats the previous total, or is the sum of the earlier totals."""
    adds_up = len(earlier) > 1 and sum(clue.count for clue in earlier) == total.count
    return adds_up or any(clue.line == total.line for clue in earlier[-1:])
