"""The one status label that fits a pull request."""

import re
from collections.abc import Collection, Iterable

from bot.core.checks import expected, job_status, runs
from bot.core.config.schema import STATUS_LABELS
from bot.core.features.effects import Effects, SetLabel
from bot.core.model.facts import Lookups, PullFacts, Review
from bot.core.model.jobs import MIRROR, Result, Run
from bot.core.model.state import State

IN_PROGRESS, TESTING, RESPONSE, MERGE, REVIEW = STATUS_LABELS
MAX_MOVES = 20


def show(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    """Set the status label that fits, and remove the other four. A closed pull request gets none."""
    names = facts.config.labels.status_names
    wanted = _wanted(state, facts, lookups) if names and facts.pull.open else ""
    if wanted is None:
        return Effects()
    moves = state.head.label_moves + bool(wanted and not facts.pull.has_label(names[wanted]))
    effects = tuple(SetLabel(name, on=key == wanted) for key, name in names.items())
    return Effects(effects, then=lambda state: state.with_head(label_moves=moves))


def _wanted(state: State, facts: PullFacts, lookups: Lookups) -> str | None:
    """Return the key of the label that fits; None if that depends on a CI system that can't be read."""
    pull, results = facts.pull, _results(state, facts, lookups)
    if pull.draft or re.search(r"\bwip\b", pull.title, re.I) or any(result.bad for result in results):
        return IN_PROGRESS
    if any(result.unfinished or result is Result.UNAPPROVED for result in results):
        return TESTING
    if any(job.unreadable for job in lookups.ci(state).jobs):
        return None
    if Result.PASSED not in results:
        return TESTING
    reviews = _current_reviews(lookups.reviews(), pull.requested_reviewers)
    verdicts = {verdict for login, verdict in reviews.items() if lookups.is_maintainer(login)}
    return RESPONSE if "CHANGES_REQUESTED" in verdicts else MERGE if verdicts else REVIEW


def _results(state: State, facts: PullFacts, lookups: Lookups) -> set[Result]:
    ci, config = lookups.ci(state), facts.config
    triggered = {run.id: run for run in ci.runs if _is_self_triggered(run, state, facts.login)}
    # A run that our status label triggered can cancel the real run, through a concurrency group. That is no failure.
    displaced = {(run.file, run.event) for run in triggered.values() if run.result is not Result.SKIPPED}

    def counts(run: Run | None) -> bool:
        if run is None:
            return True
        return run.id not in triggered and not (run.result is Result.CANCELLED and (run.file, run.event) in displaced)

    statuses = job_status.on_pull(state.with_head(overrides=()), facts, lookups)
    counted = [
        status for status in statuses if not status.unreadable and counts(status.job.run if status.job else None)
    ]
    results = {
        Result.FAILED if status.fails else Result.RUNNING if status.waits else Result.PASSED for status in counted
    }
    if not any(
        status.quarantine.passes or (status.build and status.build.result is Result.PASSED) for status in counted
    ):
        results.discard(Result.PASSED)
    if results <= {Result.PASSED} and job_status.runs_with_jobs_to_come(counted, ci, config, lookups.workflow):
        results.add(Result.RUNNING)
    # Where our label triggered a workflow's latest run, the listed jobs are that run's. Use the earlier run's result.
    earlier = runs.latest(run for run in ci.runs if run.id not in triggered and (run.file, run.event) in displaced)
    counted_runs = {status.job.run.id for status in counted if status.job and status.job.run}
    results |= {run.result for run in earlier if counts(run) and run.id not in counted_runs}
    if any(result.bad for result in results):
        return results  # nothing that another service says would change the label
    optional = config.summary.optional if config.summary else ()
    # A run that our label triggered can post a commit status too. A status that doesn't link its run can't be
    # recognised, so we ignore all statuses once the label has moved suspiciously often.
    for check in ci.external_checks(lookups.checks()) if state.head.label_moves < MAX_MOVES else ():
        by_label = any(int(run_id) in triggered for run_id in re.findall(r"/actions/runs/(\d{1,20})", check.url))
        if not by_label and not expected.is_listed(check.name, optional, config):
            results.add(check.result)
    return results


def _is_self_triggered(run: Run, state: State, me: str) -> bool:
    """Whether our own status label triggered the run. If such a run moved the label in turn, the two would loop."""
    is_pushed = run.event in ("push", MIRROR)
    return run.actor == me and run.attempt == 1 and not is_pushed and run.id not in state.remembered.asked_runs


def _current_reviews(reviews: Iterable[Review], asked_again: Collection[str]) -> dict[str, str]:
    """Return each reviewer's verdict. A new review request ends a request for changes."""
    return {
        review.login: review.state
        for review in reviews
        if review.state == "APPROVED" or (review.state == "CHANGES_REQUESTED" and review.login not in asked_again)
    }
