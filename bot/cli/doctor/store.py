"""Check Redis, and run the health checks on what it stores."""

from contextlib import suppress
from dataclasses import replace

from redis import Redis, RedisError, ResponseError

from bot.cli.redis_client import redis_url_for
from bot.services.checkup import Checkup, Checkups, fail, ok, warn
from bot.services.health import OWN_CHECKS, SERVICE_CHECKS, Snapshot, calls_left, read_snapshot
from bot.settings import Settings
from bot.store import clock
from bot.store.redis import troubleshooting
from bot.store.redis.connect import for_web
from bot.store.redis.private_server import PrivateServerError

OLDEST_VERSION = (6, 2)
_UPGRADE = "Use Redis 6.2 or newer, or Valkey."


def check_redis(settings: Settings) -> Checkups:
    # Never print Redis's error text: a server that doesn't know a command echoes its arguments, password and all.
    try:
        with for_web(redis_url_for(settings)) as redis:
            seen = read_snapshot(redis, settings, clock.system_time())
            yield _version(redis)
            yield _durability(redis)
            yield from _own_checks(seen, settings)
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


def _own_checks(seen: Snapshot, settings: Settings) -> Checkups:
    # Fail on an evicting policy even with no maxmemory, since setting one later would start evictions.
    eviction = replace(seen.health.eviction, limited=True)
    write_problem = seen.health.write_problem or troubleshooting.private_problem(settings)
    seen = replace(seen, health=replace(seen.health, eviction=eviction, write_problem=write_problem))
    if eviction.policy and not eviction.problem:
        yield ok("Redis evicts nothing")
    if seen.health.workers:
        yield ok(f"Live workers: {seen.health.workers}")
    if not seen.health.dead:
        yield ok("Nothing is set aside")
    for check in OWN_CHECKS.values():
        yield from check(seen)


def check_findings(settings: Settings) -> Checkups:
    """Yield what the workers have found. Their settings and their network may differ from this command's."""
    # Ignore Redis errors here, since the report's Redis section shows them.
    with (
        suppress(PrivateServerError, RedisError, OSError, ValueError, TypeError),
        for_web(redis_url_for(settings)) as redis,
    ):
        seen = read_snapshot(redis, settings, clock.system_time())
        yield from (ok(f"GitHub's quota for {usage.whose}: {calls_left(usage)}") for usage in seen.quotas)
        for check in SERVICE_CHECKS.values():
            yield from check(seen)
