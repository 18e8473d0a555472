"""How often a repository is polled for lost webhooks. The quiet ones together get a fixed budget, however many."""

from bot.core.model.events import HostTime
from bot.store.keys import DAY, HOUR
from bot.store.queue import rounds
from bot.store.records import app_progress
from workers.runtime import Runtime
from workers.visit import Visit

ACTIVE_SECONDS = HOUR
CHECK_SECONDS = DAY - 2 * HOUR  # so that each open pull request is checked within a day, though batches take time
# The seconds from one quiet repository's poll to another's, and the longest that any waits.
WITH_DELIVERIES = 160, CHECK_SECONDS - 60
WITHOUT_DELIVERIES = 2, HOUR / 2  # a command is obeyed only within an hour
MISSED_ROUNDS = 5  # after this many, the App's deliveries are no longer relied on


def has_deliveries(runtime: Runtime) -> bool:
    """Whether the App's list of deliveries is being read, so that a lost webhook brings a poll by itself."""
    if not runtime.settings.app_id:
        return False
    unread_seconds = runtime.clock() - app_progress.read(runtime.redis).complete_at
    return unread_seconds < MISSED_ROUNDS * runtime.settings.catch_up_seconds


def quiet_seconds(runtime: Runtime) -> float:
    gap, longest = WITH_DELIVERIES if has_deliveries(runtime) else WITHOUT_DELIVERIES
    return max(runtime.settings.catch_up_seconds, min(longest, gap * (rounds.count(runtime.redis) - 1)))


def active_at(visit: Visit) -> float:
    """Return when something last happened in the visit's repository."""
    last_event_at = rounds.last_event_at(visit.runtime.redis, visit.lease.subject.repo_id)
    return max(visit.state.active_at, visit.now.from_host(last_event_at))


def is_active(visit: Visit) -> bool:
    return visit.now() < active_at(visit) + ACTIVE_SECONDS


def next_round(visit: Visit) -> float:
    now, period = visit.now(), visit.settings.catch_up_seconds
    seconds = period if is_active(visit) else quiet_seconds(visit.runtime)
    if seconds == period:
        return now + period
    # Skip a turn that is only a moment away, since that is the one that has just been taken.
    return visit.now.from_host(HostTime(rounds.turn(visit.lease.subject.repo_id, visit.now.host() + 2, seconds)))
