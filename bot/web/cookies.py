"""The viewers' cookies. Each is encrypted and signed, and holds its own time, so the server keeps no sessions."""

import base64
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from flask import request
from redis import Redis
from werkzeug import Response

from bot.settings import Settings
from bot.store import formats, keys

T = TypeVar("T")


@dataclass(frozen=True)
class Cookie(Generic[T]):
    name: str
    shape: type[T]
    seconds: int


@dataclass(frozen=True)
class Cookies:
    settings: Settings
    redis: Redis
    clock: Callable[[], float]

    def was_sent(self, cookie: Cookie[T]) -> bool:
        return self._name(cookie) in request.cookies

    def read(self, cookie: Cookie[T]) -> T | None:
        """Return the request's cookie; None if it is missing, expired or not ours."""
        if not self.settings.has_sign_in or not self.was_sent(cookie):
            return None
        sealed = request.cookies[self._name(cookie)].encode(errors="replace")
        try:
            stored = self._seal(cookie).decrypt_at_time(sealed, cookie.seconds, int(self.clock()))
        except InvalidToken:
            return None
        return formats.load_if_readable(cookie.shape, stored)

    def write(self, response: Response, cookie: Cookie[T], value: T) -> None:
        sealed = self._seal(cookie).encrypt_at_time(formats.dump(value), int(self.clock())).decode()
        response.set_cookie(self._name(cookie), sealed, max_age=cookie.seconds, **self._attributes)

    def delete(self, response: Response, cookie: Cookie[T]) -> None:
        response.delete_cookie(self._name(cookie), **self._attributes)

    @property
    def _attributes(self) -> dict[str, Any]:
        url = urlsplit(self.settings.public_url or "")
        # Lax and not Strict, since viewers arrive by links on GitHub.
        return {"path": url.path or "/", "secure": url.scheme == "https", "httponly": True, "samesite": "Lax"}

    def _name(self, cookie: Cookie[T]) -> str:
        """Add the prefix that keeps other subdomains from setting the cookie, where browsers allow it."""
        attributes = self._attributes
        return f"__Host-{cookie.name}" if attributes["secure"] and attributes["path"] == "/" else cookie.name

    def _seal(self, cookie: Cookie[T]) -> Fernet:
        """Derive the key from a random one in Redis and the client secret, so that neither alone can forge a cookie."""
        assert self.settings.app_client_secret, "only settings that have a sign-in get here"
        while not (salt := self.redis.get(keys.SIGN_IN_KEY)):
            self.redis.set(keys.SIGN_IN_KEY, secrets.token_hex(32), nx=True)
        assert isinstance(salt, bytes)
        secret = self.settings.app_client_secret.get_secret_value().encode()
        return Fernet(base64.urlsafe_b64encode(HKDF(SHA256(), 32, salt, cookie.name.encode()).derive(secret)))
