"""Stopping the real web server leaves no process behind, and its log tells the truth about how it went."""

import json
import os
import signal

import pytest

from tests.processes import family_of, living_processes, wait_until_gone
from tests.recovery.live import pages_pid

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
    ],
    indirect=["web"],
)
def test_every_process_ends_quietly(web, number):
    pid, family = pages_pid(web), family_of(web.process.pid)
    assert pid in family

    (os.killpg if number == signal.SIGINT else os.kill)(web.process.pid, number)  # Ctrl-C goes to the group
    wait_until_gone(family)
    assert complaints(web) == []


@pytest.mark.parametrize("web", [FORK], ids=["fork"], indirect=True)
def test_a_child_that_does_not_stop_is_killed_and_named(web):
    pid, family = pages_pid(web), family_of(web.process.pid)
    os.kill(living_processes()[pid], signal.SIGSTOP)

    web.process.terminate()
    wait_until_gone(family)
    (warning,) = map(json.loads, complaints(web))
    assert (warning["event"], warning["process"]) == ("process killed: it did not stop in time", "web")
