"""The owners that the App can't serve, because its installation there is suspended or gone."""

from dataclasses import dataclass, field

from redis import Redis

from bot.core.model.events import Repo
from bot.store import formats, keys

_FIELD = "installations"


@dataclass(frozen=True)
class Halts:
    suspended: tuple[str, ...] = ()  # owners, in lower case
    uninstalled: dict[str, float] = field(default_factory=dict)  # each owner of a known repository, and since when
    is_installed_nowhere: bool = False

    def of(self, repo: Repo) -> str:
        """Return "suspended", "uninstalled" or, if the App can work in the repository, nothing."""
        owner = repo.owner.lower()
        return "suspended" if owner in self.suspended else "uninstalled" if owner in self.uninstalled else ""


def read(redis: Redis) -> Halts:
    return formats.load_if_readable(Halts, redis.hget(keys.PROBLEMS, _FIELD)) or Halts()


def write(redis: Redis, halts: Halts) -> None:
    if halts == Halts():
        redis.hdel(keys.PROBLEMS, _FIELD)
    elif halts != read(redis):
        redis.hset(keys.PROBLEMS, _FIELD, formats.dump(halts))
