"""Run the worker's code for a command line that has only a token, on an in-process Redis."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from fakeredis import FakeRedis

from bot.core.model.events import Repo
from bot.core.model.preview_report import PreviewOverrides
from bot.services.errors import NotNow
from bot.services.github.actions.run_json import Repository
from bot.services.github.api import parsed
from bot.services.github.throttling import RATE_LIMITED
from bot.settings import Settings
from bot.store.keys import Subject
from bot.store.limits.shares import CallKind
from bot.store.queue.lease import KnownRepo, Lease
from workers.background import THREADS, Background
from workers.failures.log_reading import StillReading
from workers.reader import Reader
from workers.runtime import Runtime, current

T = TypeVar("T")


@contextmanager
def reader_of(settings: Settings, repo_name: str, number: int, overrides: PreviewOverrides) -> Iterator[Reader]:
    with closing(Runtime(settings, redis=FakeRedis())) as runtime:
        current.set(runtime)
        runtime.client.pose_as(f"{settings.name}[bot]")
        runtime.overrides, runtime.background = overrides, Background(runtime.queue, runtime.clock, THREADS)
        found = parsed(runtime.client.call(None, "GET", f"/repos/{repo_name}"), Repository)
        repo = Repo(found.id, found.full_name)
        lease = Lease.new(runtime.redis, Subject(repo.id, number), runtime.clock)
        yield Reader.new(runtime, lease, KnownRepo(repo, runtime.started_at), lambda sha: None)


def with_logs(reader: Reader, work: Callable[[], T]) -> T:
    """Do the work again until the logs that it needs have been read. Raise `NotNow` if a rate limit stops that."""
    api = reader.api
    while True:
        try:
            return work()
        except StillReading:
            reader.runtime.background.finish()
        if until := api.quota.limits.wait_until(api.priority, CallKind.READ, api.now()):
            raise NotNow(RATE_LIMITED, until)
