"""The week's assumptions, and the pull requests that a seed makes of them. Times count from Monday, 00:00."""

import random
from dataclasses import dataclass

MINUTE, HOUR, DAY = 60, 3600, 24 * 3600
WEEK = 7 * DAY

PULLS, AUTHORS, WRONG_SHARE = 150, 40, 0.15
JOB_SECONDS = {"lint": 2 * MINUTE, "unit": 10 * MINUTE, "integration": 15 * MINUTE}
QUEUE_TIMEOUT = HOUR

REACTION, FIXING, REVIEW = 30 * MINUTE, HOUR, HOUR
LOOKS_AGAIN, PATIENCE = HOUR, 4 * HOUR  # of someone whom the bot has told to wait
OFFERS_TO_QUARANTINE, QUARANTINING = 3, 2 * HOUR


@dataclass(frozen=True)
class Fault:
    kind: str
    job: str
    line: str  # in the log
    stops_job: bool = False


@dataclass(frozen=True)
class Change:
    name: str
    author: str
    opens_at: float
    files: tuple[str, ...]
    defect: Fault | None  # the author's own, until they fix it


def _word(number):
    """Spell a number in letters, since the bot takes failures that differ only in digits for the same."""
    return "".join("ghijklmnop"[int(digit)] for digit in f"{number:03}")


def _failed_test(kind, job, test, message):
    return Fault(kind, job, f"FAILED tests/{test} - {message}")


def _unreachable(kind, job, host):
    return Fault(kind, job, f"fatal: unable to access 'https://{host}/dep.git/': Could not resolve host: {host}", True)


_FLAKIEST = "test_pool.py::test_shutdown"
# Each fault, and its chance in one build of its job.
FLAKES = {
    _failed_test("flake", "integration", _FLAKIEST, "AssertionError: a worker is still alive"): 0.08,
    _failed_test("flake", "integration", "test_feed.py::test_order", "AssertionError: events out of order"): 0.04,
    _failed_test("flake", "unit", "test_cache.py::test_expiry", "KeyError: 'session'"): 0.02,
    **{
        _failed_test("rare flake", "unit", f"test_rare.py::test_{_word(n)}", f"AssertionError: {_word(n)} raced"): 0.002
        for n in range(10)
    },
    **{_unreachable("network blip", job, "mirror.example.org"): 0.005 for job in JOB_SECONDS},
}
# Each fault, and when it begins and ends.
BROKEN_MAINS = {
    _failed_test("broken main", "unit", "test_money.py::test_total", "TypeError: total() needs a currency"): (
        DAY + 10 * HOUR,
        DAY + 13 * HOUR,
    ),
    _failed_test("broken main", "integration", "test_schema.py::test_upgrade", "KeyError: 'owner'"): (
        3 * DAY + 13 * HOUR,
        3 * DAY + 15 * HOUR,
    ),
}
OUTAGE = {job: _unreachable("outage", job, "git.example.org") for job in JOB_SECONDS}
OUTAGE_BEGINS, OUTAGE_ENDS = 2 * DAY + 10 * HOUR, 2 * DAY + 13 * HOUR


def changes(seed):
    chance = random.Random(seed)
    times = sorted(nth % 5 * DAY + chance.uniform(8, 18) * HOUR for nth in range(PULLS))
    wrong = chance.sample(range(PULLS), int(PULLS * WRONG_SHARE))
    return [
        _change(
            f"part_{_word(nth)}", f"author-{chance.randrange(AUTHORS)}", at, wrong.index(nth) if nth in wrong else None
        )
        for nth, at in enumerate(times)
    ]


def _change(name, author, at, nth_wrong):
    files, message = (f"src/{name}.py",), f"ValueError: {name} is not ready"
    if nth_wrong is None:
        defect = None
    elif nth_wrong < 2:  # what a quarantine risks: a real break of a flaky test, with a change to its file and without
        defect = _failed_test("breaks a flaky test", "integration", _FLAKIEST, message)
        files += ("tests/test_pool.py",) * nth_wrong
    elif nth_wrong % 3:
        defect = _failed_test("breaks a test", "unit", f"test_{name}.py::test_ready", message)
    else:
        defect = Fault("lint error", "lint", f"src/{name}.py:3:8: F401 [*] `decimal` imported but unused", True)
    return Change(name, author, at, files, defect)
