"""One kind of call keeps failing, or the lease is lost, and the rest must still be right."""

import itertools

import pytest

from bot.store import keys
from bot.store.keys import Subject
from bot.store.records import audit_trail
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows


def with_edge(world, config=""):
    world.configure(f"jobs: {{edge: {{jenkins: edge}}}}\n{config}")
    pull = world.repo.open_pull(AUTHOR)
    pull.finish()
    return pull, world.jenkins.project("edge", world.repo).discover(pull)


@pytest.mark.slow
@pytest.mark.parametrize("blip", [False, True])
def test_the_summary_keeps_up_while_label_writes_are_refused(world, blip):
    pull, job = with_edge(world, "summary: true\nlabels: {status: true}")
    world.gh.fail("POST", "labels", 403, times=None, message="Resource not accessible by integration")
    build = job.start()
    world.wait(600)
    assert pull.statuses["runci/summary"].state == "pending"
    build.finish()
    if blip:
        world.gh.fail("GET", "pulls/1$", times=2)
    world.wait(32)
    assert pull.statuses["runci/summary"].state == "success"


def test_a_reply_that_cannot_be_tidied_holds_up_no_other(world):
    world.configure("notify: always")
    pull = world.open(failed=["lint"])
    world.say(pull, AUTHOR, "@bot run ci")
    world.gh.fail("DELETE", "comments", times=None)
    pull.finish()
    assert "CI status" in world.say(pull, AUTHOR, "@bot status").body


@pytest.mark.slow
@pytest.mark.parametrize("outage_first", [True, False])
def test_a_cancel_during_an_outage_ends_with_no_word_of_the_outage(world, outage_first):
    pull, job = with_edge(world)
    first = world.say(pull, MAINTAINER, "@bot run ci [edge]")
    job.start()
    world.wait(31)
    world.jenkins.fail("GET", "", 503, times=None)
    world.wait(60 * outage_first)
    second = world.say(pull, MAINTAINER, "@bot cancel [edge]")
    world.wait(20)
    assert "can't check on it" in rows(second)["edge"]
    world.jenkins.heal()
    world.wait(200)
    assert rows(first) == rows(second)
    assert rows(first)["edge"].startswith("🚫 aborted after")
    assert "check" not in rows(first)["edge"]


def test_a_cancel_during_an_unclear_start_ends_with_no_word_of_the_doubt(world):
    pull, job = with_edge(world)
    world.jenkins.fail("POST", "build", when="after")
    first = world.say(pull, MAINTAINER, "@bot run ci [edge]")
    world.jenkins.fail("GET", "", 503, times=None)
    world.say(pull, MAINTAINER, "@bot cancel [edge]")
    world.jenkins.heal()
    world.wait(60)
    assert (rows(first), job.queued) == ({"edge": "🚫 cancelled"}, None)


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [("discarded", "incomplete"), ("never ends", "incomplete"), ("never leaves the queue", "not started")],
)
def test_the_audit_trail_says_not_started_only_if_nothing_ran(world, ending, outcome):
    pull, job = with_edge(world)
    world.say(pull, MAINTAINER, "@bot run ci [edge]")
    if ending != "never leaves the queue":
        job.start()
    world.wait(31)
    if ending == "discarded":
        job.builds.clear()
    world.clock.now += 31 if ending == "discarded" else 8 * 24 * 3600
    world.settle()
    assert audit_trail.recent(world.redis, 1)[0].outcome == outcome


def test_the_audit_trail_does_not_call_half_a_command_not_started(world):
    pull, _ = with_edge(world)
    world.jenkins.projects.clear()
    world.say(pull, MAINTAINER, "@bot run ci [lint, edge]")
    pull.finish()
    world.wait(31)
    assert audit_trail.recent(world.redis, 1)[0].outcome == "incomplete"


@pytest.mark.parametrize("work", ["start", "stop", "leave the queue", "guard"])
def test_nothing_is_written_once_the_lease_is_lost(new_world, work):
    for last_read in itertools.count(1):
        world = new_world()
        world.repo.workflow("CI", "ci.yml", ["lint"])
        pull, job = with_edge(world, "guard: true\ngreeting: false" if work == "guard" else "greeting: false")
        world.settle()
        {"start": job.run, "leave the queue": job.trigger}.get(work, job.start)()
        if work == "guard":
            world.clock.now += 2
            pull.close()
        else:
            world.write(pull, MAINTAINER, "@bot run ci [all]" if work == "start" else "@bot cancel")
        calls = lose_lease_at(world, Subject(world.repo.id, pull.number), last_read)
        world.settle()
        world.close()
        if "lost" not in calls:
            assert "POST" in calls
            assert work == "guard" or bot_comments(pull)
            return
        assert set(calls[calls.index("lost") + 1 :]) <= {"GET"}


def lose_lease_at(world, subject, last_read):
    """Let another worker take the lease at the nth read of Jenkins. Return a live list of all calls' methods."""
    calls, reads = [], itertools.count(1)

    def watch(method, _path, when):
        if when == "before":
            calls.append(method)

    def take_over(method, path, when):
        watch(method, path, when)
        if (method, when) == ("GET", "before") and next(reads) == last_read:
            world.redis.hset(keys.HOLDERS, str(subject), "another worker")
            calls.append("lost")

    world.gh.intercept, world.jenkins.intercept = watch, take_over
    return calls
