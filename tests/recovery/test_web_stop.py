"""Stopping the real web server leaves no process behind, and its log tells the truth about how it went."""

import json
import os
import signal

import pytest

from tests.processes import family_of, living_processes, wait_until_gone
from tests.recovery.live import ask, failed_pull, get, pages_pid

FORK, SPAWN = (f"import multiprocessing; multiprocessing.set_start_method({way!r})" for way in ("fork", "spawn"))
# What a busy machine does now and then: one of granian's threads collects the ended child, and is slow to say so.
LATE_THREAD = """
import os, threading, time
def waitpid(pid, options, real=os.waitpid):
    if threading.current_thread() is threading.main_thread():
        time.sleep(0.2)
        return real(pid, options)
    ended = real(pid, options)
    time.sleep(1)
    return ended
os.waitpid = waitpid
"""
# Or the thread that tells the child to end is still running Python when it does.
LINGERING_THREAD = """
import asyncio, sys, time
def call_soon_threadsafe(*args, real=asyncio.BaseEventLoop.call_soon_threadsafe, sleep=time.sleep, **more):
    handle = real(*args, **more)
    while sys._getframe(1).f_code.co_name == "shutdown_glue":
        sleep(0.001)
    return handle
asyncio.BaseEventLoop.call_soon_threadsafe = call_soon_threadsafe
"""
EARLY_CTRL_C = """
import os, signal, sys
if "bot.cli.serve.page_server" in sys.orig_argv:
    os.kill(os.getpid(), signal.SIGINT)
"""


def complaints(web):
    return [line for line in web.output().splitlines() if '"level": "info"' not in line]


@pytest.mark.parametrize(
    ("web", "number"),
    [
        pytest.param(FORK, signal.SIGTERM, id="fork-term"),
        pytest.param(FORK, signal.SIGKILL, id="fork-kill"),
        pytest.param(SPAWN, signal.SIGINT, id="spawn-ctrl-c"),
        pytest.param(SPAWN, signal.SIGKILL, id="spawn-kill"),
        pytest.param(FORK + LATE_THREAD, signal.SIGTERM, id="fork-term-busy"),
        pytest.param(SPAWN + LATE_THREAD, signal.SIGINT, id="spawn-ctrl-c-busy"),
        pytest.param(SPAWN + LINGERING_THREAD, signal.SIGTERM, id="spawn-term-busy"),
    ],
    indirect=["web"],
)
def test_every_process_ends_quietly(web, number):
    pid, family = pages_pid(web), family_of(web.process.pid)
    assert pid in family

    (os.killpg if number == signal.SIGINT else os.kill)(web.process.pid, number)  # Ctrl-C goes to the group
    wait_until_gone(family)
    assert complaints(web) == []
    assert web.wait() == (-number if number == signal.SIGKILL else 0)


@pytest.mark.parametrize("web", [FORK, SPAWN], ids=["fork", "spawn"], indirect=True)
def test_the_children_leave_a_signal_for_the_group_to_their_parent(github, web):
    """A child that ended before its parent had asked it to would count as a crash."""
    pid = pages_pid(web)
    os.kill(living_processes()[pid], signal.SIGINT)
    os.kill(pid, signal.SIGINT)
    os.kill(pid, signal.SIGTERM)

    ask(github, failed_pull(github))
    assert pages_pid(web) == pid
    assert complaints(web) == []


@pytest.mark.parametrize("web", [FORK, SPAWN], ids=["fork", "spawn"], indirect=True)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["term", "ctrl-c"])
def test_a_signal_that_comes_while_it_is_suspended_is_not_lost(web, number):
    web.process.send_signal(signal.SIGSTOP)
    os.waitpid(web.process.pid, os.WUNTRACED)
    web.process.send_signal(number)
    web.process.send_signal(signal.SIGCONT)

    assert web.wait() == 0
    assert complaints(web) == []


@pytest.mark.parametrize("web", [EARLY_CTRL_C], ids=["early"], indirect=True)
def test_ctrl_c_does_not_break_into_the_pages_process_as_it_starts(web):
    assert get(web, "/dashboard").ok
    assert complaints(web) == []


@pytest.mark.parametrize("web", [FORK], ids=["fork"], indirect=True)
def test_a_child_that_does_not_stop_is_killed_and_named(web):
    pid, family = pages_pid(web), family_of(web.process.pid)
    os.kill(living_processes()[pid], signal.SIGSTOP)

    web.process.terminate()
    wait_until_gone(family)
    (warning,) = map(json.loads, complaints(web))
    assert (warning["event"], warning["process"]) == ("process killed: it did not stop in time", "web")
