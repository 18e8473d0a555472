"""One repository's REST API for the length of one visit: conditional reads, pages and writes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast
from urllib.parse import urlencode

from pydantic import ValidationError
from redis import Redis

from bot.core.model.events import Repo
from bot.core.model.preview_report import PreviewOverrides
from bot.services.errors import ReadOnly, Refused, Unavailable
from bot.services.github import dry_run
from bot.services.github.actions.run_json import Repository
from bot.services.github.client import Client
from bot.services.github.quota import QuotaMeter
from bot.services.github.throttling import kind_of
from bot.services.github.transport import MALFORMED, PAGE_SIZE, Answer
from bot.services.github.webhook_cache.policy import CachePolicy
from bot.services.parallel import Pool
from bot.services.request_cache import RequestCache
from bot.services.write_guard import WriteGuard
from bot.store.cache.responses import Cached
from bot.store.clock import Clock
from bot.store.formats import codec
from bot.store.limits.shares import Priority
from bot.store.records import repos

T = TypeVar("T")
Params = dict[str, str | int]

SKIM_SIZE = 25
MAX_LISTED = 30_000


def parsed(answer: Answer, shape: type[T]) -> T:
    try:
        return cast(T, codec(shape).validate_json(answer.text))
    except ValidationError:
        raise Unavailable(MALFORMED) from None


@dataclass(frozen=True)
class Api:
    """One repository's API for one visit. A path is relative to the repository, unless it starts with a slash."""

    client: Client
    redis: Redis
    pool: Pool
    cache: RequestCache
    quota: QuotaMeter
    guard: WriteGuard
    overrides: PreviewOverrides
    priority: Priority = Priority.URGENT
    cache_policy: CachePolicy | None = None  # with none, CI is read from GitHub and not from webhooks

    @property
    def repo(self) -> Repo:
        return self.guard.repo

    @property
    def now(self) -> Clock:
        return self.client.clock

    def at(self, priority: Priority) -> "Api":
        return replace(self, priority=priority)

    def detached(self) -> "Api":
        """Return a copy with its own cache and count of calls, for work that outlasts the visit."""
        cache, quota = RequestCache(self.redis, self.repo.id), QuotaMeter(self.quota.limits, self.now)
        return replace(self, cache=cache, quota=quota)

    def save(self) -> None:
        """Store the ETags and the quota. Call it once, at the end, since each write to Redis waits for the disk."""
        self.cache.save()
        self.quota.save()

    def get(self, path: str, shape: type[T], **params: str | int) -> T:
        """Read a path, at most once until the cache is cleared."""
        return self._page(path, shape, params)[0]

    def find(self, path: str, shape: type[T], absent_seconds: int = 0, **params: str | int) -> T | None:
        """Like `get`, but return None for a 404. A 404 has no ETag, so it is cached for `absent_seconds`."""
        absent = f"absent {path} {params}"
        if absent_seconds and self.cache.has_flag(absent):
            return None
        try:
            return self.get(path, shape, **params)
        except Refused as refusal:
            if refusal.status != 404:
                raise
        if absent_seconds:
            self.cache.set_flag(absent, absent_seconds)
        return None

    def pages(self, path: str, shape: type[T], **params: str | int) -> Iterator[T]:
        return _paginate(lambda paging: self._page(path, shape, params | paging), PAGE_SIZE)

    def skim(self, path: str, shape: type[T], **params: str | int) -> Iterator[T]:
        """Yield small pages, read anew each time, of a long list of which only the top is likely wanted."""
        return _paginate(lambda paging: self._conditional_get(path, shape, params | paging), SKIM_SIZE)

    def has_read(self, path: str) -> bool:
        return self.cache.has_memo(f"{path}?")

    def memo(self, name: str, work: Callable[[], T]) -> T:
        """Memoize `work` separately for each cache policy, so that a fresh read never gets a result from webhooks."""
        return self.cache.memo(f"{name} {self.cache_policy}", work)

    def write(self, method: str, path: str, body: object = None) -> Answer:
        """Make a write. On a read-only repository, record it and answer as if it had been made."""
        try:
            self.guard.check()
        except ReadOnly:
            self.guard.record_dry_run(*dry_run.described(method, path, body))
            return Answer(204, {}, "")
        try:
            return self.call(method, path, body=body)
        except Unavailable as error:
            if error.status not in (301, 307) or not self.follow_rename():
                raise
        return self.write(method, path, body)

    def write_if_there(self, method: str, path: str, body: object = None) -> bool:
        """Like `write`, but return False for a 404."""
        try:
            self.write(method, path, body)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return False
        return True

    def call(self, method: str, path: str, params: Params | None = None, body: object = None, etag: str = "") -> Answer:
        full = path if path.startswith("/") else f"/repos/{self.repo.name}/{path}"
        send = partial(self.client.call, self.repo.installation, method, full, params, body, etag)
        return self.quota.metered(self.priority, kind_of(method, full), send)

    def follow_rename(self) -> bool:
        """Find the repository by its id, and return whether it has another name now."""
        before = self.repo.name
        self.rename(parsed(self.call("GET", f"/repositories/{self.repo.id}"), Repository).full_name)
        return self.repo.name != before

    def rename(self, name: str) -> None:
        if name != self.repo.name:
            self.guard.repo = replace(self.repo, name=name)
            repos.update(self.redis, self.repo)
            self.cache.clear()

    def _page(self, path: str, shape: type[T], params: Params) -> tuple[T, bool]:
        return self.cache.memo(_url(path, params), lambda: self._conditional_get(path, shape, params))

    def _conditional_get(self, path: str, shape: type[T], params: Params) -> tuple[T, bool]:
        """Return the answer, and whether there is a next page."""
        url, adapter = _url(path, params), codec(shape)
        cached = self.cache.response(url)
        etag = cached.etag if cached else ""
        try:
            answer = self.call("GET", path, params, etag=etag)
        except Unavailable as error:
            if error.status < 500:
                raise
            answer = self.call("GET", path, params, etag=etag)  # try once more, since one failed read fails the step
        try:
            if answer.status == 304 and cached:
                value = adapter.validate_json(cached.body)
                # The ETag covers only the body, so a page can have appeared behind a full one that is unchanged.
                return value, cached.more or (isinstance(value, list) and len(value) == params.get("per_page"))
            value, more = adapter.validate_json(answer.text), 'rel="next"' in answer.headers.get("link", "")
        except ValidationError:
            self.cache.forget(url)
            raise Unavailable(MALFORMED) from None
        if etag := answer.headers.get("etag", ""):
            self.cache.put_response(url, Cached(etag, adapter.dump_json(value).decode(), more))
        return value, more


def _url(path: str, params: Params) -> str:
    return f"{path}?{urlencode(params)}"


def _paginate(read: Callable[[dict[str, int]], tuple[T, bool]], size: int) -> Iterator[T]:
    # Ask for pages by number and not by the Link header's URL, since we never call a URL from an answer.
    for number in range(1, MAX_LISTED // size + 1):
        page, more = read({"per_page": size, "page": number})
        yield page
        if not more:
            return
    raise Refused(f"a list on GitHub has more than {MAX_LISTED:,} entries, which is all that I read")
