"""Whether the default branch is green, and since when it isn't."""

from dataclasses import replace

import pytest

from bot.core.model.jobs import Excuse, Job, Result, Target
from bot.core.pages.base_health import COMMITS_KEPT, health, with_builds, without_job
from bot.core.triage.flaky.history import Outcome, origin_of_branch
from bot.core.triage.identity import stored_id

DAY = 24 * 3600


def builds(results, start=0, branch="main", title="unit"):
    """Each word is one commit's build: "." passed, "!" failed in no test, and else the letters of its failed tests."""
    return [
        Outcome(
            *(f"{n}", title, f"c{n}", origin_of_branch(1, branch), Result.PASSED if word == "." else Result.FAILED),
            *(n, n, 60, 1, ""),
            tests=tuple(word.strip(".!")),
        )
        for n, word in enumerate(results.split(), start)
    ]


def row(history, old=None, job=None):
    return with_builds(old, "main", history, job)


@pytest.mark.parametrize(
    ("results", "job_since", "tests_since"),
    [
        (". a .", None, {}),
        (". a a", ("c1", "c0"), {"a": ("c1", "c0")}),
        ("a a", ("c0", ""), {"a": ("c0", "")}),
        ("a . a", ("c2", "c1"), {"a": ("c2", "c1")}),
        (". a ab", ("c1", "c0"), {"a": ("c1", "c0"), "b": ("c2", "c1")}),
        (". a ! a", ("c1", "c0"), {"a": ("c1", "c0")}),
        (". ! a", ("c1", "c0"), {"a": ("c2", "c0")}),
        (". a !", ("c1", "c0"), {}),
    ],
)
def test_since_which_commit_and_which_came_before(results, job_since, tests_since):
    found = health({"unit": row(builds(results))})
    assert (found.since and found.since[1:]) == job_since
    assert {test: since[1:] for test, since in found.tests.items()} == {
        stored_id(test): since for test, since in tests_since.items()
    }


def test_the_first_failure_outlasts_the_jobs_history():
    history, kept = builds(". " + "a " * 60), None
    for end in range(1, len(history) + 1):
        kept = row(history[max(0, end - 40) : end], kept)
    assert (kept.since.sha, kept.tests[stored_id("a")].sha, len(kept.cells)) == ("c1", "c1", COMMITS_KEPT)


def test_an_older_commits_late_result_changes_no_verdict():
    passed, failed = builds(". a")
    kept = row([replace(passed, at=99)], row([failed]))
    assert ([cell.sha for cell in kept.cells], kept.since.sha) == (["c0", "c1"], "c1")


def test_a_pass_on_a_rerun_is_green_and_marked():
    (failed,) = builds("a")
    kept = row([failed, replace(failed, ref="again", result=Result.PASSED, at=5, attempt=2)])
    assert (kept.since, [cell.flaked for cell in kept.cells]) == (None, [True])


@pytest.mark.parametrize(("branch", "at", "is_removed"), [("main", 9, True), ("main", 1, False), ("release", 9, False)])
def test_only_a_later_run_of_the_same_branch_shows_that_a_job_is_gone(branch, at, is_removed):
    kept = without_job(row(builds("a", start=5)), branch, at)
    assert (kept.is_removed, bool(health({"unit": kept}).failing)) == (is_removed, not is_removed)


def test_other_branches_are_left_out():
    assert row(builds("a", branch="topic")) is None


@pytest.mark.parametrize(
    ("job", "days_later", "failing", "lapsed"),
    [
        (None, 1, 1, 0),
        (None, 15, 0, 1),
        (Job(Target("actions", "unit"), "unit", excuse=Excuse.ALLOWED), 1, 0, 0),
        (Job(Target("actions", "CI", whole_run=True), "CI"), 1, 0, 0),
    ],
)
def test_which_failed_jobs_keep_it_red_while_another_passes(job, days_later, failing, lapsed):
    rows = {
        "ci.yml:unit:0": row(builds("!"), job=job),
        "ci.yml:lint:0": row(builds(".", days_later * DAY, title="lint")),
    }
    assert (len(health(rows).failing), len(health(rows).lapsed)) == (failing, lapsed)
