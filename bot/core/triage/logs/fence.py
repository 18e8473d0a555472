"""Render log lines as Markdown in which they stay plain text."""

import re
from collections.abc import Iterable, Sequence

from bot.core.text import MAX_TEXT, code, fold
from bot.core.triage.logs.cleaning import visible
from bot.core.triage.logs.masking import masked, without_keys

MAX_LINES = 15
MAX_WIDTH = 240


def capped(line: str, width: int = MAX_WIDTH) -> str:
    """Shorten a long line by cutting out its middle, because a chain of errors ends with the cause."""
    tail = width // 3
    return line if len(line) <= width else f"{line[: width - tail - 1]}…{line[-tail:]}"


def safe_lines(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(capped(masked(line)) for line in lines)


def folded(title_markdown: str, lines: Sequence[str]) -> str:
    """Return a collapsed block of log lines under a title that is already escaped, or "" if there are no lines."""
    return fold(title_markdown, fenced(lines)) if lines else ""


def fenced(lines: Sequence[str]) -> str:
    return f"```text\n{re.sub(r'`{3,}', '``', _inert(lines))}\n```" if lines else ""


def inline(line: str) -> str:
    return code(_inert([capped(masked(line), MAX_TEXT - 10)]))


def safe_text(lines: Sequence[str]) -> str:
    """Return the lines as plain text, with no secret and no character that hides or reorders others."""
    return "\n".join(capped(masked(line)) for line in without_keys(map(visible, lines[:MAX_LINES])))


def _inert(lines: Sequence[str]) -> str:
    # Code formatting is enough for GitHub. This escaping is for what reads the raw text: the bot's search for its own
    # marker, and other bots' search for their names.
    return re.sub(r"(?i)(<!(?=--)|<(?=/?(?:details|summary))|(?<!\w)@(?=\w))", "\\1\u200b", safe_text(lines))
