"""`retries.recover`: whose turn it is to re-run what an outage failed, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bot.core.incidents.incident import Incident
from bot.core.model.failing_pull import FailingPull
from bot.core.model.jobs import Result
from bot.core.triage.flaky.history import Outcome

FIRST_GAP_SECONDS, LAST_GAP_SECONDS = 600, 4 * 3600  # between two tries while an outage lasts
GROWTH = 6  # the gap is this fraction of the outage's age
RELAPSES = 3


@dataclass(frozen=True)
class Turn:
    at: float
    number: int
    incidents: tuple[str, ...]


def next_turn(
    incidents: Sequence[Incident], pulls: Mapping[int, FailingPull], an_hour: int, last_turn_at: float
) -> Turn | None:
    """Return the next turn: the oldest pull request whose outage is over, or else one to try whether it is."""
    by_id = {incident.id: incident for incident in incidents if incident.reruns_help}
    turns = []
    for number, pull in pulls.items():
        faults, names = pull.faults, tuple(dict.fromkeys(name for name, _ in pull.faults.to_recover))
        if not names or not all(name in by_id for name in names):
            continue
        ongoing = [by_id[name] for name, job_id in faults.to_recover if by_id[name].is_open_for(job_id)]
        if ongoing and faults.reruns_left < 2:  # keep the last for when it is over
            continue
        at = max([last_turn_at + 3600 / an_hour, *map(_next_try_at, ongoing)])
        # Tries go round, so that no pull request's budget is used up.
        rank = at, bool(ongoing), -faults.reruns_left if ongoing else 0, faults.first_at, number
        turns.append((rank, Turn(at, number, names)))
    return min(turns)[1] if turns else None


def _next_try_at(outage: Incident) -> float:
    last = max(outage.tried_at, outage.opened_at)
    return last + min(max(FIRST_GAP_SECONDS, (last - outage.opened_at) / GROWTH), LAST_GAP_SECONDS)


def fails_alone(own: Outcome, history: Sequence[Outcome]) -> bool:
    """Whether the commit keeps failing after the job has passed elsewhere, as it does with a wrong address of its own.

    Each such failure brings the outage back, so to go on would keep everyone behind it waiting.
    """
    builds = sorted({each.ref: each for each in (*history, own)}.values(), key=lambda each: each.order)
    passed = [each.result is Result.PASSED for each in builds if each.sha == own.sha or each.result is Result.PASSED]
    since_first = passed[passed.index(False) :]
    return sum(before and not after for before, after in pairwise(since_first)) >= RELAPSES
