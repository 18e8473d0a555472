"""One request for a repository's page: who asks, and what they may be shown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from flask import Response, abort, request
from redis import Redis

from bot.core.model.events import HostTime
from bot.core.model.log_source import LogSource
from bot.quoting import may_quote
from bot.settings import Settings
from bot.web import rendering
from bot.web.access import Viewer

T = TypeVar("T")


@dataclass(frozen=True)
class View:
    settings: Settings
    redis: Redis
    viewer: Viewer
    host_now: HostTime
    now: float

    @property
    def repo_id(self) -> int:
        return self.viewer.repo.id

    def may_read(self, sources: Iterable[tuple[str, str, bool] | None]) -> bool:
        """Whether the viewer may see text that the logs from these sources have. None stands for an outsider's log."""
        quotable = (may_quote(self.settings, LogSource(*each), self.viewer.is_private) for each in sources if each)
        return self.viewer.is_operator or any(quotable)

    def render(self, template: str, **values: object) -> Response:
        name = quote(self.viewer.repo.name)
        return rendering.render(
            f"pages/{template}",
            self.settings,
            self.now,
            viewer=self.viewer,
            may_read=self.may_read,
            home=f"{rendering.root()}r/{name}",
            github=f"{self.settings.github_site}/{name}",
            **values,
        )


@dataclass(frozen=True)
class Page(Generic[T]):
    """One page of a long list."""

    items: Sequence[T]
    first: int  # the place of its first item, from 1
    total: int
    previous: str  # links; empty at either end
    next: str


def paginate(items: Sequence[T], size: int, parameter: str) -> Page[T]:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", asked := request.args.get(parameter) or "1"):
        abort(400, f"“{parameter}” must be the number of a page, counting from 1.")
    last = max(1, -(-len(items) // size))
    number = min(int(asked), last)  # the list may have shrunk since the link was made

    def link(to: int) -> str:
        return f"?{urlencode(request.args.to_dict() | {parameter: to})}#{parameter}" if 1 <= to <= last else ""

    start = (number - 1) * size
    return Page(items[start : start + size], start + 1, len(items), link(number - 1), link(number + 1))
