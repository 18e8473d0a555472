"""What test runners, and the tools around them, print when they leave tests or other work undone."""

import re
from collections.abc import Sequence

from bot.core.triage.undone.shell import Command

STOPPED = "the test runner stopped before it had run every test"
CRASHED = "a crash or a timeout ended the tests early"
NOT_LOADED = "a file or a suite failed as a whole, so its tests may not have run"
NOT_ONLY_TESTS = "more than tests failed"
COVERAGE = "a coverage threshold wasn't met either"
WRAPPED = "the tests ran under a tool such as make or tox, which skips what comes after a failed command"
CARGO = "cargo skips its other test targets after a failure, unless it has `--no-fail-fast`"
GRADLE = "Gradle skips its other tasks after a failure, unless it has `--continue`"
MAVEN = "Maven skips later phases and modules after a failure, unless its goal is `test` and no module is left"

_SIGNS = {
    STOPPED: (
        r"!{3,} (?:stopping after|(?:xdist\.dsession\.)?Interrupted: (?!\d+ error))",  # pytest
        r"!{10,}+ (?!Interrupted: \d+ error).* !{10,}+$",  # and a plugin that stops it
        r"Test Suites: .*\b\d+ of \d+ total",  # jest
        r"  \d+ (?:did not run|interrupted)$|Testing stopped early after ",  # Playwright
        r" *+Summary \[[^\]\n]*+\] \d+/\d+ tests? run|warning: \d+/\d+ tests? w\w+ not run",  # nextest
        r"Executed \d+ out of \d+ tests?:.* (?:was|were) skipped|[@\w.+~-]*+//\S++ ++(?:NO STATUS|INCOMPLETE)",  # Bazel
        r"--max-failures reached|Bail out!|Bailout called|Interrupted\. Exiting",  # ExUnit, TAP and Rails
        r"Ran \d+ of \d+ specs?$| *+`--fail-fast` is on|[ℹ#] cancelled [1-9]",  # Jasmine, AVA and node
    ),
    CRASHED: (
        r"panic: |fatal error: |\*\*\* Test killed",  # go
        r"(?!FAIL$|coverage: |exit status ).*+\n(?:(?:coverage: |exit status ).*+\n){0,2}FAIL {4}\S++ ++[\d.]+s",
        r" ++process didn't exit successfully: .*\(signal: ",  # cargo
        r" *+\d+/\d+ Test ++#\d+: \S++ \.*+ *+(?:\*\*\*(?:Timeout|Exception)|\w+ aborted)",  # ctest
        r"[@\w.+~-]*+//\S++ ++TIMEOUT in ",  # Bazel
        r"Test Run Aborted|\[ERROR\] .*(?:forked VM terminated|There was a timeout)|Timed out waiting \d+s for the",
        r"\S++ ++\(Wstat: .*\n(?:  .*\n){0,4}  Parse errors: ",  # prove
    ),
    NOT_LOADED: (
        r"FAIL {4}\S++ \[\w+ failed\]|[@\w.+~-]*+//\S++ ++FAILED TO BUILD",
        r"⎯++ Failed Suites \d|\[  FAILED  \] \S+ SetUpTestSuite|.*\*\*\* (?:RUN )?ABORTED \*\*\*",
        r"\d+ examples?, .* occurred outside of examples|\d+ [a-z]+, .*\b\d+ invalid\b",  # RSpec and ExUnit
    ),
    NOT_ONLY_TESTS: (
        r"  \d+ errors? w\w+ not a part of any test|⎯++ Unhandled Errors? ⎯",  # Playwright and vitest
        r" › \d+ snapshots? (?:files? )?obsolete",
    ),
    COVERAGE: (
        r"FAIL Required test coverage|(?:ERROR: )?Coverage failure: |ERROR: Coverage for |SimpleCov failed with exit",
        r"Jest: .*(?:coverage threshold|uncovered count)|\[WARNING\] Rule violated for |Coverage test failed",
    ),
    WRAPPED: (
        r"(?:g|mingw32-)?make(?:\.exe)?(?:\[\d+\])?: \*\*\* |ninja: build stopped|BUILD FAILED$(?=\n\S+\.xml:\d)",
        r"[\w.-]++: exit [1-9]\d* \(| ++[\w.-]++: FAIL code |ERROR: ++InvocationError|nox > Command .* failed",
        r"(?:rake|rails) aborted!|(?=\S*ruby)\S++ -I(?=.*\brspec\b).* failed$",
        r"Script .* handling the \S+ event returned",
        r"error: Recipe `|task: Failed to run task|[^\w\n]*+ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|lerna ERR! ",
        r"ERROR: \"\S+\" exited with| *+ERROR ++run failed: command|Aborted due to warnings",
    ),
}
_PATTERNS = {words: re.compile(f"^(?:{'|'.join(signs)})", re.M) for words, signs in _SIGNS.items()}

# The first and the last line of a run of pytest, GoogleTest and cargo's harness.
_RUNS = tuple(
    (re.compile(first, re.M), re.compile(last, re.M))
    for first, last in (
        (r"^=++ test session starts =", r"^=*+ ?(?:\d++ [a-z]|no tests ran).* in [\d.]++ ?s"),
        (r"^(?:\d+: )?\[={10}\] Running \d", r"^(?:\d+: )?\[={10}\] \d+ tests? from .* ran"),
        (r"^running \d+ tests?$", r"^test result: "),
    )
)
_VITEST_TOTAL = re.compile(r"^ ++(?:Test Files|Tests)  (\d.*) \((\d{1,9})\)$", re.M)
_CTEST_PROGRESS = re.compile(r"^ *+(\d++)/(\d++) Test ++#.*+\n(?:(?! *+\d+/\d+ Test ).*+\n)*?\d+% tests passed", re.M)
_CARGO_FAILED = re.compile(r"^(?:test result: FAILED|error: (?:doc)?test failed, to rerun)", re.M)
_CARGO_WENT_ON = re.compile(r"^(?:error: \d+ targets? failed:| *+Summary \[)", re.M)
_GRADLE_FAILED = re.compile(r"^(?:BUILD FAILED in |Execution failed for task |> Task :\S+ FAILED$)", re.M)
_MAVEN_FAILED = re.compile(r"^\[(?:INFO\] BUILD FAILURE|ERROR\] Failed to execute goal )", re.M)
_MAVEN_SKIPPED = re.compile(r"^\[INFO\] .* SKIPPED$", re.M)
_MAVEN_VALUE_OPTIONS = ("-f", "--file", "-pl", "--projects", "-P", "-s", "--settings", "-T", "--threads", "-D")


def undone_by_runner(lines: Sequence[str], commands: Sequence[Command]) -> str:
    """Return what a step's output shows was left undone, if anything. `commands` are those that the log echoes."""
    text = "\n".join(lines)
    if words := next((words for words, pattern in _PATTERNS.items() if pattern.search(text)), ""):
        return words
    if any(len(first.findall(text)) > len(last.findall(text)) for first, last in _RUNS):
        return CRASHED
    if _counts_fall_short(text) or _gtest_skipped_the_rest(text):
        return STOPPED
    return _undone_by_build_tool(text, commands)


def _counts_fall_short(text: str) -> bool:
    return any(done != total for done, total in _CTEST_PROGRESS.findall(text)) or any(
        sum(map(int, re.findall(r"\d{1,9}", counts))) < int(total) for counts, total in _VITEST_TOTAL.findall(text)
    )


def _gtest_skipped_the_rest(text: str) -> bool:
    """Under `--gtest_fail_fast`, every test after the failed one is reported as skipped."""
    runs = (run.partition("[  FAILED  ] ")[2].partition("[==========]")[0] for run in text.split("] Running "))
    return any("[  SKIPPED ] " in rest and "[       OK ] " not in rest for rest in runs)


def _undone_by_build_tool(text: str, commands: Sequence[Command]) -> str:
    """These stop by default, so it takes proof that they didn't."""
    options = {word for command in commands for word in command.words}
    if _CARGO_FAILED.search(text) and not ("--no-fail-fast" in options or _CARGO_WENT_ON.search(text)):
        return CARGO
    if _GRADLE_FAILED.search(text) and "--continue" not in options:
        return GRADLE
    if _MAVEN_FAILED.search(text):
        mavens = [command.words[1:] for command in commands if command.program.startswith("mvn")]
        if _MAVEN_SKIPPED.search(text) or not (mavens and _ends_at_test(mavens[-1])):
            return MAVEN
    return ""


def _ends_at_test(arguments: Sequence[str]) -> bool:
    goals = [
        word
        for before, word in zip(("", *arguments), arguments, strict=False)
        if word[0].isalpha() and before not in _MAVEN_VALUE_OPTIONS
    ]
    is_quiet = "-q" in arguments or "--quiet" in arguments  # it then doesn't list the modules that it skipped
    return goals[-1:] == ["test"] and not is_quiet and not {"package", "verify", "install"} & set(goals)
