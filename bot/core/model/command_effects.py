"""What a command changes besides builds. An effect is saved with its request, and leaves it once it has been made."""

from dataclasses import dataclass
from typing import Literal

from bot.core.model.quarantine import Quarantine


@dataclass(frozen=True)
class SetQuarantines:
    quarantines: tuple[Quarantine, ...]
    kind: Literal["quarantine"] = "quarantine"


CommandEffect = SetQuarantines
