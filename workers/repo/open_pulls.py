"""Follow every open pull request, so that an idle one needs no timer of its own.

A pull request is found by its subscription to its head. Once a day, and when the configuration changes, this step lists
them all and renews those subscriptions. It then checks them as spare quota allows, and refreshes any that is behind.
"""

from dataclasses import replace

from bot.core.config.schema import Config
from bot.core.features import refresh
from bot.core.model.events import Event
from bot.core.model.repo_state import OpenPulls
from bot.core.model.state import State
from bot.services.errors import Refused
from bot.services.github import configs, recent
from bot.services.github.api import Api
from bot.services.github.webhook_cache import cached_runs, commit_cache
from bot.store.cache import comment_filters, update_log
from bot.store.formats import Unreadable
from bot.store.keys import DAY, Subject
from bot.store.limits.shares import Priority
from bot.store.queue.lease import read_state
from bot.store.records import open_pulls, verdicts
from workers.reader import Reader
from workers.repo import pace
from workers.visit import Visit

RUNS_POLL_SECONDS = 720
ACTIVE_SECONDS = 7 * DAY  # a repository that has been quiet for longer gets only the daily check
CHECKS_A_BATCH, VISITS_A_BATCH, CALLS_A_VISIT = 100, 15, 7
BATCH_SECONDS = 30
# Where every write counts towards the hourly limit, commands and live pull requests need the last of them.
SPARE_WRITES, REFRESHES_WHEN_BUSY, BUSY_BATCH_SECONDS = 200, 2, 120


def follow_open_pulls(visit: Visit, reader: Reader) -> None:
    api, repo = reader.api, visit.state.repo
    if api.guard.is_read_only:  # start afresh on going live
        visit.state = visit.state.with_repo(open_pulls=OpenPulls())
        return
    if repo.open_pulls.round_at != repo.caught_up_at:
        _after_catch_up(visit, api)
    progress = visit.state.repo.open_pulls
    if progress.unchecked and not 0 < progress.next_batch_at - visit.now() <= BUSY_BATCH_SECONDS:
        _check_batch(visit, api)
    if (progress := visit.state.repo.open_pulls).unchecked:
        visit.wake(progress.next_batch_at)


def _after_catch_up(visit: Visit, api: Api) -> None:
    now, progress = visit.now(), replace(visit.state.repo.open_pulls, round_at=visit.state.repo.caught_up_at)
    is_daily = pace.next_round(visit) > progress.listed_at + pace.CHECK_SECONDS
    was_pushed = comment_filters.is_outdated(api.redis, api.repo.id)
    may_have_config = configs.may_have_config(api) or was_pushed or (is_daily and bool(progress.listed_at))
    config = configs.read_repo_config(api)[0] if may_have_config else Config()
    if is_daily or progress.rules != config.digest:
        unchecked = _list(api, config, progress.unchecked)
        if is_daily:  # or else a refresh for new rules would take the check's place, and not read the runs
            cached_runs.forget(api, (head for _, head in unchecked))
        listed_at = now if is_daily else progress.listed_at
        progress = replace(progress, rules=config.digest, listed_at=listed_at, unchecked=unchecked)
    polls = config.follows_ci and not is_daily and now < pace.active_at(visit) + ACTIVE_SECONDS
    if polls and now >= progress.runs_polled_at + RUNS_POLL_SECONDS and open_pulls.any_idle(api.redis, api.repo.id):
        _wake_for_unfinished_runs(visit, api)
        progress = replace(progress, runs_polled_at=now)
    visit.state = visit.state.with_repo(open_pulls=progress)


def note_if_idle(visit: Visit) -> None:
    """At the end of a pull request's visit, record whether it relies on its repository to poll for it."""
    polls_soon = visit.wake_at is not None and visit.wake_at <= visit.now() + RUNS_POLL_SECONDS
    is_idle = visit.state.watched and not (visit.state.closed or polls_soon)
    open_pulls.set_idle(visit.runtime.redis, visit.lease.subject, is_idle)


def _list(api: Api, config: Config, unchecked: tuple[tuple[int, str], ...]) -> tuple[tuple[int, str], ...]:
    """Return the open pull requests to check. Green ones gate merges, so they go first; then any left from before."""
    if not (config.wants_ci_updates or config.template):
        return ()
    listed, left_over = recent.open_pulls(api), set(unchecked)
    open_pulls.renew(api.redis, api.repo.id, listed, api.now.host())

    def is_green(number: int, head: str) -> bool:
        verdict = verdicts.read(api.redis, api.repo.id, head).get(number)
        return verdict is not None and verdict.status.state == "success"

    return tuple(sorted(listed, key=lambda pull: (not is_green(*pull), pull not in left_over)))


def _wake_for_unfinished_runs(visit: Visit, api: Api) -> None:
    """Refresh the pull requests that don't know of a run that is under way on their head."""
    for run in recent.unfinished_runs(api):
        for subject in update_log.subscribers(api.redis, api.repo.id, run.sha):
            state = _state_of(visit, subject)
            if subject.number and state and state.head.sha == run.sha and refresh.has_missed(state, [run]):
                cached_runs.forget(api, [run.sha])
                _refresh(visit, api, subject.number, run.as_build().ref)


def _check_batch(visit: Visit, api: Api) -> None:
    """Check as many pull requests as leave live ones their calls and writes. Space out the refreshes' visits."""
    limits, now = api.quota.limits, visit.now()
    counts_all = limits.paced and limits.status().counts_all_until > now
    is_busy = counts_all and limits.writes.left(now, counts_all) < SPARE_WRITES
    most, seconds = (REFRESHES_WHEN_BUSY, BUSY_BATCH_SECONDS) if is_busy else (VISITS_A_BATCH, BATCH_SECONDS)
    progress = replace(visit.state.repo.open_pulls, next_batch_at=now + seconds)
    visit.state = visit.state.with_repo(open_pulls=progress)
    calls, refreshes = limits.spare_calls(now), 0
    if calls < CALLS_A_VISIT or limits.writes.last_delayed_until(Priority.STATUS) > now:
        return
    config = configs.read_repo_config(api)[0]
    for done, (number, head) in enumerate(progress.unchecked[:CHECKS_A_BATCH], 1):
        if _is_behind(visit, api, config, number, head):
            _refresh(visit, api, number, f"{now:.0f}", delay=refreshes * seconds / most)
            refreshes += 1
        visit.state = visit.state.with_repo(open_pulls=replace(progress, unchecked=progress.unchecked[done:]))
        if refreshes == most or done + (refreshes + 1) * CALLS_A_VISIT > calls:
            return


def _is_behind(visit: Visit, api: Api, config: Config, number: int, head: str) -> bool:
    subject = Subject(api.repo.id, number)
    if (state := _state_of(visit, subject)) is None:
        return False
    if refresh.is_due(state, head, config, subject in update_log.subscribers(api.redis, api.repo.id, head)):
        return True
    if not config.follows_ci or visit.now() < state.changed_at + refresh.QUIET_SECONDS:
        return False
    try:
        return refresh.has_missed(state, commit_cache.read_and_keep(api, head))
    except Refused:  # its own visit says why
        return True


def _state_of(visit: Visit, subject: Subject) -> State | None:
    """Return the stored state; None if only a later release can read it."""
    try:
        return read_state(visit.runtime.redis, subject)
    except Unreadable:
        return None


def _refresh(visit: Visit, api: Api, number: int, cause: str, delay: float = 0) -> None:
    name = f"refresh-{number}-{cause}"
    visit.runtime.add_event(Event(name, "refresh", api.repo, number, visit.now(), delivery=name), delay)
