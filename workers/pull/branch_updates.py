"""Carry out an `update branch`: save the intent, call GitHub, and judge the head that follows."""

from dataclasses import replace

import structlog

from bot.core.model.command_effects import UpdateBranch
from bot.core.model.facts import PullFacts
from bot.core.model.state import Request
from bot.core.replies import merge_notes
from bot.core.tasks import base_merge, lifecycle, standing_approvals
from bot.core.text import duration
from bot.services.errors import Busy, NotNow, Refused, Unavailable
from bot.services.github import merges
from workers.pull.head import learn_head
from workers.reader import Reader
from workers.visit import Visit

log = structlog.get_logger()


def advance(visit: Visit, reader: Reader, request: Request, update: UpdateBranch) -> None:
    try:
        facts = learn_head(visit, reader)
        if update.intent and facts.pull.head != update.sha:
            _judge(visit, reader, request, update, facts)
        elif update.intent and update.intent.accepted:
            _await_merge(visit, request, facts, update.intent.sent_at + base_merge.MERGE_SECONDS)
        elif facts.now < update.retry_at:
            visit.wake(update.retry_at)
        elif obstacle := base_merge.obstacle(visit.state, request, update, facts.pull):
            visit.save(base_merge.failed(visit.state, request.id, obstacle))
        elif reader.api.guard.is_read_only:
            reader.api.guard.record_dry_run(f"update {request.id}", f"merge {update.base} into {update.sha[:7]}")
            state = visit.state.with_request(replace(visit.state.request(request.id) or request, dry_run=True))
            visit.save(base_merge.ended(state, request.id, merge_notes.dry_run(update)))
        else:
            _send(visit, reader, request, update, facts)
    except Refused as refusal:  # of a read
        visit.save(base_merge.failed(visit.state, request.id, merge_notes.unreadable(update, str(refusal))))


def _send(visit: Visit, reader: Reader, request: Request, update: UpdateBranch, facts: PullFacts) -> None:
    def save(changed: UpdateBranch, wake_at: float) -> None:
        visit.save(base_merge.with_update(visit.state, request.id, changed))
        visit.wake(wake_at)

    def fail(*notes: str) -> None:
        visit.save(base_merge.failed(visit.state, request.id, *notes))

    if update.tries >= lifecycle.MAX_TRIES:
        return fail(*merge_notes.no_merge(f"GitHub failed {update.tries} calls in a row", facts.pull))
    visit.state = standing_approvals.refreshed(visit.state, facts, reader)
    ci = reader.ci(visit.state)
    intent = base_merge.intent(visit.state, update, reader.pull(), ci)
    sending = replace(update, intent=intent, tries=update.tries + 1, retry_at=intent.sent_at + base_merge.GRACE_SECONDS)
    visit.save(base_merge.with_update(visit.state, request.id, sending))
    try:
        merges.update_branch(reader.api, visit.number, update.sha)
    except NotNow as limit:
        return save(replace(update, retry_at=limit.until), limit.until)
    except (Unavailable, Busy) as error:
        log.warning("update failed", error=str(error))
        at = visit.now() + base_merge.GRACE_SECONDS + lifecycle.backoff(sending.tries, facts.poll_seconds)
        return save(replace(sending, retry_at=at), at)
    except merges.Overtaken:
        if not update.intent:  # otherwise it may be our own earlier call that moved the head
            return fail(merge_notes.OVERTAKEN)
    except Refused as refusal:
        return fail(*merge_notes.by_hand(str(refusal), facts.pull))
    log.info("update sent", delivery=request.delivery, sha=update.sha)
    return save(replace(sending, intent=replace(intent, accepted=True)), visit.now() + lifecycle.EARLY_POLL_SECONDS)


def _await_merge(visit: Visit, request: Request, facts: PullFacts, until: float) -> None:
    if facts.now < until:
        visit.wake(min(until, facts.now + facts.poll_seconds))
        return
    why = f"GitHub accepted the update, and has made no merge in {duration(base_merge.MERGE_SECONDS)}"
    visit.save(base_merge.failed(visit.state, request.id, *merge_notes.no_merge(why, facts.pull)))


def _judge(visit: Visit, reader: Reader, request: Request, update: UpdateBranch, facts: PullFacts) -> None:
    assert update.intent
    commit = merges.read_head(reader.api, facts.pull, update.intent.pushers.get(facts.pull.head, ""))
    if state := base_merge.judged(visit.state, request, update, facts, commit):
        if state.head.inherited:
            state = base_merge.with_late_cancels(state, update.intent, reader.earlier_ci(update.sha))
        visit.save(state)
        visit.wake(facts.now)  # for the tasks that await the approval
    else:
        visit.wake(facts.now + facts.poll_seconds)
