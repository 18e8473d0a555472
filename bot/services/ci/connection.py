"""HTTP to one of the operator's CI servers, with its credentials and deadlines, and without following redirects."""

import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import requests
from pydantic import ValidationError

from bot.core.model.jobs import Target
from bot.core.text import code
from bot.services.ci import log_download
from bot.services.ci.driver import Context
from bot.services.ci.server_errors import error_for
from bot.services.errors import ReadOnly, Refused, Unavailable
from bot.services.http import tls
from bot.services.http.deadline import is_timeout, with_deadlines
from bot.settings import Server, is_among
from bot.store.formats import codec
from bot.store.health import probes
from bot.store.limits.circuit_breaker import CircuitBreaker

T = TypeVar("T")

CONNECT_SECONDS = 2
READ_SECONDS = 3  # for the whole answer; short, since a command's other jobs wait for this read
WRITE_SECONDS = 10
_REJECTIONS = (203, 401, 403)  # the first is Azure's, with its sign-in page

_sessions = threading.local()
log = logging.getLogger(__name__)  # not structlog, which would print even with no logging set up, as in `doctor`


def _refuse() -> None:
    raise ReadOnly


@dataclass(frozen=True)
class Connection:
    """A connection to one CI server.

    `runci doctor` and the probes set only the first three fields, since they have no visit and may have no Redis.
    """

    system: str  # the CI system's display name
    name: str
    server: Server
    breaker: CircuitBreaker | None = None
    before_write: Callable[[], None] = _refuse  # raises if the write may not be made
    read_seconds: float = READ_SECONDS
    before_call: Callable[[], None] | None = None  # raises `NotNow` if the server's rate limit leaves no room
    after_call: Callable[[requests.Response], None] | None = None  # raises `NotNow` if the server answered 429
    on_failure: Callable[[], None] | None = None  # the server may be down, or have stopped accepting the bot

    @property
    def display_name(self) -> str:
        return f"the {self.system} server {code(self.name)}"

    def get(self, path: str, shape: type[T], **params: str | int) -> T | None:
        """Return the JSON at a path under the server's URL; None for a 404, or an answer with no content."""
        answer = self.request("GET", path, params=params)
        if answer.status_code in (204, 404):
            return None
        if answer.status_code != 200:
            raise self.failure(answer)
        return self.parsed(answer, shape)

    def parsed(self, answer: requests.Response, shape: type[T]) -> T:
        try:
            return cast(T, codec(shape).validate_json(answer.content))
        except ValidationError:
            raise Unavailable(f"{self.display_name} answered in a form that I don't know") from None

    def log(self, path: str, **options: Any) -> Iterator[bytes]:
        """Stream a log. This bypasses the circuit breaker, since a slow download doesn't mean that the server hangs."""
        streaming = replace(self, breaker=None, read_seconds=log_download.DEADLINE_SECONDS)
        answer = streaming.request("GET", path, stream=True, **options)
        if answer.status_code == 416:  # the answer to a range request for an empty log
            answer.close()
            return iter(())
        return log_download.chunks(answer)

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        """Send a request, and return the answer whatever its status. `options` go to `requests`, as `json` does."""
        down = f"{self.display_name} is down or doesn't answer"
        # The breaker holds back only reads: a write that it refused would look like one with an unclear outcome.
        if method == "GET" and self.breaker and not self.breaker.admits():
            raise Unavailable(down)
        if self.before_call:
            self.before_call()
        if method != "GET":
            self.before_write()
        if not hasattr(_sessions, "session"):
            _sessions.session = with_deadlines(requests.Session())
        session: requests.Session = _sessions.session
        session.cookies.clear()  # servers on one host would otherwise share a login
        timeout = CONNECT_SECONDS, self.read_seconds if method == "GET" else WRITE_SECONDS
        try:
            answer = session.request(
                method, f"{self.server.url}/{path}", auth=self._sign, timeout=timeout, allow_redirects=False, **options
            )
        except requests.RequestException as error:
            if self.breaker and is_timeout(error):
                self.breaker.hung()
            if self.on_failure:
                self.on_failure()
            raise Unavailable(
                f"{self.display_name} {why}" if (why := tls.certificate_problem(error)) else down
            ) from None
        log.debug("%s answered %s to %s %s", self.display_name, answer.status_code, method, path.partition("?")[0])
        if self.breaker:
            self.breaker.answered()
        if self.on_failure and (answer.status_code >= 500 or answer.status_code in _REJECTIONS):
            self.on_failure()
        if self.after_call:
            self.after_call(answer)
        return answer

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Add the credentials. This is passed as `auth`, since `requests` lets a .netrc file replace a plain header."""
        request.headers["Authorization"] = self.server.authorization
        return request

    def failure(self, answer: requests.Response) -> Refused | Unavailable:
        return error_for(self.display_name, answer)


def connect(context: Context, target: Target) -> Connection:
    """Return a connection to the target's server. Raise `Refused` unless the operator lets this repository use it."""
    traits, name, api = target.traits, target.server, context.api
    server = context.settings.servers(traits.server_kind).get(name)
    if server is None or not is_among(api.repo.name, server.repos):
        missing = f"whoever runs this bot has set up no {traits.name} server {code(name)} for this repository"
        raise Refused(f"{missing}; ask them to, or correct the job's `server`")
    service = probes.server(traits.server_kind, name)
    breaker = CircuitBreaker(api.redis, service, context.visit_id, context.now)
    return Connection(
        traits.name,
        name,
        server,
        breaker,
        api.guard.check,
        on_failure=lambda: probes.request(api.redis, [service], api.now.host()),
    )
