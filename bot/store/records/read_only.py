"""Which repositories are read-only, and since when each of the others has been live."""

from dataclasses import replace

from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.settings import Settings
from bot.store import keys
from bot.store.health.deployment import read_repos
from bot.store.queue.lease import KnownRepo


def applies(settings: Settings, repo: Repo, read_only_as: str) -> bool:
    """Whether RUNCI_READ_ONLY matches the repository's name or its earlier one. A rename must not make it live."""
    return settings.is_read_only(repo.name) or settings.is_read_only(read_only_as)


def last_name(redis: Redis, repo_id: int) -> str:
    """Return the name under which the repository is known to be read-only; empty if it is live."""
    name = redis.hget(keys.repo(repo_id), "read_only")
    return name.decode() if isinstance(name, bytes) else ""


def sync(redis: Redis, settings: Settings, known: KnownRepo, started_at: HostTime) -> KnownRepo:
    """Record a change of mode, as of this process's start, since the setting changes only with a restart."""
    repo, key = known.repo, keys.repo(known.repo.id)
    if settings.is_read_only(known.read_only_as):
        return known
    if settings.is_read_only(repo.name):
        redis.hset(key, "read_only", repo.name)
        return replace(known, read_only_as=repo.name)
    if not known.read_only_as:
        return known
    # A repository that goes live counts as new to the bot, so that nothing from before is greeted or caught up on.
    redis.hset(key, mapping={"read_only": "", "live_since": started_at, "first_seen": started_at, "offset": ""})
    return KnownRepo(repo, first_seen=started_at, live_since=started_at)


def sync_all(redis: Redis, settings: Settings, started_at: HostTime) -> None:
    """Record every repository that has gone live. Call this when a process starts.

    If it were left to the first visit, another restart before that visit would move `live_since`.
    """
    for repo in read_repos(redis):
        if name := last_name(redis, repo.id):
            sync(redis, settings, KnownRepo(repo, started_at, name), started_at)
