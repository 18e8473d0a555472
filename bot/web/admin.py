"""The door to the operator's pages."""

import hmac

from flask import abort, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from bot.settings import Settings


def require_token(settings: Settings) -> None:
    if settings.admin_token is None:
        abort(404)
    credentials = request.authorization
    given = (credentials.token if credentials.type == "bearer" else credentials.password) if credentials else None
    if not hmac.compare_digest((given or "").encode(), settings.admin_token.get_secret_value().encode()):
        challenge = WWWAuthenticate("basic", {"realm": "runci"})
        raise Unauthorized("give RUNCI_ADMIN_TOKEN as a Bearer token or as the password", www_authenticate=challenge)
