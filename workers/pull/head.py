"""Update the state with the pull request's current head and base."""

from dataclasses import replace

from bot.core.model.facts import PullFacts
from bot.core.tasks import head_commit, remembered
from bot.services.github import pulls
from workers.reader import Reader
from workers.visit import Visit


def learn_head(visit: Visit, reader: Reader) -> PullFacts:
    facts = reader.pull()
    # If GitHub doesn't list the change of base, use the pull request's last update, which can't be earlier.
    state = head_commit.with_base(
        visit.state, facts.pull, lambda: pulls.base_changed_at(reader.api, facts.pull) or facts.pull.updated_at
    )
    state = replace(state, private=facts.pull.private)
    if state.base.changed_at != visit.state.base.changed_at:
        state = replace(state, active_at=facts.now)
    visit.state = remembered.update(head_commit.observe(state, facts.pull, facts.now))
    return facts


def check_base_change_since(visit: Visit, reader: Reader, written_at: float) -> None:
    """Check whether a fork's pull request changed its base after an approval was written at `written_at`.

    We would have missed that change if we first saw the head only after the approval.
    """
    pull = reader.pull().pull
    if pull.from_fork and visit.state.base.changed_at < written_at < min(visit.state.head.seen_at, pull.updated_at):
        at = pulls.base_changed_at(reader.api, pull)
        visit.state = head_commit.on_new_base(visit.state, pull, at) if at >= written_at else visit.state


def read_base_history(visit: Visit, reader: Reader) -> None:
    """Look, once, for a change of base from before we first saw the pull request. Earlier runs tested another base."""
    facts, base = reader.pull(), visit.state.base
    if base.history_read or not (facts.config.follows_ci and facts.pull.open):
        return
    at = pulls.base_changed_at(reader.api, facts.pull) if facts.pull.updated_at > facts.pull.created_at else 0
    visit.state = replace(visit.state, base=replace(base, changed_at=max(at, base.changed_at), history_read=True))
