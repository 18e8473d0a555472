"""Answers to a comment that is not obeyed."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from bot.core.commands import Command
from bot.core.commands.decision import CommandSpec
from bot.core.commands.shared import selection
from bot.core.config.schema import Config
from bot.core.model.jobs import Job
from bot.core.parsing import arguments
from bot.core.parsing.english import FILLER, LEADS, PROSE, THE_CI
from bot.core.parsing.phrases import HANDLE, after_handle, is_ignored, phrases_of
from bot.core.text import code

NOT_A_PULL = "This is an issue. CI commands work only on pull requests."
PART_NOT_UNDERSTOOD = "Another part of your comment looked like a command, but I couldn't read it as one."
MAYBE_EDITED = "I saw your command late, and it may have been edited since, so I did nothing. Please comment anew."
TOO_LATE = "I saw your command over an hour late, so I did nothing. Please repeat it if you still want it."
LAST_IDLE_REPLY = (
    "You have had all the answers that I give one person in an hour, since GitHub limits my comments. "
    "For the next hour I will answer you here only when a command starts or stops something."
)
LAST_GUESS_REPLY = (
    "Many of your comments have started nothing, and GitHub limits my replies, so for the next hour I will pass over "
    "those. I still answer `status`, `why` and `help` with no list, and any command that starts or stops something."
)
MAX_WORDS = 12
# Words that other bots take, and our command that comes closest.
_SYNONYMS = {
    r"stop|abort|kill": "cancel",
    r"approved?|ok": "ok to test",
    r"update|rebase": "update branch",
    r"skip|ignore|bypass": "override [job] reason",
    r"flaky|flake|fail\w*|broken|red|wrong": "why",
    r"re-?(start|trigger|build|launch|check)|redo|kick": "retry",
    r"tests?|build|start|trigger|launch|check|run|try": "run ci [job]",
}


def nearest(line: str, specs: Sequence[CommandSpec], config: Config, jobs: Sequence[Job]) -> str:
    """Return the command that the writer may have meant, without the handle, or "". It is suggested, never run."""
    words = re.findall(r"[\w*/-]+(?:\.\w+)*", line.casefold())[:MAX_WORDS]
    phrase_tails = [
        tail
        for phrase, meaning in phrases_of(config).items()
        if not is_ignored(meaning) and (tail := after_handle(phrase, HANDLE[1:]))
    ]
    if close := get_close_matches(" ".join(words), phrase_tails, 1, 0.75):
        return close[0]
    usages = {
        spelling: form.usage for spec in specs for form in spec.forms for spelling in form.spellings if not form.is_noun
    }
    verbs = [usages[word] for word in words if word in usages]
    verbs += [command for pattern, command in _SYNONYMS.items() if any(re.fullmatch(pattern, word) for word in words)]
    verbs += [
        usages[close]
        for word in words[:1]
        for close in get_close_matches(word, usages, 1, 0.6 if words[1:2] == ["ci"] else 0.75)
    ]
    names = _names([word for word in words if word not in usages], line, config, jobs)
    usage = next(iter(verbs), "run ci [job]" if names else "")
    if names:
        return re.sub(r"\[jobs?\]", lambda _: f"[{', '.join(names)}]", usage)
    return usage.removesuffix(" [sha]").replace("run ci [jobs]", "run ci [job]").removesuffix(" [jobs]")


def _names(words: Sequence[str], line: str, config: Config, jobs: Sequence[Job]) -> list[str]:
    if line and selection.matching([line], jobs, config.groups):
        return [line]
    words = [word for word in words if word not in PROSE | FILLER | LEADS | THE_CI]
    exact = [word for word in words if selection.matching([word], jobs, config.groups)]
    return (
        exact
        or [job.title for job in jobs if any(len(word) > 2 and word in job.title.casefold() for word in words)][:3]
    )


def with_arguments(described: str, commands: Sequence[Command]) -> str:
    """Append the typed arguments to a suggested command, which would start something else without them."""
    typed = (
        command.text.partition("\n")[0]
        for command in commands
        if arguments.starts_with_argument(command.text) and command.rest is None
    )
    return " ".join((described, *typed))


def near_miss(kind: str, handle: str, near: str = "") -> str:
    example, manual = code(f"@{handle} {near or 'run ci [job]'}"), code(f"@{handle} help")
    return {
        "mid_sentence": f"I did nothing: a command must begin a line or a sentence, as in {example}.",
        "unknown_verb": f"I couldn't read that as a command, so I did nothing. Try {example} or {manual}.",
        "too_many": "I started nothing: that is more commands or names than I take at once. Try a glob or a group.",
        "unclosed": f"I did nothing: the list of jobs has no closing bracket. Write it as {example}.",
    }[kind]


def set_aside(reason: str) -> str:
    return f"I couldn't carry this out, and started nothing: {reason}. Ask again, or tell whoever runs this bot."
