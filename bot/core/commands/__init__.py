"""The commands. Each is a file with its spec, its decision and its sentences, and `table.py` lists them."""

from dataclasses import dataclass
from enum import Enum, StrEnum

MAX_NAMES = 50  # in one list


class Verb(StrEnum):
    RUN = "run"
    RETRY = "retry"
    CANCEL = "cancel"
    STATUS = "status"
    HELP = "help"
    APPROVE = "approve"
    WHY = "why"
    OVERRIDE = "override"
    QUARANTINE = "quarantine"
    UNQUARANTINE = "unquarantine"
    UPDATE = "update"


class Keyword(Enum):
    """A choice of jobs by rule. It is not a string, so that a job called `all` can't be mistaken for it."""

    ALL = "all"
    FAILED = "failed"
    BLOCKING = "what blocks"  # the failed jobs that keep the summary from passing


Name = str | Keyword


@dataclass(frozen=True)
class Command:
    """One command, as parsed from a comment. `binding.bind` then reads its words against the commit's jobs."""

    verb: Verb
    names: tuple[Name, ...] | None = None  # None: no list was given; (): empty brackets
    loose: bool = False  # no brackets, so `names` are bare words, which may end in a reason
    sha: str = ""  # 7 to 64 lower-case hex digits, or empty
    text: str = ""  # what follows the names: arguments, a reason or both
    rest: str | None = None  # what `{rest}` in `text` stands for
    unsure: bool = False  # this is a command only if each bare word is a job's name
    after_phrase: tuple[str, ...] = ()  # words after a phrase that lists jobs: some of those jobs, or else a reason
    set_off: bool = False  # a comma or a dash comes before `after_phrase`, which suggests a reason
    below: tuple[str, ...] = ()  # the lines under the command, which may list its jobs

    @property
    def words(self) -> tuple[str, ...]:
        """The names, as someone would type them."""
        return tuple(name.value if isinstance(name, Keyword) else name for name in self.names or ())
