"""What an incident that goes on adds to the evidence on a pull request's fault."""

from dataclasses import replace

from bot.core.incidents.incident import Incident
from bot.core.text import code, link
from bot.core.triage.failure import Fault
from bot.core.triage.flaky.evidence import EvidenceKind, Finding


def during(incident: Incident, fault: Fault, found: Finding | None = None) -> Finding:
    """Return the finding for a fault of the incident. `found` is what the job history says, which may forget it."""
    if found and found.kind in (EvidenceKind.BASE_FIXED, EvidenceKind.SHARED_FIXED):
        return found
    if fault.infrastructure:
        where = "other pull requests" if incident.is_shared else code(incident.first.origin.pushed_to)
        words = f"The cause is {fault.infrastructure}, and it fails on {where} too"
        found = Finding(fault, EvidenceKind.ONGOING_OUTAGE, words)
    elif not (found and found.kind > EvidenceKind.NEW):
        first = link(incident.first.sha[:7], incident.first.url)
        kind = EvidenceKind.BASE_BROKEN if incident.base else EvidenceKind.SHARED
        found = Finding(
            fault, kind, f"It fails the same way on {code(incident.base) or 'other pull requests'} ({first})"
        )
    return replace(found, began_at=incident.since)
