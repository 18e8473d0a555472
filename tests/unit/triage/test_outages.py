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
    "a clone that gets no answer": f"fatal: unable to access 'https://{HOST}/a.git/': Empty reply from server",
    "a file that never comes": f"-- https://{HOST}/a.zip\nawaiting response... No data received.\nGiving up.",
    "a file that comes short": "urllib.error.ContentTooShortError: retrieval incomplete: got only 5 out of 90 bytes",
    "a module that breaks off": f'a.go:5:2: example.org/a@v1.0.0: read "https:/{HOST}/@v/v1.0.0.zip": unexpected EOF',
    "a module that a test needed": (
        f'a.go:5:2: example.org/a@v1.0.0: Get "https://{HOST}/a.zip": i/o timeout\nFAIL\tshop/cart [setup failed]\nFAIL'
    ),
    "a status below its failed download": (
        f"a.targets(1,5): error : Unable to load the service index for source https://{HOST}/index.json.\n"
        "a.targets(1,5): error :   The status was 503 (Service Unavailable)."
    ),
    "a report of each place that was tried": (
        f"[error] Error downloading shop:mug:1\n[error]   download error: status 502 for https://{HOST}/mug.pom\n"
        "[error]   not found: /home/ci/.ivy2/local/shop/mug/ivy.xml"
    ),
    "containers that are then stopped": f"{OUTAGE}Stopping shop_db_1 ... done\n Container shop-web-1  Removed",
    "a mirror's 5xx": "http://mirror.example.org/os/repomd.xml: [Errno 14] HTTP Error 503 - Service Unavailable",
    "a package's install script": "Command: node install.js\nRequestError: read ECONNRESET",
    "a clone under pip": f"{OUTAGE}× git clone did not run successfully.\n│ exit code: 128\n╰─> See above for output.",
    "a submodule's submodule": f"{OUTAGE}Failed to recurse into submodule path 'vendor'",
    "a timing": f"{OUTAGE}real    0m3.100s\nuser    0m0.200s",
    "a table of counts": f"{OUTAGE}Cache hits      0\nCache misses    0\nCache errors    0",
    "a traced clean-up": f"{OUTAGE}+ docker rm -f db\n+ kill 41",
    "an exit trap": f"{OUTAGE}+ exit 1\n+ cleanup\nCleaning up",
    "a tidy script's harmless complaint": f"rm: cannot remove 'build': No such file or directory\n{OUTAGE}",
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
    "a stale lock file after a retry": (
        "info There appears to be trouble with your network connection. Retrying...\n"
        "error The lock file has to be updated"
    ),
    "a conflict after a hiccup": f"{OUTAGE}error: unable to resolve the dependency tree: conflicting peers",
    "a version that the index lacks": (
        "WARNING: Retrying (Retry(total=0)) after connection broken by 'Read timed out': /simple/mug/\n"
        "ERROR: Could not find a version that satisfies the requirement mug==9 (from versions: 1.0, 1.1)"
    ),
    "a container's name and port": "CacheError: no link to cache:6379 (getaddrinfo: Name or service not known)",
    "a database that hangs up": "psycopg2.OperationalError: could not receive data: Connection reset by peer",
    "a server that was just started": "Starting the server\ncurl: (56) Recv failure: Connection reset by peer",
    "an outage after a command's error": f"error: pathspec 'mug' did not match any file\n{OUTAGE}",
    "an outage after a missing command": f"./ci.sh: line 3: pack: command not found\n{OUTAGE}",
    "an outage after a crash": f"./ci.sh: line 3: 41 Segmentation fault ./pack\n{OUTAGE}",
    "an outage after a failed check": f"mug.bin: FAILED\n{OUTAGE}",
    "a traceback's outage after another traceback": log("python") + log("python-network"),
    "an upload after an unknown tool's finding": f"the price list is out of date\nUploading the report\n{OUTAGE}",
    "a clean-up that follows a finding": f"{OUTAGE}the mug has no price\nStopping shop_db_1 ... done",
    "an outage after a script's summary": f"the mug has no price\nError: some checks failed\n{OUTAGE}",
    "a traceback's outage after another tool's error": log("cmake") + log("python-network"),
    "a browser that died after its download": (
        f"Downloading https://{HOST}/browser.zip\nTraceback (most recent call last):\n"
        '  File "/srv/selenium/remote.py", line 9, in get\nConnectionResetError: Connection reset by peer'
    ),
    "a 429 from nobody in particular": "Error: the order request failed with status 429",
    "a wait that timed out": "Error: the operation timed out while the emulator was starting",
    "a daemon that died": "Error: could not talk to the build daemon: Connection reset by peer",
    "a TLS version that the server refuses": "curl: (35) SSL routines: tlsv1 alert protocol version",
    "a hiccup that speaks of success": f"error: no mug\nwarning: failed to get a successful response\n{OUTAGE}",
    "an outage in an exit trap": f"the mug has no price\n+ exit 1\n+ ./notify.sh\n{OUTAGE}",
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
    ("before", "after"),
    [("error: the mug has no price\n", ""), ("the mug has no price\nKilled\n", ""), ("", "\nthe mug has no price")],
)
def test_a_module_that_broke_off_excuses_nothing_else(before, after):
    failure = read(before + OUTAGES["a module that breaks off"] + after)
    assert not failure.infrastructure and "the mug has no price" in "\n".join(failure.lines)


@pytest.mark.parametrize(
    ("action", "error", "cause"),
    [
        ("actions/upload-artifact@v4", "The network socket disconnected before TLS was established", NETWORK),
        ("acme/setup-mug@v1", "Premature close", NETWORK),
        ("acme/setup-mug@v1", "Request timeout: /mug/versions", NETWORK),
        ("acme/setup-mug@v1", "timed out waiting for the cluster", ""),
        ("acme/browser-tests@v1", "socket hang up", ""),
        ("acme/api-check@v1", "HTTP 500", ""),
    ],
)
def test_a_bare_error_is_judged_by_its_action(action, error, cause):
    assert read(step(f"##[error]{error}\n", action)).infrastructure == cause


@pytest.mark.parametrize("name", ["git-503", "maven-network", "python", "pytest", "gcc-make"])
@pytest.mark.parametrize("hook", ["$ ./tidy.sh\nall tidy\n", f"$ ./notify.sh\n{OUTAGE}"])
def test_buildkites_hooks_are_not_the_command(name, hook):
    ended = f"~~~ Running commands\n$ ./ci.sh\n{log(name)}🚨 Error: The command exited with status 1\n^^^ +++\n"
    failure, bare = read(f"{ended}~~~ Running global pre-exit hook\n{hook}"), read(log(name))
    assert (failure.signature, failure.infrastructure) == (bare.signature, bare.infrastructure)


@pytest.mark.parametrize(
    "later", ["error: the bundle lists no prices", log("gcc-link"), log("python"), "+ df -h\n" + "/dev/a 9G 9G\n" * 60]
)
def test_a_full_disk_survives_any_later_error(later):
    failure = read(FULL + later)
    assert (failure.infrastructure, failure.lines[0]) == (DISK, FULL.strip())


@pytest.mark.parametrize(
    "lost",
    [
        "java.io.IOException: Backing channel 'a' is disconnected.\nFATAL: Unable to delete script file /tmp/a.sh\n",
        "FATAL: java.nio.channels.ClosedChannelException\njava.nio.channels.ClosedChannelException\n",
        "🚨 Error: The command exited with status -1\n~~~ Running global pre-exit hook\nStopped (agent lost)\n",
    ],
)
def test_a_lost_agent_survives_the_steps_that_needed_it(lost):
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
