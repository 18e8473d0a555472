"""Who may see the pages under /r/, how soon that changes, and what finding out costs."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from bot.store.cache.access_checks import LAG_SECONDS, RETRY_SECONDS
from bot.store.keys import DAY
from bot.web.app import create_app
from tests import systems
from tests.viewers import ADMIN_TOKEN, PAGE, Browser, with_pages
from tests.world import MAINTAINER

FIVE_MINUTES = 300
UNKNOWN = "/r/acme/nosuch"
PAGES = [PAGE, f"{PAGE}/pull/1", f"{PAGE}/tests", f"{PAGE}/tests/0123", f"{PAGE}/tests.json"]
slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.fixture
def public(new_world):
    return with_pages(new_world)


@pytest.fixture
def private(new_world):
    return with_pages(new_world, private=True)


def operator(world, token=ADMIN_TOKEN):
    browser = Browser(world)
    browser.auth = ("anyone", token)
    return browser


def checks(world):
    return [call for call in world.gh.calls if call.path.startswith("/repositories/")]


def seen(browser, path):
    """Return all that a viewer learns from an answer, apart from the name that they typed."""
    answer = browser.open(path)
    return answer.status_code, {**answer.headers, "Date": ""}, answer.text.replace("nosuch", "widget")


@pytest.mark.parametrize(
    ("options", "private_mode", "admitted"),
    [
        ({}, False, "anonymous guesser outsider reader operator"),
        ({"private": True}, False, "reader operator"),
        ({"public_url": None}, False, "operator"),
        slow({"private": "internal"}, False, "reader operator"),
        slow({"app": False}, False, "anonymous guesser operator"),
        slow({"app": False, "private": True}, False, "operator"),
        slow({"read_only": "*", "private": True}, False, "reader operator"),
        slow({"enterprise": True}, False, "anonymous guesser outsider reader operator"),
        slow({"enterprise": True}, True, "outsider reader operator"),
        slow({"enterprise": True, "private": True}, True, "reader operator"),
    ],
)
def test_who_may_see_what(new_world, options, private_mode, admitted):
    world = with_pages(new_world, **options)
    world.gh.private_mode = private_mode
    viewers = {"anonymous": Browser(world), "guesser": operator(world, "a-guess"), "operator": operator(world)}
    if world.settings.has_sign_in:
        viewers |= {login: Browser(world).sign_in(login) for login in ("outsider", "reader")}
    assert {who for who, browser in viewers.items() if browser.status() == 200} == set(admitted.split())
    for who in viewers.keys() - admitted.split():
        refusal = seen(viewers[who], PAGE)
        assert refusal == seen(viewers[who], UNKNOWN) and refusal[0] == (404 if world.settings.public_url else 401), who


@pytest.mark.slow
def test_every_page_of_a_private_repository_looks_like_an_unknown_ones(private):
    private.settle()
    for browser in Browser(private), Browser(private).sign_in("outsider"):
        for browser.headers["Accept"] in "text/html", "application/json":
            for path in PAGES:
                assert seen(browser, path) == seen(browser, path.replace(PAGE, UNKNOWN))
                assert browser.status(path) == 404


@pytest.mark.slow
def test_an_unknown_name_is_refused_as_slowly_as_a_private_one(private):
    private.gh.latency = 0.15
    seconds = []
    for path in PAGE, UNKNOWN, PAGE:
        began = time.monotonic()
        assert Browser(private).status(path) == 404
        seconds.append(time.monotonic() - began)
    assert min(seconds) >= 0.15 * 2 and len(checks(private)) == 1  # the first also asked for a token


def test_with_neither_setting_there_are_no_pages(new_world):
    world = with_pages(new_world, public_url=None, admin_token=None)
    assert [operator(world).status(path) for path in (PAGE, "/login", "/login?as=operator")] == [404] * 3


def test_the_operator_needs_no_github_and_a_cookie_is_no_token(private):
    calls = len(private.gh.calls)
    assert operator(private).status() == 200 and operator(private).status(UNKNOWN) == 404
    assert len(private.gh.calls) == calls
    private.repo.grant("owner", "admin")
    owner = Browser(private).sign_in("owner")
    assert [owner.status(path) for path in (PAGE, "/dashboard", "/dashboard/acme/widget", "/metrics")] == [
        200,
        401,
        401,
        401,
    ]


def reuse_the_name(world):
    world.repo.rename("gizmo")
    world.repo.private = True
    world.gh.repo("acme/widget")  # public, and unknown to the bot


def transfer(world):
    world.gh.repo("globex/thing")
    world.restart(owners=("acme",))
    world.repo.transfer("globex")


CLOSINGS = {
    "private": lambda world: world.repo.make_private(),
    "internal": lambda world: world.repo.make_private("internal"),
    "deleted": lambda world: world.repo.delete(),
    "transferred": transfer,
    "name reused": reuse_the_name,
    "uninstalled": lambda world: world.gh.uninstall("acme"),
    "suspended": lambda world: world.gh.suspend("acme"),
    "deselected": lambda world: world.gh.deselect(world.repo),
    "no longer served": lambda world: world.restart(owners=("globex",)),
}


@pytest.mark.parametrize("is_heard", [True, False])
@pytest.mark.parametrize("change", ["private", *map(slow, list(CLOSINGS)[1:])])
def test_pages_close_at_the_webhook_or_within_five_minutes(public, change, is_heard):
    anyone = Browser(public)
    assert anyone.status() == 200
    CLOSINGS[change](public)
    if is_heard:
        public.deliver()
        assert anyone.status() == 404
    public.clock.now += FIVE_MINUTES - 1
    assert seen(anyone, PAGE) == seen(anyone, UNKNOWN) and anyone.status() == 404


@pytest.mark.slow
def test_a_reused_name_shows_the_repository_that_has_it_now(private):
    private.repo.rename("gizmo")
    private.gh.outbox.clear()
    successor = private.gh.repo("acme/widget")
    successor.open_pull("alice", title="The successor's")
    private.settle()
    assert "The successor" in Browser(private).open(f"{PAGE}/pull/1").text


@pytest.mark.slow
def test_webhooks_out_of_order_open_nothing_and_close_only_briefly(private):
    anyone = Browser(private)
    for order, status in ((False, True), 404), ((True, False), 200):
        for is_private in order:
            private.repo.make_private(is_private)
        private.gh.outbox.reverse()
        private.deliver()
        assert anyone.status() == 404
        private.clock.now += LAG_SECONDS
        assert anyone.status() == status


@pytest.mark.slow
@pytest.mark.parametrize("then", ["nothing", "another webhook"])
def test_an_api_that_lags_behind_its_webhook_opens_nothing(public, then):
    viewers = Browser(public), Browser(public).sign_in("outsider")
    public.repo.make_private()
    public.deliver()
    if then == "another webhook":
        public.gh.emit("repository", public.repo, MAINTAINER, lambda: {"action": "renamed"})
        public.deliver()
    public.repo.private = False
    assert [viewer.status() for viewer in viewers] == [404, 404]
    public.repo.private = True
    public.clock.now += LAG_SECONDS
    assert [viewer.status() for viewer in viewers] == [404, 404]


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["the webhook is lost", "the API lags"])
def test_turning_public_shows_strangers_no_private_log(new_world, trouble):
    world = with_pages(new_world, private=True, excerpts=None)
    jenkins = systems.Multibranch(world)
    jenkins.configure("summary: true", "")
    log = "FAILED tests/test_zoo.py::test_gate - AssertionError: a zebra got out\n"
    path = f"{PAGE}/pull/{systems.failed_once(jenkins, log, author=MAINTAINER, fork=False).number}"
    assert "a zebra got out" in Browser(world).sign_in().open(path).text
    world.repo.make_private(False)
    if trouble == "the API lags":
        world.deliver()
        world.repo.private = True
        assert "zebra" not in Browser(world).sign_in().open(path).text
        world.repo.private = False
    page = Browser(world).sign_in("outsider").open(path)
    assert page.status_code == 200 and "zebra" not in page.text


@pytest.mark.slow
def test_a_private_repository_that_takes_a_public_ones_name_adds_nothing_to_its_pages(public):
    public.repo.pulls[1].close(MAINTAINER)
    public.wait(300)
    public.repo.rename("gizmo")
    public.gh.outbox.clear()
    successor = public.gh.repo("acme/widget")
    successor.private = True
    successor.workflow("CI", "ci.yml", ["unit"], on=["push"])
    successor.push()
    successor.runs[-1].finish(["unit"], log=systems.LOG)
    public.wait(900)
    assert public.record.jobs() == [] and Browser(public).status("/r/acme/gizmo") == 200


def test_a_check_in_flight_cannot_outlive_the_webhook(public):
    def turn_private(method, path, when):
        if path.endswith("/installation") and when == "after":
            public.repo.make_private()
            public.deliver()

    public.gh.intercept = turn_private
    other_process = create_app(public.settings, clock=public.host_clock).test_client()
    assert other_process.get(PAGE).status_code == 404
    public.clock.now += LAG_SECONDS
    assert other_process.get(PAGE).status_code == 404


@pytest.mark.slow
def test_a_check_in_flight_survives_the_end_of_an_earlier_webhooks_lag(public):
    def pass_time(method, path, when):
        if path.startswith("/repositories/") and when == "after":
            public.clock.now += LAG_SECONDS

    public.gh.emit("repository", public.repo, MAINTAINER, lambda: {"action": "renamed"})
    public.deliver()
    public.gh.intercept = pass_time
    assert Browser(public).status() == 200


@pytest.mark.parametrize("trouble", ["down", slow("malformed"), slow("revoked"), slow("quota spent")])
def test_pages_close_while_github_cannot_be_asked(new_world, trouble):
    world = with_pages(new_world, app=False)
    anyone = Browser(world)
    assert anyone.status() == 200
    if trouble == "revoked":
        world.gh.revoke_token()
    elif trouble == "quota spent":
        world.gh.quota_remaining = 0
    else:
        world.gh.fail("GET", "^/repositories/", status=502 if trouble == "down" else 200, times=None)
    world.clock.now += FIVE_MINUTES - 1
    calls = len(world.gh.calls)
    for _ in range(3):
        answer = anyone.open()
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "30") and "pages are closed" in answer.text
    assert len(world.gh.calls) == calls + 1
    world.gh.revoke_token(False)
    world.gh.heal()
    world.clock.now += 3600 if trouble == "quota spent" else RETRY_SECONDS
    assert anyone.status() == 200


@pytest.mark.slow
@pytest.mark.parametrize(("since", "status"), [("a quiet day", 503), ("a webhook", 503), ("turning private", 404)])
def test_an_outage_does_not_make_a_public_repository_look_unknown(public, since, status):
    assert Browser(public).status() == 200
    if since == "a webhook":
        public.gh.emit("repository", public.repo, MAINTAINER, lambda: {"action": "renamed"})
    elif since == "turning private":
        public.repo.make_private()
    public.deliver()
    public.clock.now += DAY if since == "a quiet day" else LAG_SECONDS
    public.gh.fail("GET", "^/repositories/")
    assert Browser(public).status(f"{PAGE}/tests.json") == status


@pytest.mark.slow
def test_an_outage_gives_no_private_name_away(private):
    reader, outsider = Browser(private).sign_in(), Browser(private).sign_in("outsider")
    assert reader.status() == 200
    private.gh.fail("GET", "^/repositories/", times=None)
    private.clock.now += FIVE_MINUTES
    assert reader.status() == 503
    for browser in outsider, Browser(private):
        assert seen(browser, PAGE) == seen(browser, UNKNOWN)


@pytest.mark.slow
def test_a_full_redis_gives_no_private_name_away(private):
    private.redis.config_set("maxmemory", 1)
    try:
        assert seen(Browser(private), PAGE) == seen(Browser(private), UNKNOWN)
    finally:
        private.redis.config_set("maxmemory", 0)


def test_a_crowd_costs_one_call_and_unknown_names_none(public):
    app, quota = create_app(public.settings, clock=public.host_clock), public.gh.quota_remaining
    public.gh.latency = 0.02
    with ThreadPoolExecutor(6) as crowd:
        statuses = crowd.map(
            lambda name: app.test_client().get(f"/r/{name}").status_code, ["acme/widget", "ACME/Widget"] * 3
        )
        assert set(statuses) == {200}
    public.clock.now += FIVE_MINUTES
    assert Browser(public).status() == 200
    calls = len(public.gh.calls)
    assert Browser(public).status(UNKNOWN) == 404 and len(public.gh.calls) == calls
    assert [call.status for call in checks(public)] == [200, 304] and public.gh.quota_remaining == quota - 1


@pytest.mark.slow
def test_viewers_leave_the_last_of_the_quota_to_commands(public):
    public.gh.quota_remaining = 600
    public.settle()
    assert Browser(public).status() == 404 and not checks(public)
    assert public.say(public.repo.pulls[1], "maintainer", "@bot help")


@pytest.mark.slow
def test_every_role_can_read(private):
    private.repo.custom_roles["auditor"] = "read"
    for role in "read", "triage", "write", "maintain", "admin", "auditor":
        private.repo.grant(f"has-{role}", role)
        assert Browser(private).sign_in(f"has-{role}").status() == 200, role


def test_access_is_checked_again_within_five_minutes(private):
    reader = Browser(private).sign_in()
    for _ in range(2):
        assert reader.status() == reader.status() == 200
        private.clock.now += FIVE_MINUTES - 1
    assert [call.status for call in checks(private)] == [200, 200, 304, 304, 304, 304]
    del private.repo.roles["reader"]
    assert reader.status() == 404


@pytest.mark.slow
def test_access_belongs_to_the_account_and_not_to_its_login(private):
    reader, outsider = Browser(private).sign_in(), Browser(private).sign_in("outsider")
    assert reader.status() == 200
    private.gh.rename_user("outsider", "someone-else")
    private.gh.rename_user("reader", "outsider")
    assert outsider.status() == 404  # their cookie has a login that can now read
    assert Browser(private).sign_in("reader").status() == 404  # a new account, with a login that was just admitted
    assert Browser(private).sign_in("outsider").status() == 200
