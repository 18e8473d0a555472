"""Calls to Buildkite's API, which allows an account 50 calls a minute."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import count
from typing import Any

import requests

from bot.core.model.jobs import Target
from bot.core.text import code
from bot.services.ci.buildkite.shapes import BuildJson
from bot.services.ci.connection import Connection, connect
from bot.services.ci.driver import Context
from bot.services.ci.throttle import rate_limited
from bot.services.errors import Refused

PAGE_SIZE = 100
MAX_PAGES = 10


class Share(IntEnum):
    """The rate limit for each kind of call: it is made only if the last minute had fewer calls than this in all."""

    COMMAND = 48  # two under the limit, since a call reaches Buildkite a moment after it is counted
    REPORT = 45  # more than LOG, so that a job whose log was read has calls left for its reports
    LOG = 34
    CHANGED = 30  # a branch's listing, or a poll of a build whose commit status has changed or that is long overdue
    OVERDUE = 22
    POLL = 14


@dataclass(frozen=True)
class Pipeline:
    connection: Connection
    path: str
    slug: str

    def builds(self, size: int = PAGE_SIZE, **filters: str) -> Iterator[BuildJson]:
        """Yield the pipeline's builds, newest first. A page is read only when the caller gets that far."""
        for page in count(1):
            if page > MAX_PAGES:
                raise Refused(f"Buildkite lists more than the {MAX_PAGES * size:,} builds that I read", 413)
            listed = self.connection.get(f"{self.path}/builds", list[BuildJson], per_page=size, page=page, **filters)
            if listed is None:
                raise Refused(f"Buildkite has no pipeline {code(self.slug)}; correct its slug in runci.yml", 404)
            yield from listed
            if len(listed) < size:
                return

    def write(self, method: str, path: str, **options: Any) -> requests.Response:
        return self.connection.request(method, f"{self.path}/builds/{path}".rstrip("/"), **options)


def pipeline(context: Context, target: Target, share: Share) -> Pipeline:
    connection = rate_limited(context, connect(context, target), share, _seconds_to_wait)
    return Pipeline(connection, path_of(context.settings.buildkite[target.server].org, target), target.project)


def path_of(org: str, target: Target) -> str:
    return f"v2/organizations/{org}/pipelines/{target.project}"


def _seconds_to_wait(answer: requests.Response) -> str:
    """Return the wait after a 429, from the header of whichever limit ran out: the account's or the organization's."""
    hit_user_limit = answer.headers.get("RateLimit-User-Remaining") == "0" or "RateLimit-Reset" not in answer.headers
    seconds = answer.headers.get("RateLimit-User-Reset" if hit_user_limit else "RateLimit-Reset", "")
    return seconds if answer.status_code == 429 else ""
