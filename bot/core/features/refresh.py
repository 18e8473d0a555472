"""Refreshing: a visit that the repository asks for, as after a change of configuration.

Nobody is at work on such a pull request, so it gets no new comment, retry or start until something happens there.
Another bot's label or comment, as on a stale pull request, is not such a thing.
"""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks import job_status, seen_runs
from bot.core.checks.runs import HEAD_EVENTS
from bot.core.config.schema import Config
from bot.core.features.effects import Effects
from bot.core.model.facts import Lookups, PullFacts
from bot.core.model.jobs import Result, Run
from bot.core.model.state import State
from bot.core.tasks.label_approval import label_approved_since

QUIET_SECONDS = 120  # with anything more recent, the features may still have work in hand
NEW_SECONDS = 24 * 3600
APPROVAL_SECONDS = 3600  # as for a command that is found late
CLOCK_SLACK_SECONDS = 1


def begin(state: State, facts: PullFacts, is_lagging: bool, is_first_sight: bool = False) -> State:
    """Make the pull request passive, unless something is going on there, or its labels or comment still lag."""
    if is_first_sight:  # which is no activity
        return replace(state, active_at=0, refreshed_at=facts.now, watched=True)
    is_running = any(seen.run.result.unfinished for seen in state.head.runs)
    is_held_up = not state.rules and not state.refreshed_at  # as by a mistake in runci.yml, which is now mended
    quiet_seconds = NEW_SECONDS if is_running or is_held_up else QUIET_SECONDS
    is_quiet = facts.now > state.changed_at + quiet_seconds and not is_lagging
    return replace(state, refreshed_at=facts.now if is_quiet else state.refreshed_at, watched=True)


def is_passive(state: State, facts: PullFacts) -> bool:
    """Whether nothing has happened on the pull request since it was refreshed."""
    return facts.pull.open and state.refreshed_at > state.changed_at


def is_dormant(state: State, now: float) -> bool:
    """Whether nobody has been at work on the pull request for so long that a change is likely a bot's."""
    return state.refreshed_at > state.changed_at or now > state.changed_at + NEW_SECONDS


def has_new_rules(state: State, config: Config) -> bool:
    return state.rules not in ("", config.digest)


def has_only_new_rules(state: State, facts: PullFacts) -> bool:
    return is_passive(state, facts) and has_new_rules(state, facts.config) and not facts.config_error


def is_known_change(state: State, at: float) -> bool:
    """Whether a change to the pull request was before its refresh, or is our own edit of the comment during it."""
    return at <= state.refreshed_at + CLOCK_SLACK_SECONDS


def note_approval(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    """Count it as activity when a maintainer puts `allow.label` on, but not when the key names a label that is on."""
    label, pull = facts.config.allow.label, facts.pull
    if not (pull.has_label(label) and is_passive(state, facts)):
        return Effects(then=lambda state: replace(state, awaited_label="" if pull.has_label(label) else label))
    if state.awaited_label != label and state.rules:
        return Effects()
    since = 0 if state.awaited_label == label else max(facts.first_seen, facts.now - APPROVAL_SECONDS)
    if pull.updated_at > since and label_approved_since(label, state, facts, lookups) > since:
        return Effects(then=lambda state: replace(state, awaited_label="", active_at=facts.now))
    return Effects()


def note_results(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    """Remember the head's runs. The start or end of a build counts as activity."""
    if not (facts.config.follows_ci and facts.pull.open):
        return Effects()
    ci, statuses = lookups.ci(state), job_status.on_pull(state, facts, lookups)
    runs = seen_runs.remember(state.head.runs, [status.job for status in statuses if status.job], ci.runs)
    elsewhere = [job for job in ci.jobs if job.needs_polls]
    builds = [job.build for job in elsewhere if job.build and job.build.started_at]
    times = [(build.started_at or 0) + seconds for build in builds for seconds in (0, build.seconds or 0)]
    times += [run.changed_at for run in ci.runs]
    known = {(seen.run.id, _progress(seen.run)) for seen in state.head.runs}
    if known and any((seen.run.id, _progress(seen.run)) not in known for seen in runs):
        times.append(facts.now)  # even if it was a while ago, and its webhooks were lost
    changed_at = max([state.ci_changed_at, *(at for at in times if at <= facts.now)])
    polled = bool(elsewhere) or any(status.required and not status.job for status in statuses)
    return Effects(then=lambda state: replace(state.with_head(runs=runs, polled=polled), ci_changed_at=changed_at))


def is_due(state: State, head: str, config: Config, is_subscribed: bool) -> bool:
    """Whether an open pull request needs a refresh, going by its stored state alone."""
    if state.rules != config.digest or state.read_only or state.closed or state.head.sha != head:
        return True
    return config.wants_ci_updates and (not is_subscribed or state.head.polled)


def has_missed(state: State, runs: Sequence[Run]) -> bool:
    """Whether any of these runs of the head has begun or ended without the pull request knowing."""
    known = {seen.run.id: _progress(seen.run) for seen in state.head.runs}
    return any(
        known[run.id] != _progress(run)
        if run.id in known
        else run.changed_at >= max(state.changed_at, state.refreshed_at)
        for run in runs
        if run.event in HEAD_EVENTS
    )


def _progress(run: Run) -> tuple[int, bool, bool]:
    return run.attempt, run.result.unfinished, run.result is Result.UNAPPROVED
