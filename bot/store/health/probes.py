"""Which services a worker should probe, and which have failed their probes. A healthy service has no record."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from redis import Redis, RedisError

from bot.core.model.events import HostTime
from bot.store import formats, keys
from bot.store.keys import Subject

SUBJECT = Subject(0, 1)  # like the App, it has a lease and no inbox
GITHUB, WEBHOOK = "github", "webhook"  # any other service is a CI server, named by `server`
DELAY_SECONDS = 15

_PREFIX = "probe "


@dataclass(frozen=True)
class ProbeFailure:
    system: str  # GITHUB, or a kind of CI server
    name: str  # of the server; for GitHub, "App" or "token"
    status: int  # of the answer; 0 if there was none
    detail: str  # never text from the answer, which could repeat a credential


@dataclass(frozen=True)
class Probed:
    failure: ProbeFailure | None = None
    is_changing: bool = False  # the last probe disagreed with `failure`

    def after(self, found: ProbeFailure | None) -> "Probed":
        """Return the record after a probe. It takes two in a row to turn a service from up to down, or back."""
        if self.is_changing or (found is None) == (self.failure is None):
            return Probed(found)
        return Probed(self.failure, is_changing=True)


def server(kind: str, name: str) -> str:
    return f"{kind}:{name}"


def request(redis: Redis, services: Iterable[str], now: HostTime) -> None:
    """Have these services probed soon. Asking again meanwhile changes nothing, so it doesn't wait for the disk."""
    # A failed call asks for this, and its own error must reach its caller.
    with suppress(RedisError), redis.pipeline() as pipeline:
        for service in services:
            pipeline.hsetnx(keys.PROBLEMS, _PREFIX + service, formats.dump(Probed()))
        pipeline.zadd(keys.DUE, {str(SUBJECT): now + DELAY_SECONDS}, lt=True)
        pipeline.execute()


def read(redis: Redis) -> dict[str, Probed]:
    return {
        name.decode().removeprefix(_PREFIX): formats.load_if_readable(Probed, stored) or Probed()
        for name, stored in redis.hscan_iter(keys.PROBLEMS, f"{_PREFIX}*")
    }


def write(redis: Redis, service: str, probed: Probed) -> None:
    if probed == Probed():
        redis.hdel(keys.PROBLEMS, _PREFIX + service)
    else:
        redis.hset(keys.PROBLEMS, _PREFIX + service, formats.dump(probed))
