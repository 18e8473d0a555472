"""One repository's page, which answers "why did my comment do nothing?". It only reads."""

import re

from flask import Response
from redis import Redis

from bot.core.model.audit import Entry
from bot.core.model.events import HostTime
from bot.settings import Settings
from bot.store import clock
from bot.store.records import audit_trail, deployment, read_only, repos
from bot.web import flakiest
from bot.web.dashboard import find_repo
from bot.web.rendering import render

_ANCHORS = {"comment": "issuecomment-", "diff": "discussion_r", "review": "pullrequestreview-"}


def page(redis: Redis, settings: Settings, name: str, host_now: HostTime) -> Response:
    repo, now = find_repo(deployment.read_repos(redis), name), clock.github_time(redis, host_now)
    return render(
        "repo.html",
        settings,
        now,
        repo=repo,
        chosen=repo,
        read_only=read_only.applies(settings, repo, read_only.last_name(redis, repo.id)),
        mentions=audit_trail.trail(redis, repo.id, audit_trail.MENTIONS),
        dry_runs=audit_trail.trail(redis, repo.id, audit_trail.DRY_RUNS),
        config=repos.effective_config(redis, repo.id),
        anchor=_anchor,
        **flakiest.section(redis, [repo], repo, now),
    )


def _anchor(entry: Entry) -> str:
    """Return the URL fragment of the entry's comment on the pull request's page, or "" if it has none."""
    found = re.search(r"(comment|diff|review)-(\d+)$", entry.id)
    return f"#{_ANCHORS[found[1]]}{found[2]}" if found else ""
