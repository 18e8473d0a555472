"""A label or dispatch job's legs: only what failed runs again, in the same run."""

import pytest

from bot.core.triage.flaky.history import flakes_in
from tests.marks import slow
from tests.systems import LOG, OUTAGE, end
from tests.world import AUTHOR, MAINTAINER, STRANGER, bot_comments, rows, summary_of

SHARDS = ["shard (1)", "shard (2)", "shard (3)"]
KEYS = {"label": "label: ci/gpu, workflow: gpu.yml", "dispatch": 'dispatch: gpu.yml, inputs: {commit: "{sha}"}'}
FAST_FAIL = "##[error]Fast-fail: skipping — root cause job(s): shard (2)\n"
WAITER = f"##[error]stage-a jobs failed:\n- shard (2) (failure)\n{LOG}"
EITHER = pytest.mark.parametrize("kind", ["label", slow("dispatch")])
BOTH = pytest.mark.parametrize("kind", list(KEYS))


def set_up(world, kind, keys="", more="", inputs=("commit",)):
    on = {"on": ["labeled"], "label": "ci/gpu"} if kind == "label" else {"on": ["workflow_dispatch"], "inputs": inputs}
    world.repo.workflow("GPU", "gpu.yml", [*SHARDS, "finish"], needs={"finish": SHARDS}, gates=["finish"], **on)
    world.configure(f"greeting: false\njobs: {{gpu: {{{KEYS[kind]}, {keys}}}}}\n{more}")


def runs(world):
    return [run for run in world.repo.runs if run.name == "GPU" and run.conclusion != "skipped"]


def started(world, command="run ci [gpu]", **options):
    pull = world.open(failed=[], **options)
    return pull, world.say(pull, MAINTAINER, f"@bot {command}"), runs(world)[-1]


def counts(run):
    return [run.executions(name) for name in SHARDS]


@pytest.mark.slow
@BOTH
def test_the_author_retries_only_the_leg_that_failed_and_its_flake_is_learned(world, kind):
    set_up(world, kind, more="summary: true")
    pull, _, run = started(world)
    end(world, run, {"shard (2)": LOG})
    assert list(rows(world.say(pull, STRANGER, "@bot why"))) == ["gpu / shard (2)", "gpu / finish"]
    reply = world.say(pull, AUTHOR, "@bot retry")
    assert (runs(world), counts(run), summary_of(world, pull)[0]) == ([run], [1, 2, 1], "pending")
    end(world, run)
    assert rows(reply)["gpu / shard (2)"].startswith("✅") and summary_of(world, pull)[0] == "success"
    (flake,) = flakes_in(world.record.outcomes("gpu.yml:shard (2):0"))
    assert [evidence.sha for evidence in world.record.flake_evidence(flake.signature)] == [pull.head]


def test_a_dispatch_jobs_status_follows_its_legs_with_no_summary(world):
    set_up(world, "dispatch")
    pull, _, run = started(world)
    end(world, run, {"shard (2)": LOG})
    world.say(pull, AUTHOR, "@bot retry [gpu]")
    assert pull.statuses["runci/job/gpu"].state == "pending"
    end(world, run)
    assert pull.statuses["runci/job/gpu"].state == "success"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "base_moves", "verdict"),
    [("label", False, "known flaky"), ("label", True, "unknown"), ("dispatch", False, "known flaky")],
)
def test_run_ci_runs_it_whole_and_a_pass_of_the_same_code_shows_a_flake(world, kind, base_moves, verdict):
    set_up(world, kind)
    pull, _, run = started(world, author=MAINTAINER)
    end(world, run, {"shard (2)": LOG})
    if base_moves:
        world.repo.push()
    world.say(pull, MAINTAINER, "@bot run ci [gpu, shard (2)]")
    first, second = runs(world)
    assert counts(first) == counts(second) == [1, 1, 1]
    end(world, second)
    _, reply, run = started(world)
    end(world, run, {"shard (2)": LOG})
    assert f"gpu: {verdict}" in reply.body


@EITHER
def test_a_leg_that_has_failed_is_retried_once_the_run_ends_unless_that_is_cancelled(world, kind):
    set_up(world, kind)
    pull, _, run = started(world)
    run.job("shard (1)").finish("failure", log=LOG)
    held = world.say(pull, AUTHOR, "@bot retry")
    assert "held until" in rows(held)["gpu / shard (1)"]
    world.say(pull, AUTHOR, "@bot cancel [gpu]")
    world.wait(35)
    assert "cancelled by" in rows(held)["gpu / shard (1)"] and (run.conclusion, run.attempt) == ("cancelled", 1)


@pytest.mark.parametrize("kind", ["dispatch", slow("label")])
def test_a_flaky_leg_is_retried_with_those_that_failed_fast_and_the_reply_follows(world, kind):
    set_up(world, kind, more="retries: {automatic: 1}\nnotify: failure")
    pull, reply, run = started(world)
    run.job("shard (1)").finish()
    end(world, run, {"shard (2)": OUTAGE, "shard (3)": FAST_FAIL})
    assert (runs(world), counts(run), run.attempt) == ([run], [1, 2, 2], 2)
    assert rows(reply)["gpu"].startswith("⏳") and "retry 1 of 1" in reply.body
    end(world, run)
    assert reply in bot_comments(pull) and rows(reply)["gpu"].startswith("✅") and "cure" not in reply.body


@pytest.mark.parametrize(("kind", "log"), [("label", FAST_FAIL), slow("dispatch", WAITER)], ids=["health", "waiter"])
def test_a_job_that_failed_fast_comes_back_with_the_one_that_is_named(world, kind, log):
    set_up(world, kind)
    pull, reply, run = started(world)
    end(world, run, {"shard (2)": LOG, "shard (1)": log})
    assert "root cause" not in reply.body and "jobs failed" not in reply.body
    assert "shard (1): follows from other jobs" in world.say(pull, STRANGER, "@bot why").body
    world.say(pull, AUTHOR, "@bot retry [gpu / shard (2)]")
    assert (counts(run), run.attempt) == ([2, 2, 1], 2)
    end(world, run)
    assert not [job for job in world.record.jobs() if "(1)" in job and len(world.record.outcomes(job)) > 1]


def test_a_real_failure_keeps_the_jobs_that_failed_fast_from_being_retried(world):
    set_up(world, "label", more="retries: {automatic: 1}")
    _, reply, run = started(world)
    end(world, run, {"shard (2)": LOG, "shard (3)": FAST_FAIL})
    assert run.attempt == 1 and "I will retry" not in reply.body


def test_two_jobs_of_one_workflow_keep_their_legs_apart(world):
    set_up(world, "dispatch")
    world.configure(f"greeting: false\njobs: {{gpu: &job {{{KEYS['dispatch']}}}, tpu: *job}}")
    pull, _, second = started(world, "run ci [gpu, tpu]")
    first = runs(world)[0]
    for run in (first, second):
        end(world, run, {"shard (2)": LOG})
    reply = world.say(pull, AUTHOR, "@bot retry [tpu]")
    assert (first.attempt, counts(second)) == (1, [1, 2, 1]) and "tpu / shard (2)" in rows(reply)


@pytest.mark.slow
def test_the_legs_of_a_run_with_arguments_are_retried_by_name_and_count_for_nothing(world):
    set_up(world, "dispatch", "args: {models: {}}", "summary: {required: [shard (1)]}", ["commit", "models"])
    pull, _, run = started(world, "run ci [gpu] models=bert")
    end(world, run, {"shard (2)": LOG})
    assert not rows(world.say(pull, AUTHOR, "@bot retry"))
    world.say(pull, AUTHOR, "@bot retry [gpu]")
    end(world, run)
    assert counts(run) == [1, 2, 1] and summary_of(world, pull)[0] == "pending"
    assert not [job for job in world.record.jobs() if "shard" in job]


@pytest.mark.parametrize(
    ("keys", "cancelled", "said"),
    [
        ("", True, "held until a maintainer approves"),
        (f"only: {{users: [{MAINTAINER}]}}", False, "refused: only"),
        slow("manual: true", False, "start only when named: `gpu`"),
    ],
)
def test_a_jobs_rules_cover_its_legs(world, keys, cancelled, said):
    set_up(world, "dispatch", keys)
    pull, _, run = started(world)
    if cancelled:
        run.cancel(MAINTAINER)
    else:
        run.finish(["shard (2)"])
    world.wait(35)
    assert said in world.say(pull, AUTHOR, "@bot retry").body and run.attempt == 1


@pytest.mark.parametrize("change", ["a month", slow("a new base")])
def test_a_run_that_is_no_use_to_re_run_is_replaced(world, change):
    set_up(world, "label")
    pull, _, run = started(world)
    end(world, run, {"shard (2)": LOG})
    if change == "a month":
        world.clock.now += 31 * 24 * 3600
    else:
        pull.retarget("v2")
    world.say(pull, MAINTAINER, "@bot retry")
    assert (run.attempt, len(runs(world))) == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("cured", [True, False])
def test_a_reply_waits_for_the_automatic_retry_of_an_ordinary_job(world, cured):
    world.configure("greeting: false\nretries: {automatic: 1}")
    pull = world.open(failed=[])
    reply, run = world.say(pull, MAINTAINER, "@bot run ci [all]"), world.repo.runs[-1]
    run.job("lint").finish("failure", log=OUTAGE)
    world.wait(35)
    assert "I will retry it" in rows(reply)["lint"] and "**Next:**" not in reply.body
    run.finish()
    world.wait(35)
    assert "cure" not in reply.body + world.say(pull, STRANGER, "@bot why [lint]").body
    end(world, run, {} if cured else {"lint": OUTAGE})
    assert rows(reply)["lint"].startswith("✅" if cured else "❌") and ("didn't cure it" in reply.body) != cured
    assert "CI triggered" in reply.body and "I will retry" not in reply.body


def test_a_held_retry_takes_along_the_jobs_that_fail_fast_meanwhile(world):
    set_up(world, "label")
    pull, _, run = started(world)
    run.job("shard (2)").finish("failure", log=LOG)
    reply = world.say(pull, AUTHOR, "@bot retry")
    end(world, run, {"shard (3)": FAST_FAIL, "shard (1)": FAST_FAIL.replace("(2)", "(3)")})
    assert (counts(run), run.attempt, len(rows(reply))) == ([2, 2, 2], 2, 3)


@pytest.mark.slow
def test_each_set_of_arguments_has_its_own_legs(world):
    set_up(world, "dispatch", "args: {models: {}}", inputs=["commit", "models"])
    pull, _, bert = started(world, "run ci [gpu] models=bert")
    bert.job("shard (2)").finish("failure", log=LOG)
    world.say(pull, MAINTAINER, "@bot run ci [gpu] models=gpt")
    reply, gpt = world.say(pull, AUTHOR, "@bot retry [gpu] models=bert"), runs(world)[-1]
    end(world, gpt)
    end(world, bert)
    assert (counts(bert), gpt.attempt, list(rows(reply))) == ([1, 2, 1], 1, ["gpu models=bert / shard (2)"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", list(KEYS))
def test_run_ci_waits_for_the_legs_that_are_running_again_and_then_runs_it_whole(world, kind):
    set_up(world, kind)
    pull, _, run = started(world)
    end(world, run, {"shard (2)": LOG})
    world.say(pull, AUTHOR, "@bot retry")
    assert "held until" in world.say(pull, MAINTAINER, "@bot run ci [gpu]").body
    end(world, run)
    assert len(runs(world)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", list(KEYS))
def test_the_summary_takes_a_legs_name(world, kind):
    set_up(world, kind, more="summary: {required: ['gpu / shard (1)'], optional: ['gpu / finish']}")
    pull, _, run = started(world)
    end(world, run, {"shard (2)": LOG})
    assert summary_of(world, pull)[0] == "failure"
    world.say(pull, MAINTAINER, "@bot override [gpu / shard (2)] its machine is down")
    assert summary_of(world, pull)[0] == "success"


@pytest.mark.slow
def test_a_reply_says_when_the_retry_of_a_leg_has_not_cured_it_and_a_cancel_is_no_start(world):
    set_up(world, "dispatch", more="retries: {automatic: 1}")
    _, reply, run = started(world)
    for _ in range(2):
        end(world, run, {"shard (2)": OUTAGE})
    assert "didn't cure it" in reply.body
    pull, _, run = started(world)
    end(world, run, {"shard (2)": OUTAGE})
    assert "Cancel requested" in world.say(pull, MAINTAINER, "@bot cancel").body


@pytest.mark.slow
def test_the_daily_limit_covers_legs_that_have_passed(world):
    set_up(world, "dispatch", more="allow: {starts_per_day: 0}")
    pull, _, run = started(world)
    end(world, run)
    assert "starts per day" in world.say(pull, AUTHOR, "@bot run ci [gpu / *]").body and run.attempt == 1
