"""Which commits `on_push` starts. `test_drivers.py` shows that it works on every driver."""

import pytest

from tests.marks import slow
from tests.systems import OUR_INPUTS, PlainJob
from tests.world import AUTHOR, MAINTAINER, bot_comments, summary_of


@pytest.fixture
def ci(world):
    system = PlainJob(world)
    system.configure(keys="on_push: true")
    return system


@pytest.mark.parametrize("fork", [slow(False), True])
def test_a_maintainers_own_commits_start_once_each(unruly, ci, fork, idle):
    pull = unruly.open(author=MAINTAINER, fork=fork)
    heads = [pull.head, unruly.push(pull)]
    ci.finish(pull)
    pull.close()
    pull.reopen()
    idle(unruly, 600)
    assert [item.values["COMMIT"] for item in ci.items(pull)] == heads
    assert ci.items(pull)[0].build is None and len(bot_comments(pull)) == 1


@pytest.mark.parametrize("who", ["outsider on our branch", "maintainer on another's fork", "bot"])
def test_other_code_waits_for_approval(world, ci, who, idle):
    ci.configure("allow: {users: ['dep[bot]']}", keys="on_push: true")
    pull = world.repo.open_pull("dep[bot]" if who == "bot" else AUTHOR, fork="fork" in who)
    if "fork" in who:
        pull.author = MAINTAINER
    idle(world, 600)
    assert ci.starts(pull) == 0
    world.say(pull, MAINTAINER, "@bot run ci [unit]")
    assert ci.starts(pull) == 1


def test_a_maintainers_label_approves_each_push(world, ci):
    ci.configure("allow: {label: ready}", keys="on_push: true")
    pull = world.open()
    pull.add_label(MAINTAINER, "ready")
    world.wait(5)
    world.push(pull)
    assert ci.starts(pull) == 2


def test_it_respects_paths(world, ci):
    ci.configure("summary: true", keys="on_push: true, paths: ['cuda/**']")
    pull = world.open(author=MAINTAINER, failed=[])
    assert ci.starts(pull) == 0 and summary_of(world, pull)[0] == "success"
    world.push(pull, files=["cuda/a.cu"])
    pull.finish()
    assert ci.starts(pull) == 1 and summary_of(world, pull)[0] == "pending"


def test_a_lost_push_is_caught_up(world, ci):
    pull = world.open(author=MAINTAINER)
    world.lose_webhooks()
    world.push(pull)
    world.wait(130)
    assert ci.starts(pull) == 2


@pytest.mark.slow
def test_heads_from_before_the_key_or_the_bot_start_nothing(world, ci):
    old = world.repo.open_pull(MAINTAINER)
    world.gh.outbox.clear()
    world.clock.now += 60
    ci.configure("summary: true")
    known = world.open(author=MAINTAINER)
    ci.configure("summary: true", keys="on_push: true")
    for pull in (old, known):
        world.say(pull, AUTHOR, "@bot status")
        pull.edit(title="Another title")
        world.wait(130)
        assert ci.starts(pull) == 0


@pytest.mark.parametrize("first", ["reopened", "eight days pass"])
def test_a_late_approval_still_starts_it(world, ci, first):
    pull = world.open()
    if first == "reopened":
        pull.close()
        world.settle()
        pull.reopen()
    else:
        world.clock.now += 8 * 24 * 3600
    world.wait(5)
    world.say(pull, MAINTAINER, "@bot ok to test")
    assert ci.starts(pull) == 1


@pytest.mark.slow
@pytest.mark.parametrize("author", [MAINTAINER, AUTHOR])
def test_it_runs_again_for_a_new_base_once_it_is_trusted_or_approved(world, ci, author):
    ci.configure("summary: true\nretries: {per_commit: 1}", keys="on_push: true")
    pull = world.open(author=author, failed=[])
    for starts, base in enumerate(["main", "v1", "v2"], 1):
        if base != pull.base:
            world.wait(200)
            pull.retarget(base)
        world.wait(40)
        if author == AUTHOR:
            assert ci.starts(pull) == starts - 1
            world.say(pull, MAINTAINER, f"@bot ok to test {pull.head}")
        assert ci.starts(pull) == (min(starts, 2) if author == AUTHOR else starts)
        ci.finish(pull)
    pull.close(), pull.reopen(), pull.finish()
    world.wait(40)
    assert summary_of(world, pull)[0] == ("pending" if author == AUTHOR else "success")


@pytest.mark.slow
def test_what_a_closing_cancelled_runs_again_after_a_reopening(world, ci):
    ci.configure("summary: true\nguard: true", keys="on_push: true")
    pull = world.open(author=MAINTAINER, failed=[])
    ci.job.start(item=ci.items(pull)[0])
    pull.close()
    world.wait(200)
    assert not ci.unfinished(pull)
    pull.reopen(), pull.finish()
    world.wait(200)
    assert ci.starts(pull) == 2
    ci.finish(pull)
    world.wait(40)
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.slow
def test_two_jobs_that_end_at_different_times_each_run_again_for_a_new_base(world):
    world.configure("jobs: {a: {dispatch: a.yml, on_push: true}, b: {dispatch: b.yml, on_push: true}}")
    for name in "ab":
        world.repo.workflow(
            name, f"{name}.yml", [name], on=["workflow_dispatch"], inputs=OUR_INPUTS, run_name="{runci_id}"
        )
    pull = world.open(author=MAINTAINER, fork=False, failed=[])
    a, b = (run for run in world.repo.runs if run.event == "workflow_dispatch")
    a.finish(), b.job("b").start()
    world.wait(100)
    pull.retarget("release")
    world.wait(40)
    b.finish()
    world.wait(40)
    runs = [run for run in world.repo.runs if run.event == "workflow_dispatch"]
    assert [run.name for run in runs] == list("abab") and len({run.inputs["runci_id"] for run in runs}) == 4
