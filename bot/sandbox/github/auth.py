"""Identifies callers by their tokens. Expiry goes by real time, since that is what the caller signs with."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.sandbox.github.base import Refusal

APP_ID = 4242
APP_SLUG = "bot"
APP_LOGIN = f"{APP_SLUG}[bot]"
USER_LOGIN = "bot"
USER_TOKEN_SECONDS = 8 * 3600


@dataclass(frozen=True)
class Caller:
    kind: Literal["user", "app", "installation", "anonymous"]
    login: str
    owner: str | None = None  # the one account that an installation token reaches
    expires_at: float = float("inf")


@cache
def _private_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def app_key() -> str:
    pem, layout = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return _private_key().private_bytes(pem, layout, serialization.NoEncryption()).decode()


class Credentials:
    def __init__(self) -> None:
        self.personal = "ghp_" + secrets.token_hex(18)
        self.scopes: str | None = "read:org, repo"  # of the personal token; None if it is fine-grained
        self.clock: Callable[[], float] = time.time  # a test of a wrong clock sets this
        self.issued: dict[str, Caller] = {}
        self.is_token_revoked = self.is_key_revoked = False

    def issue(self, owner: str) -> tuple[str, int]:
        token, expires_at = "ghs_" + secrets.token_hex(18), int(self.clock()) + 3600
        self.issued[token] = Caller("installation", APP_LOGIN, owner.lower(), expires_at)
        return token, expires_at

    def issue_to_user(self, login: str) -> str:
        token = "ghu_" + secrets.token_hex(18)
        self.issued[token] = Caller("user", login, expires_at=self.clock() + USER_TOKEN_SECONDS)
        return token

    def identify(self, authorization: str | None) -> Caller:
        if not authorization:
            return Caller("anonymous", "")
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer" and token.count(".") == 2:
            if self.is_key_revoked:
                raise Refusal(401, "A JSON web token could not be decoded")
            _check_jwt(token, self.clock())
            return Caller("app", APP_LOGIN)
        is_personal = token == self.personal and not self.is_token_revoked
        caller = Caller("user", USER_LOGIN) if is_personal else self.issued.get(token)
        if caller is None or caller.expires_at <= self.clock() or scheme.lower() not in ("token", "bearer"):
            raise Refusal(401, "Bad credentials")
        return caller


def _check_jwt(token: str, now: float) -> None:
    try:
        claims = jwt.decode(
            token,
            _private_key().public_key(),
            ["RS256"],
            options={"require": ["exp", "iat", "iss"], "verify_exp": False, "verify_iat": False},
        )
    except jwt.InvalidTokenError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if str(claims["iss"]) != str(APP_ID):
        raise Refusal(401, "A JSON web token could not be decoded")
    if claims["iat"] > now:
        raise Refusal(
            401, "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued"
        )
    if claims["exp"] <= now:
        raise Refusal(401, "'Expiration time' claim ('exp') must be a numeric value representing the future time")
    if claims["exp"] > now + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
