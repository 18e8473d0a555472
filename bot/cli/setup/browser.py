"""Send the App's manifest to GitHub through the user's browser, and receive the code that yields its credentials."""

import base64
import json
import os
import queue
import sys
import threading
import webbrowser
from dataclasses import dataclass
from hmac import compare_digest
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import click

from bot.services.github.app.registration import manifest

# A redirect URL that is meant not to load: the code stays in the address bar, and never leaves the user's machine.
DEAD_END = "http://127.0.0.1:47315/copy-this-address"


@dataclass(frozen=True)
class Form:
    action: str
    name: str
    public_url: str
    state: str
    may_push: bool

    def page(self, redirect_url: str) -> str:
        """Return a page that submits the manifest. GitHub accepts a manifest only as a form's POST, not as a link."""
        value = json.dumps(manifest(self.name, self.public_url, redirect_url, self.may_push), separators=(",", ":"))
        value = escape(value, quote=False).replace("'", "&#39;")  # in single quotes, to keep the data: URL short
        return (
            f'<meta charset="utf-8"><form method="post" action="{escape(self.action)}?state={self.state}">'
            f'<input type="hidden" name="manifest" value=\'{value}\'><button>Continue to GitHub</button></form>'
            "<script>document.forms[0].submit()</script>"
        )

    def code_in(self, address: str) -> str:
        query = dict(parse_qsl(address.strip().partition("?")[2].partition("#")[0]))
        if "code" not in query:
            raise click.UsageError("That address has no code. Copy all of it, after you have created the App.")
        if not compare_digest(query.get("state", "").encode(errors="replace"), self.state.encode()):
            raise click.UsageError("That address is not from this run of setup: its state differs.")
        return query["code"]


def code_by_paste(form: Form) -> str:
    page = base64.b64encode(form.page(DEAD_END).encode()).decode()
    click.echo(
        "\n1. In a browser on any machine, sign in to GitHub. Then paste all of this into the address bar:\n\n"
        f"data:text/html;base64,{page}\n\n"
        "2. Create the App. If GitHub says that its name is taken, choose any other.\n"
        "3. GitHub sends you to a page on 127.0.0.1 that doesn't load. Copy its address.\n"
    )
    code: str = click.prompt("That address", value_proc=form.code_in)
    return code


def code_by_loopback(form: Form) -> str | None:
    """Open a browser, and return the code that GitHub redirects to a local server. None if no browser opens here."""
    if not _has_desktop():
        return None
    with _Server(form) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            start = f"{server.origin}/{form.state}"
            click.echo(f"Create the App in your browser: {start}\nIf that can't open, use `runci setup --no-browser`.")
            return server.codes.get() if webbrowser.open(start) else None
        finally:
            server.shutdown()


def _has_desktop() -> bool:
    if os.environ.get("SSH_CONNECTION"):
        return False
    # With none of these variables, Linux would offer a text browser.
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


class _Server(ThreadingHTTPServer):
    def __init__(self, form: Form) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.form = form
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.codes: queue.Queue[str] = queue.Queue()


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        form = self.server.form
        if self.path == f"/{form.state}":  # the page contains the secret state, so its path must too
            self._reply(200, form.page(f"{self.server.origin}/created"))
            return
        try:
            code = form.code_in(self.path)
        except click.UsageError as error:
            self._reply(400, error.message)
            return
        try:
            self._reply(200, "GitHub has created the App. Go back to the terminal.")
        finally:
            self.server.codes.put(code)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since a request's address holds the secret code."""

    def _reply(self, status: int, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"<!doctype html><title>runci setup</title>{body}".encode())
