"""The excerpt for a step whose tool no rule knows. It keeps everything useful that the log's last lines have."""

import re
from collections.abc import Iterable

from bot.core.triage.logs.clues import ERRORS, Clue
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.routine import is_progress, listed, says_what_is_wrong, statistics
from bot.core.triage.logs.rules.base import FRAME, Kind

_LOOK_BACK = 300
SCRIPT_EXITS = re.compile(r"\++ exit [1-9]")


def real_output(lines: list[str], clues: list[Clue]) -> list[int]:
    """Return the indexes of the lines that are neither stack frames nor noise, such as a wrapper's error."""
    skipped = {index for clue in clues if clue.kind is Kind.NOISE for index in range(clue.start, clue.end)}
    return [index for index, line in enumerate(lines) if index not in skipped and not FRAME.match(line)]


def tail(lines: list[str], clues: list[Clue], wanted: Iterable[int] = ()) -> list[str]:
    """Return the step's last lines. Noise and routine output give way to the `wanted` indexes, then to other errors."""
    real = real_output(lines, clues)[::-1]
    known = {index for clue in clues if clue.kind is Kind.ERROR for index in range(clue.at + 1, clue.end)}
    last = [index for index in real[:MAX_LINES] if index >= len(lines) - MAX_LINES and index not in known]
    marks = [clue.at for clue in clues if clue.kind in (Kind.MARK, Kind.LINK)]
    errors = [clue.at for clue in reversed(clues) if clue.kind in (*ERRORS, Kind.CRASH)]
    recent = [lines[index] for index in real[:_LOOK_BACK]]
    counts = statistics(recent)
    routine, rows = counts | set(filter(is_progress, recent)), listed(recent)
    trouble = [index for index in real[:_LOOK_BACK] if lines[index] not in counts and says_what_is_wrong(lines[index])]
    # A traced script says why just before it exits. What follows is its exit trap.
    last_words = [index for index in real[:_LOOK_BACK] if any(map(SCRIPT_EXITS.match, lines[index + 1 : index + 2]))]
    by_worth = (
        *(index for index in last if lines[index] not in routine and lines[index] not in rows),
        *wanted,
        *last_words[:1],
        *real[:3],  # after a hang, this is what was running
        *marks[:5],
        *errors[:2],
        *trouble[:3],
        *(index for index in real[: 4 * MAX_LINES] if lines[index] not in routine),
        *real[: 10 * MAX_LINES],
    )
    chosen: dict[str, int] = {}
    for index in by_worth:
        if len(chosen) < MAX_LINES:
            chosen.setdefault(lines[index], index)
    return [lines[index] for index in sorted(chosen.values())]
