"""When GitHub's limits are near, commands go before the automatic features, strangers and busy repositories."""

import re

import pytest
import requests

from bot.store import keys
from bot.store.keys import HOUR, Subject
from bot.store.limits.rate_limits import Limits, Quota
from bot.store.limits.shares import SHARES, CallKind, Priority
from tests.checkup import doctor
from tests.world import AUTHOR, MAINTAINER, STRANGER, bot_comments, reply_to, summary_of

FEATURES = "summary: true\nlabels: {status: true}\nguard: true\n"


def spend_writes(world, count, ago=120, repo_id=None, kind=CallKind.COMMENT):
    """Record past writes, one a second: all in `repo_id`, or each in a repository of its own."""
    for nth in range(count):
        limits = Limits(world.redis, 0, True, Subject(repo_id or nth, 1))
        assert limits.wait_until(Priority.URGENT, kind, world.clock() - ago - count + nth) is None


def count_every_write(world):
    Limits(world.redis, 0, True).back_off(CallKind.LABEL, world.clock() - 3000, world.clock() - 3060)


def second_repository(world):
    repo = world.gh.repo("acme/other")
    repo.workflow("CI", "ci.yml", ["lint"])
    pull = repo.open_pull(AUTHOR)
    pull.finish(failed=["lint"])
    return pull


@pytest.mark.slow
def test_the_automatic_features_leave_a_tenth_of_the_quota(world):
    world.configure(FEATURES)
    pull = world.open(failed=["lint"])
    world.gh.quota_remaining = 540
    for _ in range(12):
        world.push(pull)
        pull.finish(failed=["lint"])
        world.wait(125)
    assert 490 <= world.gh.quota_remaining <= 500
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body
    pull.finish()
    world.wait(3600)
    assert summary_of(world, pull)[0] == "success"


def test_with_little_quota_a_green_summary_is_still_taken_back(world):
    world.configure(FEATURES)
    pull = world.open(failed=[])
    world.gh.quota_remaining = 300
    world.say(pull, AUTHOR, "@bot status")
    pull.run("CI").rerun()
    assert summary_of(world, pull)[0] == "pending"


@pytest.mark.slow
def test_the_automatic_features_leave_writes_for_commands(world, idle):
    world.configure(FEATURES)
    count_every_write(world)
    spend_writes(world, SHARES[Priority.STATUS].writes_an_hour, kind=CallKind.STATUS)
    pull = world.open(failed=["lint"])
    assert world.writes() == []
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body
    pull.finish()
    idle(world, 3600)
    assert summary_of(world, pull)[0] == "success"


def test_asking_again_moves_nobody_back_in_line(world):
    spend_writes(world, 70, ago=0)
    spend_writes(world, 20, ago=0)
    waiting = [Limits(world.redis, 0, True, Subject(1, number)) for number in (1, 2, 3)]
    turns = [
        [limits.wait_until(Priority.ANSWER, CallKind.EDIT, world.clock() - 0.5) for limits in waiting]
        for _ in range(50)
    ]
    assert turns[0] == turns[-1] == sorted(set(turns[0]))
    assert waiting[0].wait_until(Priority.ANSWER, CallKind.EDIT, turns[0][0]) is None


@pytest.mark.slow
def test_a_crowd_of_strangers_is_answered_slowly_and_holds_up_no_command(world):
    world.configure("greeting: false")
    pulls = [world.open(failed=["lint"]) for _ in range(2)]
    questions = [pulls[0].comment(f"visitor-{nth}", "@bot help") for nth in range(70)]
    world.wait(1)
    assert len(world.writes()) == 20
    assert "CI triggered" in world.say(pulls[0], AUTHOR, "@bot run ci").body
    assert world.say(pulls[1], MAINTAINER, "@bot status")
    world.wait(300)
    assert sum(bool(reply_to(question)) for question in questions) == 60
    world.clock.now += 3600
    world.settle()
    assert all(map(reply_to, questions))


@pytest.mark.parametrize(("quota", "answered"), [(600, [MAINTAINER, AUTHOR]), (60, [])])
def test_questions_wait_for_the_quota_and_a_command_behind_them_does_not(world, quota, answered, idle):
    pull = world.open(failed=["lint"])
    world.gh.quota_remaining = quota
    world.push(pull)
    pull.finish(failed=["lint"])
    questions = {login: world.write(pull, login, "@bot status") for login in (STRANGER, MAINTAINER, AUTHOR)}
    assert "CI triggered" in world.say(pull, AUTHOR, "@bot run ci").body
    assert [login for login, question in questions.items() if reply_to(question)] == answered
    pull.finish()
    idle(world, 3700)
    assert all(map(reply_to, questions.values()))


@pytest.mark.slow
def test_a_busy_repository_leaves_writes_for_the_others(world):
    spend_writes(world, 480, repo_id=world.repo.id)
    own, other = world.open(failed=["lint"]), second_repository(world)
    assert world.say(own, AUTHOR, "@bot run ci") is None
    assert "CI triggered" in world.say(other, AUTHOR, "@bot run ci").body


def test_a_busy_repository_leaves_calls_for_the_others(world):
    world.configure("greeting: false")
    own, other = world.open(failed=["lint"]), second_repository(world)
    world.gh.quota_remaining = 100
    limits = Limits(world.redis, 0, True, Subject(world.repo.id, 1))
    limits.record(Quota(100, 5000, world.gh.quota_reset), calls=250, heard_at=world.clock())
    assert world.say(own, AUTHOR, "@bot run ci") is None
    assert "CI triggered" in world.say(other, AUTHOR, "@bot run ci").body


def test_a_command_overtakes_another_repositorys_backlog(world):
    other = second_repository(world)
    world.settle()
    for _ in range(120):
        world.repo.issue(STRANGER).comment(STRANGER, "@bot help")
    other.comment(AUTHOR, "@bot run ci")
    world.deliver()
    assert Subject.parse(world.runtime.queue.get_job_ids()[0]) == Subject(other.repo.id, other.number)


@pytest.mark.slow
def test_the_operator_is_told_when_replies_wait_for_writes(new_world, tmp_path, monkeypatch):
    world = new_world(admin_token="a-token")
    world.repo.workflow("CI", "ci.yml", ["lint"])
    world.configure("greeting: false")
    pull = world.open(failed=["lint"])

    def page(path):
        return requests.get(world.url + path, auth=("", "a-token"), timeout=10).text

    assert "writes for this hour" not in page("/dashboard")
    spend_writes(world, 495)
    assert world.say(pull, AUTHOR, "@bot run ci") is None
    assert re.search(
        r"writes for this hour are nearly spent.*5 writes left.*wait up to 49 min", page("/dashboard"), re.S
    )
    assert 'runci_github_writes_remaining{installation="0"} 5.0' in page("/metrics")
    assert re.search(r'write_wait_seconds{installation="0",priority="answer"} 29\d\d', page("/metrics"))
    monkeypatch.chdir(tmp_path)
    assert "5 writes left, and replies, statuses or labels wait up to 49 min" in doctor(world).output


def test_a_result_does_not_wait_for_the_turn_of_an_edit_in_between(world):
    pull = world.open(failed=["lint", "unix-cpu"])
    world.gh.quota_remaining = 600
    reply = world.say(pull, AUTHOR, "@bot run ci")
    for name in ("lint", "unix-cpu"):
        pull.job(name).finish()
        world.wait(5)
    assert reply.body.count("✅ passed") == 2


@pytest.mark.slow
def test_a_maintainers_questions_are_all_kept_for_the_reset(world):
    world.configure("greeting: false")
    pulls = [world.open(failed=[]) for _ in range(7)]
    world.gh.quota_remaining = 60
    world.open()
    questions = [world.write(pull, MAINTAINER, "@bot status") for pull in pulls]
    world.settle()
    world.clock.now += 3600
    world.settle()
    assert all(map(reply_to, questions))


def test_a_question_that_fails_after_its_wait_holds_up_no_other(world):
    pull = world.open(failed=[])
    world.gh.quota_remaining = 60
    world.push(pull)
    questions = [world.write(pull, login, "@bot status") for login in (STRANGER, AUTHOR)]
    world.settle()
    world.gh.fail("GET", f"collaborators/{STRANGER}", 403, times=None)
    world.clock.now += 3600
    world.settle()
    assert ["403" in reply_to(questions[0]).body, "CI status" in reply_to(questions[1]).body] == [True, True]


@pytest.mark.parametrize(("failures", "answer"), [(2, "CI status"), (None, "502")])
def test_a_question_that_meets_an_outage_after_its_wait_is_tried_again(world, failures, answer):
    pull = world.open(failed=[])
    world.gh.quota_remaining = 60
    world.push(pull)
    question = world.write(pull, STRANGER, "@bot status")
    world.settle()
    world.gh.fail("GET", f"collaborators/{STRANGER}", 502, times=failures)
    world.clock.now += 3600
    world.wait(600)
    assert answer in reply_to(question).body


def test_an_older_figure_for_the_quota_does_not_replace_a_newer(world):
    limits, now = Limits(world.redis, 0, True), world.clock()
    limits.record(Quota(10, 5000, now + 600), calls=0, heard_at=now)
    limits.record(Quota(900, 5000, now + 600), calls=0, heard_at=now - 60)
    assert limits.wait_until(Priority.AUTOMATIC, CallKind.READ, now) == now + 600


@pytest.mark.slow
@pytest.mark.parametrize(("spent", "comments"), [(CallKind.COMMENT, 0), (CallKind.LABEL, 1)])
def test_only_new_comments_count_towards_the_hour(world, spent, comments):
    world.configure(FEATURES)
    spend_writes(world, 500, kind=spent)
    pull = world.open(failed=[])
    assert (summary_of(world, pull)[0], pull.labels) == ("success", ["pr-awaiting-review"])
    assert len(bot_comments(pull)) == comments


@pytest.mark.slow
def test_statuses_go_before_labels_and_tables_the_queues_first_and_then_the_oldest(world):
    world.configure(FEATURES)
    world.repo.workflow("Queue", "queue.yml", ["lint"], on=["merge_group"])
    *pulls, queued = [world.open() for _ in range(4)]
    world.wait(61)
    for nth in range(80):  # the minute's slots come free one by one, from twenty seconds on
        Limits(world.redis, 0, True).wait_until(Priority.URGENT, CallKind.OTHER, world.clock() - 40 + nth / 2)
    world.gh.calls.clear()
    for pull in reversed(pulls):
        pull.finish()
        world.wait(4)
    group = queued.enqueue()
    world.wait(90)
    heads = [group, *(pull.head for pull in reversed(pulls))]
    assert world.writes()[:4] == [f"POST statuses/{sha}" for sha in heads]
    assert [pull.labels for pull in pulls] == [["pr-awaiting-review"]] * 3


@pytest.mark.slow
def test_a_label_that_is_out_of_date_by_its_turn_is_never_written(world):
    world.configure(FEATURES)
    pull = world.open(failed=[])
    count_every_write(world)
    spend_writes(world, SHARES[Priority.LABEL].writes_an_hour, ago=2400, kind=CallKind.STATUS)
    world.gh.calls.clear()
    world.push(pull)
    world.wait(60)
    pull.finish()
    assert summary_of(world, pull)[0] == "success"
    world.wait(1500)
    assert world.writes("labels") == [] and f"`{pull.head[:7]}`: ✅" in bot_comments(pull)[0].body


@pytest.mark.slow
def test_labels_leave_calls_for_the_rest_of_the_hour(world):
    world.configure(FEATURES)
    world.gh.quota_remaining = 2500
    pull = world.open(failed=[])
    assert (summary_of(world, pull)[0], pull.labels) == ("success", [])
    world.wait(2200)
    assert pull.labels == ["pr-awaiting-review"]


@pytest.mark.slow
def test_a_pull_request_whose_label_waits_is_not_read_meanwhile(world):
    world.configure(FEATURES)
    world.gh.quota_remaining = 3800
    pull = world.open(failed=[])
    world.wait(130)
    world.gh.calls.clear()
    for _ in range(3):
        world.gh.quota_remaining -= 200  # faster than calls are released
        world.open(failed=[])
        world.wait(120)
    assert not [call for call in world.gh.calls if call.path.endswith(f"/pulls/{pull.number}")]
    assert pull.labels == []


def test_the_guard_does_not_wait_for_a_label(world):
    world.configure(FEATURES)
    pull = world.open(failed=[])
    old = pull.run("CI")
    world.wait(61)
    old.rerun()
    world.gh.outbox.clear()
    world.gh.quota_remaining = 2000
    world.push(pull)
    world.wait(61)
    assert old.conclusion == "cancelled"


@pytest.mark.slow
def test_a_pull_request_whose_table_waits_is_not_read_meanwhile(world):
    world.configure("summary: true")
    pull = world.open()
    world.wait(400)
    world.gh.quota_remaining = 2000
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    pull.finish()
    world.wait(130)
    world.gh.calls.clear()
    world.wait(900)
    assert len([call for call in world.gh.calls if call.path.endswith(f"/pulls/{pull.number}")]) == 0


@pytest.mark.slow
def test_a_label_that_lags_outlasts_a_change_of_configuration(world):
    world.configure("greeting: false\nlabels: {status: true}")
    pull = world.open()
    world.wait(400)
    assert pull.labels == ["pr-awaiting-testing"]
    world.gh.quota_remaining = 2500
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    pull.finish()
    world.wait(400)
    assert pull.labels == ["pr-awaiting-testing"]
    world.repo.push(contents={".github/runci.yml": "greeting: false\nlabels: {status: true}\ngroups: {quick: lint}"})
    world.wait(2 * HOUR)
    assert pull.labels == ["pr-awaiting-review"]


@pytest.mark.slow
def test_finished_runs_are_recorded_without_spare_quota(world):
    world.configure("summary: true")
    pull = world.open(failed=["lint"])
    world.wait(61)
    world.gh.quota_remaining = 2500
    world.say(world.repo.issue(AUTHOR), AUTHOR, "@bot help")
    world.repo.workflow("Main", "main.yml", ["a"], on=["push"])
    world.repo.push()
    run = world.repo.runs_by_sha[world.repo.branches["main"]][-1]
    run.finish(["a"])
    run.rerun()
    run.finish()
    world.wait(60)
    for _ in range(5):
        world.push(pull)
        pull.finish()
        world.wait(60)
    assert world.redis.llen(keys.inbox(Subject(world.repo.id, 0))) <= 1


def test_a_long_line_of_writes_does_not_ask_again_every_minute(world):
    most = SHARES[Priority.LABEL].writes_a_minute
    spend_writes(world, most, ago=0, kind=CallKind.STATUS)
    now, line = world.clock() - 0.5, [Limits(world.redis, 0, True, Subject(1, 100 + nth)) for nth in range(3 * most)]
    waits = [limits.wait_until(Priority.LABEL, CallKind.EDIT, now) - now for limits in line]
    assert [int(wait // 60) for wait in waits] == [0] * most + [1] * most + [2] * most
