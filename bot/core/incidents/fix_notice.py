"""The one new comment that tells an author that the base has the fix for what failed their pull request."""

from dataclasses import replace

from bot.core.features.effects import Effects, PutComment
from bot.core.model.facts import Lookups, PullFacts
from bot.core.model.state import State
from bot.core.replies import wording
from bot.core.text import code, mention


def show(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    faults = state.head.faults
    is_new = faults.ended and faults.first_at > state.fix_told_at  # a base may break twice under one failed build
    # Where CI doesn't build the base, only the verdict knows that the base has moved on since the failure.
    advised = not faults.to_recover and any(cause.mend_in == "update" for cause in state.head.causes.by_build.values())
    if not (facts.config.summary and facts.pull.open and is_new and (faults.needs_update or advised)):
        return Effects()
    key, text = f"fixed-{faults.ended[0]}", _text(facts, is_sure=faults.needs_update)
    comment = PutComment(key, text, comes_back=False, stage="posted", may_exist_since=facts.pull.created_at)
    return Effects((comment,), lambda state: replace(state, fix_told_at=max(facts.now, faults.first_at)))


def _text(facts: PullFacts, is_sure: bool) -> str:
    pull, command = facts.pull, wording.command(facts.handle, "update branch")
    may_ask = pull.from_fork and facts.config.allow.author != "never"
    base = code(pull.base)
    merge = f"merge {base} into your branch"
    how = f"comment {command}, or {merge}" if may_ask else f"{merge}, or have a maintainer comment {command}"
    what = f"that wasn't this pull request's, and {base}" if is_sure else f"that others had too, and {base} probably"
    return (
        f"{mention(pull.author)} CI failed here on a fault {what} now has the fix. "
        f"A re-run may test the old merge, so {how}."
    )
