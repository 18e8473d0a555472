"""The commands. Each is a file with its spec, its decision and its sentences, and `table.py` lists them."""

from dataclasses import dataclass, field
from enum import StrEnum

__all__ = ["MAX_NAMES", "Command", "Verb"]

MAX_NAMES = 50  # in one list


class Verb(StrEnum):
    """These verbs are part of the released Python API. A new command needs no member: its verb can be any string."""

    RUN = "run"
    CANCEL = "cancel"
    STATUS = "status"
    HELP = "help"
    APPROVE = "approve"
    WHY = "why"


@dataclass(frozen=True)
class Command:
    """One command, as parsed from a comment."""

    verb: str
    names: tuple[str, ...] | None = None  # None: no list was given; (): empty brackets
    loose: bool = False  # no brackets, so `names` are bare words, which may end in a reason
    sha: str = ""  # 7 to 64 lower-case hex digits, or empty
    text: str = field(default="", compare=False)  # what follows the names: arguments, a reason or both
    rest: str | None = field(default=None, compare=False)  # what `{rest}` in that text stands for
    unsure: bool = field(default=False, compare=False)  # it is a command only if each bare word is a job's name
