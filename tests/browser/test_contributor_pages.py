"""The contributors' pages as real Chromium draws them."""

import pytest

from bot.core.triage.identity import stored_id
from tests.pages import BROKEN_LOG, FLAKY, build_base, fail, flake, public_world, quarantine
from tests.world import AUTHOR

HOSTILE = "\"'><img src=/x onerror=document.title=1>{{7*7}}" + "W" * 120
PAGES = {
    "": "main is failing",
    "/pull/2": "CI has failed",
    "/pull/4": "waiting for a maintainer",
    "/tests": FLAKY,
    f"/tests/{stored_id(FLAKY)}": "Failures by day",
    "/pull/99": "Not found",
}
# The least contrast of any text with the background behind it, by WCAG's formula.
CONTRAST = """(() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(n => n / 255)
    .map(n => n <= .04045 ? n / 12.92 : ((n + .055) / 1.055) ** 2.4)
    .reduce((sum, n, i) => sum + n * [.2126, .7152, .0722][i], .05);
  const behind = it => (colour => colour.startsWith("rgba") ? behind(it.parentElement) : colour)
    (getComputedStyle(it).backgroundColor);
  const hasText = it => [...it.childNodes].some(node => node.nodeType === 3 && node.data.trim());
  return Math.min(...[...document.querySelectorAll("body *")].filter(hasText).map(it => {
    const ratio = light(getComputedStyle(it).color) / light(behind(it));
    return Math.max(ratio, 1 / ratio);
  }));
})()"""


@pytest.fixture
def world(new_world):
    world = public_world(new_world)
    world.repo.workflow("CI", "ci.yml", ["unit", HOSTILE], on=["pull_request", "push"], push_branches="main")
    first = flake(world)
    for log in (*[None] * 14, BROKEN_LOG, f"{BROKEN_LOG}FAILED t.py::test_a[{HOSTILE}] - {HOSTILE}\n"):
        build_base(world, log)
    world.say(
        fail(world, f"FAILED {FLAKY} - {HOSTILE}\n{BROKEN_LOG}", title=HOSTILE), AUTHOR, f"@bot run ci [{HOSTILE}x]"
    )
    quarantine(world, first, FLAKY)
    world.open(needs_approval=True, title=HOSTILE)
    world.wait(15)
    return world


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1200, "light")])
def test_each_page_fits_is_legible_and_loads_nothing_else(tab, world, site, width, scheme):
    for path, words in PAGES.items():
        tab.open(url := f"{site}/r/acme/widget{path}", width, scheme)
        tab.each("details", "it.open = true")
        assert words in tab.value("document.body.innerText")
        assert tab.value("document.documentElement.scrollWidth") <= width, path
        assert tab.each(".card:not(.scroll)", "it.scrollWidth > it.clientWidth").count(True) == 0, path
        assert tab.value(CONTRAST) >= 4.5, path
        assert tab.value("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 99") == (scheme == "dark")
        assert (len(tab.each("h1", "1")), tab.each("script, img, [onerror], [style]", "it.outerHTML")) == (1, [])
        requested = {event["request"]["url"] for event in tab.events("Network.requestWillBeSent")}
        assert requested - {"data:,"} == {url}
        assert [event for event in tab.events("Log.entryAdded") if event["entry"]["source"] != "network"] == []


def test_the_keyboard_alone_leads_from_the_repository_to_a_test(tab, world, site):
    def tab_to(condition):
        for _ in range(100):
            tab.press("Tab")
            if tab.value(f"(it => {condition})(document.activeElement)"):
                assert tab.value("getComputedStyle(document.activeElement).outlineStyle") != "none"
                return
        raise AssertionError(f"Tab never reaches {condition}")

    tab.open(f"{site}/r/acme/widget", 360)
    tab_to("it.matches('.scroll') && it.scrollWidth > it.clientWidth")
    tab_to("it.innerText === 'Tests'")
    tab.enter()
    tab_to("it.name === 'q'")
    tab.call("Input.insertText", text="shutdown")
    tab.enter()
    assert tab.each(".split code", "it.innerText") == [FLAKY]
    tab_to(f"it.innerText === '{FLAKY}'")
    tab.enter()
    assert tab.each("svg rect", "it.getBoundingClientRect().height > 10").count(True) == 2
