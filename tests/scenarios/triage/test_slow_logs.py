"""Logs are read beside the visits, so a slow one delays only its own explanation."""

import threading

import pytest

from bot.store.queue.scheduler import sweep
from tests.processes import wait_for
from tests.world import AUTHOR, bot_comments, reply_to, rows, summary_of
from workers.reconcile import reconcile
from workers.runtime import current

ERROR = b"src/widget.cc:88:10: error: 'old_name' was not declared in this scope\n"


@pytest.fixture
def trickle():
    """A log that ends once the test lets it."""
    may_end = threading.Event()

    def log():
        yield b"building\n"
        may_end.wait(60)
        yield ERROR

    log.end = may_end.set
    yield log
    may_end.set()


def visit_all(world):
    """Run the rq jobs as a long-running worker does, without waiting for the logs being read in the background."""
    current.set(world.runtime)
    world.deliver()
    sweep(world.runtime.queue, world.clock())
    queue = world.runtime.queue
    while queue.count:
        reconcile(*queue.fetch_job(queue.pop_job_id()).args)


@pytest.mark.parametrize("notify", ["never", "failure"])
def test_the_result_goes_out_first_and_the_cause_is_edited_in(world, trickle, notify):
    world.configure(f"greeting: false\nnotify: {notify}")
    pull = world.open(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci")
    pull.finish(failed=["lint"], log=trickle)
    visit_all(world)
    assert rows(reply)["lint"].startswith("❌") and "I am reading the logs" in reply.body
    trickle.end()
    world.wait(1)
    [last] = bot_comments(pull)
    assert "old_name" in last.body and "I am reading" not in last.body
    assert (last is reply) == (notify == "never")


@pytest.mark.slow
def test_slow_logs_hold_up_neither_commands_nor_another_repositorys_logs(world, trickle):
    slow = [world.repo.open_pull(f"author-{nth}") for nth in range(10)]
    for pull in slow:
        pull.finish(failed=["lint"], log=trickle)
        pull.comment(pull.author, "@bot why")
    repo = world.gh.repo("acme/other")
    repo.workflow("CI", "ci.yml", ["lint"])
    other = repo.open_pull(AUTHOR)
    other.finish(failed=["lint"], log=ERROR)
    question, command = world.write(other, AUTHOR, "@bot why"), world.write(slow[0], "author-0", "@bot run ci")
    visit_all(world)
    assert "CI triggered" in reply_to(command).body
    wait_for(lambda: visit_all(world) or "old_name" in reply_to(question).body, "the quick log's excerpt")
    trickle.end()


@pytest.mark.slow
def test_a_slow_log_for_the_record_does_not_hold_up_the_merge_queue(world, trickle):
    world.configure("summary: true")
    world.repo.workflow("Queue", "queue.yml", ["all"], on=["merge_group"])
    broken, queued = world.open(), world.open(failed=[])
    broken.finish(failed=["lint"], log=trickle)
    world.deliver()
    world.clock.now += 2
    visit_all(world)
    sha = queued.enqueue()
    world.deliver()
    world.clock.now += 2
    visit_all(world)
    assert world.repo.checks.statuses[sha]["runci/summary"].state == "pending"
    trickle.end()
    assert summary_of(world, broken)[0] == "failure"


def test_a_log_is_downloaded_once_for_the_retry_the_record_and_a_question(world):
    world.configure("retries: {automatic: 1}")
    pull = world.open()
    pull.finish(failed=["lint"], log=ERROR)
    world.wait(10)
    assert "old_name" in world.say(pull, AUTHOR, "@bot why").body
    assert sum(call.path.endswith("/logs") for call in world.gh.calls) == 1


def test_a_log_that_could_not_be_read_is_tried_again_for_the_next_question(world):
    pull = world.repo.open_pull(AUTHOR)
    pull.finish(failed=["lint"], log=ERROR)
    world.gh.outbox.clear()
    world.gh.fail("GET", "/logs$", 404)
    assert "couldn't read the log" in world.say(pull, AUTHOR, "@bot why").body
    assert "old_name" in world.say(pull, AUTHOR, "@bot why").body


@pytest.mark.slow
def test_a_log_that_keeps_failing_does_not_hold_up_the_merge_queue(world):
    world.configure("summary: true")
    world.repo.workflow("Queue", "queue.yml", ["all"], on=["merge_group"])
    queued = world.open(failed=[])
    world.gh.fail("GET", "/logs$", times=None)
    world.open(failed=["lint"])
    world.wait(70)
    sha = queued.enqueue()
    world.wait(2)
    assert world.repo.checks.statuses[sha]["runci/summary"].state == "pending"
