"""Who may ask, and for what."""

import pytest

from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, STRANGER, rows


@pytest.mark.parametrize(
    ("config", "login", "starts"),
    [
        ("", STRANGER, False),
        ("", None, False),
        slow("", "triager", False),
        ("", MAINTAINER, True),
        ("allow: {permission: triage}", "triager", True),
        slow("allow: {permission: admin}", MAINTAINER, False),
        ("allow: {users: Stranger}", STRANGER, True),
        ("allow: {teams: [acme/ci]}", "member", True),
        ("allow: {teams: [acme/ci]}", STRANGER, False),
        ("allow: {author: never}", AUTHOR, False),
    ],
)
def test_who_may(world, config, login, starts):
    world.configure(config)
    world.repo.grant("triager", "triage")
    world.gh.team("acme/ci", ["member"])
    pull = world.open(failed=["lint"])
    reply = world.say(pull, login, "@bot run ci")
    assert pull.run("CI").attempt == 1 + starts
    assert ("CI triggered" if starts else "may start or stop CI here") in reply.body


def test_nothing_starts_if_the_permission_cannot_be_read(world):
    pull = world.open(failed=["lint"])
    world.gh.fail("GET", "/permission", 403, times=None, message="Resource not accessible by integration")
    assert "started nothing" in world.say(pull, MAINTAINER, "@bot run ci").body
    assert world.writes("actions") == []


def test_runs_with_the_repositorys_secrets_need_a_maintainer(world):
    world.repo.workflow("Label", "label.yml", ["triage"], on=["pull_request_target"])
    pull = world.open(failed=["triage", "lint"])
    answers = rows(world.say(pull, AUTHOR, "@bot run ci"))
    assert answers["triage"] == "⛔ refused: `pull_request_target` runs need a maintainer"
    assert (pull.run("Label").attempt, pull.run("CI").attempt) == (1, 2)
    world.say(pull, MAINTAINER, "@bot run ci [triage]")
    assert "refused" in rows(world.say(pull, AUTHOR, "@bot cancel [triage]"))["triage"]
    assert (pull.run("Label").attempt, pull.run("Label").status) == (2, "queued")


def test_a_pull_request_from_the_repositorys_own_branch_gives_an_outsider_nothing(world):
    world.repo.workflow("Deploy", "deploy.yml", ["deploy"], on=["push"])
    world.repo.push("release")
    world.clock.now += 60
    pull = world.open(failed=["deploy"], fork=False, branch="release")
    assert all("refused" in state for state in rows(world.say(pull, AUTHOR, "@bot run ci [all]")).values())
    assert world.writes("actions") == []
    world.say(pull, MAINTAINER, "@bot run ci [deploy]")
    assert pull.run("Deploy").attempt == 2


def test_another_pull_requests_runs_on_the_same_commit_are_out_of_reach(world):
    theirs = world.open(failed=["lint"], author="victim", branch="fix")
    mine = world.open(failed=[], branch="fix")
    mine.push(sha=theirs.head)
    mine.finish()
    assert "Nothing has failed" in world.say(mine, AUTHOR, "@bot run ci").body
    world.say(mine, AUTHOR, "@bot run ci [lint]")
    assert (theirs.run("CI").attempt, mine.run("CI").attempt) == (1, 2)


def test_a_skipped_job_has_not_already_run(world):
    world.repo.workflow("CI", "ci.yml", ["build", "deploy"], needs={"deploy": ["build"]})
    pull = world.open(failed=["build"])
    assert "maintainer approves" in rows(world.say(pull, AUTHOR, "@bot run ci [deploy]"))["deploy"]
    assert world.writes("actions") == []


@pytest.mark.slow
def test_a_stranger_cannot_use_up_the_quota(world):
    pull = world.open(failed=["lint"])
    world.wait(600)  # until the greeting has settled
    bodies = ["@bot run ci", "@bot status", "Just say @bot run ci [lint] to retry"]
    replies = [world.say(pull, STRANGER, body) for body in bodies * 4]
    assert sum(reply is not None for reply in replies) == 5 + 3
    world.gh.calls.clear()
    assert not any(world.say(pull, STRANGER, body) for body in bodies)
    assert {call.status for call in world.gh.calls} == {304}
    world.repo.grant(STRANGER, "write")
    assert "CI triggered" in world.say(pull, STRANGER, "@bot run ci").body


@pytest.mark.slow
def test_a_capped_author_can_still_start_jobs(world):
    pull = world.open(failed=["lint"])
    replies = [world.say(pull, AUTHOR, "@bot status") for _ in range(21)]
    assert "For the next hour" in replies[19].body
    assert replies[20] is None
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body


@pytest.mark.slow
def test_guesses_at_a_name_do_not_use_up_the_authors_questions(world):
    pull = world.open(failed=["lint"])
    replies = [world.say(pull, AUTHOR, f"@bot {('run ci', 'why')[n % 2]} [guess-{n}]") for n in range(21)]
    assert "I still answer `status`" in replies[19].body
    assert replies[20] is None
    assert all("lint" in rows(world.say(pull, AUTHOR, f"@bot {question}")) for question in ("why", "status"))


@pytest.mark.parametrize(
    ("comment", "meant"),
    [
        ("LGTM, @bot ok to test", "ok to test"),
        slow("let me see, @bot status [CI]", "status [CI]"),
        ("so then @bot ship this", "run ci [lint]"),
        ("LGTM, @bot run ci [lint] repeat=5", "run ci [lint] repeat=5"),
        ("@bot why [lint", "why [lint]"),
    ],
)
def test_a_hint_shows_the_command_that_was_meant(world, comment, meant):
    world.configure("phrases: {'@bot ship this': 'run ci [lint]'}")
    assert f"`@bot {meant}`" in world.say(world.open(failed=[]), AUTHOR, comment).body


def test_the_file_is_read_from_the_default_branch_each_time(world):
    pull = world.open(failed=[])
    pull.push(contents={".github/runci.yml": "allow: {users: [stranger]}"})
    pull.finish()
    assert "may start" in world.say(pull, STRANGER, "@bot run ci [lint]").body
    world.configure("groups: {unix: unix-*}\nallow: {users: [stranger]}")
    assert list(rows(world.say(pull, STRANGER, "@bot run ci [unix]"))) == ["unix-cpu", "unix-gpu"]


def test_a_mistake_in_the_file_starts_nothing_and_is_named(world):
    world.configure("groups: {}\nalow:\n  author: never\n")
    body = world.say(world.open(failed=["lint"]), MAINTAINER, "@bot run ci").body
    assert all(words in body for words in (".github/runci.yml", "line 2", "`alow`", "allow"))
    assert world.writes("actions") == []
