"""End the quarantines whose issue has been closed, and note each end in the audit trail."""

from bot.core.model.audit import Entry
from bot.core.model.quarantined_test import LIFETIME_DAYS
from bot.core.text import first_few
from bot.store.records import audit_trail, quarantines
from workers import closed_issues
from workers.reader import Reader
from workers.visit import Visit


def watch(visit: Visit, reader: Reader) -> None:
    held, now, period = list(reader.quarantines().values()), visit.now(), visit.settings.catch_up_seconds
    _audit_ends(visit, reader)
    if not held:
        return
    visit.wake(min(quarantine.expires_at for quarantine in held))
    if not 0 <= now - visit.state.repo.issues_polled_at < period:
        closed_issues.end_quarantines(reader, held)
        visit.state = visit.state.with_repo(issues_polled_at=now)
    visit.wake(visit.state.repo.issues_polled_at + period)


def _audit_ends(visit: Visit, reader: Reader) -> None:
    redis, repo = visit.runtime.redis, reader.api.repo
    commands = tuple(sorted({(each.issue, each.at) for each in reader.quarantines().values()}))
    for issue, at in set(visit.state.repo.quarantined) - set(commands):
        own = (each for each in quarantines.every(redis, repo.id).values() if (each.issue, each.at) == (issue, at))
        # An `unquarantine` is in the trail as a command.
        if ended := [each for each in own if each.issue_closed or not each.ended_at]:
            what = f"quarantine [{first_few([each.test for each in ended], 5)}] #{issue}"
            why = "Its issue was closed." if ended[0].issue_closed else f"Its {LIFETIME_DAYS} days are over."
            entry = Entry(
                f"{repo.id}-quarantine-{issue}-{at:.0f}", visit.now(), repo.name, 0, "", what, "", "ended", why
            )
            audit_trail.write_own(redis, entry, repo.id)
    visit.state = visit.state.with_repo(quarantined=commands)
