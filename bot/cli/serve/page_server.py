"""The program that renders the pages, apart from the webhook and at a lower priority. `page_process.py` starts it.

Its arguments are a socket to its parent and a number of threads. It reads the settings from the socket, since `.env`
may have changed since the parent started. Then it answers numbered requests, in any order, until the socket closes.
"""

import gc
import io
import os
import pickle
import signal
import socket
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO
from wsgiref.types import WSGIEnvironment

import structlog

from bot.cli.serve import wsgi
from bot.logging_setup import configure_logs
from bot.web.app import create_app

LENGTH = struct.Struct("!I")
_NICENESS = 10  # on Linux, about a tenth of a core that the webhook or a worker also wants

log = structlog.get_logger()


def framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


def _receive(stream: BinaryIO) -> Any:
    try:
        return pickle.loads(stream.read(*LENGTH.unpack(stream.read(LENGTH.size))))
    except (OSError, EOFError, struct.error, pickle.UnpicklingError):
        os._exit(0)  # the parent has ended, and nobody waits for the pages in hand


def _give_way() -> None:
    """Yield the CPU to the other processes, and be the first that Linux kills for lack of memory.

    Call this before starting a thread, since on Linux each thread has its own priority.
    """
    with suppress(OSError):
        os.nice(_NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _serve(parent: socket.socket, threads: ThreadPoolExecutor) -> None:
    stream, sending = parent.makefile("rb"), threading.Lock()
    settings = _receive(stream)
    configure_logs(settings)
    app = create_app(settings)
    for template in app.jinja_env.list_templates():  # or its first viewer would wait for it to compile
        app.jinja_env.get_template(template)
    # A long list makes many objects, and each collection that they set off would walk all the modules' too.
    gc.freeze()
    gc.set_threshold(10_000)
    _give_way()

    def answer(number: int, environ: WSGIEnvironment, body: bytes) -> None:
        try:
            message = framed((number, wsgi.call(app, environ, io.BytesIO(body))))
        except Exception:  # Flask handles a view's own errors
            log.exception("page failed")
            message = framed((number, None))
        with sending:
            parent.sendall(message)

    while True:
        threads.submit(answer, *_receive(stream))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it may reach the whole group, while the parent still needs pages
    _serve(socket.socket(fileno=int(sys.argv[1])), ThreadPoolExecutor(int(sys.argv[2])))
