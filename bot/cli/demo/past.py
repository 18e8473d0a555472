"""Make earlier builds for the pages to show. The bot records them as usual: from a webhook, then the API."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from bot.cli.demo.project import MAINTAINER, NETWORK_LOG
from bot.sandbox.github import GitHub
from bot.sandbox.github.actions import Run
from bot.sandbox.github.repos import Repo

RACE_LOG = "FAILED tests/test_cache.py::test_concurrent_eviction - TimeoutError: lock not released\n"
DISK_LOG = "OSError: [Errno 28] No space left on device\n"
LOGIN_LOG = "FAILED tests/test_login.py::test_redirect - AssertionError: still on the sign-in page\n"
TOTAL_LOG = "FAILED tests/test_cart.py::test_total - assert Decimal('10.04') == Decimal('10.05')\n"


@dataclass(frozen=True)
class JobHistory:
    job: str
    seconds: int
    log: str = ""
    fails_on: tuple[int, ...] = ()  # the commits on which the job fails, from 0; listed twice to fail twice


WIDGET = (
    JobHistory("lint", 48),
    JobHistory("unix-cpu", 754, RACE_LOG, (2, 7, 8, 13, 13, 18)),
    JobHistory("windows-cpu", 1310, NETWORK_LOG, (5, 15)),
)
GADGET = (
    JobHistory("lint", 41),
    JobHistory("unit", 415),
    JobHistory("browser", 1085, LOGIN_LOG, (1, 4, 5, 6, 9)),
    JobHistory("package", 320, DISK_LOG, (8,)),
)


def play_past(widget: Repo) -> None:
    """Create past pull requests and builds. Call this before webhooks flow, as it sets the sandbox's clock back."""
    github = widget.gh
    gadget = github.repo("acme/gadget")
    gadget.workflow("CI", "ci.yml", [habit.job for habit in GADGET], ["pull_request", "push"], push_branches="main")
    for commit in _times(github, 12, hours_apart=70):
        gadget.push()
        _build_until_green(gadget.runs[-1], GADGET, commit)
    for _ in _times(github, 2, hours_apart=2):
        gadget.push()
        gadget.runs[-1].finish(["unit"], seconds=402, log=TOTAL_LOG)
    for commit in _times(github, 20, hours_apart=7):
        pull = widget.open_pull(MAINTAINER, fork=False)
        _build_until_green(pull.run("CI"), WIDGET, commit)
        pull.merge(MAINTAINER)
    # Send only each run's last webhook, from which the bot finds all attempts. The rest would slow the start.
    ends = (hook for hook in github.outbox if hook.payload.get("workflow_run", {}).get("conclusion"))
    github.outbox[:] = {hook.payload["workflow_run"]["id"]: hook for hook in ends}.values()
    _open_pulls(gadget)


def _times(github: GitHub, count: int, hours_apart: int) -> Iterator[int]:
    """Count from 0, with the sandbox's clock at each of that many moments up to now."""
    for number in range(count):
        github.clock = partial(float, time.time() - (count - number) * hours_apart * 3600)
        yield number
    github.clock = time.time


def _open_pulls(gadget: Repo) -> None:
    run = gadget.open_pull("ann", "Remember the last address").run("CI")
    run.job("unit").finish("failure", 402, TOTAL_LOG)
    run.finish(["browser"], seconds=1085, log=LOGIN_LOG)
    gadget.open_pull("newcomer", "Fix a typo in the cart", needs_approval=True)
    gadget.open_pull("bob", "Round half up").job("lint").finish(seconds=41)


def _build_until_green(run: Run, habits: tuple[JobHistory, ...], commit: int) -> None:
    while habits:
        failing = tuple(habit for habit in habits if habit.fails_on.count(commit) >= run.attempt)
        for habit in habits:
            conclusion, log = ("failure", habit.log) if habit in failing else ("success", "")
            run.job(habit.job).finish(conclusion, habit.seconds, log)
        if habits := failing:
            run.rerun(MAINTAINER, [habit.job for habit in failing])
