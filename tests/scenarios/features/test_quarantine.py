"""A quarantined test blocks no summary, for as long as its quarantine holds and green has proof."""

import pytest

from bot.store.records import audit_trail
from tests import systems
from tests.scenarios.features.test_queue_retries import RETRIES, Queued
from tests.systems import LOG
from tests.unit.reports.reading import case, suite
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows, summary_of

TEST = "tests/test_pool.py::test_shutdown"
OTHER = "FAILED tests/test_api.py::test_get - KeyError: 'id'\n"
DAY = 24 * 3600


@pytest.fixture
def world(new_world):
    world = new_world()
    world.repo.workflow("CI", "ci.yml", ["lint", "unit"])
    world.configure("summary: true\ngreeting: false")
    return world


def fail(world, log=LOG, failed=("unit",), **options):
    pull = world.open(**options)
    pull.finish(failed, log=log)
    world.wait(30)
    return pull


def quarantine(world, pull, issue=None, test=TEST):
    issue = issue or world.repo.issue(MAINTAINER)
    return issue, world.say(pull, MAINTAINER, f"@bot quarantine [{test}] #{issue.number}")


def states(world, *pulls):
    return [summary_of(world, pull)[0] for pull in pulls]


def failures_posted(world, pull):
    calls = (call for call in world.gh.calls if call.method == "POST" and call.path.endswith(f"statuses/{pull.head}"))
    return sum(call.body["state"] == "failure" for call in calls)


def test_a_quarantine_passes_every_pull_request_until_its_issue_is_closed(world):
    first, second, broken = fail(world), fail(world), fail(world, LOG + OTHER)
    issue, reply = quarantine(world, first)
    assert f"Quarantined while [#{issue.number}]" in reply.body
    assert states(world, first, second, broken) == ["success", "success", "failure"]
    status, link = second.statuses["runci/summary"], f"/issues/{issue.number}"
    assert status.description == f"Passed, apart from 1 quarantined test (#{issue.number})"
    assert status.target_url.endswith(link)
    [comment] = bot_comments(second)
    assert f"in quarantine and so not blocking: `{TEST}`" in comment.body and link in rows(comment)["unit"]
    issue.close()
    assert states(world, first, second) == ["failure", "failure"]


@pytest.mark.slow
def test_a_new_failure_is_never_red_on_its_way_to_green_and_is_not_retried(world):
    world.configure("summary: true\nretries: {automatic: 2}\nlabels: {status: true}")
    flaked = fail(world, fork=False)
    flaked.run("CI").rerun(jobs=["unit"])
    flaked.finish()
    quarantine(world, flaked)
    pull = fail(world)
    assert states(world, pull) == ["success"] and not failures_posted(world, pull)
    assert pull.run("CI").attempt == 1 and pull.labels == ["pr-awaiting-review"]


def lose_and(end):
    def ended(world, pull, issue):
        world.lose_webhooks()
        end(world, pull, issue)
        world.wait(130)

    return ended


def close_and_reopen(world, pull, issue):
    issue.close()
    world.clock.now += 5
    issue.reopen()


ENDS = {
    "unquarantine": lambda world, pull, issue: world.say(pull, MAINTAINER, f"@bot unquarantine [{TEST}]"),
    "closed, with no webhook": lose_and(lambda world, pull, issue: issue.close()),
    "closed and reopened": close_and_reopen,
    "closed and reopened, with no webhook": lose_and(close_and_reopen),
    "deleted": lambda world, pull, issue: issue.delete(),
    "deleted, with no webhook": lose_and(lambda world, pull, issue: issue.delete()),
}


@pytest.mark.slow
@pytest.mark.parametrize("end", ENDS)
def test_its_end_withdraws_the_green_of_a_pull_request_that_has_long_been_idle(world, end):
    idle, pull = fail(world), fail(world)
    issue, _ = quarantine(world, pull)
    world.wait(1000)
    assert states(world, idle) == ["success"]
    ENDS[end](world, pull, issue)
    assert states(world, idle, pull) == ["failure", "failure"]
    world.wait(300)
    assert states(world, idle) == ["failure"] and "quarantine and so" not in bot_comments(idle)[0].body
    assert len(bot_comments(idle)) == 1
    assert ["quarantine" in entry.command for entry in audit_trail.recent(world.redis, 5)] == [True, True]


@pytest.mark.slow
def test_it_lasts_thirty_days_from_its_latest_command(world):
    pull = fail(world)
    issue, _ = quarantine(world, pull)
    world.clock.now += 2 * DAY
    assert "Quarantined anew" in quarantine(world, pull, issue)[1].body
    for _ in range(6):
        world.clock.now += 5 * DAY - 10
        world.settle()
    assert states(world, pull) == ["success"]
    world.wait(60)
    assert states(world, pull) == ["failure"]
    assert audit_trail.recent(world.redis, 1)[0].detail == "Its 30 days are over."


@pytest.mark.slow
def test_an_issue_that_was_closed_unheard_gives_no_new_green(world):
    issue, _ = quarantine(world, fail(world))
    issue.close()
    world.gh.outbox.clear()
    pull = world.open(failed=None)
    pull.finish(["unit"], log=LOG)
    assert states(world, pull) == ["failure"]
    assert not any(
        call.body["state"] == "success" for call in world.gh.calls if call.path.endswith(pull.head) and call.body
    )


@pytest.mark.slow
def test_a_pull_request_that_changes_the_test_must_pass_it(world):
    quarantine(world, fail(world))
    pull = fail(world, files=["tests/test_pool.py"])
    assert states(world, pull) == ["failure"]
    assert "since this pull request changes `tests/test_pool.py`" in bot_comments(pull)[0].body


SHAPES = {
    "a gate": ({"needs": {"after": ["unit"]}, "gates": ["after"]}, "", "success"),
    "a gate with a fault of its own": ({"needs": {"after": ["unit"]}, "gates": ["after"]}, OTHER, "failure"),
    "a job that needs it": ({"needs": {"after": ["unit"]}}, None, "failure"),
    "a fail-fast sibling": ({"fail_fast": ["unit", "unit (b)"]}, None, "failure"),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_what_comes_after_the_failure(world, shape):
    behaviour, log, expected = SHAPES[shape]
    world.repo.workflow("CI", "ci.yml", ["unit", "after" if "needs" in behaviour else "unit (b)"], **behaviour)
    quarantine(world, world.open())
    pull = world.open()
    pull.job("unit").finish("failure", log=LOG)
    if log is not None:
        pull.job("after").finish("failure", log=f"{log}##[error]Process completed with exit code 1.\n")
    world.wait(30)
    assert states(world, pull) == [expected]
    assert ("from running" in bot_comments(pull)[0].body) == (log is None)
    assert bool(failures_posted(world, pull)) == (expected == "failure")


BEHIND_A_GATE = {
    "the job is optional": ("unit", {"all": ["unit"]}, ["all"], "success"),
    "a skipped job that it needs": ("mid", {"mid": ["unit"], "all": ["unit", "mid"]}, ["all"], "failure"),
    "a skipped job that it doesn't need": ("mid", {"mid": ["unit"], "all": ["unit"]}, ["all"], "success"),
    "a broken job that it needs": ("mid", {"mid": ["unit"], "all": ["mid"]}, ["mid", "all"], "failure"),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", BEHIND_A_GATE)
def test_a_gate_answers_for_the_optional_jobs_that_it_needs(world, shape):
    optional, needs, gates, expected = BEHIND_A_GATE[shape]
    world.repo.workflow("CI", "ci.yml", ["unit", *needs], needs=needs, gates=gates)
    world.configure(f"summary: {{optional: [{optional}]}}")
    quarantine(world, pull := world.open())
    pull.job("unit").finish("failure", log=LOG)
    if "mid" in gates:
        pull.job("mid").finish("failure", log=OTHER)
    pull.finish()
    assert states(world, pull) == [expected] and bool(failures_posted(world, pull)) == (expected == "failure")


RELEASES = """name: CI
on: [pull_request, merge_group]
jobs:
  unit: {}
  release: {needs: unit, if: "github.ref == 'refs/heads/main'"}
  all: {needs: [unit, release], if: always()}
"""


@pytest.mark.slow
def test_a_job_that_would_not_have_run_anyway_is_no_obstacle(world):
    shape = {"needs": {"release": ["unit"], "all": ["unit", "release"]}, "gates": ["all"], "skips": {"release"}}
    entry, _ = in_queue(world, jobs=("unit", "release", "all"), source=RELEASES, **shape)
    pull = world.open()
    for run in (entry.run, pull.run("CI")):
        run.job("unit").finish("failure", log=LOG)
        run.finish()
    assert states(world, pull) == ["success"] and not failures_posted(world, pull)
    assert entry.summary() == "success" and "failure" not in entry.states


@pytest.mark.slow
def test_a_report_that_is_named_later_takes_the_green_back(world):
    quarantine(world, pull := world.open())
    pull.job("unit").upload("junit-unit", {"report.xml": suite(case("test_other"))})
    pull.finish(["unit"], log=LOG)
    assert states(world, pull) == ["success"]
    world.configure("summary: true\nreports: [junit-*]")
    world.wait(130)
    assert states(world, pull) == ["failure"]


@pytest.mark.slow
def test_one_that_ends_before_the_repository_has_heard_of_it_leaves_no_green(world):
    pull, issue = fail(world), world.repo.issue(MAINTAINER)
    world.write(pull, MAINTAINER, f"@bot quarantine [{TEST}] #{issue.number}")
    world.deliver()
    world.work()
    assert pull.statuses["runci/summary"].state == "success"
    issue.close()
    assert states(world, pull) == ["failure"]


@pytest.mark.slow
def test_more_jobs_than_are_read_at_a_time(world):
    world.repo.workflow("CI", "ci.yml", jobs := [f"unit ({n})" for n in range(25)])
    pull = fail(world, failed=jobs)
    quarantine(world, pull)
    assert states(world, pull) == ["success"]
    own = world.open()
    own.job("unit (9)").finish("failure", log=OTHER)
    own.finish(jobs, log=LOG)
    assert states(world, own) == ["failure"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", systems.SYSTEMS)
def test_on_each_ci_system(new_world, kind):
    system = kind(world := new_world())
    system.configure("summary: true")
    pull = systems.failed_once(system)
    assert states(world, pull) == ["failure"]
    quarantine(world, pull)
    assert states(world, pull) == ["success"]
    assert states(world, systems.failed_once(system, OTHER)) == ["failure"]


@pytest.mark.slow
def test_a_log_that_cannot_be_read_blocks(world):
    quarantine(world, world.open())
    pull = world.open()
    pull.finish(["unit"], log=LOG)
    pull.job("unit").log = None
    assert states(world, pull) == ["failure"]


@pytest.mark.slow
def test_a_known_flakes_verdict_offers_the_command_which_works_as_it_stands(world):
    flaked = fail(world, fork=False)
    flaked.run("CI").rerun(jobs=["unit"])
    flaked.finish()
    pull, issue = fail(world), world.repo.issue(MAINTAINER)
    offer = f"@bot quarantine [{TEST}] #issue"
    assert f"`{offer}`" in bot_comments(pull)[0].body
    world.say(pull, MAINTAINER, offer.replace("#issue", f"#{issue.number}"))
    assert states(world, pull) == ["success"]
    assert offer not in (answer := world.say(pull, AUTHOR, "@bot why").body) and "not blocking" in answer


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["protection", "rulesets"])
def test_the_reply_warns_of_a_required_check_that_stays_red(world, kind):
    world.repo.workflow("CI", "ci.yml", ["lint", "unit", "all"], needs={"all": ["unit"]}, gates=["all"])
    getattr(world.repo, kind)["main"] = ["runci/summary", "lint", "unit", "all"]
    assert "also requires `unit`, `all`, which" in quarantine(world, fail(world))[1].body


@pytest.mark.slow
def test_a_mistyped_test_gets_the_nearest_name_unless_that_is_from_a_private_log(new_world):
    world = new_world(excerpts="off")
    system = systems.Multibranch(world)
    world.repo.workflow("CI", "ci.yml", ["other"])
    system.configure("summary: true")
    pull = systems.failed_once(system)
    pull.finish(["other"], log=OTHER)
    world.wait(30)
    assert "Did you mean `tests/test_api.py::test_get`?" in quarantine(world, pull, test="test_get")[1].body
    assert "test_pool" not in quarantine(world, pull, test="test_shutdown")[1].body


@pytest.mark.slow
def test_a_read_only_repository_gets_no_quarantine(world):
    world.restart(read_only=("acme/*",))
    pull = fail(world)
    quarantine(world, pull)
    dry_runs = audit_trail.trail(world.redis, world.repo.id, audit_trail.DRY_RUNS)
    assert f"quarantine {TEST}" in [entry.command for entry in dry_runs]
    world.restart(read_only=())
    world.push(pull)
    pull.finish(["unit"], log=LOG)
    assert states(world, pull) == ["failure"]


def in_queue(world, config="summary: true", **workflow):
    entry = Queued(world, config, **workflow)
    return entry, quarantine(world, entry.pull)[0]


@pytest.mark.slow
def test_in_the_queue_it_passes_with_no_failure_on_the_way_until_its_end(world):
    entry, issue = in_queue(world, jobs=("unit", "all"), needs={"all": ["unit"]}, gates=["all"])
    entry.run.job("unit").finish("failure", log=LOG)
    assert entry.finish(log="") == "success" and "failure" not in entry.states
    assert f"(#{issue.number})" in summary_of(world, entry.pull, entry.sha)[1]
    world.wait(900)
    issue.close()
    assert entry.summary() == "failure"


@pytest.mark.slow
def test_in_the_queue_a_change_to_the_test_is_really_tested(world):
    entry, _ = in_queue(world)
    entry.pull.files = ["tests/test_pool.py"]
    assert entry.finish(["unit"], LOG) == "failure"


@pytest.mark.slow
def test_in_the_queue_only_what_still_blocks_is_retried(world):
    shape = {"jobs": ("lint", "unit", "all"), "needs": {"all": ["lint", "unit"]}, "gates": ["all"]}
    entry, _ = in_queue(world, f"summary: true\n{RETRIES}", **shape)
    entry.run.job("unit").finish("failure", log=LOG)
    entry.run.job("lint").finish("failure", log=systems.OUTAGE)
    assert [entry.finish(log=""), entry.finish(log="")] == ["pending", "success"] and "failure" not in entry.states
    assert (entry.run.executions("lint"), entry.run.executions("unit")) == (2, 1)


@pytest.mark.slow
def test_a_step_that_the_failure_skipped_blocks(world):
    quarantine(world, pull := world.open())
    pull.job("unit").later_steps = ["mypy"]
    pull.finish(["unit"], log=LOG)
    assert states(world, pull) == ["failure"] and "kept a later step from running" in bot_comments(pull)[0].body
