"""What the bot does when GitHub refuses a write for its pace, or for a reason that passes."""

from itertools import pairwise

import pytest
import requests

from bot.sandbox.github.content_limit import BLOCKED, ContentLimit
from bot.store.keys import DAY
from tests.checkup import doctor
from tests.world import AUTHOR, MAINTAINER, reply_to, summary_of

COMMENTS = r"issues/\d+/comments"
REFUSALS = {
    "403": {"status": 403, "message": BLOCKED},
    "429": {"status": 429, "headers": {"retry-after": "60"}},
    "422": {"status": 422, "message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]},
}


@pytest.fixture
def world(new_world):
    world = new_world(admin_token="a-token")
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.configure("greeting: false")
    return world


def dashboard(world):
    return requests.get(f"{world.url}/dashboard", auth=("", "a-token"), timeout=10).text


def gaps_between_refusals(world):
    times = [call.at for call in world.gh.calls if call.status >= 403 and call.status != 404]
    return [round((later - earlier) / 60) for earlier, later in pairwise(times)]


@pytest.mark.slow
@pytest.mark.parametrize("refusal", ["403", "429", "422"])
def test_refused_comments_wait_ever_longer_and_commands_still_start(world, refusal):
    first, second = world.open(failed=["lint"]), world.open(failed=["lint"])
    world.gh.fail("POST", COMMENTS, times=None, **REFUSALS[refusal])
    comments = [world.write(first, AUTHOR, "@bot status")]
    world.wait(200)
    comments.append(world.write(second, MAINTAINER, "@bot run ci"))
    world.settle()
    assert second.run("CI").attempt == 2
    second.finish()
    world.wait(1600)
    assert gaps_between_refusals(world) == [1, 2, 4, 8]
    world.gh.heal()
    world.wait(120)
    assert all(map(reply_to, comments)) and "Every write now counts" not in dashboard(world)


def test_a_pause_that_github_asks_for_later_is_obeyed_too(world):
    pull = world.open(failed=["lint"])
    world.gh.fail("POST", COMMENTS, 403, message=BLOCKED)
    world.gh.fail("POST", COMMENTS, 403, message=BLOCKED, headers={"retry-after": "600"})
    comment = world.write(pull, AUTHOR, "@bot status")
    world.wait(650)
    assert not reply_to(comment)
    world.wait(20)
    assert reply_to(comment)


def test_refused_reads_pause_every_call_ever_longer(world):
    pull = world.open(failed=["lint"])
    world.gh.fail("GET", "/pulls/1$", 403, message="You have exceeded a secondary rate limit", times=3)
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.wait(430)
    assert gaps_between_refusals(world) == [1, 2] and reply_to(comment)


def test_a_refused_status_makes_every_write_count_for_a_day(world, tmp_path, monkeypatch):
    world.configure("summary: true")
    world.gh.content_limit = ContentLimit("every write")
    for _ in range(80):
        world.gh.content_limit.admit("POST", "/statuses", world.clock())
    pull = world.open(failed=[])
    world.wait(60)
    assert summary_of(world, pull)[0] == "success"
    assert "Every write now counts" in dashboard(world)
    monkeypatch.chdir(tmp_path)
    assert "Every write now counts" in doctor(world).output
    world.clock.now += DAY - 3600
    world.push(pull)
    assert "Every write now counts" in dashboard(world)
    world.clock.now += 3600
    assert "Every write now counts" not in dashboard(world)


@pytest.mark.parametrize("cause", ["Could not resolve to a node with the global id of 'PR_kwDO'", "Try once more"])
def test_a_422_that_passes_loses_no_reply(world, logs, cause):
    pull = world.open(failed=["lint"])
    world.gh.fail("POST", COMMENTS, 422, times=3, message="Validation Failed", errors=[{"message": cause}])
    comment = world.write(pull, AUTHOR, "@bot status")
    world.wait(60)
    assert reply_to(comment) and any(cause in line.get("error", "") for line in logs)


def test_a_422_that_lasts_is_set_aside_with_its_causes(world, dead):
    pull = world.open(failed=["lint"])
    errors = [{"resource": "IssueComment", "field": "body", "code": "invalid"}, "Not today"]
    world.gh.fail("POST", COMMENTS, 422, times=None, message="Validation Failed", errors=errors)
    world.write(pull, AUTHOR, "@bot status")
    world.wait(900)
    assert "body invalid; Not today" in dead().output


def test_doctor_reports_a_sunset(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "retire" not in doctor(world, repo=None).output
    world.gh.sunset = "Fri, 10 Mar 2028 00:00:00 GMT"
    assert "that runci uses, on Fri, 10 Mar 2028" in doctor(world, repo=None).output
