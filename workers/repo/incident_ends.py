"""End the incidents whose jobs have passed, and note each one's course in the audit trail."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from bot.core.incidents import resolution
from bot.core.incidents.incident import Incident
from bot.core.model.audit import Entry
from bot.core.model.events import Event
from bot.core.model.jobs import Result
from bot.core.text import counted
from bot.core.triage.flaky.evidence import proves_a_flake
from bot.core.triage.flaky.history import RECORDED_EVENTS
from bot.services.errors import Refused
from bot.services.github.actions import run_calls
from bot.store.records import audit_trail, incidents
from workers.failures import log_reading, unheard
from workers.failures.recorder import record_of
from workers.reader import Reader
from workers.visit import Visit

LONGEST_POLL_SECONDS = 1800
RUNS_POLLED = 20


def follow(visit: Visit, reader: Reader) -> None:
    redis, repo_id, now, record = visit.runtime.redis, reader.api.repo.id, visit.now(), record_of(reader)
    if not (known := incidents.read(redis, repo_id)):
        return
    names = {name for incident in known for name, job in incident.jobs.items() if not job.passed}
    histories = {name: record.outcomes(name) for name in names}

    def is_flaky(ids: Sequence[str]) -> bool:
        return proves_a_flake([flake for name in ids for flake in record.flake_evidence(name)], now)

    def updated(incident: Incident) -> Incident | None:
        incident = resolution.with_passes(incident, histories, now)
        is_kept = resolution.is_kept(incident, is_flaky, now)
        outcome = "ended" if not incident.is_open else "open" if is_kept else "dropped"
        if incident.audited != (mark := f"{outcome} {len(incident.pulls)}"):
            _audit(reader, incident, outcome)
        return replace(incident, audited=mark) if is_kept else None

    known = incidents.update(redis, repo_id, lambda old: list(filter(None, map(updated, old))), visit.now.host())
    # A pull request's visit records a server's builds, and doesn't wake the repository for a pass.
    if any(job.target.server and not job.passed for each in known if not each.base for job in each.jobs.values()):
        visit.wake(now + visit.settings.poll_seconds)


def _audit(reader: Reader, incident: Incident, outcome: str) -> None:
    repo, what = reader.api.repo, f"{incident.base} is broken" if incident.base else "outage"
    detail = f"{incident.cause}. It hit {counted(len(incident.pulls), 'pull request')}."
    entry = Entry(
        f"{repo.id}-incident-{incident.id}",
        incident.opened_at,
        repo.name,
        0,
        "",
        what,
        incident.first.sha,
        outcome,
        detail,
    )
    audit_trail.write_own(reader.runtime.redis, entry, repo.id)


def poll(visit: Visit, reader: Reader) -> None:
    """Look for a pass that no webhook has told of, while a pull request waits for one. Less often as time goes on."""
    awaited = [each for each in incidents.read(visit.runtime.redis, reader.api.repo.id) if each.is_open and each.pulls]
    if not awaited:
        return
    now, newest = visit.now(), max(incident.opened_at for incident in awaited)
    period = max(visit.settings.catch_up_seconds, min((now - newest) / 20, LONGEST_POLL_SECONDS))
    if now < (due_at := max(visit.state.repo.incidents_polled_at, newest) + period):
        visit.wake(due_at)
        return
    log_reading.map_all(lambda incident: _poll(visit, reader, incident), awaited)
    visit.state = visit.state.with_repo(incidents_polled_at=now)
    visit.wake(now + 1)  # to see what has been recorded


def _poll(visit: Visit, reader: Reader, incident: Incident) -> None:
    for job in (job for job in incident.jobs.values() if not job.passed):
        with suppress(Refused):
            if not job.target.server:
                _find_runs(visit, reader, job.target.file, incident.base, job.failed.at)
            elif incident.base:
                unheard.record_builds(reader, replace(job.target, branch=incident.base))


def _find_runs(visit: Visit, reader: Reader, file: str, branch: str, since: float) -> None:
    """Add an event for each of the workflow's latest runs, as its webhook would. The inbox drops those that came."""
    runs = run_calls.workflow_runs(reader.api, file, **({"branch": branch} if branch else {}))
    for run in islice(runs, RUNS_POLLED):
        if (
            run.event in RECORDED_EVENTS
            and (run.result.broke or run.result is Result.PASSED)
            and run.changed_at >= since
        ):
            name = run.as_build().ref
            visit.runtime.add_event(Event(name, "run", reader.api.repo, 0, visit.now(), delivery=name, run=run))
