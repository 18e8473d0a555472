"""The dashboard as real Chromium draws it."""

import json

import pytest

from bot.store.limits.rate_limits import Limits
from bot.store.queue import liveness
from tests.world import MAINTAINER

TOKEN = "the-admin-token-of-these-tests"
HOSTILE = "\"'><img src=/x onerror=document.title=1><script>document.title=1</script>{{7*7}}"
LONG = "W" * 39


@pytest.fixture
def world(new_world):
    return new_world(admin_token=TOKEN)


@pytest.fixture
def address(site):
    return f"{site.replace('://', f'://anyone:{TOKEN}@')}/dashboard"


def flake(world, repo="acme/widget", job="unix-cpu", author="ann", error="too slow", times=1):
    repo = world.gh.repo(repo)
    repo.grant(MAINTAINER, "write")
    repo.workflow("CI", "ci.yml", [job])
    for _ in range(times):
        pull = repo.open_pull(author)
        pull.finish(failed=[job], log=f"FAILED tests/test_pool.py::test_shutdown - AssertionError: {error}\n")
        pull.run("CI").rerun()
        pull.finish()
    world.say(pull, author, f'@bot status ["{job}"]')
    world.wait(4)


@pytest.mark.parametrize("width", [360, 820, 1100])
def test_long_names_never_scroll_sideways(tab, world, address, width):
    flake(world, f"{LONG}/{'W' * 100}", LONG * 3, LONG, LONG * 4, times=16)
    Limits(world.redis, 0, paced=True).block(world.clock() + 300)
    tab.open(address, width)
    for page in ("the front", "one repository's"):
        tab.each("details", "it.open = true")
        assert len(tab.each(".strip .build", "1")) == 30
        assert tab.each(".who", "it.innerText") == [LONG]
        assert tab.value("document.documentElement.scrollWidth") <= width
        assert tab.each(".card", "it.scrollWidth > it.clientWidth").count(True) == 0
        assert bool(tab.each("#mentions", "1")) == (page != "the front")
        if page == "the front":
            tab.follow("#flaky .what p a")


@pytest.mark.parametrize("width", [360, 820, 1100])
def test_reasons_and_waiting_comments_fit_both_pages(tab, world, address, width):
    world.repo.workflow("CI", "ci.yml", [LONG])
    pull = world.open(failed=[LONG])
    world.say(pull, MAINTAINER, f'@bot run ci [{LONG}, "{HOSTILE[3:40]}"]')
    pull.finish()
    world.settle()
    world.write(pull, LONG, "@bot status")
    world.deliver()
    for path in ("", "/acme/widget"):
        tab.open(address + path, width)
        assert tab.each("td.outcome", "it.innerText") == ["○ waits for a worker", "! incomplete"]
        assert tab.each("td.command p", "it.checkVisibility()") == [True, True]
        assert set(tab.each("td .aside", "it.pathname")) == {"/r/acme/widget/pull/1"}
        assert tab.each("script, img", "it.outerHTML") == []
        assert tab.value("document.documentElement.scrollWidth") <= width
        assert tab.each(".card", "it.scrollWidth > it.clientWidth").count(True) == 0


def test_the_empty_page_fits_a_phone_and_says_what_to_do(tab, world, address):
    liveness.beat(world.redis, "worker", world.clock())
    tab.open(address, 360)
    assert tab.value("document.documentElement.scrollWidth") == 360
    assert all(words in tab.value("document.body.innerText") for words in ("Healthy", "@bot help"))


def test_dark_is_light_on_dark(tab, address):
    def brightness(part):
        return sum(map(int, tab.value(f"getComputedStyle(document.body).{part}.match(/\\d+/g)")))

    tab.open(address, scheme="light")
    assert brightness("backgroundColor") > 600 > 150 > brightness("color")
    tab.open(address, scheme="dark")
    assert brightness("color") > 600 > 150 > brightness("backgroundColor")


def test_the_strip_reads_without_colour(tab, world, address):
    flake(world)
    tab.open(address)
    failed, passed = tab.each(".strip .build", "parseFloat(getComputedStyle(it, '::before').height)")
    assert failed > 2 * passed > 0


def test_hostile_names_stay_text_and_no_request_leaves_the_page(tab, world, address):
    flake(world, job=HOSTILE, error=HOSTILE)
    tab.open(address)
    assert tab.each("#flaky .job h3", "it.innerText") == [f"CI / {HOSTILE}"]
    assert tab.each("script, img, [onerror]", "it.outerHTML") == []
    assert tab.value("document.title").endswith("runci")
    requested = {event["request"]["url"] for event in tab.events("Network.requestWillBeSent")}
    assert requested - {"data:,"} == {address}
    assert tab.events("Log.entryAdded") == []


def test_the_policy_stops_a_script_that_got_in(tab, address):
    tab.open(address)
    tab.value("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'}))")
    assert tab.value("window.ran") is None


@pytest.mark.parametrize("width", [360, 1100])
def test_a_read_only_repositorys_page_keeps_hostile_text_as_text_and_fits(tab, world, address, width):
    world.restart(read_only=("*",))
    world.configure(f"summary: true\ngreeting: {json.dumps(HOSTILE + LONG * 4)}")
    flake(world, job=HOSTILE)
    tab.open(f"{address}/acme/widget", width)
    tab.each("details", "it.open = true")
    assert all(
        HOSTILE[3:30] in tab.value(f"document.querySelector('{part}').innerText") for part in ("#spared", "#config")
    )
    assert tab.each("#tests h3", "it.innerText") == ["tests/test_pool.py::test_shutdown"]
    assert tab.each("script, img, [onerror]", "it.outerHTML") == []
    assert tab.value("document.documentElement.scrollWidth") <= width
    assert tab.each(".card", "it.scrollWidth > it.clientWidth").count(True) == 0
    tab.follow("h1 a")
    assert tab.each(".tiles", "1")
