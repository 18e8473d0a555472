"""A job's failure is a set of faults: failed tests, and errors."""

import hashlib
from dataclasses import dataclass, field


def digest(signature: str) -> str:
    """Return a short id, since one is stored for each fault of each failed build."""
    return hashlib.sha256(signature.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Fault:
    signature: str  # the signature that the job's failure would have if this were its only fault
    title: str  # the test's name, or the line that states the error
    is_test: bool = False
    file: str = ""  # the file that a compile or lint error is in, as the log spells it
    infrastructure: str = ""
    lines: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()  # its other signatures: a log and a report word one failure differently

    @property
    def id(self) -> str:
        return digest(self.signature)

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(map(digest, (self.signature, *self.aliases)))


@dataclass(frozen=True)
class Failure:
    lines: tuple[str, ...] = ()
    signature: str = ""  # identifies the set of faults; empty if no specific cause was found, or there may be more
    infrastructure: str = ""  # completes "The cause is …"; set only if infrastructure caused every fault
    faults: tuple[Fault, ...] = ()
    blames: str = ""  # the message of a job that gave up because other jobs had failed
    never_ran: bool = False  # no runner started the job, so its "log" is only what the CI system said of that
    fingerprint: str = ""  # a digest of the normalized excerpt: a weaker match, for a failure with no signature
    recovered: tuple[Fault, ...] = ()  # the tests that failed, and then passed when their runner tried them again
    left_out: tuple[str, ...] = ()  # for each test report that wasn't read whole, a sentence in plain text on why
    # These two describe the job around the failure, which is the same failure in any job.
    # What the log shows was left undone, as a clause to follow "since"; empty if nothing was.
    undone: str = field(default="I haven't checked its log for work that was left undone", compare=False)
    reads_as_gate: bool = field(default=False, compare=False)  # the failed step only looked at other jobs' results


@dataclass(frozen=True)
class Cause:
    """The faults of one kind in one step. Its text is not masked yet."""

    lines: list[str]
    headline: str = ""  # empty if the lines name no specific cause
    parts: tuple[str, ...] = ()  # everything that the signature must depend on
    faults: tuple[Fault, ...] = ()
    complete: bool = True

    @property
    def infrastructure(self) -> str:
        return min((fault.infrastructure for fault in self.faults), default="")
