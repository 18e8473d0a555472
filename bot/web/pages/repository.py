"""A repository's page: is its default branch green, what goes on, and what do flakes cost?"""

from dataclasses import dataclass

from flask import Response

from bot.core.incidents.incident import Incident
from bot.core.pages import base_health
from bot.core.pages.base_health import BaseHealth, Since
from bot.store.pages import base_jobs, flake_time, snapshots
from bot.store.records import failing_tests, incidents
from bot.web.pages.view import View, paginate

TESTS_SHOWN = 10
JOBS_A_PAGE = 60
PULLS_A_PAGE = 20


@dataclass(frozen=True)
class FailingTest:
    id: str
    name: str
    since: Since
    jobs: list[str]
    has_flaked: bool


def page(view: View) -> Response:
    base = base_health.health(base_jobs.read(view.redis, view.repo_id))
    busy = sorted(snapshots.busy(view.redis, view.repo_id), key=lambda line: (line.since, line.number))
    going = [incident for incident in incidents.read(view.redis, view.repo_id) if incident.is_open]
    return view.render(
        "repository.html",
        base=base,
        tests=_failing_tests(view, base) if base else [],
        jobs=paginate(base.jobs if base else [], JOBS_A_PAGE, "jobs"),
        incidents=[(incident, _job_titles(view, incident, base)) for incident in reversed(going)],
        held=paginate([line for line in busy if line.held_jobs or line.held_runs], PULLS_A_PAGE, "approval"),
        running=paginate([line for line in reversed(busy) if line.running], PULLS_A_PAGE, "running"),
        weeks=flake_time.by_week(view.redis, view.repo_id, view.now),
        follows_all=bool(view.settings.public_url),
    )


def _failing_tests(view: View, base: BaseHealth) -> list[FailingTest]:
    """Return the first of the failing tests whose names the viewer may see, the longest failing first."""
    since = base.tests
    listed = failing_tests.listed(view.redis, view.repo_id, view.now, list(since))
    named = sorted((test for test in listed if view.may_read(test.sources)), key=lambda t: (since[t.id], t.name))
    return [
        FailingTest(
            test.id,
            test.name,
            since[test.id],
            [job.title for job in base.failing if test.id in job.tests],
            bool(test.flakes),
        )
        for test in named[:TESTS_SHOWN]
    ]


def _job_titles(view: View, incident: Incident, base: BaseHealth | None) -> list[str]:
    """Return the jobs that an incident still fails, less any that only a fork's own workflow may have named."""
    own = {job.title for job in base.jobs} if base else set()
    failed = (job.failed for job in incident.jobs.values() if not job.passed)
    return [each.title for each in failed if view.viewer.is_operator or not each.origin.fork_owner or each.title in own]
