"""Hold a pull request's description against the headings that it must fill in."""

import re
from collections.abc import Mapping, Sequence

from markdown_it import MarkdownIt

from bot.core.facts import Status

CONTEXT = "runci/template"
_BLOCKS = MarkdownIt("commonmark").disable("inline")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_ITEM = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])(?:\s+|$))?(?:\[(?P<box>[ xX]?)\]\s*)?(?P<text>.*)")


def check(body: str, template: Mapping[str, Sequence[str]]) -> Status:
    sections = _sections(body, {_plain(heading) for heading in template})
    problems = [_problem(heading, sections.get(_plain(heading)), options) for heading, options in template.items()]
    if any(problems):
        return Status(CONTEXT, "failure", "; ".join(filter(None, problems)))
    return Status(CONTEXT, "success", "The description follows the template")


def _plain(text: str) -> str:
    return " ".join(text.split()).strip("*_`:：.[] ").casefold()


def _sections(body: str, wanted: set[str]) -> dict[str, list[str]]:
    """The lines under each wanted heading, down to the next that is wanted or no deeper."""
    text = _COMMENT.sub("", re.sub(r"\r\n?", "\n", body))
    lines, tokens = text.split("\n"), _BLOCKS.parse(text)
    headings = [
        (token.map, token.tag, _plain(tokens[index + 1].content))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    sections: dict[str, list[str]] = {}
    name, level = "", ""
    for index, ((_, start), tag, title) in enumerate(headings):
        if title in wanted or tag <= level:
            name, level = (title, tag) if title in wanted else ("", "")
        if name:
            end = headings[index + 1][0][0] if index + 1 < len(headings) else len(lines)
            sections.setdefault(name, []).extend(lines[start:end])
    return sections


def _problem(heading: str, lines: list[str] | None, options: Sequence[str]) -> str:
    if lines is None:
        return f'"{heading}" is missing'
    items = (_ITEM.match(line) for line in lines if line.strip(" \t-*_"))
    answers = [item["text"] for item in items if item and item["box"] not in ("", " ") and item["text"].strip()]
    if not answers:
        return f'"{heading}" is empty'
    allowed = {_plain(option) for option in options}
    # A whole line first, since an allowed value may hold a comma.
    values = [part for line in answers if _plain(line) not in allowed for part in re.split(r"[,;|，、]", line)]
    if options and any(_plain(value) and _plain(value) not in allowed for value in values):
        return f'"{heading}" must be one of: {", ".join(options)}'
    return ""
