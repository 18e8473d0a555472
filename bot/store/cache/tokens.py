"""One token for each installation, shared by all workers. An ETag belongs to its token, so sharing one gives 304s.

The token is encrypted with a key derived from the App's private key, so a copy of Redis holds no usable credential.
"""

import base64
import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from redis import Redis

from bot.store import keys
from bot.store.limits.locks import one_at_a_time

Mint = Callable[[], tuple[str, float]]  # returns a new token, and for how many seconds to use it
LAG_SECONDS = 10  # for how long GitHub may reject a new token, until all its servers know of it


@dataclass(frozen=True)
class SharedTokens:
    redis: Redis
    app_key: bytes = field(repr=False)
    clock: Callable[[], float]

    def get(self, installation: int, mint: Mint, rejected: str = "") -> str:
        """Return the shared token. Mint one if there is none, or if it is the `rejected` one and no longer new."""
        secret = HKDF(SHA256(), 32, None, f"runci installation token {installation}".encode()).derive(self.app_key)
        # While the App's key is being replaced, the workers with each key share a token of their own.
        key = keys.token(installation, hashlib.sha256(secret).hexdigest()[:16])
        seal = Fernet(base64.urlsafe_b64encode(secret))

        def stored() -> str:
            sealed = self.redis.get(key)
            with suppress(InvalidToken):
                if sealed:
                    token, age = seal.decrypt(sealed).decode(), self.clock() - seal.extract_timestamp(sealed)
                    return token if token != rejected or 0 <= age < LAG_SECONDS else ""
            return ""

        if token := stored():
            return token
        with one_at_a_time(self.redis, key):
            if not (token := stored()):
                token, seconds = mint()
                self.redis.set(key, seal.encrypt_at_time(token.encode(), int(self.clock())), ex=max(1, int(seconds)))
        return token
