"""Who may see a repository's pages."""

from collections.abc import Callable
from dataclasses import dataclass

from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.settings import Settings
from bot.store.records.deployment import read_repos
from bot.web.admin import require_token
from bot.web.dashboard import find_repo


@dataclass(frozen=True)
class Viewer:
    repo: Repo
    is_operator: bool = False
    is_private: bool = False  # the repository is known not to be public
    login: str = ""  # empty unless the viewer has signed in


class Access:
    def __init__(self, settings: Settings, redis: Redis, clock: Callable[[], HostTime]) -> None:
        self._settings, self._redis, self._clock = settings, redis, clock

    def viewer(self, name: str) -> Viewer:
        """Return who is asking for this repository's page, or abort if they may not see it."""
        require_token(self._settings)
        return Viewer(find_repo(read_repos(self._redis), name), is_operator=True)
