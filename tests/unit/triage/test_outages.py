"""Outages by kind, each beside the real failures that look like it. A model composed these logs."""

import pytest

from tests.unit.triage.test_excerpts import DISK, EXIT, NETWORK, OUTAGE, RUNNER, log, read, step

HOST = "packages.example.org"
FULL = "cp: error writing 'dist/shop.tar': No space left on device\n"
STATUS = "curl: (22) The requested URL returned error: 502\n"
MAKE = "make: *** [Makefile:3: part] Error 1\n"
TRANSFER = f"[ERROR] Could not transfer artifact a:b:pom:1 from/to central (https://{HOST}/maven2): "

OUTAGES = {
    "a lookup in Maven's words": f"{TRANSFER}Unknown host {HOST}",
    "a lookup in gpg's words": "gpg: keys.example.org: Host not found\ngpg: no valid OpenPGP data found.",
    "a download, and any word for the transport": f"error: failed to download `https://{HOST}/a`: the peer went away",
    "a registry that hangs up": 'Error response from daemon: Get "https://registry.example.org/v2/": EOF',
    "a clone that breaks off": "Cloning into 'a'...\nfatal: early EOF\nfatal: index-pack failed",
    "a clone under Jenkins's own error": (
        'hudson.plugins.git.GitException: Command "git submodule update" returned status code 1:\n'
        f"stderr: Submodule 'a' registered\n{OUTAGE}"
    ),
    "a repository's 5xx": f"{TRANSFER}Return code is: 500",
    "a status below its download": f"Downloading https://{HOST}/a.zip\n{STATUS}",
    "no connection below its download": f"Downloading https://{HOST}/a.zip\nUnable to establish SSL connection.",
    "Node.js's fetch below its download": f"Fetching https://{HOST}/a.json\n##[error]fetch failed",
    "half an archive": f"{OUTAGE}unzip: error: the archive is corrupt",
    "a package that its index would have listed": (
        f"WARNING: fetching https://{HOST}/main: temporary error (try again later)\nERROR: unable to select packages:"
    ),
    "an index that apt only warns of": (
        f"W: Failed to fetch http://{HOST}/Release  502  Bad Gateway\nE: Some index files failed to download."
    ),
    "a script's summary": f"{OUTAGE}Stage prepare failed",
    "the request's details": f"CondaHTTPError: HTTP 504 for url <https://{HOST}/a.json>\nElapsed: 00:59\nCF-RAY: 1a",
}
LOOK_ALIKES = {
    "a smoke test's 500": "Posting an order\n##[error]The order request failed with status 500",
    "a 500 after a download": f"Downloading https://{HOST}/a.zip\nError: the order request failed with status 500",
    "a 502 from the project's staging server": "HTTPError: 502 Server Error: Bad Gateway for url: https://example.org/",
    "a 500 from a route called download": "Error: GET /api/download gave status 500",
    "a 500 for a container's file": "Error: status 500 for http://web:8000/prices.csv",
    "a 503 in a test of an API": "FAILED a.py::test_a - HTTPError: 503 Service Unavailable: https://example.org/cart",
    "a container's name": "Error: getaddrinfo ENOTFOUND redis",
    "a container's name in a test": 'FAILED a.py::test_a - OSError: host name "db": Name or service not known',
    "a container's address": "Error: connect ECONNREFUSED 172.17.0.2:5432",
    "a service of the job's cluster": "Error: Post https://hook.shop.svc:443/check: connection refused",
    "a server that died": "Error: socket hang up",
    "a server that the output names": "Listening on http://localhost:8000\ncurl: (52) Empty reply from server",
    "a transfer with no reason": f"{TRANSFER}transfer failed",
    "a bad certificate": f"error: failed to download `https://{HOST}/a`: peer certificate has expired",
    "a package called socket": f"error: failed to download `socket` from https://{HOST}/socket.zip",
    "a timeout beside a link": "Error: timed out waiting for the browser. See https://github.com/a/b/issues/1",
    "a misspelt package after another tool's hiccup": f"{OUTAGE}ERROR:  Could not find a valid gem 'rakee'",
    "a script's own finding": f"{OUTAGE}the bundle is 3 kB over its limit",
    "an upload after a failed command": f"the mug has no price\n{MAKE}{OUTAGE}",
    "an upload after another tool's error": log("cmake") + OUTAGE,
    "a full disk that the job got over": f"{FULL}Cleaned up successfully\nerror: the mug has no price",
    "a full disk that a test simulates": FULL + log("go-test"),
    "a full disk after a crash": log("python") + FULL + "error: no report",
    "a full disk in quoted source": "  3 | echo 'No space left on device'\nerror: unbalanced quotes",
}


@pytest.mark.parametrize("name", OUTAGES)
def test_a_network_outage(name):
    failure = read(step(f"{OUTAGES[name]}\n{EXIT}"))
    assert failure.infrastructure == NETWORK and failure.signature


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_real_failure_is_no_outage(name):
    failure = read(step(f"{LOOK_ALIKES[name]}\n{EXIT}"))
    assert failure.lines and not any(fault.infrastructure for fault in failure.faults)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"curl -fO https://{HOST}/a.tar.gz", NETWORK),
        ("./install-tools.sh", NETWORK),
        ("curl -f https://staging.example.org/health", ""),
        ("curl -f localhost:8080/a.zip", ""),
        ("npm install && ./smoke.sh", ""),
    ],
)
def test_a_bare_status_is_judged_by_its_command(command, cause):
    assert read(step(STATUS + EXIT, command)).infrastructure == cause
    assert read(f"[Pipeline] sh\n+ {command}\n{STATUS}[Pipeline] End of Pipeline\n").infrastructure == cause


@pytest.mark.parametrize(
    "later", ["error: the bundle lists no prices", log("gcc-link"), log("python"), "+ df -h\n" + "/dev/a 9G 9G\n" * 60]
)
def test_a_full_disk_survives_any_later_error(later):
    failure = read(FULL + later)
    assert (failure.infrastructure, failure.lines[0]) == (DISK, FULL.strip())


def test_a_lost_agent_survives_the_steps_that_needed_it():
    lost = "java.io.IOException: Backing channel 'a' is disconnected.\nFATAL: Unable to delete script file /tmp/a.sh\n"
    assert read(lost).infrastructure == RUNNER


def annotated(*messages):
    return "".join(f"##[error]{message}\n" for message in messages)


@pytest.mark.parametrize("after", [(), ("Internal server error. Correlation ID: 1f0c",)])
@pytest.mark.parametrize(
    "message",
    [
        "The job was not started because it repeatedly failed to be acquired (5 attempts).",
        "The job was not acquired by Runner of type hosted even after multiple attempts",
        "The job has exceeded the maximum execution time while awaiting a runner for 24h0m0s",
    ],
)
def test_a_job_that_no_runner_took(message, after):
    for failure in (read(annotated(message, *after)), read(annotated(*after, message))):
        [fault] = failure.faults
        assert (failure.infrastructure, fault.title) == ("that no runner took the job", message)
        assert failure.signature == read(annotated(message)).signature != ""


@pytest.mark.parametrize(
    "why",
    [
        "recent account payments have failed or your spending limit needs to be increased",
        "your account is locked due to a billing issue",
        "an Actions budget is preventing further use",
    ],
)
def test_an_unpaid_job_is_no_outage_whatever_the_repository_lists(why):
    failure = read(annotated(f"The job was not started because {why}.", "Try again"), "was not started", "try again")
    assert why in failure.lines[0]
    assert not failure.infrastructure and not any(fault.infrastructure for fault in failure.faults)
