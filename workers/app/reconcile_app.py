"""Learn from the App's deliveries where webhooks may have been lost, so that quiet repositories need few polls."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

import structlog

from bot.services.errors import Halted, NotNow, ServiceError
from bot.services.github.api import Params
from bot.services.github.app import activity
from bot.services.github.transport import Answer
from bot.store.health import webhook_health
from bot.store.health.webhook_health import Loss
from bot.store.queue import rounds
from bot.store.queue.lease import Lease
from bot.store.records import app_progress
from workers.app import installations
from workers.repo import pace
from workers.runtime import Runtime

OVERLAP_SECONDS = 15  # a delivery is listed only once it has ended, which GitHub gives 10 s
# One of these that arrived needs no poll. Any other may have, as when a comment holds a phrase that is new to us.
CI_EVENTS = ("workflow_run", "workflow_job", "check_run", "check_suite", "status")

log = structlog.get_logger()


def reconcile_app(runtime: Runtime, lease: Lease) -> float:
    """Do a round if one is due, and return when the next is."""
    redis, clock, period = runtime.redis, runtime.clock, runtime.settings.catch_up_seconds
    progress, began_at = app_progress.read(redis), clock.host()
    if progress.round_at <= clock() < progress.round_at + period:
        return progress.round_at + period
    get, wait_until = partial(_get, runtime, lease), 0.0
    deliveries: list[activity.Delivery] = []
    since = progress.read_until or clock.from_host(app_progress.first_seen(redis, began_at))
    try:
        deliveries, is_complete = activity.deliveries(get, min(since, clock() - period) - OVERLAP_SECONDS)
        now = clock.from_host(began_at)
        progress = replace(progress, read_until=now, complete_at=now if is_complete else 0)
        if not is_complete:
            log.warning("the App has more deliveries than I read", since=since, meanwhile="every repository is polled")
    except (ServiceError, Halted) as error:
        log.warning("deliveries not read", error=str(error))
        wait_until = error.until if isinstance(error, NotNow) else 0
    app_progress.write(redis, replace(progress, read_until=since))  # which tells how often new repositories are polled
    _note_loss(runtime, deliveries)
    if not wait_until:
        installations.learn_repos(runtime, get, deliveries)
    known = rounds.repo_ids(redis)
    active = {sent.repository_id for sent in deliveries if sent.failed or sent.event not in CI_EVENTS}
    rounds.note_activity(redis, known.intersection(active), clock.host())
    app_progress.write(redis, replace(progress, round_at=clock.from_host(began_at)))
    if not pace.has_deliveries(runtime):
        rounds.bring_forward(redis, known, clock.host(), pace.quiet_seconds(runtime))
    return max(wait_until, clock.from_host(began_at) + period)


def _note_loss(runtime: Runtime, deliveries: list[activity.Delivery]) -> None:
    """Store whether the latest deliveries all failed. Only GitHub adds to its list, so no stranger can fake that."""
    # Leave out failed pings: GitHub pings a new webhook at once, before the bot can have its secret.
    telling = (sent for sent in deliveries if sent.event != "ping" or not sent.failed)
    newest_first = sorted(telling, key=lambda sent: sent.delivered_at, reverse=True)
    failed = list(takewhile(lambda sent: sent.failed, newest_first))
    if len(failed) < len(newest_first):
        webhook_health.end_loss(runtime.redis)
    if failed:
        first_at, last_at = (runtime.clock.to_host(sent.delivered_at.timestamp()) for sent in (failed[-1], failed[0]))
        webhook_health.note_loss(runtime.redis, Loss(failed[0].status_code, first_at, last_at, noticed_at=first_at))


def _get(
    runtime: Runtime,
    lease: Lease,
    path: str,
    params: Params,
    installation: int | None = None,
    on_answer: Callable[[Answer], None] | None = None,
) -> Answer:
    lease.check()
    return runtime.client.call(installation, "GET", path, params, on_answer=on_answer)
