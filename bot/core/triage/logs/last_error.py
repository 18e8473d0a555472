"""Find the error that ended a step, where no test runner or compiler explains the failure."""

import re
from collections.abc import Sequence

from bot.core.triage.failure import Cause
from bot.core.triage.logs.clues import ERRORS, Clue
from bot.core.triage.logs.ending import (
    ADVICE,
    MISSING_FILE,
    REACH,
    error_text,
    excerpt_lines,
    message,
    near_end,
    single_fault,
    surroundings,
    worth_showing,
)
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.infrastructure import infrastructure_cause
from bot.core.triage.logs.outage import outage
from bot.core.triage.logs.routine import is_meter, is_progress, is_summary, listed, says_what_is_wrong, statistics
from bot.core.triage.logs.rules.base import EXCEPTION, FRAME, Kind
from bot.core.triage.logs.signature import names_at_fault, normalized, signature_of
from bot.core.triage.logs.tail import tail

# An error with these words is only a summary, and the details are above it.
_SUMS_UP = re.compile(r"fail|\berrors\b|problems|issues|violations|\b(?:see|check) (?:the |above)|^Exception: ", re.I)
_CURL_REFUSED = re.compile(r"curl: \(22\) .*: 4\d\d")
_KILLED = re.compile(r"(?:exit code|Error|exit status) 137\b")
_RESTATES_FAILURE = re.compile(r"(?=.*fail)(?=.*(?:test|spec|compil|build|lint))", re.I)


def last_error(lines: list[str], clues: list[Clue], patterns: Sequence[str], command: Sequence[str] = ()) -> Cause:
    near = near_end(lines, clues, patterns)
    # A link checker's report may read like an outage, but a re-run will find the link dead again.
    if any(clue.kind is Kind.LINK and clue.end > len(lines) - 3 * REACH for clue in clues):
        return Cause(tail(lines, clues))
    if cause := outage(lines, near, patterns, command):
        return cause
    # Other infrastructure errors are not the cause, since the job went on after them.
    real = [clue for clue in near if not _is_hiccup(clue, lines, patterns, command)]
    if any(clue.kind in ERRORS for clue in real):
        return _stated_error(lines, clues, real, command)
    if any(clue.kind is Kind.CRASH for clue in real):
        return Cause(tail(lines, clues))
    return _hinted_error(lines, clues, real)


def _is_hiccup(clue: Clue, lines: list[str], patterns: Sequence[str], command: Sequence[str]) -> bool:
    """Whether the clue reads like an outage, and the output around it doesn't point to the job's own server."""
    contexts = ((), surroundings(clue, lines, command))
    return all(infrastructure_cause(message(clue), patterns, around=around) for around in contexts)


def _stated_error(lines: list[str], clues: list[Clue], real: list[Clue], command: Sequence[str]) -> Cause:
    """Return the cause where a line near the end calls itself an error."""
    errors = [clue for clue in real if clue.kind in ERRORS]
    last = errors[-1]
    after = [clue for clue in real if clue.at > last.at]
    unknown = [clue for clue in after if clue.kind in (Kind.HINT, Kind.MARK) or not ADVICE.match(clue.line)]
    sums_up = bool(_SUMS_UP.search(last.line.strip()))
    context = [clue for clue in real[-MAX_LINES:] if sums_up and clue.kind not in ERRORS]
    stands_alone = last.kind is Kind.ERROR and not (sums_up or unknown) and _is_self_contained(last)
    stating = _stating(last, real)
    shown = _joint_excerpt(errors) if stands_alone else tail(lines, clues, [stating.at, *worth_showing(last)])
    if len(errors) == 1 and _is_bare_summary(stating, real):
        return Cause(shown)
    return _signed(shown, stating, _gist(last), [*errors, *unknown, *context], real, clues, command)


def _hinted_error(lines: list[str], clues: list[Clue], real: list[Clue]) -> Cause:
    """Return the cause where only a line's words suggest an error. One long before the end is shown, but not signed."""
    counts = statistics([clue.line for clue in real])
    hints = [clue for clue in real if clue.kind in (Kind.HINT, Kind.MARK) and clue.line not in counts]
    hints = hints or [clue for clue in real[-MAX_LINES:] if says_what_is_wrong(clue.line) and clue.line not in counts]
    if not hints:
        return Cause(tail(lines, clues))
    stating = _stating(hints[-1], real)
    shown = tail(lines, clues, [stating.at, hints[-1].at])
    if _is_bare_summary(stating, real):
        return Cause(shown)
    # An unknown tool's error may be as general as "lint failed", so all its last lines go into the signature.
    return _signed(shown, stating, normalized(hints[-1].line), real[-MAX_LINES:] + hints, real, clues)


def _stating(error: Clue, real: list[Clue]) -> Clue:
    """Return the clue that states what is wrong: the error itself, unless it only sums up or introduces another."""
    if not (is_summary(error.line) or error.line.startswith("BEGIN failed--")) or error_text(error)[1:]:
        return error
    counts = statistics([clue.line for clue in real])
    specific = [clue for clue in real if says_what_is_wrong(clue.line) and clue.line not in counts]
    below = [clue for clue in specific if clue.at > error.at and error.line.endswith(":")]
    # The nearest line above, unless it is indented under another.
    above = sorted((clue for clue in reversed(specific) if clue.at < error.at), key=lambda clue: clue.line[0] == " ")
    return next(iter(below or above), error)


def _is_bare_summary(error: Clue, real: list[Clue]) -> bool:
    """Whether the error is a summary with no details beside it, which would be the same whatever had failed."""
    if not is_summary(error.line) or error_text(error)[1:]:
        return False
    output = [clue.line for clue in real]
    routine = statistics(output) | listed(output)
    above = [clue.line for clue in real if clue.at < error.at and not (is_summary(clue.line) or clue.line[-1] == ":")]
    below = [clue.line for clue in real if clue.at > error.at and not ADVICE.match(clue.line.strip())]
    return all(line in routine or is_progress(line) or is_summary(line) for line in above[-3:] + below)


def _signed(
    shown: list[str],
    error: Clue,
    headline: str,
    basis: list[Clue],
    real: list[Clue],
    clues: list[Clue],
    command: Sequence[str] = (),
) -> Cause:
    """Return the fault whose signature rests on the clues in `basis`, less the output that differs from run to run."""
    marks = [normalized(clue.line) for clue in clues if clue.kind is Kind.MARK]
    counts = statistics([clue.line for clue in real])
    routine = [clue for clue in basis if clue.kind not in ERRORS and (clue.line in counts or is_progress(clue.line))]
    # The line just above the error says what was being done.
    steady = [clue for clue in basis if clue not in routine or (clue.end == error.start and not is_meter(clue.line))]
    # curl doesn't repeat the URL that it was refused.
    asked = [line for line in command if "://" in line][-1:] if _CURL_REFUSED.match(error.line) else []
    names = [*names_at_fault([" ".join([*asked, line]) for line in error_text(error)[:3]]), *map(normalized, asked)]
    # Release 0.2 stored flakes under a signature of all of `basis`. It doesn't hold if it left out part of the fault.
    alias = signature_of(headline, [*map(_gist, basis), *marks]) if error in basis and not names else ""
    shown = [*asked, *shown[len(asked) - MAX_LINES :]]
    return single_fault(shown, error, headline, [*map(_gist, [*steady, error]), *marks, *names], alias=alias)


def unexplained_output(lines: list[str]) -> Cause:
    """Return unexplained output as a fault of its own, so that the faults before it aren't taken for the only ones."""
    parts = [normalized(line) for line in lines]
    stating = next(filter(says_what_is_wrong, reversed(lines)), lines[-1])
    return single_fault(lines[-5:], Clue(Kind.OUTPUT, 0, stating), parts[-1], parts)


def later_error(lines: list[str], clues: list[Clue], since: int, patterns: Sequence[str]) -> Cause | None:
    """Return any error after the step's tests or checks had ended, except an outage such as a failed report upload."""
    near = [clue for clue in near_end(lines, clues, patterns) if clue.start >= since]
    crashes = [clue.line for clue in near if clue.kind is Kind.CRASH]
    if crashes or any(map(_KILLED.search, lines[since:][-REACH:])):
        return Cause(crashes[-1:], complete=False)
    counts = statistics([clue.line for clue in near])
    trouble = [
        clue
        for clue in near
        if clue.kind in (*ERRORS, Kind.HINT, Kind.LINK) and not _only_restates_failure(clue)
        if clue.kind is not Kind.HINT or clue.line not in counts
        if clue.kind is Kind.LINK or not _is_outage_after_tests(clue, lines, patterns)
    ]
    if not trouble:
        return None
    return single_fault(_joint_excerpt(trouble), trouble[-1], _gist(trouble[-1]), list(map(_gist, trouble)))


def _is_outage_after_tests(clue: Clue, lines: list[str], patterns: Sequence[str]) -> bool:
    return bool(infrastructure_cause(message(clue), patterns, around=lines[max(0, clue.start - 3) : clue.start]))


def _only_restates_failure(clue: Clue) -> bool:
    """Whether the clue only repeats that tests or a build failed."""
    return bool(_RESTATES_FAILURE.match(clue.line)) and not EXCEPTION.match(clue.line)


def uncaught_exception(lines: list[str], clues: list[Clue], patterns: Sequence[str]) -> Cause | None:
    """Return the exception that ended a step, if any.

    An outage doesn't count, nor a missing file, which may follow from an earlier step's failure.
    """
    last = [clue for clue in near_end(lines, clues, patterns)[-1:] if clue.kind is Kind.ERROR and clue.lead]
    if not last or MISSING_FILE.search(last[0].line) or infrastructure_cause(message(last[0]), patterns):
        return None
    return single_fault(excerpt_lines(last[0]), last[0], _gist(last[0]), [_gist(last[0])])


def _is_self_contained(error: Clue) -> bool:
    """Whether the error can be shown without the output around it.

    Python prints a traceback only for what ends the program. Other tools print stacks above and below their output.
    """
    return bool(error.lead) or not (EXCEPTION.match(error.line) or error.line.startswith(("[ERROR]", "* What")))


def _joint_excerpt(errors: list[Clue]) -> list[str]:
    shown = [line for error in errors for line in excerpt_lines(error)]
    return shown if len(shown) <= MAX_LINES else excerpt_lines(errors[-1])


def _gist(error: Clue) -> str:
    if EXCEPTION.fullmatch(error.line):  # an exception with no message is identified by where it was raised
        return normalized(" ".join([error.line, *[line for line in error.lead if not FRAME.match(line)][-2:]]))
    # An exception's first line is enough. Other errors put the details below a general opening line.
    return normalized(" ".join(error_text(error)[: 1 if EXCEPTION.match(error.line) else 3]) or error.line)
