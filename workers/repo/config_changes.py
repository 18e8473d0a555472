"""Read the configuration when it may have changed, so that the pages and health checks needn't wait for a command."""

from contextlib import suppress

from bot.services.errors import Refused
from bot.services.github import configs
from bot.services.github.owner_defaults import TROUBLE_SECONDS
from bot.store.cache import cached_defaults, comment_filters
from bot.store.limits.shares import Priority
from bot.store.records import repos
from workers.reader import Reader
from workers.repo import pace
from workers.visit import Visit

POLLS_A_READ = 10  # a push's webhook may be lost. A read can cost quota, so it isn't part of every poll


def follow(visit: Visit, reader: Reader) -> None:
    api = reader.api
    is_due = comment_filters.is_outdated(api.redis, api.repo.id) or 0 < _deletion_certain_at(reader) <= visit.now()
    with suppress(Refused):  # catch-up tells of lost access
        if is_due:
            configs.read_repo_config(api)
        elif _is_old(visit, reader) and api.quota.limits.spare_calls(visit.now()) > 0:
            configs.read_repo_config(api.at(Priority.COSMETIC))
    if (certain_at := _deletion_certain_at(reader)) > visit.now():
        visit.wake(certain_at)


def _is_old(visit: Visit, reader: Reader) -> bool:
    poll_seconds = visit.settings.catch_up_seconds if pace.is_active(visit) else pace.quiet_seconds(visit.runtime)
    read_at = repos.config_read_at(reader.api.redis, reader.api.repo.id) or reader.first_seen
    return visit.now() >= read_at + min(POLLS_A_READ * poll_seconds, pace.CHECK_SECONDS)


def _deletion_certain_at(reader: Reader) -> float:
    """Return when a file that has gone missing will count as deleted; 0 if none is missing."""
    redis, repo = reader.api.redis, reader.api.repo
    defaults = cached_defaults.read(redis, repo.owner)
    missing_at = repos.valid_config(redis, repo.id).missing_at
    latest = max(missing_at, defaults.read_at if defaults and defaults.missing_at else 0)
    return latest + TROUBLE_SECONDS if latest else 0
