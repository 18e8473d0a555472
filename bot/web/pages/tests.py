"""A repository's flaky, broken and quarantined tests, as a page and as JSON."""

from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

from flask import Response, abort, request
from pydantic_core import to_json

from bot.core.model.quarantined_test import Quarantine
from bot.core.pages import base_health
from bot.core.pages.base_health import Since
from bot.core.triage.flaky.by_test import Listing
from bot.store.pages import base_jobs
from bot.store.records import failing_tests, quarantines
from bot.web.pages.view import View, paginate
from bot.web.rendering import unshared

TESTS_A_PAGE = 50
MAX_SEARCH = 500


class Row(NamedTuple):
    cost: int  # seconds of machine time
    test: Listing
    broken: Since | None
    quarantine: Quarantine | None


def page(view: View) -> Response:
    rows, unnamed = _rows(view)
    found = _searched(rows)
    groups = {
        "all": found,
        "flaky": [row for row in found if row.test.flakes],
        "broken": [row for row in found if row.broken],
        "quarantined": [row for row in found if row.quarantine],
    }
    if (only := request.args.get("only", "all")) not in groups:
        abort(400, f"“only” must be one of: {', '.join(groups)}.")
    return view.render(
        "tests.html",
        tests=paginate(groups[only], TESTS_A_PAGE, "page"),
        counts={name: len(group) for name, group in groups.items()},
        only=only,
        search=request.args.get("q", ""),
        unnamed=unnamed,
    )


def as_json(view: View) -> Response:
    rows, unnamed = _rows(view)
    held = sorted((row.quarantine for row in rows if row.quarantine), key=lambda quarantine: quarantine.test)
    answer = {
        "repository": view.viewer.repo.name,
        "quarantine": [
            {
                "name": each.test,
                "issue": each.issue,
                "url": each.url,
                "by": each.by,
                "expires_at": _time(each.expires_at),
            }
            for each in held
        ],
        "tests": [
            {
                "id": test.id,
                "name": test.name,
                "flaky": test.flakes > 0,
                "broken": broken is not None,
                "quarantined": quarantine is not None,
                "failures": test.failures,
                "flakes": test.flakes,
                "lost_seconds": cost,
                "last_failed_at": _time(test.last_failed_at),
            }
            for cost, test, broken, quarantine in _searched(rows)
        ],
        "unnamed": unnamed,
    }
    return unshared(Response(to_json(answer), mimetype="application/json"))


def _time(at: float) -> datetime | None:
    return datetime.fromtimestamp(int(at), UTC) if at else None


def _rows(view: View) -> tuple[list[Row], int]:
    """Return the tests, costliest first, and how many more there are whose names the viewer may not see."""
    base = base_health.health(base_jobs.read_failing(view.redis, view.repo_id))
    broken, held = base.tests if base else {}, quarantines.holding(view.redis, view.repo_id, view.now)
    listed = failing_tests.listed(view.redis, view.repo_id, view.now)
    # A test that has failed only on pull requests is listed nowhere, but may be in quarantine.
    listed += failing_tests.listings_of(view.redis, view.repo_id, held.keys() - {test.key for test in listed})
    readable = {sources for sources in {test.sources for test in listed} if view.may_read(sources)}
    rows, unnamed = [], 0
    for test in listed:
        quarantine, since = held.pop(test.key, None), broken.get(test.id)
        if quarantine or ((test.flakes or since) and test.sources in readable):
            # A flaky test's other failures may have been right, so they are no loss.
            cost = test.flake_seconds if test.flakes and not since else test.failure_seconds
            rows.append(Row(cost, test._replace(name=quarantine.test) if quarantine else test, since, quarantine))
        elif test.flakes or since:
            unnamed += 1
    rows += [Row(0, Listing(key, key, quarantine.test, (), 0), None, quarantine) for key, quarantine in held.items()]
    for key, reverse in (("test.name", False), ("test.flakes", True), ("cost", True)):  # quicker than by one tuple
        rows.sort(key=attrgetter(key), reverse=reverse)
    return rows, unnamed


def _searched(rows: list[Row]) -> list[Row]:
    if len(search := request.args.get("q", "")) > MAX_SEARCH:
        abort(400, f"A search can have at most {MAX_SEARCH} characters.")
    for word in set(search.replace("`", "").casefold().split()):
        rows = [row for row in rows if word in row.test.name.casefold()]
    return rows
