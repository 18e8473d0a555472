"""Outages and broken bases: what is said and held while they last, and what is done when they end."""

from itertools import pairwise

import pytest

from bot.core.text import date_and_time
from bot.store.records import audit_trail, incidents
from tests import systems
from tests.scenarios.features.test_queue_retries import Queued
from tests.systems import LOG, OUTAGE
from tests.world import AUTHOR, MAINTAINER, bot_comments, summary_of

OWN = "src/a.py:3:1: F401 'os' imported but unused\n"
IMPORT = "ImportError: cannot import name 'soft_unicode' from 'markupsafe'\n"
PEOPLE = ("ann", "bob", "cy")


@pytest.fixture
def world(new_world):
    world = new_world(poll_seconds=120)  # so that hours take few visits
    world.repo.workflow("CI", "ci.yml", ["lint", "unit"], on=["pull_request", "push"], push_branches="main")
    return world


def configure(world, retries="", summary=True):
    world.configure(f"greeting: false\nsummary: {summary}\nretries: {{{retries}}}")


def fail(world, log=OUTAGE, author=AUTHOR, **options):
    pull = world.open(author=author, **options)
    pull.finish(["unit"], log=log)
    world.wait(20)
    return pull


def outage(world, log=OUTAGE, people=PEOPLE):
    return [fail(world, log, name) for name in people]


def passes_elsewhere(world):
    world.wait(2)
    world.open(failed=[], author="dee")
    world.wait(10)


def build_base(world, log=None):
    world.wait(2)
    world.repo.push()
    world.repo.runs[-1].finish(["unit"] if log else [], log=log or "")
    world.wait(20)
    return world.repo.runs[-1]


def attempts(pulls):
    return [pull.run("CI").attempt for pull in pulls]


def known(world):
    return incidents.read(world.redis, world.repo.id)


def said(pull):
    return bot_comments(pull)[0].body


@pytest.mark.slow
def test_an_outage_is_told_to_all_and_heals_at_the_pace(world):
    configure(world, "recover: 20")
    pulls = outage(world)
    [incident] = known(world)
    assert incident.since == pulls[0].job("unit").started_at and sorted(incident.pulls) == [1, 2, 3]
    for pull in pulls:
        assert f"isn't this pull request's fault, and has gone on since {date_and_time(incident.since)}" in said(pull)
        assert "I will run `unit` again" in said(pull) and summary_of(world, pull)[0] == "failure"
    passes_elsewhere(world)
    for expected in ([2, 1, 1], [2, 2, 1], [2, 2, 2]):
        assert attempts(pulls) == expected
        world.wait(180)
    assert pulls[0].run("CI").executions("lint") == 1
    trail = [(entry.number, entry.command) for entry in audit_trail.recent(world.redis, 3)]
    assert trail == [(number, "retry [unit] because of an outage") for number in (3, 2, 1)]


@pytest.mark.slow
def test_without_the_key_nothing_starts(world):
    configure(world)
    pulls = outage(world)
    assert "once the outage is over, comment `@bot retry [unit]`" in said(pulls[0])
    world.wait(1800)
    passes_elsewhere(world)
    world.wait(1800)
    assert attempts(pulls) == [1, 1, 1] and [len(bot_comments(pull)) for pull in pulls] == [1, 1, 1]
    assert "gone on since" not in said(pulls[0]) and "a re-run is likely to help" in said(pulls[0])
    assert [(entry.command, entry.outcome) for entry in audit_trail.recent(world.redis, 5)] == [("outage", "ended")]


@pytest.mark.slow
@pytest.mark.parametrize("summary", [True, False])
def test_automatic_retries_wait_for_its_end(world, summary):
    configure(world, "automatic: 1", summary)
    early = outage(world, people=PEOPLE[:2])
    for pull in early:
        pull.finish(["unit"], log=OUTAGE)
    held = outage(world, people=("cy", "eve"))
    world.wait(900)
    assert attempts(early + held) == [2, 2, 1, 1]
    assert all("gone on since" in bot_comments(pull)[-1].body for pull in early + held)
    assert [len(bot_comments(pull)) for pull in held] == [1, 1]
    passes_elsewhere(world)
    assert attempts(early + held) == [2, 2, 2, 2]


@pytest.mark.slow
def test_a_build_from_before_the_outage_does_not_end_it(world):
    configure(world, "recover: 60")
    earlier = world.open(author="dee")
    earlier.job("unit").start()
    world.wait(5)
    pulls = outage(world)
    earlier.finish()
    world.wait(120)
    assert attempts(pulls) == [1, 1, 1] and known(world)[0].is_open


@pytest.mark.slow
def test_one_pull_request_is_tried_at_a_time_and_ever_less_often(world):
    configure(world, "recover: 60")
    pulls, tried = outage(world), []
    began = world.clock()
    while world.clock() < began + 2.5 * 3600:
        world.wait(120)
        for pull in (pull for pull in pulls if pull.run("CI").status != "completed"):
            tried.append((world.clock() - began, pull.number))
            pull.finish(["unit"], log=OUTAGE)
    gaps = [later[0] - earlier[0] for earlier, later in pairwise(tried)]
    assert [number for _, number in tried[:6]] == [1, 2, 3, 1, 2, 3]
    assert 480 <= tried[0][0] <= 720 and 480 <= gaps[0] <= 720 and gaps[-1] > 900
    while not (going := [pull for pull in pulls if pull.run("CI").status != "completed"]):
        world.wait(120)
    going[0].finish()
    world.wait(200)
    assert all(pull is going[0] or pull.run("CI").status != "completed" for pull in pulls)


@pytest.mark.slow
def test_a_recovery_stops_when_the_fault_comes_back(world):
    configure(world, "recover: 20")
    pulls = outage(world)
    passes_elsewhere(world)
    pulls[0].finish(["unit"], log=OUTAGE)
    world.wait(500)
    assert attempts(pulls) == [2, 1, 1] and "gone on since" in said(pulls[1])
    passes_elsewhere(world)
    world.wait(400)
    assert attempts(pulls) == [3, 2, 2] and len(known(world)) == 1


@pytest.mark.slow
def test_who_is_left_alone(world):
    configure(world, "recover: 1000, per_commit: 1")
    wanted, moved, closed = outage(world)
    draft, spent, own, cancelled = fail(world, draft=True), fail(world), world.open(), world.open()
    own.job("lint").finish("failure", log=OWN)
    own.finish(["unit"], log=OUTAGE)
    cancelled.job("unit").finish("failure", log=OUTAGE)
    cancelled.run("CI").cancel(MAINTAINER)
    world.say(spent, AUTHOR, "@bot retry")
    spent.finish(["unit"], log=OUTAGE)
    runs = [pull.run("CI") for pull in (wanted, moved, closed, draft, own, cancelled, spent)]
    world.wait(20)
    moved.push()
    closed.close()
    world.gh.outbox.clear()
    passes_elsewhere(world)
    world.wait(600)
    assert [run.attempt for run in runs] == [2, 1, 1, 1, 1, 1, 2]


@pytest.mark.slow
def test_with_both_keys_the_pace_holds(world):
    configure(world, "automatic: 1, recover: 10")
    for pull in outage(world, people=PEOPLE[:2]):
        pull.finish(["unit"], log=OUTAGE)
    pulls = [*world.repo.pulls.values(), fail(world, author="cy"), fail(world, author="eve", draft=True)]
    passes_elsewhere(world)
    assert attempts(pulls) == [3, 2, 1, 2]
    world.wait(730)
    assert attempts(pulls) == [3, 3, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("why", ["two people", "a pass between", "a day apart", "a known flake"])
def test_what_is_no_incident(world, why):
    configure(world, "recover: 60")
    if why == "a known flake":
        flaked = fail(world, LOG, fork=False)
        flaked.run("CI").rerun(jobs=["unit"])
        flaked.finish()
        build_base(world, LOG)
    log = LOG if why == "a known flake" else OUTAGE
    outage(world, log, PEOPLE[:2])
    if why == "a pass between":
        passes_elsewhere(world)
    world.clock.now += 24 * 3600 if why == "a day apart" else 0
    assert "gone on since" not in said(fail(world, log, "ann" if why == "two people" else "cy")) and not known(world)


@pytest.mark.slow
def test_an_outage_ends_though_the_webhooks_of_the_pass_are_lost(world):
    configure(world, "recover: 60")
    pulls = outage(world)
    world.lose_webhooks()
    build_base(world)
    world.wait(700)
    assert attempts(pulls) == [2, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("kind", systems.SYSTEMS)
def test_a_recovery_on_each_ci_system(new_world, kind):
    system = kind(world := new_world())
    system.configure("retries: {recover: 60}")
    pulls = [systems.failed_once(system, OUTAGE, author=name) for name in PEOPLE]
    systems.failed_once(system, None, author="dee")
    world.wait(200)
    assert [system.starts(pull) for pull in pulls] == [2, 2, 2]


@pytest.mark.slow
def test_a_read_only_repository_only_notes_a_recovery(world):
    world.restart(read_only=("acme/*",))
    configure(world, "recover: 60")
    pulls = outage(world)
    passes_elsewhere(world)
    world.wait(200)
    dry_runs = audit_trail.trail(world.redis, world.repo.id, audit_trail.DRY_RUNS)
    assert sum(entry.command.startswith("start unit") for entry in dry_runs) == 3
    world.restart(read_only=())
    world.wait(1000)
    assert attempts(pulls) == [1, 1, 1]


def notices(pull):
    return [comment.body for comment in bot_comments(pull) if "now has the fix" in comment.body]


@pytest.mark.slow
@pytest.mark.parametrize("webhooks", ["arrive", "are lost"])
def test_each_author_hears_once_that_the_base_is_fixed(world, webhooks):
    configure(world, "automatic: 2, recover: 60")
    before = fail(world, LOG, "ann")
    broken = build_base(world, LOG)
    after, own, moved = fail(world, LOG, "bob", fork=False), fail(world, OWN), fail(world, LOG)
    build_base(world, LOG)
    world.push(moved)
    passes_elsewhere(world)
    world.clock.now += 3 * 3600
    for pull in (before, after):
        assert "broken on the base branch" in said(pull) and date_and_time(broken.created_at) in said(pull)
        assert not notices(pull) and summary_of(world, pull)[0] == "failure"
    if webhooks == "are lost":
        world.lose_webhooks()
    build_base(world)
    world.wait(1200)
    build_base(world)
    assert [len(notices(pull)) for pull in (before, after, own, moved)] == [1, 1, 0, 0]
    assert "@ann " in notices(before)[0] and "so comment `@bot update branch`" in notices(before)[0]
    assert "have a maintainer comment" in notices(after)[0] and attempts([before, after]) == [1, 1]


@pytest.mark.slow
def test_with_no_summary_nobody_is_told_of_the_fix(world):
    configure(world, "automatic: 1", summary=False)
    build_base(world, LOG)
    pull = fail(world, LOG)
    build_base(world)
    assert not notices(pull) and attempts([pull]) == [1]


@pytest.mark.slow
def test_a_base_that_passes_on_a_re_run_was_only_flaky(world):
    configure(world, "automatic: 1")
    run = build_base(world, LOG)
    pull = fail(world, LOG)
    world.wait(600)
    run.rerun(jobs=["unit"])
    run.finish()
    world.wait(20)
    assert attempts([pull]) == [2] and not notices(pull)


@pytest.mark.slow
def test_a_shared_fault_that_the_base_then_shows_is_one_incident(world):
    configure(world, "recover: 60")
    pulls = outage(world, IMPORT)
    build_base(world, IMPORT)
    passes_elsewhere(world)
    world.wait(900)
    assert [(incident.base, incident.is_open) for incident in known(world)] == [("main", True)]
    assert attempts(pulls) == [1, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("retries", "expected"), [("recover: 20", [2, 1, 1]), ("", [1, 1, 1])])
def test_a_fix_on_a_base_that_ci_does_not_build(world, retries, expected):
    world.repo.workflow("CI", "ci.yml", ["lint", "unit"])
    configure(world, retries)
    pulls = outage(world, IMPORT)
    world.repo.push()
    passes_elsewhere(world)
    pulls[0].finish(["unit"], log=IMPORT)
    world.wait(1800)
    assert attempts(pulls) == expected and [len(notices(pull)) for pull in pulls] == [1, 1, 1]


@pytest.mark.slow
def test_a_release_branch_is_a_base_too(world):
    world.repo.workflow("CI", "ci.yml", ["unit"], on=["pull_request", "push"], push_branches="v*")
    configure(world)
    world.repo.push("v1")
    world.repo.runs[-1].finish(["unit"], log=LOG)
    world.wait(10)
    assert not known(world)
    assert "gone on since" in said(fail(world, LOG, base="v1")) and "gone on since" not in said(fail(world, LOG))


@pytest.mark.slow
def test_a_base_on_a_ci_server_is_polled(new_world):
    system = systems.Multibranch(world := new_world())
    system.configure("summary: true")
    branch = system.project.branch("main")
    branch.start().finish("FAILURE", log=LOG)
    pull = systems.failed_once(system)
    assert "gone on since" in said(pull)
    world.repo.push()
    branch.start().finish("SUCCESS")
    world.wait(200)
    assert len(notices(pull)) == 1


@pytest.mark.slow
def test_retries_in_the_queue_and_on_the_base_wait_for_an_outage_to_end(world):
    config = "summary: true\nretries: {automatic: 1, events: [merge_group, push]}"
    entry = Queued(world, config, on=["pull_request", "merge_group", "push"], push_branches="main")
    outage(world)
    base = build_base(world, OUTAGE)
    entry.finish(["unit"])
    world.clock.now += 2 * 3600
    assert summary_of(world, entry.pull, entry.sha) == ("pending", "Waiting for an outage to end, to retry unit")
    assert (entry.run.attempt, base.attempt) == (1, 1)
    passes_elsewhere(world)
    assert (entry.run.attempt, base.attempt) == (2, 2) and "failure" not in entry.states


@pytest.mark.slow
@pytest.mark.parametrize("change", ["renames it", "skips it"])
def test_a_base_that_passes_without_the_broken_job(world, change):
    triggers = {"on": ["pull_request", "push"], "push_branches": "main"}
    configure(world)
    build_base(world, LOG)
    pull, is_gone = fail(world, LOG), change == "renames it"
    world.repo.workflow("CI", "ci.yml", ["lint", "tests"] if is_gone else ["style", "unit"], skips={"unit"}, **triggers)
    build_base(world)
    assert len(notices(pull)) == is_gone and ("has since been fixed" in said(pull)) == is_gone


@pytest.mark.slow
def test_a_base_that_breaks_again_brings_no_second_notice_for_the_same_build(world):
    configure(world)
    build_base(world, LOG)
    idle, active = fail(world, LOG), fail(world, LOG)
    build_base(world)
    build_base(world, LOG)
    world.push(active)
    active.finish(["unit"], log=LOG)
    build_base(world)
    assert [len(notices(pull)) for pull in (idle, active)] == [1, 2]


@pytest.mark.slow
def test_three_people_with_one_mistake_hear_of_no_fix(world):
    configure(world, "recover: 20")
    pulls = outage(world, IMPORT)
    assert "so it is probably not this change. It has gone on since" in said(pulls[0])
    passes_elsewhere(world)
    pulls[0].finish(["unit"], log=IMPORT)
    world.wait(400)
    assert attempts(pulls) == [2, 1, 1] and not any(map(notices, pulls))


@pytest.mark.slow
def test_one_that_fails_whenever_others_pass_does_not_hold_up_the_recovery(world):
    configure(world, "recover: 60")
    pulls = outage(world)
    for _ in range(4):
        passes_elsewhere(world)
        pulls[0].finish(["unit"], log=OUTAGE)
        world.wait(60)
    assert attempts(pulls) == [4, 2, 2] and "I will run" not in said(pulls[0])


@pytest.mark.slow
def test_a_try_that_passes_does_not_say_that_the_outage_goes_on(world):
    configure(world, "recover: 60")
    build_base(world, OUTAGE)
    pull = fail(world)
    world.wait(620)
    pull.finish()
    world.wait(20)
    retries = bot_comments(pull)[-1].body
    assert "passed after 1 min (attempt 2)" in retries and "won't help" not in retries and "gone on" not in retries


@pytest.mark.slow
def test_a_fix_that_passes_before_the_broken_build_has_ended(world):
    configure(world)
    world.repo.push()
    broken = world.repo.runs[-1]
    pull = fail(world, LOG)
    build_base(world)
    broken.finish(["unit"], log=LOG)
    world.wait(20)
    assert len(notices(pull)) == 1 and "gone on since" not in said(pull)


@pytest.mark.slow
def test_a_job_with_only_is_not_recovered(new_world):
    system = systems.Multibranch(world := new_world())
    system.configure("summary: true\nretries: {recover: 60}", keys=f"only: {{users: [{MAINTAINER}]}}")
    pulls = [systems.failed_once(system, OUTAGE, author=name) for name in PEOPLE]
    assert "gone on since" in said(pulls[0]) and "I will run" not in said(pulls[0])
    systems.failed_once(system, None, author="dee")
    assert not known(world)[0].is_open and [system.starts(pull) for pull in pulls] == [1, 1, 1]


@pytest.mark.slow
def test_the_summary_asks_for_no_retry_that_will_come_by_itself(world):
    configure(world, "automatic: 1")
    pull = world.open()
    pull.job("unit").finish("failure", log=OUTAGE)
    world.wait(30)
    assert "I will run `unit` again" in said(pull) and "@bot retry" not in said(pull)
    pull.finish()
    world.wait(10)
    pull.finish(["unit"], log=OUTAGE)
    world.wait(30)
    assert "comment `@bot retry [unit]`" in said(pull)
