"""A loopback HTTP server that records its calls and fails on request."""

import io
import json
import re
import socket
import ssl
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from typing import Any, Literal, Self
from urllib.parse import parse_qsl

When = Literal["before", "after"]
DROPPED = 0  # the status of a call that got no answer


@dataclass
class Request:
    method: str
    path: str  # still percent-encoded
    query: dict[str, str]
    headers: Message
    body: Any  # parsed if it is JSON, text if not, None if empty


@dataclass
class Response:
    status: int
    body: bytes | Iterable[bytes] = b""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Call:
    method: str
    path: str
    status: int
    body: Any
    at: float
    query: dict[str, str] = field(default_factory=dict)


@dataclass
class Fault:
    method: str
    path: str
    when: When
    times: int | None
    hang: float
    response: Response


def json_response(status: int, data: object, headers: Mapping[str, str] | None = None) -> Response:
    body = json.dumps(data, separators=(",", ":")).encode()
    return Response(status, body, {"content-type": "application/json; charset=utf-8", **(headers or {})})


class Server(ABC):
    """A server that listens from construction until `close()`. A subclass supplies `answer`."""

    def __init__(self, clock: Callable[[], float], prefix: str) -> None:
        self.clock = clock
        self.prefix = prefix
        self.lock = threading.RLock()
        self.calls: list[Call] = []
        self.latency = 0.0
        self.seconds_a_byte = 0.0  # makes each answer trickle, from its first line on
        self.intercept: Callable[[str, str, When], object] | None = None
        self.tls: ssl.SSLContext | None = None
        self._faults: list[Fault] = []
        self._closed = threading.Event()
        self._listener = _Listener(self)
        self.origin = f"http://127.0.0.1:{self._listener.socket.getsockname()[1]}"
        self.url = self.origin + prefix

    @abstractmethod
    def answer(self, request: Request) -> Response:
        """Carry out one request. Called with the lock held, and with the prefix still on the path."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._listener.stop()

    def fail(
        self,
        method: str,
        path_regex: str,
        status: int = 502,
        when: When = "before",
        times: int | None = 1,
        headers: Mapping[str, str] | None = None,
        message: str = "Server Error",
        hang: float = 0,
        errors: list[object] | None = None,
    ) -> None:
        """Fail calls whose path contains a match, before or after they take effect, `hang` seconds late."""
        response = json_response(status, {"message": message} | ({"errors": errors} if errors else {}), headers)
        with self.lock:
            self._faults.append(Fault(method, path_regex, when, times, hang, response))

    def use_tls(self, context: ssl.SSLContext) -> None:
        self.tls, self.origin = context, self.origin.replace("http:", "https:")
        self.url = self.origin + self.prefix

    def heal(self) -> None:
        with self.lock:
            self._faults.clear()

    def serve(self, request: Request) -> Response:
        path, at = request.path.removeprefix(self.prefix), self.clock()
        self.pause(self.latency / 2)
        fault = self._fault(request.method, path, "before")
        if fault is None:
            with self.lock:
                response = self.answer(request)
            fault = self._fault(request.method, path, "after")
        if fault is not None:
            response = fault.response
        self.calls.append(Call(request.method, path, response.status, request.body, at, request.query))
        self.pause(self.latency / 2 + (fault.hang if fault else 0))
        return response

    def pause(self, seconds: float) -> None:
        if seconds:
            self._closed.wait(seconds)

    def _fault(self, method: str, path: str, when: When) -> Fault | None:
        intercept = self.intercept
        status = intercept(method, path, when) if intercept else None
        if type(status) is int:
            return Fault(method, path, when, 1, 0, json_response(status, {"message": "Server Error"}))
        with self.lock:
            for fault in self._faults:
                if fault.times != 0 and (fault.method, fault.when) == (method, when) and re.search(fault.path, path):
                    if fault.times is not None:
                        fault.times -= 1
                    return fault
        return None


class _Listener(TCPServer):
    """A listener that blocks in accept() where `serve_forever` would poll, so that stopping is immediate."""

    request_queue_size = 1024

    def __init__(self, owner: Server) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.owner = owner
        self._stopping = False
        self._connections: set[socket.socket] = set()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        with suppress(OSError):
            socket.create_connection(self.socket.getsockname()).close()  # wakes accept()
        self._thread.join()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with self.socket:
            while not self._stopping:
                with suppress(ConnectionAbortedError):
                    connection, address = self.socket.accept()
                    self._connections.add(connection)
                    threading.Thread(target=self._converse, args=(connection, address), daemon=True).start()

    def _converse(self, connection: socket.socket, address: tuple[str, int]) -> None:
        with connection, suppress(OSError):  # clients are killed mid-call on purpose
            line = self.owner.tls.wrap_socket(connection, server_side=True) if self.owner.tls else connection
            with line:
                _Handler(line, address, self)
        self._connections.discard(connection)


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16  # head and body leave in one packet

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since requests are recorded in `calls`."""

    def _respond(self) -> None:
        length = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        path, _, query = self.path.partition("?")
        request = Request(self.command, path, dict(parse_qsl(query)), self.headers, _parse(raw))
        response = self.server.owner.serve(request)
        if response.status == DROPPED:
            self.close_connection = True
        elif self.server.owner.seconds_a_byte:
            self._trickle(response)
        else:
            self._write(response)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _respond

    def _trickle(self, response: Response) -> None:
        wire, whole = self.wfile, io.BytesIO()
        self.wfile = whole
        self._write(response)
        self.wfile = wire
        for byte in whole.getvalue():
            self.connection.sendall(bytes([byte]))
            self.server.owner.pause(self.server.owner.seconds_a_byte)

    def _write(self, response: Response) -> None:
        self.send_response_only(response.status)
        self.send_header("date", self.date_time_string(self.server.owner.clock()))
        for name, value in response.headers.items():
            self.send_header(name, value)
        if isinstance(response.body, bytes):
            self.send_header("content-length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)
            return
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, response.body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")


def _parse(raw: bytes) -> Any:
    try:
        return json.loads(raw) if raw else None
    except ValueError:
        return raw.decode(errors="replace")
