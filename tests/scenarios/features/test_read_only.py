"""RUNCI_READ_ONLY, `runci try`, and the repository's page."""

import html
import re

import pytest
import requests
from click.testing import CliRunner

from bot.cli.main import main
from bot.core.commands.table import COMMANDS
from bot.core.model.jobs import Target
from bot.sandbox.azure import Stage
from bot.services.ci import connection
from bot.services.errors import ReadOnly
from bot.store.health import deployment
from bot.store.keys import Subject
from bot.store.queue.lease import KnownRepo, Lease
from tests.checkup import no_settings
from tests.scenarios.triage.test_flaky import COMPILER, NETWORK
from tests.world import AUTHOR, MAINTAINER, STRANGER, bot_comments, rows, summary_of
from workers.reader import Reader

TOKEN = "the-admin-token-of-these-tests"
EVERYTHING = """
summary: true
labels: {status: true, external: [contributor]}
template: {Why: any}
guard: true
retries: {automatic: 2}
notify: always
allow: {label: ready}
jobs:
  gpu: {label: ci/gpu, workflow: gpu.yml}
  bench: {dispatch: bench.yml, after_merge: start}
  edge: {jenkins: edge, on_push: true}
  kite: {buildkite: kite}
  azp: {azure: 42}
"""
SAID = [
    *(f"run ci [{job}]" for job in ("lint", "gpu", "bench", "edge", "kite", "azp", "all")),
    *("run ci [lint] repeat=3", "retry", "why", "status", "help", "ok to test", "override [lint] it is down"),
    *("quarantine [test_pool] #99", "unquarantine [test_pool]", "update branch", "cancel", "frobnicate"),
]


@pytest.fixture
def world(new_world):
    world = new_world(admin_token=TOKEN, read_only="acme/*")
    world.repo.workflow("CI", "ci.yml", ["lint", "unix-cpu"], on=["pull_request", "merge_group"])
    return world


def page(world):
    answer = requests.get(f"{world.url}/dashboard/acme/widget", auth=("", TOKEN), timeout=30)
    assert answer.status_code == 200
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]+>", " ", answer.text, flags=re.S)).split())


def writes(world):
    servers = (world.jenkins, world.buildkite, world.azure)
    return world.writes() + [call.path for server in servers for call in server.calls if call.method != "GET"]


@pytest.mark.slow
def test_every_command_and_feature_writes_nothing(world):
    assert all(any(said.startswith(spec.forms[0].usage.partition(" [")[0]) for said in SAID) for spec in COMMANDS)
    azure = world.azure.pipeline("azp", world.repo, [Stage("Test", ["unit"])], fetch_depth=1)
    world.configure(EVERYTHING.replace("42", str(azure.id)))
    world.repo.workflow("GPU", "gpu.yml", ["cuda"], on=["labeled"], label="ci/gpu")
    world.repo.workflow(
        "Bench", "bench.yml", ["b"], on=["workflow_dispatch"], inputs=["runci_pr", "runci_sha", "runci_id"]
    )
    project = world.jenkins.project("edge", world.repo)
    world.buildkite.pipeline("kite", world.repo, ["unit"])
    held = world.open(author="newcomer", needs_approval=True)
    world.say(held, MAINTAINER, f"@bot ok to test {held.head}")
    world.open(author="ann", needs_approval=True).add_label(MAINTAINER, "ready")
    world.push(held, contents={".github/runci.yml": "gaurd: true"})
    pull = world.open()
    job = project.discover(pull)
    pull.finish(["lint"], log=NETWORK)
    world.wait(40)
    world.repo.push()
    for said in SAID:
        world.say(pull, MAINTAINER, f"@bot {said}")
    world.push(pull)
    job.trigger()
    world.say(pull, MAINTAINER, "@bot cancel")
    world.push(pull)
    world.wait(70)
    pull.merge(MAINTAINER)
    world.wait(300)
    assert writes(world) == []
    shown = page(world)
    for words in (
        *(f"start {name} on" for name in ("lint", "gpu", "bench", "edge", "kite", "azp")),
        *("approve run", "cancel run", "cancel lint", "set runci/summary", "set runci/template", "add the label"),
        *("Thank you for the pull request", "CI triggered", "retry 1 of 2", "After the merge", "has mistakes"),
        "merge main into",
    ):
        assert words in shown, words
    assert world.record.jobs()


def test_the_transports_refuse_a_write_that_a_feature_forgot_to_hold_back(world):
    world.open()
    runtime = world.runtime
    [repo] = deployment.read_repos(world.redis)
    reader = Reader.new(
        runtime, Lease.new(world.redis, Subject(repo.id, 1), runtime.clock), KnownRepo(repo, 0), lambda sha: None
    )
    for path in ("/repos/ACME/widget/issues/1/comments", f"/repositories/{repo.id}/issues/1/comments"):
        with pytest.raises(ReadOnly):
            runtime.client.call(None, "POST", path, body={"body": "Hello"})
    with pytest.raises(ReadOnly):
        connection.connect(reader.context, Target("jenkins", "edge", server="main")).request("POST", "job/edge/build")
    assert writes(world) == []


@pytest.mark.slow
def test_going_live_releases_no_backlog(world):
    world.configure("summary: true\nretries: {automatic: 1}\njobs: {bench: {dispatch: bench.yml, after_merge: start}}")
    world.repo.workflow(
        "Bench", "bench.yml", ["b"], on=["workflow_dispatch"], inputs=["runci_pr", "runci_sha", "runci_id"]
    )
    pull, merged = world.open(), world.open(failed=[])
    pull.finish(["lint"], log=NETWORK)
    world.say(pull, AUTHOR, "@bot run ci [bench]")  # held for an approval
    world.say(pull, MAINTAINER, "@bot override [lint] it is down")
    world.wait(40)
    # These are still in the inboxes at the restart, and the last one's webhook is lost.
    merged.merge(MAINTAINER)
    late = world.repo.open_pull("ann")
    world.write(pull, MAINTAINER, "@bot run ci [lint]")
    world.deliver()
    world.write(pull, MAINTAINER, "@bot run ci [unix-cpu]")
    world.gh.outbox.clear()
    world.clock.now += 2
    world.restart(read_only=())
    world.wait(3600)
    assert not world.writes("dispatches|rerun")
    assert not any("Thank you" in comment.body for thread in (pull, late, merged) for comment in bot_comments(thread))
    assert "approved" in world.say(pull, MAINTAINER, f"@bot ok to test {pull.head}").body.lower()
    assert not world.writes("dispatches|rerun")
    assert "CI triggered" in world.say(pull, MAINTAINER, "@bot run ci [lint]").body
    pull.finish(["lint"], log=COMPILER)
    assert summary_of(world, pull)[0] == "failure"
    assert "Thank you" in bot_comments(world.open(author="bob"))[0].body


@pytest.mark.parametrize("head", ["is older than the bot", "is in the inbox", "had its webhook lost"])
def test_going_live_starts_no_job_for_an_earlier_push(world, head):
    world.configure("jobs: {bench: {dispatch: bench.yml, on_push: true}}")
    inputs = ["runci_pr", "runci_sha", "runci_id"]
    world.repo.workflow("Bench", "bench.yml", ["b"], on=["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
    pull = world.repo.open_pull(MAINTAINER)
    if head == "is older than the bot":
        world.gh.outbox.clear()
        world.clock.now += 600
    world.say(pull, MAINTAINER, "@bot status")
    if head != "is older than the bot":
        pull.push()
        world.deliver() if head == "is in the inbox" else world.gh.outbox.clear()
    world.clock.now += 5
    world.restart(read_only=())
    world.wait(5)
    pull.edit(title="Another title")
    world.wait(200)
    assert not world.writes("dispatches")
    world.push(pull)
    assert len(world.writes("dispatches")) == 1


@pytest.mark.slow
def test_going_live_retries_no_earlier_failure(world):
    world.configure("retries: {automatic: 1}")
    earlier, later = world.open(), world.open(author="ann")
    earlier.finish(["lint"], seconds=1, log=NETWORK)
    world.deliver()
    world.clock.now += 5
    world.restart(read_only=())
    world.wait(60)
    later.finish(["lint"], log=NETWORK)
    for pull in (earlier, later):
        pull.edit(title="Another title")
    world.wait(200)
    assert (earlier.run("CI").attempt, later.run("CI").attempt) == (1, 2)


def test_a_reply_is_finished_after_a_spell_of_read_only(world):
    world.restart(read_only=())
    pull = world.open(failed=["lint"])
    reply = world.say(pull, AUTHOR, "@bot run ci")
    for read_only in (("*",), ()):
        world.restart(read_only=read_only)
        world.wait(60)
    pull.finish()
    world.wait(60)
    assert rows(reply)["lint"].startswith("✅") and pull.run("CI").attempt == 2


def test_the_page_says_what_came_of_each_mention(world):
    world.restart(read_only=())
    world.gh.repo("acme/.github").write_file(".github/runci-defaults.yml", "notify: failure\nguard: true")
    world.configure("guard: false")
    pull = world.open(failed=["lint"])
    world.say(pull, "quoter", "> @bot run ci\n\nWhat does that do?")
    world.say(pull, "talker", "I like @bot a lot.")
    pull.edit_comment(world.write(pull, "editor", "Hello"), "@bot run ci")
    world.say(pull, "other[bot]", "@bot run ci")
    world.say(pull, "typist", "@bot rnu ci")
    for _ in range(6):
        world.say(pull, STRANGER, "@bot cancel")
    world.say(pull, AUTHOR, "@bot run ci [lint]")
    shown = page(world)
    for who, outcome in {
        "quoter": "in a quote",
        "talker": "no command",
        "editor": "edited",
        "other[bot]": "not allowed",
        "typist": "not understood",
        f"{STRANGER} #1 page cancel I did nothing: only": "not allowed",
        STRANGER: "capped",
        f"{AUTHOR} #1 page run ci [lint]": "running",
    }.items():
        assert re.search(rf"ago {re.escape(who)}[^–●]*[–●] {outcome} ", shown), who
    assert "guard false .github/runci.yml" in shown
    assert "notify failure .github/runci-defaults.yml in acme/.github" in shown
    assert "slash false built in" in shown


def test_the_page_leaves_out_the_comments_of_an_app_with_another_name(new_world):
    world = new_world(app=True, name="ci-bot", admin_token=TOKEN)
    [greeting] = bot_comments(world.open())
    assert "@ci-bot" in greeting.body and "bot[bot]" not in page(world)


def test_the_page_needs_the_token_and_a_known_repository(world):
    world.open()
    assert requests.get(f"{world.url}/dashboard/acme/widget", timeout=30).status_code == 401
    assert requests.get(f"{world.url}/dashboard/acme/other", auth=("", TOKEN), timeout=30).status_code == 404


@pytest.fixture
def trying(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **changes):
        env = no_settings() | {"GITHUB_TOKEN": world.gh.token, "RUNCI_GITHUB_URL": world.gh.url, "COLUMNS": "200"}
        result = CliRunner().invoke(main, ["try", *arguments], env=env | changes, catch_exceptions=False)
        assert writes(world) == []
        return result

    world.repo.open_pull(AUTHOR, files=["src/widget.cc"]).finish(["unix-cpu"], log=COMPILER)
    return run


@pytest.mark.slow
def test_try_shows_the_merge_of_an_update(world, trying):
    world.repo.push()
    output = trying("acme/widget#1", "@bot update branch").output
    assert f"merge main into {world.repo.pulls[1].head[:7]}" in output and "I would merge" in output


def test_try_shows_the_jobs_the_summary_and_the_causes(world, trying):
    for named in ("acme/widget#1", f"{world.gh.url}/acme/widget/pull/1/files"):
        output = trying(named).output
        assert "1 failed, 1 passed" in output and "would be: failure" in output
        assert "unix-cpu: likely this change" in output and "'old_name' was not declared" in output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["@bot run ci"], ["start unix-cpu on", "CI triggered"]),
        (["@bot run ci", "--as", STRANGER], ["start and stop nothing", "only the pull request's author"]),
        (["@bot why"], ["It would reply", "likely this change"]),
        (["> @bot run ci"], ["would not reply", "in a quote"]),
        (["Hello"], ["would not reply", "doesn't mention @bot"]),
        (["/retest", "--config", "own.yml"], ["start unix-cpu on"]),
        (["@bot run ci", "--config", "bad.yml"], ["start and stop nothing", "did you mean", "until bad.yml is"]),
        (["@ci-bot run ci"], ["would not reply", "RUNCI_NAME=ci-bot"]),
    ],
)
def test_try_shows_what_a_comment_would_do(trying, tmp_path, arguments, words):
    (tmp_path / "own.yml").write_text("slash: true")
    (tmp_path / "bad.yml").write_text("slahs: true")
    output = trying("acme/widget#1", *arguments).output
    assert [text for text in words if text not in output] == [], output


def test_try_names_the_file_given_with_config_in_its_reply_too(trying, tmp_path):
    (tmp_path / "bad.yml").write_text("slahs: true")
    output = " ".join(trying("acme/widget#1", "@bot run ci", "--config", "bad.yml").output.split())
    assert output.count("Nothing can start until bad.yml is mended") == 2


def test_try_shows_each_way_in_which_one_test_fails(world, trying):
    pull = world.repo.open_pull(AUTHOR)
    for job in pull.run("CI").jobs:
        job.finish("failure", log=f"FAILED t.py::test_a - OSError: no {job.name} here\n== 1 failed in 1s ==\n")
    output = trying(f"acme/widget#{pull.number}").output
    assert all(f"no {job.name} here" in output for job in pull.run("CI").jobs)


def test_try_works_with_a_token_that_may_not_see_roles(world, trying):
    world.gh.fail("GET", "/permission|^/user$", status=403, times=None)
    output = trying("acme/widget#1", "@bot run ci").output
    assert "can't see who has write access" in output and "start unix-cpu" in output


@pytest.mark.parametrize(
    ("named", "changes", "words"),
    [
        ("acme/widget", {}, "OWNER/REPO#N"),
        ("acme/widget#9", {}, "no pull request acme/widget#9"),
        ("acme/other#1", {}, "no pull request acme/other#1, or the token can't read it at http"),
        ("https://git.example.org/acme/widget/pull/1", {}, "set RUNCI_GITHUB_URL"),
        ("acme/widget#1", {"GITHUB_TOKEN": None}, "Set GITHUB_TOKEN"),
        ("acme/widget#1", {"GITHUB_TOKEN": "wrong"}, "Bad credentials"),
    ],
)
def test_try_names_what_is_wrong(trying, named, changes, words):
    result = trying(named, **changes)
    assert result.exit_code and words in result.output


def test_try_sends_no_token_where_a_checked_out_file_says(world, trying, tmp_path):
    file = tmp_path / ".env"
    file.write_text(f"RUNCI_GITHUB_URL={world.gh.url}")
    file.chmod(0o644)
    assert "chmod 600 .env" in trying("acme/widget#1", RUNCI_GITHUB_URL=None).output and not world.gh.calls
    file.chmod(0o600)
    assert "1 failed" in trying("acme/widget#1", RUNCI_GITHUB_URL=None).output


@pytest.mark.slow
@pytest.mark.parametrize("heard", [True, False])
def test_a_rename_does_not_make_a_repository_live(world, heard):
    world.restart(read_only=("acme/widget",))
    world.configure("summary: true")
    pull = world.open()
    world.repo.rename("gizmo")
    if not heard:
        world.gh.outbox.clear()
    world.wait(400)
    pull.finish(["lint"])
    world.say(pull, MAINTAINER, "@bot run ci")
    assert not world.writes()

    world.clock.now += 5
    world.restart(read_only=())
    assert "CI triggered" in world.say(pull, MAINTAINER, "@bot run ci").body
