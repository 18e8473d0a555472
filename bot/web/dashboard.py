"""The operator's page: health, quota, the audit trail and the flakiest tests and jobs. It only reads."""

from flask import Response, abort, request
from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.services.health import read_snapshot
from bot.settings import Settings
from bot.store.keys import AUDIT_LIMIT
from bot.store.queue import waiting
from bot.store.records import audit_trail
from bot.web import flakiest, waiting_comments
from bot.web.alerts import alerts
from bot.web.rendering import render

COMMANDS_SHOWN = 20


def page(redis: Redis, settings: Settings, host_now: HostTime) -> Response:
    seen = read_snapshot(redis, settings, host_now)
    repos, health, now = seen.repos, seen.health, seen.now
    chosen = find_repo(repos, wanted) if (wanted := request.args.get("repo")) else None
    installations = sorted(seen.quotas, key=lambda installation: installation.quota.share_left)
    commands = [entry for entry in audit_trail.recent(redis, AUDIT_LIMIT) if not chosen or entry.repo == chosen.name]
    since = waiting.since(redis, host_now)
    unread = waiting_comments.of_repos(redis, settings, [chosen] if chosen else repos, since, host_now)
    return render(
        "dashboard.html",
        settings,
        now,
        health=health,
        read_only=settings.read_only,
        installations=installations,
        alerts=alerts(seen),
        # A comment that waits for quota is not due, and so is not in the health's figures.
        backlog=health.backlog + waiting.count_not_due(redis, list(since), host_now),
        oldest_seconds=max(health.oldest_seconds, host_now - min(since.values(), default=host_now)),
        unread=unread,
        commands=unread.before(commands[:COMMANDS_SHOWN]),
        has_older=len(commands) > COMMANDS_SHOWN,
        repos=repos,
        chosen=chosen,
        **flakiest.section(redis, repos, chosen, now),
    )


def find_repo(repos: list[Repo], name: str) -> Repo:
    found = (repo for repo in repos if repo.name.casefold() == name.casefold())
    return next(found, None) or abort(404, "The bot has heard nothing from that repository.")
