"""GitHub Enterprise Server and Jenkins behind a certificate from a private authority."""

import re
import ssl

import pytest
import trustme

from bot.services.http import tls
from tests.chaos import settings_for
from tests.checkup import doctor, in_good_order
from tests.processes import runci
from tests.world import MAINTAINER


@pytest.fixture
def secured(world, tmp_path, monkeypatch):
    """Switch GitHub and Jenkins to TLS, and return the file with their authority's certificate."""
    monkeypatch.chdir(tmp_path)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    in_good_order(world)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    for server in (world.gh, world.jenkins):
        server.use_tls(context)
    yield tmp_path / "ca.pem"
    tls.trust(None)


def test_doctor_names_the_fix(world, secured):
    output = doctor(world).output
    for who in ("GitHub", "Jenkins server main .*"):
        assert re.search(rf"FAIL .*{who} has a certificate that I don't trust.*\n +Fix: .*set RUNCI_CA_FILE", output)
    assert doctor(world, RUNCI_CA_FILE=str(secured)).exit_code == 0


@pytest.mark.parametrize(("text", "words"), [("Hello", "PEM form"), (None, "No such file")])
def test_a_bad_file_is_named(world, tmp_path, monkeypatch, text, words):
    monkeypatch.chdir(tmp_path)
    if text:
        (tmp_path / "ca.pem").write_text(text)
    assert re.search(f"RUNCI_CA_FILE .*{words}", doctor(world, RUNCI_CA_FILE="ca.pem").output)


@pytest.mark.slow
def test_the_bot_calls_and_reads_logs_there(world, secured):
    jenkins = {"main": world.settings.jenkins["main"].model_copy(update={"url": world.jenkins.url})}
    world.restart(github_url=world.gh.url, jenkins=jenkins, ca_file=secured)
    pull = world.open()
    job = world.jenkins.project("validation/unix", world.repo).discover(pull)
    pull.finish(["lint"], log="a.c:1:1: error: no such name")
    assert "no such name" in world.say(pull, MAINTAINER, "@bot why").body
    world.say(pull, MAINTAINER, "@bot run ci [unix]")
    assert job.requests == 1


@pytest.mark.slow
def test_the_systems_authorities_are_trusted(world, secured):
    with runci("doctor", secured.parent, SSL_CERT_FILE=secured, **settings_for(world.gh, world.jenkins)) as process:
        process.wait()
        assert "The token is bot's" in process.output()
