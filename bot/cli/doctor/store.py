"""Check Redis, and what it stores about the workers and GitHub's rate limits."""

from dataclasses import replace

from redis import Redis, RedisError, ResponseError

from bot.cli.redis_client import redis_url_for
from bot.core.text import duration
from bot.services.checkup import Checkup, Checkups, fail, ok, warn
from bot.settings import Settings
from bot.store import clock
from bot.store.records.deployment import LATE_SECONDS, Health, read_health, read_quotas
from bot.store.redis import troubleshooting
from bot.store.redis.connect import for_web
from bot.store.redis.eviction import Eviction
from bot.store.redis.private_server import PrivateServerError

OLDEST_VERSION = (6, 2)
_UPGRADE = "Use Redis 6.2 or newer, or Valkey."


def check_redis(settings: Settings) -> Checkups:
    # Never print Redis's error text: a server that doesn't know a command echoes its arguments, password and all.
    try:
        with for_web(redis_url_for(settings)) as redis:
            health = read_health(redis, clock.system_time())
            yield _version(redis)
            yield _durability(redis)
            yield from _eviction(health.eviction)
            if problem := health.write_problem or troubleshooting.private_problem(settings):
                yield fail(problem.cause, problem.fix)  # workers can't send heartbeats until this is fixed
            else:
                yield _workers(health)
            yield _set_aside(health)
            yield from _quotas(redis)
    except PrivateServerError as error:
        yield fail("The private Redis can't be found", str(error))
    except (RedisError, OSError, ValueError, TypeError) as error:  # the last two for a bad option in the URL
        yield _failure(troubleshooting.explain(error, settings), settings)


def _failure(problem: troubleshooting.RedisProblem, settings: Settings) -> Checkup:
    if problem is troubleshooting.REFUSES:
        return fail(problem.cause, f"{problem.fix} {_UPGRADE}")
    if problem is not troubleshooting.UNREACHABLE:
        return fail(problem.cause, problem.fix)
    if settings.redis_url:
        return fail("Redis doesn't answer, so the workers are unknown", problem.fix)
    return fail(f"No Redis runs in {settings.data_dir}", "Start `runci serve` in this folder, or set REDIS_URL.")


def _version(redis: Redis) -> Checkup:
    try:
        version = str(redis.info("server")["redis_version"])
        numbers = tuple(map(int, version.split(".")[:2]))
    except (ResponseError, KeyError, ValueError):
        return warn("Redis answers, but doesn't tell its version", _UPGRADE)
    return ok(f"Redis {version} answers") if numbers >= OLDEST_VERSION else fail(f"Redis {version} is old", _UPGRADE)


def _durability(redis: Redis) -> Checkup:
    try:
        log, snapshots = (redis.config_get(name)[name] for name in ("appendonly", "save"))
    except (ResponseError, KeyError):
        fix = "In its provider's console, see that persistence is on and the eviction policy is noeviction."
        return warn("Redis refuses CONFIG, as managed ones do", fix)
    fix = "Set `appendonly yes` in its configuration."
    if log == "yes":
        return ok("Redis keeps an append-only file")
    if snapshots:
        return warn("Redis keeps only snapshots, so a crash loses the latest commands", fix)
    return fail("Redis keeps nothing on disk", fix)


def _eviction(eviction: Eviction) -> Checkups:
    # Fail on an evicting policy even with no maxmemory, since setting one later would start evictions.
    if problem := replace(eviction, limited=True).problem:
        yield fail(problem.cause, problem.fix)
    elif eviction.policy:
        yield ok("Redis evicts nothing")


def _workers(health: Health) -> Checkup:
    if not health.workers:
        fix = "Start `runci serve`, or `runci worker` with the same REDIS_URL. If one runs, it is stuck: see its log."
        return fail("No worker is alive", fix)
    if health.oldest_seconds > LATE_SECONDS:
        fix = "Raise RUNCI_WORKERS, or start another `runci worker`."
        return warn(f"Work has waited {health.oldest_seconds:.0f} s for a worker", fix)
    return ok(f"Live workers: {health.workers}")


def _set_aside(health: Health) -> Checkup:
    if health.dead:
        fix = "`runci dead` says why. Mend that, then run `runci dead retry --all`."
        return warn(f"Set aside after failing again and again: {health.dead}", fix)
    return ok("Nothing is set aside")


def _quotas(redis: Redis) -> Checkups:
    now = clock.github_time(redis, clock.system_time())
    for usage in read_quotas(redis, now):
        whose = usage.owner or "the token"
        poll_less = "If this recurs, raise RUNCI_POLL_SECONDS, and keep RUNCI_WRITE_LIMITS on."
        waits = f", and replies, statuses or labels wait up to {duration(usage.write_wait)}" if usage.write_wait else ""
        warnings = {
            "throttled": warn(f"GitHub is throttling {whose}", poll_less),
            "low quota": warn(f"Quota is running out for {whose}: {usage.quota.remaining} calls are left", poll_less),
            "writes spent": warn(
                f"GitHub's writes for this hour are nearly spent for {whose}: {usage.writes_left} are left{waits}",
                "If this recurs, turn off greeting or labels.status in the busiest repository.",
            ),
            "all writes count": warn(
                f"GitHub refused a write other than a new comment, so every write counts towards its limit for {whose}",
                f"None is needed: this ends in {duration(usage.counts_all_until - now)}. Until then, labels may lag.",
            ),
        }
        yield ok(f"GitHub's quota for {whose}: {usage.quota.remaining:,} of {usage.quota.limit:,} calls are left")
        yield from (warnings[kind] for kind in usage.troubles(now))
