"""GitHub's responses with their ETags, shared by all workers, so that re-reading unchanged data costs no quota."""

from dataclasses import dataclass

from redis import Redis

from bot.store import formats, keys


@dataclass(frozen=True)
class Cached:
    etag: str
    body: str
    more: bool = False  # there is a next page


def read(redis: Redis, repo_id: int, name: str) -> Cached | None:
    return formats.load_if_readable(Cached, redis.get(keys.cache(repo_id, name)))


def write(redis: Redis, repo_id: int, responses: dict[str, Cached], seconds: int) -> None:
    with redis.pipeline() as pipeline:
        for name, response in responses.items():
            pipeline.set(keys.cache(repo_id, name), formats.dump(response), ex=seconds)
        pipeline.execute()


def keep(redis: Redis, repo_id: int, name: str, seconds: int) -> None:
    redis.expire(keys.cache(repo_id, name), seconds)


def forget(redis: Redis, repo_id: int, *names: str) -> None:
    if names:
        redis.delete(*(keys.cache(repo_id, name) for name in names))
