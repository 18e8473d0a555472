"""Which faults a pull request has. Its repository keeps an index of these, to find those that a change concerns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Faults:
    """The faults of a head commit's failed jobs, and how they stand to the repository's incidents."""

    basis: str = ""  # a hash of all that this was worked out from; empty if the logs haven't been read
    ids: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()  # by their quarantine keys
    first_at: float = 0  # when the first of the jobs first ran on this commit
    incidents: str = ""  # a hash of the incidents that have one of the faults
    ended: tuple[str, ...] = ()  # the incidents that hit it, once they all have ended
    needs_update: bool = False  # a build of the base has shown a fix for one of those, which a re-run wouldn't test
    to_recover: tuple[tuple[str, str], ...] = ()  # the incident and job of each build that `retries.recover` re-runs
    reruns_left: int = 0  # for those jobs


@dataclass(frozen=True)
class FailingPull:
    """A pull request's entry in the index."""

    sha: str
    base: str
    faults: Faults
    tests: tuple[str, ...] | None  # the failed tests' quarantine keys; None if any test may be among them
    quarantines: dict[str, int]  # of those, the ones that it knows to be in quarantine, each with its issue
    revision: str = ""  # differs from one write to the next
