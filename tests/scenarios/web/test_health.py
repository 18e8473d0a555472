"""The health checks, as the dashboard, `runci doctor` and the metrics show them."""

import html
import re
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from bot.store.keys import DAY, PROBLEMS
from bot.store.queue import liveness
from tests.checkup import doctor
from tests.marks import slow
from tests.systems import Azure, Buildkite, Multibranch
from tests.world import AUTHOR, MAINTAINER, SECRET
from workers.probes.probe_services import request_all

TOKEN = "the-admin-token-of-these-tests"
SERVERS = {"jenkins": Multibranch, "buildkite": Buildkite, "azure": Azure}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start(new_world):
    def start(**options):
        world = new_world(admin_token=TOKEN, **options)
        world.repo.workflow("CI", "ci.yml", ["lint"])
        return world

    return start


def get(world, path):
    liveness.beat(world.redis, "worker", world.clock())
    response = requests.get(world.url + path, auth=("", TOKEN), timeout=30)
    assert response.status_code == 200
    return response.text


def read(world, path="/dashboard"):
    text = re.sub(r"(?s)<style.*</style>|</?code>", "", get(world, path))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def samples(world, name):
    return next(each.samples for each in text_string_to_metric_families(get(world, "/metrics")) if each.name == name)


def quota_left(world):
    return samples(world, "runci_github_quota_remaining")[0].value


def failing(world):
    return [each.labels["check"] for each in samples(world, "runci_check_failing") if each.value]


def shows(world, check, *words):
    """Check that only this fails, and that the dashboard and doctor give the same cause and fix, with no secret."""
    assert failing(world) == [check]
    page, report = read(world), doctor(world, repo=None).output.replace("`", "")
    assert "Needs attention" in page
    for text in (page, report):
        assert all(each in text for each in words), text
        assert not any(secret in text for secret in ("hunter2", SECRET, world.gh.token))
    assert report.count(words[0]) == 1


def is_healthy(world):
    return not failing(world) and "Healthy" in read(world)


def a_minute_passes(world):
    request_all(world.runtime)  # as each worker's housekeeping thread does
    world.wait(60)


def push_config(world, text):
    world.repo.move("main", world.repo.commit(world.repo.branches["main"], {".github/runci.yml": text}), MAINTAINER)


def redis_changes(world):
    return world.redis.info("persistence")["rdb_changes_since_last_save"]


def forge(world):
    """Send what a stranger can: GitHub's headers and a real repository's payload, with a signature that is wrong."""
    headers = {
        "User-Agent": "GitHub-Hookshot/044aadd",
        "X-GitHub-Event": "issue_comment",
        "X-GitHub-Delivery": "72d3162e-cc78-11e3-81ab-4c9367dc0958",
        "X-Hub-Signature-256": "sha256=" + "0" * 64,
    }
    payload = {"action": "created", "repository": {"id": world.repo.id, "full_name": world.repo.name}}
    assert requests.post(f"{world.url}/webhook", json=payload, headers=headers, timeout=10).status_code == 401


def test_every_check_has_a_metric_that_is_0_and_is_in_the_docs(start):
    world = start()
    world.open(failed=[])
    a_minute_passes(world)
    values = {each.labels["check"]: each.value for each in samples(world, "runci_check_failing")}
    assert set(values.values()) == {0}
    docs = (Path(__file__).parents[3] / "docs/operations/monitoring.md").read_text()
    assert [check for check in values if f"`{check}`" not in docs] == []


@pytest.mark.parametrize(
    ("app", "status", "check", "words"),
    [
        (False, 401, "github_credentials", ("rejects the credentials of the token", "RUNCI_GITHUB_TOKEN")),
        slow(True, 401, "github_credentials", ("rejects the credentials of the App", "RUNCI_APP_KEY")),
        slow(True, 404, "github_credentials", ("rejects the credentials of the App", "RUNCI_APP_ID")),
        slow(False, 0, "github_unreachable", ("GitHub can't be reached", "RUNCI_GITHUB_URL")),
        slow(True, 503, "github_unreachable", ("GitHub can't be reached", "answered 503")),
    ],
)
def test_github_fails_where_nothing_happens(start, app, status, check, words):
    world = start(app=app)
    world.gh.fail("GET", "", status, times=None, message="no such token: hunter2")
    a_minute_passes(world)
    shows(world, check, *words)
    world.gh.heal()
    world.wait(46)
    assert is_healthy(world)


@pytest.mark.slow
def test_a_failed_call_brings_a_probe_at_once_and_doctor_tells_what_only_the_workers_meet(start):
    world = start()
    pull = world.open(failed=["lint"])
    world.restart(github_token=SecretStr("hunter2"))
    world.say(pull, MAINTAINER, "@bot run ci")
    world.wait(31)
    shows(world, "github_credentials", "rejects the credentials of the token", "Restart the bot")
    world.restart(github_token=SecretStr(world.gh.token))
    world.wait(46)
    assert is_healthy(world)


@pytest.mark.slow
@pytest.mark.parametrize("kind", list(SERVERS))
@pytest.mark.parametrize("fault", ["down", "token"])
def test_a_ci_server_fails_under_a_command(start, kind, fault):
    world = start()
    system = SERVERS[kind](world)
    system.configure()
    pull, token = world.open(failed=[]), system.server.token
    if fault == "down":
        system.server.fail("GET", "", 503, times=None, message=token)
    else:
        system.server.token = "renewed"
    world.say(pull, MAINTAINER, "@bot run ci [unit]")
    world.wait(31)
    if fault == "down":
        shows(world, "ci_unreachable", "server main can't be used", "answered 503", f"{kind.upper()}__MAIN__URL")
    else:
        assert failing(world) == ["ci_credentials"]
        assert re.search(f"server main rejects the bot's credentials.*{kind.upper()}__MAIN__TOKEN", read(world))
    assert token not in read(world)
    system.server.heal()
    system.server.token = token
    world.wait(46)
    assert is_healthy(world)


def test_an_idle_server_takes_two_probes_in_a_row_to_go_down_or_up(start):
    world = start()
    answers, seen = iter([503, None, 503, 503, None, 503, None, None]), []

    def answer(method, path, when):
        if when == "after":
            return None
        seen.append(bool(failing(world)))
        return next(answers)

    world.jenkins.intercept = answer
    for _ in range(2):
        a_minute_passes(world)
    world.wait(600)
    assert seen == [False] * 4 + [True] * 4 and is_healthy(world)


@pytest.mark.slow
def test_a_server_that_leaves_the_settings_is_forgotten(start):
    world = start()
    world.azure.fail("GET", "", 0, times=None)
    a_minute_passes(world)
    shows(world, "ci_unreachable", "Azure Pipelines server main", "doesn't answer")
    world.restart(azure={})
    world.wait(31)
    assert is_healthy(world)


@pytest.mark.slow
def test_probes_cost_no_quota_and_leave_nothing_in_redis(start):
    world = start()
    a_minute_passes(world)
    left, calls = world.gh.quota_remaining, len(world.gh.calls)
    a_minute_passes(world)
    assert (world.gh.quota_remaining, len(world.gh.calls)) == (left, calls + 1)
    assert not world.redis.exists(PROBLEMS)


def test_a_suspended_app(start):
    world = start(app=True)
    world.open(failed=[])
    world.gh.suspend("acme")
    a_minute_passes(world)
    shows(world, "app_suspended", "installation on acme is suspended", "Unsuspend it")
    page = read(world, "/dashboard/acme/widget")
    assert "App suspended" in page and "Live" not in page
    world.gh.suspend("acme", False)
    a_minute_passes(world)
    assert is_healthy(world) and "Live" in read(world, "/dashboard/acme/widget")


@pytest.mark.slow
def test_an_uninstalled_app(start):
    world = start(app=True, owners="acme,globex")
    world.gh.repo("globex/gadget"), world.gh.repo("stranger/own")
    world.gh.suspend("stranger")
    world.open(failed=[])
    world.gh.uninstall("acme")
    world.wait(121)
    shows(world, "app_uninstalled", "no longer installed on acme", "Install it again")
    world.gh.install("acme")
    world.wait(121)
    assert is_healthy(world)
    world.gh.uninstall("acme")
    world.wait(121)
    world.clock.now += 7 * DAY
    world.settle()
    assert is_healthy(world)
    world.gh.uninstall("globex"), world.gh.uninstall("stranger")
    world.wait(121)
    shows(world, "app_uninstalled", "installed nowhere")


@pytest.mark.parametrize("app", [False, slow(True)])
def test_a_strangers_signatures_turn_nothing_red_and_seldom_write(start, app):
    world = start(app=app)
    forge(world)  # before any webhook has come
    world.wait(60)
    pull = world.open(failed=["lint"])
    world.wait(10)
    forge(world)
    changes = redis_changes(world)
    for _ in range(5):
        forge(world)
    assert redis_changes(world) == changes
    world.write(pull, MAINTAINER, "@bot run ci")
    world.gh.outbox.clear()  # one webhook is lost, too
    for _ in range(5):
        forge(world)
        world.wait(40)
        assert is_healthy(world)
    assert pull.run("CI").attempt == 2


@pytest.mark.slow
def test_lost_webhooks_are_not_blamed_on_the_secret(start):
    world = start()
    pull = world.open(failed=["lint"])
    forge(world)
    world.wait(60)
    world.lose_webhooks()
    world.say(pull, MAINTAINER, "@bot run ci")
    world.wait(200)
    assert pull.run("CI").attempt == 2 and is_healthy(world)


@pytest.mark.slow
def test_an_app_tells_of_deliveries_that_keep_failing(start):
    world = start(app=True)
    pull = world.open(failed=[])
    world.fail_webhooks()
    world.say(pull, AUTHOR, "Hello")
    world.wait(130)
    assert is_healthy(world)
    world.say(pull, AUTHOR, "Anyone there?")
    world.wait(130)
    shows(world, "webhook_unreachable", "webhooks don't arrive", "firewall")
    world.shuffle = list
    world.say(pull, AUTHOR, "Now?")
    world.wait(130)
    assert is_healthy(world)


@pytest.mark.parametrize(
    ("app", "event"),
    [
        (False, "command"),
        slow(False, "push"),
        slow(False, "opening"),
        slow(False, "first"),
        slow(True, "command"),
        slow(True, "first"),
    ],
)
def test_a_wrong_secret(start, app, event):
    world = start(app=app)
    world.repo.grant("bot", "write")
    if not app:  # doctor has only what is stored, and reads it by the real time, which the bot's clock must not pass
        world.fast = -300
        world.restart()
    pull = None if event == "first" else world.open(failed=["lint"])
    world.wait(10)
    world.gh.hook.secret = "hunter2"
    world.shuffle = lambda deliveries: [each for each in deliveries if world.gh.send(each) != 401]
    if event == "command":
        world.write(pull, MAINTAINER, "@bot run ci")
    elif event == "push":
        pull.push()
    else:
        pull = world.repo.open_pull(AUTHOR)
    world.wait(151)
    shows(world, "webhook_secret", "webhooks are refused for their signature", "RUNCI_WEBHOOK_SECRET")
    world.gh.hook.secret, world.shuffle = SECRET, list
    world.write(pull, AUTHOR, "A comment that the bot doesn't store")
    world.deliver()
    assert is_healthy(world)


@pytest.mark.slow
@pytest.mark.parametrize("app", [False, True])
def test_a_file_that_is_broken_while_no_pull_request_is_active(start, app):
    world = start(app=app)
    world.open(failed=[])
    world.wait(3600)
    push_config(world, "gaurd: true")
    world.wait(125)
    shows(world, "configuration", "has mistakes in acme/widget: .github/runci.yml, line 1: gaurd", "check-config")
    push_config(world, "")
    world.wait(125)
    assert is_healthy(world)


def test_the_quota_is_githubs_latest_figure_even_from_a_refusal(start):
    world = start()
    pull = world.open(failed=["lint"])
    world.gh.quota_remaining = 0  # another program shares the token
    world.say(pull, MAINTAINER, "@bot run ci")
    assert quota_left(world) == 0
    assert " 0 of 5,000" in read(world) and " 0 of 5,000" in doctor(world, repo=None).output


@pytest.mark.slow
def test_the_quota_is_learned_from_answers_that_cost_none(start):
    world = start()
    world.open(failed=[])
    world.wait(600)
    world.gh.quota_remaining = 4000
    world.wait(121)
    assert quota_left(world) == world.gh.quota_remaining == 4000


@pytest.mark.slow
def test_a_strangers_signature_long_after_a_change_proves_nothing(start):
    world = start()
    world.repo.grant("bot", "write")
    world.clock.now += 5
    world.repo.open_pull(AUTHOR)
    world.gh.outbox.clear()  # the operator has yet to add the webhook
    world.clock.now += 600
    forge(world)
    world.wait(60)
    assert is_healthy(world)


@pytest.mark.slow
@pytest.mark.parametrize(("app", "end", "word"), [(True, "owners", "Not served"), (False, "access", "No access")])
def test_a_repository_that_the_bot_has_left_is_neither_live_nor_red(start, app, end, word):
    world = start(app=app)
    world.configure("gaurd: true")
    world.open(failed=[])
    world.wait(130)
    assert "did you mean 'guard'? Correct it" in read(world)
    if end == "owners":
        world.restart(owners=("globex",))
    else:
        world.gh.fail("GET", "^/repos", 404, times=None, message="Not Found")
    world.wait(130)
    page = read(world, "/dashboard/acme/widget")
    assert word in page and "Live" not in page and is_healthy(world)
    world.restart(owners=())
    world.gh.heal()
    world.clock.now += 3600
    world.settle()
    assert "Live" in read(world, "/dashboard/acme/widget") and failing(world) == ["configuration"]


@pytest.mark.slow
@pytest.mark.parametrize("end", ["mended", "deleted", "left for a week"])
def test_a_repository_that_forbids_access(start, end):
    world = start()
    world.open(failed=[])
    world.gh.fail("GET", "^/repos", 403, times=None, message="Resource protected by organization SAML enforcement.")
    world.wait(130)
    shows(world, "repository_access", "GitHub forbids the bot to read acme/widget", "single sign-on")
    assert "SAML enforcement" in doctor(world).output
    if end == "left for a week":
        world.clock.now += 6 * DAY
        world.settle()
        assert failing(world) == ["repository_access"]
    else:
        world.gh.heal()
    if end == "deleted":
        world.gh.fail("GET", "^/repos", 404, times=None, message="Not Found")
    world.clock.now += DAY if end == "left for a week" else 3600
    world.settle()
    assert is_healthy(world)
