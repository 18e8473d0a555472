"""Routes, and what a handler is given. Templates are spelled as in GitHub's OpenAPI description."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote, urlencode

from bot.sandbox.github.base import Json, Refusal, found
from bot.sandbox.server import Request, Response, json_response

if TYPE_CHECKING:
    from bot.sandbox.github.auth import Caller
    from bot.sandbox.github.repos import Repo
    from bot.sandbox.github.service import GitHub

T = TypeVar("T")
REPO = "/repos/{owner}/{repo}"
_NUMBERS = ("installation_id", "pull_number", "issue_number", "comment_id", "check_run_id", "run_id", "job_id")
_PATTERNS = {"path": ".*", "basehead": ".+", "ref": ".+"} | dict.fromkeys(
    (*_NUMBERS, "attempt_number", "artifact_id"), "[0-9]{1,19}"
)


@dataclass
class Context:
    gh: GitHub
    request: Request
    caller: Caller
    params: dict[str, str]

    @property
    def repo(self) -> Repo:
        return found(self.gh.repos.get(f"{self.params['owner']}/{self.params['repo']}".lower()))

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @property
    def page_size(self) -> int:
        return min(self._positive("per_page", 30), 100)

    def number(self, name: str) -> int:
        return int(self.params[name])

    def field(self, name: str, kind: type[T], default: T | None = None) -> T:
        """Return a field of the request's body. It is required unless it has a default."""
        value = self.request.body.get(name) if isinstance(self.request.body, dict) else None
        value = default if value is None else value
        if not isinstance(value, kind):
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied or has the wrong type.')
        return value

    def page(
        self, items: Sequence[T], shape: Callable[[T], Json], key: str | None = None, **envelope: object
    ) -> Response:
        """Answer with one page of a list: bare, or under `key` beside its total."""
        size, page = self.page_size, self._positive("page", 1)
        last = max(1, -(-len(items) // size))
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        base = self.gh.origin + self.request.path
        link = ", ".join(f'<{base}?{urlencode(self.query | {"page": n})}>; rel="{rel}"' for rel, n in links.items())
        shaped = [shape(item) for item in items[(page - 1) * size : page * size]]
        body = {"total_count": len(items), **envelope, key: shaped} if key else shaped
        return json_response(200, body, {"link": link} if link else None)

    def _positive(self, name: str, default: int) -> int:
        text = self.query.get(name, "")
        return (int(text) if text.isdecimal() else 0) or default


Handler = Callable[[Context], Response]


@dataclass
class Route:
    method: str
    template: str
    pattern: re.Pattern[str]
    handler: Handler


class Routes(list[Route]):
    def on(self, method: str, template: str) -> Callable[[Handler], Handler]:
        pattern = re.sub(r"{(\w+)}", lambda m: f"(?P<{m[1]}>{_PATTERNS.get(m[1], '[^/]+')})", template)

        def register(handler: Handler) -> Handler:
            self.append(Route(method, template, re.compile(pattern), handler))
            return handler

        return register


def match(routes: Iterable[Route], method: str, path: str) -> tuple[Route, dict[str, str]] | None:
    for route in routes:
        if route.method == method and (matched := route.pattern.fullmatch(path)):
            return route, {name: unquote(value) for name, value in matched.groupdict().items()}
    return None
