"""`run ci` on Actions jobs, with no configuration."""

import pytest

from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, bot_comments, reply_to, rows

JOBS = ["lint", "unix-cpu", "unix-gpu", "windows-gpu"]


def rerun_jobs(run):
    return [name for name in run.workflow.jobs for _ in range(run.executions(name) - 1)]


@pytest.mark.parametrize("options", [{}, {"app": True}, {"app": True, "enterprise": True}, {"form": True}], ids=str)
def test_the_author_reruns_a_job_and_the_one_reply_tells_how_it_ended(new_world, options):
    world = new_world(**options)
    world.repo.workflow("CI", "ci.yml", JOBS)
    pull = world.open(failed=["unix-cpu"])

    reply = world.say(pull, AUTHOR, "@bot run ci [unix-cpu]")
    assert reply.body.startswith(f"**CI triggered** on `{pull.head[:7]}` for @author: [unix-cpu]")
    assert rows(reply)["unix-cpu"].startswith("⏳ started at")
    assert rerun_jobs(pull.run("CI")) == ["unix-cpu"]

    job = pull.job("unix-cpu")
    job.finish(seconds=7500)
    world.settle()
    assert rows(reply) == {"unix-cpu": "✅ passed after 2 hr 5 min (attempt 2)"}
    assert f"/job/{job.id})" in reply.body
    assert reply.edits == 1


def test_an_app_serves_many_installations_and_renews_a_revoked_token(new_world):
    world = new_world(app=True)
    for name in ("acme/widget", "globex/gadget"):
        world.repo = world.gh.repo(name)
        world.repo.workflow("CI", "ci.yml", JOBS)
        pull = world.open(failed=["lint"])
        world.clock.now += 60
        world.gh.expire_tokens()
        assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body


def test_polling_finds_the_end_when_no_webhook_comes(world):
    pull = world.open(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci [lint]")
    world.lose_webhooks()
    pull.finish(failed=["lint"])
    world.wait(31)
    assert rows(reply)["lint"].startswith("❌ failed after 1 min (attempt 2)")


@pytest.mark.parametrize(
    ("command", "started", "call"),
    [
        ("run ci [all]", JOBS, "runs/N/rerun"),
        slow("test this please", JOBS, "runs/N/rerun"),
        slow("run ci [CI]", JOBS, "runs/N/rerun"),
        ("run ci", ["unix-cpu", "unix-gpu"], "runs/N/rerun-failed-jobs"),
        slow("run ci [`unix-*`]", ["unix-cpu", "unix-gpu"], "runs/N/rerun-failed-jobs"),
        ("run ci [unix-gpu]", ["unix-gpu"], "jobs/N/rerun"),
        ("run ci [lint]", ["lint"], "jobs/N/rerun"),
    ],
)
def test_exactly_what_was_asked_starts_with_one_call(world, command, started, call):
    pull = world.open(failed=["unix-cpu", "unix-gpu"])
    reply = world.say(pull, AUTHOR, f"@bot {command}")
    assert rerun_jobs(pull.run("CI")) == list(rows(reply)) == started
    assert world.writes("actions") == [f"POST actions/{call}"]


def test_jobs_that_no_single_call_covers_go_one_after_another(world):
    pull = world.open(failed=["windows-gpu"])
    reply = world.say(pull, AUTHOR, "@bot run ci [lint, unix-cpu]")
    assert "one after another" in rows(reply)["unix-cpu"]
    assert "[lint]" in reply.body
    for _ in range(2):
        pull.finish()
        world.settle()
    assert rerun_jobs(pull.run("CI")) == ["lint", "unix-cpu"]
    assert rows(reply) == {
        "lint": "✅ passed after 1 min (attempt 2)",
        "unix-cpu": "✅ passed after 1 min (attempt 2)",  # the job's second attempt, which is the run's third
    }
    status = rows(world.say(pull, AUTHOR, "@bot status"))
    assert (status["lint"], status["unix-gpu"]) == ("✅ passed after 1 min (attempt 2)", "✅ passed after 1 min")


def test_a_dependent_that_was_also_asked_for_runs_once(world):
    world.repo.workflow("CI", "ci.yml", ["build", "test", "lint"], needs={"test": ["build"]})
    pull = world.open(failed=[])
    reply = world.say(pull, AUTHOR, "@bot run ci [test, build]")
    pull.job("build").finish()
    world.settle()
    pull.finish()
    world.wait(60)
    assert rerun_jobs(pull.run("CI")) == ["build", "test"]
    assert all(state.startswith("✅ passed") for state in rows(reply).values())


def test_a_request_is_held_until_the_run_ends(world):
    pull = world.open()
    pull.job("lint").finish("failure")
    reply = world.say(pull, AUTHOR, "@bot run ci [lint]")
    assert rows(reply) == {"lint": '⏸ held until the workflow "CI" ends'}
    assert "triggered" not in reply.body
    assert world.writes("actions") == []
    pull.finish()
    world.settle()
    assert "CI triggered" in reply.body
    assert rerun_jobs(pull.run("CI")) == ["lint"]


@pytest.mark.parametrize(("change", "words"), [("push", "the head moved"), ("close", "was closed")])
def test_a_held_request_is_dropped_in_words(world, change, words):
    pull = world.open()
    run = pull.run("CI")
    run.job("lint").finish("failure")
    reply = world.say(pull, AUTHOR, "@bot run ci [lint]")
    getattr(pull, change)()
    run.finish()
    world.wait(60)
    assert words in rows(reply)["lint"]
    assert world.writes("actions") == []


def test_a_running_job_is_linked_and_left_alone(world):
    pull = world.open()
    reply = world.say(pull, AUTHOR, "@bot run ci [lint]")
    assert rows(reply) == {"lint": "⏳ already running"}
    assert f"/job/{pull.job('lint').id})" in reply.body
    pull.finish()
    world.wait(60)
    assert rows(reply) == {"lint": "✅ passed after 1 min"}
    assert "triggered" not in reply.body
    assert world.writes("actions") == []


def test_two_people_asking_at_once_start_one_build(world):
    pull = world.open(failed=["lint"])
    asked = [world.write(pull, login, "@bot run ci [lint]") for login in (AUTHOR, MAINTAINER)]
    world.settle()
    pull.finish()
    world.settle()
    assert rerun_jobs(pull.run("CI")) == ["lint"]
    assert [rows(reply_to(comment))["lint"][0] for comment in asked] == ["✅", "✅"]


def test_a_repeated_delivery_is_one_command(world):
    pull = world.open(failed=["lint"])
    comment = world.write(pull, AUTHOR, "@bot run ci [lint]")
    delivery = world.gh.outbox[0]
    world.settle()
    pull.finish()
    world.settle()
    delivery.guid = "another-hook"
    assert world.gh.send(delivery) == 200
    world.settle()
    assert rerun_jobs(pull.run("CI")) == ["lint"]
    assert reply_to(comment)


@pytest.mark.slow
def test_matrices_past_the_first_page(world):
    legs = [f"test (ubuntu, {n})" for n in range(130)]
    world.repo.workflow("Tests", "tests.yml", legs)
    pull = world.open(failed=[legs[-1]])
    assert list(rows(world.say(pull, AUTHOR, "@bot run ci [test (ubuntu, 129)]"))) == [legs[-1]]
    pull.finish()
    assert list(rows(world.say(pull, AUTHOR, "@bot run ci [test]"))) == legs
    assert rerun_jobs(pull.run("CI")) == []


def test_every_name_gets_an_answer(world):
    pull = world.open(failed=["unix-cpu"])
    pull.set_status("codecov/patch", "failure")
    answers = rows(world.say(pull, AUTHOR, "@bot run ci [unix-cpu, window-gpu, codecov]"))
    assert answers["unix-cpu"].startswith("⏳")
    assert answers["window-gpu"] == "❓ no such job; did you mean `windows-gpu`?"
    assert "another service" in answers["codecov"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("@bot run ci", "Nothing has failed"),
        ("@bot run ci []", "`lint`, `unix-cpu`"),
        ("You can use @bot run ci [lint] for that", "must begin a line"),
        ("@bot help", "Who may start and stop CI"),
    ],
)
def test_answers_that_start_nothing(world, body, words):
    assert words in world.say(world.open(failed=[]), AUTHOR, body).body
    assert world.writes("actions") == []


@pytest.mark.parametrize(
    ("login", "body"),
    [
        (AUTHOR, "> @bot run ci [all]\n\ndoes this work?"),
        (AUTHOR, "@bot is great"),
        (AUTHOR, "@bot-staging run ci [lint]"),
        ("helper[bot]", "@bot run ci [all]"),
        ("bot", "@bot run ci [all]"),
    ],
)
def test_silence(world, login, body):
    pull = world.open(failed=["lint"])
    before = world.writes()
    assert world.say(pull, login, body) is None
    assert world.writes() == before


def test_an_edit_starts_nothing(world):
    pull = world.open(failed=["lint"])
    comment = world.write(pull, AUTHOR, "Hmm")
    world.clock.now += 5
    pull.edit_comment(comment, "@bot run ci")
    world.wait(300)
    assert world.writes("actions") == []


def test_commands_count_in_reviews_and_review_comments(world):
    pull = world.open(failed=[])
    for write in (lambda body: pull.review(MAINTAINER, "commented", body), lambda b: pull.review_comment(AUTHOR, b)):
        world.clock.now += 2
        write("@bot run ci [lint]")
        world.settle()
        assert "CI triggered" in bot_comments(pull)[-1].body
        pull.finish()
    assert rerun_jobs(pull.run("CI")) == ["lint", "lint"]


def test_a_closed_pull_request_a_plain_issue_and_a_deleted_fork_say_why_not(world):
    closed, forkless = world.open(failed=["lint"]), world.open(failed=["lint"], author="leaver")
    closed.close()
    forkless.delete_fork()
    assert "is closed" in world.say(closed, AUTHOR, "@bot run ci").body
    assert "only on pull requests" in world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot run ci").body
    assert "was deleted" in world.say(forkless, MAINTAINER, "@bot run ci").body
    assert world.writes("actions") == []


def test_githubs_refusal_is_passed_on(world):
    pull = world.open(failed=["lint"])
    world.gh.fail("POST", "rerun", 403, message="A reason that is new to us")
    reply = world.say(pull, AUTHOR, "@bot run ci")
    assert "A reason that is new to us" in rows(reply)["lint"]
    assert "triggered" not in reply.body


def test_a_run_whose_jobs_were_all_skipped_is_not_the_latest(world):
    world.repo.workflow("Docs", "docs.yml", ["docs"], on=["pull_request", "labeled"], label="docs")
    pull = world.open(failed=["docs"])
    first = pull.run("Docs")
    pull.add_label(MAINTAINER, "bug")
    world.say(pull, AUTHOR, "@bot run ci")
    assert rerun_jobs(first) == ["docs"]


def test_the_longest_comment_and_a_hostile_job_name(world):
    name = "@everyone | ![x](http://a/b)"
    world.repo.workflow("CI", "ci.yml", [name])
    pull = world.open(failed=[name])
    reply = world.say(pull, AUTHOR, "@bot run ci\n\n".ljust(65_536, "x"))
    assert "| `@everyone \\| ![x](http://a/b)` |" in reply.body
    assert rerun_jobs(pull.run("CI")) == [name]
