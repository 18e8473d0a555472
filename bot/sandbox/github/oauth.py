"""Signing in with the App: GitHub's page that asks for consent, and the exchange of its code for a token."""

from __future__ import annotations

import base64
import hashlib
import html
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode

from bot.sandbox.github.apps import SIGNED_IN
from bot.sandbox.github.auth import USER_TOKEN_SECONDS
from bot.sandbox.github.base import Json
from bot.sandbox.server import Request, Response, json_response

if TYPE_CHECKING:
    from bot.sandbox.github.service import GitHub

AUTHORIZE, ACCESS_TOKEN = "/login/oauth/authorize", "/login/oauth/access_token"
CODE_SECONDS = 600
_ERRORS = {
    "access_denied": "The user has denied your application access.",
    "bad_verification_code": "The code passed is incorrect or expired.",
    "incorrect_client_credentials": "The client_id and/or client_secret passed are incorrect.",
    "redirect_uri_mismatch": "The redirect_uri MUST match the registered callback URL for this application.",
    "unverified_user_email": "The user must have a verified primary email.",
}
_CONSENT = """<form method="post">
<button name="authorize" value="0">Cancel</button> <button name="authorize" value="1">Authorize</button>
</form>"""


@dataclass(frozen=True)
class _Code:
    login: str
    callback: str
    challenge: str
    expires_at: int


class OAuth:
    def __init__(self, gh: GitHub) -> None:
        self.gh = gh
        self.user = SIGNED_IN  # who is signed in to GitHub, in every browser
        self.members = {SIGNED_IN}  # of the organization that owns the App
        self.is_app_public = False  # only members can sign in to a private App
        self.unverified: set[str] = set()  # users who haven't verified their email address
        self._consented: set[str] = set()
        self._codes: dict[str, _Code] = {}

    def authorize(self, request: Request) -> Response:
        """Ask for consent, unless the user has given it before, and send them back with a code."""
        app, query = self.gh.app, request.query
        if query.get("client_id") != app.client_id or not (self.is_app_public or self.user in self.members):
            return _page(404, "Page not found")
        callback = query.get("redirect_uri") or next(iter(app.callback_urls), "")
        if callback not in app.callback_urls:
            return _page(200, "The redirect_uri is not associated with this application.")
        if "code_challenge" in query and query.get("code_challenge_method") != "S256":
            return _page(400, "The code_challenge_method must be S256.")
        if request.method == "GET" and self.user not in self._consented:
            return _page(200, f"The App would like to verify your GitHub identity ({self.user})", _CONSENT)
        if request.method == "POST" and _form(request).get("authorize") != "1":
            result = _error("access_denied")
        else:
            self._consented.add(self.user)
            result = {"code": secrets.token_hex(10)}
            challenge, expires_at = query.get("code_challenge", ""), self.gh.now() + CODE_SECONDS
            self._codes[result["code"]] = _Code(self.user, callback, challenge, expires_at)
        state = {"state": query["state"]} if "state" in query else {}
        return Response(302, headers={"location": f"{callback}?{urlencode(result | state)}"})

    def access_token(self, request: Request) -> Response:
        """Exchange a code. An error has status 200 too, and the answer is a form unless JSON is asked for."""
        given = request.query | _form(request)
        if given.get("client_id") != self.gh.app.client_id:
            return json_response(404, {"error": "Not Found"})
        result = self._exchange(given)
        if "application/json" in request.headers.get("accept", ""):
            return json_response(200, result)
        return Response(200, urlencode(result).encode(), {"content-type": "application/x-www-form-urlencoded"})

    def _exchange(self, given: dict[str, str]) -> Json:
        if given.get("client_secret") != self.gh.app.client_secret:
            return _error("incorrect_client_credentials")
        code = self._codes.pop(given.get("code", ""), None)
        if code is None or code.expires_at <= self.gh.now():
            return _error("bad_verification_code")
        if given.get("redirect_uri", code.callback) != code.callback:
            return _error("redirect_uri_mismatch")
        digest = hashlib.sha256(given.get("code_verifier", "").encode()).digest()
        if code.challenge and code.challenge != base64.urlsafe_b64encode(digest).decode().rstrip("="):
            return _error("bad_verification_code")
        if code.login in self.unverified:
            return _error("unverified_user_email")
        return {
            "access_token": self.gh.credentials.issue_to_user(code.login),
            "expires_in": USER_TOKEN_SECONDS,
            "refresh_token": "ghr_" + secrets.token_hex(38),
            "refresh_token_expires_in": 15_897_600,
            "token_type": "bearer",
            "scope": "",
        }


def _form(request: Request) -> dict[str, str]:
    return request.body if isinstance(request.body, dict) else dict(parse_qsl(str(request.body or "")))


def _error(name: str) -> Json:
    return {"error": name, "error_description": _ERRORS[name], "error_uri": "https://docs.github.com/apps"}


def _page(status: int, heading: str, rest: str = "") -> Response:
    body = f'<!doctype html><title>GitHub</title><link rel="icon" href="data:,"><h1>{html.escape(heading)}</h1>{rest}'
    return Response(status, body.encode(), {"content-type": "text/html; charset=utf-8"})
