"""What `runci report` finds: a repository's flaky tests and jobs, and the machine time that they cost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.triage import identity
from bot.core.triage.flaky import by_test, history
from bot.core.triage.flaky.by_test import History
from bot.core.triage.flaky.history import Flake, Outcome


@dataclass(frozen=True)
class Progress:
    runs: int
    reruns: int
    back_to: float  # when the oldest run that has been read was created


@dataclass(frozen=True)
class FlakyJob:
    title: str
    flakes: int
    lost_seconds: float
    last: Outcome
    cause: str  # the commonest


@dataclass(frozen=True)
class PastReport:
    repo: str
    since: float
    until: float
    read: Progress
    stopped_by: str  # why it doesn't reach back to `since`; empty if it does
    unread: Sequence[str]  # for each re-run whose jobs GitHub wouldn't list, why
    tests: Sequence[History]
    jobs: Sequence[FlakyJob]
    unnamed: int  # the flakes that count for no test


def flaky_tests(flakes: Sequence[Flake]) -> list[History]:
    tests: dict[str, History] = {}
    for flake in flakes:
        outcome, failure = flake.outcome, flake.failure
        failed = by_test.failures_in(outcome, failure) + by_test.flakes_in(outcome)
        for addition in failed + by_test.recovered_in(outcome, failure):
            name = identity.test_id(addition.name)
            tests[name] = by_test.added(tests.get(name), addition)
    return by_test.flakiest_first(test for test in tests.values() if test.last_flake)


def flaky_jobs(flakes: Sequence[Flake]) -> list[FlakyJob]:
    by_job = defaultdict(list)
    for flake in flakes:
        by_job[flake.job_id].append(flake.outcome)
    return sorted(map(_flaky_job, by_job.values()), key=lambda job: (-job.flakes, -job.lost_seconds, job.title))


def _flaky_job(flakes: Sequence[Outcome]) -> FlakyJob:
    last, commonest = max(flakes, key=lambda outcome: outcome.at), history.commonest(flakes)
    lost_seconds = sum(outcome.seconds for outcome in flakes)
    return FlakyJob(last.title, len(flakes), lost_seconds, last, commonest.headline if commonest else "")
