"""Each repository's comment filter: the part of its configuration that the webhook needs to pick out commands.

Workers keep it up to date, since the webhook never calls GitHub. It is stored in the repository's hash, so it lasts
only as long as catch-up runs there, which finds any command that a stale filter dropped.
"""

from collections.abc import Collection
from itertools import compress

from redis import Redis

from bot.core.model.events import HostTime
from bot.core.parsing.phrases import CommentFilter
from bot.store import formats, keys
from bot.store.queue import rounds

_FILTER, _OUTDATED = "cues", "cues_outdated"
SECONDS_A_READ = 5  # an owner's defaults can change thousands of repositories, so their reads are spread out


def read(redis: Redis, repo_id: int) -> CommentFilter | None:
    """Return the filter, or None if no worker has read the configuration or a push has changed it since."""
    stored, outdated = redis.hmget(keys.repo(repo_id), _FILTER, _OUTDATED)
    return None if outdated else formats.load_if_readable(CommentFilter, stored)


def last_known(redis: Redis, repo_id: int) -> CommentFilter:
    return formats.load_if_readable(CommentFilter, redis.hget(keys.repo(repo_id), _FILTER)) or CommentFilter()


def write(redis: Redis, repo_id: int, comment_filter: CommentFilter) -> None:
    if read(redis, repo_id) != comment_filter:  # skip a needless write, since each waits for the disk
        redis.hset(keys.repo(repo_id), mapping={_FILTER: formats.dump(comment_filter), _OUTDATED: ""})


def outdate(redis: Redis, repo_ids: Collection[int], now: HostTime) -> bool:
    """Mark these repositories' filters as out of date, and have workers read their configurations again.

    Return whether any of them is known.
    """
    with redis.pipeline() as pipeline:
        for repo_id in repo_ids:
            pipeline.exists(keys.repo(repo_id))
        known = list(compress(repo_ids, pipeline.execute()))
        for repo_id in known:
            pipeline.hset(keys.repo(repo_id), _OUTDATED, "1")
        rounds.bring_forward(pipeline, known, now, min(keys.HOUR, len(known) * SECONDS_A_READ))
        pipeline.execute()
    return bool(known)


def is_outdated(redis: Redis, repo_id: int) -> bool:
    return bool(redis.hget(keys.repo(repo_id), _OUTDATED))
