import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from bot.settings import Settings, SettingsError, load_settings

REQUIRED = {"RUNCI_NAME": "bot", "RUNCI_WEBHOOK_SECRET": "hush-hook", "RUNCI_GITHUB_TOKEN": "hush-token"}
JENKINS = {
    "RUNCI_JENKINS__MAIN__URL": "http://127.0.0.1:8080/ci/",
    "RUNCI_JENKINS__MAIN__USER": "bot",
    "RUNCI_JENKINS__MAIN__TOKEN": "hush-jenkins",
    "RUNCI_JENKINS__MAIN__REPOS": "acme/*, other/one,",
}


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.upper().startswith(("RUNCI_", "REDIS_URL", "PORT")):
            monkeypatch.delenv(name)

    def load_with(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return load_with


def test_defaults_and_unrelated_variables(load):
    settings = load(REQUIRED | {"HOST": "x", "RUNCI_PORT": "tcp://x", "PORT": "", "RUNCI_ADMIN_TOKEN": " "})
    assert settings == Settings(name="bot", webhook_secret="hush-hook", github_token="hush-token")
    assert (settings.host, settings.port, settings.workers, settings.write_limits) == ("127.0.0.1", 8000, 4, True)


def test_a_name_with_its_underscores_wrong_is_not_passed_over(load):
    with pytest.raises(SettingsError, match="RUNCI_READONLY is not a setting; did you mean RUNCI_READ_ONLY"):
        load(REQUIRED | {"RUNCI_READONLY": "*"})


def test_values_are_tidied(load):
    settings = load(REQUIRED | JENKINS | {"RUNCI_NAME": "@ci-bot[bot]", "RUNCI_WRITE_LIMITS": "off"})
    assert (settings.name, settings.write_limits) == ("ci-bot", False)
    assert settings.jenkins["main"].url == "http://127.0.0.1:8080/ci"
    assert settings.jenkins["main"].repos == ("acme/*", "other/one")


def test_building_one_directly_reads_nothing(load):
    Path(".env").write_text("WORKERS=9\nRUNCI_WORKERS=9\n")
    load(REQUIRED | {"PORT": "9"})
    settings = Settings(name="other", webhook_secret="x")
    assert (settings.port, settings.workers, settings.github_token) == (8000, 4, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dotenv_fills_in_what_the_environment_leaves_out(load, encoding):
    lines = [f"{name}={value}" for name, value in REQUIRED.items()] + ["# note", "OTHER=1", "PORT=1", "REDIS_URL="]
    Path(".env").write_bytes("\r\n".join(lines).encode(encoding))
    settings = load({"PORT": "2", "RUNCI_NAME": ""})
    assert (settings.name, settings.port, settings.redis_url) == ("bot", 2, None)


def test_secrets_from_files(load):
    Path("secret").write_bytes(b"\xef\xbb\xbfredis://127.0.0.1\r\n")
    Path(".env").write_text("RUNCI_WEBHOOK_SECRET=older\nRUNCI_GITHUB_TOKEN_FILE=absent\n")
    names = ["RUNCI_WEBHOOK_SECRET", "REDIS_URL", "RUNCI_JENKINS__MAIN__TOKEN"]
    settings = load(REQUIRED | JENKINS | dict.fromkeys(names, "") | {f"{name}_FILE": "secret" for name in names})
    secrets = (settings.webhook_secret, settings.redis_url, settings.jenkins["main"].token)
    assert {secret.get_secret_value() for secret in secrets} == {"redis://127.0.0.1"}


def test_an_app_key_on_one_line(load):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
    app = {"RUNCI_GITHUB_TOKEN": "", "RUNCI_APP_ID": "7", "RUNCI_APP_KEY": pem.replace("\n", "\\n")}
    assert load(REQUIRED | app).app_key.get_secret_value() == pem
    assert not load({"RUNCI_APP_CLIENT_ID": "Iv23liAbCd", "RUNCI_APP_CLIENT_SECRET": "hush"}).has_sign_in
    assert load({"RUNCI_PUBLIC_URL": "https://127.0.0.1/ci/"}).has_sign_in


def test_one_message_names_everything_missing(load):
    with pytest.raises(SettingsError) as caught:
        load({})
    assert all(name in str(caught.value) for name in REQUIRED)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"PORT": "hush"}, "PORT must be a valid integer"),
        ({"RUNCI_POLL_SECONDS": "nan"}, "RUNCI_POLL_SECONDS must be"),
        ({"RUNCI_WRITE_LIMITS": "hush"}, "RUNCI_WRITE_LIMITS must be on or off"),
        ({"RUNCI_NAME": "two words"}, "RUNCI_NAME must be"),
        ({"REDIS_URL": "redis://:hush/hush@127.0.0.1"}, "REDIS_URL must be"),
        ({"RUNCI_GITHUB_URL": "https://me:hush@127.0.0.1"}, "RUNCI_GITHUB_URL must not hold"),
        ({"RUNCI_APP_ID": "1"}, "not both"),
        ({"RUNCI_GITHUB_TOKEN": "", "RUNCI_APP_ID": "1"}, "RUNCI_APP_KEY is not set"),
        ({"RUNCI_GITHUB_TOKEN": "", "RUNCI_APP_ID": "1", "RUNCI_APP_KEY": "hush"}, "RUNCI_APP_KEY must be"),
        ({"RUNCI_APP_CLIENT_SECRET": "hush"}, "RUNCI_APP_CLIENT_SECRET is set, but signing in needs an App"),
        ({"RUNCI_GITHUB_TOKEN": "", "RUNCI_APP_CLIENT_ID": "Iv1.ab"}, "RUNCI_APP_CLIENT_SECRET is not set"),
        ({"RUNCI_GITHUB_TOKEN": "", "RUNCI_APP_CLIENT_SECRET": "hush"}, "RUNCI_APP_CLIENT_ID is not set"),
        ({"RUNCI_GITHUB_TOKEN": "", "RUNCI_APP_CLIENT_ID": "4242"}, "RUNCI_APP_CLIENT_ID must be the Client ID"),
        ({"RUNCI_PUBLIC_URL": "https://127.0.0.1/webhook/"}, "without /webhook"),
        ({"RUNCI_PUBLIC_URL": "https://127.0.0.1/a;b)"}, "RUNCI_PUBLIC_URL must have a plain path"),
        ({"RUNCI_ADMIN_TOKEN_FILE": "hush"}, "RUNCI_ADMIN_TOKEN_FILE: No such file"),
        ({"RUNCI_GITHUB_TOKEN_FILE": "hush"}, "RUNCI_GITHUB_TOKEN_FILE"),
        (JENKINS | {"RUNCI_JENKINS__MAIN__REPOS": ""}, "RUNCI_JENKINS__MAIN__REPOS is not set"),
        (JENKINS | {"RUNCI_JENKINS__MAIN__REPOS": "acme"}, "RUNCI_JENKINS__MAIN__REPOS must be"),
        ({"RUNCI_JENKINS_TOKEN": "hush"}, "RUNCI_JENKINS_TOKEN is not a setting"),
    ],
)
def test_a_bad_variable_is_named_and_its_value_is_not(load, variables, words):
    with pytest.raises(SettingsError) as caught:
        load(REQUIRED | variables)
    assert words in str(caught.value)
    assert "hush" not in str(caught.value)


LEAKY_PROGRAM = """
import logging, os, structlog
from bot.logging_setup import configure_logs
from bot.settings import load_settings

configure_logs(load_settings())
secrets = [value for value in os.environ.values() if "hush" in value]
structlog.contextvars.bind_contextvars(pull=7)
structlog.get_logger().info("ours", nested={"secrets": secrets}, error=ValueError(secrets))
logging.getLogger("rq.worker").setLevel(logging.INFO)
logging.getLogger("rq.worker").info("chatter")
logging.getLogger("rq.worker").warning("theirs %s", secrets)
raise RuntimeError(" ".join(secrets))
"""


def test_logs_are_json_lines_with_no_secret(load):
    more = {"RUNCI_ADMIN_TOKEN": 'hush"\\é', "RUNCI_OLD_WEBHOOK_SECRET": "hush-old"}
    load(REQUIRED | JENKINS | more | {"REDIS_URL": "redis://:hush%40redis@127.0.0.1"})
    output = subprocess.run([sys.executable, "-c", LEAKY_PROGRAM], capture_output=True, text=True).stderr
    ours, theirs, crash = map(json.loads, output.splitlines())
    assert (ours["event"], ours["pull"], theirs["logger"]) == ("ours", 7, "rq.worker")
    assert "RuntimeError: " in crash["exception"]
    assert "hush" not in output
