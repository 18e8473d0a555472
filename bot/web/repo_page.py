"""One repository's page, which answers "why did my comment do nothing?". It only reads."""

from flask import Response
from redis import Redis

from bot.core.model.events import HostTime
from bot.settings import Settings
from bot.store import clock
from bot.store.cache import comment_filters
from bot.store.health import deployment, halts
from bot.store.queue import waiting
from bot.store.records import audit_trail, read_only, repos
from bot.web import flakiest, waiting_comments
from bot.web.dashboard import find_repo
from bot.web.rendering import render


def page(redis: Redis, settings: Settings, name: str, host_now: HostTime) -> Response:
    repo, now = find_repo(deployment.read_repos(redis), name), clock.github_time(redis, host_now)
    unread = waiting_comments.of_repos(redis, settings, [repo], waiting.since(redis, host_now), host_now)
    return render(
        "repo.html",
        settings,
        now,
        repo=repo,
        chosen=repo,
        halt=halts.read(redis).of(repo),
        is_served=settings.serves(repo.name),
        is_refused=repos.is_refused(redis, repo.id),
        read_only=read_only.applies(settings, repo, read_only.last_name(redis, repo.id)),
        unread=unread,
        mentions=unread.before(audit_trail.trail(redis, repo.id, audit_trail.MENTIONS)),
        dry_runs=audit_trail.trail(redis, repo.id, audit_trail.DRY_RUNS),
        config=repos.effective_config(redis, repo.id),
        config_read_at=repos.config_read_at(redis, repo.id),
        config_was_pushed=comment_filters.is_outdated(redis, repo.id),
        **flakiest.section(redis, [repo], repo, now),
    )
