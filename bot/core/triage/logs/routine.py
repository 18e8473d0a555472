"""Tell output that would be the same whatever had failed from output that says what is wrong."""

import re
from collections.abc import Sequence
from itertools import groupby

from bot.core.triage.logs.rules.base import PASSED, TROUBLE, WARNING

# Progress bars, counters of bytes and percentages, and rows of dots or numbers.
_METER = re.compile(
    r"(?=.{10})(?:[ \d.:%#=>*-]|(?<=\d)[kKMGms])++$| *+% Total ++% Received| *+Dload ++Upload"
    r"|.*\d ?[kKMG]i?B/s(?:ec)?\b|(?:remote: )?[A-Z][a-z]++(?: [a-z]++){1,2}: ++\d++% \(|Progress \(\d"
    r"|.*\d%\s?[|\[][ #=>█▏-]{3}"
)
# What a script prints as it ends, however it fared.
_WINDING_DOWN = re.compile(
    r"\W*+(?:(?:Stopping|Removing|Killing|Terminating|Cleaning up|Tearing down|Shutting down)\b"
    r"|(?:Container|Network|Volume) \S++ ++(?:Stopp|Remov)(?:ing|ed)\b|(?:real|user|sys) ++\d)"
)
# A tool's report of a piece of work that went well, of which parallel or cached runs print other ones.
_CHORE = re.compile(
    r"\W*+(?:INFO\W++)?(?:\d++(?:%|/\d++)\] |(?:Get|Hit|Ign):\d|[0-9a-f]{12}: "
    r"|(?:go: )?(?:[Dd]ownload(?:ing|ed)|Fetch(?:ing|ed)|Compiling|Collecting|Installing|Unpacking|Extracting|Using"
    r"|Setting up|Preparing|Selecting|Resolving|Waiting|Requirement already|Finished in|Done in|Took|Elapsed)\b)"
    rf"|{_WINDING_DOWN.pattern}"
)
_STATISTIC = re.compile(r" *+[A-Za-z][A-Za-z ()/+-]{0,60}[:= ] *+\d[\d.,]*+ ?(?:%|[a-zA-Z]{1,5})?$")
_SUMMARY = re.compile(
    r"\W*+(?:(?:error|fatal)\W++)?(?:the )?(?:"
    r"(?:stage|step|job|task|target|phase|suite|check|script|command)s? \S++(?: has| have)? failed"
    r"|(?:[\w-]++ ){0,2}(?:stage|step|job|task|build|check|test|script|run|setup|lint\w*+|validation|ci)s?"
    r"(?: has| have)? failed"
    r"|[\w. -]{0,40}(?:compiled|finished|completed|failed) with (?:\d++ )?(?:error|problem|failure)s?"
    r")(?: (?:after|in) [\d.]++ ?[a-z]++)?\W*+$",
    re.I,
)
# Words for what is wrong, in a message that doesn't call itself an error.
_FAULTY = re.compile(
    r"(?i:\b(?:not (?:found|defined|installed|supported|allowed|permitted|formatted)|no such|can't|couldn't|denied"
    r"|does(?: not|n't) (?:exist|match)|undefined|unresolved|unrecognized|unexpected|mismatch|invalid|is missing"
    r"|out of date|timed out|syntax ?error)\b(?![./=-]\w))|\b[A-Z]\w+(?:Error|Exception): "
)
_FEWEST_STATISTICS, _FEWEST_ROWS = 3, 8


def is_meter(line: str) -> bool:
    return bool(_METER.match(line))


def is_winding_down(line: str) -> bool:
    return bool(_WINDING_DOWN.match(line)) and not says_what_is_wrong(line)


def is_progress(line: str) -> bool:
    return bool(PASSED.match(line)) or (bool(_METER.match(line) or _CHORE.match(line)) and not says_what_is_wrong(line))


def is_summary(line: str) -> bool:
    """Whether the line says only that a part of the job failed, such as "Stage lint failed"."""
    return bool(_SUMMARY.match(line))


def says_what_is_wrong(line: str) -> bool:
    wrong = TROUBLE.search(line) or _FAULTY.search(line)
    return bool(wrong) and not (WARNING.match(line) or PASSED.match(line) or is_summary(line))


def statistics(lines: Sequence[str]) -> set[str]:
    """Return the rows of tables of counts. Their labels, such as "Cache errors", report nothing."""
    runs = (list(run) for is_row, run in groupby(lines, lambda line: bool(_STATISTIC.match(line))) if is_row)
    return {line for run in runs if sum(map(_is_in_columns, run)) >= _FEWEST_STATISTICS for line in run}


def _is_in_columns(row: str) -> bool:
    return bool(re.search(r"(?:[:=] ?|  )\d", row))


def listed(lines: Sequence[str]) -> set[str]:
    """Return the rows of long lists whose rows all begin and end alike, such as a report of settings."""
    runs = (list(run) for _, run in groupby(lines, lambda line: line.split()[:1] + line.split()[-1:]))
    return {line for run in runs if len(run) >= _FEWEST_ROWS for line in run if not says_what_is_wrong(line)}
