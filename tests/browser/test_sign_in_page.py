"""Signing in as real Chromium does it, with its own rules for cookies, passwords and forms."""

import threading

import pytest
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

from bot.web.app import create_app
from tests.browser.chromium import running_chromium
from tests.viewers import ADMIN_TOKEN, PAGE, use_github_as, with_pages

SIGN_IN, AUTHORIZE, CANCEL = "a[href*='login?next']", "button[value='1']", "button[value='0']"


@pytest.fixture
def tab(tmp_path):
    with running_chromium(tmp_path) as tab:  # a new profile, with no cookies or passwords
        yield tab


@pytest.fixture
def world(new_world):
    """Serve the bot under a path, and by another name than GitHub's, so that the two are different sites."""
    server = make_server("127.0.0.1", 0, None, threaded=True)
    world = with_pages(new_world, private=True, public_url=f"http://localhost:{server.port}/ci")
    world.settle()
    bot = create_app(world.settings, clock=world.host_clock)
    server.app = DispatcherMiddleware(
        Response(status=404), {"/ci": lambda env, start: bot(env | {"SCRIPT_NAME": ""}, start)}
    )
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    yield world
    server.shutdown()


def text(tab):
    assert tab.value("document.documentElement.scrollWidth <= innerWidth")
    assert not [entry for entry in tab.events("Log.entryAdded") if entry["entry"]["source"] == "security"]
    return tab.value("document.body.innerText")


@pytest.mark.parametrize("width", [360, 1100])
def test_a_reader_signs_in_and_out(world, tab, width):
    address = f"{world.settings.public_url}{PAGE}/pull/1"
    use_github_as(world, "reader")
    tab.open(address, width)
    assert "Improve the widget" not in text(tab)
    tab.follow(SIGN_IN)
    tab.follow(AUTHORIZE)
    assert tab.value("location.href") == address and tab.value("document.cookie") == ""
    assert "Improve the widget" in text(tab) and "Signed in as reader" in text(tab)
    tab.follow("form[action$=logout] button")
    assert "You have signed out" in text(tab)
    tab.open(address, width)
    assert "Improve the widget" not in text(tab)
    tab.follow(SIGN_IN)  # GitHub asks for consent only once
    assert "Signed in as reader" in text(tab)


def test_an_outsider_cancels_and_then_signs_in_to_no_avail(world, tab):
    address = world.settings.public_url + PAGE
    use_github_as(world, "outsider")
    for button, words in (CANCEL, "You cancelled the sign-in"), (AUTHORIZE, "no such repository"):
        tab.open(address, 360)
        tab.follow(SIGN_IN)
        tab.follow(button)
        assert words in text(tab)
    assert tab.value("location.href") == address


def test_the_operator_gives_the_token_once(world, tab):
    root = world.settings.public_url
    tab.open(f"{root.replace('://', f'://anyone:{ADMIN_TOKEN}@')}/login?as=operator&next={PAGE}")
    assert tab.value("location.pathname") == f"/ci{PAGE}"
    # A password in the address stands in for the dialog. Chromium sends it unasked only to an address without one.
    tab.open(f"{root}{PAGE}/pull/1")
    assert "Improve the widget" in text(tab) and "With the admin token" in text(tab)
