"""The evidence from other jobs on the base, and from other people's pull requests."""

from dataclasses import replace

import pytest

from bot.core.model.jobs import Build, Result
from bot.core.triage import Failure, diagnose
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import base_branch, evidence, history, not_started, other_pulls, verdict
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.flaky.history import Origin, Outcome

HOUR, DAY = 3600, 24 * 3600
FAULT = Fault("t.py::test_a: boom", "t.py::test_a", is_test=True)
FAILURE = Failure(signature=FAULT.signature, faults=(FAULT,))
ORIGINS = {
    "main": Origin("1:main", pushed_to="main"),
    "release": Origin("1:release", pushed_to="release"),
    "ann2": Origin("ann:second", "ann", "ann"),
    "annsorg": Origin("annsorg:topic", "annsorg", "ann"),
    "own": Origin("1:first", actor="me"),
    "own2": Origin("1:second", actor="me"),
    "updated": Origin("cy:topic", "cy", "maintainer"),
    "updated2": Origin("dee:topic", "dee", "maintainer"),
}


def builds(story):
    """Return the failed job's history and another job's. The story has a word for each build, an hour apart.

    `ann` failed with the fault, `+ann` passed, and `~ann` failed the same test in another way. `@ann` is in the other
    job, and `...` is three days of nothing.
    """
    histories, at = ([], []), 0
    for number, word in enumerate(story.split()):
        at += 3 * DAY if word == "..." else HOUR
        who, job = word.lstrip("@+~"), int("@" in word)
        origin = ORIGINS.get(who) or Origin(f"{who}:topic", who, who)
        sha, url = f"{who}{number * bool(origin.pushed_to)}", f"https://ci.example.org/{number}"
        built = Outcome(str(number), f"job {job}", sha, origin, Result.PASSED, at, at, 60, 1, url)
        built = replace(built, base_branch="topic" if "stacked" in who else "")
        if "+" not in word:
            signature = "another message" if "~" in word else FAULT.signature
            built = replace(built, result=Result.FAILED, signature=signature, tests=(FAULT.title,))
        histories[job].extend([built] * (word != "..."))
    return histories, at


@pytest.mark.parametrize(
    ("story", "kind"),
    [
        ("@main", EvidenceKind.BASE_BROKEN),
        ("@main +main", EvidenceKind.BASE_BROKEN),  # the test is in the other shard there
        ("@main @+main", EvidenceKind.BASE_FIXED),
        ("main +main @main", EvidenceKind.BASE_BROKEN),
        ("@main main +main", EvidenceKind.BASE_FIXED),  # the nightly hasn't run since the fix
        ("@main ... ... ... ... ...", None),
        ("main ... ... ... ... ...", EvidenceKind.BASE_BROKEN),
        ("@release", None),
        ("@~main", EvidenceKind.NEW),
        ("@~main @+main", None),
    ],
)
def test_the_base_is_asked_in_every_job(story, kind):
    histories, now = builds(story)
    found = base_branch.on_base(FAULT, FAILURE, histories, "main", now, lambda fix: True)
    assert getattr(found or base_branch.red_on_base(FAULT, histories, "main", now), "kind", None) == kind


@pytest.mark.parametrize(
    ("story", "base_moved", "kind"),
    [
        ("me", False, None),
        ("ann me", False, EvidenceKind.NEW),
        ("ann bob me", False, EvidenceKind.SHARED),
        ("me ann bob", False, EvidenceKind.SHARED),
        ("+cy +main ann bob me me me", False, EvidenceKind.SHARED),
        ("@ann @bob me", False, EvidenceKind.SHARED),
        ("@ann @bob +ann +bob me", False, EvidenceKind.SHARED),
        ("ann bob +release me", False, EvidenceKind.SHARED),
        ("dee +cy ann bob me", False, EvidenceKind.SHARED),  # merging dee's may be what broke the rest
        ("dee +cy eve +cy ann bob me", False, None),
        ("dee eve +cy ... ann bob me", False, EvidenceKind.SHARED),
        ("ann ann2 annsorg me", False, EvidenceKind.NEW),
        ("~ann ~bob me", False, None),
        ("main release me", False, None),
        ("ann +cy bob +dee me", False, None),
        ("ann +cy bob me", True, None),
        ("ann bob +main me", True, None),
        ("ann bob +ann me", False, None),
        ("ann bob me +cy", False, EvidenceKind.NEW),
        ("ann bob me +cy me", False, None),
        ("ann bob me +cy me me", True, EvidenceKind.SHARED_FIXED),
        ("ann bob dee +cy me", True, None),
        ("ann bob +cy dee eve me", False, EvidenceKind.NEW),
        ("ann +cy bob +cy dee +cy eve me", False, None),
        ("stacked stacked2 me", False, None),
        ("own own2 me", False, EvidenceKind.NEW),
        ("updated updated2 me", False, EvidenceKind.SHARED),
    ],
)
def test_three_people_share_a_fault_only_if_the_job_passed_nowhere_meanwhile(story, base_moved, kind):
    histories, _ = builds(story)
    own = [outcome for outcome in histories[0] if outcome.origin.actor == "me"][-1]
    found = other_pulls.shared(FAULT, FAILURE, histories, own, "main", lambda failed, passed: base_moved)
    assert getattr(found, "kind", None) == kind


@pytest.mark.parametrize("is_test", [True, False])
def test_a_base_that_now_fails_in_another_way_leaves_a_doubt(is_test):
    ([broken, later], _), now = builds("main main")
    later = replace(later, signature="other", faults=("other",), tests=("t.py::test_b",) * is_test)
    found = base_branch.on_base(
        replace(FAULT, is_test=is_test), FAILURE, [[broken, later]], "main", now, lambda _: False
    )
    assert found.kind is EvidenceKind.NEW and "only in other ways" in found.words


def test_a_test_among_many_on_the_base_is_still_known_by_name():
    ([red], _), now = builds("~main")
    many = diagnose([f"FAILED t.py::test_{name} - assert 0\n".encode() for name in "abcdefghijk"])
    assert base_branch.red_on_base(FAULT, [[history.with_failure(red, many)]], "main", now)


@pytest.mark.parametrize(
    ("changed", "kind"), [("README.md", EvidenceKind.SHARED), ("src/cart.py", EvidenceKind.NEW), ("t.py", None)]
)
def test_a_changed_file_in_a_shared_faults_traceback_is_only_a_doubt(changed, kind):
    shared = Finding(replace(FAULT, lines=('File "src/cart.py", line 3',)), EvidenceKind.SHARED)
    assert getattr(other_pulls.given_changes(shared, [changed]), "kind", None) == kind


def test_a_shared_fault_counts_all_the_others_and_links_the_latest():
    histories, _ = builds("a b c d e me")
    found = other_pulls.shared(FAULT, FAILURE, histories, histories[0][-1], "main", lambda failed, passed: False)
    assert "5 other pull requests ([e0](https://ci.example.org/4), [d0]" in found.words and "and 2 more" in found.words


@pytest.mark.parametrize(
    ("title", "line", "named"),
    [
        ("tests/test_cart.py::test_total", "", True),
        ("org.shop.CartTest.addsUp", "", True),
        ("ImportError: cannot import name 'x' from 'cart' (/home/ci/shop/src/cart.py)", "", True),
        ("test_x", '  File "/home/ci/shop/src/cart.py", line 3, in <module>', True),
        ("tests/test_till.py::test_cart", "E   ImportError: no module named cart", False),
        ("test_x", '  File "/venv/lib/site-packages/kit/src/cart.py", line 3', False),
    ],
)
def test_a_fault_that_names_a_changed_file_may_be_the_changes_own(title, line, named):
    changed = ["src/cart.py", "tests/test_cart.py", "src/test/java/org/shop/CartTest.java"]
    assert evidence.names_changed_file(Fault("s", title, True, lines=(line,)), changed) is named


@pytest.mark.parametrize(
    ("kind", "result", "word"),
    [
        (EvidenceKind.NEW, Result.FAILED, "unknown"),
        (EvidenceKind.REPEATED, Result.FAILED, "likely this change"),
        (EvidenceKind.REPEATED, Result.TIMED_OUT, "timed out"),
        (EvidenceKind.SHARED, Result.FAILED, "fails on other pull requests"),
        (EvidenceKind.BASE_BROKEN, Result.TIMED_OUT, "broken on the base branch"),
    ],
)
def test_a_failure_with_no_fault_is_judged_by_its_excerpt_and_has_no_key_line(kind, result, word):
    failure = Failure(("the sums differ",), fingerprint="abc")
    finding = Finding(evidence.unnamed_fault(failure), kind, "So" * (kind is not EvidenceKind.NEW))
    explanation = verdict.on_job(failure, [finding], Build("1", result), private=False)
    assert (explanation.verdict, explanation.transient, explanation.telling) == (word, False, "")
    assert explanation.lines == failure.lines and "Failed:" not in explanation.evidence
    assert ("goes by the log's excerpt" in explanation.evidence) == (word not in ("unknown", "timed out"))


@pytest.mark.parametrize(
    ("annotation", "word"),
    [
        ("The job was not started because recent account payments have failed.", "spending limit"),
        ("The job was not started because your account is locked due to a billing issue.", "spending limit"),
        ("The job was not started because an Actions budget is preventing further use.", "spending limit"),
        ('Branch "topic" is not allowed to deploy to prod due to environment protection rules.', "not started"),
        ("The job was not started because it repeatedly failed to be acquired (5 attempts).", None),
        ("GitHub Actions has encountered an internal error when running your job.", "not started"),
    ],
)
def test_a_job_that_github_refused_to_start(annotation, word):
    as_a_log = diagnose([f"##[error]{annotation}\n".encode()])
    assert getattr(not_started.explain(replace(as_a_log, never_ran=True)), "verdict", None) == word
    assert not_started.explain(as_a_log) is None
