"""A GitHub App's credentials: its own signed token, and a token for each installation."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from github import Auth, GithubIntegration
from redis import Redis

from bot.services.errors import Halted, Refused
from bot.services.github.app.required_fields import checking
from bot.services.github.transport import PAGE_SIZE, Answer, route
from bot.settings import load_app_key
from bot.store.cache.tokens import SharedTokens

TOKEN_MARGIN_SECONDS = 300
LAG_WAIT_SECONDS = 3


class AppCredentials:
    def __init__(
        self, app_id: int, key: str, redis: Redis | None, call_as_app: Callable[..., Answer], clock: Callable[[], float]
    ) -> None:
        """With no `redis`, the installations' tokens are not shared with other processes."""
        self._offset = 0.0  # from the system's time to GitHub's, once GitHub has rejected a signature
        # PyGithub declares the key as text, but passes it on to PyJWT, which also takes a parsed one.
        self._sign = Auth.AppAuth.create_jwt_sign(partial(load_app_key, key), "RS256")  # type: ignore[arg-type]
        self._auth = Auth.AppAuth(app_id, sign_func=self._sign_by_githubs_time)
        self.integration = GithubIntegration(auth=self._auth, per_page=PAGE_SIZE)
        route(self.integration.requester, checking(call_as_app))
        self._shared = SharedTokens(redis, key.encode(), clock) if redis else None
        self._own_tokens: dict[int, str] = {}

    def authorization(self, installation: int | None, rejected: str = "") -> str:
        """Return the Authorization header for an installation or, with none, for the App.

        `rejected` is a header that GitHub has just refused. Its token is replaced, unless it may only be too new.
        """
        if installation is None:
            return f"Bearer {self._auth.token}"
        if self._shared:
            token = self._shared.get(installation, partial(self._mint, installation), rejected.removeprefix("token "))
        elif token := self._own_tokens.get(installation, ""):
            time.sleep(LAG_WAIT_SECONDS if rejected else 0)  # a command line's token is new, and it can wait
        else:
            token = self._own_tokens[installation] = self._mint(installation)[0]
        return f"token {token}"

    def correct_time(self, rejection: Answer) -> bool:
        """Sign by the `Date` of GitHub's rejection from now on. Return whether the time that we signed by was wrong."""
        offset = (rejection.date or time.time() + self._offset) - time.time()
        was_wrong, self._offset = abs(offset - self._offset) > 10, offset
        return was_wrong

    def _sign_by_githubs_time(self, claims: dict[str, Any]) -> str | bytes:
        return self._sign(claims | {name: int(claims[name] + self._offset) for name in ("iat", "exp")})

    def _mint(self, installation: int) -> tuple[str, float]:
        try:
            minted = self.integration.get_access_token(installation)
        except Refused as refusal:
            if refusal.status == 404:
                raise Halted("the App is no longer installed here") from None
            raise
        return minted.token, minted.expires_at.timestamp() - TOKEN_MARGIN_SECONDS - time.time() - self._offset
