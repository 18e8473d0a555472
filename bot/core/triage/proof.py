"""Whether a failed job's log proves that its named faults are all that is wrong. A quarantine needs that."""

from bot.core.triage.failure import Failure


def doubt(failure: Failure) -> str:
    """Return why more may be wrong than the faults, in Markdown that quotes nothing of the log; empty if it can't."""
    return "" if failure.signature and failure.faults else "more may have failed than I can name"


def is_only_a_gate(failure: Failure) -> bool:
    """Whether a job that failed after the jobs that it needs shows no fault of its own, and left nothing undone."""
    return not (failure.faults or failure.never_ran)
