"""Take back a green summary when CI has changed, and there is no quota left to work out the new one."""

from bot.core.checks.runs import HEAD_EVENTS
from bot.core.features import summary
from bot.core.model.facts import CommitStatus
from bot.core.model.jobs import Result
from bot.services.github import pulls
from bot.services.github.webhook_cache import cached_runs, cached_statuses, reports
from workers.reader import Reader
from workers.visit import Visit

UNKNOWN = CommitStatus(summary.CONTEXT, "pending", "CI has changed since it passed, and I can't read how just now")
_HARMLESS = (Result.PASSED, Result.SKIPPED)


def withdraw_green(visit: Visit, reader: Reader) -> None:
    """Set the summary to pending if anything on the head has changed for the worse since. That takes four calls."""
    api, head = reader.api, visit.state.head
    statuses = cached_statuses.commit_statuses(api, head.sha)
    shown = next((status for status in statuses if status.context.casefold() == summary.CONTEXT), None)
    if not (shown and shown.state == "success" and shown.updated_at):
        return
    since, seen = shown.updated_at.timestamp(), {(known.run.id, known.run.attempt) for known in head.runs}
    others = (status for status in statuses if status.updated_at and not status.context.casefold().startswith("runci/"))
    passed = (check for check in head.quarantine_checks.values() if check.is_complete and not check.obstacle)
    pull, base = pulls.read_pull(api, visit.number), visit.state.base
    if (
        (pull.base, pull.stack_base) != (base.branch, base.stack)
        or any(test not in reader.quarantines() for check in passed for test in check.tests)
        or any(
            status.state != "success" and status.updated_at and status.updated_at >= shown.updated_at
            for status in others
        )
        or any(check.result not in _HARMLESS for check in reports.checks(api, head.sha, since, {}))
        or any(
            run.event in HEAD_EVENTS and run.result not in _HARMLESS and run.changed_at >= since
            for run in cached_runs.commit_runs(api, head.sha)
            if (run.id, run.attempt) not in seen or (run.started_at or 0) > since
        )
    ):
        pulls.set_status(api, head.sha, UNKNOWN)
        visit.save(visit.state.with_head(green=False))
