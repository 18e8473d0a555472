"""An owner's defaults, in its `.github` repository."""

import re

import pytest

from tests.checkup import doctor, in_good_order
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, reply_to, summary_of

FILE = ".github/runci-defaults.yml"


def push_defaults(world, text):
    world.gh.repo("acme/.github").push(contents={FILE: text})
    world.settle()


def reads(world):
    return [call.status for call in world.gh.calls if call.path.endswith(FILE)]


def test_a_repositorys_own_key_replaces_the_defaults(world):
    push_defaults(world, "summary: true\nallow: {author: never}\ngroups: {quick: [lint]}")
    world.configure("allow: {cooldown: 1}\nphrases: {/quick: 'run ci [quick]'}")
    pull = world.open(failed=["lint"])
    assert summary_of(world, pull)[0] == "failure"
    assert "CI triggered" in world.say(pull, AUTHOR, "/quick").body


@pytest.mark.slow
def test_they_are_fresh_after_a_push_and_cost_one_call_for_all_repositories(world):
    pull = world.open(failed=["lint"])
    world.say(pull, AUTHOR, "@bot status")
    assert reads(world) == [404]
    push_defaults(world, "slash: true\nallow: {author: never}")
    assert "only maintainers" in world.say(pull, AUTHOR, "/retest").body
    for name in "abc":
        world.say(world.gh.repo(f"acme/{name}").open_pull(AUTHOR), AUTHOR, "@bot status")
    assert [status for status in reads(world) if status != 304] == [404, 200]
    push_defaults(world, "slash: true")
    assert "CI triggered" in world.say(pull, AUTHOR, "/retest").body


def test_with_no_webhook_a_command_finds_new_defaults_within_five_minutes(world):
    pull = world.open(failed=["lint"])
    world.gh.repo("acme/.github").write_file(FILE, "allow: {author: never}")
    world.wait(301)
    assert "only maintainers" in world.say(pull, AUTHOR, "@bot run ci").body


@pytest.mark.parametrize(("text", "line"), [("summary: true\nretires: 2", 2), ("a: [", 1), slow("- a", 1)])
def test_a_mistake_names_their_file(world, text, line):
    push_defaults(world, text)
    world.configure("notify: never")
    pull = world.open(failed=["lint"])
    body = world.say(pull, MAINTAINER, "@bot run ci").body
    assert f"`{FILE}` in `acme/.github`" in body and f"line {line}" in body
    assert pull.run("CI").attempt == 1 and len(pull.comments) == 2


@pytest.mark.slow
def test_nothing_runs_while_github_fails_to_give_them(world):
    push_defaults(world, "notify: never")
    pull = world.open(failed=["lint"])
    world.gh.repo("acme/.github").write_file(FILE, "allow: {author: never}")
    world.gh.fail("GET", FILE, times=None)
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.wait(20)
    world.gh.heal()
    world.wait(120)
    assert pull.run("CI").attempt == 1 and "only maintainers" in reply_to(comment).body


def author_may_retry(world, pull):
    refused = "only maintainers" in world.say(pull, AUTHOR, "@bot retry").body
    world.wait(400)
    return not refused


@pytest.mark.slow
@pytest.mark.parametrize(("path", "status"), [(FILE, 403), ("acme/.github", 403), ("acme/.github", 404)])
def test_the_last_rules_hold_while_they_cannot_be_read(world, path, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    push_defaults(world, "allow: {author: never}")
    pull = world.open(failed=["lint"])
    world.gh.fail("GET", path, status=status, times=None)
    assert not any(author_may_retry(world, pull) for _ in range(3))
    assert "CI triggered" in world.say(pull, MAINTAINER, "@bot retry").body
    for name in ("acme", "acme/widget"):
        assert re.search(r"warn .* defaults are stale.*\n.*Fix: Give the bot read access", doctor(world, name).output)
    world.gh.heal()
    assert "stale" not in doctor(world).output


@pytest.mark.slow
def test_they_end_once_the_file_has_been_missing_twice(world):
    push_defaults(world, "allow: {author: never}")
    pull = world.open(failed=["lint"])
    for _ in range(2):
        world.gh.fail("GET", FILE, status=404)
        assert not author_may_retry(world, pull) and not author_may_retry(world, pull)
    world.gh.repo("acme/.github").delete_file(FILE)
    assert [author_may_retry(world, pull) for _ in range(2)] == [False, True]


def test_a_refusal_is_not_taken_for_their_absence(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world.gh.fail("GET", FILE, status=403, times=None)
    pull = world.open(failed=["lint"])
    assert "until I can read `acme/.github`" in world.say(pull, AUTHOR, "@bot run ci").body
    assert "FAIL  Nothing can start" in doctor(world).output and pull.run("CI").attempt == 1
    world.gh.heal()
    world.wait(61)
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body


def test_a_stray_404_does_not_lift_a_repositorys_own_rules(world):
    world.configure("allow: {author: never}")
    pull = world.open(failed=["lint"])
    world.gh.fail("GET", "runci.yml", status=404)
    comment = world.write(pull, AUTHOR, "@bot retry")
    world.wait(10)
    assert "only maintainers" in reply_to(comment).body


@pytest.mark.parametrize("app", [True, False])
def test_doctor_checks_every_repository_of_an_owner(new_world, app, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world = in_good_order(new_world(app=app))
    gadget = world.gh.repo("acme/gadget")
    gadget.grant("bot", "admin")
    gadget.write_file(".github/runci.yml", "gaurd: true")
    result = doctor(world, "acme")
    assert re.search(r"warn .* can't see acme/\.github", result.output)
    assert "ok    acme/widget: all is well" in result.output
    assert re.search(r"FAIL  acme/gadget: .*line 1: gaurd", result.output) and result.exit_code == 1
    world.gh.repo("acme/.github").grant("bot", "admin")
    world.gh.repo("acme/.github").write_file(FILE, "sumary: true")
    output = doctor(world, "acme").output
    assert "can't see" not in output and output.count(f"FAIL  {FILE} in acme/.github, line 1") == 1
    assert "all is well" not in output
