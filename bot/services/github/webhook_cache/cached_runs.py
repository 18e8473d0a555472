"""A commit's Actions runs, from GitHub or, where `api.cache_policy` allows it, from the webhooks since."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.core.model.jobs import Run
from bot.services.github.actions.run_calls import newest_runs
from bot.services.github.api import Api
from bot.services.github.webhook_cache import reports
from bot.services.github.webhook_cache.policy import LAG_SECONDS, MAX_CACHED_POLLS

SILENT_POLLS = 4  # a running job sends no webhook, so this much silence is normal


@dataclass(frozen=True)
class _Runs:
    at: float
    runs: list[Run]


def commit_runs(api: Api, sha: str) -> list[Run]:
    """Return a commit's Actions runs, newest first."""

    def find() -> list[Run]:
        name, now = f"runs {sha}", api.now()
        cached = api.cache.get(name, _Runs) if api.cache_policy and api.cache_policy.covers_runs else None
        if cached and (updated := _runs_from_webhooks(api, sha, cached)) is not None:
            return updated
        return api.cache.put(
            name, _Runs, _Runs(now, [run for run in newest_runs(api, head_sha=sha) if run.sha == sha])
        ).runs

    return api.memo(f"runs {sha}", find)


def forget(api: Api, shas: Iterable[str]) -> None:
    """Make the next read of these commits' runs ask GitHub."""
    api.cache.forget(*(f"runs {sha}" for sha in shas))


def _runs_from_webhooks(api: Api, sha: str, cached: _Runs) -> list[Run] | None:
    """Return the cached runs, updated from webhooks; None if those have missed a run or been silent for too long.

    Webhooks from before the cached read don't count, since their run may have been deleted.
    """
    assert api.cache_policy
    runs, since = {run.id: run for run in cached.runs}, cached.at - LAG_SECONDS
    for run in reports.runs(api, sha, since):
        if run.id not in runs or reports.progress(run.as_build()) > reports.progress(runs[run.id].as_build()):
            runs[run.id] = run
    if reports.are_ahead_of(api, sha, list(runs.values()), since):
        return None
    deadline = _silence_deadline(api, list(runs.values()), cached.at, api.cache_policy.poll_seconds)
    if api.now() >= deadline and not api.cache_policy.is_idle:
        return None
    return sorted(runs.values(), key=lambda run: -run.id)


def runs_due_at(api: Api, sha: str, runs: Sequence[Run], poll_seconds: float) -> float:
    """Return when the list of runs must be read again, if no more webhooks come."""
    cached = api.cache.get(f"runs {sha}", _Runs)
    return _silence_deadline(api, runs, cached.at if cached else 0, poll_seconds)


def _silence_deadline(api: Api, runs: Sequence[Run], read_at: float, poll_seconds: float) -> float:
    """Return when to stop waiting for webhooks, and read the runs.

    Silence may mean that webhooks don't get through. The longer CI has taken so far, the longer a silence is allowed.
    """
    unfinished = [run for run in runs if run.result.unfinished]
    quiet_since = max([read_at, *(reports.last_webhook_at(api, run) for run in unfinished)])
    began = min((run.started_at or run.created_at for run in unfinished), default=quiet_since)
    is_at_work = bool(unfinished) and all(reports.has_running_job(api, run) for run in unfinished)
    shortest = poll_seconds * (SILENT_POLLS if is_at_work else 1)
    return quiet_since + min(max(shortest, (quiet_since - began) / 4), MAX_CACHED_POLLS * poll_seconds)
