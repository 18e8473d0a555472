"""Redis memory for the history of 10,000 failing tests: `python -m tests.benchmarks.history_memory`."""

import tempfile
from pathlib import Path

from redis import Redis

from bot.core.triage.flaky.by_test import DAY, DAYS_KEPT, JOBS_KEPT, Addition, Counts, FailedRun
from bot.store import keys
from bot.store.records import failing_tests
from bot.store.redis.private_server import running_redis

NOW = 20_800 * DAY
TESTS_A_BUILD = 100
URL = "https://github.com/an-organization/a-repository/actions/runs/12345678901/job/{:011}"
# The days on which each test fails, and the length of its name, its jobs' names and its messages.
CASES = {
    "Each fails once, with names of 60 characters": (1, 60),
    "Each flakes daily, with the longest names": (DAYS_KEPT, 200),
}


def fill(redis, days, width):
    """Record a tenth more tests than are kept."""
    for day in range(days):
        for first in range(0, keys.TESTS_LIMIT * 11 // 10, TESTS_A_BUILD):
            at, job = NOW - (days - 1 - day) * DAY + first, f"job {day % JOBS_KEPT} ".ljust(width, "j")
            run, counts = FailedRun(at, job, URL.format(first + day), "m" * width), Counts(12, days // 9, 43200, 36000)
            names = (f"t.py::test_{number}_".ljust(width, "x") for number in range(first, first + TESTS_A_BUILD))
            if day == days - 1 or first < keys.TESTS_LIMIT:
                failing_tests.add(redis, 1, f"{day} {first}", [Addition(name, run, counts) for name in names], NOW)


def main():
    print("| 10,000 tests | Tests kept | MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, running_redis(Path(folder)) as url, Redis.from_url(url) as redis:
        for case, shape in CASES.items():
            redis.flushall()
            fill(redis, *shape)
            used = sum(redis.memory_usage(key, samples=0) for key in redis.scan_iter())
            print(f"| {case} | {redis.hlen(keys.tests(1)[0]):,} | {used / 1e6:.1f} |", flush=True)


if __name__ == "__main__":
    main()
