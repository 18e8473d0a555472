"""Text that must stay off the pages, whichever way it comes, and addresses that must not break them."""

from dataclasses import replace

import pytest

from bot.core.model.jobs import Result
from bot.core.triage.flaky.history import Outcome, origin_of_branch
from bot.core.triage.identity import stored_id
from bot.sandbox.buildkite import Step
from tests import systems
from tests.pages import TOKEN, fail, flake, get, public_world, read
from tests.systems import LOG
from tests.world import AUTHOR, MAINTAINER

pytestmark = pytest.mark.slow

TEST = "tests/test_zebra.py::test_zebra"
ZEBRA_LOG = f"FAILED {TEST} - AssertionError: a zebra got out\n"
REPORT = """<testsuite tests="1" failures="1"><testcase classname="tests.test_zebra" name="test_zebra">
<failure message="a zebra got out">a zebra got out</failure></testcase></testsuite>"""


def with_system(new_world, kind, config="summary: true", keys="", **options):
    system = kind(new_world(public_url=True, admin_token=TOKEN, **options))
    system.configure(config, keys)
    return system.world, system


def zebras(world, *pulls, **options):
    """Return each line that names one, from the repository's pages and those of these pull requests."""
    paths = ["", "/tests", "/tests.json", f"/tests/{stored_id(TEST)}", *(f"/pull/{pull.number}" for pull in pulls)]
    answers = [get(world, path, **options) for path in paths]
    assert answers[0].ok and {answer.status_code for answer in answers} <= {200, 404}
    return [line for answer in answers for line in answer.text.splitlines() if "zebra" in line]


def pass_again(system, pull):
    system.world.say(pull, MAINTAINER, "@bot retry")
    system.finish(pull, None)
    system.world.wait(130)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        (systems.Multibranch, "turned off"),
        (systems.PlainJob, "none"),
        (systems.Buildkite, "turned public"),
        (systems.BuildkiteStep, "none"),
        (systems.AzureStep, "turned public"),
    ],
)
def test_a_private_log_and_its_report_are_on_no_page(new_world, kind, change):
    config, excerpts = "summary: true\nreports: ['**/junit-*.xml']", "on" if change == "turned off" else None
    world, system = with_system(new_world, kind, config, excerpts=excerpts)
    world.repo.private = change == "turned public"
    report = REPORT if hasattr(system, "upload") else None
    flaky = systems.failed_once(system, ZEBRA_LOG, report, MAINTAINER, fork=False)
    pass_again(system, flaky)
    failed = systems.failed_once(system, ZEBRA_LOG, report)
    world.say(failed, AUTHOR, "@bot why")
    world.repo.private = False
    if change == "turned off":
        world.restart(jenkins={"main": world.settings.jenkins["main"].model_copy(update={"excerpts": "off"})})
    assert zebras(world, flaky, failed, as_operator=True) and zebras(world, flaky, failed) == []
    assert get(world, "/tests.json", q="zebra").json() == get(world, "/tests.json", q="okapi").json()


@pytest.mark.parametrize(
    ("url", "is_named"),
    [("https://jenkins.example.org/job/unit/1/", False), ("https://github.com/acme/widget/actions/runs/1/job/2", True)],
)
def test_history_that_names_no_source_is_private_unless_it_is_of_actions(new_world, url, is_named):
    world = public_world(new_world)
    now, origin = world.clock.now, origin_of_branch(world.repo.id, "main")
    old = Outcome("1", "unit", "a" * 40, origin, Result.FAILED, now - 99, now - 99, 60, 1, url)
    world.record.add_outcomes("old:unit:0", [replace(old, faults=("f",), tests=(TEST,))], now)
    world.open()
    world.wait(600)
    assert zebras(world, as_operator=True) and bool(zebras(world)) == is_named


@pytest.mark.parametrize("kind", [systems.Label, systems.Dispatch, systems.Multibranch, systems.Buildkite])
def test_a_forks_branch_called_main_is_not_the_base(new_world, kind):
    world, system = with_system(new_world, kind)
    world.repo.fork_of(AUTHOR).move("main", world.repo.commit(world.repo.branches["main"]), AUTHOR)
    pull = systems.failed_once(system, ZEBRA_LOG, branch="main")
    other = systems.failed_once(system, author="other")
    world.say(other, "other", "@bot why")
    assert "zebra" in read(world, f"/pull/{pull.number}")
    pass_again(system, pull)
    assert zebras(world, other) == []


def test_a_mirror_holds_an_outsiders_code(new_world):
    world = public_world(new_world, 'summary: true\nmirror: "pull-request/{pr}"')
    world.repo.workflow("zebras", "copy.yml", ["zebra"], on=["push"], push_branches="pull-request/*")
    pull = world.open(branch="zebra")
    world.repo.move("pull-request/1", pull.head, MAINTAINER)
    run = world.repo.runs[-1]
    run.finish(["zebra"], log=ZEBRA_LOG)
    world.wait(20)
    world.say(pull, AUTHOR, "@bot retry")
    run.finish()
    world.wait(20)
    assert "a zebra got out" in read(world, "/pull/1") and zebras(world) == []


@pytest.mark.parametrize("whose", ["its earlier commit's", "another pull request's", "the base's"])
def test_of_one_jenkins_job_for_everything_only_builds_of_the_bases_commits_are_the_bases(new_world, whose):
    world, ci = with_system(new_world, systems.PlainJob)
    if whose == "another pull request's":  # with no `{pr}`, nothing in a build says whose it is
        ci.keys = ci.keys.replace('PR: "{pr}", ', "")
        ci.configure("summary: true")
    pull, other = world.open(), world.open(author="other")
    shas = {"its earlier commit's": pull.head, "another pull request's": other.head, "the base's": world.repo.push()}
    world.push(pull)
    values = {"PR": "0" if whose == "the base's" else "1", "COMMIT": shas[whose]}
    ci.job.start(item=ci.job.trigger("ann", values)).finish("FAILURE", log=ZEBRA_LOG)
    world.say(pull, MAINTAINER, "@bot run ci [unit]")
    ci.job.start().finish("FAILURE", log=LOG)
    world.wait(130)
    assert "test_shutdown" in world.say(pull, AUTHOR, "@bot why").body
    assert ("main is failing" in read(world)) == bool(zebras(world)) == (whose == "the base's")


def test_a_secret_in_a_tests_name_or_message_is_masked(new_world):
    world, token = public_world(new_world), "ghp_" + "a1B2" * 9
    flake(world, f"FAILED t.py::test_zebra[{token}] - bad\nFAILED {TEST} - zebra {world.jenkins.token}\n")
    shown = "".join(zebras(world))
    assert "test_zebra[***]" in shown and "zebra ***" in shown
    assert token not in shown and world.jenkins.token not in shown


def test_odd_addresses_get_a_page_or_a_clear_error(new_world):
    world = public_world(new_world)
    world.open()
    expected = {
        200: ["/pull/01", "/tests?page=99", "/tests?page=", "/tests?q=%00", "/tests?q=%ed%a0%80", "/tests?%ff=1"],
        400: ["/tests?page=0", "/tests?page=x", f"/tests?page={'9' * 5000}", "?jobs=-1", f"/tests?q={'é' * 501}"],
        404: ["/pull/0", f"/pull/{'9' * 30}", f"/pull/{'9' * 5000}", "/pull/²", "/tests/%00", "/tests/%ff", "%00"],
    }
    for status, paths in expected.items():
        assert [get(world, path).status_code for path in paths] == [status] * len(paths)


@pytest.mark.parametrize("whose", ["an outsider's", "a private log's"])
def test_a_guess_at_a_tests_name_stays_in_the_reply(new_world, whose):
    kind, author = (systems.Actions, AUTHOR) if whose == "an outsider's" else (systems.Multibranch, MAINTAINER)
    world, system = with_system(new_world, kind, excerpts=None)
    world.repo.private = True
    systems.failed_once(system, ZEBRA_LOG, author=author)
    other, issue = world.open(author="other"), world.repo.issue(MAINTAINER)
    assert (
        TEST in world.say(other, MAINTAINER, f"@bot quarantine [{TEST.replace('zebra', 'zebr')}] #{issue.number}").body
    )
    world.repo.private = False
    assert zebras(world, other) == []


def test_a_bases_incident_is_not_told_in_an_outsiders_words(new_world):
    world, error = public_world(new_world), "ImportError: cannot import name 'cart' from 'shop' (/srv/{}/shop.py)\n"
    world.repo.workflow("CI", "ci.yml", ["lint", "unit"], on=["pull_request", "push"], push_branches="release")
    world.repo.push("release")  # not yet known to be a base
    world.repo.runs[-1].finish(["unit"], log=error.format("app"))
    world.wait(10)
    fail(world, error.format("zebra"), base="release")
    assert "release is broken" in read(world) and zebras(world) == []


def test_a_public_pipelines_step_may_be_explained_from_a_private_ones_log(new_world):
    world, kite = with_system(new_world, systems.Buildkite, excerpts=None)
    world.repo.private = True
    kite.pipeline.visibility, kite.pipeline.steps = "public", [Step("Docs", kind="trigger", triggers="docs")]
    world.buildkite.pipeline("docs", world.repo, ["HTML"])
    pull, build = systems.built(world, kite.pipeline, None)
    build.job("Docs").triggered.finish(["HTML"], log=ZEBRA_LOG)
    build.finish(["Docs"])
    world.wait(40)
    world.repo.private = False
    assert zebras(world, pull, as_operator=True) and zebras(world, pull) == []


def test_a_private_log_that_blames_other_jobs_is_not_quoted(new_world):
    world, system = with_system(new_world, systems.AzureStep, excerpts=None)
    pull = systems.failed_once(system, "##[error]Fast-fail: a zebra got out\n")
    reply = world.say(pull, AUTHOR, "@bot why").body
    assert "gave up" in reply and "zebra" not in reply and zebras(world, pull) == []
