"""The options that stop a runner at a failure. Many runners print nothing to say that they did."""

import re
from collections.abc import Sequence

STOPS_EARLY = "the test runner is set to stop at a failure"

_ANY_RUNNER = re.compile(
    r"(?:(?:--?(?:test\.|gtest_|test_runner_)?fail[-_]?fast|--bail|--stop-on-(?:failure|error|defect)|--exitfirst"
    r"|--stepwise|--gtest_(?:break|throw)_on_failure|--notest_keep_going|-Dsurefire\.skipAfterFailureCount)"
    r"(?:=(?!false|0).*)?|--max-?fail(?:ures)?=1)"
)
# The word that names a runner, and its options that mean something else to other programs.
_BY_RUNNER = {
    runner: re.compile(option)
    for runners, option in (
        (("pytest", "py.test", "nosetests", "playwright"), r"-[vsql]*+x[vsql]*+|--sw"),
        (("unittest", "rails", "nose2"), r"-[vbcq]*+[fF][vbcq]*+"),
        (("mocha", "_mocha", "jest"), r"-b"),
        (("rspec",), r"-n|--next-failure"),
    )
    for runner in runners
}


def stops_early(words: Sequence[str]) -> bool:
    names = {word.rpartition("/")[2] for word in words}
    options = (_ANY_RUNNER, *(option for runner, option in _BY_RUNNER.items() if runner in names))
    return ("sbt" in names and _has_more_sbt_tasks(words)) or any(
        option.fullmatch(word) for option in options for word in words
    )


def _has_more_sbt_tasks(words: Sequence[str]) -> bool:
    """sbt stops at its first failed task, and `+test` at the first Scala version that fails."""
    tasks = [task for word in words if not word.startswith("-") for task in re.findall(r"[^\s;]+", word)]
    return any(task.endswith("test") for task in tasks[:-1]) or any(task.startswith("+test") for task in tasks)
