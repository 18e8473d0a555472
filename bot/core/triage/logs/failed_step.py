"""Find the output of the step that failed, in an Actions, Jenkins or Buildkite log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from bot.core.triage.logs.rules.base import CLEAN_UP

_ERROR = "##[error]"
RUN = "##[group]Run "
_ACTIONS_CLEANUP = (
    "Post job cleanup.",
    "Cleaning up orphan processes",
    "Stop and remove container",
    "Print service container logs",
)
_ACTIONS_CHATTER = ("##[group]", "##[endgroup]", "##[debug]", "##[warning]", "##[notice]", "##[section]")
_LONGEST_MESSAGE = 30

_JENKINS_COMMAND = re.compile(r"\[Pipeline\] (?:sh|bat|powershell|pwsh|checkout|git)\b|\[[^\]]+\] \$ ")
_JENKINS_REPORT = re.compile(
    r"\[Pipeline\] (?:junit|archive|cleanWs|deleteDir|publish|record|mail|emailext|slack|stash)"
    r"|\$ docker (?:stop|rm) "
)
_JENKINS_OVER = re.compile(
    r'\[Pipeline\] \{ \(Declarative: Post Actions\)|Stage ".*" skipped due to earlier failure'
    r"|Build step '.*' marked build as failure|\[Pipeline\] End of Pipeline"
)
_CLEANUP_COMMAND = re.compile(rf"\+ (?:true\b|{CLEAN_UP})")
_BUILDKITE_EXIT = "🚨 Error: The command exited with status"
_DOCKER_FAILED = re.compile(r'#\d+ ERROR: (?:process "|executor failed)')
SETTINGS = ("shell: ", "with:", "env:")

_Run = tuple[list[str], list[str]]  # what the log echoes for a step, and its output


@dataclass(frozen=True)
class Step:
    lines: list[str]
    marked: bool  # the log says that this step failed
    command: Sequence[str] = ()  # the script or the action that it ran, if the log echoes it
    header: Sequence[str] = ()  # all that Actions echoes for it: its title, its whole script and its settings


def failed_steps(lines: list[str]) -> list[Step]:
    """Return the step that most likely failed the job, and then other steps that may have failed."""
    if marked := any(line.startswith((_ERROR, RUN)) for line in lines):
        steps = _actions(lines)
    elif any(line.startswith(("[Pipeline] ", "Build step '")) for line in lines):
        steps = _jenkins(lines)
    else:
        steps = _until_hooks(lines)
    # If a command's exit code stopped a Jenkins pipeline, its last command counts as marked, though no other does.
    stopped = marked or any("script returned exit code" in line for line in lines[-_LONGEST_MESSAGE:])
    # A title with no echo below it may be a script's own group, but it is all that tells what ran.
    title = [line for line in lines if line.startswith(RUN)][-1:]
    return [
        Step(_without_docker_recap(output), marked if index else stopped, _command(echo), (echo or title) * marked)
        for index, (echo, output) in enumerate(steps)
    ]


def _command(echo: list[str]) -> list[str]:
    return list(takewhile(lambda line: not line.startswith(SETTINGS), echo[:_LONGEST_MESSAGE]))


def _echo_length(group: list[str]) -> int:
    """Return how many lines echo an Actions step's script and settings; 0 for a script's own group named "Run …"."""
    end = group.index("##[endgroup]") if "##[endgroup]" in group else 0
    header = group[1:end]
    settings = any(line.startswith(SETTINGS) for line in header)
    return end + 1 if end and (settings or header[:1] in ([], [group[0].removeprefix(RUN)])) else 0


def _ended_in_error(step: list[str]) -> bool:
    # An action may report an error, try again and go on.
    for line in reversed(step[-_LONGEST_MESSAGE:]):
        if line.startswith((_ERROR, "##[group]", "[command]")):
            return line.startswith(_ERROR)
    return False


def _actions(lines: list[str]) -> list[_Run]:
    starts = [index for index, line in enumerate(lines) if line.startswith((RUN, *_ACTIONS_CLEANUP))]
    steps: list[_Run] = [([], [])]
    main = steps[0]
    for start, end in pairwise([0, *starts, len(lines)]):
        part = lines[start:end]
        if part and part[0].startswith(_ACTIONS_CLEANUP):
            steps.append(([], part[1:]))
        elif part and part[0].startswith(RUN) and (echoed := _echo_length(part)):
            main = part[:echoed], part[echoed:]
            steps.append(main)
        else:
            steps[-1][1].extend(part)
    failed = [step for step in steps if _ended_in_error(step[1])] or [main]
    return [
        (echo, [line.removeprefix(_ERROR) for line in output if not line.startswith(_ACTIONS_CHATTER)])
        for echo, output in failed
    ]


def _until_hooks(lines: list[str]) -> list[_Run]:
    """Set apart what Buildkite's hooks print after the command has failed, unless it was stopped from outside."""
    for end, line in enumerate(lines, 1):
        if line.startswith(_BUILDKITE_EXIT) and "status -1" not in line:
            return [([], lines[:end]), ([], lines[end:])]
    return [([], lines)]


def _is_cleanup(step: list[str]) -> bool:
    commands = [line for line in step if line.startswith("+ ")]
    return all(map(_CLEANUP_COMMAND.match, commands)) if commands else not step


def _jenkins(lines: list[str]) -> list[_Run]:
    # Jenkins doesn't mark the step that failed. It is the last command before the pipeline starts to wind down.
    steps: list[list[str]] = [[]]
    until_failure = None
    in_post = in_report = False
    for line in lines:
        if _JENKINS_OVER.match(line):
            break
        if line in ("Post stage", "[Pipeline] // stage"):
            in_post = line == "Post stage"
        elif line.startswith("Failed in branch "):
            until_failure = until_failure or len(steps)
        elif _JENKINS_COMMAND.match(line) and not in_post:
            steps.append([])
            in_report = False
        elif line.startswith(("[Pipeline] ", "$ docker ")):
            in_report = bool(_JENKINS_REPORT.match(line))
        elif not (in_post or in_report):
            steps[-1].append(line)
    last = (until_failure or len(steps)) - 1
    while last and _is_cleanup(steps[last]):
        last -= 1
    # A step opens with the shell's echo of its command, which is not output.
    runs = [(step[:1], step[1:]) if step[1:] and step[0].startswith("+ ") else ([], step) for step in steps]
    command, output = runs.pop(last)
    return [(command, output + _pipeline_error(lines)), *runs]


def _pipeline_error(lines: list[str]) -> list[str]:
    """Return the lines that say what stopped a Jenkins pipeline, unless it was only a command's exit code."""
    end = "[Pipeline] End of Pipeline"
    message = lines[lines.index(end) + 1 :] if end in lines else []
    return [] if any("script returned exit code" in line for line in message) else message


def _without_docker_recap(step: list[str]) -> list[str]:
    """Drop BuildKit's recap of a failed RUN, which repeats its last lines and quotes the Dockerfile."""
    kept = []
    in_recap = False
    for line in step:
        if in_recap:
            in_recap = "failed to solve" not in line
        else:
            in_recap = bool(_DOCKER_FAILED.match(line))
            kept.append(line)
    return kept
