"""What happened on a pull request, apart from its commands, which the audit trail words."""

from collections.abc import Iterator, Sequence

from bot.core.model.audit import Entry
from bot.core.model.events import Event
from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Run
from bot.core.model.state import State
from bot.core.pages.snapshot import Snapshot

_PUSH = "push-"


def _entry(name: str, at: float, number: int, who: str, what: str, sha: str) -> Entry:
    """These entries have no outcome, which is how a page tells them from commands."""
    return Entry(name, at, "", number, who, what, sha, "")


def of_push(event: Event) -> Entry:
    what = "pushed" if event.pusher else "New commit"
    return _entry(f"{_PUSH}{event.at:.0f}-{event.sha}", event.at, event.number, event.pusher, what, event.sha)


def of_head(old: Snapshot | None, new: Snapshot, state: State, facts: PullFacts, runs: Sequence[Run]) -> list[Entry]:
    """Return what is known to have happened on the head. An entry's id is the same at every visit."""
    pull, head, now = facts.pull, state.head, facts.now
    found: list[tuple[str, float, str, str]] = []
    if head.unannounced:
        found.append((f"{_PUSH}{head.seen_at:.0f}-seen", head.seen_at, "", "New commit"))
    for how, at in (("a label", head.label_approved_at), ("a review", head.review_approved_at)):
        found += [(f"approval-{at:.0f}", at, "", f"A maintainer approved, with {how},")] * bool(at)
    was_held = old.held_runs if old and old.sha == new.sha else ()
    if any(run.id in was_held and run.id not in new.held_runs and not run.result.bad for run in runs):
        found.append((f"released-{now:.0f}", now, "", "The runs that GitHub held were approved for"))
    for run in (run for run in runs if run.attempt > 1 and run.rerun_by not in ("", facts.login)):
        what = f"approved {run.workflow} for" if run.id in was_held else f"ran {run.workflow} again on"
        found.append((f"rerun-{run.id}-{run.attempt}", run.started_at or now, run.rerun_by, what))
    found += _retries(state, facts.handle)
    before = old.status if old and old.sha == new.sha else None
    if new.status and new.status.state != "pending" and (not before or before.state != new.status.state):
        what = "CI passed on" if new.status.state == "success" else "CI failed on"
        # The first result that we see may be an old one, as when the pages have just been turned on.
        arrived_at = max(pull.created_at, state.pushed_at, head.seen_at if head.unannounced else 0)
        at = now if before or not state.ci_changed_at else max(state.ci_changed_at, arrived_at)
        found.append((f"result-{at:.3f}", at, "", what))
    entries = [_entry(name, at, pull.number, who, what, head.sha) for name, at, who, what in found]
    return [*_of_pull(state, facts), *entries]


def _retries(state: State, handle: str) -> Iterator[tuple[str, float, str, str]]:
    for task in state.tasks():
        ask, retry = task.ask, task.ask.retry
        if retry and task.accepted and not retry.is_recovery and ask.sha == state.head.sha:
            what = f"retried {ask.title} ({retry.cause.verdict}; {retry.number} of {retry.limit}) on"
            yield f"retry-{ask.target.key}-{ask.seen}", task.accepted.sent_at, handle, what


def _of_pull(state: State, facts: PullFacts) -> Iterator[Entry]:
    pull = facts.pull
    yield _entry(" opened", pull.created_at, pull.number, pull.author, "opened the pull request", "")
    if at := state.reopened_at:
        yield _entry(f"reopened-{at:.0f}", at, pull.number, "", "Reopened", "")
    if pull.closed_at:
        what = "merged it" if pull.merged_by else "Merged" if pull.merge_sha else "Closed"
        yield _entry(f"closed-{pull.closed_at:.0f}", pull.closed_at, pull.number, pull.merged_by, what, "")


def without_repeats(entries: Sequence[Entry]) -> list[Entry]:
    """Drop a push that we saw for ourselves, if a webhook has told of it too."""
    announced = {entry.sha for entry in entries if entry.id.startswith(_PUSH) and not entry.id.endswith("-seen")}
    return [
        entry
        for entry in entries
        if not (entry.id.startswith(_PUSH) and entry.id.endswith("-seen") and entry.sha in announced)
    ]
