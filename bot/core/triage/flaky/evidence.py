"""The evidence on whether one fault is flaky or real. Each function checks one kind, and returns a finding or None."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import combinations
from pathlib import PurePosixPath

from bot.core.model.jobs import Build
from bot.core.text import code, first_few, link
from bot.core.triage import identity
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.flaky.history import FlakeEvidence, Origin, Outcome

EVIDENCE_SECONDS = 30 * 24 * 3600

_INSTALLED = re.compile(r"^/(?:usr/(?:local/)?(?:include|lib)|Library)/|(?:^|/)(?:site-packages|node_modules)/")
_PATH = re.compile(r"[\w@+./\\-]*\w\.\w+")
_SUITE = re.compile(r"^test_|^Test[A-Z]|[a-z](?:Tests?|Spec|IT|_test|_spec)$")


class EvidenceKind(IntEnum):
    """The kinds of evidence, by precedence: the first kind that any of a job's faults has gives the job's verdict."""

    IN_DIFF = auto()
    REPEATED = auto()
    WIDESPREAD = auto()
    NEW = auto()
    SHARED = auto()
    SHARED_FIXED = auto()
    BASE_BROKEN = auto()
    BASE_FIXED = auto()
    ONGOING_OUTAGE = auto()
    FLAKY = auto()
    OUTAGE = auto()


@dataclass(frozen=True)
class Finding:
    fault: Fault
    kind: EvidenceKind
    words: str = ""  # Markdown: a sentence, to which the verdict adds what it means for a re-run
    since: float = 0  # when the oldest of the other builds that it rests on began
    began_at: float = 0  # set if the fault is part of an incident that goes on


def outage(fault: Fault) -> Finding | None:
    return Finding(fault, EvidenceKind.OUTAGE, f"The cause is {fault.infrastructure}") if fault.infrastructure else None


def known_flaky(
    fault: Fault, flake_evidence: Sequence[FlakeEvidence], origin: Origin, sha: str, now: float
) -> Finding | None:
    # This pull request's own earlier commits are no evidence, since it may be what makes the test flaky.
    elsewhere = [
        flake
        for flake in flake_evidence
        if flake.sha != sha and (flake.origin.place != origin.place or origin.pushed_to)
        if flake.at > now - EVIDENCE_SECONDS
    ]
    if not proves_a_flake(elsewhere, now):
        return None
    links = {flake.sha: link(flake.sha[:7], flake.url) for flake in sorted(elsewhere, key=lambda flake: -flake.at)}
    where = first_few(list(links.values()), 3)
    return Finding(fault, EvidenceKind.FLAKY, f"The same failure went away with no change on {where}")


def proves_a_flake(flake_evidence: Sequence[FlakeEvidence], now: float) -> bool:
    recent = [flake for flake in flake_evidence if flake.at > now - EVIDENCE_SECONDS]
    # A pull request writes its own log, so one outsider could fake a flake: two with different forks are required.
    return any(flake.trusted for flake in recent) or any(
        first.origin.fork_owner != second.origin.fork_owner and first.origin.actor != second.origin.actor
        for first, second in combinations(recent, 2)
    )


def in_diff(fault: Fault, changed: Collection[str]) -> Finding | None:
    file = _changed_file(fault.file, changed)
    return Finding(fault, EvidenceKind.IN_DIFF, f"This pull request changes {code(file)}") if file else None


def names_changed_file(fault: Fault, changed: Collection[str]) -> bool:
    """Whether the fault's title or lines name a changed file. That is too little to blame a change for it."""
    paths = {fault.file, *_PATH.findall("\n".join((fault.title, *fault.lines)))}
    # Java and others name a test's class or module, and not its file.
    suites = set(filter(_SUITE.search, re.findall(r"\w+", fault.title.partition("::")[0]))) if fault.is_test else set()
    return any(_changed_file(path, changed) for path in paths) or any(
        PurePosixPath(name).stem in suites for name in changed
    )


def _changed_file(spelled: str, changed: Collection[str]) -> str | None:
    """Return the changed file that a tool's path means.

    The path may start at the machine's root, the repository's root, or the folder that the tool was run in.
    """
    spelled = spelled.replace("\\", "/")
    path = re.sub(r"^(?:\.\.?/|\.\.\.)+", "", spelled)
    if not path or _INSTALLED.search(path):
        return None
    has_folder = "/" in spelled  # many packages of one repository have an `index.js`
    within = (name for name in changed if f"/{path}".endswith(f"/{name}") or (has_folder and name.endswith(f"/{path}")))
    return next(within, None)


def repeated(
    fault: Fault, failure: Failure, history: Sequence[Outcome], build: Build, origin: Origin
) -> Finding | None:
    here = [outcome for outcome in history if (outcome.sha, outcome.origin.place) == (build.sha, origin.place)]
    times = len({outcome.ref for outcome in here if outcome.has(fault, failure)} | {build.ref})
    return (
        Finding(fault, EvidenceKind.REPEATED, f"It has failed this way {times} times on this commit")
        if times > 1
        else None
    )


def widespread(fault: Fault, others: Mapping[str, Failure]) -> Finding | None:
    """Return a finding if the same test also failed in `others`, the failures of the commit's other jobs.

    Tests are compared by name, since a test may fail with another message on another system.
    """
    jobs = 1 + sum(
        any(identity.is_same_test(fault, theirs.title) and not theirs.infrastructure for theirs in other.faults)
        for other in others.values()
    )
    if not fault.is_test or jobs < 2:
        return None
    return Finding(fault, EvidenceKind.WIDESPREAD, f"It is no known flake, and it failed in {jobs} jobs on this commit")


def unnamed_fault(failure: Failure) -> Fault | None:
    """Return a stand-in for what the log reader couldn't name, which matches builds with the same excerpt."""
    if failure.signature or not failure.fingerprint:
        return None
    return Fault(failure.fingerprint, "", lines=failure.lines)
