"""Tell a failure of the job's own from the errors that come with an outage."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bot.core.triage.logs.clues import Clue
from bot.core.triage.logs.ending import REACH, message
from bot.core.triage.logs.infrastructure import NETWORK, RATE_LIMIT, infrastructure_cause
from bot.core.triage.logs.routine import is_summary, is_winding_down, says_what_is_wrong
from bot.core.triage.logs.rules.base import EXCEPTION, Kind
from bot.core.triage.logs.tail import SCRIPT_EXITS

# A tool's word that it didn't get what it came for.
_GAVE_UP = re.compile(
    r"\b(?:fail(?:ed|ure|s)?|unable|could(?: not|n't)|cannot|error|problem)\b.{0,40}?"
    r"\b(?:download|fetch|clon|install|resolv|retriev|pull|check ?out|transfer|restor|updat|locate package|load the)"
    r"|\b(?:download|fetch|clone|install|pull|checkout|restore|update|transfer)\w*+\b.{0,200}?\bfailed\b",
    re.I,
)
_LASTING = re.compile(
    r"(?<![\w./:-])40[134]\b(?![./-]\w)|not found|no such (?:package|version)|not exist|could not find artifact"
    r"|\bconflict|\bincompatible\b(?!:)|lock ?file",
    re.I,
)
# Errors that open a longer report, or that scripts often ignore.
_MAY_GO_ON = re.compile(r"\[ERROR\] |hudson\.|fatal: (?!repository )|go: |curl: |ssh: |E: |[\d: -]{20}ERROR ")
_TIDYING = re.compile(
    r"(?:rm|rmdir|mkdir|p?kill|which|ls|find|du|chown|sudo|mesg|stty|tput|dpkg-preconfigure): "
    r"|.*No such (?:container|image|volume|network)"
)
_CHECKS = re.compile(r"\b(?:tests?|checks?|lint\w*|validation)(?: has| have)? failed", re.I)
_CHAINED = ("During handling of the above", "The above exception was")
_REPORTING = re.compile(r"\W*+(?:Uploading|Publishing|Notifying)\b")


def gave_up_on_transfer(clue: Clue) -> bool:
    return clue.kind is not Kind.OUTPUT and bool(_GAVE_UP.search(" ".join(message(clue))))


def is_lasting(text: str) -> bool:
    """Whether the text gives a reason that will be the same next time, such as a missing package or a conflict."""
    return bool(_LASTING.search(text))


def is_a_crash(clue: Clue, patterns: Sequence[str]) -> bool:
    traceback = clue.kind is Kind.ERROR and clue.lead and EXCEPTION.match(clue.line)
    return bool(traceback) and not (infrastructure_cause(message(clue), patterns) or _GAVE_UP.search(clue.line))


def had_failed(lines: list[str], before: list[Clue], error: Clue, kind: str, patterns: Sequence[str]) -> bool:
    """Whether the job had failed `before` an infrastructure error of this kind, so that only its clean-up hit that."""
    if kind not in (NETWORK, RATE_LIMIT):
        return not EXCEPTION.match(error.line) and any(is_a_crash(clue, patterns) for clue in before)
    own = [clue for clue in before if not infrastructure_cause(message(clue), patterns, around=[error.line])]
    return (
        any(_failed_first(clue, error, lines[clue.end]) for clue in own)
        or _complained_and_wound_down(own)
        or _had_given_up(lines[max(0, error.start - REACH) : error.start], patterns)
    )


def _failed_first(earlier: Clue, error: Clue, next_line: str) -> bool:
    """Whether an `earlier` clue is a failure in its own right, and not the start of the same tool's report."""
    if _TIDYING.match(earlier.line) or _MAY_GO_ON.match(earlier.line) or next_line.lstrip().startswith(_CHAINED):
        return False
    if earlier.kind is Kind.CRASH:
        return True
    if earlier.kind is Kind.ERROR:
        return is_lasting(earlier.line) or not gave_up_on_transfer(earlier)
    same_report = earlier.line.endswith(":") or earlier.line.split()[0] == error.line.split()[0]
    about_transfer = "://" in earlier.line or gave_up_on_transfer(earlier)
    return earlier.kind in (Kind.COMPLAINT, Kind.MARK) and not (same_report or about_transfer)


def _complained_and_wound_down(clues: list[Clue]) -> bool:
    """Whether a tool that no rule knows said what is wrong, and the script turned to reporting or cleaning up."""
    return any(
        says_what_is_wrong(clue.line) and not _TIDYING.match(clue.line)
        for clue, after in pairwise(clues)
        if _REPORTING.match(after.line) or is_winding_down(after.line)
    )


def _had_given_up(above: list[str], patterns: Sequence[str]) -> bool:
    """Whether a script had exited, or said that its checks failed. One that an outage ended may have been run again."""
    return any(
        not infrastructure_cause(above[max(0, index - 5) : index], patterns)
        for index, line in enumerate(above)
        if SCRIPT_EXITS.match(line) or (is_summary(line) and _CHECKS.search(line))
    )
