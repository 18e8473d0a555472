"""Read what the App has been sent, and where it is installed. Only `repositories` costs an installation's quota."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import count
from urllib.parse import unquote

from pydantic import BaseModel

from bot.core.model.events import Repo
from bot.services.github.actions.run_json import User
from bot.services.github.api import Params, parsed
from bot.services.github.transport import PAGE_SIZE, Answer

Get = Callable[[str, Params], Answer]

MAX_DELIVERY_PAGES = 60  # so that the App's own rate limit is left for minting tokens


class Delivery(BaseModel):
    event: str
    delivered_at: datetime
    status_code: int = 0
    installation_id: int | None = None
    repository_id: int | None = None

    @property
    def failed(self) -> bool:
        return not 200 <= self.status_code < 300


class Installation(BaseModel):
    id: int
    account: User | None = None
    created_at: datetime
    suspended_at: datetime | None = None


class Repository(BaseModel):
    id: int
    full_name: str
    archived: bool = False
    created_at: datetime | None = None

    def as_repo(self, installation: int) -> Repo:
        return Repo(self.id, self.full_name, installation, self.archived)


class _Repositories(BaseModel):
    repositories: list[Repository]


def deliveries(get: Get, since: float) -> tuple[list[Delivery], bool]:
    """Return the deliveries since then, and whether those are all. GitHub's `status` filter would miss timeouts."""
    found: list[Delivery] = []
    paging: Params = {"per_page": PAGE_SIZE}
    for _ in range(MAX_DELIVERY_PAGES):
        answer = get("/app/hook/deliveries", paging)
        page = parsed(answer, list[Delivery])
        found += (recent := [delivery for delivery in page if delivery.delivered_at.timestamp() >= since])
        # Take only the cursor from the link, since we never call a URL from an answer.
        link = re.search(r'[?&]cursor=([^&>]+)[^>]*>; *rel="next"', answer.headers.get("link", ""))
        # A slow delivery is listed after later ones, so only a page's last entry shows that the rest are too old.
        if not (link and recent and recent[-1] is page[-1]):
            return found, True
        paging = paging | {"cursor": unquote(link[1])}
    return found, False


def installations(get: Get) -> Iterator[Installation]:
    for answer in _pages(get, "/app/installations"):
        yield from parsed(answer, list[Installation])


def repositories(get: Get) -> Iterator[Repository]:
    for answer in _pages(get, "/installation/repositories"):
        yield from parsed(answer, _Repositories).repositories


def _pages(get: Get, path: str) -> Iterator[Answer]:
    for number in count(1):
        yield (answer := get(path, {"per_page": PAGE_SIZE, "page": number}))
        if 'rel="next"' not in answer.headers.get("link", ""):
            return
