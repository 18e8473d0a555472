"""Poll GitHub for what lost webhooks would have reported, and add those events to the inboxes."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

import structlog

from bot.core.branches import failed_pushes, merge_queue
from bot.core.features import refresh
from bot.core.model.events import Event
from bot.core.model.jobs import Run
from bot.services.errors import Refused
from bot.services.github import branches, configs, recent, shapes
from bot.services.github.api import Api
from bot.store.formats import Unreadable
from bot.store.health import webhook_health
from bot.store.keys import Subject
from bot.store.queue import inbox
from bot.store.queue.lease import read_state
from bot.store.records import repos
from workers.reader import Reader
from workers.repo import pace
from workers.visit import Visit

OLDEST_SECONDS = 30 * 24 * 3600
OVERLAP_SECONDS = 60  # GitHub's lists lag
NO_ACCESS_SECONDS = 3600

Kind = Literal["changed", "refresh"]

log = structlog.get_logger()


def catch_up(visit: Visit, reader: Reader) -> None:
    api, now, period = reader.api, visit.now(), visit.settings.catch_up_seconds
    last = visit.state.repo.caught_up_at or reader.first_seen
    last = last if last <= now + OVERLAP_SECONDS else now - period  # a future time was saved by a fast clock
    if now < last + period:
        visit.wake(last + period)
        return
    since = max(reader.first_seen, last - OVERLAP_SECONDS, now - OLDEST_SECONDS)
    try:
        changed = recent.changed_pulls(api, since)
        if visit.clock_was_set:  # another visit follows at once
            return
        is_quiet = not changed and _may_skip_other_lists(visit, api)
        reads_base = bool(visit.settings.public_url) and not is_quiet
        has_lost_name = any(_is_of_another_repo(api, pull) for pull in changed) or (
            reads_base and branches.repository(api).id != api.repo.id
        )
        if has_lost_name and api.follow_rename():
            visit.wake(now)
            return
        queued = [] if is_quiet else _merge_groups(visit, api)
        pushes = [] if is_quiet else _failed_pushes(api, since)
        base_runs = _base_runs(visit, api, since) if reads_base else []
        commands = [] if is_quiet else recent.commands(api, changed, since, visit.settings.name, now)
    except Refused as refusal:
        log.warning("catch-up refused", error=str(refusal))
        repos.note_refusal(api.redis, api.repo.id, refusal.status, now)
        # The later steps would be refused too, so their work begins afresh after the next catch-up that succeeds.
        open_pulls = replace(visit.state.repo.open_pulls, rules="", unchecked=())
        visit.state = visit.state.with_repo(open_pulls=open_pulls, reviews_since=0)
        visit.wake(now if _has_moved(api) else max(now + NO_ACCESS_SECONDS, pace.next_round(visit)))
        return
    repos.note_access(api.redis, api.repo.id)
    changes = [_change_event(api, pull, kind) for pull in changed if (kind := _kind_of_change(visit, reader, pull))]
    _note_missed(visit, api, changed, commands, since)
    until = _add_events(visit, api, [*changes, *commands, *queued, *base_runs], now)
    visit.state = failed_pushes.with_runs(visit.state, pushes, api.repo.id)
    progress = visit.state.repo
    # Where no pull request has changed, there is no review to read.
    reviews_since = progress.reviews_since or (since if changed else 0)
    caught_up_at = max(until, min(progress.caught_up_at, visit.now()))
    state = visit.state.with_repo(caught_up_at=caught_up_at, reviews_since=reviews_since)
    visit.save(replace(state, active_at=now) if changed else state)
    visit.wake(pace.next_round(visit))


def _note_missed(visit: Visit, api: Api, changed: list[shapes.ListedPull], commands: list[Event], since: float) -> None:
    """Tell the health checks of each command, opening, push or closing that no webhook has brought.

    Other changes don't count, since some have no webhook. An App goes by its list of deliveries instead.
    """
    redis = visit.runtime.redis
    if visit.settings.app_id or webhook_health.read(redis).refused_at < visit.now.to_host(since):
        return
    times = [event.at for event in inbox.unseen(redis, commands)]
    for pull in changed:
        with suppress(Unreadable):
            state = read_state(redis, Subject(api.repo.id, pull.number))
            is_followed = state.head.sha or pull.created_at.timestamp() > since
            is_behind = (state.head.sha, state.closed) != (pull.head.sha, pull.state != "open")
            # The pull request's own poll may have come upon the push first.
            if (is_followed and is_behind) or (state.head.unannounced and state.head.seen_at > since):
                times.append(pull.updated_at.timestamp())
    for at in sorted(times):
        webhook_health.note_missed(redis, api.repo.name, visit.now.to_host(at), visit.now.host())


def _may_skip_other_lists(visit: Visit, api: Api) -> bool:
    """An App's ETags last only as long as its token, so each further list would cost a quiet repository a call."""
    if not visit.settings.app_id or pace.is_active(visit):
        return False
    return pace.has_deliveries(visit.runtime) or api.quota.limits.spare_calls(visit.now()) <= 0


def catch_up_on_reviews(visit: Visit, reader: Reader) -> None:
    """Find the commands in reviews. This can wait for spare quota, since such a command is never obeyed."""
    api, now, since = reader.api, visit.now(), visit.state.repo.reviews_since
    if not since:
        return
    changed = recent.changed_pulls(api, since)
    if not any(_is_of_another_repo(api, pull) for pull in changed):
        until = _add_events(visit, api, recent.review_commands(api, changed, since, visit.settings.name, now), now)
        visit.state = visit.state.with_repo(reviews_since=since if until < now else 0)


def _add_events(visit: Visit, api: Api, events: list[Event], now: float) -> float:
    """Add the events that are new. Return the time from which some must be looked for again; `now` if none must."""
    for event in inbox.unseen(visit.runtime.redis, events):
        if event.comment and event.comment.maybe_edited:
            if inbox.was_seen(visit.runtime.redis, api.repo.id, f"edited-{event.id}"):
                continue  # the command came with the edit
            event = replace(event, id=f"missed-{event.id}")  # another id, so that a late webhook is no duplicate
        outcome = visit.runtime.add_event(event)
        log.info("caught up", delivery=event.delivery, pull=event.number, outcome=outcome.name)
        if outcome is inbox.Accepted.INBOX_FULL:
            now = min(now, event.at)
    return now


def _is_of_another_repo(api: Api, pull: shapes.ListedPull) -> bool:
    """Whether the pull request belongs to another repository, whose comments must not be obeyed here.

    After a rename, GitHub's redirect ends once another repository takes the old name.
    """
    return bool(pull.base and pull.base.repo and pull.base.repo.id != api.repo.id)


def _has_moved(api: Api) -> bool:
    try:
        return api.follow_rename()
    except Refused:
        return False


def _merge_groups(visit: Visit, api: Api) -> list[Event]:
    config = configs.read_repo_config(api)[0] if configs.may_have_config(api) else None
    if not config or not (config.summary or config.template):
        return []
    return recent.merge_groups(api, visit.now() - merge_queue.LIFETIME_SECONDS, visit.now())


def _failed_pushes(api: Api, since: float) -> list[Run]:
    """Return the runs that may be due a retry on a base branch, and of whose end no webhook has told."""
    if not (configs.may_have_config(api) and configs.read_repo_config(api)[0].retries.automatic_on("push")):
        return []
    ended = (run for run in recent.failed_pushes(api) if run.changed_at >= int(since))
    return [run for run in ended if not inbox.was_seen(api.redis, api.repo.id, run.as_build().ref)]


def _base_runs(visit: Visit, api: Api, since: float) -> list[Event]:
    """Return the events of the default branch's runs, without which its page would stay green after a failure."""
    try:
        runs = recent.branch_runs(api, branches.default(api))
    except Refused:  # the repository has no Actions, or we may not read them
        return []
    # A quiet round may have skipped this list just after the run ended, and before its lost webhook was noticed.
    ended = ((run, run.as_build().ref) for run in reversed(runs) if run.changed_at >= since - pace.ACTIVE_SECONDS)
    return [Event(name, "run", api.repo, 0, visit.now(), delivery=name, run=run) for run, name in ended]


def _kind_of_change(visit: Visit, reader: Reader, pull: shapes.ListedPull) -> Kind | None:
    """Return the event that a changed pull request needs, if any. A refresh leads to no new comment or build."""
    try:
        state = read_state(visit.runtime.redis, Subject(reader.api.repo.id, pull.number))
    except Unreadable:
        return "changed"  # the event waits in its inbox for a worker that can read it
    is_open = pull.state == "open"
    is_old = not state.head.sha and is_open and pull.created_at.timestamp() < reader.first_seen
    if not is_old and (state.head.sha, state.closed) != (pull.head.sha, not is_open):
        return "changed"
    config = configs.read_repo_config(reader.api)[0]
    if not (config.wants_ci_updates or config.template):
        return "changed" if is_old else None
    # A title, a description, a label or a review may have changed.
    if is_old or (is_open and refresh.is_dormant(state, visit.now())):
        return None if refresh.is_known_change(state, pull.updated_at.timestamp()) else "refresh"
    return "changed"


def _change_event(api: Api, pull: shapes.ListedPull, kind: Kind) -> Event:
    at = pull.updated_at.timestamp()
    event_id = f"found-{pull.number}-{at:.0f}-{pull.head.sha[:12]}-{pull.state}"
    return Event(event_id, kind, api.repo, pull.number, at, delivery=event_id)
