"""Admit requests for pages, which anyone may send, so that no number of them takes much from the webhook's process.

All that happens here is to pass them to another process and their answers back, within limits on how many wait and on
the memory of answers that haven't been read. The operator has limits apart from everyone else's.
"""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from itertools import pairwise

import structlog
from granian.rsgi import HTTPProtocol, ProtocolClosed, Scope  # type: ignore[attr-defined]
from werkzeug.datastructures import Authorization

from bot.cli.serve import wsgi
from bot.cli.serve.page_process import PageProcess
from bot.settings import Settings
from bot.web.admin_token import is_token

_PUBLIC_THREADS = 4
_OPERATOR_THREADS = 2
_QUEUE_LENGTH = 16
_QUEUE_SECONDS = 10
_BODY_BYTES = 16 * 1024
_UNREAD_BYTES = 32 * 1024 * 1024
_CONNECTION_BYTES = _UNREAD_BYTES // 256  # the least that an answer counts for: granian takes 1,024 connections in all
_PIECE_BYTES = 4 * 1024
_BUFFERED_PIECES = 16  # what granian's write buffer holds, whatever their size
_KERNEL_BYTES = 12 * 1024  # the kernel takes this much of an answer at once, even if nobody reads
_RETRY_SECONDS = 5
_WARNING_SECONDS = 60

log = structlog.get_logger()


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        self.status, self.reason = status, reason


class _Share:
    """What one kind of viewer may use at once."""

    def __init__(self, threads: int) -> None:
        self.threads, self._capacity = asyncio.Semaphore(threads), threads + _QUEUE_LENGTH
        self.requests = self.unread_bytes = 0

    @property
    def is_full(self) -> bool:
        return self.requests >= self._capacity or self.unread_bytes >= _UNREAD_BYTES


class PageGateway:
    def __init__(self, settings: Settings, body_seconds: int) -> None:
        self._settings, self._body_seconds = settings, body_seconds
        self._process = PageProcess(settings, _PUBLIC_THREADS + _OPERATOR_THREADS)
        self._public, self._operator = _Share(_PUBLIC_THREADS), _Share(_OPERATOR_THREADS)
        self._warn_at = 0.0

    async def handle(self, scope: Scope, protocol: HTTPProtocol) -> None:
        credentials = Authorization.from_header(scope.headers.get("authorization"))
        share = self._operator if is_token(self._settings, credentials) else self._public
        with suppress(ProtocolClosed):  # the viewer has gone
            try:
                await self._pass_on(scope, protocol, share)
            except _Refused as refusal:
                _refuse(scope, protocol, refusal)

    async def start(self) -> None:
        """Spare the first contributor a wait of seconds. With no public pages, the memory may never be needed."""
        if self._settings.public_url:
            await self._process.start()

    async def stop(self) -> None:
        await self._process.stop()

    async def _pass_on(self, scope: Scope, protocol: HTTPProtocol, share: _Share) -> None:
        answer = await self._render(scope, await self._read(scope, protocol), share)
        size = max(len(answer.body), _CONNECTION_BYTES)
        share.unread_bytes += size
        try:
            # granian holds an answer for as long as the viewer takes to read it, and tells only of a stream when it
            # has let go: `client_disconnect` returns once the last piece is in its write buffer, or the viewer has
            # gone.
            stream = protocol.response_stream(answer.status, [*answer.headers, ("Connection", "close")])
            for piece in _pieces(answer.body):
                await stream.send_bytes(piece)
            del answer, stream
            await protocol.client_disconnect()
        finally:
            share.unread_bytes -= size

    async def _read(self, scope: Scope, protocol: HTTPProtocol) -> bytes:
        body, length = b"", int(scope.headers.get("content-length") or 0)
        if 0 < length <= _BODY_BYTES or "transfer-encoding" in scope.headers:
            try:
                async with asyncio.timeout(self._body_seconds):
                    async for chunk in protocol:
                        if len(body := body + chunk) > _BODY_BYTES:
                            break
            except TimeoutError:
                reason = f"the body took over {self._body_seconds} s to arrive"
                raise _Refused(HTTPStatus.REQUEST_TIMEOUT, reason) from None
        if max(length, len(body)) > _BODY_BYTES:
            reason = f"only /webhook takes a body of over {_BODY_BYTES // 1024} KB"
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        if len(body) < length:
            raise _Refused(HTTPStatus.BAD_REQUEST, "the body was cut short")
        return body

    async def _render(self, scope: Scope, body: bytes, share: _Share) -> wsgi.Answer:
        if share.is_full:
            raise self._busy(scope, share)
        share.requests += 1
        try:
            async with asyncio.timeout(_QUEUE_SECONDS) as deadline, share.threads:
                deadline.reschedule(None)  # it was only for the wait
                answer = await self._process.answer(wsgi.environ_of(scope), body)
        except TimeoutError:
            raise self._busy(scope, share) from None
        finally:
            share.requests -= 1
        if answer is None:
            raise _Refused(HTTPStatus.SERVICE_UNAVAILABLE, "the pages are restarting; try again in a few seconds")
        if share.unread_bytes >= _UNREAD_BYTES:  # it filled while this request waited
            raise self._busy(scope, share)
        return answer

    def _busy(self, scope: Scope, share: _Share) -> _Refused:
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _WARNING_SECONDS
            log.warning("refusing page views: too many at once", waiting=share.requests, unread=share.unread_bytes)
        if self._settings.admin_token and share is self._public and scope.path.startswith("/dashboard"):
            # A browser sends the token only once it has been asked for it.
            return _Refused(HTTPStatus.UNAUTHORIZED, "give RUNCI_ADMIN_TOKEN as a Bearer token or as the password")
        return _Refused(HTTPStatus.SERVICE_UNAVAILABLE, "too many pages are being viewed; try again in a few seconds")


def _pieces(body: bytes) -> Iterator[bytes]:
    """Divide an answer so that its last piece enters granian's write buffer only once the kernel has nearly all of it.

    The last pieces are single bytes, which push the rest out of that buffer. Otherwise an answer a little larger than
    the kernel takes would stay there, and keep its connection, with its room given back.
    """
    tail = len(body) - _BUFFERED_PIECES if len(body) > _KERNEL_BYTES else len(body)
    for start, end in pairwise([*range(0, tail, _PIECE_BYTES), *range(tail, len(body) + 1)]):
        yield body[start:end]


def _refuse(scope: Scope, protocol: HTTPProtocol, refusal: _Refused) -> None:
    """Answer with no template and no line in the log, since a flood gets thousands of these."""
    status = refusal.status
    headers = [("Connection", "close"), ("Cache-Control", "no-store")]
    if status is HTTPStatus.SERVICE_UNAVAILABLE:
        headers.append(("Retry-After", str(_RETRY_SECONDS)))
    if status is HTTPStatus.UNAUTHORIZED:
        headers.append(("WWW-Authenticate", "Basic realm=runci"))
    if "text/html" in (scope.headers.get("accept") or ""):
        headers += [("Content-Type", "text/html; charset=utf-8"), ("Content-Security-Policy", "default-src 'none'")]
        text = (
            '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
            f'<meta name="color-scheme" content="light dark"><title>{status.phrase}</title>'
            f"<h1>{status.phrase}</h1><p>{refusal.reason[0].upper()}{refusal.reason[1:]}.</p></html>"
        )
    else:
        headers.append(("Content-Type", "application/json"))
        text = json.dumps({"error": refusal.reason})
    protocol.response_str(status, headers, text)
