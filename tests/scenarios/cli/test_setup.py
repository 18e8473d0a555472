"""`runci setup` as a real process, with the test as the user and their browser."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from html import unescape
from pathlib import Path
from urllib.request import urlopen

import pytest
import requests
from click.testing import CliRunner

from bot.cli.main import main
from bot.sandbox.github import GitHub
from bot.services.github.app.permissions import EVENTS, PERMISSIONS
from bot.services.github.app.registration import apps_page
from tests.checkup import no_settings
from tests.processes import wait_for

ANSWERS = ("--name", "ci-bot", "--url", "http://127.0.0.1/ci")


class Terminal(ExitStack):
    def __init__(self, gh, folder, *arguments, stdin=subprocess.PIPE, **env):
        super().__init__()
        self.screen = folder / "screen"
        env |= {"RUNCI_GITHUB_URL": gh.url, "TMPDIR": str(folder), "PYTHONPATH": str(Path(__file__).parents[3])}
        screen = self.enter_context(self.screen.open("w"))
        command = [sys.executable, "-m", "bot.cli", "setup", *arguments]
        env["PATH"] = os.environ["PATH"]
        self.process = self.enter_context(
            subprocess.Popen(command, stdin=stdin, stdout=screen, stderr=screen, env=env, text=True)
        )
        self.callback(self.process.kill)

    def sees(self, pattern):
        return wait_for(lambda: re.search(pattern, self.screen.read_text()), self.screen.read_text)[0]

    def type(self, *lines):
        print(*lines, sep="\n", file=self.process.stdin, flush=True)

    def create_app_elsewhere(self):
        with urlopen(self.sees(r"data:\S+(?=\n)")) as page:
            return submit(page.read().decode())

    def ends(self, status):
        assert self.process.wait(30) == status, self.screen.read_text()
        return self.screen.read_text()


def browse(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, allow_redirects=False, timeout=10, **options)


def submit(page):
    """Where GitHub sends the browser."""
    action, manifest = map(unescape, re.search(r"""action="(.*?)".*name="manifest" value='(.*?)'""", page).groups())
    return browse("POST", action, data={"manifest": manifest}).headers["location"]


def run(gh, *arguments, typed=""):
    env = no_settings() | {"RUNCI_GITHUB_URL": gh.url}
    return CliRunner().invoke(main, ["setup", "--no-browser", *arguments], typed, env, catch_exceptions=False)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


@pytest.fixture
def gh():
    with GitHub() as gh:
        yield gh


def assert_saved(gh, folder=Path()):
    env, key = folder / ".env", folder / "runci-app.pem"
    assert {path: path.stat().st_mode & 0o777 for path in folder.iterdir()} == {env: 0o600, key: 0o600}
    assert key.read_text() == gh.app_key
    assert f"RUNCI_WEBHOOK_SECRET={gh.hook.secret}\n" in env.read_text()
    assert (
        f"RUNCI_APP_CLIENT_ID={gh.app.client_id}\nRUNCI_APP_CLIENT_SECRET={gh.app.client_secret}\n" in env.read_text()
    )
    assert "RUNCI_PUBLIC_URL" not in env.read_text()


def test_with_a_local_browser(gh, tmp_path):
    with Terminal(gh, tmp_path, *ANSWERS, BROWSER="true") as terminal:
        start = terminal.sees(r"http://127\S+(?=\n)")
        assert "state" not in browse("GET", start.rpartition("/")[0]).text
        address = submit(browse("GET", start).text)
        assert browse("GET", address + "x").status_code == 400
        assert browse("GET", address).status_code == 200
        screen = terminal.ends(0)
    assert_saved(gh)
    assert (gh.app.owner, gh.hook.url) == ("maintainer", "http://127.0.0.1/ci/webhook")
    assert (gh.app.asks.permissions, gh.app.asks.events) == (PERMISSIONS, list(EVENTS))
    assert f"{gh.origin}/apps/bot/installations/new" in screen
    assert "RUNCI_READ_ONLY=*" in screen
    assert gh.app.callback_urls == ["http://127.0.0.1/ci/login/callback"]
    assert "add RUNCI_PUBLIC_URL=http://127.0.0.1/ci to .env" in screen
    assert gh.hook.secret not in screen and gh.app.client_secret not in screen and "PRIVATE KEY" not in screen


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "level"), [("y\n", "write"), ("\n", "read"), ("\x04", "read")])
def test_at_a_terminal_it_asks_whether_the_app_may_push(gh, tmp_path, typed, level):
    keyboard, line = os.openpty()
    with open(keyboard, "wb", 0) as keys, open(line), Terminal(gh, tmp_path, *ANSWERS, stdin=line) as terminal:
        terminal.sees(r"Grant Contents: write\?")
        keys.write(typed.encode())
        keys.write(f"{terminal.create_app_elsewhere()}\n".encode())
        terminal.ends(0)
    assert gh.app.asks.permissions == PERMISSIONS | {"contents": level}


@pytest.mark.slow
def test_over_ssh_for_an_organization_on_enterprise_server(tmp_path):
    with GitHub(prefix="/api/v3", enterprise=True) as gh:
        with Terminal(gh, tmp_path, SSH_CONNECTION="yes", BROWSER="true") as terminal:
            terminal.type("two words", "@ci-bot", "127.0.0.1/webhook/", "acme")
            address = terminal.create_app_elsewhere()
            gh.fail("POST", "conversions")
            terminal.type("what?", address + "x", address, "y")
            screen = terminal.ends(0)
        for said in "must be a GitHub handle", "has no code", "state differs", "Try again?", "/github-apps/bot/":
            assert said in screen
        assert_saved(gh)
        assert (gh.app.owner, gh.hook.url) == ("acme", "https://127.0.0.1/webhook")
        gh.repo("acme/widget")
        checkup = CliRunner().invoke(main, ["doctor"], env=no_settings() | {"RUNCI_GITHUB_URL": gh.url}).output
        assert all(each in checkup for each in ("@ci-bot", "has all 9 permissions", "installed on acme", "signed"))


@pytest.mark.slow
def test_with_leave_it_replaces_the_credentials_and_keeps_other_settings(gh, tmp_path):
    old = 'export RUNCI_GITHUB_TOKEN=old\nRUNCI_APP_KEY="old\nold"\nRUNCI_APP_CLIENT_SECRET_FILE=old'
    Path(".env").write_text(f"# ours\n{old}\nPORT=9000")
    Path("runci-app.pem").write_text("old")
    with Terminal(gh, tmp_path, *ANSWERS, "--no-browser") as terminal:
        terminal.type("y", "y")
        terminal.type(terminal.create_app_elsewhere())
        terminal.ends(0)
    assert_saved(gh)
    assert Path(".env").read_text().startswith("# ours\nPORT=9000\nRUNCI_NAME=ci-bot\n")


@pytest.mark.slow
def test_credentials_that_cant_be_saved_here_go_elsewhere(gh, tmp_path):
    with Terminal(gh, tmp_path, *ANSWERS, "--no-browser") as terminal:
        address = terminal.create_app_elsewhere()
        Path(".env").write_text("made meanwhile")
        terminal.type(address)
        screen = terminal.ends(1)
    assert Path(".env").read_text() == "made meanwhile"
    assert_saved(gh, Path(re.search(r"Both are in (.*) instead", screen)[1]))


@pytest.mark.slow
def test_an_expired_code(gh, tmp_path):
    with Terminal(gh, tmp_path, *ANSWERS, "--no-browser") as terminal:
        address = terminal.create_app_elsewhere()
        gh.app.manifests.clear()
        terminal.type(address)
        assert f"Delete the App at {gh.origin}/settings/apps" in terminal.ends(1)
    assert os.listdir() == []


@pytest.mark.parametrize("typed", ["", "\n", "n\n"])
@pytest.mark.parametrize("name", [".env", "runci-app.pem"])
def test_nothing_is_overwritten_unasked(gh, name, typed):
    Path(name).write_text("mine")
    result = run(gh, *ANSWERS, typed=typed)
    assert (result.exit_code, Path(name).read_text(), gh.calls) == (1, "mine", [])
    assert "data:" not in result.output


def test_what_would_go_wrong_is_found_before_the_app_is_made(gh):
    assert "https://HOST/api/v3" in run(gh, *ANSWERS, "--github-url", f"{gh.url}/site").output
    assert "must be an http" in run(gh, "--name", "bot", "--url", "ftp://127.0.0.1").output
    assert "its name on GitHub" in run(gh, *ANSWERS, "--org", "acme/widget").output
    Path(".env").mkdir()
    assert "Can't keep .env" in run(gh, *ANSWERS).output


def test_the_web_site_follows_from_the_api():
    assert apps_page("https://api.github.com", "") == "https://github.com/settings/apps"
    assert apps_page("https://api.example/api/v3", "acme") == "https://api.example/organizations/acme/settings/apps"
