"""Split a shell script into its commands, closely enough to tell which programs it runs and in what order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""\#[^\n]*+|(?P<operator>&&|\|\||[|;&\n()])"""
    r"""|(?P<word>(?:[<>]&|&>|[^\s|;&()'"\\$]|\\.|'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\$\((?:[^()]|\([^()]*+\))*+\)|\$)++)""",
    re.S,
)
_HEREDOC = re.compile(r"""(?<!<)<<-? ?['"]?([A-Za-z_]\w*+)""")
_FEEDS_A_SHELL = re.compile(r"(?<![\w.])(?:ba|z|s)?sh\b")
_ASSIGNMENT = re.compile(r"\$?(?:env:)?\w++\+?=")
_SUBSTITUTION = re.compile(r"\$\((?!\()(.*)", re.S)
_CONTINUATION = re.compile(r"(?:\\| `)\n")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"})
_LAUNCHERS = frozenset({"sudo", "time", "env", "exec", "nohup", "npx"})
OPEN, CLOSE = "{", "}"


@dataclass(frozen=True)
class Command:
    """A command or a keyword. Both kinds of bracket are `OPEN` and `CLOSE`."""

    words: tuple[str, ...]  # from the program on, without their outer quotes
    after: str = ""  # the operator before it

    @property
    def program(self) -> str:
        return re.split(r"[/\\]", self.words[0])[-1].removesuffix(".exe")

    @property
    def is_keyword(self) -> bool:
        return self.words[0] in _KEYWORDS


def commands_in(script: str) -> list[Command]:
    commands, words, after = [], list[str](), ""
    for token in _TOKEN.finditer("\n".join(_without_heredocs(_CONTINUATION.sub(" ", script))) + "\n"):
        word, operator = token["word"], token["operator"]
        if word in _KEYWORDS and not words:
            commands.append(Command((word,), after))
            after = ""
        elif word:
            words.append(word)
        elif operator:
            if run := _from_program(words):
                commands.append(Command(run, after))
            if operator in "()":
                commands.append(Command((OPEN if operator == "(" else CLOSE,), "" if words else after))
            # A line may end in an operator.
            after, words = after if operator == "\n" and not words else operator, []
    return commands + [Command(run, after) for run in [_from_program(words)] if run]  # a quote was left open


def _from_program(words: list[str]) -> tuple[str, ...]:
    for index, word in enumerate(words):
        if not (word in _LAUNCHERS or _ASSIGNMENT.match(word)):
            return tuple(each[1:-1] if each[0] == each[-1] in "'\"" and each[2:] else each for each in words[index:])
    # An assignment fails if the command that gives its value does.
    inner = _SUBSTITUTION.search(" ".join(words))
    return tuple(inner[1].rstrip(')"').split()) if inner else ()


def _without_heredocs(script: str) -> Iterator[str]:
    """Yield the lines, less each here-document that is only data."""
    end, is_script = "", False
    for line in script.split("\n"):
        if end and line.strip() == end:
            end = ""
        elif end:
            yield from [line] * is_script
        else:
            found = _HEREDOC.search(line)
            end, is_script = found[1] if found else "", bool(found and _FEEDS_A_SHELL.search(line))
            yield from [line] * (not is_script)
