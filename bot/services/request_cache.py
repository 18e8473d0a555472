"""Cache what a visit reads from GitHub and CI, so that it and later visits needn't ask again."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from pydantic import ValidationError
from redis import Redis

from bot.store import keys
from bot.store.cache import responses
from bot.store.cache.responses import Cached
from bot.store.formats import codec

T = TypeVar("T")


@dataclass
class _Memo:
    lock: threading.Lock = field(default_factory=threading.Lock)  # other threads wait for the first one's result
    value: tuple[Any] | None = None


class RequestCache:
    """One visit's cache of reads.

    Memos stay in memory until `clear`. Responses and values go to Redis at `save`, and may expire there at any time.
    """

    def __init__(self, redis: Redis, repo_id: int) -> None:
        self._redis, self._repo_id = redis, repo_id
        self._memos: dict[str, _Memo] = {}
        self._unsaved: dict[str, Cached] = {}
        self.for_command = False  # set while a comment is being answered, which needs fresher facts

    def memo(self, name: str, work: Callable[[], T]) -> T:
        """Do the work once, and return the same result until `clear`."""
        memo = self._memos.setdefault(name, _Memo())
        with memo.lock:
            memo.value = memo.value or (work(),)
            return cast(T, memo.value[0])

    def has_memo(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in list(self._memos))

    def clear(self) -> None:
        self._memos = {}

    def response(self, name: str) -> Cached | None:
        return self._unsaved.get(name) or responses.read(self._redis, self._repo_id, name)

    def put_response(self, name: str, response: Cached) -> None:
        self._unsaved[name] = response

    def get(self, name: str, shape: type[T]) -> T | None:
        if cached := self.response(name):
            with suppress(ValidationError):  # another release stored it in a different shape
                return cast(T, codec(shape).validate_json(cached.body))
        return None

    def put(self, name: str, shape: type[T], value: T) -> T:
        self._unsaved[name] = Cached("", codec(shape).dump_json(value, exclude_defaults=True).decode())
        return value

    def once(self, name: str, shape: type[T], read: Callable[[], T]) -> T:
        """Return a value that can't change, and call `read` only if no visit has cached it."""
        cached = self.get(name, shape)
        return self.put(name, shape, read()) if cached is None else cached

    def keep(self, name: str) -> None:
        """Put off the expiry of a cached value."""
        responses.keep(self._redis, self._repo_id, name, keys.CACHE_SECONDS)

    def forget(self, *names: str) -> None:
        for name in names:
            self._unsaved.pop(name, None)
        responses.forget(self._redis, self._repo_id, *names)

    def has_flag(self, name: str) -> bool:
        return self.response(name) is not None

    def set_flag(self, name: str, seconds: int = keys.CACHE_SECONDS) -> None:
        """Set a flag that all workers see at once, until it expires or is forgotten."""
        responses.write(self._redis, self._repo_id, {name: Cached("", "")}, seconds)

    def save(self) -> None:
        responses.write(self._redis, self._repo_id, dict(self._unsaved), keys.CACHE_SECONDS)
