"""Signing in with GitHub: the round trip, its cookies, and each way in which it can fail."""

import html
import re
import ssl
from functools import partial
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
import trustme
from pydantic import SecretStr

from bot.sandbox.server import DROPPED
from bot.services.http import tls
from bot.store import keys
from bot.web.app import create_app
from tests.viewers import ADMIN_TOKEN, PAGE, Browser, use_github_as, with_pages

slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.fixture
def world(new_world):
    return with_pages(new_world, private=True)


def test_a_reader_signs_in_and_out_and_their_token_is_kept_nowhere(world, logs):
    browser = Browser(world)
    page = browser.get(browser.visit_github(next=f"{PAGE}/tests?q=a+b"))
    assert page.url == f"{world.url}{PAGE}/tests?q=a+b" and "Signed in as reader" in page.text
    [cookie] = browser.cookies
    assert cookie.has_nonstandard_attr("HttpOnly") and cookie.get_nonstandard_attr("SameSite") == "Lax"
    assert cookie.expires and page.history[0].headers["cache-control"] == "no-store"
    [token] = (token for token in world.gh.credentials.issued if token.startswith("ghu_"))
    world.redis.config_set("rdbcompression", "no")
    stored = [world.redis.dump(key) for key in world.redis.scan_iter()]
    assert token not in f"{cookie.value} {stored} {logs}"
    assert "set-cookie" not in Browser(world).post(f"{world.url}/logout").headers  # as another site's form would
    assert "You have signed out" in browser.post(f"{world.url}/logout").text
    assert not browser.cookies and browser.status() == 404


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, -1])
def test_two_tabs_both_sign_in_and_a_reload_is_no_error(world, step):
    browser = Browser(world)
    callbacks = {path: browser.visit_github(next=path) for path in (PAGE, f"{PAGE}/tests")}
    for path, callback in list(callbacks.items())[::step]:
        page = browser.get(callback)
        assert (page.status_code, page.url) == (200, world.url + path)
    assert browser.get(callbacks[PAGE]).status_code == 200 and len(browser.cookies) == 1


@pytest.mark.slow
def test_a_refusal_offers_a_sign_in_or_else_names_the_account_and_offers_a_sign_out(world):
    browser, path = Browser(world), f"{PAGE}/tests?q=a+b"
    [link] = re.findall(r'href="([^"]*login\?next[^"]*)"', browser.open(path).text)
    use_github_as(world, "outsider")
    github = browser.get(urljoin(world.url + path, link), allow_redirects=False).headers["location"]
    page = browser.post(github, {"authorize": "1"})
    assert (page.status_code, page.url) == (404, world.url + path)
    assert "signed in as outsider" in page.text and "Sign out" in page.text and "login?next" not in page.text


def test_next_never_leaves_the_site(world):
    browser = Browser(world)
    kept = {PAGE: PAGE, "/r/a b\\é\r\n#": "/r/a%20b%5C%C3%A9%0D%0A%23"}
    refused = ["", "//127.0.0.1:1/r/", "http://127.0.0.1:1/r/", "/\\127.0.0.1:1", "@127.0.0.1:1", "/logout"]
    refused += ["/r/../../other", "/r/%2e%2E/.%2e/other", "/r/..\\..\\other", "/r/" + "x" * 4000]
    for given, path in (kept | dict.fromkeys(refused, "/")).items():
        answer = browser.get(browser.visit_github(next=given), allow_redirects=False)
        assert answer.headers["location"] == world.url + path, given


def after(change):
    """Return a sign-in during which `change(world, browser)` happens, just as GitHub sends the browser back."""

    def sign_in(world, browser):
        callback = browser.visit_github()
        change(world, browser)
        return callback

    return sign_in


def waiting(seconds):
    return after(lambda world, _: setattr(world.clock, "now", world.clock.now + seconds))


def failing(method, path, **how):
    return after(lambda world, _: world.gh.fail(method, path, **how))


def setting(**settings):
    return after(lambda world, _: world.restart(**settings))


def of_another_browser(world, browser):
    browser.visit_github()
    return Browser(world).visit_github()


def with_a_stolen_code(world, browser):
    own, stolen = browser.visit_github("outsider"), Browser(world).visit_github()
    return f"{stolen.partition('&state=')[0]}&state={own.partition('&state=')[2]}"


def used_before(world, browser):
    callback, cookies = browser.visit_github(), browser.cookies.copy()
    browser.get(callback)
    browser.cookies = cookies
    return callback


FAILURES = {
    "denied": (lambda _, browser: browser.visit_github(authorize="0"), 403, "You cancelled"),
    "another's callback": (of_another_browser, 400, "no cookie for this sign-in"),
    "another's code": (with_a_stolen_code, 400, "has expired, or has been used"),
    "no cookies": (after(lambda _, browser: browser.cookies.clear()), 400, "blocks cookies"),
    "changed state": (lambda _, browser: browser.visit_github() + "x", 400, "isn't the sign-in that your browser"),
    "no code": (lambda _, browser: browser.visit_github().replace("code=", "x="), 400, "didn't complete"),
    "made-up error": (lambda _, browser: browser.visit_github() + "&error=Call+us", 400, "didn't complete"),
    "code used": (used_before, 400, "has expired, or has been used"),
    "code expired": (waiting(601), 400, "has expired, or has been used"),
    "cookie expired": (waiting(901), 400, "This sign-in has expired"),
    "unverified": (after(lambda world, _: world.gh.oauth.unverified.add("reader")), 403, "primary email"),
    "wrong secret": (after(lambda world, _: setattr(world.gh.app, "client_secret", "new")), 502, "CLIENT_SECRET"),
    "wrong id": (setting(app_client_id="Iv23liOther"), 502, "RUNCI_APP_CLIENT_ID"),
    "wrong callback": (setting(public_url="http://127.0.0.1:1"), 502, "add http://127.0.0.1:1/login/callback to"),
    "down": (failing("POST", "access_token$"), 502, "GitHub answered 502"),
    "dropped": (failing("POST", "access_token$", status=DROPPED), 502, "connection to GitHub failed"),
    "no token": (failing("POST", "access_token$", status=200), 502, "not in the form that I know"),
    "redirected": (failing("POST", "access_token$", status=307, headers={"location": "/x"}), 502, "redirects"),
    "api down": (failing("GET", "^/user$"), 502, "GitHub answered 502"),
    "hung": (failing("POST", "access_token$", hang=60), 502, "didn't answer in time"),
}


@pytest.mark.parametrize("failure", [*list(FAILURES)[:3], *map(slow, list(FAILURES)[3:])])
def test_each_failure_says_what_went_wrong(world, logs, failure):
    callback, status, words = FAILURES[failure]
    browser = Browser(world)
    answer = browser.get(callback(world, browser))
    assert answer.status_code == status and words in html.unescape(answer.text)
    assert "runci_session" not in browser.cookies and "/x" not in [call.path for call in world.gh.calls]
    assert world.settings.app_client_secret.get_secret_value() not in f"{answer.text} {logs}"


ENDINGS = {
    "eight hours": lambda world, _: setattr(world.clock, "now", world.clock.now + 8 * 3600 + 1),
    "a new client secret": lambda world, _: world.restart(app_client_secret=SecretStr("another")),
    "a new key": lambda world, _: world.redis.delete(keys.SIGN_IN_KEY),
    "no sign-in": lambda world, _: world.restart(app_client_id=None, app_client_secret=None),
    "a changed cookie": lambda _, cookie: setattr(cookie, "value", cookie.value[:40] + cookie.value[40:].swapcase()),
    "a garbled cookie": lambda _, cookie: setattr(cookie, "value", "é"),
}


@pytest.mark.parametrize("ending", ["eight hours", *map(slow, list(ENDINGS)[1:])])
def test_a_session_outlives_a_restart_but_not_these(world, ending):
    browser = Browser(world).sign_in()
    world.restart()
    assert browser.status() == 200
    ENDINGS[ending](world, *browser.cookies)
    assert browser.status() == 404


@pytest.mark.slow
@pytest.mark.parametrize(
    ("public_url", "name", "path"),
    [("https://127.0.0.1", "__Host-runci_session", "/"), ("https://127.0.0.1/ci/bot", "runci_session", "/ci/bot")],
)
def test_behind_a_proxy_that_ends_tls_and_strips_a_prefix(new_world, public_url, name, path):
    world = with_pages(new_world, private=True, public_url=public_url)
    bot = create_app(world.settings, clock=world.host_clock).test_client(use_cookies=False)

    def follow(answer, to):
        return bot.get(to.removeprefix(public_url), headers={"Cookie": answer.headers["set-cookie"].partition(";")[0]})

    use_github_as(world, "reader")
    began = bot.get(f"/login?next={PAGE}")
    ended = follow(
        began, Browser(world).post(began.location, {"authorize": "1"}, allow_redirects=False).headers["location"]
    )
    cookie, *attributes = ended.headers["set-cookie"].split("; ")
    assert cookie.startswith(f"{name}=") and {"Secure", "HttpOnly", f"Path={path}", "Max-Age=28800"} <= {*attributes}
    assert ended.location == public_url + PAGE and follow(ended, ended.location).status_code == 200


@pytest.mark.slow
def test_the_sign_in_trusts_the_operators_authority(world, tmp_path):
    authority, context, ca_file = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    world.gh.use_tls(context)
    world.callback(tls.trust, None)
    browser = Browser(world)
    browser.verify = str(ca_file)
    world.restart(github_url=world.gh.url)
    assert "RUNCI_CA_FILE" in browser.get(browser.visit_github()).text
    world.restart(ca_file=ca_file)
    assert browser.sign_in().status() == 200


@pytest.mark.slow
def test_the_operator_is_asked_for_the_token_even_with_no_sign_in(new_world):
    browser = Browser(with_pages(new_world, private=True, app=False))
    assert "hasn't set up signing in" in html.unescape(browser.open("/login").text)
    path = f"/login?as=operator&next={PAGE}"
    assert browser.open(path).headers["www-authenticate"].startswith("Basic")
    page = browser.open(path, auth=("", ADMIN_TOKEN))
    assert (page.status_code, urlsplit(page.url).path) == (200, PAGE) and not browser.cookies


@pytest.mark.slow
def test_the_sandbox_refuses_as_github_does(world):
    browser, app = Browser(world), world.gh.app
    code = dict(parse_qsl(urlsplit(browser.visit_github()).query))["code"]
    form = {"client_id": app.client_id, "client_secret": app.client_secret, "code": code}
    unverified = browser.post(f"{world.gh.origin}/login/oauth/access_token", form)
    assert (unverified.status_code, dict(parse_qsl(unverified.text))["error"]) == (200, "bad_verification_code")
    world.gh.oauth.user = "not-a-member"
    assert browser.status("/login") == 404
    world.gh.oauth.is_app_public = True
    assert "Authorize" in browser.open("/login").text
    app.callback_urls = [f"{world.url}/login"]
    assert "redirect_uri is not associated" in browser.open("/login").text
