"""A commit's statuses, from GitHub or, where `api.cache_policy` allows it, from the last read and our own writes.

Each of our writes changes the ETag, so reading the statuses back would cost a call every time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bot.services.github import shapes
from bot.services.github.api import Api
from bot.services.github.webhook_cache import reports
from bot.services.github.webhook_cache.policy import LAG_SECONDS, MAX_CACHED_POLLS


@dataclass(frozen=True)
class _Statuses:
    at: float
    statuses: list[shapes.Status]


def commit_statuses(api: Api, sha: str) -> list[shapes.Status]:
    policy = api.cache_policy
    if policy and (cached := _cached(api, sha)):
        is_recent = policy.is_idle or api.now() < cached.at + MAX_CACHED_POLLS * policy.poll_seconds
        if is_recent and reports.others_status_at(api, sha) < cached.at - LAG_SECONDS:
            return cached.statuses

    def read() -> list[shapes.Status]:
        now, pages = api.now(), api.pages(f"commits/{sha}/status", shapes.Statuses)
        return _cache(api, sha, _Statuses(now, [status for page in pages for status in page.statuses])).statuses

    return api.cache.memo(_name(sha), read)


@contextmanager
def writing(api: Api, sha: str, status: shapes.Status) -> Iterator[None]:
    """Add a status to the cached list once the block has written it. If the write fails, no list is cached."""
    cached = _cached(api, sha)
    api.cache.forget(_name(sha))
    yield
    if cached and not api.guard.is_read_only:
        others = [old for old in cached.statuses if old.context.casefold() != status.context.casefold()]
        _cache(api, sha, _Statuses(cached.at, [*others, status]))


def keep(api: Api, sha: str) -> None:
    api.cache.keep(_name(sha))


def _cached(api: Api, sha: str) -> _Statuses | None:
    """Return the cached list. A commit that has just been pushed is taken to have no status yet."""
    pushed_at = reports.pushed_at(api, sha)
    new = _Statuses(pushed_at, []) if api.now() < pushed_at + LAG_SECONDS else None
    return api.cache.get(_name(sha), _Statuses) or new


def _cache(api: Api, sha: str, statuses: _Statuses) -> _Statuses:
    return api.cache.put(_name(sha), _Statuses, statuses)


def _name(sha: str) -> str:
    return f"statuses {sha}"
