"""The flakiest tests and jobs, on the operator's pages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from redis import Redis

from bot.core.model.events import Repo
from bot.core.triage.flaky.by_test import History
from bot.core.triage.flaky.history import JobRecord, Outcome, summarize
from bot.core.triage.logs.rules.wrappers import WRAPPER
from bot.core.triage.logs.signature import without_digest
from bot.store.records import failing_tests
from bot.store.records.build_records import Record

REPOS_SHOWN = 3
JOBS_SHOWN = 5
BUILDS_SHOWN = 30
OUTCOMES_A_REPO = 5000  # the most that the front page reads; a repository's own page reads all its outcomes


@dataclass(frozen=True)
class Flakiness:
    repo: str
    jobs: int
    jobs_read: int
    rerun_seconds: float
    flaky: list[JobRecord]  # worst first
    tests: list[History]


def section(redis: Redis, repos: Sequence[Repo], chosen: Repo | None, now: float) -> dict[str, object]:
    """Return what templates/flaky.html needs."""
    records = [flakiness(redis, repo, now, bool(chosen)) for repo in ([chosen] if chosen else repos[:REPOS_SHOWN])]
    return {"records": records, "jobs_shown": JOBS_SHOWN * (10 if chosen else 1), "cause": cause}


def flakiness(redis: Redis, repo: Repo, now: float, read_all: bool) -> Flakiness:
    record = Record(redis, repo.id)
    names = record.jobs()
    flaky, jobs_read, outcomes_read, rerun_seconds = [], 0, 0, 0.0
    for name in reversed(names):
        if outcomes_read >= OUTCOMES_A_REPO and not read_all:
            break
        jobs_read += 1
        if outcomes := record.outcomes(name):  # a history can expire before its name does
            job = summarize(outcomes)
            outcomes_read += len(outcomes)
            rerun_seconds += job.rerun_seconds
            if job.flaky_commits:
                flaky.append(replace(job, recent=job.recent[-BUILDS_SHOWN:]))
    # Add ten clean commits to each job's rate, so that a job with one flake in one commit doesn't lead the list.
    flaky.sort(key=lambda job: (-job.flaky_commits / (job.commits + 10), -job.rerun_seconds, job.title))
    return Flakiness(repo.name, len(names), jobs_read, rerun_seconds, flaky, failing_tests.notable(redis, repo.id, now))


def cause(flake: Outcome | None) -> str:
    """Return a flake's cause in its own words. The first two releases kept only a signature, with "N" for numbers."""
    if flake is None:
        return ""
    words = without_digest(flake.signature)
    is_readable = not (WRAPPER.match(words) or re.search(r"\b(?:N|ID)\b", words))
    return flake.headline or (words if is_readable else ", ".join(flake.tests))
