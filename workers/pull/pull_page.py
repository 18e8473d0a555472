"""Store what the pull request's page shows, from what this visit has read anyway."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks import job_status
from bot.core.model.audit import Entry
from bot.core.pages import snapshot, timeline
from bot.core.pages.snapshot import Snapshot
from bot.store.pages import snapshots
from workers.reader import Reader
from workers.visit import Visit


def save(visit: Visit, reader: Reader) -> None:
    state, old = visit.state, snapshots.read(visit.runtime.redis, visit.lease.subject)
    if not (reader.has_read_pull and reader.pull().pull.head == state.head.sha):
        if old:  # with a status, CI is followed, so a visit reads the pull request unless that fails
            _write(visit, old, replace(old, is_outdated=True) if old.status else old)
        return
    facts = reader.pull()
    new, is_followed = (
        snapshot.of_pull(facts, old),
        facts.pull.open and (facts.config.summary or facts.config.has_pages),
    )
    if is_followed:
        new = snapshot.with_summary(new, state, facts, reader)
    elif reader.has_read_ci:
        ci = reader.ci(state)
        new = snapshot.with_jobs(new, job_status.of_jobs(ci.jobs, facts.config), state, ci)
    entries = timeline.of_head(old, new, state, facts, reader.ci(state).runs if reader.has_read_ci else ())
    untold = [entry for entry in entries if entry.id not in new.told]
    _write(visit, old, replace(new, told=(*new.told, *(entry.id for entry in untold))), untold)


def mark_outdated(visit: Visit) -> None:
    """Keep the page from showing an old verdict as the current one."""
    if old := snapshots.read(visit.runtime.redis, visit.lease.subject):
        _write(visit, old, replace(old, is_outdated=True))


def _write(visit: Visit, old: Snapshot | None, new: Snapshot, entries: Sequence[Entry] = ()) -> None:
    line = snapshot.busy(visit.number, new, visit.state)
    changed = None if new == old else replace(new, at=old.at if old and new.is_outdated else visit.now())
    snapshots.write(visit.runtime.redis, visit.lease.subject, changed, line, entries)
