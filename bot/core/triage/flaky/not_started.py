"""Explain an Actions job that GitHub refused to start. Its only "log" is the annotation that says why."""

import re

from bot.core.tasks.task import Explanation
from bot.core.triage.failure import Failure

_REFUSED = re.compile(
    r"^(?:##\[error\])?(?:The job was not started|The deployment was rejected|.* is not allowed to deploy to )"
)
_BILLING = re.compile(r"spending limit|payment|billing|budget", re.I)


def explain(failure: Failure) -> Explanation | None:
    """Return None for a job that started, and for one that no runner took, which is an outage like any other."""
    line = next(filter(_REFUSED.match, failure.lines), "").removeprefix("##[error]")
    if line and _BILLING.search(line):
        evidence = (
            "GitHub didn't start the job, because of the account's spending limit or billing. "
            "No re-run will help until the repository's owner has seen to that."
        )
        return Explanation("spending limit", evidence, signature="spending limit", telling=line, mend_in="settings")
    if line and not failure.infrastructure:
        evidence = "GitHub didn't start the job, so it says nothing of this change."
        return Explanation("not started", evidence, telling=line)
    return None
