"""The real web server, and senders that stall or send too much."""

import http.client
import json
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from bot.web.webhook import MAX_BYTES
from tests.processes import family_of, wait_for
from tests.recovery.live import ask, failed_pull, get, metric, post

HEAD = b"POST /webhook HTTP/1.1\r\nHost: runci\r\n"
HALVES = {
    "headers": HEAD,
    "body": HEAD + b"Content-Length: 9999\r\n\r\n{",
    "chunks": HEAD + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n",
}


@pytest.fixture
def send(web):
    with ExitStack() as stack:

        def send(data):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", web.port), timeout=20))
            with suppress(ConnectionError):  # refused part way
                connection.sendall(data)
            return connection

        yield send


def deliver(web, size, chunked=False):
    return post(web, "ping", b"{}".ljust(size), chunked).status_code


def test_half_sent_requests_delay_nobody_and_are_closed_at_the_deadline(github, web, send):
    waiting = {kind: [send(half) for _ in range(64)] for kind, half in HALVES.items()}
    trickling = [send(HALVES["headers"] + b"X-Slow: "), send(HALVES["body"])]
    pull, began = failed_pull(github), time.monotonic()

    assert get(web, "/healthz").ok
    ask(github, pull)
    assert time.monotonic() - began < 3

    def is_closed(connection):
        try:
            connection.send(b"x")
        except ConnectionError:
            return True

    wait_for(lambda: list(map(is_closed, trickling)) == [True, True], "each trickle to be cut off", seconds=15)
    for kind, connections in waiting.items():
        for connection in connections:
            with connection.makefile("rb") as stream:
                assert stream.read().startswith(b"" if kind == "headers" else b"HTTP/1.1 408")


@pytest.mark.parametrize("length", [9_999, 999_999])
def test_a_body_that_is_cut_short_never_reaches_the_app(web, send, length):
    send(HEAD + b"Content-Length: %d\r\n\r\n{" % length).shutdown(socket.SHUT_WR)

    (dropped,) = wait_for(lambda: web.events("request dropped"), "the log's line")
    assert dropped["reason"] == "the body was cut short"


def test_the_limit_holds_with_or_without_a_length(web, send):
    assert deliver(web, MAX_BYTES) == deliver(web, MAX_BYTES - 1, chunked=True) == 200
    assert deliver(web, MAX_BYTES + 1, chunked=True) == 413
    answer = http.client.HTTPResponse(send(HEAD + b"Content-Length: %d\r\n\r\n" % (MAX_BYTES + 1)))
    answer.begin()
    assert (answer.status, list(json.load(answer))) == (413, ["error"])
    assert metric(web, 'runci_deliveries_total{outcome="too_large"}') == 2


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's record of peak memory")
def test_large_unfinished_bodies_take_bounded_memory_and_crowd_out_no_command(github, web, send):
    nearly_all = HEAD + b"Content-Length: %d\r\n\r\n" % MAX_BYTES + bytes(MAX_BYTES - 1)
    connections = [send(nearly_all) for _ in range(32)]  # 800 MB

    ask(github, failed_pull(github))
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in family_of(web.process.pid))
    assert max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) < 350 * 1024

    for connection in connections:
        connection.close()
    wait_for(lambda: len(web.events("request dropped")) == len(connections), "their room to be given back")
    assert deliver(web, MAX_BYTES) == 200
