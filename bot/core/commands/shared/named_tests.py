"""Match the names that someone typed with the tests that runci knows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import SequenceMatcher, get_close_matches

from bot.core.model.quarantined_test import key_of
from bot.core.text import MAX_TEXT, code
from bot.core.triage.identity import test_id

MAX_TYPOS = 3  # characters
MAX_GUESSES = 5  # each compares a name with thousands


def restored(names: Sequence[str], known: Mapping[str, str]) -> Iterator[str]:
    """Yield the names, making a known test whole where a comma in it split the list, or a reply cut it short.

    `known` has each test's name by its key.
    """
    by_shown = defaultdict(list)
    for test in (test for test in known.values() if len(test) > MAX_TEXT):
        by_shown[key_of(code(test))].append(test)
    whole = {key: tests[0] for key, tests in by_shown.items() if len(tests) == 1}
    keys = {*known, *by_shown}
    while names:
        length = next((n for n in range(len(names), 1, -1) if key_of(", ".join(names[:n])) in keys), 1)
        name = ", ".join(names[:length])
        yield whole.get(key_of(name), name)
        names = names[length:]


def nearest(name: str, known: Collection[str]) -> str:
    """Return the known test that an unknown name most likely means; empty if none is alike."""
    by_id, typed = {_folded(test): test for test in known}, _folded(name)
    parts = sorted((other for other in by_id if _is_part(typed, other)), key=len)
    return next((by_id[other] for other in parts or get_close_matches(typed, by_id, 1, 0.75)), "")


def is_typo(name: str, test: str) -> bool:
    """Whether the name is too like the test's to be that of another test."""
    typed, real = _folded(name), _folded(test)
    same = sum(block.size for block in SequenceMatcher(None, typed, real, autojunk=False).get_matching_blocks())
    return max(len(typed), len(real)) - same <= MAX_TYPOS or _is_part(typed, real)


def _folded(name: str) -> str:
    return test_id(name).casefold()


def _is_part(typed: str, real: str) -> bool:
    """Whether the name lacks only a start or an end, such as the test's file or its parameters."""
    return typed in real and bool(re.search(rf"(?<!\w){re.escape(typed)}(?!\w)", real))
