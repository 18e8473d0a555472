"""Each pull request's page, and the repository's list of those where something runs or awaits approval."""

import zlib
from collections.abc import Sequence

from redis import Redis

from bot.core.model.audit import Entry
from bot.core.pages.snapshot import BusyPull, Snapshot
from bot.store import formats, keys
from bot.store.keys import Subject
from bot.store.pages import pull_timeline


def read(redis: Redis, subject: Subject) -> Snapshot | None:
    stored = redis.get(keys.snapshot(subject))
    return formats.load_if_readable(Snapshot, zlib.decompress(stored)) if isinstance(stored, bytes) else None


def write(
    redis: Redis, subject: Subject, snapshot: Snapshot | None, line: BusyPull | None, entries: Sequence[Entry]
) -> None:
    """Store the pull request's line, its new timeline entries and, if it has changed, its snapshot."""
    busy, field, stored_line = keys.busy_pulls(subject.repo_id), str(subject.number), line and formats.dump(line)
    if not (snapshot or entries) and redis.hget(busy, field) == stored_line:  # each write waits for the disk
        return
    with redis.pipeline() as pipeline:
        if snapshot:
            pipeline.set(keys.snapshot(subject), zlib.compress(formats.dump(snapshot)), ex=keys.STATE_SECONDS)
        if stored_line:
            pipeline.hset(busy, field, stored_line)
            pipeline.expire(busy, keys.STATE_SECONDS)
        else:
            pipeline.hdel(busy, field)
        for entry in entries:
            pull_timeline.add(pipeline, subject.repo_id, entry)
        pipeline.execute()


def busy(redis: Redis, repo_id: int) -> list[BusyPull]:
    return formats.load_many(BusyPull, redis.hvals(keys.busy_pulls(repo_id)))
