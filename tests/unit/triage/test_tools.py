"""The logs of many tools, each with its answers. logs/README.md says how they were made."""

import json
import random
import re
from pathlib import Path

import pytest

from bot.core.model.jobs import Build, Result
from bot.core.triage.flaky import evidence, verdict
from bot.core.triage.flaky.history import FlakeEvidence, Origin
from tests.marks import seeds
from tests.unit.triage.test_excerpts import EXIT, LOGS, OUTAGE, actions, freestyle, jenkins, log, read, step

ANSWERS = {
    f"{path.parent.name}/{name}": answer
    for path in sorted(LOGS.glob("*/answers.json"))
    for name, answer in json.loads(path.read_text(encoding="utf-8")).items()
}
TWICE, WITH_MORE = ([name for name in ANSWERS if (LOGS / f"{name}.{kind}.txt").exists()] for kind in ("again", "more"))
RELEASED = json.loads((Path(__file__).parents[1] / "stored/format-1-signatures.json").read_text(encoding="utf-8"))
RECORDED = json.loads((Path(__file__).parents[1] / "stored/format-2-faults.json").read_text(encoding="utf-8"))


def words(text):
    return " ".join(text.split())


def is_retried(text, flakes):
    """Whether the log `text` would be retried, if the failures in the logs `flakes` were known flakes."""
    known = {fault.id for flake in flakes for fault in read(flake).faults}
    failure, flake = read(text), FlakeEvidence(Origin("1:main"), "earlier", 0, "", True)
    findings = [
        evidence.outage(fault)
        or evidence.known_flaky(fault, [flake] * (fault.id in known), Origin("2:topic"), "here", 0)
        or evidence.Finding(fault, evidence.EvidenceKind.NEW)
        for fault in failure.faults
    ]
    return verdict.on_job(failure, findings, Build("1", Result.FAILED), private=False).transient


def test_every_log_has_an_answer():
    assert {f"{path.parent.name}/{path.name.partition('.')[0]}" for path in LOGS.glob("*/*.txt")} == set(ANSWERS)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_excerpt_shows_the_cause(name):
    for wrap in (str, actions, jenkins, freestyle):
        failure = read(wrap(log(name)))
        assert [text for text in ANSWERS[name]["shows"] if words(text) not in words(" ".join(failure.lines))] == []
        assert bool(failure.infrastructure) == ANSWERS[name].get("infrastructure", False)
        assert failure.signature == read(log(name)).signature


@pytest.mark.parametrize("name", TWICE)
def test_a_failure_is_the_same_in_another_run(name):
    assert read(log(name)).signature == read(log(f"{name}.again")).signature != ""
    assert read(log(name)).fingerprint == read(log(f"{name}.again")).fingerprint != ""
    assert is_retried(log(f"{name}.again"), [log(name)])


@pytest.mark.parametrize("name", WITH_MORE)
def test_a_new_failure_beside_a_flake_is_not_retried(name):
    alone, more = read(log(name)), read(log(f"{name}.more"))
    assert "" != more.signature != alone.signature
    assert more.fingerprint != alone.fingerprint
    assert {fault.id for fault in alone.faults} < {fault.id for fault in more.faults}
    assert not is_retried(log(f"{name}.more"), [log(name)])
    assert is_retried(log(name), [log(f"{name}.more")])


@pytest.mark.parametrize("seed", seeds(200))
def test_a_log_with_one_more_failed_test_is_never_retried(seed):
    """The added test may come from any test runner, and fails in the same run or in one before or after."""
    rng = random.Random(seed)
    flaky, other = rng.sample(WITH_MORE, 2)
    flakes = [log(flaky), log("pytest-network")]
    if rng.random() < 0.5:
        # Some of these logs fail the same test of the same small project.
        added = re.sub("(?i)(multiplies|discount)", r"\1x", log(other))
        text = "\n".join(rng.sample([rng.choice(flakes), added], 2))
    else:
        text = log(f"{flaky}.more")
    noise = "".join(f"[{n}/900] compiling\n" for n in range(rng.choice([0, 3, 500])))
    wrap = rng.choice([str, actions, jenkins, freestyle])
    assert is_retried(wrap(noise + flakes[0]), flakes)
    assert not is_retried(wrap(noise + text), flakes)


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("small/mocha", "1 failing"),
        ("small/vitest", "1 failed\x1b[39m\x1b[22m\x1b[2m | "),
        ("small/node-tap", "fail 1"),
        ("small/rspec", "1 failure"),
        ("small/minitest", "1 failures"),
        ("small/phpunit", "Failures: 1"),
        ("small/exunit", "1 failure"),
        ("small/bazel", "1 fails"),
        ("small/surefire-old", "Failures: 1"),
        ("small/pytest-q", "1 failed"),
        ("small/ava", "1 test failed"),
        ("composed/scalatest", "failed 1"),
        ("composed/dotnet-test", "Failed:     1"),
        ("composed/playwright", "1 failed"),
        ("cargo-test", "1 failed"),
        ("gtest", "1 FAILED TEST"),
        ("gradle-test", "1 failed"),
    ],
)
def test_fewer_failures_than_the_tool_counted_are_not_retried(name, total):
    failure = read(short := log(name).replace(total, total.replace("1", "2", 1)))
    assert failure.faults and not failure.signature
    assert not is_retried(short, [log(name)])


@pytest.mark.parametrize("ending", ["./run.sh: line 3:  4121 Segmentation fault", "error: prices.csv is stale"])
def test_what_goes_wrong_after_a_flake_counts(ending):
    assert not is_retried(f"{log('small/mocha')}\n{ending}\n", [log("small/mocha")])


def test_an_error_that_a_passing_test_logs_hides_no_report():
    noisy = log("small/mocha").replace("  3 passing", "TypeError: as intended\n    at a (a.js:1:1)\n  3 passing")
    assert read(noisy).signature == read(log("small/mocha")).signature


def test_two_tests_with_one_name_are_two_faults():
    report = "  {}) Cart\n       pays:\n     Error: no\n      at a (a.js:1:1)\n"
    assert not is_retried("  2 failing\n" + report.format(1) + report.format(2), ["  1 failing\n" + report.format(1)])


@pytest.mark.parametrize(("name", "recovered"), [("surefire-rerun", "reservesStock"), ("bazel-timeout-flaky", "stock")])
def test_a_test_that_passed_on_its_runners_own_retry_is_no_fault(name, recovered):
    [fault] = read(log(f"small/{name}")).faults
    assert recovered in log(f"small/{name}") and recovered not in fault.title


@pytest.mark.parametrize("name", [name for name in ANSWERS if "/bare-" in name])
def test_a_wrappers_words_are_no_signature(name):
    failure = read(actions(log(name)))
    assert (failure.signature, failure.faults) == ("", ())
    assert failure.lines[-1].startswith("The price list")


@pytest.mark.parametrize("seed", range(100))
def test_an_unknown_tools_excerpt_has_all_that_the_tail_has(seed):
    rng = random.Random(seed)
    shapes = ["mug {} is chipped", "+ {}", "error: shelf {}", "TypeError: box {}", "cannot open lid {}", "step {} of 9"]
    lines = [rng.choice(shapes).format(n) for n in range(rng.randrange(1, 60))] + ["and so on"]
    assert set(lines[-15:]) <= set(read("\n".join(lines)).lines)


def test_a_parallel_build_is_read_up_to_the_command_that_failed():
    others = "".join(f"compiling part_{n}.c\n" for n in range(60))
    failed = "make[1]: *** [Makefile:4: prices] Error 1\n"
    assert "the mug has no price" in read(f"the mug has no price\n{failed}{others}make: *** [all] Error 2\n").lines
    assert read(f"{log('git-503')}{failed}{others}").infrastructure
    assert not read(f"{log('git-503')}{failed}{others}{failed}").infrastructure


@pytest.mark.parametrize(
    "name",
    [
        *(
            "biome",
            "black",
            "cargo-clippy",
            "cargo-fmt",
            "checkstyle",
            "clang-tidy",
            "dotnet-build",
            "eslint",
            "flake8",
        ),
        *("gofmt", "golangci-lint", "isort", "mix-compile", "mypy", "phpcs", "pre-commit", "prettier", "pylint"),
        *("pyright", "rubocop", "ruff", "ruff-format", "scalac", "stylelint", "tsc", "tsc-pretty", "yamllint"),
    ],
)
def test_a_finding_knows_its_file(name):
    assert any(re.search(r"(?i)(cart|lib)\.\w+$", fault.file) for fault in read(log(f"small/{name}")).faults)


def test_a_linters_advice_is_not_the_cause_of_what_fails_long_after_it():
    failure = read(log("small/flake8") + "".join(f"weighing crate {n}\n" for n in range(30)) + "too heavy\n")
    assert "too heavy" in failure.lines and not failure.signature
    assert not any(fault.file for fault in read(log("small/flake8") + log("small/pytest-q")).faults)


@pytest.mark.parametrize(
    "name",
    [
        "/opt/py3.{}/site-packages/shop/test_a.py::test_a",
        "a.py::test_a[seed={}]",
        "a.py::test_a[shard {}/9]",
        "a.py::test_a[/tmp/pytest-{}/prices.csv]",
        "a.py::test_a[2026-01-0{} 10:00:00]",
    ],
)
def test_a_name_loses_what_differs_from_run_to_run(name):
    assert read(f"FAILED {name.format(1)}").signature == read(f"FAILED {name.format(2)}").signature != ""


@pytest.mark.parametrize("name", RELEASED)
def test_the_first_releases_signatures_still_hold(name):
    """The first release recorded flakes under these signatures, so they must not change."""
    assert read(log(name)).signature == RELEASED[name]


@pytest.mark.slow
def test_the_second_releases_faults_are_still_known():
    """Release 0.2 recorded flakes under these ids."""
    ids = {name: {id for fault in read(log(name)).faults for id in fault.ids} for name in RECORDED}
    assert [name for name in RECORDED if not ids[name].issuperset(RECORDED[name])] == []


FLAKE, GO_FLAKE = log("small/pytest-q"), "--- FAIL: TestA (0.00s)\n    a_test.go:3: too slow\n"
GO_END = "FAIL\texample.org/a\t0.1s\nFAIL\n"
MAKE = "make: *** [Makefile:{}: part] Error 1\n"


def hang(test):
    return f"panic: test timed out after 1s\n\ngoroutine 7 [select]:\nexample.org/a.{test}(0x0?)\n{GO_END}"


@pytest.mark.parametrize(
    ("flake", "real"),
    [
        pytest.param(FLAKE, log("python") + MAKE.format(1) + FLAKE + MAKE.format(2), id="a command before it"),
        pytest.param(FLAKE, FLAKE + "RuntimeError: the docs build failed\n", id="a command after it"),
        pytest.param(FLAKE, step(FLAKE + EXIT) + step(log("python") + EXIT), id="a later step"),
        pytest.param(FLAKE, jenkins("too heavy").replace(OUTAGE, FLAKE, 1), id="the step that stopped Jenkins"),
        pytest.param(FLAKE, FLAKE + "FAIL Required test coverage of 90% not reached.\n", id="a gate on coverage"),
        pytest.param(f"{GO_FLAKE}FAIL\n{GO_END}", GO_FLAKE + hang("TestB"), id="a hang after it"),
        pytest.param(f"{GO_FLAKE}FAIL\n{GO_END}", f"{GO_FLAKE}bad config\n{GO_END}", id="an exit after it"),
        pytest.param(hang("TestA"), hang("TestB"), id="another test hangs"),
        pytest.param(GO_FLAKE, GO_FLAKE + "    a_test.go:9: got 4, want 3\n", id="the flake's words are only logged"),
        pytest.param("FAILED a.py::test_n[1000000]", "FAILED a.py::test_n[2147483647]", id="another large number"),
        pytest.param(
            '  File "a.py", line 1, in a\n    assert mug\nAssertionError',
            '  File "a.py", line 2, in b\n    assert lid\nAssertionError',
            id="another bare assertion",
        ),
        pytest.param(log("small/flake8") + "too slow\n", log("small/flake8") + "too heavy\n", id="after advice"),
        pytest.param("", log("python") + log("curl-network"), id="an upload after a crash"),
        pytest.param("", "--- FAIL: TestA (0s)\n    a.go:1: error = no such host, wantErr false", id="an assertion"),
    ],
)
def test_a_real_failure_that_looks_like_a_flake_or_an_outage(flake, real):
    assert not flake or is_retried(flake, [flake])
    assert not is_retried(real, [flake])


def test_a_packages_prefix_is_no_part_of_its_output():
    prefixed = "".join(f"web:test: {line}\n" for line in log("jest").splitlines())
    assert read(prefixed).signature == read(log("jest")).signature
