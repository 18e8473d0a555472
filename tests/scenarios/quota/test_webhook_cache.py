"""While a blocking job runs, the webhook cache replaces reads from GitHub. A lost webhook only delays a result."""

from threading import Barrier

import pytest

from tests import busy
from tests.marks import slow
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows, summary_of

CHECK = 301  # ten poll periods


@pytest.fixture
def world(new_world):
    world = new_world(app=True)
    busy.set_up(world.repo, jobs=10, workflows=5)  # job-0 and job-5 are in "CI 0"
    return world


def running(world):
    pull = world.open(body=busy.BODY)
    world.wait(10)
    world.gh.calls.clear()
    return pull


def drop(world, *events):
    world.shuffle = lambda hooks: [hook for hook in hooks if hook.event not in events]


def listings(world):
    return sum(call.path.endswith("/jobs") for call in world.gh.calls)


def keep_busy(world, pull, seconds):
    """Keep other jobs' webhooks coming, so that the bot can't detect a lost one by the silence."""
    for _ in range(0, seconds, 20):
        world.repo.workflows["ci-4.yml"].jobs.append(name := f"extra-{world.gh.next_id()}")
        pull.run("CI 4").advance()
        pull.job(name).start()
        world.wait(20)


@pytest.mark.slow
def test_a_large_push_stays_within_its_budget(new_world):
    world = new_world(app=True)
    busy.set_up(world.repo)
    pull = busy.green_pull(world)
    cost = busy.cost(busy.api_calls(busy.one_push(world, pull, 300), world.repo))
    assert cost.charged <= 42 and cost.writes <= 10 and cost.requests <= 200, cost
    assert (summary_of(world, pull)[0], pull.labels[-1]) == ("failure", "pr-work-in-progress")
    [table] = bot_comments(pull)
    assert (table.body.count("| ❌ failed"), table.body.count("| ✅ passed")) == (7, 143)


def test_a_pass_brings_no_visit_and_a_failure_shows_at_once_with_no_listing(world):
    pull = running(world)
    pull.job("job-0").finish()
    world.wait(4)
    assert world.gh.calls == []
    pull.job("job-1").finish("failure")
    world.wait(4)
    assert pull.statuses["runci/summary"].description == "job-1: failed"
    assert "pr-work-in-progress" in pull.labels
    assert not listings(world)


@pytest.mark.slow
def test_the_table_changes_at_the_first_failure_and_the_end_and_the_status_still_names_the_first(world):
    pull = running(world)
    for name in ("job-9", "job-0", "job-5"):
        pull.job(name).finish("failure")
        world.wait(20)
    assert (world.writes("PATCH|statuses")) == [f"POST statuses/{pull.head}", "PATCH issues/comments/N"]
    pull.finish()
    assert summary_of(world, pull) == ("failure", "job-9: failed")
    assert bot_comments(pull)[0].body.count("| ❌ failed") == 3


@pytest.mark.slow
def test_a_rerun_by_hand_takes_back_the_failure_at_once(world):
    pull = running(world)
    pull.run("CI 0").finish(failed=["job-0"])
    assert summary_of(world, pull)[0] == "failure"
    pull.run("CI 0").rerun(jobs=["job-0"])
    world.wait(4)
    assert pull.statuses["runci/summary"].state == "pending"


def test_green_is_read_from_github_whatever_the_webhooks_said(world):
    pull = running(world)
    pull.finish()
    told = world.gh.outbox[:]
    pull.run("CI 0").rerun()
    world.gh.outbox[:] = told
    assert summary_of(world, pull)[0] == "pending"
    assert not world.writes("statuses")


def test_it_turns_green_when_the_last_blocking_job_passes_in_a_run_that_goes_on(world):
    world.configure("summary: {optional: job-5}")
    pull = running(world)
    for nth in (1, 2, 3, 4):
        pull.run(f"CI {nth}").finish()
    world.wait(10)
    pull.job("job-0").finish()
    world.wait(4)
    assert pull.statuses["runci/summary"].state == "success"


def test_a_late_webhook_of_a_job_does_not_undo_a_newer_one(world):
    pull = running(world)
    pull.job("job-0").finish("failure")
    world.gh.outbox.reverse()
    assert summary_of(world, pull)[0] == "failure"


@pytest.mark.parametrize("lost", [["workflow_job"], slow(["workflow_job", "workflow_run"])], ids=" and ".join)
def test_where_job_events_never_arrive_it_polls(world, lost):
    drop(world, *lost)
    pull = running(world)
    assert "| job-9 |" in bot_comments(pull)[0].body
    pull.job("job-0").finish("failure")
    world.wait(31)
    assert pull.statuses["runci/summary"].state == "failure"


@pytest.mark.slow
def test_one_lost_failure_is_found_within_ten_poll_periods(world):
    pull = running(world)
    pull.job("job-0").finish("failure")
    world.gh.outbox.clear()
    keep_busy(world, pull, CHECK)
    assert pull.statuses["runci/summary"].state == "failure"


@pytest.mark.slow
def test_a_lost_rerun_is_found_within_ten_poll_periods(world):
    pull = running(world)
    pull.run("CI 0").finish(failed=["job-0"])
    world.wait(10)
    pull.run("CI 0").rerun()
    world.gh.outbox.clear()
    keep_busy(world, pull, CHECK)
    assert pull.statuses["runci/summary"].state == "pending"


@pytest.mark.slow
def test_a_run_that_is_deleted_before_its_end_is_named_once(world, idle):
    pull = running(world)
    gone = pull.run("CI 0")
    world.repo.runs_by_sha[pull.head].remove(gone)
    pull.finish()
    world.wait(CHECK)
    written = world.writes("statuses")
    state, description = summary_of(world, pull)
    assert state == "pending" and "no longer lists the run of CI 0" in description
    idle(world, 2 * CHECK)
    assert world.writes("statuses") == written


def test_another_services_check_counts_without_a_listing_of_all_checks(world):
    pull = running(world)
    for conclusion, label in (("failure", "pr-work-in-progress"), (None, "pr-awaiting-testing")):
        pull.set_check("coverage", conclusion)
        world.wait(4)
        assert pull.labels[-1] == label
    assert not [call for call in world.gh.calls if "check-runs" in call.path]


@pytest.mark.slow
def test_a_held_command_reads_no_listings_while_it_waits_and_starts_without_any_webhook(world):
    pull = running(world)
    pull.job("job-0").finish("failure")
    reply = world.say(pull, AUTHOR, "@bot run ci [job-0]")
    world.wait(5)
    world.gh.calls.clear()
    world.wait(120)
    assert rows(reply)["job-0"].startswith("⏸") and not listings(world)
    world.lose_webhooks()
    pull.run("CI 0").finish()
    world.wait(31)
    assert "CI triggered" in reply.body


@pytest.mark.parametrize(("config", "count"), [(busy.ALL_FEATURES, 4), ("greeting: false", 9)], ids=["all", "none"])
def test_a_start_takes_one_round_of_reads(world, config, count):
    """Each read is held until all the others have come, which they can't if any waits for its answer."""
    world.configure(config)
    pull = world.open(failed=["job-0"], body=busy.BODY)
    world.wait(5)
    together, reads = Barrier(count, timeout=10), []

    def hold(method, path, when):
        if when == "before" and not world.writes("rerun") and method == "GET":
            reads.append(path)
            together.wait()

    world.gh.intercept = hold
    assert "CI triggered" in world.say(pull, MAINTAINER, "@bot run ci [job-0]").body
    assert len(reads) == count and not together.broken


@pytest.mark.slow
def test_the_merge_queues_commit_is_followed_from_webhooks_too(world):
    world.repo.workflow("Queue", "queue.yml", [f"leg-{nth}" for nth in range(20)], on=["merge_group"])
    pull = world.open(failed=[], body=busy.BODY)
    sha = pull.enqueue()
    world.wait(10)
    world.gh.calls.clear()
    for job in world.repo.runs_by_sha[sha][0].jobs:
        job.finish()
        world.wait(4)
    assert summary_of(world, pull, sha)[0] == "success"
    assert busy.cost(world.gh.calls).charged <= 10


@pytest.mark.slow
def test_a_rerun_that_the_list_of_runs_does_not_show_yet_takes_the_green_back(world, idle):
    pull = world.open(failed=[], body=busy.BODY)
    idle(world, 3600)
    run = pull.run("CI 0")
    run.rerun()
    run.attempt, run.status, run.conclusion = 1, "completed", "success"
    assert summary_of(world, pull)[0] == "pending"


@pytest.mark.slow
def test_a_new_run_that_the_list_does_not_show_yet_is_looked_for_again(world, idle):
    world.repo.workflow("Late", "late.yml", ["late"], on=["labeled"])
    pull = world.open(failed=[], body=busy.BODY)
    world.repo.workflows["late.yml"].label = "late"
    pull.finish()
    idle(world, 3600)
    pull.add_label(MAINTAINER, "late")
    hidden = world.repo.runs_by_sha[pull.head].pop()
    world.wait(1)
    world.repo.runs_by_sha[pull.head].append(hidden)
    assert summary_of(world, pull)[0] == "pending"


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["late", "lost"])
def test_a_check_that_has_passed_since_does_not_stay_red(world, fate):
    world.configure("summary: {required: coverage}")
    pull = running(world)
    pull.set_check("coverage", "failure")
    failure = world.gh.outbox[:]
    if fate == "lost":
        assert summary_of(world, pull)[0] == "failure"
    pull.set_check("coverage", "success")
    world.gh.outbox.clear()
    keep_busy(world, pull, CHECK)
    world.gh.outbox += failure
    assert summary_of(world, pull)[0] == "pending"


@pytest.mark.slow
def test_a_job_that_its_reviewer_has_sent_back_to_the_queue_no_longer_waits_for_one(world):
    pull = running(world)
    for job in (job for run in pull.runs for job in run.jobs if job.name != "job-0"):
        job.finish()
    job = pull.job("job-0")
    for status, words in (("waiting", "A person must approve"), ("queued", "Jobs have yet to finish")):
        job.status = status
        job.announce()
        world.wait(60)
        assert summary_of(world, pull)[1].startswith(words)


@pytest.mark.slow
def test_a_job_that_may_be_skipped_does_not_end_the_search_for_lost_failures(world):
    world.configure("summary: {required: [job-0, job-1], may_skip: job-1}")
    world.repo.workflows["ci-1.yml"].skips = {"job-1"}
    pull = running(world)
    pull.job("job-0").finish("failure")
    world.gh.outbox.clear()
    keep_busy(world, pull, CHECK)
    assert pull.statuses["runci/summary"].description == "job-0: failed"
