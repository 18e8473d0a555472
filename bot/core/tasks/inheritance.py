"""What the merge of an `update branch` takes over from the head before it.

Limits pass at once to whatever head follows the call, so that no command slips in while the commit is being checked.
Approvals pass only once it is proved to be the bot's own merge.
"""

from dataclasses import replace

from bot.core.model.state import EVERYTHING, Head, Inheritance, State


def with_new_head(state: State, head: Head) -> State:
    """Replace the head. If we have asked GitHub to merge into the old one, the new one gets its limits."""
    old = state.head
    update = next((update for _, update in state.updates() if update.sha == old.sha and update.intent), None)
    if not (update and update.intent):
        return replace(state, head=head)
    standing = () if old.is_reviewed_since_cancels else state.withdrawn
    marks = (mark.partition(":") for mark in dict.fromkeys((*standing, *update.intent.withdrawn)))
    inherited = Inheritance(
        update.by_maintainer,
        approved={key: at for key, at in old.approved.items() if key not in update.intent.lapsed},
        was_reviewed=bool(old.review_approved_at),
        earlier=earlier_heads(state) | {old.sha: state.pushed_at},
        built=tuple(dict.fromkeys((*(old.inherited.built if old.inherited else ()), *update.intent.built))),
        cancels=old.cancels,
        reruns=old.reruns,
        withdrawn=tuple(f"{head.sha}:{scope}" for sha, _, scope in marks if sha == old.sha),
    )
    head = replace(head, inherited=inherited, cancels=old.cancels, reruns=old.reruns)
    return replace(state, head=head, withdrawn=(*state.withdrawn, *inherited.withdrawn))


def with_approvals(state: State) -> State:
    """Give the head the approvals of the one before it."""
    head, inherited = state.head, state.head.inherited
    assert inherited
    # A cancel since the merge has ended the approvals of single jobs. `withdrawn` holds back only the blanket ones.
    kept = {
        key: at
        for key, at in inherited.approved.items()
        if head.cancels == inherited.cancels or key.rpartition("\n")[2] == EVERYTHING
    }
    return state.with_head(approved=kept | head.approved, inherited=replace(inherited, proved=True))


def without_limits(state: State) -> State:
    """Take back the limits from a head that someone else pushed, as any push ends them."""
    head, inherited = state.head, state.head.inherited
    if inherited is None:
        return state
    cancels = {key: at for key, at in head.cancels.items() if inherited.cancels.get(key) != at}
    reruns = tuple(rerun for rerun in head.reruns if rerun not in inherited.reruns)
    # A cancel of the new head may have withdrawn the same jobs again.
    withdrawn = tuple(mark for mark in state.withdrawn if cancels or mark not in inherited.withdrawn)
    return replace(state, withdrawn=withdrawn).with_head(inherited=None, cancels=cancels, reruns=reruns)


def earlier_heads(state: State) -> dict[str, float]:
    """Return the commits whose reviews count for the head, each with the time of its push."""
    inherited = state.head.inherited
    return inherited.earlier if inherited and inherited.proved else {}


def has_carried_approval(state: State) -> bool:
    return bool(state.head.inherited and state.head.inherited.proved and state.head.inherited.approved)


def was_built(state: State, key: str) -> bool:
    """Whether the job had a build before the merge, so that its first on the head is a re-run."""
    return state.head.inherited is not None and key in state.head.inherited.built
