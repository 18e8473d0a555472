"""A commit's check runs, from GitHub or, where `api.cache_policy` allows it, from the webhooks since."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from bot.core.model.jobs import Check, Job, Result
from bot.services.errors import Refused
from bot.services.github import shapes
from bot.services.github.api import Api
from bot.services.github.transport import PAGE_SIZE
from bot.services.github.webhook_cache import reports

_UNREADABLE = "no access to checks"


@dataclass(frozen=True)
class _Checks:
    at: float
    checks: list[Check]
    ranks: dict[str, int]


def check_runs(api: Api, sha: str) -> list[Check]:
    """Return a commit's check runs from services other than Actions.

    GitHub lists them among the Actions jobs, so each job's end changes the ETag and makes the read cost quota.
    """
    if not api.cache_policy:
        now, pages = api.now(), _pages(api, sha, filter="all")  # the same read as for `jobs`
        listed = sorted((check for page in pages for check in page.check_runs), key=lambda check: check.id)
        latest = {(check.check_suite and check.check_suite.id, check.name): check for check in listed}
        return _cache_checks(api, sha, now, list(latest.values())[::-1])
    cached = api.cache.get(f"checks {sha}", _Checks) or _Checks(0, [], {})
    reported = {check.name: check for check in reports.checks(api, sha, cached.at, cached.ranks)}
    return [*(check for check in cached.checks if check.name not in reported), *reported.values()]


def _cache_checks(api: Api, sha: str, read_at: float, listed: Sequence[shapes.CheckRun]) -> list[Check]:
    others = [check for check in listed if not check.is_job]
    ranks = {check.name: reports.rank_of_check(check) for check in sorted(others, key=reports.rank_of_check)}
    return api.cache.put(
        f"checks {sha}", _Checks, _Checks(read_at, [check.as_check() for check in others], ranks)
    ).checks


def _pages(api: Api, sha: str, **filters: str) -> Iterator[shapes.CheckRuns]:
    return api.pages(f"commits/{sha}/check-runs", shapes.CheckRuns, **filters)


def jobs(api: Api, sha: str, max_pages: int) -> list[shapes.Job]:
    """Return all of a commit's Actions jobs, of any attempt; none if they can't all be read in `max_pages` calls."""
    if api.cache.has_flag(_UNREADABLE):
        return []
    rest = _pages(api, sha, filter="all")
    try:
        first = next(rest)
        pages = list(chain([first], rest)) if first.total_count <= max_pages * PAGE_SIZE else []
    except Refused:  # a fine-grained token can't read checks
        api.cache.set_flag(_UNREADABLE)
        return []
    by_id = {check.id: check for page in pages for check in page.check_runs}
    if any(page.total_count != len(by_id) for page in pages):  # the list changed between two pages
        return []
    return [job for check in by_id.values() if (job := check.as_job())]


def nothing_was_missed(api: Api, sha: str, jobs: Sequence[Job]) -> bool:
    """Whether cached jobs agree with GitHub's finished check runs. That costs a call per hundred, and none per run."""
    try:
        now = api.now()
        listed = [check for page in _pages(api, sha, status="completed") for check in page.check_runs]
    except Refused:  # a fine-grained token can't read checks
        return False
    _cache_checks(api, sha, now, listed)
    ended = {str(check.id): check.as_check().result for check in listed if check.is_job and check.status == "completed"}
    cached = {job.ref: job.result for job in jobs if job.ref and job.result}
    missed_end = any(ref in ended for ref, result in cached.items() if result.unfinished)
    missed_failure = any(ref not in cached for ref, result in ended.items() if result.broke)
    missed_rerun = any(ref not in ended for ref, result in cached.items() if result is Result.FAILED)
    return not (missed_end or missed_failure or missed_rerun)
