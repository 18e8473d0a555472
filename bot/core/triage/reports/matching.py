"""Decide which of a log's faults tell of the same failure as a report's."""

import re
from collections.abc import Sequence
from functools import lru_cache

from bot.core.triage import identity
from bot.core.triage.failure import Fault
from bot.core.triage.logs.signature import normalized, without_digest
from bot.core.triage.reports.faults import Reported

_NESTING = re.compile(r" [›>] ")
_DIED = re.compile(r"\b(?:SEGFAULT|Exception|Timeout|TIMEOUT|ILLEGAL|aborted)\b")
_SEPARATORS = re.compile(r"[./:\\$# ]+")
_PLAYWRIGHT = re.compile(r"(\[.+\] › )?(\S+\.[cm]?[jt]sx?)( › .+)")

# Each of the log's faults is compared with each of the report's.
_normalized = lru_cache(128)(normalized)


def paired(logged: Sequence[Fault], reported: Sequence[Reported]) -> dict[Fault, Reported]:
    """Pair each of the log's tests with at most one of the report's, the surest pairs first."""
    pairs: dict[Fault, Reported] = {}
    free = list(reported)
    for is_pair in (_same_signature, _same_test_and_reason, _same_identity):
        for fault in (fault for fault in logged if fault not in pairs):
            if match := next((each for each in free if is_pair(fault, each)), None):
                pairs[fault] = match
                free.remove(match)
    return pairs


def is_first_attempt(fault: Fault, recovered: Reported) -> bool:
    """Whether the log's fault is the failed attempt of a test that then passed, and not a failure in another run."""
    reason = _reason(recovered.fault)
    return bool(reason) and reason == _reason(fault) and _same_test(fault, recovered)


def adds_nothing(fault: Fault, failed: Reported) -> bool:
    """Whether a log's fault that has no pair only repeats the report: its test's name, package or own exception."""
    if fault.is_test:
        only_named = bool(fault.lines) and not _reason(fault) and not _DIED.search(fault.lines[0])
        return only_named and (_same_test(fault, failed) or _is_place(fault.title, failed))
    is_exception = not fault.file and "Sanitizer" not in fault.title
    return is_exception and _normalized(fault.title) == _reason(failed.fault)


def _same_signature(fault: Fault, reported: Reported) -> bool:
    return fault.signature == reported.fault.signature and not reported.is_vague


def _same_identity(fault: Fault, reported: Reported) -> bool:
    return identity.is_same_test(fault, reported.fault.title)


def _same_test_and_reason(fault: Fault, reported: Reported) -> bool:
    if not _same_test(fault, reported):
        return False
    details = [line.strip() for line in fault.lines[1:]]
    return not (details and reported.text) or any(line in other for line in details for other in reported.text)


def _same_test(fault: Fault, reported: Reported) -> bool:
    """Whether the title is the report's name for the test, letter for letter, with at most its place around it."""
    if not fault.is_test or _same_identity(fault, reported):
        return fault.is_test
    # pytest never shortens a path, so `a.py` isn't `sub/a.py`.
    if reported.name.rpartition(" ")[2] not in fault.title or ".py::" in fault.title:
        return False
    if (logged := _PLAYWRIGHT.fullmatch(fault.title)) and (own := _PLAYWRIGHT.fullmatch(reported.fault.title)):
        # The report's path starts at `testDir`.
        return logged.group(1, 3) == own.group(1, 3) and logged[2].endswith(f"/{own[2]}")
    name = _NESTING.sub(" ", reported.name)
    for title in (_NESTING.sub(" ", fault.title), identity.test_id(fault.title)):
        before, found, after = title.rpartition(name) if title.endswith(name) else title.partition(name)
        if not found or before[-1:] not in ("", " ", ".", ":", "#") or (before and not _is_place(before, reported)):
            continue
        # A report doesn't know the CTest program or the Bazel target that ran its tests.
        any_suite = not reported.fault.title.endswith(")") and reported.fault.title == before + name
        suite = re.fullmatch(r" ?\((.+)\)", after)
        if not after or (suite and (any_suite or _is_place(suite[1], reported))):
            return True
    return False


def _is_place(text: str, reported: Reported) -> bool:
    """Whether the text is the end of the test's class, package or file. Logs shorten those."""
    ending = "." + _SEPARATORS.sub(".", text).strip(".")
    return any(f".{_SEPARATORS.sub('.', place)}".endswith(ending) for place in reported.places)


def _reason(fault: Fault) -> str:
    """Return how a test failed, from its signature, which starts with its name."""
    signature = without_digest(fault.signature)
    name = fault.title if signature.startswith(fault.title) else fault.title.rpartition(" (")[0]
    return signature.removeprefix(name).removeprefix(": ")
