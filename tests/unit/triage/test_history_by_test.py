"""What is kept of each failing test, and its bounds."""

from dataclasses import replace

import pytest
from redis import Redis

from bot.core.model.jobs import Result
from bot.core.triage import diagnose, identity
from bot.core.triage.flaky import by_test, history
from bot.core.triage.flaky.by_test import DAY, Counts
from bot.core.triage.flaky.history import Origin, Outcome
from bot.store import formats, keys
from bot.store.records import capped_hash, failing_tests

NOW = 20_000 * DAY
MAIN, FORK = Origin("1:main", pushed_to="main"), Origin("2:topic", "ann", "ann")


@pytest.fixture
def redis(redis_url):
    with Redis.from_url(redis_url) as redis:
        redis.flushall()
        yield redis


def history_of(redis, repo_id, name, now):
    stored = redis.hget(keys.tests(repo_id)[0], identity.stored_id(name))
    found = stored and by_test.trimmed(formats.load(by_test.History, stored), now)
    return found if found and found.days else None


def fail(redis, ref, *tests, age=0, job="CI / unit", origin=FORK, flaked=False, now=NOW):
    failure = diagnose([f"FAILED t.py::{test} - assert {ref} == 0\n".encode() for test in tests])
    at, url = now - age * DAY, f"https://ci.example.org/{ref}"
    outcome = history.with_failure(Outcome(str(ref), job, "c", origin, Result.FAILED, at, at, 600, 1, url), failure)
    failing_tests.add(redis, 1, f"failed {ref}", by_test.failures_in(outcome, failure), now)
    failing_tests.add(redis, 1, f"flaked {ref}", by_test.flakes_in(outcome) * flaked, now)
    return outcome


def test_it_says_how_often_where_since_when_and_what_that_cost(redis):
    fail(redis, 3, "test_a", job="Nightly / all", origin=MAIN)
    fail(redis, 1, "test_a", "test_b", age=80, flaked=True)
    fail(redis, 2, "test_a", age=5)
    found = history_of(redis, 1, "t.py::test_a", NOW)
    assert found.total == Counts(failures=3, flakes=1, failure_seconds=1500, flake_seconds=300)
    assert (found.since, found.branch_failed_at) == (NOW - 80 * DAY, NOW)
    assert list(found.jobs) == ["Nightly / all", "CI / unit"]
    assert [run.message for run in found.recent] == ["assert 3 == 0", "assert 2 == 0", "assert 1 == 0"]
    assert found.last_flake == found.recent[-1]


def test_a_build_counts_once_however_often_it_is_recorded(redis):
    for _ in range(2):
        fail(redis, 1, "test_a", flaked=True)
    assert history_of(redis, 1, "t.py::test_a", NOW).total == Counts(1, 1, 600, 600)


def test_a_reports_name_for_a_test_adds_to_the_logs(redis):
    outcome = fail(redis, 1, "test_a")
    failing_tests.add(redis, 1, "report", by_test.flakes_in(replace(outcome, tests=("t.test_a",))), NOW)
    assert history_of(redis, 1, "t.py::test_a", NOW).total.flakes == 1


def test_it_forgets_after_ninety_days(redis):
    fail(redis, 1, "test_a", "test_b", age=80, flaked=True)
    fail(redis, 2, "test_a")
    later = NOW + 20 * DAY
    assert history_of(redis, 1, "t.py::test_a", later).total == Counts(1, 0, 600, 0)
    assert history_of(redis, 1, "t.py::test_b", later) is None
    assert [test.name for test in failing_tests.listed(redis, 1, later)] == ["t.py::test_a"]
    fail(redis, 3, "test_a", now=later)
    assert not redis.exists(keys.listed_tests(1), keys.flaky_tests(1))
    assert [redis.hlen(keys.tests(1)[0]), redis.zcard(keys.tests(1)[1])] == [1, 1]


def test_one_pull_requests_failures_are_evicted_before_flakes_and_the_bases(redis):
    fail(redis, 1, "test_flaky", age=9, flaked=True)
    fail(redis, 2, "test_broken", age=9, origin=MAIN)
    fail(redis, 3, "test_old", age=1)
    fail(redis, 4, "test_new")
    capped_hash.trim(redis, keys.tests(1), 3, NOW)
    kept = [name for name in ("flaky", "broken", "old", "new") if history_of(redis, 1, f"t.test_{name}", NOW)]
    assert kept == ["flaky", "broken", "new"]
