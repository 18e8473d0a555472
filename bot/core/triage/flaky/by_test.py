"""Each test's history: how often it failed, where, since when, and the machine time that this cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bot.core.model.log_source import UNKNOWN, LogSource
from bot.core.model.quarantined_test import key_of
from bot.core.text import MAX_TEXT, shortened
from bot.core.triage import identity
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.flaky.history import Outcome
from bot.core.triage.logs.key_line import find_key_line

DAY = 24 * 3600
DAYS_KEPT = 90
FAILURES_KEPT = 3
JOBS_KEPT = 5


class Counts(NamedTuple):
    """A flake is counted among the failures too. A build's time is shared among its failed tests."""

    failures: int = 0
    flakes: int = 0
    failure_seconds: int = 0
    flake_seconds: int = 0


@dataclass(frozen=True)
class FailedRun:
    """One failure of one test."""

    at: float
    job: str
    url: str
    message: str = ""
    branch: str = ""  # empty for a pull request's build
    source: LogSource = UNKNOWN
    trusted: bool = False  # the build is known to have run the repository's own code or a maintainer's


@dataclass(frozen=True)
class Addition:
    """What one build adds to one test's history."""

    name: str
    run: FailedRun
    counts: Counts


@dataclass(frozen=True)
class History:
    name: str  # as replies last showed it
    days: dict[int, Counts] = field(default_factory=dict)  # by the number of days since 1970, in UTC
    jobs: dict[str, float] = field(default_factory=dict)  # the jobs in which it last failed, and when; latest first
    recent: tuple[FailedRun, ...] = ()  # latest first; outsiders' builds can't push out the last trusted one
    last_flake: FailedRun | None = None
    branch_failed_at: float = 0
    sources: tuple[LogSource, ...] = ()  # the logs of trusted builds that have named it

    @property
    def total(self) -> Counts:
        return _sum(self.days.values())

    @property
    def is_notable(self) -> bool:
        """Whether it has flaked, or failed on one of the repository's own branches."""
        return bool(self.last_flake or self.branch_failed_at)

    @property
    def since(self) -> float:
        """The start of the first day on which it failed."""
        return min(self.days) * DAY


class Listing(NamedTuple):
    """What a list shows of a history. It is small and flat, since one page reads ten thousand."""

    id: str
    key: str  # by which a quarantine knows it
    name: str
    sources: tuple[tuple[str, str, bool], ...]  # each is a `LogSource`
    last_failed_at: int
    # These are over the DAYS_KEPT up to then.
    failures: int = 0
    flakes: int = 0
    failure_seconds: int = 0
    flake_seconds: int = 0


def listing(history: History) -> Listing:
    name, at = history.name, int(history.recent[0].at)
    return Listing(identity.stored_id(name), key_of(name), name, history.sources, at, *history.total)


def _sum(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def _run(outcome: Outcome, message: str = "", by_maintainer: bool = False) -> FailedRun:
    job, message, origin = shortened(outcome.title, MAX_TEXT), shortened(message, MAX_TEXT), outcome.origin
    trusted = by_maintainer or not origin.fork_owner
    return FailedRun(outcome.at, job, outcome.url, message, origin.pushed_to, outcome.log_source, trusted)


def _messages(failure: Failure, faults: Sequence[Fault]) -> dict[str, str]:
    return {fault.title: find_key_line(failure, fault) for fault in faults if fault.is_test}


def failures_in(outcome: Outcome, failure: Failure) -> list[Addition]:
    """Return a build's failed tests. If its log is no longer at hand, the outcome still has their names."""
    messages = _messages(failure, failure.faults) or dict.fromkeys(outcome.tests, "")
    counts = Counts(1, 0, round(outcome.seconds / max(1, len(messages))))
    return [Addition(name, _run(outcome, message), counts) for name, message in messages.items()]


def flakes_in(outcome: Outcome, by_maintainer: bool = False) -> list[Addition]:
    """Return what to add to `failures_in` once the build's failure has gone away."""
    counts = Counts(0, 1, 0, round(outcome.seconds / max(1, len(outcome.tests))))
    return [Addition(name, _run(outcome, "", by_maintainer), counts) for name in outcome.tests]


def recovered_in(outcome: Outcome, failure: Failure, by_maintainer: bool = False) -> list[Addition]:
    """Return the tests that passed on their runner's own retry. They cost no build."""
    messages = _messages(failure, failure.recovered)
    return [Addition(name, _run(outcome, message, by_maintainer), Counts(1, 1)) for name, message in messages.items()]


def added(history: History | None, addition: Addition) -> History:
    """Return the history with the addition. Builds may come in any order."""
    old, run, day = history or History(addition.name), addition.run, int(addition.run.at // DAY)
    # A failure that turns out to be a flake comes a second time, without its message.
    same = next((known for known in old.recent if (known.at, known.url) == (run.at, run.url)), run)
    run = replace(same, trusted=same.trusted or run.trusted)
    recent = sorted({run, *(each for each in old.recent if each != same)}, key=lambda each: (-each.at, each.url))
    last_trusted = [each for each in recent if each.trusted][:1]
    is_named_anew = (recent[0] == run and (run.trusted or not old.sources)) or (run.trusted and not old.sources)
    jobs = old.jobs | {run.job: max(run.at, old.jobs.get(run.job, 0))}
    is_last_flake = addition.counts.flakes and (not old.last_flake or old.last_flake.at <= run.at)
    return History(
        addition.name if is_named_anew else old.name,
        old.days | {day: _sum((old.days.get(day, Counts()), addition.counts))},
        dict(sorted(jobs.items(), key=lambda job: -job[1])[:JOBS_KEPT]),
        tuple(dict.fromkeys(recent[:FAILURES_KEPT] + last_trusted)),
        run if is_last_flake else old.last_flake,
        max(old.branch_failed_at, run.at if run.branch else 0),
        tuple(sorted({*old.sources, *[run.source] * run.trusted})),
    )


def trimmed(history: History, now: float) -> History:
    """Return the history without what is older than DAYS_KEPT. It has no `days` if that was all of it."""
    oldest = (now // DAY - DAYS_KEPT + 1) * DAY
    return replace(
        history,
        days={day: counts for day, counts in history.days.items() if day * DAY >= oldest},
        jobs={job: at for job, at in history.jobs.items() if at >= oldest},
        recent=tuple(run for run in history.recent if run.at >= oldest),
        last_flake=history.last_flake if history.last_flake and history.last_flake.at >= oldest else None,
        branch_failed_at=history.branch_failed_at if history.branch_failed_at >= oldest else 0,
    )


def flakiest_first(histories: Iterable[History]) -> list[History]:
    def cost(history: History) -> tuple[int, int, int, str]:
        total = history.total
        return -total.flakes, -total.flake_seconds, -total.failure_seconds, history.name

    return sorted(histories, key=cost)
