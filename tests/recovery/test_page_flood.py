"""The real web server, and the process that keeps page views away from the webhook."""

import http.client
import os
import random
import select
import signal
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests

from tests.processes import living_processes, status_of, wait_for
from tests.recovery.live import ADMIN_TOKEN, ask, failed_pull, get, pages_pid
from tests.world import SECRET

ADMITTED = 20
SOCKETS = Path("/proc/net/tcp")
OPERATOR = f"Authorization: Bearer {ADMIN_TOKEN}\r\n"
LARGE_PAGE = """
import flask, random
flask.Flask.wsgi_app, served = lambda *call: large(*call), flask.Flask.wsgi_app
def large(app, environ, respond):
    if environ["PATH_INFO"] != "/large":
        return served(app, environ, respond)
    return flask.Response(random.Random(0).randbytes(int(environ["QUERY_STRING"])))(environ, respond)
"""


@pytest.fixture
def view(web):
    """Ask for a page, and return the connection without waiting."""
    with ExitStack() as stack:

        def view(path="/nowhere", headers="", method="GET", body=""):
            connection = stack.enter_context(socket.socket())
            connection.settimeout(60)
            # Packets and a window as small as a real network's. Loopback's let the kernel take megabytes of an answer.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
            connection.connect(("127.0.0.1", web.port))
            connection.sendall(f"{method} {path} HTTP/1.1\r\nHost: runci\r\n{headers}\r\n{body}".encode())
            return connection

        yield view


def answer_to(connection):
    answer = http.client.HTTPResponse(connection)
    answer.begin()
    return answer


def answered(connections):
    return select.select(connections, [], [], 0)[0]


def test_only_a_page_starts_the_process_and_it_gives_way(github, web):
    ask(github, failed_pull(github))
    assert all(get(web, path).ok for path in ("/healthz", "/readyz", "/metrics", "//healthz", "/healthz/"))
    assert not web.pids("pages")

    assert os.getpriority(os.PRIO_PROCESS, pages_pid(web)) > os.getpriority(os.PRIO_PROCESS, web.process.pid)


def test_a_flood_is_refused_and_holds_up_neither_the_webhook_nor_the_operator(github, web, view):
    pid = pages_pid(web)
    os.kill(pid, signal.SIGSTOP)  # as slow as pages can be
    flood = [view() for _ in range(200)]
    wait_for(lambda: len(answered(flood)) == len(flood) - ADMITTED, "all but the queue to be refused")
    refused = answered(flood)

    ask(github, failed_pull(github))
    assert all(get(web, path).ok for path in ("/healthz", "/readyz", "/metrics"))
    assert {(each.status, each.headers["Retry-After"]) for each in map(answer_to, refused)} == {(503, "5")}
    assert b"<p>Too many pages are being viewed" in answer_to(view(headers="Accept: text/html\r\n")).read()
    assert answer_to(view(headers="Authorization: Bearer wrong\r\n")).status == 503
    challenge = answer_to(view("/dashboard"))
    assert (challenge.status, challenge.headers["WWW-Authenticate"]) == (401, "Basic realm=runci")
    operator = view("/dashboard", OPERATOR)
    assert get(web, "/healthz").ok and not answered([operator])

    os.kill(pid, signal.SIGCONT)
    assert answer_to(operator).status == 200
    assert {answer_to(each).status for each in flood if each not in refused} == {404}
    assert answer_to(view()).status == 404
    assert len(web.events("refusing page views: too many at once")) == 1


def test_viewers_that_leave_or_ask_only_for_headers_give_their_room_back(web, view):
    pages_pid(web)
    for _ in range(300):
        view().close()
        wait_for(lambda: requests.head(f"http://127.0.0.1:{web.port}/nowhere", timeout=10).status_code == 404, "room")
        assert status_of(web.port, "/nowhere") == 404


@pytest.mark.parametrize("web", [LARGE_PAGE], ids=["large"], indirect=True)
@pytest.mark.parametrize(("viewers", "size"), [(2, 17 << 20), (86, 384 << 10)])
def test_answers_that_nobody_reads_take_bounded_room(github, web, view, viewers, size):
    stalled = []
    for _ in range(viewers):
        stalled.append(view(f"/large?{size}"))
        wait_for(lambda: answered(stalled[-1:]), "the answer to begin")

    assert status_of(web.port, "/nowhere") == 503
    assert get(web, "/dashboard").ok
    ask(github, failed_pull(github))
    assert len(answer_to(stalled[0]).read()) == size
    wait_for(lambda: status_of(web.port, "/nowhere") == 404, "the room to be given back")


@pytest.mark.skipif(not SOCKETS.exists(), reason="only Linux lists its sockets in a file")
@pytest.mark.parametrize("web", [LARGE_PAGE], ids=["large"], indirect=True)
def test_an_answer_that_almost_fits_in_the_kernel_takes_room_too(web, view):
    def held():
        rows = map(str.split, SOCKETS.read_text().splitlines())
        return len({row[2] for row in rows if row[1].endswith(f":{web.port:04X}") and row[3] == "01"})  # established

    def stall(size):
        connection = view(f"/large?{size}")
        assert connection.recv(1, socket.MSG_PEEK)
        return connection

    stall((32 << 20) - 1)  # which leaves room for one more
    for size in range(32 << 10, 384 << 10, 32 << 10):  # how much the kernel takes varies
        wait_for(lambda: status_of(web.port, "/nowhere") == 404, "room")
        stalled = [stall(size) for _ in range(10)]
        wait_for(lambda: held() <= 2, f"the server to hold only the answers of {size} bytes that it has room for")
        for connection in stalled:
            connection.close()


@pytest.mark.parametrize("web", [LARGE_PAGE], ids=["large"], indirect=True)
def test_an_answer_arrives_whole_however_it_divides_into_pieces(view):
    for size in (0, 1, 4095, 4096, 4097, 12288, 12289, 16400, 16401, 64 << 10, 2 << 20):
        assert answer_to(view(f"/large?{size}")).read() == random.Random(0).randbytes(size)


def test_a_page_takes_only_a_small_body(view):
    def status(headers, body):
        return answer_to(view("/dashboard", OPERATOR + headers, "POST", body)).status

    chunked = "Transfer-Encoding: chunked\r\n"
    assert status("Content-Length: 2\r\n", "{}") == status(chunked, "2\r\n{}\r\n0\r\n\r\n") == 405
    assert status("Content-Length: 16385\r\n", "") == status(chunked, f"4001\r\n{'x' * 0x4001}\r\n") == 413


def test_a_dead_process_is_replaced_with_the_settings_that_the_server_started_with(github, web, view, tmp_path):
    pid = pages_pid(web)
    os.kill(pid, signal.SIGSTOP)
    in_hand = view()
    (tmp_path / ".env").write_text("RUNCI_POLL_SECONDS=never\n")
    assert get(web, "/healthz").ok
    os.kill(pid, signal.SIGKILL)

    assert answer_to(in_hand).status == 503
    ask(github, failed_pull(github))
    assert pages_pid(web) != pid
    assert [event["status"] for event in web.events("process died")] == [-signal.SIGKILL]


@pytest.mark.slow
def test_a_frozen_process_is_replaced(web, view):
    pid = pages_pid(web)
    os.kill(pid, signal.SIGSTOP)

    assert {answer_to(each).status for each in [view() for _ in range(ADMITTED)]} == {503}
    assert pages_pid(web) != pid
    assert pid not in living_processes()


def test_its_log_masks_secrets(start, redis_url):
    web = start("web", redis_url, RUNCI_LOG_LEVEL="debug")
    web.wait_until_ready()

    assert get(web, f"/nowhere/{SECRET}").status_code == 404
    assert "/nowhere/[secret]" in [event["path"] for event in web.events("request")]
    assert SECRET not in web.output()


def test_a_query_may_hold_letters_that_are_not_escaped(view):
    """curl sends them as they were typed."""
    paths = ("/r?repo=é", "/r?repo=日本", "/healthz?from=日本")
    assert [answer_to(view(path)).status for path in paths] == [400, 400, 200]
