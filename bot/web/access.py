"""Who may see a repository's pages. Whatever is in doubt stays closed."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import structlog
from flask import request
from redis import Redis, RedisError
from werkzeug.exceptions import NotFound, ServiceUnavailable

from bot.core.model.events import HostTime, Repo
from bot.services.errors import ServiceError
from bot.services.github.client import Client
from bot.services.github.visibility import Account, Visibility
from bot.settings import Settings
from bot.store.cache import access_checks
from bot.store.cache.access_checks import RETRY_SECONDS, VISIBILITY, Check, Finding
from bot.store.health.deployment import read_repos
from bot.web.admin_token import is_token, require_token
from bot.web.cookies import Cookies
from bot.web.sign_in import SESSION

UNCONFIRMED = "GitHub can't be asked just now who may see this repository, so its pages are closed. Try again shortly."
USUAL_CHECK_SECONDS, LONGEST_DELAY_SECONDS = 0.5, 1

log = structlog.get_logger()


@dataclass(frozen=True)
class Viewer:
    repo: Repo
    is_operator: bool = False
    is_private: bool = False  # the repository is known not to be public
    login: str = ""  # empty unless the viewer has signed in


class NotShown(NotFound):
    """The answer for an unknown repository, and for one that the viewer may not see."""

    def __init__(self, user: Account | None) -> None:
        super().__init__("This bot knows no such repository, or you may not see it.")
        self.login = user.login if user else ""


class Access:
    def __init__(self, settings: Settings, redis: Redis, clock: Callable[[], HostTime]) -> None:
        self._settings, self._redis, self._clock = settings, redis, clock
        self._cookies = Cookies(settings, redis, clock)
        self._github = Visibility(Client(settings, clock, redis), redis)

    def viewer(self, name: str) -> Viewer:
        """Return who is asking for this repository's page, or abort if they may not see it."""
        if not self._settings.public_url:
            require_token(self._settings)
        began, user = time.monotonic(), self._cookies.read(SESSION)
        # There are two if a name has passed to another repository, and the webhook about it was lost.
        named = [repo for repo in read_repos(self._redis) if repo.name.casefold() == name.casefold()]
        if is_token(self._settings, request.authorization):
            if not named:
                raise NotShown(user)
            return self._operator(named[0], user)
        for repo in named if self._settings.serves(name) else []:
            with suppress(RedisError):  # only a known name needs a write, so the error would give it away
                if viewer := self._admit(repo, user, began):
                    return viewer
        self._delay(began)
        raise NotShown(user)

    def _operator(self, repo: Repo, user: Account | None) -> Viewer:
        check, now = access_checks.read(self._redis, repo.id, VISIBILITY), self._clock()
        generation = access_checks.last_change(self._redis, repo.id).generation(now)
        is_known = check.is_fresh(generation, now) and not check.has_failed
        return Viewer(repo, True, is_known and check.finding.is_private, user.login if user else "")

    def _admit(self, repo: Repo, user: Account | None, began: float) -> Viewer | None:
        change, now = access_checks.last_change(self._redis, repo.id), self._clock()
        if access_checks.last_closing(self._redis, repo.id).is_recent(now):
            return None
        generation = change.generation(now)
        visibility = self._check(repo, VISIBILITY, generation, partial(self._github.of_repo, repo), began)
        if visibility.finding.name.casefold() != repo.name.casefold():
            return None
        deciding = visibility
        if not visibility.finding.can_read:
            if user is None:
                return None
            ask = partial(self._ask_about_user, repo, user, visibility.finding)
            deciding = self._check(repo, f"{user.id} {user.login}", generation, ask, began)
        latest = access_checks.last_change(self._redis, repo.id)
        is_outdated = latest.id not in ("", change.id)  # a webhook came while GitHub was asked
        if is_outdated or not deciding.finding.can_read:
            return None
        if visibility.has_failed or deciding.has_failed:  # this viewer was last admitted, so it tells them nothing new
            raise ServiceUnavailable(UNCONFIRMED, retry_after=RETRY_SECONDS)
        is_private = visibility.finding.is_private and deciding.finding.is_private and not change.is_recent(now)
        return Viewer(repo, is_private=is_private, login=user.login if user else "")

    def _ask_about_user(self, repo: Repo, user: Account, visibility: Finding, last: Finding) -> Finding:
        """Ask about the repository again afterwards. If it has turned public, anyone can read it, but not its logs."""
        found = self._github.of_user(repo, user, last)
        is_private = found.can_read and visibility.is_private and self._github.of_repo(repo, visibility).is_private
        return replace(found, is_private=is_private)

    def _check(
        self, repo: Repo, question: str, generation: str, ask: Callable[[Finding], Finding], began: float
    ) -> Check:
        """Return a fresh check, asking GitHub if there is none. Other requests wait for that answer."""
        last = access_checks.read(self._redis, repo.id, question)
        if last.is_fresh(generation, self._clock()):
            return last
        lock = access_checks.lock(self._redis, repo.id, question)
        if not lock.acquire():
            return _failed(last, generation, self._clock())
        try:
            last, now = access_checks.read(self._redis, repo.id, question), self._clock()
            if last.is_fresh(generation, now):
                return last
            try:
                check = Check(ask(last.finding), generation, now)
            except ServiceError as error:
                log.warning("can't check who may see the pages", repo=repo.name, error=str(error))
                check = _failed(last, generation, self._clock())
            access_checks.save(self._redis, repo.id, question, check)
            access_checks.note_seconds(self._redis, time.monotonic() - began)
            return check
        finally:
            with suppress(RedisError):
                lock.release()

    def _delay(self, began: float) -> None:
        """Refuse as slowly as a check runs, or the wait for GitHub would tell a private name from an unknown one."""
        slowest = access_checks.slowest_seconds(self._redis) or USUAL_CHECK_SECONDS
        seconds = min(2 ** math.ceil(math.log2(slowest)), LONGEST_DELAY_SECONDS)  # rounded, so that it seldom changes
        time.sleep(max(0, began + seconds - time.monotonic()))


def _failed(last: Check, generation: str, now: HostTime) -> Check:
    return Check(last.finding, generation, now, has_failed=True)
