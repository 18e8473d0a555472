"""The operator's page: health, quota, the audit trail and the flakiest tests and jobs. It only reads."""

from flask import Response, abort, request
from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.settings import Settings
from bot.store import clock
from bot.store.keys import AUDIT_LIMIT
from bot.store.records import audit_trail, deployment
from bot.web import flakiest
from bot.web.alerts import alerts
from bot.web.rendering import render

COMMANDS_SHOWN = 20


def page(redis: Redis, settings: Settings, host_now: HostTime) -> Response:
    repos, now = deployment.read_repos(redis), clock.github_time(redis, host_now)
    chosen = find_repo(repos, wanted) if (wanted := request.args.get("repo")) else None
    health = deployment.read_health(redis, host_now)
    installations = sorted(deployment.read_quotas(redis, now), key=lambda installation: installation.quota.share_left)
    commands = [entry for entry in audit_trail.recent(redis, AUDIT_LIMIT) if not chosen or entry.repo == chosen.name]
    return render(
        "dashboard.html",
        settings,
        now,
        health=health,
        read_only=settings.read_only,
        installations=installations,
        alerts=alerts(redis, settings, host_now),
        commands=commands[:COMMANDS_SHOWN],
        stored=len(commands),
        repos=repos,
        chosen=chosen,
        **flakiest.section(redis, repos, chosen, now),
    )


def find_repo(repos: list[Repo], name: str) -> Repo:
    found = (repo for repo in repos if repo.name.casefold() == name.casefold())
    return next(found, None) or abort(404, "The bot has heard nothing from that repository.")
