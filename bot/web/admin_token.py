"""The operator's token, as a request presents it. No cookie stands in for it."""

import hmac

from flask import abort, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from bot.settings import Settings


def has_token(settings: Settings) -> bool:
    credentials = request.authorization
    if settings.admin_token is None or credentials is None:
        return False
    given = credentials.token if credentials.type == "bearer" else credentials.password
    return hmac.compare_digest((given or "").encode(), settings.admin_token.get_secret_value().encode())


def require_token(settings: Settings) -> None:
    if settings.admin_token is None:
        abort(404)
    if not has_token(settings):
        challenge = WWWAuthenticate("basic", {"realm": "runci"})
        raise Unauthorized("give RUNCI_ADMIN_TOKEN as a Bearer token or as the password", www_authenticate=challenge)
