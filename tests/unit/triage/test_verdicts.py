"""What evidence each verdict on a failure needs."""

from dataclasses import replace

import pytest

from bot.core.model.jobs import Build, Result
from bot.core.triage import Failure, diagnose
from bot.core.triage.failure import Fault
from bot.core.triage.flaky import base_branch, evidence, verdict
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.flaky.history import FlakeEvidence, Origin, Outcome

NOW, DAY = 10_000_000, 24 * 3600
HERE, MAIN = Origin("2:topic", "author", "author"), Origin("1:main", pushed_to="main")
URL = "https://ci.example.org/1"
FAULT = Fault("same", "test_a", is_test=True)
FAILURE = Failure(signature="same", faults=(FAULT,))


def flake(owner="", actor="", place="", sha="elsewhere", age=DAY):
    """With no owner, the code is the repository's own."""
    return FlakeEvidence(
        Origin(place or f"{owner}:branch", owner, actor or owner), sha, NOW - age, URL, trusted=not owner
    )


def outcome(sha, result, at, signature="same", origin=MAIN, ref=""):
    return Outcome(ref or f"{sha}-{at}", "unit", sha, origin, result, at, at, 60, 1, URL, signature * result.broke)


def by_test(sha, at, *tests):
    faults = tuple(Fault("same" if name == "test_a" else name, name).id for name in tests)
    return replace(outcome(sha, Result.FAILED, at, "a set"), faults=faults, tests=tests)


def explained(failure, *kinds, result=Result.FAILED, private=False):
    findings = [Finding(fault, kind, "So") for fault, kind in zip(failure.faults, kinds, strict=True)]
    return verdict.on_job(failure, findings, Build("1", result), private)


def test_infrastructure_needs_a_named_cause():
    assert evidence.outage(FAULT) is None
    assert evidence.outage(replace(FAULT, infrastructure="the network")).words == "The cause is the network"


@pytest.mark.parametrize(
    ("flake_evidence", "flaky"),
    [
        pytest.param([], False, id="none"),
        pytest.param([flake()], True, id="one in trusted code"),
        pytest.param([flake(age=31 * DAY)], False, id="too long ago"),
        pytest.param([flake(sha="here")], False, id="on this commit"),
        pytest.param([flake(place=HERE.place)], False, id="on this pull request"),
        pytest.param([flake("ann")], False, id="one outsider"),
        pytest.param([flake("ann"), flake("ann", sha="another")], False, id="one outsider twice"),
        pytest.param([flake("ann"), flake("anns-org", "ann")], False, id="one outsider with two forks"),
        pytest.param([flake("ann"), flake("bob")], True, id="two outsiders"),
    ],
)
def test_known_flaky_needs_one_trusted_flake_or_two_independent_ones(flake_evidence, flaky):
    assert (evidence.known_flaky(FAULT, flake_evidence, HERE, "here", NOW) is not None) is flaky


@pytest.mark.parametrize(
    ("history", "words"),
    [
        pytest.param([outcome("m1", Result.FAILED, 1)], "a re-run won't help", id="still broken"),
        pytest.param([by_test("m1", 1, "test_a", "test_b")], "a re-run won't help", id="among others"),
        pytest.param(
            [by_test("m1", 1, "test_a"), by_test("m2", 9, "test_b")], "Update your", id="only others fail now"
        ),
        pytest.param([by_test("m1", 1, "test_a"), by_test("m2", 9)], "a re-run won't help", id="no test ran since"),
        pytest.param([outcome("m1", Result.FAILED, 1, "other")], None, id="broken in another way"),
        pytest.param([outcome("m1", Result.FAILED, 1, origin=HERE)], None, id="broken on another branch"),
        pytest.param([outcome("m1", Result.FAILED, 1), outcome("m1", Result.PASSED, 2)], None, id="passed on a re-run"),
        pytest.param([outcome("m1", Result.FAILED, 1), outcome("m2", Result.PASSED, 2)], None, id="fixed before"),
        pytest.param(
            [outcome("m1", Result.FAILED, 1), outcome("m2", Result.PASSED, 9)], "Update your", id="fixed since"
        ),
    ],
)
def test_broken_on_the_base_branch(history, words):
    found = base_branch.on_base(FAULT, FAILURE, [history], "main", 10, lambda fix: fix.first_at >= 5)
    assert words in explained(FAILURE, found.kind).evidence if words else found is None


@pytest.mark.parametrize(
    ("earlier", "blamed"),
    [
        pytest.param(outcome("here", Result.FAILED, 1, origin=HERE), True, id="the same failure"),
        pytest.param(outcome("here", Result.FAILED, 1, origin=HERE, ref="this"), False, id="this very build"),
        pytest.param(outcome("here", Result.FAILED, 1, "other", HERE), False, id="another failure"),
        pytest.param(outcome("before", Result.FAILED, 1, origin=HERE), False, id="another commit"),
        pytest.param(outcome("here", Result.FAILED, 1), False, id="another branch"),
    ],
)
def test_the_change_is_blamed_for_a_failure_that_repeats_on_its_commit(earlier, blamed):
    found = evidence.repeated(FAULT, FAILURE, [earlier], Build("this", Result.FAILED, sha="here"), HERE)
    assert (found is not None) is blamed


@pytest.mark.parametrize(
    ("path", "blamed"),
    [
        ("web/src/cart.js", True),
        ("/home/ci/shop/web/src/cart.js", True),
        ("D:\\a\\shop\\web\\src\\cart.js", True),
        ("../src/cart.js", True),
        ("api/src/cart.js", False),
        ("art.js", False),
        ("/home/ci/shop/node_modules/kit/web/src/cart.js", False),
        ("", False),
    ],
)
def test_an_error_is_blamed_on_a_changed_file_however_the_tool_spells_it(path, blamed):
    assert (evidence.in_diff(replace(FAULT, file=path), ["README.md", "web/src/cart.js"]) is not None) is blamed


TWO = diagnose([b"FAILED a.py::test_one - assert 0\nFAILED a.py::test_two - assert 0\n"])


@pytest.mark.parametrize(
    ("grounds", "word"),
    [
        ((EvidenceKind.FLAKY, EvidenceKind.FLAKY), "known flaky"),
        ((EvidenceKind.OUTAGE, EvidenceKind.FLAKY), "known flaky"),
        ((EvidenceKind.OUTAGE, EvidenceKind.OUTAGE), "infrastructure"),
        ((EvidenceKind.FLAKY, EvidenceKind.NEW), "unknown"),
        ((EvidenceKind.FLAKY, EvidenceKind.BASE_BROKEN), "broken on the base branch"),
        ((EvidenceKind.BASE_BROKEN, EvidenceKind.NEW), "unknown"),
        ((EvidenceKind.BASE_BROKEN, EvidenceKind.IN_DIFF), "likely this change"),
    ],
)
def test_the_worst_fault_gives_the_verdict(grounds, word):
    explanation = explained(TWO, *grounds)
    assert (explanation.verdict, explanation.transient) == (word, word in ("known flaky", "infrastructure"))


def test_a_new_failure_is_named_before_a_flake():
    explanation = explained(TWO, EvidenceKind.FLAKY, EvidenceKind.NEW)
    assert explanation.evidence.startswith("New: `a.py::test_two`.")
    assert explanation.evidence.endswith("Known flaky: `a.py::test_one`.")
    assert "test_two" in explanation.lines[0]


def test_a_private_log_gives_away_no_name():
    explanation = explained(TWO, EvidenceKind.FLAKY, EvidenceKind.NEW, private=True)
    assert "test_" not in explanation.evidence and not explanation.lines


def test_a_flake_does_not_excuse_a_hang():
    assert explained(TWO, EvidenceKind.FLAKY, EvidenceKind.FLAKY, result=Result.TIMED_OUT).verdict == "timed out"
