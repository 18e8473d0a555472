"""The steps of a visit to a pull request, in their order. A step that fails holds up no other."""

from dataclasses import replace

from bot.core.features import (
    config_check,
    description_hint,
    greeting,
    overview_comment,
    refresh,
    stale_labels,
    status_label,
    summary,
    template_check,
    watching,
)
from bot.core.features.guard import settle as settle_guard
from bot.core.incidents import fix_notice
from bot.core.model.facts import PullFacts
from bot.core.model.state import Post, State
from bot.core.tasks import head_commit, lifecycle
from bot.store.limits.shares import Priority
from workers import apply_events, priorities
from workers.apply_effects import effect_step
from workers.failures import explain, polled_builds, pull_faults, quarantine_checks
from workers.pull import (
    automatic_builds,
    follow_builds,
    head,
    held_runs,
    make_effects,
    pull_page,
    reply_updates,
    start_builds,
    stop_builds,
    superseded,
    unlisted_builds,
    withdrawal,
)
from workers.reader import Reader
from workers.steps import Step, attempt, attempt_all
from workers.visit import Visit

# Builds are started and stopped before anything is written about them, so that a slow comment delays no build.
_TASK_STEPS = (
    follow_builds.follow,  # first, since a build's end may let another start
    effect_step(stale_labels.show, only_if=stale_labels.is_due),  # before a start adds such a label again
    start_builds.start,
    stop_builds.stop,
    stop_builds.stop_superseded_runs,
    held_runs.release_held_runs,
    make_effects.make_all,
    apply_events.answer_put_off,
    explain.explain,  # before the reply, so that a cause that is already known needs no extra edit
    explain.follow_retries,
    reply_updates.answer_all,
    unlisted_builds.mirror,
    effect_step(config_check.show, only_if=config_check.is_due),
)


def reconcile_pull(visit: Visit, reader: Reader) -> None:
    """Make GitHub and CI match the state."""
    visit.state = lifecycle.expire(visit.state, visit.now())
    priority, head_priority = priorities.of_tasks(visit.state), priorities.of_head(visit.state)
    if head_commit.is_needed(visit.state):
        attempt(visit, reader, head.learn_head, head_priority)
    known = visit.state.head.sha, visit.state.closed
    attempt_all(visit, reader, ((step, priority) for step in _TASK_STEPS))
    if visit.state.watched:
        has_head = attempt(visit, reader, head.learn_head, head_priority)
        has_summary = has_head and _run_features(visit, reader.cached())
        if visit.state.head.green and not visit.state.closed and not has_summary:
            attempt(visit, reader, withdrawal.withdraw_green, Priority.WITHDRAWAL)
    if (visit.state.head.sha, visit.state.closed) != known:  # a step noticed a push that earlier steps must see
        visit.wake(visit.now())
    attempt(visit, reader, polled_builds.record_polled_builds, Priority.COSMETIC)
    if not attempt(visit, reader.cached(), pull_page.save, Priority.LABEL):
        pull_page.mark_outdated(visit)


# What must be known before any feature can judge CI.
_FIRST_STEPS = (head.read_base_history, effect_step(refresh.note_results), effect_step(refresh.note_approval))
_SUMMARY = effect_step(summary.show)


def _feature_steps(state: State, facts: PullFacts) -> list[tuple[Step, Priority]]:
    """Return the automatic features' steps, with those that save CI time or gate a merge before the cosmetic ones."""
    passive = refresh.is_passive(state, facts)
    acts = not (passive or facts.config_error)  # whether builds may be started or stopped, and people greeted
    # A label can start workflows, so a change of configuration alone must not move one.
    has_label = any(map(facts.pull.has_label, facts.config.labels.status_names.values()))
    labels = not passive or ((has_label or state.head.label_moves > 0) and state.rules == facts.config.digest)
    # During a mistake, the last valid file's `on_push` jobs are requested, so that the summary waits for them.
    on_push = acts or (not passive and any(spec.on_push for spec in facts.config.jobs.values()))
    explains = not passive or bool(state.posts.get(greeting.KEY, Post()).id)
    has_held = bool(state.head.held_retries) and not facts.config_error
    steps = (
        (superseded.stop_runs, Priority.AUTOMATIC, acts),
        (unlisted_builds.recover, Priority.STATUS, True),
        (held_runs.release_approved_runs, Priority.AUTOMATIC, acts),
        (automatic_builds.request_push_builds, Priority.STATUS, on_push),
        (quarantine_checks.check_pull, priorities.of_summary(state), True),
        (pull_faults.assess, Priority.AUTOMATIC, explains or bool(state.head.faults.basis)),
        (pull_faults.update_index, priorities.of_summary(state), True),
        (explain.retry_flaky, Priority.AUTOMATIC, acts or has_held),
        (automatic_builds.request_merge_builds, Priority.AUTOMATIC, acts),
        (_SUMMARY, priorities.of_summary(state), True),
        (unlisted_builds.mirror, Priority.STATUS, True),  # again, for others' builds that the summary has found
        (effect_step(template_check.show), Priority.STATUS, True),
        (effect_step(description_hint.show), Priority.COSMETIC, acts),
        (effect_step(greeting.begin), Priority.COSMETIC, acts),
        (effect_step(greeting.label_outsider), Priority.COSMETIC, acts),
        (effect_step(status_label.show), Priority.LABEL, labels),
        (explain.explain_in_summary, Priority.COSMETIC, explains),
        (effect_step(overview_comment.show), Priority.COSMETIC, True),
        (effect_step(fix_notice.show), Priority.LABEL, True),
        (superseded.stop_server_builds, Priority.AUTOMATIC, acts),  # last, since a server may be slow to answer
    )
    return [(step, priority) for step, priority, wanted in steps if wanted]


def _run_features(visit: Visit, reader: Reader) -> bool:
    """Run the automatic features. Return whether the summary is up to date."""
    requests, waiting = len(visit.state.requests), visit.state.waiting()
    facts, posts = reader.pull(), visit.state.posts
    if refresh.has_new_rules(visit.state, facts.config):  # this visit came before the repository's refresh
        visit.state = refresh.begin(visit.state, facts, visit.was_lagging())
    is_known = all(attempt(visit, reader, step, priorities.of_summary(visit.state)) for step in _FIRST_STEPS)
    steps = [
        (step, priority) for step, priority in _feature_steps(visit.state, facts) if is_known or step is not _SUMMARY
    ]
    done = {step: attempt(visit, reader, step, priority) for step, priority in steps}
    if refresh.is_passive(visit.state, facts) and visit.state.posts != posts:
        visit.state = replace(visit.state, refreshed_at=visit.now())  # our own edit is no activity
    if facts.config_error:
        if facts.now < visit.state.active_at + refresh.NEW_SECONDS:  # the other features wait for it to be mended
            visit.wake(lifecycle.idle_wake(visit.state, facts.now, facts.poll_seconds))
    elif is_known:
        if done.get(superseded.stop_runs) and done.get(superseded.stop_server_builds):
            visit.state, guard_again_at = settle_guard(visit.state, reader.pull())
            visit.wake(guard_again_at)
        if all(done.values()):
            has_work = watching.has_work(visit.state, reader.pull())
            visit.state = replace(visit.state, rules=facts.config.digest, watched=has_work)
    attempt(visit, reader, _schedule_features, Priority.STATUS)
    if len(visit.state.requests) > requests or visit.state.waiting() != waiting:  # a feature has asked for builds
        visit.wake(visit.now())
    return done.get(_SUMMARY, False)


def _schedule_features(visit: Visit, reader: Reader) -> None:
    visit.subscriptions.for_features = watching.subscription(visit.state, reader.pull(), reader)
    has_spare_quota = reader.api.quota.limits.spare_calls(visit.now()) > 0
    visit.wake(watching.next_visit(visit.state, reader.pull(), reader, has_spare_quota))
