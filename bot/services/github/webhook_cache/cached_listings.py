"""The jobs of a run, with as few calls as will do: from the cache, from webhooks, or from the commit's check runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.checks.runs import latest
from bot.core.model.jobs import Result, Run
from bot.services.github.actions.listing import Listed, listed
from bot.services.github.actions.run_calls import read_listing
from bot.services.github.api import Api
from bot.services.github.webhook_cache import cached_checks, reports
from bot.services.github.webhook_cache.cached_runs import commit_runs
from bot.services.github.webhook_cache.policy import LAG_SECONDS


@dataclass(frozen=True)
class _Listing:
    at: float
    attempt: int
    lines: list[Listed]
    whole: bool  # the attempt and all its jobs had ended, so the listing is final


def listing_of(api: Api, run: Run) -> list[Listed]:
    """Return a run's job listing. An ended attempt never changes, so it is cached even with no cache policy."""

    def find() -> list[Listed]:
        now, cached = api.now(), _cached(api, run)
        if cached and _is_usable(api, cached, run):
            return cached.lines
        from_webhooks = _listing_from_webhooks if run.result.unfinished else _ended_listing_from_webhooks
        if api.cache_policy and (updated := from_webhooks(api, run, cached)) is not None:
            return updated
        return _cache(api, run, now, read_listing(api, run.id, run.number, run.sha))

    return api.memo(f"listing {run.id} {reports.progress(run.as_build())}", find)


def list_together(api: Api, runs: Sequence[Run]) -> None:
    """Cache the listings of one commit's ended runs from its check runs, if that takes fewer calls than one for each.

    Every job is a check run, but a check run doesn't tell its attempt. A command can't wait for page after page.
    """
    if api.cache_policy or api.cache.for_command:
        return
    ended = (run for run in runs if run.attempt == 1 and run.result in (Result.PASSED, Result.FAILED))
    wanted = [run for run in ended if not ((cached := _cached(api, run)) and _is_usable(api, cached, run))]
    if 2 * len(wanted) <= len(runs):
        return
    now, jobs = api.now(), defaultdict(list)
    for job in cached_checks.jobs(api, wanted[0].sha, max_pages=(len(wanted) + 1) // 2):
        jobs[job.run_id].append(job)
    for run in wanted:
        lines = [listed(job, run.number, run.sha) for job in sorted(jobs[run.id], key=lambda job: job.id)]
        # A name that comes twice may be of a re-run that has only just begun.
        if _explains(lines, run) and len({line.name for line in lines}) == len(lines):
            _cache(api, run, now, [Listed(line.name, replace(line.build, asked_at=run.created_at)) for line in lines])


def keep(api: Api, run: Run) -> None:
    api.cache.keep(f"listing {run.id}")


def _cached(api: Api, run: Run) -> _Listing | None:
    cached = api.cache.get(f"listing {run.id}", _Listing)
    return cached if cached and cached.attempt == run.attempt else None


def _cache(api: Api, run: Run, read_at: float, lines: list[Listed]) -> list[Listed]:
    api.cache.put(f"listing {run.id}", _Listing, _Listing(read_at, run.attempt, lines, _is_final(run, lines)))
    return lines


def _is_usable(api: Api, cached: _Listing, run: Run) -> bool:
    return cached.whole and not run.result.unfinished and bool(api.cache_policy or _lacks_no_job(api, cached, run))


def _explains(lines: Sequence[Listed], run: Run) -> bool:
    """Whether these jobs have all ended, and one of them as the run did."""
    results = {line.build.result for line in lines}
    return run.result in results and not any(result.unfinished for result in results)


def _ended_listing_from_webhooks(api: Api, run: Run, cached: _Listing | None) -> list[Listed] | None:
    """Return an ended run's listing from its jobs' webhooks; None if GitHub must be read.

    It lacks any job whose webhooks were all lost, so it is never cached, and proves no green.
    """
    assert api.cache_policy
    is_covered = run.result is Result.PASSED or (run.result is Result.FAILED and api.cache_policy.covers_failed_runs)
    if not (is_covered and run.attempt == 1 and reports.job_ids(api, run)):
        return None
    lines = _listing_from_webhooks(api, run, cached)
    return lines if lines and _explains(lines, run) else None


def _is_final(run: Run, lines: Sequence[Listed]) -> bool:
    last_attempt = max((line.build.attempt for line in lines), default=0)
    unfinished = run.result.unfinished or any(line.build.result.unfinished for line in lines)
    return last_attempt == run.attempt and not unfinished


def _lacks_no_job(api: Api, cached: _Listing, run: Run) -> bool:
    if reports.attempts(api, run.sha, 0).get(run.id, 0) > run.attempt:  # the list of runs trails a re-run
        return False
    # A listing read just after its run's end may lack jobs. Use it only if it has every job that webhooks reported.
    if run.started_at is not None and cached.at >= run.started_at + (run.seconds or 0) + LAG_SECONDS:
        return True
    reported = reports.job_ids(api, run)
    return bool(reported) and reported <= {line.build.ref for line in cached.lines}


def _listing_from_webhooks(api: Api, run: Run, cached: _Listing | None) -> list[Listed] | None:
    """Return an unfinished run's listing from the cache and its jobs' webhooks; None if GitHub must be read."""
    assert api.cache_policy
    reported = reports.jobs(api, run)
    if not reported and cached:  # no webhooks, so poll; allow half a period, since other visits shift the polls
        return cached.lines if api.now() < cached.at + api.cache_policy.poll_seconds / 2 else None
    if not reported:
        return [] if api.cache_policy.awaits_new_jobs and run.attempt == 1 and is_being_announced(api, run) else None
    # Only a listing shows the jobs that a re-run left alone, or that a reviewer has let a job go back to the queue.
    listed = cached and any(line.build.attempt == run.attempt for line in cached.lines)
    if (run.attempt > 1 and not listed) or any(line.build.needs_review for line in reported):
        return None
    lines = {line.build.ref: line for line in (cached.lines if cached else ())}
    for line in reported:
        old = lines.setdefault(line.build.ref, line)
        if reports.progress(line.build) > reports.progress(old.build):
            lines[line.build.ref] = line
    return list(lines.values())


def is_being_announced(api: Api, run: Run) -> bool:
    """Whether the run is so new that the webhooks of its jobs may still be on their way."""
    return not reports.last_webhook_at(api, run) and api.now() < run.created_at + LAG_SECONDS


def read_ahead(api: Api, sha: str) -> None:
    """Start the parallel reads that a command will need if `sha` is still the head, to save a round trip."""
    api.pool.submit(commit_runs, api, sha)
    for run in latest(reports.runs(api, sha)):
        api.pool.submit(listing_of, api, run)
