"""Commands on runs with many jobs, many attempts, shards or deployments."""

import pytest

from tests.world import AUTHOR, MAINTAINER, STRANGER, reply_to, rows, summary_of

MANY = [f"job-{n}" for n in range(200)]


def sharded(world):
    world.configure("jobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}\nsummary: true")
    world.repo.workflow("GPU", "gpu.yml", ["shard (1)", "shard (2)", "shard (3)"], on=["labeled"], label="ci/gpu")
    pull = world.open(failed=[])
    world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    return pull, pull.run("GPU")


@pytest.mark.slow
def test_one_shard_of_a_label_job(world):
    pull, run = sharded(world)
    run.finish(failed=["shard (2)"])
    reply = world.say(pull, AUTHOR, "@bot run ci [shard (2)]")
    assert [run.executions(name) for name in run.workflow.jobs] == [1, 2, 1]
    run.finish()
    assert summary_of(world, pull)[0] == "success"
    assert "passed" in rows(reply)["gpu / shard (2)"]
    assert "shard" not in world.say(pull, AUTHOR, "@bot run ci [all, nope]").body.partition("Jobs:")[0]


@pytest.mark.parametrize(("cancelled", "asked"), [("gpu", "shard (2)"), ("shard (2)", "gpu")])
def test_a_maintainers_cancel_covers_a_label_job_and_its_shards(world, cancelled, asked):
    pull, _ = sharded(world)
    world.say(pull, MAINTAINER, f"@bot cancel [{cancelled}]")
    world.wait(10)
    title = "gpu" if asked == "gpu" else f"gpu / {asked}"
    assert "held until a maintainer" in rows(world.say(pull, AUTHOR, f"@bot run ci [{asked}]"))[title]


def rerun_often(world, run, times):
    for _ in range(times):
        world.clock.now += 70
        run.rerun(jobs=["job-0"])
        run.finish()
    world.gh.outbox.clear()


@pytest.mark.slow
def test_two_hundred_jobs_at_the_sixteenth_attempt(world):
    world.repo.workflow("CI", "ci.yml", MANY)
    pull = world.open(failed=["job-7", "job-8"])
    run = pull.run("CI")
    rerun_often(world, run, 15)
    world.gh.calls.clear()
    reply = world.say(pull, AUTHOR, "@bot run ci [job-7, job-9]")
    before_the_start = [call.path for call in world.gh.calls[: [call.method for call in world.gh.calls].index("POST")]]
    assert sum(path.endswith("/jobs") for path in before_the_start) <= 5
    for _ in range(2):
        world.clock.now += 70
        run.finish()
        world.settle()
    assert [run.executions(name) for name in ("job-7", "job-8", "job-9")] == [2, 1, 2]
    assert all("passed" in state for state in rows(reply).values())


@pytest.mark.slow
def test_a_failure_behind_many_attempts_is_not_lost_to_a_skip(world):
    world.configure("summary: true")
    workflow = world.repo.workflow("CI", "ci.yml", MANY[:200])
    pull = world.open(failed=["job-7"])
    workflow.skips = {"job-7"}
    pull.run("CI").rerun(jobs=["job-7"])
    rerun_often(world, pull.run("CI"), 3)
    world.wait(200)
    assert summary_of(world, pull) == ("failure", "job-7: failed")


@pytest.mark.slow
@pytest.mark.parametrize("others", [1, 60])
def test_more_reruns_than_github_allows_start_nothing(world, others):
    world.repo.workflow("CI", "ci.yml", [*(f"win ({n})" for n in range(60)), *(f"mac ({n})" for n in range(others))])
    pull = world.open(failed=[])
    reply = world.say(pull, AUTHOR, "@bot run ci [win]")
    assert "60 re-runs" in reply.body and "`@bot run ci [CI]`" in reply.body and not world.writes("actions")
    world.say(pull, AUTHOR, "@bot run ci [CI]")
    assert world.writes("actions") == ["POST actions/runs/N/rerun"]


def test_a_run_with_no_reruns_left_is_not_spoilt(world):
    world.repo.workflow("CI", "ci.yml", MANY[:2])
    pull = world.open(failed=[])
    rerun_often(world, pull.run("CI"), 50)
    assert "only 50 times" in rows(world.say(pull, MAINTAINER, "@bot run ci [job-1]"))["job-1"]
    assert pull.run("CI").conclusion == "success"


def test_a_run_that_waits_for_a_reviewer(world):
    world.configure("summary: true")
    world.repo.workflow("CI", "ci.yml", ["unit", "deploy"])
    pull = world.open()
    pull.job("unit").finish()
    pull.job("deploy").await_reviewer()
    assert "a person must approve its deployment" in rows(world.say(pull, AUTHOR, "@bot run ci [unit]"))["unit"]
    assert "a person must approve" in rows(world.say(pull, AUTHOR, "@bot status"))["deploy"]
    assert summary_of(world, pull) == ("pending", "A person must approve the deployment of deploy")
    pull.finish()
    world.wait(10)
    assert pull.run("CI").executions("unit") == 2


@pytest.mark.parametrize("command", ["run ci", "why"])
def test_the_only_red_check_is_another_services(world, command):
    pull = world.open(failed=[])
    pull.set_status("codecov/patch", "failure", target_url="https://codecov.example.org/1")
    body = world.say(pull, AUTHOR, f"@bot {command}").body
    assert "codecov/patch](https://codecov.example.org/1)" in body and "I can't" in body
    assert "Nothing has failed" not in body


@pytest.mark.slow
def test_a_typo_in_the_file_leaves_what_starts_nothing(world):
    world.configure("jobs: {edge: {jenkins: edge}}")
    pull = world.open()
    edge = world.jenkins.project("edge", world.repo).discover(pull)
    world.say(pull, MAINTAINER, "@bot run ci [edge]")
    build = edge.start()
    pull.job("lint").finish("failure", log="a.cc:1:2: error: no such name\n")
    world.configure("jobz: {}")
    for command, words in [("status", "CI status"), ("why", "no such name"), ("help", "What it does")]:
        body = world.say(pull, STRANGER, f"@bot {command}").body
        assert words in body and "jobz" in body
    for login, command in [(AUTHOR, "cancel"), (MAINTAINER, "run ci")]:
        assert "jobz" in world.say(pull, login, f"@bot {command}").body and not world.writes("actions")
    world.say(pull, MAINTAINER, "@bot cancel")
    assert pull.run("CI").conclusion == "cancelled" and not build.building


@pytest.mark.parametrize(
    ("author", "fork", "starts"), [(MAINTAINER, True, True), (MAINTAINER, False, True), (AUTHOR, True, False)]
)
def test_a_command_just_before_the_heads_first_run(world, author, fork, starts):
    world.configure("jobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}")
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=["labeled"], label="ci/gpu")
    pull = world.open(author=author, fork=fork, failed=[])
    world.clock.now += 2
    pull.push()
    comment = world.write(pull, MAINTAINER, "@bot run ci [gpu]")
    world.clock.now += 3
    pull.run("CI").created_at = world.gh.now()
    world.settle()
    body = reply_to(comment).body
    assert "moved" not in body
    assert (len(pull.runs) == 2, pull.head in body and "full SHA" in body) == (starts, not starts)
