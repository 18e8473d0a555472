"""How long each page takes in a very large repository, and whether a crowd of viewers slows the webhook."""

import threading
import time
from dataclasses import replace
from functools import partial
from statistics import median

import requests

from bot.cli.serve.listening import free_port
from bot.core.model.audit import Entry
from bot.core.model.events import Repo
from bot.core.model.facts import CommitStatus
from bot.core.model.jobs import Result
from bot.core.model.log_source import ACTIONS
from bot.core.model.quarantined_test import Quarantine
from bot.core.pages import base_health
from bot.core.pages.snapshot import Attempt, BusyPull, JobRow, Snapshot
from bot.core.tasks.task import Explanation
from bot.core.triage.flaky.by_test import DAY, Addition, Counts, FailedRun
from bot.core.triage.flaky.history import Outcome, origin_of_branch
from bot.core.triage.identity import stored_id
from bot.store import keys
from bot.store.keys import Subject
from bot.store.pages import base_jobs, snapshots
from bot.store.records import failing_tests, quarantines
from tests.benchmarks.report import Row
from tests.benchmarks.stack import connect, new_stack, our_web

PULLS, TESTS, JOBS, QUARANTINED, BROKEN = 3000, 10_000, 500, 200, 100
VIEWS, DELIVERIES, VIEWERS = 20, 300, 8
TARGET_MS = 300
URL = "https://github.com/acme/widget/actions/runs/12345678901/job/{:011}"


def measure():
    with new_stack() as stack, our_web(stack, RUNCI_PUBLIC_URL=f"http://127.0.0.1:{free_port()}") as port:
        repo, home = stack.gh.repo("acme/widget"), f"http://127.0.0.1:{port}/r/acme/widget"
        connect(stack, port)
        pull = repo.open_pull("author")
        stack.gh.deliver()  # from which the bot knows the repository
        stack.redis.config_set("appendfsync", "no")
        _fill(stack.redis, Repo(repo.id, repo.name), time.time())
        stack.redis.config_set("appendfsync", "always")
        pages = {
            "repository": home,
            "pull request": f"{home}/pull/{PULLS}",
            "tests": f"{home}/tests",
            "search": f"{home}/tests?q=case_99",
            "one test": f"{home}/tests/{stored_id(_name(0))}",
            "JSON": f"{home}/tests.json",
        }
        first_ms = _view(home)
        times = {name: [_view(url) for _ in range(VIEWS)] for name, url in pages.items()}
        quiet, crowded = _deliveries(stack, pull), _in_a_crowd(pages["tests"], partial(_deliveries, stack, pull))
    each = ", ".join(f"{name} {median(ms):.0f} ({max(ms):.0f})" for name, ms in times.items())
    return [
        Row(
            f"Milliseconds for a page, median (slowest), with {PULLS:,} open pull requests and {TESTS:,} tests",
            f"under {TARGET_MS}",
            each,
            all(max(ms) < TARGET_MS for ms in times.values()),
        ),
        Row(
            "The first page after a start, with its check of access",
            f"under {TARGET_MS} ms",
            f"{first_ms:.0f} ms",
            first_ms < TARGET_MS,
        ),
        Row(
            f"A webhook's median answer while {VIEWERS} clients fetch the tests' page without pause",
            "under twice that with none",
            f"{crowded:.1f} ms",
            crowded < 2 * quiet,
            f"{quiet:.1f} ms with none",
        ),
    ]


def _name(number):
    return f"tests/integration/test_module_{number // 50}.py::TestGroup::test_case_{number}[with-parameters]"


def _fill(redis, repo, now):
    """Store what the workers would. Every test is flaky, and every pull request is on the repository's page."""
    for day in range(3):
        for first in range(0, TESTS, 500):
            run = FailedRun(now - day * DAY, "CI / unit", URL.format(first), "m" * 120, "main", ACTIONS, True)
            additions = [Addition(_name(n), run, Counts(1, 1, n, n)) for n in range(first, first + 500)]
            failing_tests.add(redis, repo.id, f"{day} {first}", additions, now)
    held = [
        Quarantine(_name(n * 7), 1, "https://github.com/acme/widget/issues/1", "ann", now) for n in range(QUARANTINED)
    ]
    quarantines.write(redis, repo.id, held, now)
    for job in range(JOBS):
        change = partial(base_health.with_builds, branch="main", history=_history(job, repo, now), job=None)
        base_jobs.update(redis, repo.id, f"ci.yml:job {job}:0", change, now)
    cause = Explanation("known flaky", "It went away on [abc1234](https://example.org).", lines=("x" * 200,) * 15)
    failed = Attempt("1", Result.FAILED, URL.format(1), 600, cause)
    rows = [JobRow(f"job {n}", f"❌ failed after {n} sec", "FAILED", (failed,) * 3, True) for n in range(10)]
    passed = (Attempt("1", Result.PASSED, URL.format(1), 600),)
    rows += [JobRow(f"job {n}", f"✅ passed after {n} sec", "PASSED", passed) for n in range(10, JOBS)]
    status = CommitStatus("runci/summary", "failure", "job 0: failed")
    for number in range(1, PULLS + 1):
        sha, is_viewed = f"{number:040}", number == PULLS
        snapshot = Snapshot(
            "t" * 70, "author", sha, "main", "open", now, status, jobs=tuple(rows[: JOBS if is_viewed else 20])
        )
        entry = Entry("", now, repo.name, number, "author", "retry [job 1]", sha, "failed", "job 1: failed")
        entries = [replace(entry, id=f"comment-{n}") for n in range(keys.TIMELINE_LIMIT if is_viewed else 1)]
        line = BusyPull(number, snapshot.title, "author", sha, now - number, number % 2 * 20, 0, 1 - number % 2)
        snapshots.write(redis, Subject(repo.id, number), snapshot, line, entries)


def _history(job, repo, now):
    def build(commit):
        is_broken, at = job < BROKEN and commit > 15, now - 3600 * (20 - commit)
        result, origin = Result.FAILED if is_broken else Result.PASSED, origin_of_branch(repo.id, "main")
        outcome = Outcome(
            str(commit), f"CI / job {job}", f"{commit:040}", origin, result, at, at, 600, 1, URL.format(job)
        )
        return replace(outcome, tests=(_name(job),) * is_broken)

    return [build(commit) for commit in range(base_health.COMMITS_KEPT)]


def _view(url):
    began = time.perf_counter()
    requests.get(url, timeout=60).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def _deliveries(stack, pull):
    def deliver():
        pull.comment("author", "@bot status")
        began = time.perf_counter()
        assert set(stack.gh.deliver()) == {202}
        return 1000 * (time.perf_counter() - began)

    times = [deliver() for _ in range(DELIVERIES)]
    stack.redis.delete(keys.inbox(Subject(pull.repo.id, pull.number)))  # or the next ones would fill it
    return median(times)


def _in_a_crowd(url, work):
    done = threading.Event()

    def browse():
        while not done.is_set():
            requests.get(url, timeout=60)

    viewers = [threading.Thread(target=browse) for _ in range(VIEWERS)]
    for viewer in viewers:
        viewer.start()
    try:
        return work()
    finally:
        done.set()
        for viewer in viewers:
            viewer.join()
