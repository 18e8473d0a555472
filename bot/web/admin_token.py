"""The operator's token, as a request presents it. No cookie stands in for it."""

import hmac

from flask import abort, request
from werkzeug.datastructures import Authorization, WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from bot.settings import Settings


def is_token(settings: Settings, credentials: Authorization | None) -> bool:
    if settings.admin_token is None or credentials is None:
        return False
    given = credentials.token if credentials.type == "bearer" else credentials.password
    return hmac.compare_digest((given or "").encode(), settings.admin_token.get_secret_value().encode())


def require_token(settings: Settings) -> None:
    if settings.admin_token is None:
        abort(404, "This page is off, since RUNCI_ADMIN_TOKEN is not set.")
    if not is_token(settings, request.authorization):
        challenge = WWWAuthenticate("basic", {"realm": "runci"})
        raise Unauthorized("give RUNCI_ADMIN_TOKEN as a Bearer token or as the password", www_authenticate=challenge)
