"""What GitHub last said of who may see a repository, and the webhooks that have outdated it since."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from redis import Redis
from redis.lock import Lock

from bot.core.model.events import HostTime
from bot.store import formats, keys

FRESH_SECONDS = 240  # leaves time for the check and the page within the promised five minutes
RETRY_SECONDS = 30  # after a check that failed
LAG_SECONDS = 30  # for how long after its webhook GitHub's API may still answer as it did before a change
LOCK_SECONDS, LOCK_WAIT_SECONDS = 60, 3
VISIBILITY = ""  # the question about the repository itself; any other is about one user


@dataclass(frozen=True)
class Finding:
    """GitHub's answer about a repository's visibility, or about one user's access. The default admits nobody."""

    can_read: bool = False  # anyone can, or the user can
    name: str = ""  # the repository's name today; empty if it is gone, or no longer ours to serve
    is_private: bool = False
    etag: str = ""


@dataclass(frozen=True)
class Change:
    """A webhook that may have changed who can see a repository."""

    id: str = ""
    at: float = 0

    def is_recent(self, now: HostTime) -> bool:
        return 0 <= now - self.at < LAG_SECONDS

    def generation(self, now: HostTime) -> str:
        """Return a value that differs after each change, and again once GitHub's API has surely caught up with it."""
        return f"{self.id} {self.is_recent(now)}"


@dataclass(frozen=True)
class Check:
    finding: Finding = Finding()
    generation: str = ""  # of the repository's `Change`, when the check began
    began_at: float = 0
    has_failed: bool = False  # then `finding` is an earlier check's, and admits nobody

    def is_fresh(self, generation: str, now: HostTime) -> bool:
        seconds = RETRY_SECONDS if self.has_failed else FRESH_SECONDS
        return self.generation == generation and 0 <= now - self.began_at < seconds


def read(redis: Redis, repo_id: int, question: str) -> Check:
    return formats.load_if_readable(Check, redis.get(keys.access(repo_id, question))) or Check()


def save(redis: Redis, repo_id: int, question: str, check: Check) -> None:
    # An old check has an ETag, and lets an outage answer "try again" for a repository that was public.
    seconds = keys.REPO_SECONDS if question == VISIBILITY else keys.HOUR
    redis.set(keys.access(repo_id, question), formats.dump(check), ex=seconds)


def lock(redis: Redis, repo_id: int, question: str) -> Lock:
    """Return the lock for asking one question. Unlike `one_at_a_time`, it is never passed by waiting."""
    key = keys.access(repo_id, f"lock {question}")
    return Lock(redis, key, LOCK_SECONDS, sleep=0.02, blocking_timeout=LOCK_WAIT_SECONDS)


def last_change(redis: Redis, repo_id: int) -> Change:
    return formats.load_if_readable(Change, redis.get(keys.access(repo_id, "change"))) or Change()


def last_closing(redis: Redis, repo_id: int) -> Change:
    return formats.load_if_readable(Change, redis.get(keys.access(repo_id, "closing"))) or Change()


def outdate(redis: Redis, repo_ids: Iterable[int], closes: bool, now: HostTime) -> bool:
    """Outdate every check of these repositories, even one in flight. Return whether any of them is known."""
    known = [repo_id for repo_id in repo_ids if redis.exists(keys.repo(repo_id))]
    change = formats.dump(Change(secrets.token_hex(8), now))
    with redis.pipeline(transaction=False) as pipeline:
        for repo_id in known:
            if closes:
                pipeline.set(keys.access(repo_id, "closing"), change, ex=keys.HOUR)
                pipeline.delete(keys.access(repo_id, VISIBILITY))
            pipeline.set(keys.access(repo_id, "change"), change, ex=keys.HOUR)
        pipeline.execute()
    return bool(known)


def slowest_seconds(redis: Redis) -> float | None:
    """Return how long the slowest recent check took; None if there has been none."""
    seconds = redis.get(keys.access(0, "slowest"))
    return float(seconds) if seconds else None


def note_seconds(redis: Redis, seconds: float) -> None:
    if seconds >= (slowest_seconds(redis) or 0):
        redis.set(keys.access(0, "slowest"), seconds, ex=keys.HOUR)
