"""What a command changes besides builds. An effect is saved with its request, and leaves it once it has been made."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Discriminator

from bot.core.model.quarantined_test import Quarantine


@dataclass(frozen=True)
class SetQuarantines:
    quarantines: tuple[Quarantine, ...]
    kind: Literal["quarantine"] = "quarantine"


@dataclass(frozen=True)
class MergeIntent:
    """A call that may have made GitHub merge. It also keeps what only the old head's builds can tell."""

    sent_at: float
    accepted: bool = False
    built: tuple[str, ...] = ()  # keys of the jobs that have a build
    # What cancels on CI's own pages have ended: entries for `State.withdrawn`, and keys of `Head.approved`
    withdrawn: tuple[str, ...] = ()
    lapsed: tuple[str, ...] = ()
    pushers: dict[str, str] = field(default_factory=dict)  # each new head -> who pushed it, as its webhook says


@dataclass(frozen=True)
class UpdateBranch:
    sha: str
    base: str
    by_maintainer: bool
    intent: MergeIntent | None = None
    tries: int = 0
    retry_at: float = 0
    kind: Literal["update branch"] = "update branch"


CommandEffect = Annotated[SetQuarantines | UpdateBranch, Discriminator("kind")]
