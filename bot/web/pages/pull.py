"""A pull request's page: what blocks it, its jobs, and what has happened there."""

from flask import Response, abort

from bot.core.features import shared_head
from bot.core.model.facts import CommitStatus
from bot.core.pages import timeline
from bot.core.pages.snapshot import Snapshot
from bot.store import keys
from bot.store.keys import Subject
from bot.store.pages import pull_timeline, snapshots
from bot.store.queue import waiting
from bot.store.records import verdicts
from bot.web import waiting_comments
from bot.web.pages.view import View

OVERDUE_SECONDS = 60


def page(view: View, number: int) -> Response:
    subject = Subject(view.repo_id, number)
    snapshot, stored = snapshots.read(view.redis, subject), pull_timeline.read(view.redis, subject)
    pending = waiting.read(view.redis, subject)
    unanswered = waiting_comments.of_pull(view.redis, view.settings, view.viewer.repo, number, pending, view.host_now)
    entries = list({entry.id: entry for entry in (*stored, *unanswered) if not entry.on_issue}.values())
    unread = {event.kind for event in pending.events}
    if not (snapshot or entries or "opened" in unread):
        abort(404, f"The bot has no record of pull request #{number}. Comment “@{view.settings.name} status” on it.")
    status = _status(view, subject, snapshot) if snapshot else None
    # Most changes are to labels or the description, but one may be a new base, which takes a green away.
    is_unsure_green = status and status.state == "success" and ("changed" in unread or _is_overdue(view, pending))
    return view.render(
        "pull.html",
        number=number,
        pull=snapshot,
        status=status,
        has_changed=is_unsure_green or not unread.isdisjoint(("pushed", "closed")),
        entries=timeline.without_repeats(entries),
        is_cut=len(stored) >= keys.TIMELINE_LIMIT,
    )


def _is_overdue(view: View, pending: waiting.Pending) -> bool:
    """Whether a visit has long been due. News of a build makes it due, but leaves no event in the inbox."""
    return pending.due_at is not None and pending.due_at < view.host_now - OVERDUE_SECONDS


def _status(view: View, subject: Subject, snapshot: Snapshot) -> CommitStatus | None:
    """Return the pull request's own status, unless it is green and another on the same commit keeps that red."""
    if not (snapshot.status and snapshot.status.state == "success"):
        return snapshot.status

    def is_on_head(number: int) -> bool:
        other = snapshots.read(view.redis, Subject(subject.repo_id, number))
        return other is not None and (other.state, other.sha) == ("open", snapshot.sha)

    known = verdicts.read(view.redis, subject.repo_id, snapshot.sha)
    others = {number: verdict for number, verdict in known.items() if number != subject.number and is_on_head(number)}
    if not (others and subject.number in known):
        return snapshot.status
    return shared_head.combined(others | {subject.number: known[subject.number]})
