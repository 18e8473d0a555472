"""The two commit statuses: runci/summary and runci/template."""

import pytest

from tests.marks import every_delivery, slow
from tests.world import AUTHOR, STRANGER, bot_comments, rows

CONFIG = "summary: {required: [Build, Training], optional: [Format Check]}\n"


def open_pull(world, config=CONFIG, needs=None):
    world.configure(config)
    jobs = ["Build", "Training", "Format Check", "Docs"]
    world.repo.workflow("CI", "ci.yml", jobs, needs=needs)
    return world.open()


def summary(world, pull):
    world.wait(10)
    return pull.statuses["runci/summary"].state


@pytest.mark.parametrize(
    ("finished", "state"),
    [
        slow({}, "pending"),
        slow({"Build": "success", "Training": "success", "Docs": "success"}, "success"),
        ({"Build": "success", "Training": "success", "Docs": "skipped", "Format Check": "failure"}, "success"),
        slow({"Build": "success", "Training": "success", "Format Check": "success"}, "pending"),
        ({"Docs": "failure"}, "failure"),
        slow({"Docs": "cancelled"}, "failure"),
        slow({"Build": "success", "Training": "skipped"}, "failure"),
    ],
    ids=str,
)
def test_the_verdict(unruly, finished, state):
    pull = open_pull(unruly)
    for name, conclusion in finished.items():
        pull.job(name).finish(conclusion)
    assert summary(unruly, pull) == state


@pytest.mark.parametrize(
    "config", ["summary: {required: [Build, Gone]}", "groups: {g: [Build, Gone]}\nsummary: {required: g}"]
)
def test_an_absent_job_has_not_passed_but_another_services_check_can(world, config):
    pull = open_pull(world, config)
    pull.finish()
    assert summary(world, pull) == "pending"
    assert "Gone" in pull.statuses["runci/summary"].description
    pull.set_status("gone", "success")
    assert summary(world, pull) == "success"


@pytest.mark.slow
def test_a_partial_rerun_cannot_turn_it_green(unruly):
    pull = open_pull(unruly)
    pull.finish(failed=["Training", "Docs"])
    for job, state in [("Docs", "failure"), ("Training", "success")]:
        unruly.say(pull, AUTHOR, f"@bot run ci [{job}]")
        assert summary(unruly, pull) != "success"
        pull.finish()
        assert summary(unruly, pull) == state
    pull.run("CI").rerun(jobs=["Docs"])
    assert summary(unruly, pull) == "pending"


@pytest.mark.parametrize("greeting", [True, False])
def test_the_table_lives_in_one_comment(unruly, greeting):
    pull = open_pull(unruly, f"{CONFIG}greeting: {greeting}")
    pull.finish(failed=["Format Check"], seconds=95)
    unruly.wait(10)
    [comment] = bot_comments(pull)
    assert ("Thank you" in comment.body) == greeting
    assert rows(comment)["Build"] == "✅ passed after 1 min 35 sec"
    assert rows(comment)["Format Check"] == "❌ failed after 1 min 35 sec (optional)"


@pytest.mark.slow
def test_two_hundred_jobs_in_a_minute_cost_at_most_ten_edits(world):
    names = [f"test ({'very-long-' * 8}{n})" for n in range(200)]
    world.configure("summary: true")
    world.repo.workflow("CI", "ci.yml", names)
    pull = world.open()
    for start in range(0, 200, 5):
        for name in names[start : start + 5]:
            pull.job(name).finish("failure" if name == names[-1] else "success")
        world.wait(1.5)
    assert summary(world, pull) == "failure"
    [comment] = bot_comments(pull)
    assert comment.edits <= 10
    assert len(world.writes("statuses")) == 2
    assert rows(comment)[names[-1]].startswith("❌ failed")


@every_delivery
def test_the_template_status_follows_edits_and_pushes(unruly):
    unruly.configure("template: {PR types: [New features, Bug fixes], Describe: any}")
    pull = unruly.open(body="### PR types\nBug fixes")
    assert pull.statuses["runci/template"].description == '"Describe" is missing'
    pull.edit(body="### PR types\nBug fixes\n### Describe\nIt crashed")
    unruly.settle()
    assert pull.statuses["runci/template"].state == "success"
    unruly.push(pull)
    assert pull.statuses["runci/template"].state == "success"
    assert len(unruly.writes("statuses")) == 3


def test_a_job_that_is_not_listed_yet_keeps_it_pending(world):
    pull = open_pull(world, needs={"Docs": ["Format Check"]})
    for name in ("Build", "Training"):
        pull.job(name).finish()
    assert summary(world, pull) == "pending"
    pull.finish()
    assert summary(world, pull) == "success"


def test_a_skipped_matrix_is_replaced_by_its_legs(world):
    world.configure("summary: {required: [test]}")
    workflow = world.repo.workflow("CI", "ci.yml", ["build", "test"], needs={"test": ["build"]})
    pull = world.open(failed=["build"])
    world.say(pull, AUTHOR, "@bot run ci")
    workflow.jobs, workflow.needs = ["build", "test (a)", "test (b)"], {"test (a)": ["build"], "test (b)": ["build"]}
    pull.finish()
    assert summary(world, pull) == "success"
    assert "[test (a)]" in world.say(pull, AUTHOR, "@bot run ci [test]").body


@pytest.mark.slow
def test_a_second_pull_request_from_the_same_commit_cannot_turn_it_green(world):
    pull = open_pull(world)
    pull.finish(failed=["Build"])
    copy = world.open(author=STRANGER)
    world.push(copy, sha=pull.head)
    copy.finish()
    assert summary(world, pull) == "failure"
    written = world.writes("statuses")
    world.wait(300)
    assert world.writes("statuses") == written


@pytest.mark.parametrize(
    "path", [".github/PULL_REQUEST_TEMPLATE.md", "pull_request_template.md", "docs/pull_request_template.md"]
)
def test_the_repositorys_own_text_is_no_answer(world, path):
    world.configure("template: {Why: any}")
    world.repo.write_file(path, "\ufeff## Why\r\nTell us.\r\n")
    assert world.open(body="## Why\nTell us.").statuses["runci/template"].description == '"Why" is empty'


@pytest.mark.parametrize(("more", "state"), [("", "success"), ("template_for_bots: yes", "failure")])
def test_a_bots_description(world, more, state):
    world.configure(f"template: {{Why: any}}\n{more}")
    assert world.open(author="dependabot[bot]").statuses["runci/template"].state == state
