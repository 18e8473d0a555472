"""Whether a failed job's log proves that its named faults are all that is wrong. A quarantine needs that."""

import re

from bot.core.triage.failure import Failure
from bot.core.triage.undone.early_stops import NOT_LOADED, NOT_ONLY_TESTS

UNNAMED = "more may have failed than I can name"
UNREAD_REPORT = "I couldn't read all of the job's test reports"

# What runners put in place of a test's name when a file, a class or a hook has failed.
_NO_SINGLE_TEST = re.compile(
    r"^\S++(?<=\.py)$|^(?:\S++ )?[^\s.]*+\S*\.[cm]?[jt]sx?$|^Test suite failed to run|^a test with no name"
    r"|^(?:setUp(?:Class|Module)|TestMain)\b|\._FailedTest\b|\b(?:initializationError|classMethod|executionError)\b"
    r'|"(?:before all|before each|after each)" hook|^Uncaught error outside|^while loading |^in an? `.*` hook'
    r"|^(?:[a-z]\w*+\.)++[A-Z][\w$]*(?:Tests?|IT|Spec)\.?(?:\([\w.$]++\))?$"
)
_MORE_FAULTS = re.compile(r"\d+ more faults")


def doubt(failure: Failure) -> str:
    """Return why more may be wrong than the faults, in Markdown that quotes nothing of the log; empty if it can't."""
    faults = failure.faults
    if not failure.signature and failure.left_out:
        return UNREAD_REPORT
    if not faults or any(_MORE_FAULTS.fullmatch(fault.title) for fault in faults):
        return UNNAMED
    if any(fault.is_test and _NO_SINGLE_TEST.search(fault.title) for fault in faults):
        return NOT_LOADED
    if failure.undone or not failure.signature:
        return failure.undone or UNNAMED
    return "" if all(fault.is_test for fault in faults) else NOT_ONLY_TESTS


def is_only_a_gate(failure: Failure) -> bool:
    """Whether a job that failed after the jobs that it needs shows no fault of its own, and left nothing undone."""
    # A gate's own words, such as "Error: a job failed", are read as a fault of no other kind.
    has_own = any(fault.is_test or fault.file or fault.infrastructure for fault in failure.faults)
    return failure.reads_as_gate and not (has_own or failure.never_ran or failure.blames)
