"""Real `runci` processes for tests. They see none of the caller's settings and talk only to loopback."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot.cli.serve.listening import free_port


def wait_for(condition, what, seconds=30):
    """Return the first true value of `condition()`. `what` is text, or a function that gives it on failure."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


def status_of(port, path):
    """Return the HTTP status of a GET, or None if nothing answers."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status
        except (OSError, http.client.HTTPException):
            return None


def living_processes():
    """Return each process's parent, by pid. Zombies don't count: a container may have nobody to reap them."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True, check=True).stdout
    rows = map(str.split, table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def family_of(pid):
    """Return the pids of a process and all its living descendants."""
    parents = living_processes()
    family = {pid}
    while more := {child for child, parent in parents.items() if parent in family} - family:
        family |= more
    return family


def wait_until_gone(pids):
    wait_for(lambda: not pids & living_processes().keys(), f"processes {pids} to end")


@dataclass(frozen=True)
class Runci:
    process: subprocess.Popen
    port: int
    log: Path

    def output(self):
        return self.log.read_text()

    def events(self, name):
        whole_lines = self.output().split("\n")[:-1]
        events = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [event for event in events if event["event"] == name]

    def pids(self, child):
        """Return every pid that a child of `serve` ("redis", "web" or "worker-1") has had, oldest first."""
        return [event["pid"] for event in self.events("process started") if event["process"] == child]

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, self.output()
            return status_of(self.port, "/readyz") == 200

        wait_for(ready, lambda: f"/readyz\n{self.output()}")

    def wait(self):
        return self.process.wait(30)


@contextmanager
def runci(command, folder, **variables):
    """Run `runci <command>` in `folder`, with working settings that `variables` add to ("" unsets one)."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("RUNCI_", "REDIS_URL"))}
    env |= {
        "RUNCI_NAME": "bot",
        "RUNCI_WEBHOOK_SECRET": "test-webhook-secret",
        "RUNCI_GITHUB_TOKEN": "test-github-token",
        "RUNCI_WORKERS": "1",
        "PORT": str(free_port()),
    }
    env |= {name: str(value) for name, value in variables.items()}
    with socket.socket() as nobody, tempfile.NamedTemporaryFile("ab", dir=folder, suffix=".log", delete=False) as log:
        nobody.bind(("127.0.0.1", 0))  # held but not listening: a GitHub that refuses every connection
        env["RUNCI_GITHUB_URL"] = env.get("RUNCI_GITHUB_URL") or f"http://127.0.0.1:{nobody.getsockname()[1]}"
        process = subprocess.Popen(
            [sys.executable, "-m", "bot.cli", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,  # as a shell does, so that a test can press Ctrl-C with killpg
        )
        try:
            yield Runci(process, int(env["PORT"]), Path(log.name))
        finally:
            if process.poll() is None:
                family = family_of(process.pid)
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                wait_until_gone(family)
