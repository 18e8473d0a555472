"""Errors: a page for a browser, and JSON for anything else."""

from flask import Response, jsonify, request
from werkzeug.exceptions import HTTPException

from bot.settings import Settings
from bot.web.access import NotShown
from bot.web.rendering import render, unshared


def response(error: HTTPException, settings: Settings) -> Response:
    is_browser = request.accept_mimetypes.best_match(("application/json", "text/html")) == "text/html"
    if is_browser:
        is_closed = isinstance(error, NotShown)
        answer = render(
            "error.html",
            settings,
            0,
            error=error,
            is_unknown_address=request.url_rule is None and error.code == 404,
            login=error.login if isinstance(error, NotShown) else "",
            here=request.full_path.removesuffix("?"),
            offers_sign_in=is_closed and settings.has_sign_in,
            offers_token=is_closed and settings.public_url and settings.admin_token,
        )
    else:
        answer = unshared(jsonify(error=error.description))
    answer.status_code = error.code or 500
    answer.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return answer
