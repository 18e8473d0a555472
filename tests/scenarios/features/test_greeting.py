import pytest

from tests.marks import every_delivery
from tests.world import AUTHOR, MAINTAINER, bot_comments


@pytest.mark.slow
@every_delivery
def test_a_new_pull_request_is_greeted_once(unruly):
    pull = unruly.open()
    unruly.push(pull)
    pull.close()
    pull.reopen()
    unruly.wait(600)
    [greeting] = bot_comments(pull)
    for words in ("Thank you for the pull request, @author", "`@bot run ci [jobs]`", "`unix-gpu`", "Who may"):
        assert words in greeting.body
    assert greeting.edits == 0


def test_jobs_that_appear_just_after_opening_are_edited_in(unruly):
    unruly.repo.workflow("CI", "ci.yml", ["build", "test"], needs={"test": ["build"]})
    pull = unruly.open()
    [greeting] = bot_comments(pull)
    assert "`test`" not in greeting.body
    pull.job("build").finish()
    unruly.wait(10)
    assert "`build`, `test`" in greeting.body


def test_bots_older_pull_requests_and_repositories_that_decline_get_none(world):
    old = world.repo.open_pull(AUTHOR)
    world.gh.outbox.clear()
    world.push(old)
    by_bot = world.open(author="dependabot[bot]")
    world.configure("greeting: false")
    declined = world.open()
    world.wait(600)
    assert bot_comments(old) == bot_comments(by_bot) == bot_comments(declined) == []


def test_a_repositorys_own_words(world):
    world.configure("greeting: 你的PR提交成功，感谢你的贡献!")
    assert bot_comments(world.open())[0].body.startswith("@author\n\n你的PR提交成功，感谢你的贡献!\n\n<details>")


@pytest.mark.slow
def test_a_redelivery_after_redis_was_wiped_greets_nobody_twice(world):
    pull = world.repo.open_pull(AUTHOR)
    opened = world.gh.outbox[0]
    world.wait(600)
    world.redis.flushall()
    world.gh.send(opened)
    world.wait(60)
    assert len(bot_comments(pull)) == 1


@pytest.mark.parametrize(("author", "labels"), [(AUTHOR, ["contributor", "status: proposed"]), (MAINTAINER, [])])
def test_outside_contributors_are_labelled_once(unruly, author, labels):
    unruly.configure('labels: {external: [contributor, "status: proposed"]}')
    pull = unruly.open(author=author)
    assert pull.labels == labels
    for label in labels:
        pull.remove_label(MAINTAINER, label)
    unruly.push(pull)
    assert pull.labels == []


def test_a_command_in_a_new_description_gets_one_hint(world):
    world.configure("greeting: false\nslash: true")
    pull = world.open(failed=["lint"], body="Fixes the widget.\n\n/test lint")
    world.push(pull)
    world.wait(300)
    (hint,) = bot_comments(pull)
    assert "no commands from a description" in hint.body and "`@bot run ci [lint]`" in hint.body
    assert world.writes("actions") == []


def test_a_command_that_the_template_teaches_gets_no_hint(world):
    world.configure("greeting: false")
    world.repo.write_file(".github/pull_request_template.md", "To run CI, comment:\n\n@bot run ci [all]")
    assert not bot_comments(world.open(body="Fixes it.\n\nTo run CI, comment:\n\n@bot run ci [all]"))
