"""Signing in with GitHub, and out again."""

import hmac
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn
from urllib.parse import quote, unquote

import structlog
from flask import Blueprint, abort, redirect, request
from redis import Redis
from werkzeug import Response

from bot.core.model.events import HostTime
from bot.services.errors import Unavailable
from bot.services.github import oauth
from bot.services.github.visibility import Account
from bot.settings import Settings
from bot.store.keys import HOUR
from bot.web.admin_token import require_token
from bot.web.cookies import Cookie, Cookies
from bot.web.rendering import render, root, unshared

MAX_NEXT = 2000  # so that the cookie fits in a browser's 4,096 bytes
_AGAIN = "Go back to the page that you wanted, and sign in again."
_WRONG_CLIENT = (
    "GitHub rejects this bot's credentials. Whoever runs it must check RUNCI_APP_CLIENT_ID and RUNCI_APP_CLIENT_SECRET."
)
# By GitHub's name for the error. Its own description is never shown, since anyone can put one in a link.
_FAILURES = {
    "access_denied": (403, f"You cancelled the sign-in on GitHub. {_AGAIN}"),
    "bad_verification_code": (400, f"GitHub's code for this sign-in has expired, or has been used. {_AGAIN}"),
    "unverified_user_email": (403, "GitHub lets you sign in only once you have verified your primary email address."),
    "incorrect_client_credentials": (502, _WRONG_CLIENT),
    "Not Found": (502, _WRONG_CLIENT),
    "redirect_uri_mismatch": (502, "Whoever runs this bot must add {callback} to the App's callback URLs on GitHub."),
    "application_suspended": (502, "GitHub has suspended this bot's App. Tell whoever runs the bot."),
}

log = structlog.get_logger()


@dataclass(frozen=True)
class Attempt:
    state: str
    verifier: str  # for PKCE
    next: str


SESSION = Cookie("runci_session", Account, 8 * HOUR)


def routes(settings: Settings, redis: Redis, clock: Callable[[], HostTime]) -> Blueprint:
    blueprint, cookies = Blueprint("sign_in", __name__), Cookies(settings, redis, clock)

    @blueprint.get("/login")
    def login() -> Response:
        # Once a browser is asked for a password at this depth, it sends it with each request for the pages under /r/.
        if request.args.get("as") == "operator":
            require_token(settings)
            return redirect(root() + _next().removeprefix("/"), 303)
        _require_sign_in(settings)
        attempt = Attempt(secrets.token_urlsafe(24), secrets.token_urlsafe(48), _next())
        response = redirect(oauth.authorization_url(settings, attempt.state, attempt.verifier), 303)
        cookies.write(response, _cookie_of(attempt.state), attempt)
        return response

    @blueprint.get(oauth.CALLBACK_PATH)
    def callback() -> Response:
        _require_sign_in(settings)
        cookie = _cookie_of(request.args.get("state", ""))
        if not cookies.was_sent(cookie) and cookies.read(SESSION) is not None:  # after Back or a reload
            return redirect(f"{settings.public_url}/", 303)
        attempt = _attempt(settings, cookies, cookie)
        user = _identify(settings, attempt)
        response = redirect(f"{settings.public_url}{attempt.next}", 303)
        cookies.write(response, SESSION, user)
        cookies.delete(response, cookie)
        log.info("signed in", login=user.login)
        return response

    @blueprint.post("/logout")
    def logout() -> Response:
        _require_sign_in(settings)
        response = render("signed_out.html", settings, clock())
        if cookies.was_sent(SESSION):  # another site's form doesn't send it, and so can't sign anyone out
            cookies.delete(response, SESSION)
        return response

    blueprint.after_request(unshared)
    return blueprint


def _require_sign_in(settings: Settings) -> None:
    if not settings.has_sign_in:
        abort(404, "Whoever runs this bot hasn't set up signing in with GitHub.")


def _next() -> str:
    """Return the path to go to afterwards, from the bot's root: a page under /r/, or else the root itself."""
    path = quote(request.args.get("next", ""), safe="/?&=%+:@,", errors="replace")
    climbs = ".." in re.split(r"[/\\]", unquote(path.partition("?")[0]))
    return path if path.startswith("/r/") and not climbs and len(path) <= MAX_NEXT else "/"


def _cookie_of(state: str) -> Cookie[Attempt]:
    """Each sign-in has its own cookie, so that one in another tab doesn't replace it."""
    return Cookie(f"runci_sign_in_{state[:8]}", Attempt, 15 * 60)


def _attempt(settings: Settings, cookies: Cookies, cookie: Cookie[Attempt]) -> Attempt:
    """Return the sign-in that this browser began, if it is the one that GitHub is answering."""
    if not cookies.was_sent(cookie):
        abort(
            400,
            "Your browser sent no cookie for this sign-in. Either it blocks cookies, or the sign-in is over, took too "
            f"long, or began at another address than {settings.public_url}. {_AGAIN}",
        )
    attempt = cookies.read(cookie) or abort(400, f"This sign-in has expired. {_AGAIN}")
    if not hmac.compare_digest(attempt.state.encode(), request.args.get("state", "").encode(errors="replace")):
        abort(400, f"This isn't the sign-in that your browser began. {_AGAIN}")
    return attempt


def _identify(settings: Settings, attempt: Attempt) -> Account:
    if "error" in request.args or not request.args.get("code"):
        _fail(settings, request.args.get("error", ""))
    try:
        return oauth.identify(settings, request.args["code"], attempt.verifier)
    except oauth.CodeRefused as refusal:
        log.warning("GitHub refused a sign-in", error=str(refusal))
        _fail(settings, str(refusal))
    except Unavailable as error:
        log.warning("a sign-in failed", error=str(error))
        abort(502, f"The sign-in failed: {error}. {_AGAIN}")


def _fail(settings: Settings, error: str) -> NoReturn:
    status, text = _FAILURES.get(error, (400, f"GitHub didn't complete the sign-in. {_AGAIN}"))
    abort(status, text.format(callback=oauth.callback_url(settings)))
