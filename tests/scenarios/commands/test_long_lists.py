"""Each list at its limit plus one: it is read whole, or the bot says what it left out."""

import pytest

from bot.services.github.api import MAX_LISTED
from bot.store.records import audit_trail
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, rows
from workers.failures.verdicts import MAX_LOGS_PER_BUILD

NETWORK = "fatal: unable to access 'https://example.org/dep.git/': Could not resolve host: example.org\n"
COMPILER = "src/widget.cc:88:10: error: 'old_name' was not declared in this scope\n"


def numbered(count, name="leg"):
    return [f"{name}-{index:02}" for index in range(count)]


def label_run_that_failed(world, logs):
    world.repo.workflow("GPU", "gpu.yml", numbered(len(logs)), on=["labeled"], label="ci/gpu")
    world.configure("jobs: {gpu: {label: ci/gpu, workflow: gpu.yml}}")
    pull = world.open(failed=[])
    reply = world.say(pull, MAINTAINER, "@bot run ci [gpu]")
    for job, log in zip(pull.run("GPU").jobs, logs, strict=True):
        job.finish("failure", log=log)
    world.wait(31)
    return reply.body


@pytest.mark.parametrize(
    ("logs", "words"),
    [
        ([NETWORK] * 3 + [COMPILER], "'old_name' was not declared"),
        ([NETWORK] * MAX_LOGS_PER_BUILD + [COMPILER], f"{MAX_LOGS_PER_BUILD + 1} jobs failed"),
    ],
    ids=["fourth", "past the limit"],
)
@pytest.mark.slow
def test_a_run_is_not_called_infrastructure_for_its_first_failures(world, logs, words):
    body = label_run_that_failed(world, logs)
    assert "gpu: unknown" in body
    assert words in body


@pytest.mark.parametrize("count", [4, slow(MAX_LOGS_PER_BUILD)])
def test_a_run_is_called_infrastructure_when_all_its_failures_are(world, count):
    assert "gpu: infrastructure" in label_run_that_failed(world, [NETWORK] * count)


def test_a_reply_says_how_many_failures_it_does_not_explain(world):
    world.repo.workflow("CI", "ci.yml", numbered(11))
    pull = world.open(failed=numbered(11))
    assert "1 more failure is not explained here" in world.say(pull, AUTHOR, "@bot why").body


@pytest.mark.slow
def test_any_number_of_flaky_jobs_are_retried_in_one_call(world):
    jobs = numbered(31)
    world.repo.workflow("CI", "ci.yml", jobs)
    world.configure("retries: {automatic: 1}")
    pull = world.open()
    pull.finish(failed=jobs, log=NETWORK)
    world.wait(4)
    assert {pull.run("CI").executions(job) for job in jobs} == {2}


def test_a_maintainers_review_counts_behind_any_number_of_strangers(world):
    world.configure("labels: {status: true}")
    pull = world.open(failed=[])
    for login in numbered(50, "fan"):
        pull.review(login, "approved")
    pull.review(MAINTAINER, "changes_requested")
    world.gh.outbox[:-1] = []
    world.wait(4)
    assert pull.labels == ["pr-awaiting-response"]


@pytest.mark.parametrize(("count", "answer"), [(3001, "belongs to another service"), slow(MAX_LISTED + 1, "more than")])
def test_a_list_from_github_is_read_to_its_end_or_refused(world, count, answer):
    pull = world.open(failed=[])
    hook, world.gh.hook = world.gh.hook, None
    for index in range(count):
        pull.set_status("cla" if index == count - 1 else f"other-{index}", "success")
    world.gh.hook = hook
    assert answer in world.say(pull, AUTHOR, "@bot run ci [cla]").body


def test_more_runs_than_github_will_list_are_not_taken_for_all(world):
    world.repo.workflow("Triage", "triage.yml", ["sort"], on=["labeled"], label="never")
    pull = world.open(failed=["lint"])
    hook, world.gh.hook = world.gh.hook, None
    for label in numbered(1000):
        pull.add_label(MAINTAINER, label)
    world.gh.hook = hook
    assert "GitHub lists only 1,000 of 1,001 runs" in world.say(pull, AUTHOR, "@bot status").body


def test_a_jenkins_build_is_found_behind_a_full_page_of_others(world):
    world.configure("jobs: {edge: {jenkins: edge}}")
    pull = world.open(failed=[])
    job, first = world.jenkins.project("edge", world.repo).discover(pull), pull.head
    job.run("FAILURE")
    world.push(pull)
    for _ in range(100):
        job.run()
    assert rows(world.say(pull, AUTHOR, "@bot status"))["edge"].endswith("(attempt 100)")
    world.push(pull, sha=first)
    assert rows(world.say(pull, AUTHOR, "@bot status"))["edge"].startswith("❌ failed")


def test_the_first_build_with_a_merge_is_found_behind_a_full_page_of_others(world):
    world.configure("greeting: false\njobs: {edge: {jenkins: edge, after_merge: watch}}")
    main, pull = world.jenkins.project("edge", world.repo).branch("main"), world.open(failed=[])
    pull.merge(MAINTAINER)
    for result in ["FAILURE", *["SUCCESS"] * 50]:
        main.run(result)
    world.wait(31)
    assert rows(pull.comments[-1])["edge"].startswith("❌ failed")


@pytest.mark.parametrize("count", [2, slow(21)])
def test_every_command_that_was_set_aside_can_be_retried(world, dead, count):
    pull = world.open(failed=[])
    pull.lock()
    for _ in range(count):
        world.say(pull, MAINTAINER, "@bot status")
    pull.locked = False
    dead("retry", "--all")
    world.wait(120)
    assert sum("CI status" in comment.body for comment in pull.comments) == count


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (f"allow: {{users: [{', '.join(numbered(61, 'user'))}]}}", "`user-59` and 1 more)"),
        ("groups:\n" + "".join(f"  {name}: lint\n" for name in numbered(201, "set")), "`set-199` and 1 more."),
        ("".join(f"{name}: 1\n" for name in numbered(11)), "- and 1 more"),
        ("".join(f"{name}: 1\n" for name in numbered(21)), "- and 11 more"),
    ],
    ids=["maintainers", "groups", "mistakes shown", "mistakes kept"],
)
def test_a_reply_counts_the_names_that_it_leaves_out(world, config, words):
    world.configure(config)
    assert words in world.say(world.open(), AUTHOR, "@bot help").body


def test_the_audit_trail_marks_a_command_that_it_shortened(world):
    world.say(world.open(), AUTHOR, f"@bot why [{', '.join(numbered(45))}]")
    assert audit_trail.recent(world.redis, 1)[0].command.endswith("…")
