"""An owner's default configuration as last read, shared by all its repositories."""

import base64
from dataclasses import dataclass, replace

from redis import Redis

from bot.core.model.events import HostTime
from bot.store import formats, keys
from bot.store.cache import comment_filters
from bot.store.records import repos


@dataclass(frozen=True)
class Defaults:
    content: str | None = None  # in base64; None if the owner has no such file
    etag: str = ""
    read_at: float = 0
    trouble: str = ""  # Markdown: why the last read failed. `content` is then from an earlier read
    missing_at: float = 0  # when the file was first found missing from a repository that we could read

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.content or "")


def read(redis: Redis, owner: str) -> Defaults | None:
    return formats.load_if_readable(Defaults, redis.get(keys.defaults(owner)))


def write(redis: Redis, owner: str, defaults: Defaults) -> None:
    redis.set(keys.defaults(owner), formats.dump(defaults), ex=keys.REPO_SECONDS)


def outdate(redis: Redis, owner: str, now: HostTime) -> None:
    """Expire a cached absence or failed read of the owner's defaults, and its repositories' comment filters.

    A cached file needs no expiring, since every read revalidates it.
    """
    if (cached := read(redis, owner)) and (cached.content is None or cached.trouble):
        write(redis, owner, replace(cached, read_at=0))
    comment_filters.outdate(redis, [repo.id for repo in repos.of_owner(redis, owner)], now)
