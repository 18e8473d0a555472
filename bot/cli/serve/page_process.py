"""The webhook's end of the process that renders the pages. It is started when needed, and again after it dies."""

import asyncio
import itertools
import pickle
import socket
import subprocess
import sys
import time
from contextlib import suppress
from wsgiref.types import WSGIEnvironment

import structlog

from bot.cli.serve import page_server
from bot.cli.serve.page_server import LENGTH, framed
from bot.cli.serve.wsgi import Answer
from bot.settings import Settings

_FROZEN_SECONDS = 40  # a sign-in makes several calls to GitHub, of up to 10 s each
_RESTART_SECONDS = 1

log = structlog.get_logger()


class PageProcess:
    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings, self._threads = settings, threads
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Answer | None]] = {}
        self._starting = asyncio.Lock()
        self._restart_at = 0.0
        self._running: tuple[subprocess.Popen[bytes], asyncio.StreamWriter] | None = None

    async def start(self) -> None:
        async with self._starting:
            if not self._running and time.monotonic() >= self._restart_at:
                await self._start()

    async def answer(self, environ: WSGIEnvironment, body: bytes) -> Answer | None:
        """Return the app's answer, or None if the process failed. Send no more at once than it has threads."""
        await self.start()
        if not self._running:
            return None
        (process, writer), number = self._running, next(self._numbers)
        answered = self._waiting[number] = asyncio.Future[Answer | None]()
        writer.write(framed((number, environ, body)))
        await asyncio.wait([answered], timeout=_FROZEN_SECONDS)
        if not answered.done():
            log.error("process killed: it is frozen", process="pages", pid=process.pid)
            process.kill()
        return await answered

    async def stop(self) -> None:
        if self._running:
            process, writer = self._running
            self._listener.cancel()
            writer.close()
            process.kill()
            await asyncio.wait([self._listener])
            process.wait()

    async def _start(self) -> None:
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                # Not a fork, since this process has threads. -P keeps the working directory from shadowing our modules.
                command = [sys.executable, "-P", "-m", page_server.__name__, str(theirs.fileno()), str(self._threads)]
                process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        except OSError as error:  # out of memory or processes, perhaps only for now
            log.warning("process did not start", process="pages", error=str(error))
            self._restart_at = time.monotonic() + _RESTART_SECONDS
            return
        log.info("process started", process="pages", pid=process.pid)
        reader, writer = await asyncio.open_connection(sock=ours)
        writer.write(framed(self._settings))
        self._running = process, writer
        self._listener = asyncio.create_task(self._listen(process, reader, writer))

    async def _listen(
        self, process: subprocess.Popen[bytes], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                self._deliver(*pickle.loads(await reader.readexactly(length)))
        self._running, self._restart_at = None, time.monotonic() + _RESTART_SECONDS
        for number in list(self._waiting):
            self._deliver(number, None)
        writer.close()
        process.kill()
        log.warning("process died", process="pages", status=await asyncio.to_thread(process.wait))

    def _deliver(self, number: int, answer: Answer | None) -> None:
        if not (answered := self._waiting.pop(number)).cancelled():
            answered.set_result(answer)
