"""What a feature wants GitHub to show. `workers/apply_effects.py` writes whatever differs from that."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.core.model.facts import CommitStatus, Lookups, PullFacts, Verdict
from bot.core.model.state import State


@dataclass(frozen=True)
class SetLabel:
    name: str
    on: bool


@dataclass(frozen=True)
class SetStatus:
    status: CommitStatus  # on the head commit
    or_else: tuple[CommitStatus, ...] = ()  # equally true statuses; if GitHub already shows one, it stays


@dataclass(frozen=True)
class SetSummary:
    """Like `SetStatus`, but weighed against the verdicts of the other pull requests on the head commit."""

    verdict: Verdict
    or_else: tuple[CommitStatus, ...] = ()


@dataclass(frozen=True)
class PutComment:
    key: str  # the pull request has at most one comment of ours for each key
    body: str
    gap_seconds: float = 0  # the least time between two edits, so that a burst of changes makes few
    comes_back: bool = True  # post the comment again if someone deletes it
    stage: str = ""  # if set, the comment is edited only when this value changes
    is_result: bool = False  # the comment gets a label's priority when the limits are near
    may_exist_since: float = 0  # if set and we know of no such comment, GitHub is searched for one first
    only_edits: bool = False  # if there is no such comment, post none


@dataclass(frozen=True)
class Effects:
    effects: tuple[SetLabel | SetStatus | SetSummary | PutComment, ...] = ()
    then: Callable[[State], State] | None = None  # what to remember, once GitHub shows all the effects


Feature = Callable[[State, PullFacts, Lookups], Effects]
