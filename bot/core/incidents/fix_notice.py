"""The one new comment that tells an author that the base has the fix for what failed their pull request."""

from dataclasses import replace

from bot.core.features.effects import Effects, PutComment
from bot.core.model.facts import Lookups, PullFacts
from bot.core.model.state import State
from bot.core.replies import wording
from bot.core.text import code, mention

KEPT = 50


def show(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    faults = state.head.faults
    new = [name for name in faults.ended if name not in state.fixes_told]
    # Where CI doesn't build the base, only the verdict knows that the base has moved on since the failure.
    advised = not faults.to_recover and any(cause.mend_in == "update" for cause in state.head.causes.by_build.values())
    if not (facts.config.summary and facts.pull.open and new and (faults.needs_update or advised)):
        return Effects()
    comment = PutComment(
        f"fixed-{new[0]}", _text(facts), comes_back=False, stage="posted", may_exist_since=facts.pull.created_at
    )
    return Effects((comment,), lambda state: replace(state, fixes_told=(*state.fixes_told, *new)[-KEPT:]))


def _text(facts: PullFacts) -> str:
    pull, command = facts.pull, wording.command(facts.handle, "update branch")
    may_ask = pull.from_fork and facts.config.allow.author != "never"
    base = code(pull.base)
    how = f"comment {command}, or merge it" if may_ask else f"merge it, or have a maintainer comment {command}"
    return (
        f"{mention(pull.author)} CI failed here on a fault that wasn't this pull request's, and {base} now has the "
        f"fix. A re-run would test the old merge, so {how}."
    )
