"""Read an owner's default configuration. It may restrict what people can do, so a failed read must not lift it."""

import base64
from dataclasses import replace

from bot.core.config.schema import DEFAULTS_PATH, DEFAULTS_REPO
from bot.services.errors import Refused
from bot.services.github import shapes
from bot.services.github.api import Api, parsed
from bot.store import keys
from bot.store.cache import cached_defaults, comment_filters
from bot.store.cache.cached_defaults import Defaults
from bot.store.records import repos

# How long a 404 or another refusal is cached, since each costs quota. A push's webhook expires it at once.
ABSENT_SECONDS, ABSENT_FOR_A_COMMAND_SECONDS, TROUBLE_SECONDS = 6 * 3600, 300, 60


def read(api: Api) -> Defaults:
    """Return the owner's defaults. Raise if GitHub is down, since nothing may run on a guess."""
    seconds = ABSENT_FOR_A_COMMAND_SECONDS if api.cache.for_command else ABSENT_SECONDS
    return api.memo(f"defaults {seconds}", lambda: _read(api, seconds))


def _read(api: Api, absent_seconds: float) -> Defaults:
    redis, owner, now = api.redis, api.repo.owner, api.now
    cached = cached_defaults.read(redis, owner) or Defaults()
    cache_seconds = TROUBLE_SECONDS if cached.trouble else absent_seconds if cached.content is None else None
    if cache_seconds and now() < cached.read_at + cache_seconds:
        return cached
    try:
        answer = api.call("GET", f"/repos/{owner}/{DEFAULTS_REPO}/contents/{DEFAULTS_PATH}", etag=cached.etag)
    except Refused as refusal:
        found = _after_refusal(refusal, cached, api)
    else:
        if answer.status != 304:
            content = base64.b64encode(parsed(answer, shapes.File).data).decode()
            found = Defaults(content, answer.headers.get("etag", ""), now())
        elif cached.trouble or now() > cached.read_at + keys.DAY:  # rewrite daily, or the Redis key would expire
            found = Defaults(cached.content, cached.etag, now())
        else:
            return cached
    cached_defaults.write(redis, owner, found)
    if found.content != cached.content:  # quiet repositories would not look for hours
        others = [repo.id for repo in repos.of_owner(redis, owner) if repo.id != api.repo.id]
        comment_filters.outdate(redis, others, now.host())
    return found


def _after_refusal(refusal: Refused, cached: Defaults, api: Api) -> Defaults:
    """Return the defaults to use after GitHub has refused to give the file.

    GitHub also answers 404 for a repository that the bot may no longer see, and now and then for no reason. So a cached
    file counts as deleted only once it has been missing for `TROUBLE_SECONDS` from a repository that we can read.
    """
    now = api.now()
    stale = replace(cached, read_at=now, trouble=str(refusal), missing_at=0)
    if refusal.status != 404:
        return stale
    if cached.content is None:
        return Defaults(read_at=now)
    try:
        api.call("GET", f"/repos/{api.repo.owner}/{DEFAULTS_REPO}")
    except Refused:
        return stale
    missing_at = cached.missing_at or now
    return Defaults(read_at=now) if now >= missing_at + TROUBLE_SECONDS else replace(stale, missing_at=missing_at)
