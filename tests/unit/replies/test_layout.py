"""A reply's layout: what stays unfolded however many jobs there are, and the text around the table."""

import random
from pathlib import Path

import pytest

from bot.core.model.jobs import Build, Check, Result
from bot.core.replies import explanations, layout
from bot.core.replies.rows import Kind, Row
from bot.core.tasks.task import Explanation
from bot.core.triage import diagnose
from bot.core.triage.flaky import verdict
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.logs.key_line import find_key_line
from tests.cases import Conversation, facts, job
from tests.world import AUTHOR, STRANGER, cells

LOGS = Path(__file__).parents[1] / "logs/small"


@pytest.mark.parametrize("seed", range(30))
def test_no_row_is_lost_and_no_failure_is_folded_behind_a_lesser_row(seed):
    pick = random.Random(seed)
    kinds = pick.sample(list(Kind), pick.randint(1, 5))
    rows = [Row(f"job {n}", None, "state", pick.choice(kinds), f"flow {n % 15}") for n in range(pick.randint(1, 120))]
    causes = [(f"job {n}", Explanation("unknown", f"Cause {n}.", lines=("x",), telling="x")) for n in range(seed % 11)]
    notes = ["A note."] * pick.randint(0, 9)
    body = layout.page("The answer", rows, [*notes, *explanations.paragraphs(causes, notes), "More.", "Next."])

    assert cells(body).keys() == {row.title for row in rows}
    assert layout.lines_in_view(body) <= 25
    shown = cells(body.partition("<details>")[0])
    failed = [row.title in shown for row in rows if row.kind is Kind.FAILED]
    assert all(failed) or sum(failed) == len(shown)


def test_rows_that_no_comment_can_hold_are_counted():
    rows = [Row(f"job {n} {'x' * 100}", None, "state", Kind.PASSED, f"flow {n % 15}") for n in range(1500)]
    body = layout.page("The answer", rows, [])
    counts = [int(line.split()[0].replace(",", "")) for line in body.splitlines() if line.endswith("not shown.")]
    assert len(body) < layout.MAX_BODY and len(cells(body)) + sum(counts) == 1500


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("pytest-q.txt", "assert 250 == 750"),
        ("composer-phpunit.txt", "Failed asserting that 250 is identical to 750."),
        ("npm6-mocha.txt", "AssertionError [ERR_ASSERTION]: Expected values to be strictly equal: 250 !== 750"),
        ("rake-minitest.txt", "Expected: 750 Actual: 250"),
        ("jasmine.again.txt", "Expected 250 to be 750."),
        ("ant-junit.again.txt", "expected:<900> but was:<990>"),
        ("prove.again.txt", "# got: '250' # expected: '750'"),
    ],
)
def test_a_tests_key_line_says_why_it_failed(name, line):
    failure = diagnose([(LOGS / name).read_bytes()])
    assert find_key_line(failure, failure.faults[0]).endswith(line)


def explained(log, private=False):
    failure = diagnose([log.encode()])
    return verdict.on_job(
        failure, [Finding(fault, EvidenceKind.NEW) for fault in failure.faults], Build("1", Result.FAILED), private
    )


def test_one_test_that_fails_in_other_words_on_each_system_is_one_cause():
    logs = {system: f"FAILED t.py::test_a - OSError: {system} says no\n== 1 failed in 1s ==\n" for system in "abc"}
    (told,) = explanations.paragraphs([(system, explained(log)) for system, log in logs.items()], [])
    assert told.startswith("**a, b, c: unknown.**") and "> `OSError: a says no` · `OSError: b says no`" in told
    assert "c says no" in told


def test_a_private_log_gives_no_key_line():
    assert explained("FAILED t.py::test_a - OSError: hunter2\n== 1 failed in 1s ==\n", private=True).telling == ""


def test_status_shows_red_checks_and_absent_required_jobs():
    checks = (Check("codecov/patch", Result.FAILED), Check("cla", Result.PASSED))
    known = facts(job(result=Result.PASSED), config="summary: {required: [unit, docs]}", checks=checks)
    assert Conversation(known).say(AUTHOR, "status").rows == {
        "codecov/patch": "❌ failed",
        "docs": "⏳ not run yet (required)",
        "unit": "✅ passed",
    }


@pytest.mark.parametrize("login", [STRANGER, AUTHOR])
@pytest.mark.parametrize(
    ("typed", "recorded"),
    [
        ("rerun failed jobs please", "run ci [failed]"),
        ("retry unit because the pool was down", "retry [unit]"),
        ("retry what blocks", "retry what blocks"),
    ],
)
def test_the_audit_trail_has_only_the_names_of_a_bare_list(login, typed, recorded):
    assert Conversation(facts(job())).say(login, typed).request.command == recorded
