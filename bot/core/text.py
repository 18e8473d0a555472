"""Markdown helpers for replies. Text from a user, a job or a log goes through these, so it can't act as markup."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import quote

MAX_TEXT = 200

_ORDINARY = re.compile(r"[^\W_](?:[^\W_]|[ ,.()/+=:;'\"%?-]|(?<=[^\W_])_(?=[^\W_])|&(?= ))*")
# Ordinary text that GitHub still renders specially: URLs, issue references, commit SHAs, emoji and numbered lists.
_ACTIVE = re.compile(r"://|www\.|\bgh-\d|\b[0-9a-f]{7,40}\b|:[\w+-]+:|^\d+[.)](?: |$)", re.I)
_LOGIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}")
_SPAN_OR_LINK = re.compile(
    r"(?P<fence>`+)(?P<code>.+?)(?P=fence)|\[(?P<label>(?:`[^`]*`|[^][`])+)\]\(https?://[^\s)]*\)"
)
_ICON = re.compile(r"^[^\w -~]+\s")
_URL = re.compile(r"https?://[^\s/?#]\S*", re.I)


def _one_line(text: str, limit: int = MAX_TEXT) -> str:
    # Control and format characters could reorder or hide what a reader sees.
    visible = (char for char in " ".join(text.split()) if unicodedata.category(char) not in ("Cc", "Cf", "Cs"))
    return shortened(" ".join("".join(visible).split()), limit)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def first_few(parts: Sequence[str], limit: int, separator: str = ", ", unlisted: int = 0) -> str:
    """Join up to `limit` parts that are already escaped, and add "and N more" for the rest plus `unlisted` others."""
    more = len(parts[limit:]) + unlisted
    return separator.join(parts[:limit]) + (f"{separator.removeprefix(',')}and {more} more" if more else "")


def code(text: str, limit: int = MAX_TEXT) -> str:
    """Return the text as a one-line code span that is safe in a table cell. Empty text gives no span."""
    line = re.sub(r"`{4,}", "```", _one_line(text, limit)).replace("|", "\\|")
    # The bot finds its own comments by a hidden marker in their source, which quoted text must not supply.
    line = line.replace("<!--", "<!\u200b--")
    if "`" not in line:
        return f"`{line}`" if line else ""
    fence = "`" * (max(map(len, re.findall(r"`+", line))) + 1)
    return f"{fence} {line} {fence}"


def uncut_code(text: str) -> str:
    """Return a code span that is never truncated, for a command to paste or values that someone must approve."""
    return code(text, len(text))


def plain(text: str) -> str:
    """Return the text on one line: bare if GitHub would render it literally, and otherwise as a code span."""
    line = _one_line(text)
    return line if _ORDINARY.fullmatch(line) and not _ACTIVE.search(line) else code(line)


def link(label: str, url: str) -> str:
    if not _URL.fullmatch(url):
        return plain(label)
    # Inside a link, GitHub doesn't turn a build number such as #12 into an issue reference.
    text = label if re.fullmatch(r"#[0-9]{1,20}", label) else plain(label)
    address = quote(url, safe=":/?#@&=+,;%", errors="replace")
    return f"[{text or 'link'}]({address})"


def without_markup(markdown: str) -> str:
    """Return our own Markdown as one line of plain text, with the words of its code spans and links."""

    def words(found: re.Match[str]) -> str:
        return without_markup(found["label"]) if found["label"] else found["code"].strip().replace("\\|", "|")

    return " ".join(_SPAN_OR_LINK.sub(words, markdown).split())


def without_icon(text: str) -> str:
    return _ICON.sub("", text)


def mention(login: str) -> str:
    return f"@{login}" if _LOGIN.fullmatch(login) else plain(login)


def duration(seconds: float) -> str:
    minutes, secs = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "hr"), (minutes, "min")) if hours else ((minutes, "min"), (secs, "sec"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 sec"


def clock_time(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).strftime("%H:%M UTC")


def date_and_time(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%d %H:%M UTC")


def table(header: Sequence[str], rows: Sequence[Sequence[str]], limit: int) -> str:
    """Return a table of cells that are already escaped, dropping the last rows to stay within `limit` characters."""
    lines = [_row(header), "|" + "---|" * len(header), *map(_row, rows)]
    size = len("\n".join(lines))
    left_out, note = 0, ""
    while size + len(note) > limit and left_out < len(rows):
        size -= len(lines.pop()) + 1
        left_out += 1
        note = f"\n\n{left_out} more {'row' if left_out == 1 else 'rows'} not shown."
    if size + len(note) <= limit:
        return "\n".join(lines) + note
    return note.strip() if len(note.strip()) <= limit else ""


def _row(cells: Sequence[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def fold(title: str, body: str) -> str:
    """Return a collapsed block. The title and the body must be Markdown that is already escaped."""
    title = " ".join(title.split())
    # Markdown inside <summary> is rendered only when blank lines set it apart.
    summary = f"\n\n{title}\n\n" if re.search(r"[`*_\[<&\\]", title) else title
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
