"""Whether a log proves that its failed tests are all that is wrong.

The logs in `stopped` are from real runs on tiny projects, with neutral paths. A model composed the inline ones.
"""

import time
from pathlib import Path

import pytest

from bot.core.triage import Failure, proof
from bot.core.triage.failure import Fault
from bot.core.triage.proof import UNNAMED, UNREAD_REPORT
from bot.core.triage.undone import early_stops
from bot.core.triage.undone.early_stops import COVERAGE, CRASHED, NOT_LOADED, NOT_ONLY_TESTS, STOPPED, WRAPPED
from bot.core.triage.undone.flags import STOPS_EARLY
from bot.core.triage.undone.in_log import ANOTHER_STEP, LATER_STAGE
from bot.core.triage.undone.scripts import HIDDEN_SCRIPT, LATER_COMMAND
from bot.core.triage.undone.steps import any_is_work
from bot.store import formats
from tests.unit.reports.reading import UNKNOWN_LOG, case, failure_of, real, suite
from tests.unit.triage.test_excerpts import EXIT, OUTAGE, log, read

FAILED = "FAILED tests/test_pool.py::test_shutdown - AssertionError: assert 1 == 0\n"
TOTAL = "===== 1 failed, 3 passed in 0.12s =====\n"
GO = "--- FAIL: TestA (0.00s)\n    a_test.go:3: no\nFAIL\nFAIL\texample.org/a\t0.1s\n"
NEEDS = 'env:\n  NEEDS: {\n  "test": {\n    "result": "failure",\n    "outputs": {}\n  }\n}\n'


def ran(script, output=FAILED, settings=""):
    title = script.partition("\n")[0]
    return f"##[group]Run {title}\n{script}\nshell: /usr/bin/bash -e {{0}}\n{settings}##[endgroup]\n{output}\n{EXIT}"


def used(action, inputs, output):
    return f"##[group]Run {action}\nwith:\n{inputs}\n##[endgroup]\n{output}\n"


def on_jenkins(command, after=""):
    ending = "[Pipeline] End of Pipeline\nERROR: script returned exit code 1\nFinished: FAILURE\n"
    return f"[Pipeline] sh\n+ ./fetch.sh\n[Pipeline] sh\n+ {command}\n{FAILED}[Pipeline] // stage\n{after}{ending}"


def doubt(text):
    return proof.doubt(read(text))


@pytest.mark.parametrize("title", ["", "##[group]Run pytest\n", "##[group]Run pytest\n##[endgroup]\n"])
@pytest.mark.parametrize("ending", ["", TOTAL, EXIT, TOTAL + EXIT])
def test_a_plain_log_leaves_no_doubt(title, ending):
    assert doubt(title + FAILED + ending) == ""


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, "") for name in ("pytest", "unittest", "go-test", "go-verbose", "jest", "gtest", "ctest-output")),
        *((f"small/{name}", "") for name in ("mocha", "rspec", "vitest", "phpunit", "bazel", "yarn-mocha", "prove")),
        *((name, "") for name in ("noisy/cargo-test", "noisy/ctest", "composed/playwright", "small/npm6-mocha")),
        ("small/pytest-x", STOPPED),
        ("cargo-test", early_stops.CARGO),
        ("maven-test", early_stops.MAVEN),
        ("gradle-test", early_stops.GRADLE),
        ("go-panic", CRASHED),
        ("small/bazel-timeout-flaky", CRASHED),
        ("pytest-import", NOT_LOADED),
        *((f"small/{name}", NOT_LOADED) for name in ("mocha-hook", "rspec-outside", "vitest-import")),
        *((f"small/{name}", WRAPPED) for name in ("tox-pytest", "automake", "rake-rspec", "composer-phpunit")),
        *((name, NOT_ONLY_TESTS) for name in ("small/go-race", "small/vitest-unhandled", "small/mypy")),
    ],
)
def test_each_tool(name, expected):
    assert doubt(log(name)) == expected


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "stopped").glob("*.txt")), ids=lambda path: path.stem)
def test_a_run_that_stopped_early(path):
    assert doubt(path.read_text(encoding="utf-8")) == (LATER_COMMAND if path.stem == "npm-and" else STOPPED)


SCRIPTS = {
    "": [
        "python -m pytest -rx --maxfail=5 -k 'a and b' 2>&1 | tee out.txt",
        "pip install -e .\nruff check .\ncd tests && pytest",
        "pytest \\\n  --cov \\\n  tests\necho done # && mypy",
        'if [ "$OS" = linux ]; then\n  xvfb-run pytest\nelse\n  pytest\nfi',
        "cat > a.cfg <<EOF\nmypy\nEOF\npytest\ncat <<'EOF'\nmypy\nEOF",
        "pytest || { cat server.log; exit 1; }",
        "pytest ||\n  pytest --lf",
        "source venv/bin/activate\nexport A=$(pwd)\nA=1 pytest -n $(nproc)\ndocker compose down",
        "./ci/install-deps.sh\ndocker compose up -d\npytest",
        "npm ci && npm run build && node -v && npm test",
        "docker run image sh -c 'pip install . && pytest'",
        "go test -failfast=false ./...",
        "conda info\nprintenv\nnvidia-smi\npython setup.py develop\npython -c 'import shop'\npytest",
        "uv run --frozen ruff check\nuv run --frozen pytest",
        "python server.py &\nsleep 3\npytest | tee out.txt | ./format",
    ],
    LATER_COMMAND: [
        "pytest && mypy",
        "pytest; mypy",
        "pytest unit\necho next\npytest integration",
        "coverage run -m pytest\ncoverage report",
        "pytest | tee out.txt\ngit diff --exit-code",
        "pytest || exit 1\nmypy",
        "pytest\ncat sizes.txt | ./check",
        "pytest\nmypy &\nwait",
        "(cd a && pytest)\n(cd b && pytest)",
        "if true; then pytest; else echo no; fi\nmypy",
        "for each in a b; do\n  pytest $each\ndone",
        'out="$(pytest)"\nmypy',
        'docker run image bash -ec "pytest && mypy"',
        "docker run -i image bash -e <<EOF\npytest\nmypy\nEOF",
        'eval "pytest && mypy"',
        "ssh -p 22 builder 'pytest && mypy'",
        'cmd /c "pytest && mypy"',
        'pwsh -Command "pytest; mypy"',
        "python -c 'import pytest; pytest.main()'\npytest docs",
        "ctest --test-dir build\nmypy",
        "cargo test --profile ci\ncargo clippy",
        "npm run build\nnpm run lint",
        "pytest\n" + "echo more\n" * 40 + "mypy",
    ],
    HIDDEN_SCRIPT: [
        *("./ci.sh", "bash scripts/test", "docker run image ci/test.sh", "pytest " + "a " * 800 + "&& mypy"),
        *("scripts/test", "./.ci/run --all", "source ci/run.sh"),
    ],
    STOPS_EARLY: [
        "pytest -xvs",
        "python -m unittest -f",
        "go test -failfast ./...",
        "npx mocha -b",
        "npx jest --bail=2",
        "bundle exec rspec --fail-fast",
        "vendor/bin/phpunit --stop-on-failure",
        "bazel test --notest_keep_going //...",
    ],
}


@pytest.mark.parametrize(("script", "expected"), [(each, words) for words in SCRIPTS for each in SCRIPTS[words]])
def test_the_steps_script(script, expected):
    assert doubt(ran(script)) == expected


@pytest.mark.parametrize(
    ("script", "output", "expected"),
    [
        ("mvn -B clean test -pl core", log("maven-test"), ""),
        ("./mvnw verify", log("maven-test"), early_stops.MAVEN),
        ("mvn test checkstyle:check", log("maven-test"), early_stops.MAVEN),
        ("mvn -q test", log("maven-test"), early_stops.MAVEN),
        ("mvn test", "[INFO] web ........ SKIPPED\n" + log("maven-test"), early_stops.MAVEN),
        ("./gradlew check --continue", log("gradle-test"), ""),
        ("./gradlew check", log("gradle-test"), early_stops.GRADLE),
        ("cargo test --no-fail-fast", log("cargo-test"), ""),
        ("sbt clean test", log("composed/scalatest"), ""),
        ("sbt test doc", log("composed/scalatest"), STOPS_EARLY),
        ("sbt +test", log("composed/scalatest"), STOPS_EARLY),
    ],
    ids=lambda value: value[:30],
)
def test_a_build_tool_needs_its_command_as_proof(script, output, expected):
    assert doubt(ran(script, output)) == expected


BUILT = "> shop@1.0.0 build\n> rimraf dist && tsc\n"
LOGS = {
    "go's flags in the environment": (ran("go test", GO, "env:\n  GOFLAGS: -failfast\n"), STOPS_EARLY),
    "GoogleTest's": (ran("ctest", FAILED, "env:\n  GTEST_FAIL_FAST: 1\n"), STOPS_EARLY),
    "a title with no echo": ("##[group]Run pytest && mypy\n" + FAILED, LATER_COMMAND),
    "an action's command": (used("a/retry@v3", "  command: pytest\n  shell: bash", FAILED + EXIT), ""),
    "an action's commands": (used("a/retry@v3", "  command: pytest\nmypy\n  shell: sh", FAILED + EXIT), LATER_COMMAND),
    "an npm script that ended": (f"{BUILT}> shop@1.0.0 test\n> pytest\n{FAILED}", ""),
    "an outer npm script": (f"> a@1 ci\n> npm test && tsc\n> a@1 test\n> pytest\n{FAILED}", LATER_COMMAND),
    "an option in an npm script": (f"> a@1 test\n> mocha --bail\n{FAILED}", STOPS_EARLY),
    "Yarn": (f"yarn run v1.22.22\n$ jest && tsc\n{FAILED}", LATER_COMMAND),
    "Azure": (f"Script contents:\npytest && mypy\n{FAILED}", LATER_COMMAND),
    "Buildkite": (f"~~~ Running commands\n$ pytest && mypy\n{FAILED}", LATER_COMMAND),
    "Jenkins": (on_jenkins("pytest"), ""),
    "an option on Jenkins": (on_jenkins("rspec --fail-fast"), STOPS_EARLY),
    "a later stage": (on_jenkins("pytest", 'Stage "Lint" skipped due to earlier failure(s)\n'), LATER_STAGE),
    "a stage that uploads": (on_jenkins("pytest", 'Stage "Upload coverage" skipped due to earlier failure(s)\n'), ""),
    "a parallel branch": (on_jenkins("pytest", "Sending interrupt signal to process\n"), LATER_STAGE),
    "a later step failed": (ran("pytest") + ran("./sizes", "too heavy"), ANOTHER_STEP),
    "an earlier step's outage": (ran("git fetch", OUTAGE) + ran("pytest"), ANOTHER_STEP),
    "two steps of tests": (ran("pytest") + ran("go test", GO), ""),
    "a reporter": (ran("pytest") + used("dorny/test-reporter@v1", "  name: a", "##[error]Failed test were found"), ""),
    "a kill": (FAILED + "##[error]Process completed with exit code 143.\n", CRASHED),
    "no end to the run": ("===== test session starts =====\na.py::test_a FAILED\n", CRASHED),
    "pytest's coverage": (f"FAIL Required test coverage of 90% not reached.\n{FAILED}{TOTAL}", COVERAGE),
    "jest's coverage": ('Jest: "global" coverage threshold for lines (90%) not met: 5%\n' + log("jest"), COVERAGE),
    "a package didn't build": (GO + "FAIL\texample.org/b [build failed]\n", NOT_LOADED),
    "a package exited": (GO + "no config\nFAIL\texample.org/b\t0.1s\n", CRASHED),
    "a plugin's stop": (f"{FAILED}{'!' * 23} session-timeout: 60.0 sec exceeded {'!' * 23}\n{TOTAL}", STOPPED),
    "nextest": (FAILED + "     Summary [   0.01s] 2/5 tests run: 1 passed, 1 failed\n", STOPPED),
    "an error afterwards": (FAILED + TOTAL + "RuntimeError: the docs are stale\n", NOT_ONLY_TESTS),
    "fewer than counted": (FAILED + TOTAL.replace("1", "2", 1), UNNAMED),
    "too many to name": ("".join(f"FAILED a.py::test_{n}\n" for n in range(102)), UNNAMED),
    "nothing named": (UNKNOWN_LOG, UNNAMED),
}


@pytest.mark.parametrize("name", LOGS)
def test_the_rest_of_the_log(name):
    text, expected = LOGS[name]
    assert doubt(text) == expected


@pytest.mark.parametrize(
    ("name", "with_log", "expected"),
    [
        *((name, True, "") for name in ("pytest", "jest", "playwright", "rspec", "nextest", "gotestsum")),
        ("gtest", True, STOPPED),  # its last test skips itself, which reads just as `--gtest_fail_fast` does
        *((name, False, NOT_LOADED) for name in ("pytest-import", "mocha", "xmlrunner")),
        ("jest-import", True, NOT_LOADED),
        ("pytest-exit", True, CRASHED),
        ("ctest", True, CRASHED),
        ("surefire", True, early_stops.MAVEN),
    ],
)
def test_with_a_real_report(name, with_log, expected):
    assert proof.doubt(real(name, with_log)) == expected


def test_a_report_adds_proof_and_hides_no_doubt():
    report = suite(case("test_a"))
    assert proof.doubt(failure_of(UNKNOWN_LOG, report)) == ""
    assert proof.doubt(failure_of("!!!!! stopping after 1 failures !!!!!\n", report)) == STOPPED
    assert proof.doubt(failure_of(ran("pytest && mypy", UNKNOWN_LOG), report)) == LATER_COMMAND
    assert proof.doubt(failure_of(FAILED, report[:-20])) == UNREAD_REPORT


def test_what_was_stored_before_proves_nothing():
    assert proof.doubt(Failure(signature="a", faults=(Fault("a", "a", is_test=True),)))
    assert not proof.is_only_a_gate(Failure())
    assert proof.doubt(formats.load_if_readable(Failure, formats.dump(read(FAILED)))) == ""
    assert proof.is_only_a_gate(formats.load_if_readable(Failure, formats.dump(read(""))))


@pytest.mark.parametrize(
    ("name", "is_work"),
    [
        *((name, False) for name in ("Post Run actions/cache@v4", "Post-job: Checkout", "Upload coverage to Codecov")),
        *((name, False) for name in ("Run actions/upload-artifact@v4", "PublishTestResults", "All tests passed")),
        *((name, True) for name in ("Run mypy", "Build", "Upload to PyPI", "Upload coverage and check it", "")),
        *((name, True) for name in ("Post-process the docs", "Coverage", "Check that linting passed")),
    ],
)
def test_a_skipped_steps_name(name, is_work):
    assert any_is_work([name]) == is_work


ALLS_GREEN = (
    "# ❌ Some of the required to succeed jobs failed 😢😢😢\n"
    "🛈 Some of the allowed to be skipped jobs did not succeed.\n"
    "📝 Job statuses:\n📝 coverage → ✓ success [required to succeed]\n📝 test → ❌ failure [required to succeed]"
)
GATES = {
    "an empty log": "",
    "only the exit code": EXIT,
    "exit 1": ran("exit 1", ""),
    "a message": ran('echo "some jobs failed"; exit 1', "some jobs failed"),
    "an annotation": ran('echo "::error::Tests did not pass"\nexit 1', "##[error]Tests did not pass"),
    "a list": ran("echo $A\nexit 1", "These jobs did not succeed:\n- py311\n- docs"),
    "alls-green": ran("python -m normalize_needed_jobs_status", ALLS_GREEN),
    "jq": ran('jq --exit-status \'all(.result == "success")\' <<< "$NEEDS"', "false", NEEDS),
    "a comparison": ran("[[ failure == success ]]", ""),
    "several": ran(
        'if [[ "failure" != "success" || "success" != "success" ]]; then\n  echo "unit: failure"\n  exit 1\nfi',
        "unit: failure",
    ),
    "a case": ran('case "failure" in\n  success|skipped) exit 0;;\n  *) exit 1;;\nesac', ""),
    "an expression's value": ran('if [[ "true" == "true" ]]; then\n  exit 1\nfi', ""),
    "advice": ran('echo "::error::CI failed. Please fix it."; exit 1', "##[error]CI failed. Please fix it."),
    "a name": ran('echo "Backend tests failed"; exit 1', "Backend tests failed"),
    "a loop": ran("for r in failure success; do\n  test $r = success || exit 1\ndone", ""),
    "a script given the results": ran("python ci/needs.py", "Job test failed", NEEDS),
    "github-script": used(
        "actions/github-script@v7",
        "  script: if (needs.some(job => job.result == 'failure')) core.setFailed('…')",
        "##[error]Required jobs failed: test",
    ),
}
WORKERS = {
    "coverage": ran("coverage report", "Coverage failure: total of 80 is less than fail-under=90"),
    "a silent check": ran("git diff --quiet", ""),
    "a file": ran("test -f success.txt", ""),
    "a number": ran('[ "80" -ge 90 ]', ""),
    "words of its own": ran('echo "coverage is too low"; exit 1', "coverage is too low"),
    "words that no script shows": "Smoke tests failed\n",
    "work in a case": ran('case "failure" in\n  failure) ./sizes;;\nesac', ""),
    "work after the check": ran("[[ failure == success ]]\ncoverage combine", ""),
    "work after the check, given the results": ran("jq -e .ok <<< $NEEDS\npython ci/merge.py", "false", NEEDS),
    "an artifact": used("actions/download-artifact@v4", "  name: a", "##[error]Artifact not found for job a"),
    "a traceback": ran("python ci/needs.py", log("python"), NEEDS),
    "a broken script": used("actions/github-script@v7", "  script: 'failure'", "##[error]TypeError: jobs is null"),
    "a second step": ran("exit 1", "") + ran("./sizes", "too heavy"),
    "tests": FAILED,
    "an outage": OUTAGE,
    "a cancel": "##[error]The operation was canceled.\n",
    "a fast-fail": "##[error]Fast-fail: the job lint failed\n",
}


@pytest.mark.parametrize("name", GATES | WORKERS)
def test_a_gate(name):
    assert proof.is_only_a_gate(read((GATES | WORKERS)[name])) == (name in GATES)


def test_a_job_that_never_ran_or_has_a_failed_report_is_no_gate():
    assert not proof.is_only_a_gate(Failure(never_ran=True, reads_as_gate=True))
    assert not proof.is_only_a_gate(failure_of("", suite(case("test_a"))))


@pytest.mark.parametrize("piece", ["$(", "'", '"\\', "( ", "a=", "sh -c ", "<<a ", "if ", "> a@", " ", "1 ", "a.", "/"])
def test_a_hostile_script_is_read_quickly(piece):
    text, began = f"{(piece * 1400)[:1400]}x\n" * 12, time.process_time()
    assert doubt(ran(text, text + FAILED) + ran("exit 1", text))
    assert time.process_time() - began < 2


@pytest.mark.parametrize("piece", ["//", "ruby", "=", "1 a, ", "1/2 Test #1", "-\n"])
def test_hostile_output_is_read_quickly(piece):
    began = time.process_time()
    assert early_stops.undone_by_runner([(piece * 1400)[:1400]] * 200, []) == ""
    assert time.process_time() - began < 1
