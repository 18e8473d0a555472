"""Find the infrastructure error that ended a step: one whose consequences explain all the output after it."""

import re
from collections.abc import Sequence

from bot.core.triage.failure import Cause
from bot.core.triage.logs.clues import ERRORS, Clue
from bot.core.triage.logs.ending import (
    ADVICE,
    LABEL,
    MISSING_FILE,
    REACH,
    excerpt_lines,
    message,
    single_fault,
    surroundings,
)
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.infrastructure import (
    DISK,
    LISTED,
    NO_RUNNER,
    RUNNER,
    infrastructure_cause,
    is_full_disk,
    is_unpaid,
)
from bot.core.triage.logs.own_failure import gave_up_on_transfer, had_failed, is_a_crash, is_lasting
from bot.core.triage.logs.routine import is_meter, is_summary, is_winding_down, statistics
from bot.core.triage.logs.rules.base import FRAME, PASSED, PROGRESS, WARNING, Kind
from bot.core.triage.logs.signature import normalized
from bot.core.triage.logs.tail import real_output

_RETRY = re.compile(r"\bretrying\b(?! \(Retry\(total=0)|\btrying again\b|\bwill retry\b", re.I)
# What follows from a failed download: the next tool finds no package, or half a file.
_NO_INDEX = re.compile(
    r"^[WE]: |^Err\b|Retry\(total=0|Could not fetch URL|Download error on|Unable to download data|temporary error"
)
_NO_PACKAGE = re.compile(
    r"(?:unable to|could(?: not|n't)) (?:locate|select|find) (?:an?y? )?(?:valid |suitable )?"
    r"(?:package|version|gem|download|distribution|index page)|no (?:matching|local) (?:distribution|package)"
    r"|no distributions at all|no installation candidate|is not available, but|unsatisfiable constraints"
    r"|packages could not be authenticated|there were unauthenticated packages|cannot be authenticated",
    re.I,
)
_HALF_A_FILE = re.compile(
    r"^(?:tar|g?unzip|gzip|bzip2|xz|gpg\w*+|dpkg(?:-deb)?|sha\d++sum)(?: \(child\))?: |not in gzip format"
    r"|end.of.central.directory|(?:zip|tar)(?:file)?\.?(?:exception|readerror)|badzipfile"
    r"|(?:file|archive|download)\b.{0,40}\b(?:corrupt|checksum)",
    re.I,
)
# What a tool adds to its error: the request's details, and thoughts on the network.
_ABOUT_THE_REQUEST = re.compile(
    r"\W*+(?:url|uri|elapsed|cf-ray|platform|(?:\w++ )?version|response(?: \w++)?|status|code|errno|syscall)\W?:"
    r"|[\w-]++ \[--?\w[\w|-]*+\] \[|Removing intermediate container"  # its own usage, or Docker's clean-up
    r"|× .* did not run successfully|Failed to recurse into submodule"  # pip and git, of a command that they ran
    r"|.*\b(?:prox(?:y|ies)|firewall|corrupted|integrity|internet|connectivity"
    r"|(?:try|tried) (?:\w++ ){0,3}(?:again|later|times)"
    r"|(?:remote|upstream) server|[45]\d\d-type|(?:after|all) \d++ (?:attempts|retries|tries))\b",
    re.I,
)
# sbt lists each place that it tried, its local cache among them.
_NOT_IN_CACHE = re.compile(r"\[error\]  ++(?:not found:)? *+(?:/\S++)?$")
# Jenkins's steps fail one by one once their machine has gone.
_NO_WORKSPACE = re.compile(r"\b(?:hudson|jenkins\w*+)\.|no workspace|^FATAL: |^java\.(?:io|nio)\.", re.I)
_QUOTED_SOURCE = re.compile(r" *+(?:> ?)?\d*+ *+\||\++ |\$ |\[command\]")
# How many unrecognized lines may follow an error. None may follow the network's, since downloads often recover.
_MAX_LINES_AFTER = {RUNNER: REACH, DISK: 10, LISTED: 5}
_DISK_REACH = 300  # lines


def outage(lines: list[str], near: list[Clue], patterns: Sequence[str], command: Sequence[str] = ()) -> Cause | None:
    """Return the last infrastructure error among the clues `near` the step's end, if the step got no further."""
    if any("AssertionError" in clue.line or is_unpaid(clue.line) for clue in near):
        return None
    for position in reversed(range(len(near))):
        clue, before, after = near[position], near[:position], near[position + 1 :]
        around = surroundings(clue, lines, command)
        kind = infrastructure_cause(message(clue), patterns, around=around)
        # apt only warns of each index that it couldn't fetch, and then gives one error for them all.
        apt_failed = clue.line.startswith("W: ") and any(line.startswith("E: ") for line in lines[clue.end :][:REACH])
        if kind and (not _only_warns(clue) or apt_failed or _lost_an_index(clue, after)):
            if had_failed(lines, before, clue, kind, patterns) or _lacks_only_a_version(clue, after):
                return None
            return _cause(clue, kind, before, patterns, around) if _explains(clue, kind, after) else None
    return None


def full_disk(lines: list[str], clues: list[Clue]) -> Cause | None:
    """Return the error of a full disk, whatever errors follow it, unless something worked after it or failed before."""
    errors = (*ERRORS, Kind.COMPILE, Kind.LINT)
    for index in reversed(real_output(lines, clues)[-_DISK_REACH:]):
        line = lines[index]
        if PASSED.match(line) or "AssertionError" in line or (PROGRESS.match(line) and not _QUOTED_SOURCE.match(line)):
            return None
        if is_full_disk(line) and not (WARNING.match(line) or _QUOTED_SOURCE.match(line)):
            earlier = [clue for clue in clues if clue.kind in errors and clue.end <= index]
            if any(clue.kind not in ERRORS or is_a_crash(clue, ()) for clue in earlier[-REACH:]):
                return None
            later = [lines[clue.at] for clue in clues if clue.kind in errors and clue.at > index][-3:]
            headline = normalized(line)
            return single_fault([line, *later], Clue(Kind.HINT, index, line), headline, [headline], DISK)
    return None


def _only_warns(clue: Clue) -> bool:
    return clue.kind is Kind.OUTPUT and bool(WARNING.match(clue.line))


def _lost_an_index(clue: Clue, after: list[Clue]) -> bool:
    """Whether a package manager couldn't fetch its index, of which it may only warn, and then failed for lack of it."""
    return bool(_NO_INDEX.search(clue.line)) and any(_NO_PACKAGE.search(later.line) for later in after)


def _lacks_only_a_version(clue: Clue, after: list[Clue]) -> bool:
    """Whether pip lists a package's other versions, and so did reach an index that has it."""
    return any(re.search(r"\(from versions: \d", each.line) for each in (clue, *after))


def _explains(error: Clue, kind: str, after: list[Clue]) -> bool:
    """Whether the clues `after` an infrastructure error of this kind all follow from it."""
    if kind == NO_RUNNER:
        return True
    no_index, retries = _lost_an_index(error, after), bool(_RETRY.search(error.line))
    counts = statistics([clue.line for clue in after])
    unknown, gave_up, damaged = 0, False, False
    for clue, above in reversed(list(zip(after, [error, *after], strict=False))):
        line = clue.line
        if (_only_warns(clue) and not _RETRY.search(line)) or (kind == RUNNER and _NO_WORKSPACE.search(line)):
            continue
        if line in counts or is_winding_down(line) or _NOT_IN_CACHE.match(line):
            continue
        if no_index and _NO_PACKAGE.search(line):
            gave_up = True
        elif MISSING_FILE.search(line) or _HALF_A_FILE.search(line):
            damaged = True
        elif is_lasting(" ".join(message(clue))) or (_RETRY.search(line) and not gave_up):
            return False
        elif gave_up_on_transfer(clue):
            gave_up = True
        elif is_summary(line) and not clue.more and not retries:
            continue
        elif clue.kind in ERRORS:
            return False
        elif not (gave_up or _is_remark(line) or _continues(line, above.line)):
            unknown += 1
    return not (retries and damaged) and unknown <= (0 if retries else _MAX_LINES_AFTER.get(kind, 0))


def _is_remark(line: str) -> bool:
    return bool(ADVICE.match(line) or _ABOUT_THE_REQUEST.match(line) or is_meter(line))


def _continues(line: str, above: str) -> bool:
    """Whether the line is the rest of a sentence that a tool wrapped at the terminal's width."""
    prose = len(above.split()) > 9 and 60 < len(above) <= 100 and not re.search(r"[:/'\"]", above)
    return prose and above[-1].isalpha() and line[0].islower()


def _cause(error: Clue, kind: str, before: list[Clue], patterns: Sequence[str], around: list[str]) -> Cause:
    said = [line for line in message(error) if not (LABEL.match(line) or FRAME.match(line))]
    evidence = [line for line in said if infrastructure_cause([line], patterns, around=[*around, *said])][:1]
    [stated] = evidence or [error.line]
    shown = list(dict.fromkeys([*excerpt_lines(error)[: MAX_LINES - 1], *evidence]))
    # Show earlier reports of the outage too: the last may be a long chain of errors that loses its middle.
    earlier = [clue.line for clue in before if clue.line not in shown]
    shown = [*[line for line in earlier if infrastructure_cause([line], patterns, around=around)][-2:], *shown]
    headline = normalized(stated)
    return single_fault(shown[-MAX_LINES:], Clue(error.kind, error.at, stated), headline, [headline], kind)
