"""Explain an Actions job that GitHub never started. Its only "log" is the annotation that says why."""

import re

from bot.core.tasks.task import Explanation
from bot.core.triage.failure import Failure

_BILLING = re.compile(r"spending limit|payment|billing|budget", re.I)


def explain(failure: Failure) -> Explanation | None:
    """Return None for a job that started, and for one that no runner took, which is an outage like any other."""
    if not failure.never_ran or failure.infrastructure:
        return None
    if line := next(filter(_BILLING.search, failure.lines), ""):
        evidence = (
            "GitHub didn't start the job, because of the account's spending limit or billing. "
            "No re-run will help until the repository's owner has seen to that."
        )
        return Explanation("spending limit", evidence, signature="spending limit", telling=line, mend_in="settings")
    evidence = "The job left no log, so it seems that GitHub never started it."
    return Explanation("not started", evidence, lines=failure.lines, signature=failure.fingerprint)
