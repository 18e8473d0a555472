"""HTTP to GitHub through PyGithub, with its retries, sleeps and hidden requests turned off."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import requests
from github import Github
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass, Requester

from bot.services.errors import CHECK_URL, Unavailable
from bot.services.http import tls
from bot.services.http.deadline import is_timeout, with_deadlines

API_VERSION = "2022-11-28"  # the next version drops merge_commit_sha
TIMEOUT_SECONDS = 10  # to connect, and again for the whole answer
PAGE_SIZE = 100
MALFORMED = "GitHub's answer was not in the form that I know"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def json(self) -> dict[str, Any]:
        try:
            parsed = json.loads(self.text)
        except ValueError:
            return {}
        return parsed if isinstance(parsed, dict) else {}

    @property
    def message(self) -> str:
        """GitHub's reason for a refusal. A 422 says only "Validation Failed", and has the causes in `errors`."""
        errors = self.json.get("errors") or []
        causes = "; ".join(map(_cause, errors if isinstance(errors, list) else [errors]))
        return ": ".join(filter(None, (str(self.json.get("message", "")), causes)))

    @property
    def date(self) -> float | None:
        with suppress(ValueError):
            return parsedate_to_datetime(self.headers.get("date", "")).timestamp()
        return None


def _cause(error: object) -> str:
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("message") or f"{error.get('field', '')} {error.get('code', '')}".strip())


def new_github(base_url: str) -> Github:
    return Github(
        base_url=base_url,
        user_agent="runci",
        per_page=PAGE_SIZE,
        retry=None,
        seconds_between_requests=None,
        seconds_between_writes=None,
        lazy=True,
        api_version=API_VERSION,
    )


def route(requester: Requester, send: Callable[[str, str, Any, Any], Answer]) -> None:
    """Make PyGithub's objects call `send(method, path, params, body)`, which has our deadlines, TLS and errors."""

    def request(verb: str, url: str, parameters: Any = None, input: Any = None, **_: Any) -> tuple[dict[str, str], Any]:
        # PyGithub fetches a missing field from an absolute URL in an answer, and we never call such a URL.
        if url.startswith("/"):
            answer = send(verb, url, parameters, input)
            with suppress(ValueError):
                return dict(answer.headers), json.loads(answer.text)
        raise Unavailable(MALFORMED)

    requester.requestJsonAndCheck = request  # type: ignore[assignment]


class Transport:
    """One thread's connection to GitHub."""

    def __init__(self, base_url: str) -> None:
        self._requester = new_github(base_url).requester
        url = urlsplit(base_url)
        kind = HTTPSRequestsConnectionClass if url.scheme == "https" else HTTPRequestsConnectionClass
        self._connection = kind(url.hostname or "", url.port, timeout=TIMEOUT_SECONDS)
        with_deadlines(self._connection.session).hooks["response"].append(_without_redirect_of_a_write)

    def request(
        self, method: str, path: str, params: Mapping[str, str | int] | None, body: object, headers: dict[str, str]
    ) -> Answer:
        headers = headers | {"Accept": "application/vnd.github+json"}
        try:
            return Answer(
                *self._requester.requestJson(method, path, dict(params or {}), headers, body, self._connection)
            )
        except requests.RequestException as error:
            raise unavailable(error) from None
        except RuntimeError:  # PyGithub raises this for a redirect that it won't follow
            raise Unavailable(f"GitHub redirects to another address; {CHECK_URL}", 301) from None


def unavailable(error: requests.RequestException) -> Unavailable:
    if is_timeout(error):
        return Unavailable("GitHub didn't answer in time")
    if why := tls.certificate_problem(error):
        return Unavailable(f"GitHub {why}")
    return Unavailable("the connection to GitHub failed", 502)


def _without_redirect_of_a_write(response: requests.Response, **_: object) -> None:
    """Remove a write's `Location` header. PyGithub would repeat the write there, and take any 200 for success."""
    if response.request.method != "GET":
        response.headers.pop("Location", None)
