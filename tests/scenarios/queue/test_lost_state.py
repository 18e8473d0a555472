"""Redis is wiped or restored; the App is suspended or installed again; the repository is renamed or archived."""

import pytest
from structlog.testing import capture_logs

from tests.world import AUTHOR, MAINTAINER, bot_comments, reply_to, rows, summary_of


def backup(world):
    return {key: world.redis.dump(key) for key in world.redis.keys("runci:*")}


def restore(world, saved):
    world.redis.flushall()
    for key, value in saved.items():
        world.redis.restore(key, 0, value)


@pytest.mark.parametrize("mended_by", ["the run's webhook", "catch-up"])
def test_a_summary_outlives_a_wipe(world, mended_by):
    world.configure("summary: true")
    pull = world.open()
    assert summary_of(world, pull)[0] == "pending"
    world.wait(30)
    world.redis.flushall()
    pull.finish()
    if mended_by == "catch-up":
        world.gh.outbox.clear()
        world.open(author="ann")  # the bot must hear of the repository somehow
        world.wait(130)
    assert summary_of(world, pull)[0] == "success"
    [comment] = bot_comments(pull)
    assert "✅ passed" in comment.body


@pytest.mark.slow
@pytest.mark.parametrize("notify", ["never", "always"])
def test_a_restored_backup_obeys_only_what_has_no_reply(world, notify):
    world.configure(f"notify: {notify}")
    pull = world.open(failed=["lint"])
    saved = backup(world)
    world.say(pull, MAINTAINER, "@bot run ci [lint]")
    pull.finish(["lint"])
    world.wait(40)
    restore(world, saved)
    world.lose_webhooks()
    unanswered = world.write(pull, MAINTAINER, "@bot status")
    world.wait(200)
    assert pull.run("CI").attempt == 2 and reply_to(unanswered) and len(bot_comments(pull)) == 3


def test_a_restored_backup_does_not_start_a_merges_jobs_again(world):
    world.configure("jobs: {deploy: {dispatch: deploy.yml, after_merge: start}}")
    inputs = ["runci_pr", "runci_sha", "runci_id"]
    world.repo.workflow("Deploy", "deploy.yml", ["d"], on=["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
    pull = world.open(failed=[])
    saved = backup(world)
    world.clock.now += 5
    pull.merge(MAINTAINER)
    world.wait(30)
    restore(world, saved)
    world.wait(300)
    assert len(world.writes("dispatches")) == 1


def test_a_webhook_that_is_delivered_again_after_a_wipe_is_not_obeyed(world):
    pull = world.open(failed=["lint"])
    world.write(pull, MAINTAINER, "@bot run ci [lint]")
    [delivery] = world.gh.outbox
    world.settle()
    pull.finish()
    world.wait(10)
    world.redis.flushall()
    world.gh.send(delivery)
    world.settle()
    assert pull.run("CI").attempt == 2


def test_a_new_command_needs_no_search_for_an_earlier_reply(world):
    pull = world.open(failed=["lint"])
    before = len(world.gh.calls)
    world.say(pull, AUTHOR, "@bot run ci")
    assert not [call for call in world.gh.calls[before:] if call.method == "GET" and call.path.endswith("comments")]


@pytest.fixture
def app(new_world):
    world = new_world(app=True)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    return world


@pytest.mark.parametrize("away", ["suspended", "uninstalled"])
def test_work_resumes_on_the_installation_event(app, away):
    pull = app.open(failed=["lint"])
    reply = app.say(pull, AUTHOR, "@bot run ci")
    app.gh.suspend("acme") if away == "suspended" else app.gh.uninstall("acme")
    pull.finish()
    unheard = app.write(pull, AUTHOR, "@bot status")
    app.wait(130)
    assert rows(reply)["lint"].startswith("⏳")
    app.gh.suspend("acme", False) if away == "suspended" else app.gh.install("acme")
    app.wait(2)
    assert rows(reply)["lint"].startswith("✅") and reply_to(unheard)


@pytest.mark.parametrize("heard", [True, False])
def test_a_renamed_repository_is_followed_by_its_id(world, heard):
    pull = world.open(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci")
    if not heard:
        world.lose_webhooks()
    world.repo.rename("gizmo")
    pull.finish()
    world.wait(40)
    assert rows(reply)["lint"].startswith("✅")
    assert sum(call.status == 307 for call in world.gh.calls) <= (not heard)


def test_another_repository_under_the_old_name_is_not_taken_for_it(world):
    pull = world.open(failed=["lint"])
    comment = world.write(pull, MAINTAINER, "@bot status")
    world.deliver()
    world.lose_webhooks()
    world.repo.rename("gizmo")
    namesake = world.gh.repo("acme/widget").open_pull("ann")
    world.wait(40)
    assert reply_to(comment) and not namesake.comments


def test_catch_up_takes_no_command_from_another_repository_under_the_old_name(world):
    pull = world.open(failed=["lint"])
    world.clock.now += 10 * 24 * 3600  # so that nothing polls the pull request, which would find the new name
    world.wait(130)
    world.lose_webhooks()
    world.repo.rename("gizmo")
    namesake = world.gh.repo("acme/widget").open_pull("ann")
    world.write(namesake, MAINTAINER, "@bot run ci")
    world.wait(300)
    assert pull.run("CI").attempt == 1 and len(pull.comments) == 1


@pytest.mark.parametrize("heard", [True, False])
def test_an_archived_repository_goes_quiet_and_says_so_once(world, heard):
    world.configure("summary: true")
    pull = world.open(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci")
    pull.finish()
    world.gh.outbox.clear()
    world.repo.archive()
    if not heard:
        world.gh.outbox.clear()
    with capture_logs() as logs:
        world.wait(3600)
    assert sum(call.status == 403 for call in world.gh.calls) == (not heard)
    assert [line["event"] for line in logs if line["log_level"] in ("warning", "error")] == [
        "the repository is archived, so I do nothing there"
    ]
    world.repo.archive(False)
    world.wait(2)
    assert rows(reply)["lint"].startswith("✅")


def with_a_dispatch(world, keys):
    inputs = ["runci_pr", "runci_sha", "runci_id"]
    world.repo.workflow("Bench", "bench.yml", ["b"], on=["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
    world.configure(f"summary: true\njobs: {{bench: {{dispatch: bench.yml, {keys}}}}}")
    return world.open(author=MAINTAINER, failed=[])


@pytest.mark.slow
@pytest.mark.parametrize(("failed", "verdict"), [([], "success"), (["b"], "failure")])
def test_after_a_wipe_the_summary_still_waits_for_a_dispatched_run(world, failed, verdict):
    pull = with_a_dispatch(world, "manual: true")
    world.say(pull, MAINTAINER, "@bot run ci [bench]")
    world.wait(40)
    world.redis.flushall()
    world.open(author="ann")
    world.wait(300)
    assert summary_of(world, pull)[0] == "pending"

    next(run for run in world.repo.runs if run.name == "Bench").finish(failed)
    world.wait(60)
    assert summary_of(world, pull)[0] == verdict


@pytest.mark.slow
def test_a_restore_does_not_start_a_push_job_again(world):
    pull = with_a_dispatch(world, "on_push: true")
    saved = backup(world)
    world.push(pull)
    world.wait(30)
    restore(world, saved)
    world.wait(300)
    assert len(world.writes("dispatches")) == 2


@pytest.mark.slow
def test_a_second_pull_request_from_a_commit_gains_no_dispatched_run(world):
    pull = with_a_dispatch(world, "on_push: true")
    world.wait(30)
    other = world.open()
    world.push(other, sha=pull.head)
    world.say(other, AUTHOR, "@bot cancel [bench]")
    world.wait(30)
    assert next(run for run in world.repo.runs if run.name == "Bench").cancel_requested_by is None
