"""Decide when a commit's CI may come from webhooks, in place of a read of GitHub.

It may while a blocking job is unfinished. Nothing can turn green then, so a late or lost webhook only delays a failure.
Once in ten poll periods, GitHub is asked whether any was lost.

It also may when only the configuration has changed, unless that could turn the commit green. The daily check of open
pull requests is what asks GitHub then.
"""

from collections.abc import Callable
from dataclasses import replace

from bot.core.checks.job_status import JobStatus
from bot.core.features.watching import is_undecided
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Check, Run
from bot.services.github import pulls
from bot.services.github.api import Api
from bot.services.github.webhook_cache import cached_checks, cached_listings, cached_runs, cached_statuses, reports
from bot.services.github.webhook_cache.policy import LAG_SECONDS, MAX_CACHED_POLLS, CachePolicy

FEW_RUNS = 3  # with at most this many unfinished runs, read new runs' jobs and don't wait for their webhooks

ReadCi = Callable[[Api], CiFacts]  # its reads are answered from webhooks as far as that Api's policy allows
Judge = Callable[[CiFacts], list[JobStatus]]


class CommitCache:
    """One commit's CI facts in one visit, from GitHub or from webhooks. Each version is worked out at most once."""

    def __init__(self, sha: str, poll_seconds: float) -> None:
        self._sha, self._poll_seconds = sha, poll_seconds
        self._fresh: CiFacts | None = None
        self._cached: CiFacts | None = None
        self._tried_webhooks = False

    @property
    def latest(self) -> CiFacts | None:
        return self._fresh or self._cached

    @property
    def rests_on_webhooks(self) -> bool:
        return self._fresh is None and self._cached is not None

    def known(
        self, api: Api, read: ReadCi, judge: Judge, policy: CachePolicy, is_green: bool = False
    ) -> CiFacts | None:
        """Return the facts already read, or else the facts from webhooks; None if GitHub must be read."""
        if self._fresh is None and not self._tried_webhooks:
            idle = (
                self._as_last_read(replace(api, cache_policy=policy), read, judge, is_green) if policy.is_idle else None
            )
            self._cached = idle or self._from_webhooks(api, replace(policy, is_idle=False), read, judge)
            self._tried_webhooks = True
        return self.latest

    def fresh(self, api: Api, read: ReadCi) -> CiFacts:
        """Return the facts as read from GitHub, and not from webhooks."""
        self._fresh = self._fresh or self._after_read(api, read(api))
        return self._fresh

    def forget_fresh(self) -> None:
        self._fresh = None

    def checks(self, api: Api, may_use_cache: bool) -> tuple[Check, ...]:
        """Return other services' checks. They come from webhooks only if the jobs did."""
        cached = may_use_cache and self.latest is not None and self.latest.from_webhooks
        policy = CachePolicy(self._poll_seconds, covers_runs=True) if cached else None
        return pulls.read_checks(replace(api, cache_policy=policy), self._sha)

    def _as_last_read(self, api: Api, read: ReadCi, judge: Judge, is_green: bool) -> CiFacts | None:
        if any(run.result.unfinished for run in cached_runs.commit_runs(api, self._sha)):
            return None
        ci = read(api)
        return ci if is_green or any(status.fails for status in judge(ci)) else None

    def _from_webhooks(self, api: Api, policy: CachePolicy, read: ReadCi, judge: Judge) -> CiFacts | None:
        runs = cached_runs.commit_runs(replace(api, cache_policy=policy), self._sha)
        if not (unfinished := sum(run.result.unfinished for run in runs)):
            return None
        many_runs, now = unfinished > FEW_RUNS, api.now()
        ci = read(replace(api, cache_policy=replace(policy, awaits_new_jobs=many_runs)))
        statuses = judge(ci)
        if not is_undecided(statuses):
            return None
        checked_at = api.cache.get(f"checked {self._sha}", float) or self._mark_checked(api, now)
        if now >= checked_at + MAX_CACHED_POLLS * self._poll_seconds:
            # After a failure only the end or a re-run of a run can matter, and the list of runs is the cheaper read.
            failing = any(status.fails and status.build and status.build.result.bad for status in statuses)
            if failing and policy.covers_runs:
                return self._from_webhooks(api, replace(policy, covers_runs=False), read, judge)
            if not failing and not cached_checks.nothing_was_missed(api, self._sha, (*ci.jobs, *ci.parts)):
                return None
            checked_at = self._mark_checked(api, now)
        ci = replace(ci, from_webhooks=True)
        awaited = (run for run in ci.runs if many_runs and run.result.unfinished)
        if new := [run for run in awaited if cached_listings.is_being_announced(api, run)]:
            return replace(ci, arriving=True, trusted_until=min(run.created_at for run in new) + LAG_SECONDS)
        return self._with_next_read(api, ci, checked_at)

    def _after_read(self, api: Api, ci: CiFacts) -> CiFacts:
        """Return fresh facts with whether GitHub's lists trail its webhooks, and how long webhooks can be relied on."""
        now = api.now()
        if reports.are_ahead_of(api, self._sha, cached_runs.commit_runs(api, self._sha), since=now - LAG_SECONDS):
            return replace(ci, arriving=True, trusted_until=now + LAG_SECONDS / 2)
        if not any(run.result.unfinished for run in ci.runs):
            return ci
        return self._with_next_read(api, ci, self._mark_checked(api, now))

    def _mark_checked(self, api: Api, now: float) -> float:
        return api.cache.put(f"checked {self._sha}", float, now)

    def _with_next_read(self, api: Api, ci: CiFacts, checked_at: float) -> CiFacts:
        if not all(reports.last_webhook_at(api, run) for run in ci.runs if run.result.unfinished):
            return ci
        runs_due_at = cached_runs.runs_due_at(api, self._sha, ci.runs, self._poll_seconds)
        return replace(ci, trusted_until=min(checked_at + MAX_CACHED_POLLS * self._poll_seconds, runs_due_at))


def read_and_keep(api: Api, sha: str) -> list[Run]:
    """Return a commit's runs as GitHub lists them now, and keep what else is cached of its CI for another day."""
    runs = cached_runs.commit_runs(api, sha)
    for run in runs:
        cached_listings.keep(api, run)
    cached_statuses.keep(api, sha)
    return runs
