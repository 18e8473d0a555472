"""What a worker process keeps from one job to the next."""

from collections.abc import Callable
from contextvars import ContextVar

from redis import Redis

from bot.core.model.events import Event, HostTime
from bot.core.model.preview_report import PreviewOverrides
from bot.services.github.client import Client
from bot.services.github.probing import TokenReader
from bot.services.parallel import Pool
from bot.settings import Settings
from bot.store.clock import system_time
from bot.store.queue import inbox
from bot.store.queue.lease import Lease
from bot.store.queue.scheduler import open_queue
from bot.store.records import app_progress
from bot.store.redis import connect
from workers.background import Background

PARALLEL_CALLS = 16


class Runtime:
    def __init__(
        self, settings: Settings, clock: Callable[[], HostTime] = system_time, redis: Redis | None = None
    ) -> None:
        """Set up the worker's clients. `clock` gives the host's time, not GitHub's. Only `runci try` passes `redis`."""
        if redis is None:
            assert settings.redis_url, "the command line checks this"
            redis = connect.for_worker(settings.redis_url.get_secret_value())
        self.settings, self.redis = settings, redis
        self.queue = open_queue(self.redis)
        self.client = Client(settings, clock, self.redis)
        self.clock, self.started_at = self.client.clock, clock()
        self.token_reader = TokenReader(self.client, self.redis)
        self.overrides = PreviewOverrides()
        self.pool = Pool(PARALLEL_CALLS)
        self.background = Background(self.queue, self.clock)
        self.lease: Lease | None = None  # the current visit's lease, which the housekeeping thread renews

    def add_event(self, event: Event, delay: float = 0) -> inbox.Accepted:
        """Store an event that came by no webhook, such as one that catch-up found, and schedule a visit."""
        return inbox.accept(self.queue, event, self.clock.host(), self.settings.catch_up_seconds, delay=delay)

    def schedule_app(self) -> None:
        if self.settings.app_id:
            app_progress.schedule(self.redis, self.clock.host())

    def close(self) -> None:
        self.background.finish()
        self.pool.shutdown()
        self.redis.close()


# An rq job takes only JSON arguments, so it finds its runtime here.
current: ContextVar[Runtime] = ContextVar("runtime")
