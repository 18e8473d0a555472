"""Log lines as Markdown that stays text."""

import re
import unicodedata
from collections.abc import Sequence

from bot.core.triage.masking import masked_lines

MAX_LINES = 15
MAX_WIDTH = 240


def visible(line: str) -> str:
    """The line less control and format characters, which could reorder or hide what a reader sees."""
    if line.isprintable():
        return line
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(char for char in line.replace("\t", "    ") if unicodedata.category(char) not in hidden)


def capped(line: str, width: int = MAX_WIDTH) -> str:
    return line if len(line) <= width else line[: width - 1] + "…"


def folded(title_markdown: str, lines: Sequence[str]) -> str:
    """A collapsed block of log lines under a title that is already safe. No lines give no block."""
    if not lines:
        return ""
    body = "\n".join(map(capped, masked_lines(visible(line) for line in lines[:MAX_LINES])))
    body = re.sub(r"`{3,}", "``", body)
    # The fence is enough for GitHub. This is for whatever reads the source: the bot's search for its own
    # marker, and other bots' search for their names.
    body = re.sub(r"(?i)(<!(?=--)|<(?=/?(?:details|summary))|(?<!\w)@(?=\w))", "\\1\u200b", body)
    # Markdown inside <summary> is rendered only when blank lines set it apart.
    title = " ".join(title_markdown.split())
    return f"<details><summary>\n\n{title}\n\n</summary>\n\n```text\n{body}\n```\n\n</details>"
