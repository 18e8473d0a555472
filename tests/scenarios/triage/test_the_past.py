"""`runci report`, and how the service learns what happened before it came."""

import json

import pytest
from click.testing import CliRunner

from bot.cli.main import main
from bot.core.model.repo_state import Past
from bot.core.triage.flaky.by_test import Counts
from bot.store import formats, keys
from bot.store.keys import DAY, Subject
from bot.store.queue.lease import read_state
from bot.store.records import failing_tests
from tests.checkup import no_settings
from tests.scenarios.conftest import ROUND
from tests.scenarios.triage.test_flaky import COMPILER, NETWORK, fail, why
from tests.scenarios.triage.test_verdicts_by_test import failing, flake, is_retried
from tests.world import MAINTAINER


def build(world, log="", seconds=600, cured=True, job="unix-cpu"):
    """Build a pull request with no webhook. With a log, the job fails and is run again."""
    world.clock.now += 10
    pull = world.repo.open_pull(MAINTAINER, fork=False)
    pull.finish([job] * bool(log), seconds=seconds, log=log)
    if log:
        pull.run("CI").rerun(jobs=[job])
        pull.finish([] if cured else [job], log=log)
    pull.close()
    world.gh.outbox.clear()
    world.clock.now += 10


def two_weeks(world):
    build(world, failing("too_old"))
    world.clock.now += 15 * DAY
    build(world, failing("a", "b"))
    build(world)
    build(world, COMPILER, cured=False)
    world.clock.now += 3 * DAY
    build(world, failing("a"), seconds=1200)
    build(world, NETWORK, seconds=30, job="lint")


def known_flakes(world):
    return {test.name: Counts(*test[-4:]) for test in failing_tests.listed(world.redis, world.repo.id, world.clock())}


@pytest.fixture
def report(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **changes):
        env = no_settings() | {"GITHUB_TOKEN": world.gh.token, "RUNCI_GITHUB_URL": world.gh.url}
        result = CliRunner().invoke(main, ["report", *arguments], env=env | changes, catch_exceptions=False)
        assert world.writes() == [] and world.redis.keys("runci:history*") == []
        return result

    return run


def test_the_report_lists_flaky_tests_and_jobs_with_their_cost(world, report):
    two_weeks(world)
    result = report("acme/widget")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 0 and "5 runs and 4 re-runs so far" in result.stderr
    assert "3 failures went away with no change to the code, and cost 30 min 30 sec of machine time." in lines
    rows = [line for line in lines if line[:1].isdigit()][1:]
    assert rows == ["2 25 min t.py::test_a", "1 5 min t.py::test_b", "2 30 min CI / unix-cpu", "1 30 sec CI / lint"]
    assert "TimeoutError: too slow" in lines


@pytest.mark.slow
def test_the_report_as_json_for_other_days(world, report):
    two_weeks(world)
    found = json.loads(report(f"{world.gh.url}/acme/widget/actions", "--days", "30", "--json").stdout)
    assert [(test["name"], test["flakes"], test["lost_seconds"]) for test in found["tests"]] == [
        ("t.py::test_a", 2, 1500),
        ("t.py::test_too_old", 1, 600),
        ("t.py::test_b", 1, 300),
    ]
    assert (found["runs"], found["complete"], found["jobs"][0]["name"]) == (6, True, "CI / unix-cpu")
    assert json.loads(report("acme/widget", "--days", "1", "--json").stdout)["runs"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "changes", "words"),
    [
        (["widget"], {}, "as OWNER/REPO"),
        (["acme/.."], {}, "as OWNER/REPO"),
        (["acme/none"], {}, "There is no repository acme/none"),
        (["https://example.org/acme/widget"], {}, "That repository is on example.org"),
        (["acme/widget", "--days", "0"], {}, "--days"),
        (["acme/widget"], {"GITHUB_TOKEN": None}, "Set GITHUB_TOKEN"),
        (["acme/widget"], {"GITHUB_TOKEN": "wrong"}, "rejects the token"),
    ],
)
def test_the_report_says_what_is_wrong(report, arguments, changes, words):
    result = report(*arguments, **changes)
    assert result.exit_code and words in result.stderr and not result.stdout


@pytest.mark.slow
def test_the_report_reads_past_githubs_thousand_runs(world, report):
    world.repo.workflow("Hourly", "hourly.yml", ["ping"], on=["schedule"])
    build(world, failing("a"))
    for number in range(1100):
        world.clock.now += number % 2
        world.repo.run_schedule()
    found = json.loads(report("acme/widget", "--json").stdout)
    assert found["runs"] == 1101 and found["tests"][0]["name"] == "t.py::test_a"


@pytest.mark.slow
def test_a_report_that_runs_out_of_quota_says_how_far_it_got(world, report):
    for _ in range(30):
        build(world, failing("a"))
    world.gh.quota_remaining = 640
    result = report("acme/widget", "--json")
    found = json.loads(result.stdout)
    assert result.exit_code == 1 and "This goes back only to" in result.stderr and world.gh.quota_remaining > 500
    assert not found["complete"] and 0 < found["tests"][0]["flakes"] == found["runs"] < 30


@pytest.mark.slow
def test_a_log_that_cannot_be_read_still_counts_for_its_job(world, report):
    build(world, failing("a"))
    world.gh.fail("GET", "/logs", times=None)
    output = report("acme/widget").stdout
    assert "CI / unix-cpu" in output and "For 1 flake, no single test" in output


@pytest.mark.slow
def test_a_rerun_that_cannot_be_listed_is_left_out_with_a_warning(world, report):
    for _ in range(2):
        build(world, failing("a"))
    world.gh.fail("GET", f"/runs/{world.repo.runs[-1].id}/jobs", 403, times=None)
    result = report("acme/widget", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["complete"], found["tests"][0]["flakes"]) == (1, False, 1)
    assert "This leaves out 1 re-run" in result.stderr


@pytest.mark.slow
def test_the_report_counts_every_leg_and_attempt_of_a_large_run_but_no_job_that_never_ran(world, report):
    world.repo.workflow("CI", "ci.yml", jobs := [f"leg-{n}" for n in range(150)])
    run = world.repo.open_pull(MAINTAINER).run("CI")
    run.job("leg-149").never_start("The job was not started because your account is locked due to a billing issue.")
    for failed in (jobs[:30], jobs[:1], []):
        run.finish(failed, log=failing("a"))
        if failed:
            run.rerun(jobs=[*failed, "leg-149"])
    found = json.loads(report("acme/widget", "--json").stdout)
    assert (found["tests"][0]["flakes"], found["tests"][0]["lost_seconds"], len(found["jobs"])) == (31, 31 * 60, 30)


@pytest.mark.slow
def test_a_new_repositorys_flakes_are_known_on_the_first_day(world):
    two_weeks(world)
    world.open()
    world.wait(ROUND + 30)
    assert {name: total.flakes for name, total in known_flakes(world).items()} == {"t.py::test_a": 2, "t.py::test_b": 1}
    assert is_retried(world, failing("b")) and not is_retried(world, failing("too_old"))


@pytest.mark.slow
def test_its_red_nightly_is_known_too(world):
    world.configure("greeting: false\nsummary: true")
    world.repo.workflow("Nightly", "nightly.yml", ["all"], on=["schedule"])
    world.repo.run_schedule()
    world.repo.runs[-1].finish(["all"], log=failing("a"))
    world.gh.outbox.clear()
    world.clock.now += DAY
    world.open()
    world.wait(ROUND + 30)
    pull = fail(world, failing("a"))
    world.wait(40)
    assert "broken on the base branch" in pull.comments[0].body


@pytest.mark.slow
def test_older_reruns_teach_their_flakes_and_skew_no_rate(world):
    build(world, failing("a"))
    for _ in range(60):
        build(world)
    world.open()
    world.wait(ROUND + 120)
    assert list(known_flakes(world)) == ["t.py::test_a"]
    assert {len(world.record.outcomes(job)) for job in world.record.jobs()} == {50}
    assert "known flaky" in why(world, fail(world, failing("a")))


@pytest.mark.slow
def test_it_learns_only_from_spare_quota(world):
    two_weeks(world)
    world.gh.quota_remaining = 800
    world.open()
    world.wait(3000)
    assert not [call for call in world.gh.calls if "created" in call.query or call.path.endswith("/logs")]
    world.wait(1500)
    assert "t.py::test_a" in known_flakes(world)


@pytest.mark.slow
def test_a_run_that_never_loads_does_not_hide_the_older_ones(world):
    build(world, failing("a"))
    build(world)
    world.gh.fail("GET", f"/runs/{world.repo.runs[-1].id}/jobs", times=None)
    world.open()
    world.wait(4 * 3600)
    assert list(known_flakes(world)) == ["t.py::test_a"]


@pytest.mark.slow
def test_the_second_releases_flakes_join_the_history_by_test(world):
    flake(world, failing("a"))
    before, subject = known_flakes(world), Subject(world.repo.id, 0)
    world.redis.delete(*keys.tests(world.repo.id), keys.counted_builds(world.repo.id))
    for _ in range(2):
        state = read_state(world.redis, subject)
        world.redis.set(keys.state(subject), formats.dump_versioned(state.with_repo(past=Past())))
        world.wait(130)
        assert known_flakes(world) == before != {}
