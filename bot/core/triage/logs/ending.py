"""The end of a step: the lines and errors since it last made progress, and what each error says."""

import re
from collections.abc import Sequence

from bot.core.triage.failure import Cause, Fault
from bot.core.triage.logs.clues import Clue
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.infrastructure import LISTED, infrastructure_cause
from bot.core.triage.logs.rules.base import FRAME, PROGRESS, TROUBLE, WARNING, Kind
from bot.core.triage.logs.rules.wrappers import WRAPPER
from bot.core.triage.logs.signature import signature_of

REACH = 40  # an error counts only within this many lines of its step's end
_AROUND = 6  # lines
LABEL = re.compile(r"\* What went wrong|Caused by:$|npm \S+(?:$| (?:code|errno|syscall|path) | \d+$)|-{6,}$")
ADVICE = re.compile(
    r"\W*+(?:info |please|try|see|for more|make sure|check|if (?:you|this)|hint|note|tip|you (?:can|may)|consider"
    r"|in gemfile"
    r"|http errors are|an? http error|retry|this (?:may|might|is usually|could)|https?://\S+$)|  ",
    re.I,
)
MISSING_FILE = re.compile(r"No such file or directory|command not found|cannot (?:open|stat|find or open)", re.I)


def near_end(lines: list[str], clues: list[Clue], patterns: Sequence[str]) -> list[Clue]:
    """Return a clue for each line or error since the job last made progress, except wrappers' errors and stacks."""
    by_end = {clue.end: clue for clue in clues}
    near: list[Clue] = []
    end = len(lines)
    while end and len(near) < REACH:
        line = lines[end - 1]
        if found := by_end.get(end):
            near += [found] if found.kind is not Kind.NOISE or infrastructure_cause(message(found), patterns) else []
            end = found.start
            continue
        if PROGRESS.match(line):
            break
        if not FRAME.match(line):
            infrastructure = infrastructure_cause([line], patterns)
            trouble = infrastructure == LISTED or ((infrastructure or TROUBLE.search(line)) and not WARNING.match(line))
            near.append(Clue(Kind.HINT if trouble else Kind.OUTPUT, end - 1, line))
        end -= 1
    return near[::-1]


def message(error: Clue) -> list[str]:
    """Return the error's lines without the source and the stack that it quotes."""
    lead = [line for line in error.lead if not line.startswith(" ")]
    return [*lead, error.line, *(line for line in error.more if not FRAME.match(line))][:REACH]


def surroundings(error: Clue, lines: list[str], command: Sequence[str]) -> list[str]:
    """Return the command, the error's stack and the output next to it, which may show what the job was asking for."""
    above = lines[max(0, error.start - _AROUND, error.at - REACH) : error.at]
    return [*command, *above, *lines[error.end : error.end + _AROUND]]


def error_text(error: Clue) -> list[str]:
    lines = (error.line, *error.more[:REACH])
    return [line for line in lines if not (LABEL.match(line) or FRAME.match(line) or WRAPPER.match(line))]


def worth_showing(error: Clue) -> list[int]:
    """Return the indexes of the error's lines that are worth showing, the most informative first."""
    numbered = list(enumerate(error.lines, error.start))
    lead, more = numbered[: len(error.lead)], numbered[len(error.lead) :]
    said = [index for index, line in more if not FRAME.match(line) and not WRAPPER.match(line)]
    frames = [index for index, line in more if FRAME.match(line)]
    return [*said[:9], *[index for index, line in lead if not FRAME.match(line)][-4:], *frames[:2], *said[9:]]


def excerpt_lines(error: Clue) -> list[str]:
    lines = error.lines
    return [lines[index - error.start] for index in sorted(worth_showing(error)[:MAX_LINES])]


def single_fault(
    lines: list[str], error: Clue, headline: str, parts: list[str], infrastructure: str = "", alias: str = ""
) -> Cause:
    """Return a cause with one fault, which `error` states. `alias` is another signature that it may be stored under."""
    signature, title = signature_of(headline, parts), next(iter(error_text(error)), error.line).strip()
    aliases = (alias,) if alias not in ("", signature) else ()
    fault = Fault(
        signature, title, infrastructure=infrastructure, lines=tuple(excerpt_lines(error)[:4]), aliases=aliases
    )
    return Cause(lines, headline, tuple(parts), (fault,))
