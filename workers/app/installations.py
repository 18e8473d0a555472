"""Learn the repositories from the App's installations, so that a first command isn't lost with its webhook."""

import random
from collections.abc import Callable, Sequence
from functools import partial

import structlog

from bot.services.errors import Halted, NotNow, ServiceError
from bot.services.github.api import Params
from bot.services.github.app import activity
from bot.services.github.app.activity import Delivery, Installation
from bot.services.github.quota import QuotaMeter
from bot.services.github.transport import Answer
from bot.store.health import halts
from bot.store.health.deployment import read_repos
from bot.store.keys import HOUR
from bot.store.limits.rate_limits import Limits
from bot.store.limits.shares import CallKind, Priority
from bot.store.queue import rounds
from bot.store.queue.lease import KnownRepo
from bot.store.records import app_progress, read_only, repos
from workers.repo import pace
from workers.runtime import Runtime

LISTINGS_A_ROUND = 20
DELIVERY_SECONDS = 10  # how long before its delivery a comment may have been written

Get = Callable[..., Answer]  # takes a path, its parameters and, to call as one, an installation

log = structlog.get_logger()


def learn_repos(runtime: Runtime, get: Get, deliveries: Sequence[Delivery]) -> None:
    """List each installation's repositories hourly, and at once if a delivery shows that it has a new one."""
    redis, now = runtime.redis, runtime.clock()
    _note_deliveries(runtime, deliveries)
    try:
        served = _read_served(runtime, get)
    except (ServiceError, Halted) as error:
        log.warning("installations not read", error=str(error))
        return
    listings = [(app_progress.listing(redis, found.id), found) for found in served]
    due = [(last, found) for last, found in listings if last.changed_at or not last.at <= now < last.at + HOUR]
    random.shuffle(due)  # so that listings that keep failing can't take every turn
    for last, installation in sorted(due, key=lambda pair: not pair[0].changed_at)[:LISTINGS_A_ROUND]:
        try:
            _learn(runtime, get, installation, last)
        except NotNow:
            continue
        except (ServiceError, Halted) as error:
            log.warning("repositories not listed", installation=installation.id, error=str(error))


def _note_deliveries(runtime: Runtime, deliveries: Sequence[Delivery]) -> None:
    """Note from when the deliveries show a repository to have been ours."""
    redis, clock, known = runtime.redis, runtime.clock, rounds.repo_ids(runtime.redis)
    earliest = clock.from_host(app_progress.first_seen(redis, clock.host()))
    # There may be thousands, listed newest first. The oldest of each kind is enough.
    oldest = {(sent.installation_id, sent.repository_id, sent.event, sent.failed): sent for sent in deliveries}
    for sent in oldest.values():
        at = sent.delivered_at.timestamp() - (DELIVERY_SECONDS if sent.repository_id else 0)
        if sent.repository_id in known:
            if sent.failed:  # a later webhook may have been the first that we got
                repos.backdate(redis, sent.repository_id, clock.to_host(max(at, earliest)))
        elif sent.installation_id and (sent.repository_id or sent.event.startswith("installation")):
            app_progress.note_change(redis, sent.installation_id, at)


def read_installations(runtime: Runtime, get: Get) -> list[Installation]:
    """Return the App's installations, and note which of the owners that we serve have suspended or removed theirs."""
    redis, serves = runtime.redis, runtime.settings.serves
    # Read these first, or a repository that was installed meanwhile would seem to have no installation.
    known, before = read_repos(redis), halts.read(redis)
    found = list(activity.installations(get))
    owners, ids = {each.account.login.lower(): each for each in found if each.account}, {each.id for each in found}
    suspended = (owner for owner, each in owners.items() if each.suspended_at and serves(f"{owner}/"))
    # An owner that has been renamed keeps its installation's id.
    gone = {repo.owner.lower() for repo in known if serves(repo.name) and repo.installation not in ids} - set(owners)
    uninstalled = {owner: before.uninstalled.get(owner, runtime.clock()) for owner in sorted(gone)}
    halts.write(redis, halts.Halts(tuple(sorted(suspended)), uninstalled, is_installed_nowhere=not found))
    return found


def _read_served(runtime: Runtime, get: Get) -> list[Installation]:
    """Return the installations that we serve, and note since when for those that have yet to be listed."""
    redis, now, last_read_at = runtime.redis, runtime.clock(), app_progress.installations_read_at(runtime.redis)
    found = read_installations(runtime, get)
    served = [installation for installation in found if _is_served(runtime, installation)]
    app_progress.forget_listings(redis, {each.id for each in found} - {each.id for each in served})
    for installation in (each for each in served if not app_progress.listing(redis, each.id).at):
        # One that was there at the last read was suspended, or else not in RUNCI_OWNERS until this process started.
        created_at, started_at = installation.created_at.timestamp(), runtime.clock.from_host(runtime.started_at)
        since = created_at if created_at >= last_read_at else max(last_read_at, started_at)
        app_progress.note_change(redis, installation.id, since)
    app_progress.note_installations_read(redis, now)
    return served


def _is_served(runtime: Runtime, installation: Installation) -> bool:
    account = installation.account
    return account is not None and not installation.suspended_at and runtime.settings.serves(f"{account.login}/")


def _learn(runtime: Runtime, get: Get, installation: Installation, last: app_progress.Listing) -> None:
    redis, clock, settings = runtime.redis, runtime.clock, runtime.settings
    meter, now = QuotaMeter(Limits(redis, installation.id, settings.write_limits), clock), clock()

    def metered(path: str, params: Params) -> Answer:
        return meter.metered(Priority.AUTOMATIC, CallKind.READ, partial(get, path, params, installation.id))

    listed = list(activity.repositories(metered))
    meter.save()
    known = {repo.id: repo for repo in read_repos(redis)}
    new = [found for found in listed if found.id not in known and not found.archived]
    earliest = max(clock.from_host(app_progress.first_seen(redis, clock.host())), installation.created_at.timestamp())
    for found in new:
        # A command from before the repository was ours may have been for another bot, so go only by what is proven.
        created_at = found.created_at.timestamp() if found.created_at else 0
        since = min(created_at if created_at >= last.at > 0 else now, last.changed_at or now)
        repo, first_seen = found.as_repo(installation.id), clock.to_host(max(since, earliest))
        repos.learn(redis, repo, first_seen, clock)
        read_only.sync(redis, settings, KnownRepo(repo, first_seen), runtime.started_at)
    current = [found.as_repo(installation.id) for found in listed if found.id in known]
    repos.resume(redis, [repo for repo in current if repo != known[repo.id]], clock.host())
    repos.renew(redis, [repo.id for repo in current], clock.host())
    rounds.bring_forward(
        redis, [found.id for found in listed if not found.archived], clock.host(), pace.quiet_seconds(runtime)
    )
    app_progress.note_listed(redis, installation.id, now)
