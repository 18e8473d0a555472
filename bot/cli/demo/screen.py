"""Show a pull request's conversation in the terminal as it changes."""

import re
from itertools import groupby

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.segment import Segment, SegmentLines
from rich.text import Text

from bot.sandbox.github import Pull

WIDTH = 100


class Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False)
        self.console.width = min(WIDTH, self.console.width)
        self._shown: dict[int, str] = {}

    def narrate(self, words: str) -> None:
        self.console.print(Text(f"\n{words}", style="bold cyan"))

    def point_to_pages(self, url: str, password: str) -> None:
        self.narrate("While the demo runs, anyone can open its repositories' pages. In the first, main is broken:")
        self.console.print(f"  {url}/r/acme/gadget\n  {url}/r/acme/widget", soft_wrap=True)
        self.narrate("Its dashboard has these commands and some weeks of earlier builds:")
        self.console.print(
            f"  {url}/dashboard\n  Sign in with any user name and the password {password}", soft_wrap=True
        )

    def show_changes(self, pull: Pull) -> None:
        for comment in list(pull.comments):
            body, before = comment.body, self._shown.get(comment.id)
            if body == before:
                continue
            self._shown[comment.id] = body
            by_bot = comment.author == "bot"
            title = f"{comment.author} {'commented' if before is None else 'edited its comment'}"
            content = self._rendered(body) if by_bot else Text(body)
            style = "green" if by_bot else "blue"
            self.console.print(Panel(content, title=title, title_align="left", border_style=style))

    def _rendered(self, body: str) -> SegmentLines:
        """Render Markdown, collapsing the blank lines that Rich adds, which would push a reply off a small screen."""
        markdown = Markdown(_without_html(body), code_theme="ansi_dark", hyperlinks=self.console.is_terminal)
        inside_panel = self.console.options.update_width(self.console.width - 4)
        lines: list[list[Segment]] = []
        for blank, group in groupby(self.console.render_lines(markdown, inside_panel), _is_blank):
            lines += [[]] if blank else group
        return SegmentLines(lines if lines[-1] else lines[:-1], new_lines=True)


def _is_blank(line: list[Segment]) -> bool:
    return not any(segment.text.strip() for segment in line)


def _without_html(body: str) -> str:
    """Strip HTML comments, collapse `<details>` as GitHub does, and drop build URLs, which would crowd a table."""
    folded = re.sub(r"(?s)<details><summary>(.*?)</summary>.*?</details>", r"▸ \1", re.sub(r"<!--.*?-->", "", body))
    return re.sub(r"\[(#\d+)\]\([^)]*\)", r"\1", folded)
