"""The reads of GitHub that the health checks repeat. They belong to no repository."""

from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel
from redis import Redis

from bot.services.errors import ServiceError
from bot.services.github import shapes
from bot.services.github.api import parsed
from bot.services.github.client import Client
from bot.services.github.quota import QuotaMeter
from bot.services.github.transport import Answer
from bot.settings import Settings
from bot.store.health.probes import GITHUB, ProbeFailure
from bot.store.limits.rate_limits import Limits
from bot.store.limits.shares import CallKind, Priority

REPOS_READ = 20


class _Rights(BaseModel):
    push: bool = False


class _Repository(BaseModel):
    full_name: str
    permissions: _Rights = _Rights()


class TokenReader:
    """Reads with the configured token. It keeps each path's last answer, so that a repeat costs no quota."""

    def __init__(self, client: Client, redis: Redis) -> None:
        self._client, self._limits = client, Limits(redis, 0, paced=False)
        self._answers: dict[str, Answer] = {}

    def get(self, path: str, **params: str | int) -> Answer:
        meter, last = QuotaMeter(self._limits, self._client.clock), self._answers.get(path)
        call = partial(self._client.call, None, "GET", path, params, etag=last.headers.get("etag", "") if last else "")
        answer = meter.metered(Priority.QUESTION, CallKind.READ, call)
        meter.save()
        self._answers[path] = last if last and answer.status == 304 else answer
        return self._answers[path]


def latest_changes(reader: TokenReader, settings: Settings) -> Iterator[tuple[str, float]]:
    """Yield when a pull request last changed, for the most lately pushed repositories that the token may write to."""
    for repo in parsed(reader.get("/user/repos", sort="pushed", per_page=REPOS_READ), list[_Repository]):
        if repo.permissions.push and settings.serves(repo.full_name):
            path = f"/repos/{repo.full_name}/pulls"
            answer = reader.get(path, state="all", sort="updated", direction="desc", per_page=1)
            for pull in parsed(answer, list[shapes.ListedPull]):
                yield repo.full_name, pull.updated_at.timestamp()


def failure(settings: Settings, error: ServiceError) -> ProbeFailure:
    detail = str(error)
    if error.status:  # leave out GitHub's own message, which follows in a code span
        detail = detail.partition("`")[0].strip()
    return ProbeFailure(GITHUB, "App" if settings.app_id else "token", error.status, detail)
