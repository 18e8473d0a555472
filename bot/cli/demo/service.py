"""Run `runci serve` in a scratch folder, with none of the caller's settings."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from bot.cli.demo.project import Services
from bot.cli.serve.listening import free_port

START_SECONDS = 60


@contextmanager
def serving(services: Services, password: str) -> Iterator[str]:
    """Run the service, and yield its URL once it is ready for the sandbox's webhooks."""
    github, jenkins = services.github, services.jenkins
    port = free_port()
    secret, url = secrets.token_hex(16), f"http://127.0.0.1:{port}"
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith(("RUNCI_", "REDIS_URL"))}
    env |= {
        "RUNCI_NAME": "bot",
        "RUNCI_WEBHOOK_SECRET": secret,
        "RUNCI_ADMIN_TOKEN": password,
        "RUNCI_PUBLIC_URL": url,
        "RUNCI_GITHUB_TOKEN": github.token,
        "RUNCI_GITHUB_URL": github.url,
        "RUNCI_JENKINS__MAIN__URL": jenkins.url,
        "RUNCI_JENKINS__MAIN__USER": jenkins.user,
        "RUNCI_JENKINS__MAIN__TOKEN": jenkins.token,
        "RUNCI_JENKINS__MAIN__REPOS": "acme/*",
        "RUNCI_JENKINS__MAIN__EXCERPTS": "on",
        "RUNCI_BUILDKITE__MAIN__URL": services.buildkite.url,
        "RUNCI_BUILDKITE__MAIN__ORG": services.buildkite.org,
        "RUNCI_BUILDKITE__MAIN__TOKEN": services.buildkite.token,
        "RUNCI_BUILDKITE__MAIN__REPOS": "acme/*",
        "RUNCI_AZURE__MAIN__URL": services.azure.url,
        "RUNCI_AZURE__MAIN__TOKEN": services.azure.token,
        "RUNCI_AZURE__MAIN__REPOS": "acme/*",
        "RUNCI_WORKERS": "2",
        "RUNCI_POLL_SECONDS": "1",
        "RUNCI_WRITE_LIMITS": "off",  # the demo plays hours of comments in a minute
        "PORT": str(port),
        "no_proxy": "127.0.0.1",
    }
    command = [sys.executable, "-P", "-m", "bot.cli", "serve"]
    with (
        tempfile.TemporaryDirectory(prefix="runci-demo-") as folder,
        Path(folder, "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as server,
    ):
        try:
            _wait_until_ready(server, url, Path(log.name))
            github.connect(f"{url}/webhook", secret)
            yield url
        finally:
            server.terminate()


def _wait_until_ready(server: subprocess.Popen[bytes], url: str, log: Path) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), direct.open(f"{url}/readyz", timeout=1):
            return
        time.sleep(0.05)
    raise click.ClickException(f"The service did not start. {log.read_text().strip().removeprefix('Error: ')}")
