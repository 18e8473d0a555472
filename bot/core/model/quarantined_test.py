"""A quarantine: a maintainer's word that a test blocks no summary while an issue is open."""

import re
from dataclasses import dataclass

from bot.core.triage import identity

LIFETIME_DAYS = 30


def key_of(test: str) -> str:
    """Return a test's key, which is the same for its name in a log, in a reply, and pasted back into a command."""
    typed = re.sub(r" ?[,;] ?", ", ", " ".join(test.replace("`", "").replace("\\|", "|").split()))
    return identity.stored_id(typed)


@dataclass(frozen=True)
class Quarantine:
    test: str
    issue: int
    url: str  # the issue's page
    by: str
    at: float  # when its latest command was written
    ended_at: float = 0  # set if it ended before it expired
    issue_closed: bool = False  # that, and not a command, ended it

    @property
    def key(self) -> str:
        return key_of(self.test)

    @property
    def expires_at(self) -> float:
        return self.at + LIFETIME_DAYS * 24 * 3600

    @property
    def changed_at(self) -> float:
        return max(self.at, self.ended_at)

    def holds(self, now: float) -> bool:
        return not self.ended_at and now < self.expires_at


@dataclass(frozen=True)
class QuarantineCheck:
    """What a failed build would need to pass by quarantine. It stays true when quarantines come and go."""

    tests: tuple[str, ...] = ()  # the keys of its failed tests; none for a gate
    obstacle: str = ""  # Markdown: why it would block even with all those in quarantine
    is_complete: bool = True  # if not, the obstacles that cost calls to find have yet to be looked for
    rules: str = ""  # a digest of the keys of runci.yml that its log and reports were read by
