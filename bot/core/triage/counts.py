"""Checks the failed tests that were found against the totals that their runners printed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bot.core.triage.clues import TESTS, Clue
from bot.core.triage.rules.base import Kind, Rule

_NEARBY = 10  # lines


def counted(clues: list[Clue]) -> tuple[list[Clue], bool]:
    """The clues to failed tests, and whether there are as many as the runners say."""
    recovered = {clue.name for clue in clues if clue.kind is Kind.RECOVERED}
    tests: list[Clue] = []
    totals: list[Clue] = []
    spare: Counter[Rule | None] = Counter()  # runs that go side by side may report before each other's totals
    complete = True
    for section, total in _sections([clue for clue in clues if clue.name not in recovered]):
        known = _told_apart([clue for clue in section if clue.kind in TESTS])
        marks = [clue for clue in section if clue.kind is Kind.MARK]
        if rough := _of_another_runner(section, known, total, totals):
            own = [clue for clue in marks if not known or clue.at < known[0].at]
            complete &= max(_number(own), 0 if total else _number(known)) >= rough
            tests += own
        elif total and total.count and all(clue.kind is Kind.SUITE for clue in known):
            known += marks
        tests += known
        if total and (known or not _repeats(total, totals)):
            spare[total.rule] += _number(known) - total.count
            complete &= spare[total.rule] >= 0
            totals.append(total)
    return tests, complete


def _of_another_runner(section: list[Clue], known: list[Clue], total: Clue | None, earlier: list[Clue]) -> int:
    """The largest rough count that is not in the output of a runner whose own total we have."""
    after = earlier[-1].at + _NEARBY if earlier and earlier[-1].count else -1
    before = min(clue.at for clue in (*known, *section[-1:], total)) if total and total.count else None
    rough = (clue for clue in section if clue.kind is Kind.ROUGH_COUNT and clue.at > after)
    return max((clue.count for clue in rough if before is None or clue.at < before), default=0)


def _sections(clues: list[Clue]) -> Iterator[tuple[list[Clue], Clue | None]]:
    """Each total, with the clues that it sums up. The last section has none."""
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


def _told_apart(tests: list[Clue]) -> list[Clue]:
    """Runners that number their failures allow two tests to have one name."""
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


def _number(tests: list[Clue]) -> int:
    """A runner may name a test in its progress, in its report and in its summary."""
    reports = {(clue.heading, clue.name or clue.at) for clue in tests if clue.kind in (Kind.REPORT, Kind.MARK)}
    # pytest counts a test twice if it fails and its teardown does too.
    listed = {(clue.name, "ERROR " in clue.line) for clue in tests if clue.kind in (Kind.TEST, Kind.SUITE)}
    return max(len(reports), len(listed))


def _repeats(total: Clue, earlier: list[Clue]) -> bool:
    """Whether it only says again, or adds up, what the totals before it said."""
    own = [one for one in earlier if one.rule is total.rule]
    return bool(own) and (own[-1].line == total.line or (len(own) > 1 and sum(one.count for one in own) == total.count))
