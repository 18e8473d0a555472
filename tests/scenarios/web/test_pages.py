"""What the contributors' pages say. tests/browser has how they look, and test_access.py who may open them."""

import re

import pytest
import requests

from bot.core.triage.identity import stored_id
from tests import systems
from tests.pages import BROKEN, BROKEN_LOG, FLAKY, build_base, fail, flake, get, public_world, quarantine, read, text_of
from tests.systems import LOG, OUTAGE
from tests.world import AUTHOR, MAINTAINER, bot_comments

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.fixture
def world(new_world):
    return public_world(new_world)


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text)


def test_the_base_says_which_test_fails_since_which_commit(world):
    good = build_base(world)
    assert "main is green" in read(world)
    first, _ = build_base(world, BROKEN_LOG), build_base(world, BROKEN_LOG)
    assert in_order(read(world, section="base"), "main is failing", f"{BROKEN} Fails in CI / unit since {first[:7]},")
    assert f"/compare/{good}...{first}" in get(world).text
    assert "CI / unit ✕ ✕ ✓ CI / lint ✓ ✓ ✓" in read(world, section="jobs")
    assert in_order(read(world, section="incidents"), "main is broken", "assert 1004 == 1005")
    assert f"{BROKEN} broken 2 failures" in read(world, "/tests")
    assert f"It has failed on main since {first[:7]}" in read(world, f"/tests/{stored_id(BROKEN)}")
    build_base(world)
    assert "main is green" in read(world) and "None." in read(world, section="incidents")
    assert BROKEN not in read(world, "/tests")


@pytest.mark.slow
def test_a_broken_base_goes_back_to_an_older_commit_whose_build_ends_later(world):
    slow = world.repo.push() and world.repo.runs[-1]
    world.wait(600)
    build_base(world, BROKEN_LOG)
    slow.finish(["unit"], log=BROKEN_LOG)
    world.wait(10)
    assert f'/job/{slow.job("unit").id}">First seen' in get(world).text


@pytest.mark.parametrize("config", ["", pytest.param("summary: true", marks=pytest.mark.slow)])
def test_what_awaits_approval_and_what_runs_is_listed_until_it_is_over(new_world, config):
    world = public_world(new_world, config)
    held, running = world.open(needs_approval=True, title="First steps"), world.open(title="Go faster")
    world.wait(15)
    assert "1 #1 First steps by author GitHub holds 1 run" in read(world, section="approval")
    assert "1 #2 Go faster by author 2 jobs running" in read(world, section="running")
    assert f"@bot ok to test {held.head}" in read(world, "/pull/1", section="verdict")
    world.say(held, MAINTAINER, "@bot ok to test")
    running.close()
    world.wait(15)
    assert "Nothing." in read(world, section="approval") and "1 #1 First" in read(world, section="running")
    assert "is closed" in read(world, "/pull/2")
    held.finish()
    world.wait(15)
    assert "Nothing." in read(world, section="running") and "CI has passed" in read(world, "/pull/1")


def test_a_pull_request_says_what_blocks_it_and_what_happened(world):
    flake(world)
    pull = fail(world, BROKEN_LOG)
    sha, path = world.push(pull), f"/pull/{pull.number}"
    pull.finish(["unit"], log=LOG)
    world.wait(10)
    assert in_order(read(world, path, "verdict"), "CI has failed", "comment @bot retry [unit]")
    assert in_order(read(world, path, "jobs"), "unit failed", "Known flaky.", "assert 1 == 0", "lint passed")
    comment = world.write(pull, AUTHOR, "@bot retry")
    world.settle()
    pull.finish()
    world.wait(10)
    assert "CI has passed" in read(world, path, "verdict")
    assert in_order(read(world, path, "jobs"), "unit passed", "Attempt 1 failed", "Known flaky.")
    happened = [
        "author opened",
        "CI failed",
        f"author pushed {sha[:7]}",
        "CI failed",
        "author commented retry",
        "CI passed",
    ]
    assert in_order(read(world, path, "timeline"), *happened)
    assert f'/pull/{pull.number}#issuecomment-{comment.id}"' in get(world, path).text


@pytest.mark.slow
def test_retries_approvals_and_a_push_with_no_webhook_are_on_the_timeline(new_world):
    world = public_world(new_world, "summary: true\nretries: {automatic: 1}\nallow: {review: true}")
    world.open()
    pull = world.open(needs_approval=True)
    world.wait(40)
    pull.review(MAINTAINER, "APPROVED")
    world.wait(15)
    for _ in range(2):
        pull.finish(["unit"], log=OUTAGE)
        world.wait(15)
    pull.run("CI").rerun("other-maintainer")
    world.wait(15)
    world.lose_webhooks()
    sha = world.push(pull)
    world.wait(600)
    happened = [
        "approved, with a review,",
        "bot retried unit (infrastructure; 1 of 1)",
        "other-maintainer ran CI again",
    ]
    assert in_order(read(world, f"/pull/{pull.number}", "timeline"), *happened, f"New commit {sha[:7]}")


def test_a_green_that_cant_be_confirmed_is_not_shown(world):
    pull = world.open(failed=[])
    world.wait(15)
    assert "CI has passed" in read(world, "/pull/1", "verdict")
    pull.push()
    world.deliver()
    assert "CI has passed" not in read(world, "/pull/1", "verdict")
    world.gh.quota_remaining = 0
    world.wait(15)
    assert "CI has passed" not in read(world, "/pull/1", "verdict", as_operator=True)


@pytest.mark.slow
def test_tests_are_listed_by_cost_with_a_search_a_page_and_json(world):
    pull = flake(world, seconds=300)
    flake(world, BROKEN_LOG, seconds=900)
    issue = quarantine(world, pull, FLAKY)
    calls = len(world.gh.calls) if get(world).ok else 0
    listed = read(world, "/tests")
    assert in_order(listed, f"{BROKEN} flaky", "15 min lost", f"{FLAKY} flaky quarantined: #{issue.number}", "5 min")
    assert FLAKY in (found := read(world, "/tests", q="SHUTDOWN pool")) and BROKEN not in found
    assert BROKEN not in read(world, "/tests", only="quarantined")
    page = get(world, f"/tests/{stored_id(FLAKY)}").text
    assert in_order(text_of(page), "Flaky.", "Quarantined by maintainer", "1 failure, 1 flake", "assert 1 == 0")
    assert "<rect" in page and f"/actions/runs/{pull.run('CI').id}/job/" in page
    answer = get(world, "/tests.json").json()
    assert [(each["name"], each["issue"]) for each in answer["quarantine"]] == [(FLAKY, issue.number)]
    assert [(each["name"], each["lost_seconds"]) for each in answer["tests"]] == [(BROKEN, 900), (FLAKY, 300)]
    assert "20 min in 12 weeks" in read(world, section="flakes")
    assert len(world.gh.calls) == calls


@pytest.mark.parametrize(
    ("public_url", "private", "linked"),
    [(True, False, True), (None, False, False), pytest.param(True, True, False, marks=pytest.mark.slow)],
)
def test_the_summary_and_long_replies_link_the_page_if_it_can_be_opened(new_world, public_url, private, linked):
    world = public_world(new_world, public_url=public_url)
    world.repo.private = private
    world.repo.workflow("CI", "ci.yml", ["unit", *(f"job-{number}" for number in range(11))])
    pull = fail(world)
    replies = [world.say(pull, AUTHOR, f"@bot {words}") for words in ("status", "run ci [all]", "status [unit]")]
    link = f"({world.url}/r/acme/widget/pull/1)"
    assert [link in comment.body for comment in (bot_comments(pull)[0], *replies)] == [linked] * 3 + [False]


def test_a_comment_that_no_worker_has_read_is_on_the_timeline(world):
    world.write(world.open(), AUTHOR, "@bot retry")
    world.deliver()
    assert "author commented retry ○ waits for a worker" in read(world, "/pull/1", "timeline")


def everything_public(world, *tests):
    paths = ["", "/tests", "/tests.json", *(f"/tests/{stored_id(test)}" for test in tests)]
    return "".join(get(world, path).text for path in paths)


@pytest.mark.slow
def test_what_only_outsiders_builds_have_said_stays_on_their_own_pages(world):
    flake(world)
    world.repo.workflow("CI", "ci.yml", ["lint", "unit", "buy-pills"])
    spam = f"FAILED {FLAKY} - buy pills\nFAILED tests/test_x.py::test_pills - buy pills\n"
    pulls = [flake(world, spam, name, "buy-pills") for name in ("ann", "bob", "cy")]
    for name in ("ann", "bob", "cy"):
        world.open(author=name).finish(["buy-pills"], log="ImportError: cannot import name 'pills' from 'shop'\n")
        world.wait(20)
    assert "Several pull requests fail in the same way" in read(world)
    assert "pills" not in everything_public(world, FLAKY, "tests/test_x.py::test_pills")
    assert "assert 1 == 0" in read(world, f"/tests/{stored_id(FLAKY)}")
    assert "1 more test can't be named" in read(world, "/tests")
    assert "buy pills" in read(world, f"/pull/{pulls[0].number}")
    assert "test_pills" in read(world, "/tests", as_operator=True)


@pytest.mark.parametrize("was_quoted", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_private_log_is_on_no_page_even_if_it_was_stored_while_it_could_be_quoted(new_world, was_quoted):
    world = public_world(new_world, excerpts=None)
    world.repo.private = was_quoted
    system = systems.Multibranch(world)
    system.configure("summary: true")
    world.repo.workflow("CI", "ci.yml", ["lint"])
    pull = systems.failed_once(system, author=MAINTAINER)
    assert ("test_shutdown" in bot_comments(pull)[0].body) == was_quoted
    world.repo.private = False
    failed = get(world, f"/pull/{pull.number}").text
    world.say(pull, MAINTAINER, "@bot retry")
    system.finish(pull, None)
    world.wait(130)
    shown = failed + get(world, f"/pull/{pull.number}").text + everything_public(world, FLAKY)
    assert "test_shutdown" not in shown and "assert 1" not in shown and "may need a login" in failed
    assert FLAKY in read(world, "/tests", as_operator=True)


def test_peoples_text_stays_text(world):
    markup = "<img src=x onerror=alert(1)>[a](javascript:b)"
    pull = fail(world, f"FAILED t.py::test_a[{markup}] - {markup}\n", title=markup)
    world.say(pull, AUTHOR, "@bot run ci [<img src=y>]")
    for page in (get(world, "/pull/1").text, get(world, "/tests", q=f'">{markup}').text):
        assert "<img" not in page and '"javascript' not in page and "&lt;img src=x" in page


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/", 200, "The operator's dashboard"),
        ("/nowhere", 404, "There is no page at this address. Back to"),
        ("/dashboard", 401, "RUNCI_ADMIN_TOKEN"),
        ("/webhook", 405, "Method not allowed"),
        ("/r?repo=acme/widget", 200, "No build of the default branch"),
        ("/r?repo=//example.org", 400, "as owner/name"),
        ("/r/acme/widget/pull/99", 404, "no record of pull request #99"),
        ("/r/acme/widget/tests?only=x", 400, "must be one of"),
    ],
)
def test_a_browser_always_gets_a_page(world, path, status, words):
    world.open()
    answer = requests.get(world.url + path, headers=BROWSER, timeout=30)
    assert (answer.status_code, words in text_of(answer.text)) == (status, True)
    assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'sha256-")
    assert ("WWW-Authenticate" in answer.headers) == (status == 401)
    assert status == 200 or "error" in requests.get(world.url + path, timeout=30).json()


@pytest.mark.slow
@pytest.mark.parametrize("app", [False, True])
def test_a_red_base_shows_although_its_webhooks_were_lost(new_world, app):
    world = public_world(new_world, "", app=app)
    build_base(world)
    world.wait(7200)
    world.fail_webhooks()
    build_base(world, BROKEN_LOG)
    world.wait(3 * world.settings.catch_up_seconds)
    assert in_order(read(world, section="base"), "main is failing", BROKEN)
    assert not world.writes()


@pytest.mark.slow
def test_a_green_base_names_the_jobs_that_have_not_passed_its_newest_commit(world):
    build_base(world)
    assert "no result" not in read(world, section="base")
    sha = world.repo.push()
    world.repo.runs[-1].job("unit").finish("cancelled")
    world.repo.runs[-1].finish()
    world.wait(10)
    assert in_order(read(world, section="base"), f"as of {sha[:7]}", "no result on that commit for CI / unit")


@pytest.mark.slow
def test_a_removed_job_is_not_shown_to_have_passed(world):
    build_base(world, BROKEN_LOG)
    world.repo.workflow("CI", "ci.yml", ["lint", "tests"], on=["push"], push_branches="main")
    build_base(world)
    assert "main is green" in (base := read(world, section="base")) and "CI / unit" not in base
    assert "CI / unit (removed) · ✕" in read(world, section="jobs")


@pytest.mark.slow
def test_a_red_base_says_if_the_failed_job_has_not_run_since(world):
    build_base(world, BROKEN_LOG)
    assert "no result" not in read(world, section="base")
    world.repo.workflow("CI", "ci.yml", ["lint", "unit"], on=["push"], skips=["unit"])
    build_base(world)
    assert in_order(read(world, section="base"), "main is failing", "CI / unit has no result on the newest commit")


@pytest.mark.slow
@pytest.mark.parametrize("change", ["new base", "re-run"])
def test_a_green_is_not_shown_while_no_worker_looks_at_a_change(world, change):
    pull = world.open(failed=[])
    world.wait(15)
    pull.retarget("release") if change == "new base" else pull.run("CI").rerun()
    world.deliver()
    world.clock.now += 0 if change == "new base" else 120
    assert "may be out of date" in read(world, "/pull/1", "verdict")


@pytest.mark.slow
def test_a_green_says_what_it_leaves_out(world):
    world.repo.workflow("CI", "ci.yml", ["lint", "unit"], on=["pull_request", "merge_group"])
    pull = fail(world)
    world.say(pull, MAINTAINER, "@bot override [unit] known")
    assert in_order(read(world, "/pull/1", "verdict"), "No job blocks it", "Overridden", "Other services' checks")
    pull.enqueue()
    world.wait(15)
    world.repo.runs[-1].finish(["unit"], log=LOG)
    world.wait(15)
    assert read(world, "/pull/1", "verdict").startswith("✕ It failed in the merge queue")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "settings", "words"),
    [("summary: [", {}, "Nothing can start until"), ("", {"read_only": "*"}, "obeys no command")],
)
def test_no_command_is_advised_that_would_do_nothing(new_world, config, settings, words):
    world = public_world(new_world, config, **settings)
    fail(world)
    verdict = read(world, "/pull/1", "verdict")
    assert in_order(verdict, "CI has failed", words) and "@bot" not in verdict


@pytest.mark.slow
@pytest.mark.parametrize("kind", [systems.Label, systems.Dispatch])
def test_an_on_demand_job_keeps_its_failed_attempt(new_world, kind):
    world = new_world(public_url=True)
    system = kind(world)
    system.configure()
    pull = systems.failed_once(system)
    world.say(pull, MAINTAINER, "@bot retry")
    system.finish(pull)
    world.wait(130)
    jobs = read(world, "/pull/1", "jobs")
    assert in_order(jobs, "unit passed", "Attempt 1 failed", "assert 1 == 0") and "Attempt 2" not in jobs


@pytest.mark.slow
def test_turning_the_pages_on_dates_old_results_and_turning_them_off_leaves_nothing_waiting(new_world):
    world = public_world(new_world, "greeting: false", public_url=None)
    held, _ = world.open(needs_approval=True), fail(world)
    world.wait(7200)
    world.restart(public_url=world.url)
    world.wait(1800)
    assert re.search(r"2 h \d+ min ago CI failed", read(world, "/pull/2", "timeline"))
    assert "#1" in read(world, section="approval") and not world.writes()
    world.restart(public_url=None)
    held.run("CI").approve()
    world.wait(60)
    assert "#1" not in read(world, section="approval", as_operator=True)


@pytest.mark.slow
def test_a_base_that_a_ci_server_builds_says_that_there_may_be_newer_builds(new_world):
    world = new_world(public_url=True)
    system = systems.Multibranch(world)
    system.configure()
    system.project.branch("main").run("SUCCESS")
    systems.failed_once(system)
    assert in_order(read(world, section="base"), "main is green", "the server may have newer ones")
