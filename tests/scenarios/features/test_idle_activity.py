"""An approval or a new base wakes an idle pull request. A stale bot or a change of the configuration doesn't."""

import pytest

from bot.store.keys import DAY, HOUR
from tests.scenarios.features.test_open_pulls import CONFIG, ROUND, days_pass
from tests.scenarios.queue.test_quiet_repos import failed_pull
from tests.scenarios.triage.test_flaky import NETWORK
from tests.systems import PlainJob
from tests.world import AUTHOR, MAINTAINER, bot_comments, summary_of


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["lost webhook", "new rules", "low quota"])
def test_an_approving_label_on_an_idle_pull_request_releases_its_runs(world, trouble):
    world.configure("summary: true\nallow: {label: ready}")
    pull = world.open(needs_approval=True)
    days_pass(world, 2)
    world.clock.now += 30
    if trouble == "new rules":
        world.repo.push(contents={CONFIG: "summary: true\nallow: {label: ready}\ngroups: {quick: lint}"})
    if trouble == "low quota":
        world.gh.quota_remaining = 400
    pull.add_label(MAINTAINER, "ready")
    if trouble == "lost webhook":
        world.gh.outbox.clear()
    world.wait(HOUR + 3 * ROUND if trouble == "low quota" else 3 * ROUND)
    assert world.writes("approve")


@pytest.mark.slow
def test_a_lost_change_of_base_on_an_idle_pull_request_restarts_its_on_push_job(world):
    ci = PlainJob(world)
    ci.configure("summary: true", keys="on_push: true")
    pull = world.open(author=MAINTAINER, failed=[])
    ci.finish(pull)
    world.wait(200)
    days_pass(world, 2)
    world.clock.now += 30
    pull.retarget("release")
    world.gh.outbox.clear()
    world.wait(3 * ROUND)
    assert ci.starts(pull) == 2


@pytest.mark.slow
def test_a_stale_bots_label_starts_no_ci(world):
    world.configure("summary: true")
    pull = world.open(needs_approval=True)
    pull.add_label(MAINTAINER, "ready")
    days_pass(world, 2)
    world.repo.push(contents={CONFIG: "summary: true\nallow: {label: ready}"})
    world.wait(500)
    assert not world.writes("actions")
    pull.add_label("stale[bot]", "stale")
    world.wait(10)
    assert not world.writes("actions")


@pytest.mark.slow
def test_a_stale_bots_comment_causes_no_comment_while_the_filter_is_unknown(new_world):
    world = new_world(app=True)
    world.configure("summary: true\nlabels: {status: true}")
    pull = failed_pull(world, "acme/widget")
    world.clock.now += 20 * DAY
    world.redis.flushall()
    world.wait(3 * ROUND)
    world.repo.push(contents={CONFIG: "summary: true\nlabels: {status: true}\n# a remark"})
    world.write(pull, "stale[bot]", "This pull request has been quiet for a while.")
    pull.add_label("stale[bot]", "stale")
    world.wait(3 * ROUND)
    assert not world.writes("comments|labels")


@pytest.mark.slow
@pytest.mark.parametrize("bot_has", ["never seen it", "given it a status", "followed it without a summary"])
def test_a_stale_bots_label_and_comment_cause_no_comment_label_or_retry(world, bot_has):
    features = "summary: true\nlabels: {status: true}\nretries: {automatic: 1}\ngreeting: false"
    world.configure("greeting: false")
    pull = world.repo.open_pull(AUTHOR)
    pull.finish(["lint"], log=NETWORK)
    if bot_has != "followed it without a summary":
        world.gh.outbox.clear()
    world.wait(ROUND)
    world.clock.now += 20 * DAY
    world.configure(features)
    if bot_has == "given it a status":
        world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
        days_pass(world, 1)
        assert pull.statuses
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.clock.now += 110
    world.gh.calls.clear()
    pull.comment("stale[bot]", "This pull request has been quiet for a while.")
    pull.add_label("stale[bot]", "stale")
    world.wait(3 * ROUND)
    assert summary_of(world, pull)[0] == "failure" and set(world.writes()) <= {f"POST statuses/{pull.head}"}
    world.push(pull)
    assert bot_comments(pull) and "pr-awaiting-testing" in pull.labels


def test_an_edit_that_follows_the_configuration_starts_nothing(world):
    world.configure("summary: true")
    pull = world.open(needs_approval=True)
    pull.add_label(MAINTAINER, "ready")
    days_pass(world, 2)
    world.gh.calls.clear()
    world.repo.push(contents={CONFIG: "summary: {required: [coverage]}\nallow: {label: ready}"})
    world.wait(500)
    assert not world.writes("actions"), world.writes()
