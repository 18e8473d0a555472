"""The Flask app under granian: a small parent process, and one child that serves, with its own for the pages."""

import atexit
import logging
import multiprocessing
import multiprocessing.connection
import multiprocessing.resource_tracker
import os
import pkgutil
import signal
import sys
import threading
from functools import partial
from typing import Any

import structlog
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from bot.cli.serve.listening import free_address
from bot.logging_setup import configure_logs
from bot.settings import Settings

# Imported by name in the child, so that the parent process doesn't load their libraries.
_APP_FACTORY = "bot.web.app:app_from_environment"
_GATEWAY = "bot.cli.serve.gateway:Gateway"
# A request partly waits for Redis to sync, and concurrent ones share a sync. More threads only contend for the GIL.
_THREADS = 8
_DEADLINE_SECONDS = 10  # for the headers, and again for the body. GitHub itself gives up after ten
_STOP_SECONDS = 5

log = structlog.get_logger()


class _Server(Granian):  # type: ignore[valid-type, misc]
    def startup(self, *args: Any) -> None:
        """Start the child, and the thread that watches it, with the signals to stop blocked.

        Python runs a handler only in the main thread, which would sleep on if the other thread received the signal.
        """
        if multiprocessing.get_start_method() != "fork":
            multiprocessing.resource_tracker.ensure_running()  # first, since starting it unblocks them
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        super().startup(*args)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def serve_web(settings: Settings) -> None:
    server = _Server(
        _APP_FACTORY,
        address=free_address(settings),
        port=settings.port,
        interface=Interfaces.RSGI,
        http=HTTPModes.http1,
        websockets=False,
        http1_settings=HTTP1Settings(header_read_timeout=1000 * _DEADLINE_SECONDS),
        workers_kill_timeout=_STOP_SECONDS,
        log_level=LogLevels.warning,
        log_dictconfig={"handlers": {}, "loggers": {"_granian": {"propagate": True}}},
    )
    logging.getLogger("_granian").addFilter(_report_only_real_kills)
    server.serve(target_loader=partial(_load_app, settings), wrap_loader=False)


def _report_only_real_kills(record: logging.LogRecord) -> bool:
    """Replace granian's warning that it kills "worker-1", which is its child and not runci's worker of that name.

    On a busy machine it also warns after a clean stop: two of its threads wait for the child, and the one that doesn't
    collect it takes it to be alive. The child's sentinel has no such race.
    """
    if not record.getMessage().startswith("Killing worker-"):
        return True
    for child in multiprocessing.active_children():
        if not multiprocessing.connection.wait([child.sentinel], timeout=0):
            log.warning("process killed: it did not stop in time", process="web")
    return False


def _load_app(settings: Settings) -> Any:
    """Build the app. This runs in granian's child, which is forked on Linux and a fresh interpreter on macOS."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the parent's handler, if inherited, would swallow an early stop
    # Only SIGINT stays blocked, here and in the pages' process. Ctrl-C reaches the whole group, and to end before the
    # parent asks would count as a crash.
    signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGINT})
    configure_logs(settings)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        app = pkgutil.resolve_name(_APP_FACTORY)()
        gateway = pkgutil.resolve_name(_GATEWAY)(app, settings, _THREADS, _DEADLINE_SECONDS)
    except Exception:  # multiprocessing would print the traceback without masking secrets
        logging.getLogger(__name__).exception("the web app did not load")
        sys.exit(1)
    # Skip the interpreter's teardown, as a forked child does: granian panics if one of its threads is still in Python.
    atexit.register(os._exit, 0)
    return gateway


def _exit_with_parent() -> None:
    """Exit when the parent process does. A killed parent can't stop its child, which would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
