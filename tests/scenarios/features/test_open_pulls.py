"""The summary stays right for as long as a pull request is open, and an idle one costs next to nothing."""

import re

import pytest

from bot.store import keys
from bot.store.keys import DAY, HOUR, Subject
from tests.scenarios.triage.test_flaky import NETWORK
from tests.scenarios.web.test_dashboard import TOKEN, read
from tests.systems import OUR_INPUTS, PlainJob
from tests.world import AUTHOR, MAINTAINER, bot_comments, summary_of

ROUND = 121
CONFIG = ".github/runci.yml"
DEFAULTS = ".github/runci-defaults.yml"


@pytest.fixture
def world(world):
    world.configure("summary: true")
    return world


def days_pass(world, days):
    """Let the pull requests go idle, and then these days pass, with one of the repository's polls in each."""
    world.wait(10)
    for seconds in (1200, *[DAY] * days):
        world.clock.now += seconds
        world.wait(1)


def rerun(pull, failed=()):
    pull.run("CI").rerun()
    pull.finish(failed)


@pytest.mark.slow
@pytest.mark.parametrize("days", [16, 100])
def test_a_rerun_is_followed_at_any_age(world, days):
    green, red, held = world.open(failed=[]), world.open(failed=["lint"]), world.open(needs_approval=True)
    days_pass(world, days)
    for pull in (green, red):
        pull.run("CI").created_at = world.clock.now  # GitHub re-runs for 30 days only
    rerun(green, ["lint"]), rerun(red)
    held.run("CI").approve()
    held.finish()
    assert [summary_of(world, pull)[0] for pull in (green, red, held)] == ["failure", "success", "success"]


def test_an_idle_pull_request_has_no_visits_and_costs_a_call_a_day(world):
    pull = world.open(failed=[])
    days_pass(world, 0)
    assert world.redis.zscore(keys.DUE, str(Subject(world.repo.id, pull.number))) is None
    world.gh.calls.clear()
    days_pass(world, 7)
    own = [call for call in world.gh.calls if pull.head in f"{call.path}{call.query}" or "/pulls/1" in call.path]
    assert len(own) == 7


@pytest.mark.slow
@pytest.mark.parametrize(("still_runs", "state"), [(True, "pending"), (False, "failure")])
def test_a_rerun_whose_webhooks_are_lost_is_found(world, still_runs, state):
    pull = world.open(failed=[])
    days_pass(world, 1)
    world.lose_webhooks()
    pull.run("CI").rerun()
    if still_runs:
        world.wait(880)
    else:
        pull.finish(["lint"])
        days_pass(world, 1)
    assert summary_of(world, pull)[0] == state


@pytest.mark.slow
@pytest.mark.parametrize("file", ["own", "defaults", "own, with no webhook"])
def test_every_open_pull_request_follows_the_configuration(world, file):
    home, path = (world.gh.repo("acme/.github"), DEFAULTS) if file == "defaults" else (world.repo, CONFIG)
    world.configure("")
    home.write_file(path, "summary: {optional: [lint]}")
    pulls = [world.open(failed=["lint"]) for _ in range(2)]
    days_pass(world, 1)
    if "no webhook" in file:
        world.lose_webhooks()
    home.push(contents={path: "summary: {required: [lint]}"})
    world.wait(240)
    assert [summary_of(world, pull)[0] for pull in pulls] == ["failure"] * 2
    assert all("failed" in comment.body for pull in pulls for comment in bot_comments(pull))


@pytest.mark.slow
def test_old_pull_requests_get_a_status_at_a_pace_and_nothing_else(world):
    world.configure("")
    world.repo.workflow(
        "Bench", "bench.yml", ["b"], on=["workflow_dispatch"], inputs=["runci_pr", "runci_sha", "runci_id"]
    )
    old = [world.repo.open_pull(MAINTAINER) for _ in range(25)]
    for pull in old:
        pull.finish(["lint"], log=NETWORK)
    world.gh.outbox.clear()
    world.clock.now += DAY
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.gh.calls.clear()
    everything = "summary: true\nlabels: {status: true}\nretries: {automatic: 2}\n"
    world.configure(everything + "jobs: {bench: {dispatch: bench.yml, on_push: true}}")
    world.wait(130)
    assert 0 < len(world.writes()) < len(old)
    world.wait(600)
    assert {pull.statuses["runci/summary"].state for pull in old} == {"failure"}
    assert len(world.writes("statuses")) == len(world.writes()) == len(old)
    rerun(old[0])
    assert summary_of(world, old[0])[0] == "success" and len(bot_comments(old[0])) == 1


@pytest.mark.parametrize("file", ["own", "defaults"])
def test_the_last_valid_file_holds_while_there_is_a_typo(new_world, logs, file):
    world = new_world(admin_token=TOKEN)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    home, path = (world.gh.repo("acme/.github"), DEFAULTS) if file == "defaults" else (world.repo, CONFIG)
    home.write_file(path, "summary: true\nlabels: {status: true}")
    pull = world.open(failed=[])
    home.push(contents={path: "sumary: true"})
    rerun(pull, ["lint"])
    assert summary_of(world, pull)[0] == "failure" and pull.labels == ["pr-work-in-progress"]
    assert "Nothing can start" in world.say(pull, MAINTAINER, "@bot retry").body and not world.writes("actions")
    assert len([line for line in logs if line["event"] == "the configuration has mistakes"]) == 1
    assert "last valid" in read(world)


def test_a_moment_of_404s_does_not_turn_it_off(world):
    pull = world.open(failed=[])
    days_pass(world, 0)
    world.gh.fail("GET", r"widget/contents/\.github(/runci\.yml)?$", 404, times=3)
    rerun(pull, ["lint"])
    world.wait(30)
    assert summary_of(world, pull)[0] == "failure"


def test_a_pull_request_that_brings_a_typo_to_the_defaults_is_told(world):
    home = world.gh.repo("acme/.github")
    pull = home.open_pull(AUTHOR)
    world.push(pull, contents={DEFAULTS: "sumary: true"})
    assert any("sumary" in comment.body and DEFAULTS in comment.body for comment in bot_comments(pull))


@pytest.mark.slow
@pytest.mark.parametrize("meanwhile", [False, True])
def test_it_is_followed_again_after_a_read_only_spell(world, meanwhile):
    pull = world.open(failed=[])
    world.wait(10)
    world.restart(read_only=("*",))
    rerun(pull, ["lint"] * meanwhile)
    days_pass(world, 0)
    world.restart(read_only=())
    world.wait(240)
    if not meanwhile:
        rerun(pull, ["lint"])
    assert summary_of(world, pull)[0] == "failure"


@pytest.mark.slow
@pytest.mark.parametrize("left", [90, 15])
@pytest.mark.parametrize("what", ["a re-run", "a check"])
def test_a_green_is_withdrawn_with_the_last_of_the_quota(world, left, what):
    world.configure("summary: {required: [coverage]}")
    pull = world.open(failed=[])
    pull.set_status("coverage", "success")
    assert summary_of(world, pull)[0] == "success"
    world.gh.quota_remaining = left
    world.open()
    assert summary_of(world, pull)[0] == "success"
    rerun(pull, ["lint"]) if what == "a re-run" else pull.set_status("coverage", "failure")
    assert summary_of(world, pull)[0] != "success"
    world.clock.now += 3600
    assert summary_of(world, pull)[0] == "failure"


def test_a_new_base_withdraws_green_on_low_quota(world):
    pull = world.open(failed=[])
    assert summary_of(world, pull)[0] == "success"
    world.gh.quota_remaining = 90
    world.open()
    world.wait(10)
    pull.retarget("release")
    world.wait(120)
    assert summary_of(world, pull)[0] != "success"


def test_a_held_run_approved_with_lost_webhooks_is_found(world):
    pull = world.open(needs_approval=True)
    days_pass(world, 1)
    world.lose_webhooks()
    pull.run("CI").approve()
    pull.finish()
    days_pass(world, 2)
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.slow
def test_a_push_during_a_typo_gets_its_on_push_job_once_mended(world):
    ci = PlainJob(world)
    ci.configure("summary: true", keys="on_push: true")
    pull = world.open(author=MAINTAINER, failed=[])
    ci.finish(pull)
    world.wait(200)
    world.repo.push(contents={CONFIG: "sumary: true"})
    world.push(pull)
    pull.finish()
    days_pass(world, 0)
    ci.configure("summary: true\nlabels: {status: true}", keys="on_push: true")
    world.wait(400)
    assert ci.starts(pull) == 2, summary_of(world, pull)


def test_a_push_during_a_typo_is_not_green_without_its_on_push_job(world):
    ci = PlainJob(world)
    ci.configure("summary: true", keys="on_push: true")
    world.open()
    world.repo.push(contents={CONFIG: "sumary: true"})
    pull = world.open(author=MAINTAINER, failed=[])
    assert ci.starts(pull) == 0 and summary_of(world, pull)[0] != "success"


def test_a_new_configuration_moves_no_label_on_an_old_pull_request(world):
    world.configure("labels: {status: true}")
    pull = world.repo.open_pull(AUTHOR)
    pull.finish(["lint"])
    pull.add_label(MAINTAINER, "pr-awaiting-testing")
    world.gh.outbox.clear()
    world.clock.now += 3 * DAY
    world.configure("labels: {status: true}\nsummary: true")
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.wait(500)
    assert pull.labels == ["pr-awaiting-testing"]
    assert not [comment.body for comment in bot_comments(pull)]


@pytest.mark.parametrize("why", ["jenkins", "typo"])
def test_an_idle_pull_request_has_no_timer(world, why):
    if why == "jenkins":
        PlainJob(world).configure("summary: true")
    pull = world.open(failed=[])
    if why == "typo":
        world.repo.push(contents={CONFIG: "sumary: true"})
    days_pass(world, 2)
    assert world.redis.zscore(keys.DUE, str(Subject(world.repo.id, pull.number))) is None


@pytest.mark.slow
@pytest.mark.parametrize("what", ["actions", "comments"])
def test_a_timer_that_beats_the_refresh_brings_no_retry_or_comment(world, what):
    ci = PlainJob(world)
    ci.configure("labels: {status: true}")
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.wait(300)
    pull = world.repo.open_pull(MAINTAINER)
    pull.finish(["lint"], log=NETWORK)
    world.wait(1200)
    world.clock.now += 3 * 3600
    world.wait(10)
    world.clock.now = world.redis.zscore(keys.DUE, str(Subject(world.repo.id, pull.number))) - 20
    world.settle()
    world.gh.calls.clear()
    ci.configure("labels: {status: true}\n" + ("retries: {automatic: 2}" if what == "actions" else "summary: true"))
    world.wait(300)
    assert not world.writes(f"POST.*{what}")


def test_a_merge_during_a_typo_gets_its_build_once_that_is_mended(world):
    world.repo.workflow("Bench", "bench.yml", ["b"], on=["workflow_dispatch"], inputs=OUR_INPUTS)
    pull = world.open(failed=[])
    world.configure("sumary: true")
    pull.merge(MAINTAINER)
    days_pass(world, 0)
    world.configure("jobs: {bench: {dispatch: bench.yml, after_merge: start}}")
    world.wait(400)
    assert len(world.writes("dispatches")) == 1


def test_a_green_is_withdrawn_though_the_rerun_was_noted_before_the_summary_failed(world):
    pull = world.open(failed=[])
    days_pass(world, 0)
    world.clock.now += 301
    world.gh.fail("GET", "/status$", 403)
    pull.run("CI").rerun()
    world.gh.calls.clear()
    world.wait(4)
    first = next(call for call in world.gh.calls if "/statuses/" in call.path)
    assert first.body["description"].startswith("CI has changed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "states", "calls"),
    [
        ("summary: true\nphrases: {again: retry}", ["success", "failure"], 0),
        ("summary: true\ngroups: {quick: lint}", ["success", "failure"], 2),
        ("summary: {optional: lint}", ["success", "success"], 7),
    ],
)
def test_a_change_of_configuration_costs_little_where_it_changes_nothing(world, change, states, calls):
    pulls = [world.open(failed=failed) for failed in ([], ["lint"])]
    days_pass(world, 0)
    for _ in range(3):  # what is cached of an open pull request outlasts a day
        world.clock.now += DAY - 1800
        world.wait(1)
    world.gh.calls.clear()
    world.repo.push(contents={CONFIG: change})
    world.wait(ROUND + 30)
    own = [call for call in world.gh.calls if re.search(r"/pulls/\d+$|[0-9a-f]{40}|/jobs", f"{call.path}{call.query}")]
    assert [pull.statuses["runci/summary"].state for pull in pulls] == states
    assert len([call for call in own if "contents" not in call.path]) <= calls, own


def test_a_change_of_configuration_turns_nothing_green_unread(world):
    pull = world.open(failed=["lint"])
    days_pass(world, 0)
    rerun(pull, ["lint", "unix-cpu"])
    world.gh.outbox.clear()
    world.repo.push(contents={CONFIG: "summary: {optional: lint}"})
    world.wait(ROUND + 30)
    assert summary_of(world, pull) == ("failure", "unix-cpu: failed")


@pytest.mark.slow
def test_a_lost_failure_just_after_a_green_is_found_when_quota_is_merely_busy(world):
    world.configure("summary: {required: [coverage]}\ngreeting: false")
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.wait(130)  # the repository's daily check comes and goes
    pull = world.open(failed=[])
    pull.set_status("coverage", "success")
    assert summary_of(world, pull)[0] == "success"
    world.wait(30)
    world.gh.quota_remaining = 3500
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.wait(400)
    pull.set_status("coverage", "failure")
    world.gh.outbox.clear()
    world.wait(2 * HOUR)
    assert summary_of(world, pull)[0] == "failure"


@pytest.mark.slow
def test_the_daily_check_finds_a_lost_rerun_though_the_rules_have_changed(world):
    pull = world.open(failed=[])
    days_pass(world, 0)
    world.clock.now += 22.5 * HOUR
    world.wait(300)
    pull.run("CI").rerun()
    pull.finish(["lint"])
    world.gh.outbox.clear()
    world.clock.now += 22 * HOUR
    world.repo.push(contents={CONFIG: "summary: true\ngroups: {quick: lint}"})
    world.wait(HOUR + 600)
    assert summary_of(world, pull)[0] == "failure"


@pytest.mark.slow
def test_a_rerun_that_the_repository_has_seen_takes_the_green_back_during_a_typo(world):
    pull = world.open(failed=[])
    days_pass(world, 1)
    world.repo.push(contents={CONFIG: "summary: true\ngroups: {quick: lint}"})
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.open()
    world.repo.push(contents={CONFIG: "sumary: true"})
    world.wait(300)
    world.lose_webhooks()
    pull.run("CI").rerun()
    world.wait(1800)
    assert summary_of(world, pull)[0] == "pending"
