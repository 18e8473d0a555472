"""What the dashboard says. tests/browser has how it looks."""

import html
import re

import pytest
import requests

from bot.core.model.events import Event, Repo
from bot.core.model.jobs import Result
from bot.core.triage.flaky.history import Origin, Outcome
from bot.store.keys import SEEN_SECONDS, Subject
from bot.store.limits.rate_limits import Limits
from bot.store.pages import pull_timeline
from bot.store.queue import dead_letters, liveness
from bot.store.records import audit_trail
from bot.store.records.build_records import Record
from tests.world import AUTHOR, MAINTAINER, STRANGER

TOKEN = "the-admin-token-of-these-tests"
LOG = "FAILED tests/test_pool.py::test_shutdown - AssertionError: assert 1 == 0\n"


@pytest.fixture
def world(new_world):
    world = new_world(admin_token=TOKEN)
    world.repo.workflow("CI", "ci.yml", ["lint", "unix-cpu"])
    return world


def get(world, path="", **query):
    return requests.get(f"{world.url}/dashboard{path}", query, auth=("", TOKEN), timeout=30)


def read(world, worker=True, **query):
    if worker:
        liveness.beat(world.redis, "worker", world.clock())
    response = get(world, **query)
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"(?s)<style.*</style>|<[^>]*>", " ", response.text)).split())


def record(world, job, results, url="", repo=None):
    """Record these results for a job, as two builds of each commit."""
    outcomes = [
        Outcome(str(n), job, f"{n // 2:040}", Origin("here"), result, n, n, 60, 1 + n % 2, url)
        for n, result in enumerate(results)
    ]
    world.clock.now += 1
    Record(world.redis, (repo or world.repo).id).add_outcomes(job, outcomes, world.clock())


def test_when_empty_it_says_what_will_come(world):
    assert all(words in read(world) for words in ("Healthy", "No commands yet", "No flakes yet"))
    headers = get(world).headers
    assert headers["Cache-Control"] == "no-store"
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'sha256-")


def test_no_workers_and_an_old_backlog_stand_out(world):
    world.repo.open_pull(AUTHOR)
    world.deliver()
    assert "No worker is running" in read(world, worker=False)
    assert "Healthy" in read(world)
    world.clock.now += 200
    assert "Needs attention" in read(world)
    assert "Work has waited 3 min" in read(world)


def test_what_was_set_aside_stands_out(world):
    pull = world.open(failed=["lint"])
    event = Event("comment-1", "changed", Repo(world.repo.id, "acme/widget"), pull.number, 0, 0, "delivery")
    dead_letters.add(world.redis, dead_letters.DeadLetter(event, "GitHub kept failing", world.clock()))
    assert "1 event kept failing and was set aside. See why with runci dead" in read(world)


def test_quota_and_throttling(world):
    world.runtime.client.login()  # its quota is not noted, and it would race with the visit's other calls
    world.gh.quota_remaining = 400
    # The visit for the opening may end with calls unanswered. A command's visit waits, so the quota is exact.
    world.say(world.open(), MAINTAINER, "@bot help")
    assert f"{world.gh.quota_remaining} of 5,000" in read(world)
    assert "Quota is running out" in read(world)
    Limits(world.redis, 0, paced=True).block(world.clock() + 120)
    assert "GitHub is throttling the token. Work resumes by itself in 2 min" in read(world)
    world.clock.now += 3601
    world.settle()
    assert "Healthy" in read(world)


def test_commands_and_flakes(world):
    world.open(failed=[])
    pull = world.open()
    pull.finish(failed=["unix-cpu"], log=LOG)
    world.say(pull, AUTHOR, "@bot run ci [unix-cpu]")
    pull.finish(seconds=600)
    world.say(pull, STRANGER, "@bot cancel")
    world.wait(90)
    page = read(world)
    assert re.search(
        rf"1 min ago stranger acme/widget#2 page cancel I did nothing: only .* not allowed "
        rf"1 min ago author acme/widget#2 page run ci \[unix-cpu\] unix-cpu: passed .*{pull.head[:7]} ✓ passed",
        page,
    )
    assert re.search(r"test_shutdown acme/widget · in CI / unix-cpu · last flake .* 1 flake of 1 failure", page)
    assert re.search(r"CI / unix-cpu .*test_shutdown.* 50% flaky 1 of 2 commits 10 min in re-runs", page)
    assert "CI / lint" not in page


@pytest.mark.parametrize(("url", "linked"), [("https://ci.example/1", True), ("javascript:alert(1)", False)])
def test_only_web_addresses_become_links(world, url, linked):
    world.open()
    record(world, "edge", [Result.FAILED, Result.PASSED], url)
    assert "100% flaky" in read(world)
    assert (url in get(world).text) == linked


@pytest.mark.slow
def test_the_front_page_offers_each_repository(world):
    for number in range(5):
        repo = world.gh.repo(f"acme/part-{number}")
        repo.grant(MAINTAINER, "write")
        world.say(repo.open_pull(AUTHOR), f"asker-{number}", "@bot help")
    assert 'href="./dashboard?repo=acme/part-0"' in get(world).text
    assert re.findall(r"asker-\d", read(world, repo="ACME/part-0")) == ["asker-0"]
    assert get(world, repo="acme/none").status_code == 404


@pytest.mark.slow
def test_the_flakiest_jobs_are_found_in_any_repository_and_link_a_flake_however_old(world):
    world.open()
    record(world, "old-flake", [Result.FAILED, Result.PASSED] * 9, "https://ci.example/old")
    later = [
        Outcome(f"n{n}", "old-flake", f"n{n}", Origin("here"), Result.PASSED, n, n, 60, 1, "") for n in range(50, 90)
    ]
    world.record.add_outcomes("old-flake", later, world.clock())
    for number in range(11):
        repo = world.gh.repo(f"acme/part-{number}")
        repo.open_pull(AUTHOR)
        world.settle()
        record(world, "mild", [Result.FAILED, Result.PASSED], repo=repo)
    assert re.search("Flakiest jobs .*? old-flake acme/widget .* mild .* and 2 less flaky", read(world))
    assert '<a href="https://ci.example/old">last flake</a>' in get(world).text


def test_both_pages_and_the_timeline_give_the_same_words_and_reasons(world):
    pull = world.open(failed=["lint"])
    world.say(pull, AUTHOR, "@bot run ci [lint, nosuch]")
    pull.finish()
    world.say(pull, MAINTAINER, "@bot ok to test 1234567")
    world.say(pull, MAINTAINER, "@bot ok to test")
    world.restart(read_only=("*",))
    world.say(pull, AUTHOR, "@bot status")
    expected = {
        "incomplete": "nosuch: no such job; lint: passed",
        "refused": "I approved nothing: 1234567 is not the head",
        "approved": f"Approved {pull.head[:7]}",
        "read-only": "Nothing was posted",
    }
    timeline = pull_timeline.read(world.redis, Subject(world.repo.id, pull.number))
    assert [entry.outcome for entry in timeline if entry.anchor] == list(expected)
    for path in ("", "/acme/widget"):
        for outcome, reason in expected.items():
            assert re.search(rf"{reason}[^✓!–]* [✓!–] {outcome} ", read(world, path=path) + " "), (path, outcome)
        assert f'r/acme/widget/pull/{pull.number}"' in get(world, path).text


def outcomes(world, pull):
    """Return each command's outcome and reason, which the repository's trail and the timeline must agree on."""
    timeline = [each for each in pull_timeline.read(world.redis, Subject(world.repo.id, pull.number)) if each.anchor]
    assert timeline == audit_trail.trail(world.redis, world.repo.id, audit_trail.MENTIONS)[::-1]
    return [(entry.outcome, entry.detail) for entry in timeline]


@pytest.mark.slow
def test_a_command_that_is_dropped_at_going_live_stops_waiting(world):
    pull = world.open()
    pull.run("CI").job("lint").finish("failure")
    world.say(pull, AUTHOR, "@bot retry")
    assert outcomes(world, pull)[0][0] == "waits for CI"
    for read_only in (("*",), ()):
        world.restart(read_only=read_only)
        world.wait(40)
    assert outcomes(world, pull) == [("not started", "It was dropped when read-only mode ended.")]


@pytest.mark.slow
def test_a_comment_that_comes_again_keeps_its_outcome(world):
    pull = world.open(failed=[])
    world.say(pull, AUTHOR, "@bot help")
    world.clock.now += SEEN_SECONDS + 60  # the bot was stopped, and catch-up goes back to just before that
    world.settle()
    assert outcomes(world, pull) == [("answered", "")]


@pytest.mark.slow
def test_the_outcome_tells_of_each_part_that_was_not_carried_out(world):
    world.configure("summary: true")
    pull = world.open(failed=["lint"])
    world.say(pull, MAINTAINER, "@bot override [nosuch] the pool is down")
    world.say(pull, MAINTAINER, "@bot run ci [lint]\n@bot run ci [unix-cpu")
    pull.finish()
    world.wait(10)
    override, run = outcomes(world, pull)
    assert override[0] == "refused"
    assert run[0] == "incomplete" and run[1].startswith("Another part of your comment")
