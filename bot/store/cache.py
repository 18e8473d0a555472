"""Answers from GitHub with their ETags, shared by all workers, so that asking again costs no quota."""

import hashlib
from dataclasses import dataclass

from pydantic import TypeAdapter
from redis import Redis

from bot.store import keys


@dataclass(frozen=True)
class Cached:
    etag: str
    body: str
    more: bool = False  # there is a next page


_CACHED = TypeAdapter(Cached)


def read(redis: Redis, repo_id: int, question: str) -> Cached | None:
    stored = redis.get(_key(repo_id, question))
    return _CACHED.validate_json(stored) if stored else None


def write(redis: Redis, repo_id: int, question: str, answer: Cached, seconds: int = keys.CACHE_SECONDS) -> None:
    redis.set(_key(repo_id, question), _CACHED.dump_json(answer), ex=seconds)


def forget(redis: Redis, repo_id: int, question: str) -> None:
    redis.delete(_key(repo_id, question))


def _key(repo_id: int, question: str) -> str:
    return keys.cache(repo_id, hashlib.sha256(question.encode()).hexdigest()[:24])
