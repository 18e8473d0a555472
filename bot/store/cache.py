"""Answers from GitHub with their ETags, shared by all workers, so that asking again costs no quota."""

from dataclasses import dataclass

from redis import Redis

from bot.store import keys
from bot.store.codec import codec


@dataclass(frozen=True)
class Cached:
    etag: str
    body: str
    more: bool = False  # there is a next page


_CACHED = codec(Cached)


def read(redis: Redis, repo_id: int, question: str) -> Cached | None:
    stored = redis.get(keys.cache(repo_id, question))
    return _CACHED.validate_json(stored) if stored else None


def write(redis: Redis, repo_id: int, answers: dict[str, Cached], seconds: int = keys.CACHE_SECONDS) -> None:
    with redis.pipeline() as pipeline:
        for question, answer in answers.items():
            pipeline.set(keys.cache(repo_id, question), _CACHED.dump_json(answer), ex=seconds)
        pipeline.execute()


def forget(redis: Redis, repo_id: int, question: str) -> None:
    redis.delete(keys.cache(repo_id, question))
