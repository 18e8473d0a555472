"""Drive Chromium over its DevTools pipe, which needs neither a driver nor a port."""

import json
import os
import select
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

TIMEOUT_SECONDS = 60
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe"""


@contextmanager
def running_chromium(profile):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need chromium on PATH."
    flags = [*FLAGS.split(), f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    # Chromium reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags, "about:blank"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True) as process:
        try:
            yield Tab(process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Tab:
    def __init__(self, process):
        self._process, self._unread, self._id, self._session = process, b"", 0, {}
        self._events = []  # since the last page began to load
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._id += 1
        message = {"id": self._id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._read()).get("id") != self._id:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def open(self, url, width=1100, scheme="light"):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=600, deviceScaleFactor=1, mobile=width < 500
        )
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._load(lambda: self.call("Page.navigate", url=url))

    def follow(self, selector):
        self._load(lambda: self.value(f"document.querySelector({json.dumps(selector)}).click()"))

    def press(self, key):
        code = {"Tab": 9, "Enter": 13}[key]
        for kind, text in (("keyDown", "\r" if key == "Enter" else ""), ("keyUp", "")):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)

    def enter(self):
        """Press Enter, and wait for the page that it opens."""
        self._load(lambda: self.press("Enter"))

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})")

    def events(self, method):
        return [event["params"] for event in self._events if event.get("method") == method]

    def _load(self, start):
        self._events.clear()
        start()
        while not self.events("Page.loadEventFired"):
            self._read()

    def _read(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], TIMEOUT_SECONDS)[0], "Chromium is silent"
            chunk = self._process.stdout.read(65536)
            assert chunk, "Chromium has exited"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(text))
        return self._events[-1]
