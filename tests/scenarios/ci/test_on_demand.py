"""Label and dispatch jobs, and the approval that an outsider's code needs for them."""

import itertools

import pytest

from bot.sandbox.github.actions import Run, Trigger
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, reply_to, rows

CONFIG = """
jobs:
  gpu: {label: ci/gpu, workflow: gpu.yml}
  benchmark: {dispatch: benchmark.yml, inputs: {size: large}, paths: ["src/**"]}
"""


def set_up(world, more="", run_name="Benchmark {runci_id}"):
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=["labeled"], label="ci/gpu")
    inputs = ["runci_pr", "runci_sha", "runci_id", "size"]
    world.repo.workflow("Bench", "benchmark.yml", ["measure"], ["workflow_dispatch"], inputs=inputs, run_name=run_name)
    world.configure(CONFIG + more)
    return world


@pytest.fixture
def world(new_world):
    return set_up(new_world())


def started(world, name):
    return [run for run in world.repo.runs if run.name == name and run.conclusion not in ("skipped", "action_required")]


def test_a_label_job_is_started_followed_and_started_again(world):
    pull = world.open(failed=[])
    for attempt, (failed, state) in enumerate([(["cuda"], "❌ failed"), ([], "✅ passed")], 1):
        reply = world.say(pull, MAINTAINER, "@bot run ci [gpu]")
        pull.add_label(MAINTAINER, f"unrelated-{attempt}")
        assert len(started(world, "GPU")) == attempt
        pull.finish(failed)
        world.wait(31)
        assert rows(reply)["gpu"].startswith(state)
    assert "(attempt 2)" in reply.body
    assert world.writes("labels") == ["POST issues/N/labels", "DELETE issues/N/labels/ci%2Fgpu", "POST issues/N/labels"]


@pytest.mark.slow
def test_a_label_that_starts_no_run_is_reported(world):
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=[])
    reply = world.say(world.open(failed=[]), MAINTAINER, "@bot run ci [gpu]")
    world.wait(700)
    assert "the label started no run" in reply.body


@pytest.mark.parametrize("enterprise", [False, True], ids=["with a run id", "without"])
def test_each_dispatch_finds_its_own_run_and_mirrors_it(new_world, enterprise):
    world = set_up(new_world(enterprise=enterprise))
    pulls = [world.open(failed=[], author=author) for author in ("ann", "bob")]
    asked = [world.write(pull, MAINTAINER, "@bot run ci [benchmark]") for pull in pulls]
    world.settle()
    runs = {run.inputs["runci_sha"]: run for run in started(world, "Bench")}
    assert [runs[pull.head].inputs["runci_pr"] for pull in pulls] == ["1", "2"]
    assert runs[pulls[0].head].inputs["size"] == "large"
    assert pulls[0].statuses["runci/job/benchmark"].state == "pending"
    runs[pulls[0].head].finish()
    runs[pulls[1].head].finish(failed=["measure"])
    world.wait(31)
    assert [rows(reply_to(comment))["benchmark"][0] for comment in asked] == ["✅", "❌"]
    assert [pull.statuses["runci/job/benchmark"].state for pull in pulls] == ["success", "failure"]
    assert list(rows(world.say(pulls[1], "bob", "@bot run ci"))) == ["benchmark / measure"]
    assert [runs[pull.head].attempt for pull in pulls] == [1, 2]


@pytest.mark.slow
def test_a_dispatch_whose_run_cannot_be_found_does_not_stay_pending(new_world):
    world = set_up(new_world(enterprise=True), run_name=None)
    pulls = [world.open(failed=[]) for _ in range(2)]
    comments = [world.write(pull, MAINTAINER, "@bot run ci [benchmark]") for pull in pulls]
    world.wait(700)
    for pull, comment in zip(pulls, comments, strict=True):
        assert "`run-name`" in reply_to(comment).body
        assert pull.statuses["runci/job/benchmark"].state == "error"


@pytest.mark.parametrize(
    ("enterprise", "when"), [(False, "after"), (True, "before"), slow(False, "before"), slow(True, "after")]
)
def test_a_dispatch_with_no_id_in_its_name_runs_once_though_its_answer_is_lost(new_world, enterprise, when):
    world = set_up(new_world(enterprise=enterprise), run_name=None)
    other, pull = world.open(failed=[]), world.open(failed=[])
    world.say(other, MAINTAINER, "@bot run ci [benchmark]")
    world.wait(8)
    world.gh.fail("POST", "dispatches", when=when)
    reply = world.say(pull, MAINTAINER, "@bot run ci [benchmark]")
    world.wait(60)
    others, own = started(world, "Bench")
    others.finish(["measure"])
    own.finish()
    world.wait(31)
    assert own.inputs["runci_pr"] == str(pull.number) and rows(reply)["benchmark"].startswith("✅ passed")


def test_a_workflow_that_names_its_runs_takes_no_other_run_of_the_same_account(world):
    pull = world.open(failed=[])
    world.gh.fail("POST", "dispatches")
    reply = world.say(pull, MAINTAINER, "@bot run ci [benchmark]")
    by_hand = Trigger("workflow_dispatch", "bot", world.repo, "main", world.repo.branches["main"], "Bench")
    Run(world.repo, world.repo.workflows["benchmark.yml"], by_hand).finish()
    world.wait(60)
    assert len(started(world, "Bench")) == 2 and rows(reply)["benchmark"].startswith("⏳")


def test_a_refused_dispatch_is_no_rival_for_the_next_ones_run(new_world):
    world = set_up(new_world(enterprise=True), run_name="Bench 123456789012345")
    pull = world.open(failed=[])
    world.gh.fail("POST", "dispatches", 422)
    world.say(pull, MAINTAINER, "@bot run ci [benchmark]")
    reply = world.say(pull, MAINTAINER, "@bot run ci [benchmark]")
    started(world, "Bench")[0].finish()
    world.wait(31)
    assert rows(reply)["benchmark"].startswith("✅")


@pytest.mark.slow
@pytest.mark.parametrize("second", ["before", "after"])
def test_dispatches_that_cannot_be_told_apart_are_not_sent_again(new_world, second):
    world = set_up(new_world(), run_name=None)
    pulls = [world.open(failed=[]) for _ in range(2)]
    replies = []
    for pull, when in zip(pulls, ("after", second), strict=True):
        world.gh.fail("POST", "dispatches", when=when)
        replies.append(pull.comment(MAINTAINER, "@bot run ci [benchmark]"))
        world.clock.now += 0.5
        world.settle()
    world.wait(600)
    assert len(world.writes("dispatches")) == 2
    assert all("I didn't send it again" in reply_to(comment).body for comment in replies)


def test_paths_decide_what_all_includes_and_a_name_overrides_them(world):
    pull = world.open(failed=[], files=["README.md"])
    reply = world.say(pull, MAINTAINER, "@bot run ci [all]")
    assert list(rows(reply)) == ["lint", "gpu"]
    assert "none of their paths: `benchmark`" in reply.body
    world.say(pull, MAINTAINER, "@bot run ci [benchmark]")
    assert len(started(world, "Bench")) == 1


def test_an_outsiders_request_waits_for_the_line_that_the_reply_gives(world):
    pull = world.open(failed=[])
    reply = world.say(pull, AUTHOR, "@bot run ci [gpu, benchmark]")
    line = f"@bot ok to test {pull.head}"
    assert line in reply.body
    assert "approved nothing" in world.say(pull, AUTHOR, line).body
    assert started(world, "GPU") == started(world, "Bench") == []
    assert "This releases `gpu`, `benchmark`" in world.say(pull, MAINTAINER, line).body
    assert len(started(world, "GPU")) == len(started(world, "Bench")) == 1
    assert "CI triggered" in reply.body
    assert line not in reply.body


def test_a_maintainers_command_approves_only_what_it_names(world):
    pull = world.open(failed=[])
    reply = world.say(pull, AUTHOR, "@bot run ci [gpu, benchmark]")
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    assert (len(started(world, "GPU")), len(started(world, "Bench"))) == (1, 0)
    assert "maintainer approves" in rows(reply)["benchmark"]


def test_approval_releases_the_runs_that_github_holds(world):
    pull = world.open(needs_approval=True)
    pull.add_label(MAINTAINER, "bug")
    assert "Awaiting a maintainer's approval: `CI`" in world.say(pull, AUTHOR, "@bot run ci").body
    reply = world.say(pull, MAINTAINER, "@bot ok to test")
    pull.finish()
    world.wait(31)
    assert rows(reply)["CI"].startswith("✅ passed")
    assert started(world, "GPU") == []
    world.say(pull, AUTHOR, "@bot run ci [gpu]")
    world.wait(31)
    assert len(started(world, "GPU")) == 1


def test_a_push_ends_the_approval_and_takes_off_the_labels(world):
    pull = world.open(failed=[])
    first = pull.head
    world.say(pull, MAINTAINER, "@bot ok to test\n@bot run ci [gpu, benchmark]")
    world.wait(31)
    world.push(pull)
    assert pull.labels == []
    assert [run.conclusion for run in started(world, "GPU") + started(world, "Bench")] == ["cancelled"] * 2
    world.clock.now += 2
    pull.push(sha=first)
    assert "maintainer approves" in rows(world.say(pull, AUTHOR, "@bot run ci [benchmark]"))["benchmark"]


def test_going_away_and_back_between_two_visits_ends_the_approval(world):
    pull = world.open(failed=[])
    first = pull.head
    world.say(pull, MAINTAINER, "@bot ok to test")
    world.clock.now += 2
    pull.push()
    world.push(pull, sha=first)
    assert "maintainer approves" in rows(world.say(pull, AUTHOR, "@bot run ci [gpu]"))["gpu"]


def test_a_sha_that_is_not_the_head_is_refused(world):
    pull = world.open(failed=[])
    old = pull.head
    world.push(pull)
    assert "is not the head" in world.say(pull, MAINTAINER, f"@bot ok to test {old}").body


ORDERS = {"in order": list, "reversed": lambda hooks: hooks[::-1], "push lost": lambda hooks: hooks[:1]}
APPROVALS = ["ok to test", "ok to test {prefix}", "run ci [gpu, benchmark]"]
# A race is a command, the order of the webhooks, the seconds from the comment to the push, and whether it is a fork's.
RACES = list(itertools.product(APPROVALS, ORDERS, [0, 3], [True, False]))
QUICK_RACES = [
    ("ok to test", "in order", 0, True),
    ("ok to test", "push lost", 3, True),
    ("ok to test {prefix}", "reversed", 3, True),
    ("run ci [gpu, benchmark]", "in order", 3, False),
    ("run ci [gpu, benchmark]", "reversed", 3, True),
    ("run ci [gpu, benchmark]", "push lost", 0, True),
]


@pytest.mark.parametrize(
    ("command", "order", "delay", "fork"), [race if race in QUICK_RACES else slow(*race) for race in RACES]
)
def test_a_push_between_a_comment_and_its_handling_starts_nothing(world, command, order, delay, fork):
    pull = world.open(failed=[], fork=fork)
    comment = world.write(pull, MAINTAINER, "@bot " + command.format(prefix=pull.head[:7]))
    world.clock.now += delay
    pull.push(sha=pull.head[:7] + "f" * 33)  # another commit with the same short SHA
    world.gh.outbox[:] = ORDERS[order](world.gh.outbox)
    world.settle()
    world.say(pull, AUTHOR, "@bot run ci [gpu]")
    world.wait(60)
    assert started(world, "GPU") == started(world, "Bench") == []
    assert "triggered" not in reply_to(comment).body
    assert "Approved" not in reply_to(comment).body


def test_a_head_that_the_bot_never_saw_arrive_needs_the_full_sha(world):
    pull = world.repo.open_pull(AUTHOR)
    world.gh.outbox.clear()
    assert "I need the full SHA" in world.say(pull, MAINTAINER, "@bot ok to test").body
    world.say(pull, MAINTAINER, f"@bot ok to test {pull.head}\n@bot run ci [gpu]")
    assert len(started(world, "GPU")) == 1


def test_a_dispatch_of_a_forks_code_needs_approval_whatever_the_file_says(new_world):
    world = set_up(new_world(), "allow: {author: run}")
    answers = rows(world.say(world.open(failed=[]), AUTHOR, "@bot run ci [gpu, benchmark]"))
    assert (len(started(world, "GPU")), len(started(world, "Bench"))) == (1, 0)
    assert "maintainer approves" in answers["benchmark"]


@pytest.mark.slow
@pytest.mark.parametrize("second", ["run ci [gpu]", "cancel"])
def test_rows_that_joined_a_label_with_no_run_end_too(world, second):
    workflow = world.repo.workflows["gpu.yml"]
    pull, workflow.on = world.open(failed=[]), set()
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    reply = world.say(pull, MAINTAINER, f"@bot {second}")
    world.wait(700)
    assert "the label started no run" in reply.body
    workflow.on = {"labeled"}
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    assert len(started(world, "GPU")) == 1


def test_an_outsider_starts_nothing_on_the_repositorys_own_branch(new_world):
    world = set_up(new_world(), "allow: {author: run}")
    reply = world.say(world.open(fork=False), AUTHOR, "@bot run ci [gpu, benchmark]")
    assert all("refused" in state for state in rows(reply).values())
    assert started(world, "GPU") == started(world, "Bench") == []


def test_a_held_request_outlasts_a_mistake_in_the_file(world):
    pull = world.open(failed=[])
    reply = world.say(pull, AUTHOR, "@bot run ci [gpu]")
    world.configure(CONFIG + "oops: 1")
    world.wait(60)
    assert "is mended" in rows(reply)["gpu"]
    world.configure(CONFIG)
    world.say(pull, MAINTAINER, "@bot ok to test")
    assert "CI triggered" in reply.body


@pytest.mark.slow
def test_repeating_a_held_request_counts_against_the_authors_replies(world):
    pull = world.open(failed=[])
    asked = [world.write(pull, AUTHOR, "@bot run ci [gpu]") for _ in range(25)]
    world.settle()
    assert sum(reply_to(comment) is not None for comment in asked) == 21


def test_a_dispatched_run_that_is_rerun_on_the_web_is_read_again(world):
    pull = world.open(failed=[])
    world.say(pull, MAINTAINER, "@bot run ci [benchmark]")
    [run] = started(world, "Bench")
    run.finish(failed=["measure"])
    world.wait(31)
    run.rerun()
    assert rows(world.say(pull, AUTHOR, "@bot status"))["benchmark"].startswith("⏳")
    run.finish()
    world.wait(31)
    assert pull.statuses["runci/job/benchmark"].state == "success"


@pytest.mark.slow
@pytest.mark.parametrize("held", ["benchmark", "lint"])
def test_a_push_whose_webhook_is_lost_takes_off_the_label_while_a_task_is_held(world, held):
    pull = world.open()
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    pull.run("GPU").finish()
    pull.run("CI").cancel(by=MAINTAINER)
    world.wait(400)
    reply = world.say(pull, AUTHOR, f"@bot run ci [{held}]")
    world.lose_webhooks()
    world.push(pull, contents={".github/runci.yml": "oops: 1"})
    world.wait(31)
    assert "the head moved" in rows(reply)[held]
    assert pull.labels == []
    assert "has mistakes" in pull.comments[-1].body


def test_a_label_comes_off_once_a_broken_file_is_mended(world):
    pull = world.open(failed=[])
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    world.configure(CONFIG + "oops: 1")
    world.push(pull)
    world.configure(CONFIG)
    world.wait(60)
    assert pull.labels == []


def cancelled_on_the_web(world, job, approval):
    world.configure(CONFIG.replace("jobs:", "jobs:\n  edge: {jenkins: edge}"))
    pull = world.open(failed=[])
    edge = world.jenkins.project("edge", world.repo).discover(pull)
    if approval == "by hand":
        pull.add_label(MAINTAINER, "ci/gpu")
    else:
        world.say(pull, MAINTAINER, f"@bot {approval}\n@bot run ci [{job}]")
    world.wait(10)
    if job == "edge":
        edge.start().abort(MAINTAINER)
    else:
        started(world, {"gpu": "GPU", "benchmark": "Bench", "lint": "CI"}[job])[-1].cancel(by=MAINTAINER)
    world.wait(31)
    return pull


@pytest.mark.parametrize(
    ("job", "approval"),
    [
        ("gpu", "by hand"),
        slow("gpu", "help"),
        slow("gpu", "ok to test"),
        slow("benchmark", "help"),
        ("benchmark", "ok to test"),
        ("lint", "help"),
        slow("lint", "ok to test"),
        slow("edge", "help"),
        ("edge", "ok to test"),
    ],
)
def test_what_a_maintainer_cancels_on_the_web_takes_a_maintainer_to_start_again(world, job, approval):
    pull = cancelled_on_the_web(world, job, approval)
    reply = world.say(pull, AUTHOR, f"@bot run ci [{job}]")
    assert "maintainer approves" in rows(reply)[job]
    world.say(pull, MAINTAINER, "@bot ok to test")
    assert "CI triggered" in reply.body


def test_a_cancel_on_the_web_is_seen_behind_a_job_that_ran_out_of_time(world):
    world.repo.workflow("CI", "ci.yml", ["slow", "stopped", "slower"])
    pull = world.open()
    for name in ("slow", "slower"):
        pull.job(name).finish("cancelled")
    pull.run("CI").cancel(by=MAINTAINER)
    assert "maintainer approves" in rows(world.say(pull, AUTHOR, "@bot run ci [stopped]"))["stopped"]


def test_a_maintainer_may_cancel_the_run_that_their_own_command_waits_for(world):
    world.repo.workflow("CI", "ci.yml", ["lint", "slow"])
    pull = world.open()
    pull.job("lint").finish("failure")
    reply = world.say(pull, MAINTAINER, "@bot run ci [lint]")
    world.wait(10)
    pull.run("CI").cancel(by=MAINTAINER)
    world.wait(31)
    assert "CI triggered" in reply.body
