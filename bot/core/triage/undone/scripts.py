"""Whether a script had more to do after its tests. No log says which command failed, so any that may run tests did."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from bot.core.triage.logs.rules.base import CLEAN_UP
from bot.core.triage.undone.flags import STOPS_EARLY, stops_early
from bot.core.triage.undone.shell import CLOSE, OPEN, Command, commands_in

LATER_COMMAND = "the failure may have kept a later command of its step from running"
HIDDEN_SCRIPT = "the tests ran inside a script, and I can't see whether it had more to do"
MAX_SCRIPT = 20_000
_MAX_NESTING = 3

# These check nothing, so nothing is lost if they don't run.
_IDLE = re.compile(
    r"(?:echo|printf|Write-\w++|cat|tee|head|tail|ls|pwd|date|df|du|cd|pushd|popd|set|shopt|export|unset|local|trap"
    r"|true|:|sleep|mkdir|cp|mv|touch|deactivate|for|codecov|coveralls|s?ccache (?:-s|--show-stats)"
    rf"|buildkite-agent (?:artifact upload|annotate)|exit(?! [1-9])|{CLEAN_UP})(?: |$)"
)
# These are work, but no failed test comes from them.
_PREPARES = re.compile(
    r"(?:source|\.) (?!.*test)"
    r"|(?:\[\[?|test|exit|git|curl|wget|tar|unzip|chmod|chown|ln|sed|awk|grep|jq|find|which|command|nproc"
    r"|uname|ulimit|sysctl|eval|apt(?:-get)?|apk|dnf|yum|brew|choco|pip3?|gem|rustup|nvm|corepack|service|systemctl"
    r"|psql|createdb|mysql|redis-\w++|Xvfb|configure|cmake|ninja|g?make|gcc|g\+\+|clang\S*+|tsc|ruff|flake8|mypy|black"
    r"|isort|pylint|eslint|prettier|rubocop|gofmt|golangci-lint|wait-\S++|printenv|nvidia-smi)(?: |$)"
    r"|python[\d.]*+ (?:-c (?!.*test)|setup\.py (?:develop|install|build\w*+)(?!.*test))|conda (?:info|list)\b"
    r"|(?:yarn|bundle)(?: -|$)|\S++ (?:--version|-V|version)$|(?:node|npm|ruby|php) -v$|coverage erase|npm ci\b"
    r"|(?:npm|pnpm|yarn|bun|cargo|go|dotnet|uv|poetry|pdm|pipenv|conda|m(?:icrom)?amba|bundle|composer|mix|meson|swift"
    r"|docker|playwright|rails|rake|python[\d.]*+)"
    r"(?: (?:run|exec|-m|compose|rails|rake|manage\.py|--frozen|--locked|--no-sync))*+ "
    r"(?:install|sync|venv|activate|restore|build|compile|generate|mod|vet|fmt|clippy|lint|typecheck|setup|pull"
    r"|migrate|db:\S++|deps\.get|pip|ruff|flake8|mypy)(?: |$)|docker[ -]compose .*\bup (?:-d|--detach|--wait)\b"
    r"|(?:(?:ba)?sh (?:[^\s/]*+/)*+)?(?:install|setup|prepare|bootstrap|start|wait)[\w-]*+\.sh\b"
)
_SCRIPT_FILE = re.compile(r"[^\s=]+\.(?:sh|bash|ps1|bat|cmd)")
_IN_A_SCRIPT_FOLDER = re.compile(r"(?:\./)?(?:\.?ci|scripts?|hack|\.github|\.buildkite)/")
_BUILD_LAUNCHERS = ("gradlew.bat", "mvnw.cmd")
_RUNS_A_STRING = re.compile(r"-[a-z]{0,4}c|--run|--command|-Command|/[cC]")


def undone_by_script(script: str, depth: int = 0) -> str:
    """Return why a script whose tests failed may have left work undone; empty if the tests were its last work."""
    if len(script) > MAX_SCRIPT or depth > _MAX_NESTING or " …\n" in f"{script}\n":
        return HIDDEN_SCRIPT
    commands = commands_in(script)
    if any(stops_early(command.words) for command in commands):
        return STOPS_EARLY
    if _has_work_after_tests(list(_without_handlers(_in_foreground(commands)))):
        return LATER_COMMAND
    testing = filter(_tells_tests(commands), commands)
    return next(filter(None, (_undone_inside(command, depth) for command in testing)), "")


def _text(command: Command) -> str:
    return " ".join((command.program, *command.words[1:]))


def _is_work(command: Command) -> bool:
    return not (command.is_keyword or _IDLE.match(_text(command)))


def _may_test(command: Command) -> bool:
    return _is_work(command) and not _PREPARES.match(_text(command))


def _tells_tests(commands: Sequence[Command]) -> Callable[[Command], bool]:
    """Return a check of whether a command may be what ran the tests. One did, even if they all look harmless."""
    return _may_test if any(map(_may_test, commands)) else _is_work


def _in_foreground(commands: Sequence[Command]) -> list[Command]:
    """Drop what is started with `&`, such as a server, since its failure stops nothing."""
    pairs = zip_longest(commands, commands[1:])
    return [command for command, later in pairs if command.is_keyword or not later or later.after != "&"]


def _without_handlers(commands: Sequence[Command]) -> Iterator[Command]:
    """Drop what follows `||`, since it runs after a failure."""
    depth = 0
    for command in commands:
        if depth or command.after == "||":
            depth = max(0, depth + (command.program == OPEN) - (command.program == CLOSE))
        else:
            yield command


def _has_work_after_tests(commands: Sequence[Command]) -> bool:
    may_test = _tells_tests(commands)
    tested, is_piped, loops = False, False, 0
    branches: list[tuple[bool, bool]] = []  # for each open `if`: whether tests ran before it, and in an earlier branch
    for command in commands:
        if command.program == "if":
            branches.append((tested, False))
        elif command.program in ("elif", "else") and branches:
            before, earlier = branches.pop()
            branches.append((before, earlier or tested))
            tested = before
        elif command.program == "fi" and branches:
            tested |= branches.pop()[1]
        loops += (command.program == "do") - (command.program == "done")
        is_piped &= command.after == "|"  # the rest of the tests' own pipeline runs beside them
        if tested and _is_work(command) and not is_piped:
            return True
        if may_test(command):
            if loops > 0:
                return True
            tested = is_piped = True
    return False


def _undone_inside(command: Command, depth: int) -> str:
    """Look into a command that hands the tests to another shell, as `docker run … sh -c '…'` does."""
    words = command.words
    if command.program in ("eval", "ssh") and " " in words[-1]:
        return undone_by_script(words[-1], depth + 1)
    for index, word in enumerate(words[1:-1], 1):
        if _RUNS_A_STRING.fullmatch(word) and " " in words[index + 1] and not words[index - 1].startswith("python"):
            return undone_by_script(words[index + 1], depth + 1)
    is_script = any(_SCRIPT_FILE.fullmatch(word) and not word.endswith(_BUILD_LAUNCHERS) for word in words)
    is_script |= command.program in ("sh", "bash") or bool(_IN_A_SCRIPT_FOLDER.match(words[0]))
    return HIDDEN_SCRIPT if is_script else ""
