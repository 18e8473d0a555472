"""What broke, the verdicts, automatic retries and the budget."""

import pytest

from bot.core.triage.flaky.history import summarize
from bot.store.records.build_records import Record
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows

NETWORK = "fatal: unable to access 'https://example.org/dep.git/': Could not resolve host: example.org\n"
COMPILER = "src/widget.cc:88:10: error: 'old_name' was not declared in this scope\nmake: *** [all] Error 1\n"
TEST = "FAILED tests/test_pool.py::test_shutdown - AssertionError: assert {} == 0\n"


def fail(world, log, job="unix-cpu", **options):
    pull = world.open(**options)
    pull.finish(failed=[job], log=log)
    world.wait(4)
    return pull


def flake(world, **options):
    pull = fail(world, TEST.format(len(world.repo.runs)), **options)
    pull.run("CI").rerun(jobs=["unix-cpu"])
    pull.finish()
    world.wait(4)


def why(world, pull):
    return world.say(pull, MAINTAINER, "@bot why").body


@pytest.mark.slow
def test_six_network_failures_need_no_comment_from_anyone(unruly):
    world = unruly
    world.configure("retries: {automatic: 6}")
    pull = world.open()
    for _ in range(6):
        pull.finish(failed=["unix-cpu"], log=NETWORK)
        world.wait(4)
    pull.finish()
    world.wait(4)
    _greeting, report = pull.comments
    assert rows(report) == {"unix-cpu": "✅ passed after 1 min (attempt 7) · retry 6 of 6: infrastructure"}
    assert "Could not resolve host" in report.body
    assert pull.run("CI").executions("lint") == 1


@pytest.mark.slow
def test_retries_end_at_the_limit_and_a_new_commit_uses_the_same_comment(world):
    world.configure("greeting: false\nretries: {automatic: 2}")
    pull = world.open()
    for _ in range(2):
        for _ in range(4):
            pull.finish(failed=["unix-cpu"], log=NETWORK)
            world.wait(4)
        assert pull.run("CI").attempt == 3
        [report] = pull.comments
        assert pull.head[:7] in report.body
        assert rows(report)["unix-cpu"].startswith("❌ failed after 1 min (attempt 3)")
        world.push(pull)


@pytest.mark.slow
def test_a_compile_error_is_shown_and_never_retried(world):
    world.configure("retries: {automatic: 3}")
    pull = fail(world, "WARNING: Retrying after connection broken by 'ReadTimeoutError'\n" + COMPILER)
    world.wait(120)
    assert pull.run("CI").attempt == 1
    assert "unix-cpu: unknown" in why(world, pull)
    reply = world.say(pull, AUTHOR, "@bot run ci")
    pull.finish(failed=["unix-cpu"], log=COMPILER.replace("88", "91"))
    world.wait(120)
    assert "'old_name' was not declared" in reply.body
    assert "unix-cpu: likely this change" in reply.body
    assert pull.run("CI").attempt == 2


@pytest.mark.parametrize("spoiler", ["off", "cancelled on the web", "cancelled by comment", "superseded"])
def test_what_is_not_retried(world, spoiler):
    world.configure("" if spoiler == "off" else "retries: {automatic: 3}")
    pull = world.open()
    run = pull.run("CI")
    pull.job("unix-cpu").finish("failure", log=NETWORK)
    if spoiler == "cancelled on the web":
        run.cancel(by=MAINTAINER)
    elif spoiler == "cancelled by comment":
        world.gh.slow_cancel = True
        world.say(pull, AUTHOR, "@bot cancel")
    elif spoiler == "superseded":
        pull.push()
    run.finish()
    world.wait(120)
    assert run.attempt == 1


def test_a_repositorys_own_pattern(world):
    world.configure("retries: {automatic: 1, patterns: ['GPU * fell off the bus']}")
    assert fail(world, "Xid 79: GPU 3 fell off the bus\n").run("CI").attempt == 2


@pytest.mark.parametrize(
    ("flake_evidence", "known"),
    [
        slow([{"author": "ann"}, {"author": "ann"}, {"author": "ann"}], False),
        ([{"author": "ann"}, {"author": "bob"}], True),
        slow([{"author": MAINTAINER}], True),
        ([{"author": MAINTAINER, "fork": False}], True),
    ],
    ids=["one outsider", "two outsiders", "a maintainer's fork", "a branch"],
)
def test_known_flaky(world, flake_evidence, known):
    for options in flake_evidence:
        flake(world, **options)
    pull = fail(world, TEST.format(99))
    assert ("known flaky" in why(world, pull)) == known
    world.configure("retries: {automatic: 1}")
    assert fail(world, TEST.format(7)).run("CI").attempt == 1 + known
    assert fail(world, TEST.format(7).replace("shutdown", "startup")).run("CI").attempt == 1


@pytest.mark.parametrize("heard", [True, False], ids=["from webhooks", "by asking"])
def test_broken_on_the_base_branch_and_then_fixed(world, heard):
    world.repo.workflow("CI", "ci.yml", ["unix-cpu"], on=["pull_request", "push"])

    def build_main(failed):
        world.clock.now += 60
        world.repo.push()
        world.repo.runs[-1].finish(failed, log=COMPILER)
        world.wait(2) if heard else world.gh.outbox.clear()
        world.clock.now += 60

    build_main(["unix-cpu"])
    pull = fail(world, COMPILER)
    assert "a re-run won't help" in why(world, pull)
    build_main([])
    assert "Update your branch" in why(world, pull)
    assert "unix-cpu: unknown" in why(world, fail(world, COMPILER))


@pytest.mark.slow
@pytest.mark.parametrize("excerpts", [True, False])
def test_jenkins_failures_are_explained_retried_and_kept_private(new_world, excerpts):
    world = new_world(excerpts=excerpts)
    world.configure("greeting: false\nretries: {automatic: 2}\njobs: {edge: {jenkins: edge}}")
    project = world.jenkins.project("edge", world.repo)
    project.branch("main").run("FAILURE", log=COMPILER)
    pull = world.open()
    job = project.discover(pull)
    for log in (NETWORK, COMPILER):
        job.run("FAILURE", log=log)
        world.wait(61)
    assert job.requests == 1
    for body in (bot_comments(pull)[0].body, why(world, pull)):
        assert "edge: broken on the base branch" in body
        assert ("old_name" in body) == excerpts


def test_a_label_job_is_explained_by_the_job_that_failed_in_it(world):
    world.configure("jobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}")
    world.repo.workflow("GPU", "gpu.yml", ["setup", "cuda"], on=["labeled"], label="ci/gpu")
    pull = world.open(failed=[])
    reply = world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    pull.finish(failed=["cuda"], log=COMPILER)
    world.wait(31)
    assert "old_name" in reply.body


def test_a_log_that_cannot_be_read_does_not_hold_back_the_result(world):
    pull = world.open(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci")
    world.gh.fail("GET", "/logs", times=None)
    pull.finish(failed=["lint"])
    world.settle()
    assert rows(reply)["lint"].startswith("❌")
    assert "I couldn't read the log" in reply.body


def test_why_with_nothing_failed(world):
    pull = world.open(failed=[])
    assert "no failed job" in why(world, pull)
    assert rows(world.say(pull, AUTHOR, "@bot why [lint]"))["lint"].startswith("✅")


@pytest.mark.slow
def test_past_the_budget_it_takes_a_maintainer_or_a_new_commit(world):
    world.configure("retries: {per_commit: 2}")
    pull = fail(world, COMPILER)
    for _ in range(3):
        reply = world.say(pull, AUTHOR, "@bot run ci")
        world.say(pull, AUTHOR, "@bot run ci [unix-cpu]")  # joining a running build costs nothing
        pull.finish(failed=["unix-cpu"], log=COMPILER)
    assert pull.run("CI").attempt == 3
    assert "a maintainer can go on" in rows(reply)["unix-cpu"]
    assert all(words in reply.body for words in ("Nothing started", "[attempt 1](", "[attempt 3](", "old_name"))
    assert "CI triggered" in world.say(pull, MAINTAINER, "@bot run ci").body
    world.push(pull)
    pull.finish(failed=["unix-cpu"])
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body


@pytest.mark.slow
def test_the_record_has_the_flake_rate_and_the_time_spent_on_reruns(unruly):
    flake(unruly)
    fail(unruly, COMPILER)
    for _ in range(2):
        unruly.open(failed=[])
    unruly.wait(2)
    record = Record(unruly.redis, unruly.repo.id)
    jobs = {job.title: job for job in (summarize(record.outcomes(name)) for name in record.jobs())}
    assert (jobs["CI / unix-cpu"].flake_rate, jobs["CI / unix-cpu"].rerun_seconds) == (0.25, 60)
    assert jobs["CI / unix-cpu"].commonest_flake.headline.endswith("test_shutdown: AssertionError: assert 0 == 0")
    assert (jobs["CI / lint"].flake_rate, jobs["CI / lint"].rerun_seconds) == (0, 0)


@pytest.mark.slow
def test_a_jobs_history_is_bounded(world):
    world.configure("greeting: false")
    world.repo.workflow("CI", "ci.yml", ["lint"], on=["push"])
    for _ in range(205):
        world.clock.now += 1
        world.repo.push()
        world.repo.runs[-1].finish()
    world.gh.outbox[:] = [hook for hook in world.gh.outbox if hook.payload.get("workflow_run", {}).get("conclusion")]
    world.wait(2)
    record = Record(world.redis, world.repo.id)
    [job] = record.jobs()
    assert {outcome.sha for outcome in record.outcomes(job)} == {run.head_sha for run in world.repo.runs[5:]}


def test_builds_with_the_same_id_on_two_servers_are_both_retried(new_world):
    world = new_world(servers=("main", "ibm"))
    world.configure("greeting: false\nretries: {automatic: 1}\njobs: {a: {jenkins: p}, b: {jenkins: p, server: ibm}}")
    pull = world.open()
    for server in world.servers.values():
        server.project("p", world.repo).discover(pull).run("FAILURE", log=NETWORK)
    world.wait(61)
    assert list(rows(pull.comments[0])) == ["a", "b"]
