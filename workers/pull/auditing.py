"""Write each command's outcome to the audit trail."""

import zlib
from collections.abc import Iterable
from dataclasses import replace

from bot.core.model import audit as rules
from bot.core.model.command_effects import UpdateBranch
from bot.core.model.events import Repo
from bot.core.model.outcome import Outcome
from bot.core.model.state import Request
from bot.core.replies import merge_notes
from bot.core.replies.reasons import task_state
from bot.core.tasks.task import Done, Task, Why
from bot.core.text import first_few, shortened, without_icon, without_markup
from bot.store.records import audit_trail
from workers.visit import Visit

MAX_DETAIL = 400
NAMES_SHOWN = 5


def note_outcome(visit: Visit, repo: Repo, request: Request) -> None:
    if request.kind == "automatic":
        _note_recovery(visit, repo, request)
        return
    if not request.command:
        return
    sent = [task.accepted.sent_at for task in request.tasks if task.accepted]
    outcome, detail = rules.outcome(request), remarks(request)
    if request.audited == (mark := _mark(outcome, bool(sent), detail)):
        return
    entry = _entry(visit, repo, request, outcome, detail)
    audit_trail.write(visit.runtime.redis, entry, min(sent) - request.written_at if sent else None, repo.id)
    visit.state = visit.state.with_request(replace(request, audited=mark))


def note_dropped(visit: Visit, repo: Repo, before: Iterable[Request]) -> None:
    """End the entries of the unfinished commands that going live has dropped, or they would wait for ever."""
    for request in before:
        if request.command and not (request.finished or request.dry_run or visit.state.request(request.id)):
            outcome = Outcome.INCOMPLETE if any(task.accepted for task in request.tasks) else Outcome.NOT_STARTED
            entry = _entry(visit, repo, request, outcome, "It was dropped when read-only mode ended.")
            audit_trail.write(visit.runtime.redis, entry, None, repo.id)


def _entry(visit: Visit, repo: Repo, request: Request, outcome: Outcome, detail: str) -> rules.Entry:
    return rules.Entry(
        f"{repo.id}-{request.id}",
        request.written_at,
        repo.name,
        visit.number,
        request.asker,
        request.command,
        request.sha,
        outcome,
        detail,
    )


def _note_recovery(visit: Visit, repo: Repo, request: Request) -> None:
    """Write the outcome of the latest re-runs for `retries.recover`, which share a request with other retries."""
    tasks = [task for task in request.tasks if task.ask.budget == "recovery"]
    if not tasks:
        return
    at = max(task.ask.at for task in tasks)
    latest = replace(request, tasks=tuple(task for task in tasks if task.ask.at == at))
    outcome, name = rules.outcome(latest), f"{repo.id}-recover-{visit.number}-{at:.0f}"
    detail = remarks(latest)
    if request.audited != (mark := _mark(outcome, at, detail)):
        what = f"retry [{first_few([task.ask.title for task in latest.tasks], NAMES_SHOWN)}] because of an outage"
        entry = rules.Entry(
            name, at, repo.name, visit.number, visit.settings.name, what, latest.tasks[0].ask.sha, outcome, detail
        )
        audit_trail.write_own(visit.runtime.redis, entry, repo.id)
        visit.state = visit.state.with_request(replace(request, audited=mark))


def _mark(*parts: object) -> str:
    """Return a short digest of an entry, so that it is written only when it changes."""
    return f"{zlib.crc32(ascii(parts).encode()):x}"


def remarks(request: Request) -> str:
    """Return the reason for the request's outcome, in plain text. It is shown in public, so it is the reply's words."""
    if request.dry_run:
        return shortened(f"Nothing was posted or changed. {_said(request)}".strip(), MAX_DETAIL)
    if request.set_aside and request.sha and not any(map(_gave_up, request.tasks)):
        return shortened(f"Its reply couldn't be posted. {_said(request)}".strip(), MAX_DETAIL)
    return shortened(_said(request), MAX_DETAIL)


def _gave_up(task: Task) -> bool:
    return isinstance(task, Done) and task.why is Why.GAVE_UP


def _said(request: Request) -> str:
    """Return the gist of the reply, with what went wrong before what went well."""
    rank = rules.PRECEDENCE.index
    ended = sorted(((rules.task_outcome(task), task) for task in request.tasks), key=lambda pair: rank(pair[0]))
    rows = [(task.ask.title, task_state(task)) for outcome, task in ended if outcome is not Outcome.ANSWERED]
    jobs = [f"{name}: {_plain(state).removesuffix('.')}" for name, state in (*request.misses, *rows)]
    listed = first_few(jobs, NAMES_SHOWN, "; ")
    parts = [(outcome, _plain(note)) for outcome, note in request.endings]
    if listed:
        parts.append((ended[0][0] if ended else Outcome.NOT_STARTED, listed + "." * (not listed.endswith("?"))))
    for update in (effect for effect in request.effects if isinstance(effect, UpdateBranch)):
        parts.append((Outcome.IN_PROGRESS, _plain(merge_notes.under_way(update))))
    if not (parts or request.is_question):  # it was set aside, or an earlier release decided it
        return _plain("".join(request.notes[:1]))
    return " ".join(text for _, text in sorted(parts, key=lambda part: rank(part[0])) if text)


def _plain(markdown: str) -> str:
    return without_icon(without_markup(markdown))
