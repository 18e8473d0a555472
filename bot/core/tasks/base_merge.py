"""How an `update branch` moves on: the call to GitHub, and then the check of the head that follows it."""

from dataclasses import replace

from bot.core.model.command_effects import MergeIntent, UpdateBranch
from bot.core.model.events import Event
from bot.core.model.facts import CiFacts, MergeCommit, Pull, PullFacts
from bot.core.model.jobs import UNKNOWN_USER
from bot.core.model.outcome import Outcome
from bot.core.model.state import Request, State
from bot.core.replies import merge_notes
from bot.core.tasks import approval, inheritance
from bot.core.tasks.head_commit import arrived_after

GRACE_SECONDS = 10  # a call with no answer may still merge this much later
MERGE_SECONDS = 300  # for an accepted call to move the head
PUSHER_SECONDS = 120  # for GitHub to say who pushed the new head


def obstacle(state: State, request: Request, update: UpdateBranch, pull: Pull) -> str:
    """Return why the call may not be made, or made again; empty if it may."""
    if not pull.open:
        return merge_notes.not_updated("this pull request is closed")
    if pull.head != update.sha or arrived_after(state, request.written_at):
        return merge_notes.head_moved(pull.head)
    return merge_notes.new_base(pull.base) if _has_new_base(state, request, update, pull) else ""


def _has_new_base(state: State, request: Request, update: UpdateBranch, pull: Pull) -> bool:
    return pull.base != update.base or state.base.changed_at >= request.written_at


def intent(state: State, update: UpdateBranch, facts: PullFacts, ci: CiFacts) -> MergeIntent:
    jobs = (*ci.jobs, *ci.parts)
    cancelled = [job for job in jobs if approval.may_be_cancelled(job, state, facts.config)]
    narrowed = approval.withdraw(replace(state, withdrawn=()), cancelled)
    return MergeIntent(
        facts.now,
        built=tuple(job.target.key for job in jobs if not job.target.traits.discovered and not job.is_unbuilt),
        withdrawn=narrowed.withdrawn,
        lapsed=tuple(key for key in state.head.approved if key not in narrowed.head.approved),
        pushers=update.intent.pushers if update.intent else {},
    )


def with_update(state: State, request_id: str, update: UpdateBranch) -> State:
    request = state.request(request_id)
    assert request
    effects = tuple(update if isinstance(effect, UpdateBranch) else effect for effect in request.effects)
    return state.with_request(replace(request, effects=effects))


def ended(state: State, request_id: str, *notes: str, refused: bool = False) -> State:
    request = state.request(request_id)
    assert request
    effects = tuple(effect for effect in request.effects if not isinstance(effect, UpdateBranch))
    endings = (*request.endings, (Outcome.NOT_UPDATED if refused else Outcome.UPDATED, notes[0]))
    request = replace(request, endings=endings)
    request = replace(request, effects=effects, notes=(*notes, *request.notes), refused=request.refused or refused)
    return replace(state.with_request(request), watched=True)


def failed(state: State, request_id: str, *notes: str) -> State:
    return ended(state.with_head(update_failed=True), request_id, *notes, refused=True)


def note_pusher(state: State, event: Event) -> State:
    for request, update in state.updates():
        if update.intent and event.pusher:
            # The first to push a commit has made it.
            noted = replace(update.intent, pushers={event.sha: event.pusher} | update.intent.pushers)
            state = with_update(state, request.id, replace(update, intent=noted))
    return state


def is_unseen_merge(state: State, event: Event, login: str) -> bool:
    """Whether the webhook tells of our merge before GitHub's API shows it."""
    is_awaited = any(update.intent and update.sha == state.head.sha for _, update in state.updates())
    return is_awaited and event.pusher == login and event.sha != state.head.sha


def judged(state: State, request: Request, update: UpdateBranch, facts: PullFacts, commit: MergeCommit) -> State | None:
    """End the update, now that another commit is the head. Return None while it is unknown who pushed that."""
    head, inherited = state.head, state.head.inherited
    if commit.into != update.sha or commit.pusher not in ("", facts.login):
        return ended(inheritance.without_limits(state), request.id, merge_notes.not_mine(head.sha), refused=True)
    if not commit.pusher and facts.now < head.seen_at + PUSHER_SECONDS:
        return None
    doubt = None if commit.signed else merge_notes.Doubt.SIGNATURE
    if not commit.pusher or commit.author != facts.login or inherited is None:
        doubt = merge_notes.Doubt.PUSHER
    elif not commit.is_of_base or _has_new_base(state, request, update, facts.pull):
        doubt = merge_notes.Doubt.BASE
    was_approved = inherited is not None and bool(inherited.approved or inherited.was_reviewed)
    notes = merge_notes.merged(update, head.sha, doubt, was_approved, facts.handle)
    return ended(state if doubt else inheritance.with_approvals(state), request.id, *notes)


def with_late_cancels(state: State, sent: MergeIntent, old: CiFacts) -> State:
    """Withdraw the jobs that were cancelled on CI's own page while GitHub merged. `old` is the earlier head's CI."""
    late = (job for job in (*old.jobs, *old.parts) if approval.page_cancel_at(job) >= int(sent.sent_at))
    # A cancel that names nobody may be our own, of a build that the merge has superseded.
    return approval.withdraw(state, [job for job in late if job.builds[-1].cancelled_by != UNKNOWN_USER])
