"""Find the scripts that a log echoes for a step."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from bot.core.triage.logs.failed_step import RUN, SETTINGS, Step

_SCRIPT_INPUT = re.compile(r"  (?:command|run|script): (.*)")
_NEXT_INPUT = re.compile(r"  [\w-]++: |env:$|##\[endgroup\]")
_PACKAGE_SCRIPT = re.compile(r"> (?:@?[^\s@]++@\S*+ )?[\w:.-]++(?: \S++)?$")
_STARTS_SCRIPTS = re.compile(r"\b(?:p?npm|yarn|run-[sp]|lerna|turbo)\b")


def own_script(step: Step) -> str:
    """Return an Actions step's script or, for an action, the script that it was given."""
    if not step.header:
        return ""
    title, *rest = step.header
    script = list(takewhile(lambda line: not line.startswith((*SETTINGS, "##[endgroup]")), rest))
    if script or "with:" not in rest:
        return "\n".join(script) or title.removeprefix(RUN)
    for index, line in enumerate(rest):
        if given := _SCRIPT_INPUT.match(line):
            return "\n".join([given[1], *takewhile(lambda line: not _NEXT_INPUT.match(line), rest[index + 1 :])])
    return ""


def inner_scripts(lines: Sequence[str]) -> Iterator[str]:
    """Yield the scripts that npm, pnpm, Yarn 1, Azure and Buildkite print as they start them, less those that ended."""
    latest, under_yarn = "", False
    for before, line in pairwise(lines):
        under_yarn = under_yarn or before.startswith("yarn run v")
        if before == "Script contents:" or (before == "~~~ Running commands" and line.startswith("$ ")):
            yield line.removeprefix("$ ")
        elif (line.startswith("> ") and _PACKAGE_SCRIPT.match(before)) or (line.startswith("$ ") and under_yarn):
            # Once another starts, a script has ended, unless it is what started that one.
            yield from [latest] * bool(_STARTS_SCRIPTS.search(latest))
            latest = line[2:]
        elif line.startswith(("npm error", "npm ERR!")) and latest:  # npm goes on to the next workspace
            yield latest
            latest = ""
    yield latest


def traced(step: Step) -> list[str]:
    """Return the commands that `sh -x` printed, as it does on Jenkins."""
    return [line[2:] for line in (*step.command[:1], *step.lines) if line.startswith("+ ")]
