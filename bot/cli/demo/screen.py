"""Show a pull request's conversation in the terminal as it changes."""

import re

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from bot.sandbox.github import Pull


class Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False)
        self._shown: dict[int, str] = {}

    def narrate(self, words: str) -> None:
        self.console.print(Text(f"\n{words}", style="bold cyan"))

    def show_changes(self, pull: Pull) -> None:
        for comment in list(pull.comments):
            body, before = comment.body, self._shown.get(comment.id)
            if body == before:
                continue
            self._shown[comment.id] = body
            by_bot = comment.author == "bot"
            title = f"{comment.author} {'commented' if before is None else 'edited its comment'}"
            content = Markdown(_without_html(body), hyperlinks=self.console.is_terminal) if by_bot else Text(body)
            style = "green" if by_bot else "blue"
            self.console.print(
                Panel(content, title=title, title_align="left", border_style=style, width=min(100, self.console.width))
            )


def _without_html(body: str) -> str:
    """A terminal can't fold, and long addresses would crowd out the table."""
    unfolded = re.sub(r"<!--.*?-->|</?details>|</?summary>", "", body)
    return re.sub(r"\[(#\d+)\]\([^)]*\)", r"\1", unfolded)
