"""Approvals that need no comment: `allow.label` and `allow.review`. They are read anew, since either can be undone."""

from bot.core.model.facts import Lookups, PullFacts
from bot.core.model.jobs import Result
from bot.core.model.state import State
from bot.core.tasks import approval, inheritance
from bot.core.tasks.head_commit import base_changed_after
from bot.core.tasks.label_approval import label_approved_since


def refreshed(state: State, facts: PullFacts, lookups: Lookups) -> State:
    """Return the state with the approvals that the label and the reviews give now."""
    reviewed_at = _reviewed_at(state, facts, lookups)
    labelled_at = label_approved_since(facts.config.allow.label, state, facts, lookups)
    return state.with_head(label_approved_at=labelled_at, review_approved_at=reviewed_at)


def _reviewed_at(state: State, facts: PullFacts, lookups: Lookups) -> float:
    """Return when a maintainer last approved the head in a review that still stands; 0 if none has."""
    if not facts.config.allow.review:
        return 0
    pull, since = facts.pull, max(facts.reviews_since, facts.live_since, state.reviews_ignored_at)
    pushed_at = inheritance.earlier_heads(state) | {pull.head: state.pushed_at}
    approvals = [
        review
        for review in lookups.reviews()
        if review.state == "APPROVED" and review.sha in pushed_at
        if not review.by_bot and review.login != facts.login
        if review.at > since and review.at >= pushed_at[review.sha] and not base_changed_after(state, pull, review.at)
    ]
    newest_first = sorted(approvals, key=lambda review: -review.at)
    return next((review.at for review in newest_first if lookups.is_maintainer(review.login)), 0)


def runs_to_release(state: State, facts: PullFacts, lookups: Lookups) -> list[int]:
    """Return the runs that GitHub holds, and that the label, a review or an inherited approval covers."""
    allow, is_carried = facts.config.allow, inheritance.has_carried_approval(state)
    if not (facts.pull.open and (is_carried or allow.review or (allow.label and facts.pull.has_label(allow.label)))):
        return []
    held = [job for job in lookups.ci(state).jobs if job.result is Result.UNAPPROVED and job.target.run_id]
    if not (held := [job for job in held if job.target.run_id not in state.head.released_runs]):
        return []
    state = refreshed(state, facts, lookups)
    is_approved = state.head.label_approved_at or state.head.review_approved_at
    released = [job for job in held if is_approved and not approval.is_withdrawn(job.target, state)]
    for job in (job for job in held if is_carried and job.target.traits.discovered):  # as `ok to test` would
        released += [job] * approval.approved(job.target, state, restricted=facts.config.only(job) is not None)
    return sorted({job.target.run_id for job in released})
