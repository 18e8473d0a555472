"""A request and its answer as plain values, which can go to another process, and the WSGI call between them."""

import io
import sys
from dataclasses import dataclass
from wsgiref.types import WSGIApplication, WSGIEnvironment

from granian.rsgi import Scope
from werkzeug.test import run_wsgi_app


@dataclass(frozen=True)
class Answer:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def environ_of(scope: Scope) -> WSGIEnvironment:
    """Return the request's environment, without the streams."""
    host, _, port = scope.server.rpartition(":")
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0],
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input_terminated": True,
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    for name, value in scope.headers.items():
        key = name.upper().replace("-", "_")
        environ[key if name in ("content-type", "content-length") else f"HTTP_{key}"] = value
    return environ


def call(app: WSGIApplication, environ: WSGIEnvironment, body: io.BytesIO) -> Answer:
    body.seek(0)
    parts, status, headers = run_wsgi_app(app, environ | {"wsgi.input": body, "wsgi.errors": sys.stderr}, buffered=True)
    return Answer(int(status[:3]), headers.to_wsgi_list(), b"".join(parts))
