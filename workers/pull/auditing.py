"""Write each command's outcome to the audit trail."""

import re
from dataclasses import replace

from bot.core.model import audit as rules
from bot.core.model.events import Repo
from bot.core.model.state import Request
from bot.core.replies.reasons import task_state
from bot.core.text import first_few, shortened
from bot.store.records import audit_trail
from workers.visit import Visit

MAX_DETAIL = 400
NAMES_SHOWN = 5
_ICON = re.compile(r"^[^ -~]+ ")


def note_outcome(visit: Visit, repo: Repo, request: Request) -> None:
    if request.kind == "automatic":
        _note_recovery(visit, repo, request)
        return
    sent = [task.accepted.sent_at for task in request.tasks if task.accepted]
    outcome = rules.outcome(request)
    if not request.command or request.audited == (mark := f"{outcome}:{bool(sent)}"):
        return
    entry = rules.Entry(
        f"{repo.id}-{request.id}",
        request.written_at,
        repo.name,
        visit.number,
        request.asker,
        request.command,
        request.sha,
        outcome,
        remarks(request) if outcome in ("refused", "not started", "held") else "",
    )
    audit_trail.write(visit.runtime.redis, entry, min(sent) - request.written_at if sent else None, repo.id)
    visit.state = visit.state.with_request(replace(request, audited=mark))


def _note_recovery(visit: Visit, repo: Repo, request: Request) -> None:
    """Write the outcome of the latest re-runs for `retries.recover`, which share a request with other retries."""
    tasks = [task for task in request.tasks if task.ask.budget == "recovery"]
    if not tasks:
        return
    at = max(task.ask.at for task in tasks)
    latest = replace(request, tasks=tuple(task for task in tasks if task.ask.at == at))
    outcome, name = rules.outcome(latest), f"{repo.id}-recover-{visit.number}-{at:.0f}"
    if request.audited != (mark := f"{outcome}:{at}"):
        what = f"retry [{first_few([task.ask.title for task in latest.tasks], NAMES_SHOWN)}] because of an outage"
        detail = remarks(latest) if outcome in ("not started", "held") else ""
        entry = rules.Entry(
            name, at, repo.name, visit.number, visit.settings.name, what, latest.tasks[0].ask.sha, outcome, detail
        )
        audit_trail.write_own(visit.runtime.redis, entry, repo.id)
        visit.state = visit.state.with_request(replace(request, audited=mark))


def remarks(request: Request) -> str:
    """Return the reply's reasons why nothing started, without icons or backticks."""
    rows = [*request.misses, *((task.ask.title, task_state(task)) for task in request.tasks)]
    said = "; ".join(f"{name}: {_ICON.sub('', state)}" for name, state in rows) or "".join(request.notes[:1])
    return shortened(said.replace("`", ""), MAX_DETAIL)
