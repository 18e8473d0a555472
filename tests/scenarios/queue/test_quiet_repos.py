"""Quiet repositories are seldom polled. The App's deliveries and installations make up for that."""

import pytest

from bot.sandbox.github.webhooks import Delivery
from bot.services.github.app.activity import MAX_DELIVERY_PAGES
from bot.store.keys import DAY, HOUR
from tests import busy
from tests.marks import slow
from tests.systems import OUR_INPUTS
from tests.world import AUTHOR, MAINTAINER, bot_comments, reply_to

ROUND = 121
REPOS = 70  # enough that each is polled only every three hours, with the App's deliveries


def failed_pull(world, name, author=AUTHOR):
    repo = world.gh.repo(name)
    repo.workflow("CI", "ci.yml", ["lint"])
    pull = repo.open_pull(author)
    pull.finish(failed=["lint"])
    world.gh.outbox.clear()
    return pull


def organization(new_world, **settings):
    """Return a world with many repositories that have sent no webhook, and a failed pull request in one of them."""
    world = new_world(app=True, **settings)
    pull = failed_pull(world, "acme/widget")
    for nth in range(REPOS):
        world.gh.repo(f"acme/quiet-{nth}")
    world.wait(2)
    return world, pull


def deliver_others(world, count):
    for _ in range(count):
        world.gh.record_attempt(Delivery("workflow_job", "other", {}), 200)


def polled(world):
    return {call.path for call in world.gh.calls if call.path.endswith("/pulls") and "sort" in call.query}


@pytest.mark.slow
def test_few_quiet_repositories_are_polled_in_an_hour(new_world):
    world, _ = organization(new_world)
    world.wait(HOUR)
    assert len(polled(world)) < REPOS / 2 and not [call for call in world.gh.calls if "/comments" in call.path]


@pytest.mark.parametrize("status", [0, slow(503), 200], ids=["timed out", "refused", "swallowed by a relay"])
def test_a_first_command_is_found_from_its_delivery(new_world, status):
    world, pull = organization(new_world)
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.gh.record_attempt(world.gh.outbox.pop(), status)
    deliver_others(world, 250)
    world.wait(ROUND)
    assert "CI triggered" in reply_to(comment).body and pull.run("CI").attempt == 2


def test_a_first_command_is_found_though_github_never_sent_it(new_world):
    world = new_world(app=True)
    comment = world.write(failed_pull(world, "acme/widget"), AUTHOR, "@bot run ci")
    world.gh.outbox.clear()
    world.wait(2 * ROUND)
    assert "CI triggered" in reply_to(comment).body


@pytest.mark.parametrize("name", ["acme/new", "globex/new"], ids=["repository", "installation"])
def test_a_first_command_is_found_in_a_new_one(new_world, name):
    world, _ = organization(new_world)
    world.wait(ROUND)
    world.fail_webhooks()
    comment = world.write(failed_pull(world, name), AUTHOR, "@bot run ci")
    world.wait(2 * ROUND)
    assert "CI triggered" in reply_to(comment).body


def test_a_command_from_before_the_installation_is_not_obeyed(new_world):
    world = new_world(app=True)
    pull = failed_pull(world, "globex/gadget")
    world.gh.uninstall("globex")
    world.wait(ROUND)
    world.write(pull, AUTHOR, "@bot run ci")
    world.clock.now += 30
    world.gh.install("globex")
    world.wait(3 * ROUND)
    assert "/repos/globex/gadget/pulls" in polled(world) and world.writes() == []


def test_a_reinstallation_is_found_without_its_webhook(new_world):
    world = new_world(app=True)
    pull = failed_pull(world, "acme/widget")
    world.wait(ROUND)
    world.lose_webhooks()
    world.gh.uninstall("acme")
    world.gh.install("acme")
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.wait(3 * ROUND)
    assert "CI triggered" in reply_to(comment).body


def test_an_owner_that_is_not_served_is_not_listed(new_world):
    world = new_world(app=True, owners="acme")
    failed_pull(world, "globex/gadget")
    world.wait(3 * ROUND)
    assert polled(world) == {"/repos/acme/widget/pulls"}


def test_a_command_from_while_a_learned_repository_was_read_only_is_not_obeyed_later(new_world):
    world, pull = organization(new_world, read_only="*")
    world.write(pull, AUTHOR, "@bot run ci")
    world.fail_webhooks()
    world.deliver()
    world.clock.now += 10
    world.restart(read_only=())
    world.wait(2 * ROUND)
    assert "/repos/acme/widget/pulls" in polled(world) and world.writes() == []


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["unreadable", "too long"])
def test_without_the_deliveries_every_repository_is_polled(new_world, trouble):
    world, pull = organization(new_world)
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.gh.outbox.clear()
    if trouble == "unreadable":
        world.gh.fail("GET", "deliveries", 502, times=None)
    else:
        deliver_others(world, 100 * MAX_DELIVERY_PAGES + 1)
    world.wait(7 * ROUND)
    assert "CI triggered" in reply_to(comment).body and len(polled(world)) == REPOS + 1


@pytest.mark.slow
def test_a_token_finds_a_lost_command_in_a_quiet_repository(world):
    pulls = [failed_pull(world, f"acme/quiet-{nth}") for nth in range(REPOS)]
    for pull in pulls:
        pull.edit(title="So that the bot hears of the repository")
    world.wait(ROUND)
    world.clock.now += DAY
    world.wait(ROUND)
    world.lose_webhooks()
    comment = world.write(pulls[0], AUTHOR, "@bot run ci")
    world.wait(2 * REPOS + ROUND)
    assert "CI triggered" in reply_to(comment).body


@pytest.mark.slow
def test_a_change_of_the_owners_defaults_reaches_quiet_repositories_within_an_hour(new_world):
    world, pull = organization(new_world)
    defaults = world.gh.repo("acme/.github")
    defaults.push(contents={".github/runci-defaults.yml": "greeting: false"})
    world.wait(4 * HOUR)
    world.gh.calls.clear()
    defaults.push(contents={".github/runci-defaults.yml": busy.ALL_FEATURES})
    world.wait(HOUR + 3 * ROUND)
    assert len(polled(world)) == REPOS + 2
    assert pull.statuses["runci/summary"].state == "failure" and not bot_comments(pull)


@pytest.mark.slow
def test_a_newly_served_owners_past_is_left_alone(new_world):
    world = new_world(app=True, owners="acme")
    world.wait(ROUND)
    repo = world.gh.repo("globex/gadget")
    repo.grant(MAINTAINER, "write")
    repo.workflow("Bench", "bench.yml", ["b"], on=["workflow_dispatch"], inputs=OUR_INPUTS)
    repo.write_file(".github/runci.yml", "jobs: {bench: {dispatch: bench.yml, on_push: true}}")
    world.clock.now += DAY
    old = failed_pull(world, "globex/gadget")
    world.write(old, AUTHOR, "@bot run ci")
    world.wait(ROUND)
    world.clock.now += 5 * DAY
    new = failed_pull(world, "globex/gadget", MAINTAINER)
    world.write(new, MAINTAINER, "@bot retry")
    world.wait(600)
    assert world.writes() == []
    world.restart(owners=("acme", "globex"))
    world.wait(3 * ROUND)
    assert world.writes() == []


@pytest.mark.slow
def test_a_first_command_is_found_though_a_later_webhook_gets_through(new_world):
    world = new_world(app=True)
    world.wait(ROUND)
    pull = failed_pull(world, "acme/new")
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.gh.record_attempt(world.gh.outbox.pop())
    world.clock.now += 10
    pull.repo.open_pull(AUTHOR)
    world.wait(4 * ROUND)
    assert reply_to(comment)


@pytest.mark.slow
@pytest.mark.parametrize("what", ["merge queue", "issue"])
def test_a_quiet_repository_is_fully_polled_without_the_deliveries(new_world, what):
    world = new_world(app=True)
    world.configure("summary: true")
    world.repo.workflow("CI", "ci.yml", ["lint"], on=["pull_request", "merge_group"])
    pull = world.open(failed=[])
    world.gh.fail("GET", "deliveries", 502, times=None)
    world.wait(400)
    world.clock.now += 2 * HOUR
    world.wait(ROUND)
    world.lose_webhooks()
    if what == "issue":
        comment = world.write(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
        world.wait(10 * ROUND)
        assert reply_to(comment)
    else:
        group = pull.enqueue()
        world.wait(10 * ROUND)
        assert "runci/summary" in world.repo.checks.statuses.get(group, {})


@pytest.mark.slow
def test_a_clock_step_does_not_move_a_learned_repositorys_beginning(new_world):
    world = new_world(app=True)
    pull = failed_pull(world, "acme/widget")
    for nth in range(70):
        world.gh.repo(f"acme/quiet-{nth}")
    world.write(pull, AUTHOR, "@bot run ci")
    world.gh.outbox.clear()
    world.clock.now += 600
    world.fast = -1200
    world.redis.flushall()
    world.wait(2)
    world.fast = 0
    world.wait(ROUND)
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.wait(3 * ROUND)
    assert not world.writes("rerun")
