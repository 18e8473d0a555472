"""`runci doctor`, with each fault that it names."""

import re
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from redis import Redis

from bot.core.model.events import Event, Repo
from bot.sandbox.github.apps import Grant
from bot.sandbox.github.webhooks import Attempt
from bot.services.github.app.permissions import EVENTS, NEEDED_EVENTS, NEEDS, PERMISSIONS
from bot.store import keys
from bot.store.queue import dead_letters
from bot.store.redis.private_server import running_redis
from tests.checkup import deliver_one, doctor, in_good_order
from tests.world import SECRET


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def app(new_world):
    return in_good_order(new_world(app=True))


@pytest.fixture
def account(new_world):
    return in_good_order(new_world())


def finds(world, *expected, **changes):
    """Check that doctor reports exactly these problems, each with a fix, and prints no secret."""
    result = doctor(world, **changes)
    found = [" ".join(each.split()) for each in re.findall(r"^  (?:FAIL|warn).*\n +Fix: .+", result.output, re.M)]
    assert len(found) == len(expected) == len(re.findall(r"^  (FAIL|warn)", result.output, re.M)), result.output
    assert all(map(re.match, expected, found)), result.output
    assert result.exit_code == any(each.startswith("FAIL") for each in expected)
    gh = world.gh
    for secret in SECRET, "hunter2", gh.token, gh.app_key.splitlines()[1], world.jenkins.token, *gh.credentials.issued:
        assert secret not in result.output
    return result.output


@pytest.mark.parametrize("options", [{}, {"app": True}, {"app": True, "enterprise": True}], ids=str)
def test_all_is_well(new_world, options):
    world = in_good_order(new_world(**options))
    output = finds(world)
    assert all(each in output for each in ("Live workers: 1", "validation/unix", "gpu.yml", "acme/ci", "deliveries"))
    assert "gpu.yml" not in finds(world, repo=None)
    assert world.writes() == []


def test_settings(app):
    finds(app, "FAIL RUNCI_NAME is not set", "FAIL RUNCI_APP_KEY must be", RUNCI_NAME=None, RUNCI_APP_KEY="hunter2")
    finds(app, "warn .*Unset RUNCI_OLD_WEBHOOK_SECRET", RUNCI_OLD_WEBHOOK_SECRET="hunter2")
    finds(app, "warn .*on acme is ignored", "FAIL .*Add acme to RUNCI_OWNERS", RUNCI_OWNERS="other")
    finds(app, RUNCI_OWNERS="Acme")
    assert doctor(app, "acme/widget/7").exit_code == 2


def test_one_failure_hides_no_other(app):
    app.gh.fail("GET", "/app/installations$")
    app.gh.fail("GET", "/workflows/", 403, message="Resource not accessible by integration")
    app.gh.fail("GET", "/hook/config", 429)
    expected = "FAIL No Redis runs.*runci serve", "FAIL .*installations.*502", "FAIL .*rate limit", "FAIL .*gpu.*403"
    output = finds(app, *expected, REDIS_URL=None)
    assert all(each in output for each in ("deliveries arrived", "has validation/unix", "acme/ci is visible"))


def test_redis(account, tmp_path):
    with running_redis(tmp_path / "redis") as url, Redis.from_url(url) as redis:
        redis.zadd(keys.WORKERS, {"worker": time.time() + 60})
        redis.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru")
        finds(account, "FAIL .*nothing on disk.*appendonly yes", "FAIL .*evict.*noeviction", REDIS_URL=url)
        redis.config_set("save", "3600 1", "maxmemory-policy", "noeviction")
        finds(account, "warn .*only snapshots", REDIS_URL=url)
        redis.execute_command("ACL SETUSER managed on >hunter2 ~* +@all -config -info")
        managed = f"{url}?username=managed&password=hunter2"
        finds(account, "warn .*its version", "warn .*refuses CONFIG", REDIS_URL=managed)
        finds(account, "FAIL .*rejects the login", REDIS_URL=managed.replace("hunter2", "hunter22"))
        finds(account, "FAIL .*refuses the bot's commands", REDIS_URL=f"{url}?db=99")
    finds(account, "FAIL Redis doesn't answer", REDIS_URL=managed)


@contextmanager
def posing_as_old(redis_url):
    """A relay to Redis that changes the version in its answers."""

    def accept(listener):
        with suppress(OSError):  # the listener is shut down
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    def relay(client):
        with client, socket.socket(socket.AF_UNIX) as server:
            server.connect(redis_url.removeprefix("unix://"))
            answers = threading.Thread(target=copy, args=(server, client), daemon=True)
            answers.start()
            copy(client, server)
            server.shutdown(socket.SHUT_RDWR)
            answers.join()

    def copy(source, target):
        while data := source.recv(65536):
            target.sendall(re.sub(rb"(?<=redis_version:)\d\.\d", b"6.0", data))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield f"redis://127.0.0.1:{listener.getsockname()[1]}"
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


def test_an_old_redis(account, redis_url):
    with posing_as_old(redis_url) as url:
        finds(account, r"FAIL Redis 6\.0.*6\.2 or newer", REDIS_URL=url)


def test_workers_and_what_is_set_aside(account):
    account.redis.zadd(keys.DUE, {"1:1": time.time() - 600})
    finds(account, "warn Work has waited.*RUNCI_WORKERS")
    account.redis.delete(keys.WORKERS)
    dead_letters.add(
        account.redis,
        dead_letters.DeadLetter(Event("e", "changed", Repo(1, "acme/widget", None), 1, 0, 0, "d"), "why", 0),
    )
    finds(account, "FAIL No worker is running", "warn Work has waited", "warn 1 event .* set aside.*runci dead")


def test_wrong_credentials(app):
    finds(app, "FAIL .*rejects the credentials.*RUNCI_APP_ID", repo=None, RUNCI_APP_ID="7")
    token = {"RUNCI_APP_ID": None, "RUNCI_APP_KEY": None, "RUNCI_GITHUB_TOKEN": "hunter2"}
    finds(app, "FAIL .*rejects the credentials.*RUNCI_GITHUB_TOKEN", "FAIL .*repository.*401", **token)
    app.gh.fail("GET", "", 0, times=None)
    finds(app, "FAIL .*connection to GitHub failed.*RUNCI_GITHUB_URL", repo=None)


def test_each_permission_and_event(app):
    app.gh.app.asks = Grant()
    page = ".*/organizations/acme/settings/apps/bot/permissions"
    permissions = [f"FAIL The App lacks {need.permission}: {need.level}{page}" for need in NEEDS]
    finds(app, *permissions, *(f"FAIL .*event {event} {page}" for event in NEEDED_EVENTS), "warn .*merge_queues")
    app.gh.app.asks = Grant(PERMISSIONS | {"actions": "read", "checks": "write"}, list(EVENTS))
    finds(app, "FAIL The App lacks actions: write")


def test_an_app_from_before_merge_queues_is_told_what_to_add(app):
    older = Grant({need.permission: need.level for need in NEEDS}, list(NEEDED_EVENTS))
    app.gh.app.behind["acme"] = older
    finds(app, "warn .*on acme lacks merge_queues: read Fix: Accept")
    app.gh.app.asks = older
    finds(app, "warn .*merge_queues: read or the event merge_group.*/permissions")


@pytest.mark.slow
def test_optional_events_that_are_missing_are_named(app):
    assert f"all {len(EVENTS)} events" in finds(app)
    app.gh.app.asks = Grant(PERMISSIONS, [event for event in EVENTS if event not in ("push", "issues")])
    output = " ".join(finds(app).split())
    assert f"all {len(EVENTS)} events" not in output and "optional: push, issues" in output


@pytest.mark.slow
def test_the_right_to_push_is_optional(app):
    assert "`update branch` only gives git commands" in finds(app)
    app.gh.app.behind["acme"], app.gh.app.asks = (
        app.gh.app.asks,
        Grant(PERMISSIONS | {"contents": "write"}, list(EVENTS)),
    )
    finds(app, "warn .*on acme lacks contents: write.* Fix: Accept")
    app.gh.app.behind.clear()
    assert "has the optional contents: write" in finds(app)


def test_installations(app):
    app.gh.account("ann")
    app.gh.repo("ann/own")  # a person has no members to grant
    app.gh.app.behind["acme"] = Grant(PERMISSIONS | {"statuses": "read"}, list(EVENTS[1:]))
    finds(app, "FAIL .*on acme lacks statuses: write, the event workflow_run Fix: Accept")
    app.gh.app.suspended.add("acme")
    finds(app, "FAIL .*on acme is suspended", "FAIL .*repository.*suspended")
    app.gh.installations.clear()
    finds(app, "FAIL .*installed nowhere.*/apps/bot/installations/new", "FAIL .*not installed on this repository")


def test_a_tokens_scopes_and_role(account):
    account.gh.credentials.scopes = ""
    finds(account, "FAIL .*scope repo", "warn .*scope read:org")
    account.gh.credentials.scopes = None
    account.repo.grant("bot", "triage")
    finds(account, "warn .*fine-grained", "FAIL .*can't write", "warn Only an admin's")
    finds(account, "warn .*fine-grained", "FAIL .*can't see this repository", repo="acme/other")


def test_a_repositorys_webhook(account):
    account.gh.hook.active, account.gh.hook.events = False, NEEDED_EVENTS[:-1]
    finds(account, "FAIL The webhook is off", "FAIL .*event status")
    account.gh.hook = None
    finds(account, "warn .*no webhook")


def test_the_apps_webhook(app):
    app.gh.hook.url += "s?key=hunter2"
    deliver_one(app)
    finds(app, "warn .*doesn't end in /webhook", "FAIL .*status 404.*URL")
    app.gh.attempts.clear()
    app.gh.hook.secret = ""
    finds(app, "FAIL .*no secret", "warn .*delivered nothing")
    app.gh.hook = None
    app.gh.attempts.append(Attempt("ping", "first", 0, app.gh.now()))
    finds(app, "FAIL The webhook is off", "warn .*delivered nothing")


@pytest.mark.parametrize("kind", ["app", "account"])
def test_failed_deliveries(request, kind):
    world = request.getfixturevalue(kind)
    world.gh.attempts.append(Attempt("status", "long-ago", 0, world.gh.now() - 2 * 86400))
    finds(world, "FAIL .*no answer.*firewall")
    world.gh.hook.secret = "hunter2"
    refused = deliver_one(world)
    finds(world, "FAIL .*status 401.*RUNCI_WEBHOOK_SECRET")
    world.gh.hook.secret = SECRET
    deliver_one(world)
    finds(world, "warn .*1 failed in the last day")
    world.gh.send(refused)
    finds(world)


def test_a_jenkins_server(account):
    finds(account, "FAIL .*rejects.*__TOKEN", "FAIL Job unix.*rejects", RUNCI_JENKINS__MAIN__TOKEN="hunter2")
    finds(account, "FAIL .*there is no Jenkins at", repo=None, RUNCI_JENKINS__MAIN__URL=f"{account.jenkins.url}/ci")
    for status, fix in (403, "Overall/Read"), (302, "no redirect"), (0, "Jenkins is up"):
        account.jenkins.fail("GET", "", status)
        finds(account, f"FAIL .*{fix}", repo=None)


def test_the_file_and_what_it_names(app):
    finds(app, "FAIL .*may not use.*RUNCI_JENKINS__MAIN__REPOS", RUNCI_JENKINS__MAIN__REPOS="other/*")
    app.repo.workflows["gpu.yml"].state = "disabled_manually"
    app.configure("""
        jobs:
          a: {jenkins: validation/unxi}
          b: {jenkins: validation}
          c: {jenkins: validation/unix, server: ibm}
          d: {dispatch: bench.yml}
          e: {label: gpu, workflow: gpu.yml}
        allow: {teams: acme/nobody}
    """)
    faults = "no project", "not a multibranch", "__IBM__URL", "no workflow bench.yml", "disabled", "team acme/nobody"
    finds(app, *(f"FAIL .*{fault}" for fault in faults))
    app.configure("\ngaurd: true")
    finds(app, "FAIL .github/runci.yml, line 2: gaurd")
    app.repo.delete_file(".github/runci.yml")
    assert "the defaults apply" in finds(app)


@pytest.mark.parametrize(
    ("app", "path"),
    [
        (True, "/app$"),
        (True, "/app/installations$"),
        (True, "/app/hook/deliveries$"),
        (True, "/widget/installation$"),
        (True, "/access_tokens$"),
        (True, "/teams/ci$"),
        (False, "/widget$"),
        (False, "/hooks$"),
        (False, "/workflows/gpu.yml$"),
    ],
)
def test_an_answer_in_another_form_is_reported_as_that(new_world, tmp_path, monkeypatch, app, path):
    monkeypatch.chdir(tmp_path)
    world = in_good_order(new_world(app=app))
    world.gh.fail("POST" if "tokens" in path else "GET", path, 200, times=None, message="Sign in to the proxy")
    assert "not in the form that I know" in doctor(world).output


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('inputs: {number: "{pr}", commit: "{sha}"}', []),
        ('inputs: {number: "{pr}"}', ["warn .*dispatches it for no fork"]),
        ('inputs: {number: "7", comit: "{sha}"}', ["FAIL .*neither the commit nor", "warn .*doesn't declare comit"]),
        ('inputs: {number: "7"}, after_merge: start', ["warn .*only after a merge"]),
        ('inputs: {commit: "{sha}"}', ["FAIL .*requires number"]),
    ],
)
def test_a_dispatch_must_be_told_what_to_test(app, keys, expected):
    inputs = {"inputs": ["number", "commit"], "required_inputs": ["number"]}
    app.repo.workflow("E2E", "e2e.yml", ["test"], ["workflow_dispatch"], **inputs)
    app.configure(f"jobs: {{e2e: {{dispatch: e2e.yml, {keys}}}}}")
    finds(app, *expected)


def test_some_workflow_must_listen_for_the_mirror(app):
    app.repo.workflow("pr", "pr.yaml", ["build"], ["push"], push_branches="pull-request/[0-9]+")
    app.configure("mirror: pull-request/{pr}")
    finds(app)
    app.configure("mirror: pull-requests/{pr}")
    finds(app, "warn No workflow listens")


@pytest.mark.parametrize(("days", "expected"), [(6, ["warn The token of the server main expires on"]), (60, [])])
def test_a_buildkite_token_that_soon_expires(app, days, expected):
    app.buildkite.expires_at = time.time() + days * 24 * 3600
    server = {"URL": app.buildkite.url, "TOKEN": app.buildkite.token, "ORG": "acme", "REPOS": "acme/*"}
    finds(app, *expected, **{f"RUNCI_BUILDKITE__MAIN__{name}": value for name, value in server.items()})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("summary", "protection", "ruleset", "expected"),
    [
        ("true", ["runci/summary"], ["runci/template"], []),
        ("true", ["runci/summary", "unit"], ["gate"], ["warn main also requires unit, gate, whose failure ejects"]),
        ("true", [], ["runci/summary"] * 100 + ["gate"], ["warn main also requires gate, whose failure ejects"]),
        ("true", [], [], ["warn I see no rule that main requires runci/summary"]),
        ("false", [], [], ["warn Nothing is retried in the merge queue"]),
    ],
)
def test_what_would_eject_a_queue_entry_before_its_retry(app, summary, protection, ruleset, expected):
    app.configure(f"summary: {summary}\nretries: {{automatic: 1, events: [merge_group]}}")
    app.repo.protection["main"], app.repo.rulesets["main"] = protection, ruleset
    finds(app, *expected)
