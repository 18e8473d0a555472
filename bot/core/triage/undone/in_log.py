"""Find, in a failed job's log, the work that its failure left undone."""

import re
from collections.abc import Iterator, Sequence

from bot.core.triage.logs.failed_step import Step
from bot.core.triage.reports.beyond_tests import how_it_died
from bot.core.triage.undone import echoes
from bot.core.triage.undone.early_stops import CRASHED, undone_by_runner
from bot.core.triage.undone.flags import STOPS_EARLY, stops_early
from bot.core.triage.undone.scripts import HIDDEN_SCRIPT, undone_by_script
from bot.core.triage.undone.shell import commands_in
from bot.core.triage.undone.steps import any_is_work

LATER_STAGE = "the failure kept a later stage from running"
ANOTHER_STEP = "another step failed too"
TOO_LONG = "the log is too long for me to read whole"
_MAX_ECHOED = 200_000  # characters of script in one step

_SKIPPED_STAGE = re.compile(r'Stage "(.*)" skipped due to earlier failure')
_INTERRUPTED = ("Sending interrupt signal to process", "Cancelling nested steps", "Aborted by ")
_FAILS_FAST = re.compile(r"  GTEST_FAIL_FAST: (?!0|false)")
# These fail their step because a report has failed tests.
_REPORTERS = re.compile(r"##\[group\]Run \S*(?:test-reporter|junit-report|publish-unit-test-result|surefire-report)")


def left_undone(lines: Sequence[str], steps: Sequence[Step], has_tests: Sequence[bool], is_whole: bool) -> str:
    """Return the value for `Failure.undone`. `has_tests` says, for each step, whether it names a failed test."""
    if not is_whole:
        return TOO_LONG
    if how_it_died(lines):
        return CRASHED
    stages = (found[1] for found in map(_SKIPPED_STAGE.match, lines) if found)
    if any_is_work(stages) or any(line.startswith(_INTERRUPTED) for line in lines):
        return LATER_STAGE
    failed = [
        (step, tests)
        for index, (step, tests) in enumerate(zip(steps, has_tests, strict=True))
        if tests or not index or (step.marked and not any(map(_REPORTERS.match, step.header[:1])))
    ]
    if sum(step.marked for step, _ in failed) > 1 and not all(tests for _, tests in failed):
        return ANOTHER_STEP
    return next((words for step, _ in failed for words in _in_step(step) if words), "")


def _in_step(step: Step) -> Iterator[str]:
    scripts, traced = [echoes.own_script(step), *echoes.inner_scripts(step.lines)], echoes.traced(step)
    if sum(map(len, (*scripts, *traced))) > _MAX_ECHOED:
        yield HIDDEN_SCRIPT
    commands = [command for script in (*scripts, *traced) for command in commands_in(script)]
    yield undone_by_runner(step.lines, commands)
    # A trace shows only what ran, so just its first command can have had more to do.
    yield from map(undone_by_script, (*scripts, *traced[:1]))
    settings = (line for line in step.header if line.startswith("  "))
    if any(stops_early(command.words) for command in commands) or any(
        _FAILS_FAST.match(line) or stops_early(line.split()) for line in settings
    ):
        yield STOPS_EARLY
