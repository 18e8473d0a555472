"""Render a template as a page that loads nothing else and runs no script."""

import secrets

from flask import Response, render_template, request

from bot.core.text import date_and_time
from bot.settings import Settings
from bot.store.keys import DAY, HOUR


def render(template: str, settings: Settings, now: float, **values: object) -> Response:
    nonce = secrets.token_urlsafe(16)
    html = render_template(
        template,
        name=settings.name,
        site=settings.github_site,
        root=root(),
        now=now,
        nonce=nonce,
        span=span,
        utc=date_and_time,
        **values,
    )
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(html, headers=headers, mimetype="text/html")


def root() -> str:
    """Return the relative link from this page to the bot's root, since a proxy may serve the bot under a path."""
    return "../" * (request.path.count("/") - 1) or "./"


def span(seconds: float, days: bool = True) -> str:
    total = max(0, int(seconds))
    if total < 60:
        return f"{total} s"
    if total < HOUR:
        return f"{total // 60} min"
    if days and total >= 2 * DAY:
        return f"{total // DAY} days"
    minutes = total % HOUR // 60
    return f"{total // HOUR} h {minutes} min" if minutes and total < 10 * HOUR else f"{total // HOUR:,} h"
