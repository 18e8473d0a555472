"""The flakiest tests and jobs of some repositories, on the operator's pages."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from redis import Redis

from bot.core.model.events import Repo
from bot.core.triage.flaky import by_test
from bot.core.triage.flaky.history import Outcome, summarize
from bot.core.triage.logs.rules.wrappers import WRAPPER
from bot.core.triage.logs.signature import without_digest
from bot.store import keys
from bot.store.records import failing_tests
from bot.store.records.build_records import Record

SHOWN, SHOWN_OF_ONE = 10, 50
BUILDS_SHOWN = 30


def section(redis: Redis, repos: Sequence[Repo], chosen: Repo | None, now: float) -> dict[str, object]:
    """Return what templates/flaky.html needs."""
    repos, limit = ([chosen], SHOWN_OF_ONE) if chosen else (repos, SHOWN)
    top_jobs, all_jobs = _top(redis, repos, keys.flaky_jobs, limit)
    top_tests, all_tests = _top(redis, repos, keys.flaky_tests, limit)
    histories = ((repo, Record(redis, repo.id).outcomes(job)) for repo, job in top_jobs)
    jobs = [(repo, summarize(outcomes)) for repo, outcomes in histories if outcomes]  # a history can expire first
    stored = ((repo, name, failing_tests.read(redis, repo.id, name)) for repo, name in top_tests)
    tests = [(repo, name, by_test.trimmed(test, now)) for repo, name, test in stored if test]
    return {
        "flaky_jobs": [(repo, replace(job, recent=job.recent[-BUILDS_SHOWN:])) for repo, job in jobs if job.last_flake],
        "more_jobs": all_jobs - len(top_jobs),
        "flaky_tests": [(repo, name, test) for repo, name, test in tests if test.last_flake],
        "more_tests": all_tests - len(top_tests),
        "cause": _cause,
    }


def _top(
    redis: Redis, repos: Sequence[Repo], key: Callable[[int], str], limit: int
) -> tuple[list[tuple[Repo, str]], int]:
    """Return the highest members of the repositories' sorted sets together, and how many there are in all."""
    with redis.pipeline(transaction=False) as pipeline:
        for repo in repos:
            pipeline.zrevrange(key(repo.id), 0, limit - 1, withscores=True)
            pipeline.zcard(key(repo.id))
        answers = pipeline.execute()
    scored = [(score, repo, name) for repo, top in zip(repos, answers[::2], strict=True) for name, score in top]
    scored.sort(key=lambda each: (-each[0], each[1].name, each[2]))
    return [(repo, name.decode()) for _, repo, name in scored[:limit]], sum(answers[1::2])


def _cause(flake: Outcome | None) -> str:
    """Return a flake's cause in its own words. The first two releases kept only a signature, with "N" for numbers."""
    if flake is None:
        return ""
    words = without_digest(flake.signature)
    is_readable = not (WRAPPER.match(words) or re.search(r"\b(?:N|ID)\b", words))
    return flake.headline or (words if is_readable else ", ".join(flake.tests))
