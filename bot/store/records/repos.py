"""What is kept of a repository itself: its name and installation, its mode, and the configuration last in force."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.store import formats, keys
from bot.store.clock import Clock
from bot.store.health.deployment import read_repos

READ_AT_SECONDS = 300  # an unchanged configuration's time of reading is stored no more often


@dataclass(frozen=True)
class EffectiveConfig:
    """A repository's effective configuration, stored for its page since the web process never calls GitHub."""

    values: dict[str, str] = field(default_factory=dict)  # each top-level key's value, as YAML
    sources: dict[str, str] = field(default_factory=dict)  # the file that sets each key, if any does
    mistakes: tuple[str, ...] = ()  # with any, the values are the last valid ones


@dataclass(frozen=True)
class ValidConfig:
    """The repository's file and its owner's defaults, in base64, as they were when they last had no mistake."""

    own: str = ""
    inherited: str = ""
    missing_at: float = 0  # when GitHub first gave 404 for the repository's file and its folder
    review_seen_at: float = 0  # when `allow.review` was first seen to be on; 0 while it is off


def update(redis: Redis, repo: Repo) -> None:
    redis.hset(keys.repo(repo.id), "repo", formats.dump(repo))


def learn(redis: Redis, repo: Repo, since: HostTime, clock: Clock) -> None:
    """Add a repository that has sent no webhook yet. `since` is a time from which it has surely been ours to serve."""
    with redis.pipeline() as pipeline:
        pipeline.hsetnx(keys.repo(repo.id), "repo", formats.dump(repo))
        pipeline.hsetnx(keys.repo(repo.id), "first_seen", since)
        pipeline.hsetnx(keys.repo(repo.id), "offset", clock.offset)
        pipeline.execute()
    renew(redis, [repo.id], clock.host())


def backdate(redis: Redis, repo_id: int, since: HostTime) -> None:
    """Move a known repository's `first_seen` back to `since`, unless it is or was read-only."""
    first_seen, read_only, live_since = redis.hmget(keys.repo(repo_id), ["first_seen", "read_only", "live_since"])
    if since < float(first_seen or 0) and not (read_only or live_since):
        redis.hset(keys.repo(repo_id), "first_seen", since)


def renew(redis: Redis, repo_ids: Iterable[int], now: HostTime) -> None:
    """Keep these repositories known, without counting that as a recent event."""
    with redis.pipeline(transaction=False) as pipeline:
        for repo_id in repo_ids:
            pipeline.expire(keys.repo(repo_id), keys.REPO_SECONDS)
            pipeline.zadd(keys.REPOS, {str(repo_id): now - keys.REPO_SECONDS / 2}, gt=True)
        pipeline.execute()


def of_owner(redis: Redis, owner: str) -> list[Repo]:
    return [repo for repo in read_repos(redis) if repo.owner.casefold() == owner.casefold()]


def resume(redis: Redis, repos: Iterable[Repo], now: HostTime) -> None:
    """Update the name and installation of each known repository among these, and make all its work due."""
    for repo in (repo for repo in repos if redis.exists(keys.repo(repo.id))):
        update(redis, repo)
        waiting = [subject for subject, _ in redis.zscan_iter(keys.DUE, f"{repo.id}-*", count=1000)]
        redis.zadd(keys.DUE, dict.fromkeys([*waiting, str(keys.Subject(repo.id, 0))], now), lt=True)


def reinstalled(redis: Redis, owner: str, installation: int, now: HostTime) -> bool:
    known = of_owner(redis, owner)
    resume(redis, (replace(repo, installation=installation) for repo in known), now)
    return bool(known)


def note_archived(redis: Redis, repo: Repo) -> bool:
    """Mark the repository as archived. Return True only the first time, so that the warning is logged once."""
    update(redis, replace(repo, archived=True))
    return bool(redis.set(keys.lock(f"archived {repo.id}"), 1, nx=True, ex=keys.REPO_SECONDS))


def note_access(redis: Redis, repo_id: int) -> None:
    redis.hdel(keys.repo(repo_id), "refused", "forbidden_since")


def note_refusal(redis: Redis, repo_id: int, status: int, now: float) -> None:
    """Store that GitHub has refused the repository's latest poll. Only a change waits for the disk."""
    redis.hsetnx(keys.repo(repo_id), "refused", 1)
    if status == 403:
        redis.hsetnx(keys.repo(repo_id), "forbidden_since", now)
    else:  # as for a repository that was deleted, or removed from the installation
        redis.hdel(keys.repo(repo_id), "forbidden_since")


def forbidden_since(redis: Redis, known: Sequence[Repo]) -> dict[str, float]:
    """Return since when GitHub has answered 403 to each repository's polls, by the names of those where it does."""
    with redis.pipeline(transaction=False) as pipeline:
        for repo in known:
            pipeline.hget(keys.repo(repo.id), "forbidden_since")
        return {repo.name: float(since) for repo, since in zip(known, pipeline.execute(), strict=True) if since}


def is_refused(redis: Redis, repo_id: int) -> bool:
    return redis.hexists(keys.repo(repo_id), "refused")


def note_offset(redis: Redis, repo_id: int, offset: float) -> None:
    """Store the clock's offset, so that `first_seen` and `live_since` stay right if the host's clock steps later."""
    redis.hset(keys.repo(repo_id), "offset", offset)


def effective_config(redis: Redis, repo_id: int) -> EffectiveConfig | None:
    return formats.load_if_readable(EffectiveConfig, redis.hget(keys.repo(repo_id), "config"))


def config_read_at(redis: Redis, repo_id: int) -> float:
    """Return when the configuration was last read, to within READ_AT_SECONDS; 0 if that isn't known."""
    return float(redis.hget(keys.repo(repo_id), "config_read_at") or 0)


def save_effective_config(redis: Redis, repo_id: int, config: EffectiveConfig, now: float) -> bool:
    """Store the configuration that has just been read, and return whether it has changed."""
    stored, (old, read_at) = formats.dump(config), redis.hmget(keys.repo(repo_id), ["config", "config_read_at"])
    if old != stored or abs(now - float(read_at or 0)) >= READ_AT_SECONDS:  # each write waits for the disk
        redis.hset(keys.repo(repo_id), mapping={"config": stored, "config_read_at": now})
    return old != stored


def valid_config(redis: Redis, repo_id: int) -> ValidConfig:
    return formats.load_if_readable(ValidConfig, redis.hget(keys.repo(repo_id), "valid_config")) or ValidConfig()


def save_valid_config(redis: Redis, repo_id: int, config: ValidConfig) -> None:
    redis.hset(keys.repo(repo_id), "valid_config", formats.dump(config))


def with_mistakes(redis: Redis, known: Sequence[Repo]) -> list[Repo]:
    with redis.pipeline(transaction=False) as pipeline:
        for repo in known:
            pipeline.hget(keys.repo(repo.id), "config")
        configs = [formats.load_if_readable(EffectiveConfig, stored) for stored in pipeline.execute()]
    return [repo for repo, config in zip(known, configs, strict=True) if config and config.mistakes]
