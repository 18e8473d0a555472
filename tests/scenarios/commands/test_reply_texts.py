"""Each kind of reply on a pull request of 101 jobs, kept in `replies/` to be read and compared.

After a change to the wording, run this with REWRITE_REPLIES=1, and read the difference as a contributor would.
"""

import os
import re
from pathlib import Path

import pytest

from bot.cli.demo import large
from bot.cli.demo.project import NETWORK_LOG
from tests.world import AUTHOR, MAINTAINER, bot_comments, rows

FOLDER = Path(__file__).parents[1] / "replies"


@pytest.fixture
def repo(world):
    repo = large.large_repo(world.gh)
    repo.grant(MAINTAINER, "write")
    return repo


def opened(world, repo, failures=None, **options):
    pull = large.open_pull(repo, AUTHOR, **options)
    if failures is not None:
        large.finish(pull, failures)
    world.wait(30)
    return pull


def in_view(body):
    folded = re.sub(r"(?s)<details><summary>(.*?)</summary>.*?</details>", r"\1", body)
    return [line for line in re.sub(r"<!--.*?-->", "", folded).splitlines() if line.strip()]


def keep(name, pull, comment=None):
    """Compare a comment, by default the summary's, with its file in `replies/`. Ids, SHAs and times are masked."""
    if comment is None:
        status, comment = pull.repo.checks.statuses[pull.head]["runci/summary"], bot_comments(pull)[0]
        asked = f"runci/summary: {status.state}: {status.description}\nIts link: {status.target_url}"
    else:
        question = next(other for other in pull.comments if f"-{other.id} -->" in comment.body or other is comment)
        asked = f"{question.author}: {question.body}" if question is not comment else "Nobody asked."
    text = re.sub(r"\n\n<!-- runci:.*", "\n", f"```\n{asked}\n```\n\n{comment.body}")
    text = re.sub(r"https?://[^\s)]+", lambda url: re.sub(r"\d+", "N", url[0].rpartition("/engine/")[2]), text)
    text = re.sub(r"\d\d:\d\d UTC", "12:00 UTC", text.replace(pull.head, "a" * 40).replace(pull.head[:7], "a" * 7))
    if os.environ.get("REWRITE_REPLIES"):
        (FOLDER / f"{name}.md").write_text(text)
    assert text == (FOLDER / f"{name}.md").read_text()
    assert len(in_view(comment.body)) <= 25


@pytest.mark.slow
def test_questions_after_a_failure(world, repo):
    repo.workflow("Benchmarks", "benchmarks.yml", ["bench"], skips={"bench"})
    pull = opened(world, repo, large.FAILURES)
    repo.checks.set_status(
        pull.head, "codecov/patch", "failure", "codecov", "", "https://coverage.example.org/engine/report"
    )
    assert sum(map(len, large.WORKFLOWS.values())) == 101 and len(large.WORKFLOWS) == 15

    keep("summary-failed", pull)
    for name, words in {
        "status": "@bot status",
        "status-of-a-workflow": "@bot status [Docker, codecov]",
        "help": "@bot help",
        "why": "@bot why",
        "why-a-job-that-passed": "@bot why [mypy]",
        "why-another-service": "@bot why [codecov/patch]",
        "names-that-are-no-job": "@bot run ci [xpu, Benchmarks, runci/summary, lnit]",
        "name-with-nothing-near": "@bot run ci [qqq]",
        "hint": "LGTM, @bot ok to test",
    }.items():
        keep(name, pull, world.say(pull, AUTHOR, words))
    assert not world.writes("rerun")
    assert len(rows(world.say(pull, AUTHOR, "@bot status [CI]"))) == len(large.WORKFLOWS["CI"])
    assert len(rows(world.say(pull, AUTHOR, "@bot why [runci/summary]"))) == len(large.FAILURES) + 1


@pytest.mark.slow
def test_while_ci_runs(world, repo):
    pull = opened(world, repo)
    keep("summary-running", pull)
    for job in pull.run("CI").jobs[:-2]:
        job.finish()
    keep("gate-that-waits", pull, world.say(pull, AUTHOR, "@bot run ci [all-green]"))
    keep("cancel", pull, world.say(pull, AUTHOR, "@bot cancel"))


@pytest.mark.slow
def test_everything_runs_again_and_passes(world, repo):
    pull = opened(world, repo, large.FAILURES)
    reply = world.say(pull, MAINTAINER, "@bot test this please")
    keep("run-all-started", pull, reply)
    large.finish(pull, {})
    world.wait(60)
    keep("run-all-passed", pull, reply)
    keep("summary-passed", pull)


@pytest.mark.slow
def test_the_legs_of_a_matrix_go_in_turn_and_the_failed_one_first(world, repo):
    leg = "test (macos, 3.14)"
    pull = opened(world, repo, {leg: large.TEST_LOG})
    keep("legs-in-turn", pull, world.say(pull, AUTHOR, "@bot run ci [test]"))
    assert [job.name for job in pull.run("CI").jobs if job.status != "completed"] == [leg]


@pytest.mark.slow
def test_a_retry_fails_again(world, repo):
    pull = opened(world, repo, large.FAILURES)
    reply = world.say(pull, AUTHOR, "@bot rerun failed jobs please")
    large.finish(pull, {name: log for name, log in large.FAILURES.items() if name.startswith("test")})
    world.wait(60)
    keep("retry-failed-again", pull, reply)


@pytest.mark.slow
def test_the_last_automatic_retry_fails(world, repo):
    repo.write_file(".github/runci.yml", large.CONFIG + "retries: {automatic: 2}\n")
    outage = {"image (arm64, slim)": NETWORK_LOG}
    pull = opened(world, repo, outage)
    for _ in range(2):
        large.finish(pull, outage)
        world.wait(60)
    keep("automatic-retries-spent", pull, bot_comments(pull)[1])
    assert not [comment for comment in bot_comments(pull) if "likely to help" in "".join(in_view(comment.body))]


@pytest.mark.slow
def test_a_required_job_is_skipped(world, repo):
    repo.workflows["wheels.yml"].skips = {"sdist"}
    pull = opened(world, repo, {})
    keep("summary-required-skipped", pull)
    keep("nothing-failed-but-red", pull, world.say(pull, AUTHOR, "@bot run ci"))
    keep("override", pull, world.say(pull, MAINTAINER, "@bot override [sdist] nothing is released from here"))


@pytest.mark.slow
def test_a_first_pull_request_awaits_approval(world, repo):
    pull = opened(world, repo, needs_approval=True)
    keep("summary-awaits-approval", pull)
    earlier = world.say(pull, AUTHOR, "@bot run ci [slow] models=bert")
    keep("held", pull, world.say(pull, AUTHOR, "@bot test this please"))
    world.wait(30)
    keep("held-earlier", pull, earlier)
    assert "slow models=bert" in "".join(in_view(bot_comments(pull)[0].body))
    keep("approved", pull, world.say(pull, MAINTAINER, "@bot ok to test"))
