"""The operator's page: health, quota, the audit trail and the flakiest tests and jobs. It only reads."""

import re
import secrets
from dataclasses import dataclass, replace

from flask import Response, abort, render_template, request
from redis import Redis

from bot.core.model.events import HostTime, Repo
from bot.core.text import date_and_time
from bot.core.triage.flaky.by_test import History
from bot.core.triage.flaky.history import JobRecord, Outcome, summarize
from bot.core.triage.logs.rules.wrappers import WRAPPER
from bot.core.triage.logs.signature import without_digest
from bot.settings import Settings
from bot.store import clock
from bot.store.keys import AUDIT_LIMIT, DAY, HOUR
from bot.store.records import audit_trail, deployment, failing_tests
from bot.store.records.build_records import Record
from bot.store.records.repos import with_mistakes
from bot.web.alerts import alerts

COMMANDS_SHOWN = 20
REPOS_SHOWN = 3
JOBS_SHOWN = 5
BUILDS_SHOWN = 30
OUTCOMES_A_REPO = 5000  # the most that the front page reads; a repository's own page reads all its outcomes


@dataclass(frozen=True)
class Flakiness:
    repo: str
    jobs: int
    jobs_read: int
    rerun_seconds: float
    flaky: list[JobRecord]  # worst first
    tests: list[History]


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
        alerts=alerts(health, installations, with_mistakes(redis, repos), now),
        commands=commands[:COMMANDS_SHOWN],
        repos=repos,
        chosen=chosen,
        records=[
            flakiness(redis, repo, now, read_all=bool(chosen)) for repo in ([chosen] if chosen else repos[:REPOS_SHOWN])
        ],
        jobs_shown=JOBS_SHOWN * (10 if chosen else 1),
    )


def find_repo(repos: list[Repo], name: str) -> Repo:
    found = (repo for repo in repos if repo.name.casefold() == name.casefold())
    return next(found, None) or abort(404, "The bot has heard nothing from that repository.")


def render(template: str, settings: Settings, now: float, **values: object) -> Response:
    nonce, site = secrets.token_urlsafe(16), _site(settings.github_url)
    html = render_template(
        template,
        name=settings.name,
        site=site,
        now=now,
        nonce=nonce,
        cause=_cause,
        span=_span,
        utc=date_and_time,
        **values,
    )
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(html, headers=headers, mimetype="text/html")


def flakiness(redis: Redis, repo: Repo, now: float, read_all: bool) -> Flakiness:
    record = Record(redis, repo.id)
    names = record.jobs()
    flaky, jobs_read, outcomes_read, rerun_seconds = [], 0, 0, 0.0
    for name in reversed(names):
        if outcomes_read >= OUTCOMES_A_REPO and not read_all:
            break
        jobs_read += 1
        if outcomes := record.outcomes(name):  # a history can expire before its name does
            job = summarize(outcomes)
            outcomes_read += len(outcomes)
            rerun_seconds += job.rerun_seconds
            if job.flaky_commits:
                flaky.append(replace(job, recent=job.recent[-BUILDS_SHOWN:]))
    # Add ten clean commits to each job's rate, so that a job with one flake in one commit doesn't lead the list.
    flaky.sort(key=lambda job: (-job.flaky_commits / (job.commits + 10), -job.rerun_seconds, job.title))
    return Flakiness(repo.name, len(names), jobs_read, rerun_seconds, flaky, failing_tests.notable(redis, repo.id, now))


def _cause(flake: Outcome | None) -> str:
    """Return a flake's cause in its own words. The first two releases kept only a signature, with "N" for numbers."""
    if flake is None:
        return ""
    words = without_digest(flake.signature)
    is_readable = not (WRAPPER.match(words) or re.search(r"\b(?:N|ID)\b", words))
    return flake.headline or (words if is_readable else ", ".join(flake.tests))


def _site(api_url: str) -> str:
    """Return the address of the GitHub web site that belongs to this API URL."""
    return api_url.removesuffix("/api/v3").replace("://api.", "://", 1)


def _span(seconds: float, days: bool = True) -> str:
    total = max(0, int(seconds))
    if total < 60:
        return f"{total} s"
    if total < HOUR:
        return f"{total // 60} min"
    if days and total >= 2 * DAY:
        return f"{total // DAY} days"
    minutes = total % HOUR // 60
    return f"{total // HOUR} h {minutes} min" if minutes and total < 10 * HOUR else f"{total // HOUR:,} h"
