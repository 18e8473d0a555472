"""An adapter between granian and Flask that gives a request a thread only once its whole body has arrived.

granian's own WSGI interface assigns a thread after the headers and waits for the body without limit, so a few stalled
senders would hold every thread. ASGI adapters do the same, or buffer any number of bodies of any size. waitress never
cuts off a sender that trickles.
"""

import asyncio
import io
import json
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from wsgiref.types import WSGIApplication

import structlog
from granian.rsgi import HTTPProtocol, ProtocolClosed, Scope  # type: ignore[attr-defined]

from bot.cli.serve import wsgi
from bot.cli.serve.page_gateway import PageGateway
from bot.settings import Settings
from bot.web.webhook import MAX_BYTES

# Any other path is a page, which another process serves. /metrics stays, since it flushes the webhook's counts.
_OWN_PATHS = frozenset({"webhook", "healthz", "readyz", "metrics"})
_HELD_BYTES = 4 * MAX_BYTES  # the limit on all buffered bodies together
_SMALL_BYTES = 256 * 1024  # a body up to this size always has room, so that large ones can't crowd out a command

log = structlog.get_logger()


class _NoRoom(Exception):
    pass


class Gateway:
    """An application for RSGI, granian's asynchronous interface."""

    def __init__(self, app: WSGIApplication, settings: Settings, threads: int, body_seconds: int) -> None:
        self._app, self._body_seconds = app, body_seconds
        self._threads = ThreadPoolExecutor(threads)
        self._held = 0
        self._pages = PageGateway(settings, body_seconds)

    async def __rsgi__(self, scope: Scope, protocol: HTTPProtocol) -> None:
        if scope.path.strip("/") not in _OWN_PATHS:  # the app too takes //webhook and /webhook/ for /webhook
            await self._pages.handle(scope, protocol)
            return
        body, length = io.BytesIO(), int(scope.headers.get("content-length") or 0)
        try:
            if length <= MAX_BYTES:  # the app refuses a longer body by its Content-Length alone
                async with asyncio.timeout(self._body_seconds):
                    await self._read(protocol, body, length)
            await asyncio.get_running_loop().run_in_executor(self._threads, _answer, self._app, scope, body, protocol)
        except TimeoutError:
            _refuse(scope, protocol, HTTPStatus.REQUEST_TIMEOUT, f"the body took over {self._body_seconds} s to arrive")
        except _NoRoom:
            _refuse(scope, protocol, HTTPStatus.SERVICE_UNAVAILABLE, "too many large bodies are arriving at once")
        except ProtocolClosed:
            _refuse(scope, protocol, HTTPStatus.BAD_REQUEST, "the body was cut short")
        finally:
            self._held -= body.seek(0, io.SEEK_END)
            body.close()  # or an exception's traceback would keep it until the next collection

    def __rsgi_init__(self, loop: asyncio.AbstractEventLoop) -> None:
        loop.run_until_complete(self._pages.start())

    def __rsgi_del__(self, loop: asyncio.AbstractEventLoop) -> None:
        loop.run_until_complete(self._pages.stop())

    async def _read(self, protocol: HTTPProtocol, body: io.BytesIO, length: int) -> None:
        if 0 < length <= _SMALL_BYTES:  # read it in one await, since each one contends with the threads for the GIL
            self._held += body.write(await protocol())
            return
        async for chunk in protocol:
            self._held += body.write(chunk)
            if body.tell() > MAX_BYTES:  # enough for the app to refuse it
                return
            if body.tell() > _SMALL_BYTES and self._held > _HELD_BYTES:
                raise _NoRoom
        if body.tell() < length:  # granian ends the stream quietly when the sender hangs up
            raise ProtocolClosed


def _answer(app: WSGIApplication, scope: Scope, body: io.BytesIO, protocol: HTTPProtocol) -> None:
    answer = wsgi.call(app, wsgi.environ_of(scope), body)
    protocol.response_bytes(answer.status, answer.headers, answer.body)


def _refuse(scope: Scope, protocol: HTTPProtocol, status: HTTPStatus, reason: str) -> None:
    log.info("request dropped", reason=reason, client=scope.client)
    headers = [("Content-Type", "application/json"), ("Connection", "close")]
    protocol.response_str(status, headers, json.dumps({"error": reason}))
