"""Recognise the log of a gate: a job that does nothing but fail when a job that it needs has failed."""

import re
from collections.abc import Sequence

from bot.core.triage.logs.failed_step import Step
from bot.core.triage.logs.rules.base import EXCEPTION
from bot.core.triage.undone import echoes
from bot.core.triage.undone.scripts import MAX_SCRIPT
from bot.core.triage.undone.shell import Command, commands_in

_MAX_LINES = 1000
_ALLS_GREEN = "Some of the required to succeed jobs failed"
_ONLY_SPEAKS = frozenset({"echo", "printf", "exit", "false", "true", ":", "set", "tee", "Write-Host", "Write-Error"})
_COMPARES = frozenset(
    {"[", "[[", "test", "jq", "grep", "for", "read", "continue", "break", "declare", "local", "tr", "wc", "sort"}
    | {"case", "esac"}
)
_CASE_PATTERN = re.compile(r"""(?:^|(?<=\bin )|(?<=;;)) *+[\w|*"'][\w|*"' ]*+\)""", re.M)
_READS_A_FILE = re.compile(r"-[defsx]")
_RESULT = re.compile(r"\b(?:success|failure|cancell?ed|skipped)\b")
# What is left of `[ "${{ contains(needs.*.result, 'failure') }}" = true ]`.
_TRUTH = re.compile(r"""\[ ["']?(?:true|false)["']? [!=]?= ["']?(?:true|false)["']? \]""")
_SAYS_FAILED = re.compile(r"(?:tests?|\bCI) (?:ha(?:s|ve) )?failed\b", re.I)
_HAS_NEEDS = re.compile(r"""\bresult\\?["']?: ?\\?["']?failure""")
_EXITED = re.compile(r"(?:Error: )?Process completed with exit code 1\.?$|\+* ?exit 1$")
# A line of `toJSON(needs)`, or what jq makes of it.
_JSON = re.compile(r'[\s{}\[\],]*+(?:"[^"]*+":.*|true|false|"[\w-]++",?)?$')
_STATUS = re.compile(r"(?:[:=→]|\b(?:result|status|was|is))\W{0,8}(?:success|failure|cancelled|skipped)\b")
_ABOUT_JOBS = re.compile(r"\b(?:jobs?|needs|needed|upstream|matrix|required checks?|dependent)\b", re.I)
_OWN_TROUBLE = re.compile(
    r"threshold|below|\d%|artifact|missing|not found|no such|unable|cannot|could not|denied|timed out|exceeded"
    r"|syntax|parse error|Unhandled|was canceled|runner",
    re.I,
)
_PLAIN_WORDS = re.compile(
    r"(?:[\W\d_]*+(?:an?|the|some|one|or|and|more|at|least|all|not|did|has|have|was|were|of|see|above|for|details"
    r"|ci|builds?|tests?|checks?|unit|integration|e2e|lint|required|previous|dependenc(?:y|ies)|workflow|results?"
    r"|status(?:es)?|error|fail(?:ed|ing|ures?)?|pass(?:ed)?|succe(?:ed(?:ed)?|ss(?:ful)?)|cancell?ed|skipped)\b)*+"
    r"[\W\d_]*+$",
    re.I,
)


def are_a_gate(steps: Sequence[Step]) -> bool:
    """Whether each failed step only looked at other jobs' results, and said no more than that they had failed."""
    return all(len(step.lines) <= _MAX_LINES and _only_compares(step) and _only_tells(step) for step in steps)


def _only_compares(step: Step) -> bool:
    if any(_ALLS_GREEN in line for line in step.lines):
        return True
    script, header = echoes.own_script(step), "\n".join(step.header)
    if len(header) > MAX_SCRIPT:
        return False
    if "with:" in step.header:  # an action, whose code isn't shown or isn't a shell's
        return bool(_RESULT.search(header))
    script = _CASE_PATTERN.sub(";", script) if "esac" in script else script
    commands = [each for each in commands_in(script) if not (each.is_keyword or each.program in _ONLY_SPEAKS)]
    others = [command for command in commands if not _is_comparison(command)]
    if others:
        return len(commands) == 1 and _is_given_needs(others[0], header)
    return not commands or bool(_RESULT.search(header) or _TRUTH.search(script))


def _is_comparison(command: Command) -> bool:
    if command.program in ("[", "[[", "test"):
        return not any(map(_READS_A_FILE.fullmatch, command.words))
    return command.program in _COMPARES or command.words[-1] == "]]"  # the rest of `[[ a || b ]]`


def _is_given_needs(command: Command, header: str) -> bool:
    """Whether the command is a project's own script that was handed `toJSON(needs)`."""
    is_script = command.program.startswith(("python", "node")) or "/" in command.words[0]
    return is_script and bool(_HAS_NEEDS.search(header))


def _only_tells(step: Step) -> bool:
    script = echoes.own_script(step)
    named = False  # a line about jobs may be followed by a list of them
    for line in step.lines:
        if EXCEPTION.match(line.removeprefix("Error: ")):
            return False
        is_status = _STATUS.search(line) or _JSON.match(line) or _EXITED.match(line)
        is_listed = named and len(line.strip(" -*").split()) == 1
        if not is_status and _OWN_TROUBLE.search(line):
            return False
        is_echoed = _SAYS_FAILED.search(line) and line.removeprefix("##[error]") in script
        if not (is_status or is_listed or is_echoed or _ABOUT_JOBS.search(line) or _PLAIN_WORDS.match(line)):
            return False
        named = named or bool(_ABOUT_JOBS.search(line))
    return True
