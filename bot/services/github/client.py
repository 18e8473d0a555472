"""Authenticated calls to GitHub, with each failure raised as one of the bot's own errors."""

import logging
import re
import threading
from collections.abc import Callable, Mapping
from functools import partial

from redis import Redis

from bot.core.model.events import HostTime
from bot.core.text import code
from bot.services.errors import CHECK_URL, Archived, Busy, Halted, ReadOnly, Refused, Unavailable
from bot.services.github import refusals, throttling
from bot.services.github.app.auth import AppCredentials
from bot.services.github.transport import Answer, Transport
from bot.services.http import tls
from bot.settings import Settings
from bot.store.clock import Clock, system_time
from bot.store.health import probes

log = logging.getLogger(__name__)  # not structlog, which would print even with no logging set up, as in `doctor`


class Refusal(Refused):
    """A refusal by GitHub. It keeps the answer, for a caller that tells refusals apart by their text."""

    def __init__(self, message: str, answer: Answer) -> None:
        super().__init__(message, answer.status)
        self.answer = answer


class Client:
    """The process's one client for GitHub. Any thread may use it."""

    def __init__(
        self, settings: Settings, clock: Callable[[], HostTime] = system_time, redis: Redis | None = None
    ) -> None:
        """With no `redis`, as in `runci doctor`, installation tokens are not shared with other processes."""
        self._settings, self._redis, self.base_url = settings, redis, settings.github_url
        self.clock = Clock(clock, redis)
        tls.trust(settings.ca_file)
        self._local = threading.local()  # PyGithub keeps the pending request on its connection
        self.app: AppCredentials | None = None
        if settings.app_id and settings.app_key:
            key = settings.app_key.get_secret_value()
            self.app = AppCredentials(settings.app_id, key, redis, partial(self.call, None), clock)
        self._login = ""
        self.sunset = ""  # the date on which GitHub has said that something that we call will stop working

    def call(
        self,
        installation: int | None,
        method: str,
        path: str,
        params: Mapping[str, str | int] | None = None,
        body: object = None,
        etag: str = "",
        on_answer: Callable[[Answer], None] | None = None,
    ) -> Answer:
        """Make a call as the installation or, with none, as the App itself. A configured token serves for both.

        `on_answer` is given GitHub's answer, whatever its status.
        """
        if method != "GET" and self._is_read_only(path):
            raise ReadOnly
        try:
            answer = self._authorized(installation, method, path, params, body, etag)
            if on_answer:
                on_answer(answer)
            if limit := throttling.limit_in(answer, throttling.kind_of(method, path), self.clock()):
                raise limit
            return _checked(method, answer)
        except (Unavailable, Halted):
            if self._redis:
                probes.request(self._redis, [probes.GITHUB], self.clock.host())
            raise

    def _authorized(
        self,
        installation: int | None,
        method: str,
        path: str,
        params: Mapping[str, str | int] | None,
        body: object,
        etag: str,
    ) -> Answer:
        headers = {"If-None-Match": etag} if etag else {}
        headers["Authorization"] = self._authorization(installation)
        answer = self._send(method, path, params, body, headers)
        if answer.status == 401 and self.app and (installation is not None or self.app.correct_time(answer)):
            headers["Authorization"] = self.app.authorization(installation, rejected=headers["Authorization"])
            answer = self._send(method, path, params, body, headers)
        return answer

    def _is_read_only(self, path: str) -> bool:
        """Whether a write to this path could touch a read-only repository.

        A path that names no repository could touch any, unless it only asks for an installation's token.
        """
        _, kind, *names = path.split("/")
        if kind == "repos":
            return self._settings.is_read_only("/".join(names[:2]))
        return bool(self._settings.read_only) and not path.endswith("/access_tokens")

    def login(self) -> str:
        """Return the account that our comments appear under, which need not be the handle that people mention."""
        if not self._login:
            as_app = self._settings.app_id is not None
            found = self.call(None, "GET", "/app" if as_app else "/user").json
            self._login = f"{found['slug']}[bot]" if as_app else found["login"]
        return self._login

    def pose_as(self, login: str) -> None:
        """Override the bot's login, so that a preview doesn't take the comments of the token's owner for the bot's."""
        self._login = login

    def _authorization(self, installation: int | None) -> str:
        if self._settings.github_token:
            return f"token {self._settings.github_token.get_secret_value()}"
        assert self.app, "the settings demand a token or an App"
        return self.app.authorization(installation)

    def _send(
        self, method: str, path: str, params: Mapping[str, str | int] | None, body: object, headers: dict[str, str]
    ) -> Answer:
        if not hasattr(self._local, "transport"):
            self._local.transport = Transport(self.base_url)
        transport: Transport = self._local.transport
        asked_at = self.clock.host()
        answer = transport.request(method, path, params, body, headers)
        log.debug("GitHub answered %s to %s %s", answer.status, method, path)
        if answer.date:
            self.clock.sync(answer.date, asked_at)
        self.sunset = answer.headers.get("sunset", self.sunset)
        return answer


def _checked(method: str, answer: Answer) -> Answer:
    status, headers = answer.status, answer.headers
    if status < 300 or (method == "GET" and status in (302, 304)):
        return answer
    if status < 400:  # a renamed repository, or a proxy that may or may not have passed the call on
        raise Unavailable(f"GitHub answered with a redirect ({status}); {CHECK_URL}", status)
    message = answer.message
    if status >= 500 or status in (401, 408):  # the credentials may be new, or being replaced
        raise Unavailable(f"GitHub answered {status} {code(message)}".strip(), status)
    if status == 422 and "Could not resolve to a node" in message:  # a new pull request hasn't replicated yet
        raise Busy(f"GitHub answered {status} {code(message)}", status)
    if status == 403 and re.search(r"installation .*suspended", message, re.I):
        raise Halted("the App's installation is suspended")
    if status == 403 and "was archived" in message:
        raise Archived
    if needed := headers.get("x-accepted-github-permissions") if "not accessible" in message else "":
        message += f" (needs {needed})"
    raise Refusal(refusals.explained(status, message), answer)
