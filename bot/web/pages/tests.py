"""A repository's flaky, broken and quarantined tests, as a page and as JSON."""

from datetime import UTC, datetime
from typing import NamedTuple

from flask import Response, abort, request
from pydantic_core import to_json

from bot.core.model.quarantined_test import Quarantine
from bot.core.pages import base_health
from bot.core.pages.base_health import Since
from bot.core.triage.flaky.by_test import Counts
from bot.store.records import base_jobs, failing_tests, quarantines
from bot.web.pages.view import View, paginate
from bot.web.rendering import unshared

TESTS_A_PAGE = 50
MAX_SEARCH = 500


class Row(NamedTuple):
    id: str
    name: str
    total: Counts
    last_failed_at: float  # 0 if no failure is on record
    broken: Since | None
    quarantine: Quarantine | None

    @property
    def flaky(self) -> bool:
        return bool(self.total.flakes)

    @property
    def cost(self) -> int:
        """Seconds of machine time. A flaky test's other failures may have been right, so they aren't its cost."""
        return self.total.flake_seconds if self.flaky and not self.broken else self.total.failure_seconds


def page(view: View) -> Response:
    rows, unnamed = _rows(view)
    found = _searched(rows)
    groups = {
        "all": found,
        "flaky": [row for row in found if row.flaky],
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
                "id": row.id,
                "name": row.name,
                "flaky": row.flaky,
                "broken": bool(row.broken),
                "quarantined": bool(row.quarantine),
                "failures": row.total.failures,
                "flakes": row.total.flakes,
                "lost_seconds": row.cost,
                "last_failed_at": _time(row.last_failed_at),
            }
            for row in _searched(rows)
        ],
        "unnamed": unnamed,
    }
    return unshared(Response(to_json(answer), mimetype="application/json"))


def _time(at: float) -> datetime | None:
    return datetime.fromtimestamp(int(at), UTC) if at else None


def _rows(view: View) -> tuple[list[Row], int]:
    """Return the tests, costliest first, and how many more there are whose names the viewer may not see."""
    base = base_health.health(base_jobs.read(view.redis, view.repo_id))
    broken, held = base.tests if base else {}, quarantines.holding(view.redis, view.repo_id, view.now)
    listed = failing_tests.listed(view.redis, view.repo_id, view.now)
    # A test that has failed only on pull requests is listed nowhere, but may be in quarantine.
    listed += failing_tests.listings_of(view.redis, view.repo_id, held.keys() - {test.key for test in listed})
    readable = {sources for sources in {test.sources for test in listed} if view.may_read(sources)}
    rows, unnamed = [], 0
    for test in listed:
        quarantine, since = held.pop(test.key, None), broken.get(test.id)
        if quarantine or (test.sources in readable and (test.total.flakes or since)):
            name = quarantine.test if quarantine else test.name
            rows.append(Row(test.id, name, test.total, test.last_failed_at, since, quarantine))
        elif test.total.flakes or since:
            unnamed += 1
    rows += [Row(key, quarantine.test, Counts(), 0, None, quarantine) for key, quarantine in held.items()]
    return sorted(rows, key=lambda row: (-row.cost, -row.total.flakes, row.name)), unnamed


def _searched(rows: list[Row]) -> list[Row]:
    if len(search := request.args.get("q", "")) > MAX_SEARCH:
        abort(400, f"A search can have at most {MAX_SEARCH} characters.")
    for word in set(search.replace("`", "").casefold().split()):
        rows = [row for row in rows if word in row.name.casefold()]
    return rows
