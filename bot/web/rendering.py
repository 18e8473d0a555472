"""Render a template as a page that loads nothing else and runs no script."""

import hashlib
from base64 import b64encode
from functools import lru_cache

from flask import Response, render_template, request
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.core.text import date_and_time, without_icon
from bot.core.triage.logs.cleaning import visible
from bot.core.triage.logs.fence import safe_text
from bot.settings import Settings
from bot.store.keys import DAY, HOUR


class _Replies(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_address(url)


_MARKDOWN = _Replies("zero").enable(["backticks", "emphasis", "escape", "fence", "link", "list"])
_log_text = lru_cache(maxsize=256)(safe_text)  # masking is slow, and a job's attempts often fail alike


def render(template: str, settings: Settings, now: float, **values: object) -> Response:
    html = render_template(
        template,
        name=settings.name,
        site=settings.github_site,
        root=root(),
        now=now,
        span=span,
        utc=date_and_time,
        markdown=markdown,
        log_text=lambda lines: _log_text(tuple(lines)),
        visible=visible,
        is_web_address=is_web_address,
        **values,
    )
    style = html.partition("<style>")[2].partition("</style>")[0]
    allowed = f"style-src 'sha256-{b64encode(hashlib.sha256(style.encode()).digest()).decode()}'"
    policy = (
        f"default-src 'none'; {allowed}; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
    return unshared(Response(html, headers={"Content-Security-Policy": policy}, mimetype="text/html"))


def unshared(response: Response) -> Response:
    """Keep the response out of caches, and its address from the sites that it links to."""
    headers = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
    response.headers.update(headers)
    return response


def is_web_address(url: str) -> bool:
    return url.startswith(("http://", "https://"))


@lru_cache(maxsize=1024)
def markdown(text: str, inline: bool = True) -> Markup:
    """Render a reply's words, without their icon. HTML in them stays text."""
    text = without_icon(text).replace("\\|", "|")  # replies escape it everywhere, for their tables
    return Markup(_MARKDOWN.renderInline(text) if inline else _MARKDOWN.render(text))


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
