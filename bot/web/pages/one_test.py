"""One test's page: its days, its messages and its failed builds."""

from flask import Response, abort

from bot.core.model.quarantined_test import key_of
from bot.core.pages import base_health
from bot.core.triage.flaky.by_test import DAY, Counts, FailedRun, History
from bot.store.pages import base_jobs
from bot.store.records import failing_tests, quarantines
from bot.web.pages.view import View

FEWEST_DAYS = 30


def page(view: View, test_id: str) -> Response:
    history = failing_tests.read(view.redis, view.repo_id, test_id)
    held = quarantines.holding(view.redis, view.repo_id, view.now)
    quarantine = held.get(key_of(history.name) if history else test_id)
    if quarantine:
        history = history or History(quarantine.test)
    elif not (history and view.may_read(history.sources)):
        abort(404, "The bot has no record of that test. It keeps a test for 90 days after its last failure.")
    base = base_health.health(base_jobs.read_failing(view.redis, view.repo_id))
    today = int(view.now // DAY)
    days = range(min([today - FEWEST_DAYS + 1, *history.days]), max([today, *history.days]) + 1)
    return view.render(
        "test.html",
        test=quarantine.test if quarantine else history.name,
        total=history.total,
        days={day * DAY: history.days.get(day, Counts()) for day in days},
        runs=_runs(history),
        last_flake=history.last_flake,
        quarantine=quarantine,
        base=base,
        broken=base.tests.get(test_id) if base else None,
    )


def _runs(history: History) -> list[FailedRun]:
    runs = {(run.at, run.url): run for run in (history.last_flake, *history.recent) if run}
    return sorted(runs.values(), key=lambda run: -run.at)
