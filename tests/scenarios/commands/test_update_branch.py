"""`update branch`, from the comment to the runs of its merge."""

import pytest

from bot.sandbox.github.apps import Grant
from bot.sandbox.server import DROPPED
from bot.services.github.app.permissions import PERMISSIONS
from bot.store.records import audit_trail
from tests.world import AUTHOR, MAINTAINER, reply_to, rows

UPDATE, CARRIED = "@bot update branch", "The approval carries over"
DELIVERIES = {
    "lost": lambda hooks: [hook for hook in hooks if hook.event == "issue_comment"],
    "reversed": lambda hooks: hooks[::-1],
    "twice": lambda hooks: hooks * 2,
}


def behind(world, config="", approved=True):
    """Return an outsider's pull request, whose runs GitHub holds at each push, and whose base has moved on."""
    world.repo.workflow("CI", "ci.yml", ["unit"])
    inputs = ["runci_pr", "runci_sha", "runci_id"]
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
    world.configure(config)
    pull = world.open(needs_approval=True)
    if approved:
        world.say(pull, MAINTAINER, "@bot ok to test")
    world.repo.push()
    return pull


def is_held(pull):
    return pull.run("CI").conclusion == "action_required"


def outcome(world):
    return next(entry.outcome for entry in audit_trail.recent(world.redis, 9) if entry.command == "update branch")


def test_two_people_ask_and_one_approved_merge_is_built(world):
    pull = behind(world)
    old = pull.head
    first, second = (world.write(pull, login, UPDATE) for login in (AUTHOR, MAINTAINER))
    world.settle()
    assert f"Merged `main` into `{old[:7]}`. The head is now `{pull.head[:7]}`. {CARRIED}" in reply_to(first).body
    assert "already up to date" in reply_to(second).body
    assert [call.body for call in world.gh.calls if call.method == "PUT"] == [{"expected_head_sha": old}]
    assert not is_held(pull) and outcome(world) == "nothing done"
    assert [entry.outcome for entry in audit_trail.recent(world.redis, 9)].count("updated") == 1
    world.push(pull)
    assert is_held(pull)


@pytest.mark.slow
@pytest.mark.parametrize("app", [False, True])
@pytest.mark.parametrize("delivery", DELIVERIES)
def test_unruly_webhooks(new_world, delivery, app):
    world = new_world(app=app)
    pull = behind(world, "jobs: {gpu: {dispatch: gpu.yml}}")
    world.shuffle = DELIVERIES[delivery]
    reply = world.say(pull, AUTHOR, UPDATE)
    world.wait(60)
    assert CARRIED in reply.body and not is_held(pull)
    assert "⏳" in rows(world.say(pull, AUTHOR, "@bot run ci [gpu]"))["gpu"]


@pytest.mark.slow
def test_a_webhook_that_comes_after_the_merge_was_found_keeps_the_approval(world):
    pull, late = behind(world, "jobs: {gpu: {dispatch: gpu.yml}}"), []
    world.shuffle = lambda hooks: late.extend(hooks) or DELIVERIES["lost"](hooks)
    world.say(pull, AUTHOR, UPDATE)
    world.wait(60)
    world.shuffle, world.gh.outbox[:] = list, late
    assert "⏳" in rows(world.say(pull, AUTHOR, "@bot run ci [gpu]"))["gpu"]


@pytest.mark.slow
def test_a_webhook_that_comes_before_the_api_shows_the_merge_keeps_the_approval(world):
    pull = behind(world)
    pull.slow_update, old = True, pull.head
    reply = world.say(pull, AUTHOR, UPDATE)
    pull.finish_update()
    merge, pull.head = pull.head, old
    world.settle()
    pull.head = merge
    world.wait(30)
    assert CARRIED in reply.body and not is_held(pull)


@pytest.mark.slow
def test_runs_that_appear_after_the_merge_was_checked_are_released(world):
    pull = behind(world)
    workflows, world.repo.workflows = world.repo.workflows, {}
    assert CARRIED in world.say(pull, AUTHOR, UPDATE).body
    world.wait(20)
    world.repo.workflows = workflows
    pull.announce("reopened", AUTHOR)
    world.shuffle = lambda hooks: [hook for hook in hooks if hook.event == "workflow_run"]
    world.wait(10)
    assert not is_held(pull)


@pytest.mark.slow
def test_a_merge_whose_diff_is_too_large_for_github(world):
    pull = behind(world)
    world.gh.fail("GET", r"/commits/\w+$", times=None)
    assert CARRIED in world.say(pull, AUTHOR, UPDATE).body


@pytest.mark.slow
def test_a_maintainers_update_approves_nothing(world):
    pull = behind(world, approved=False)
    body = world.say(pull, MAINTAINER, UPDATE).body
    assert "Merged" in body and "approval" not in body and is_held(pull)


@pytest.mark.slow
@pytest.mark.parametrize("shuffle", [list, DELIVERIES["lost"]], ids=["heard", "lost"])
def test_an_author_races_in_a_merge_that_looks_like_ours(world, shuffle):
    pull = behind(world)
    pull.slow_update, world.shuffle = True, shuffle
    reply = world.say(pull, AUTHOR, UPDATE)
    pull.push(sha=world.repo.merge_commit(pull.head, world.repo.branches["main"], "bot", "web-flow"))
    pull.finish_update()
    world.wait(180)
    assert "not my merge" in reply.body and is_held(pull)


@pytest.mark.slow
def test_another_base_that_is_merged_in_unseen(world):
    pull = behind(world)
    pull.slow_update = True
    reply = world.say(pull, AUTHOR, UPDATE)
    world.repo.push("other")
    pull.retarget("other")
    pull.finish_update()
    pull.retarget("main")
    world.wait(30)
    assert "doesn't carry over" in reply.body and is_held(pull)


@pytest.mark.slow
@pytest.mark.parametrize("signer", [None, "bot"])
def test_a_merge_that_github_did_not_sign(world, signer):
    pull = behind(world)
    pull.slow_update = True
    reply = world.say(pull, AUTHOR, UPDATE)
    pull.finish_update()
    world.repo.commits[pull.head].signer = signer
    world.wait(30)
    assert "didn't sign it" in reply.body and f"ok to test {pull.head}" in reply.body and is_held(pull)


@pytest.mark.slow
@pytest.mark.parametrize("on_page", [False, True])
def test_a_maintainers_cancel_outlasts_the_update(world, on_page):
    pull = behind(world)
    world.clock.now += 5
    if on_page:
        pull.run("CI").cancel(MAINTAINER)
    else:
        world.say(pull, MAINTAINER, "@bot cancel")
    assert CARRIED in world.say(pull, AUTHOR, UPDATE).body
    world.wait(60)
    assert is_held(pull)
    world.say(pull, MAINTAINER, "@bot ok to test")
    assert not is_held(pull)


@pytest.mark.slow
@pytest.mark.parametrize("on_page", [False, True])
def test_a_maintainers_cancel_while_github_merges(world, on_page):
    pull = behind(world)
    pull.slow_update = True
    reply = world.say(pull, AUTHOR, UPDATE)
    world.clock.now += 2
    if on_page:
        pull.run("CI").cancel(MAINTAINER)
    else:
        world.write(pull, MAINTAINER, "@bot cancel")  # which the bot reads only after the merge
    pull.finish_update()
    world.wait(60)
    assert CARRIED in reply.body and is_held(pull)
    assert "held until a maintainer approves" in world.say(pull, AUTHOR, "@bot run ci [CI]").body


@pytest.mark.slow
def test_an_author_pays_for_the_on_push_jobs_of_each_update(world):
    pull = behind(world, "jobs: {gpu: {dispatch: gpu.yml, on_push: true}}\nretries: {per_commit: 1}")
    for builds in 2, 2:
        for run in world.repo.runs:
            run.finish()
        world.wait(60)
        world.repo.push()
        assert CARRIED in world.say(pull, AUTHOR, UPDATE).body
        world.wait(30)
        assert sum(run.name == "GPU" for run in world.repo.runs) == builds


@pytest.mark.slow
def test_a_push_between_the_comment_and_the_call(world):
    pull = behind(world)

    def push_first(method, path, when):
        if (method, when) == ("PUT", "before"):
            pull.push()

    world.gh.intercept = push_first
    assert "it has just changed" in world.say(pull, MAINTAINER, UPDATE).body
    assert not world.repo.commits[pull.head].merged and is_held(pull)


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_lost_answer(world, when):
    pull = behind(world)
    pull.slow_update, old = True, pull.head
    world.gh.fail("PUT", "update-branch", DROPPED, when)
    reply = world.say(pull, AUTHOR, UPDATE)
    world.wait(30)
    assert "Merged" not in reply.body
    pull.finish_update()
    world.wait(30)
    assert CARRIED in reply.body and world.repo.commits[pull.head].parent == old


@pytest.mark.slow
@pytest.mark.parametrize(("status", "said"), [(202, "has made no merge in 5 min"), (502, "failed 8 calls")])
def test_a_merge_that_never_comes_holds_up_no_other_effect(world, status, said):
    pull = behind(world, "summary: true")
    world.gh.fail("PUT", "update-branch", status, times=None)
    reply = world.say(pull, AUTHOR, UPDATE)
    world.say(pull, MAINTAINER, f"@bot quarantine [test_pool] #{world.repo.issue(AUTHOR).number}")
    assert "Out of quarantine" in world.say(pull, MAINTAINER, "@bot unquarantine [test_pool]").body
    assert "⏳" in reply.body and outcome(world) == "in progress"
    world.wait(400)
    assert said in reply.body and "git push" in reply.body
    assert len(world.writes("update-branch")) == (1 if status == 202 else 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("app", "contents", "files", "said"),
    [
        (True, "read", {}, "Contents: write"),
        (True, "write", {".github/workflows/new.yml": ""}, "changed workflow files"),
        (False, "write", {".github/workflows/new.yml": ""}, "changed workflow files"),
    ],
)
def test_what_github_refuses_gets_its_reason_and_the_git_commands(new_world, app, contents, files, said):
    world = new_world(app=app)
    world.gh.app.asks = Grant(PERMISSIONS | {"contents": contents})
    pull = behind(world)
    world.repo.push(contents=files)
    body = world.say(pull, AUTHOR, UPDATE).body
    assert said in body and f"git fetch {world.gh.origin}/acme/widget.git refs/heads/main\n" in body
    assert outcome(world) == "not updated"


@pytest.mark.slow
def test_updates_that_keep_failing_meet_the_cap_on_replies(world):
    pull = behind(world, approved=False)
    world.gh.fail("PUT", "update-branch", 422, times=None, message="merge conflict between base and head")
    replies = list(filter(None, [world.say(pull, AUTHOR, UPDATE) for _ in range(25)]))
    assert len(replies) == len(world.writes("update-branch")) == 21
    assert "conflicts with its base" in replies[0].body


@pytest.mark.slow
def test_read_only_mode_records_it_and_going_live_makes_nothing_of_it(new_world):
    world = new_world(read_only="*")
    pull = behind(world, approved=False)
    world.say(pull, AUTHOR, UPDATE)
    dry_runs = audit_trail.trail(world.redis, world.repo.id, audit_trail.DRY_RUNS)
    assert f"merge main into {pull.head[:7]}" in [entry.command for entry in dry_runs]
    assert outcome(world) == "read-only"
    world.restart(read_only=())
    world.wait(300)
    assert world.writes() == []
