"""Apply the first event of the inbox to the state."""

from dataclasses import replace

import structlog
from redis import RedisError
from structlog.contextvars import bind_contextvars

from bot.core.branches import failed_pushes, merge_queue, queue_note
from bot.core.commands import decide
from bot.core.commands.shared import hints
from bot.core.features import refresh
from bot.core.model.events import Event
from bot.core.model.state import State
from bot.core.pages import timeline
from bot.core.tasks import base_merge, head_commit
from bot.core.tasks.lifecycle import MAX_TRIES, backoff
from bot.services.errors import Busy, Halted, NotNow, Refused, ServiceError, Unavailable
from bot.store import formats
from bot.store.limits.shares import Priority
from bot.store.pages import pull_timeline
from bot.store.queue.lease import LeaseLost
from workers import priorities, set_aside
from workers.failures import gone_jobs, recorder
from workers.failures.log_reading import StillReading
from workers.pull import comment_handler
from workers.pull.comment_parsing import stored_commands
from workers.pull.head import learn_head
from workers.reader import Reader
from workers.repo import orphans
from workers.steps import is_last_try
from workers.visit import Visit

log = structlog.get_logger()


def apply(visit: Visit, reader: Reader, stored: bytes) -> bool:
    """Apply one stored event. Return False if the event, and so the rest of the inbox, must wait for another try."""
    try:
        event = formats.load(Event, stored)
    except formats.Unreadable as error:
        set_aside.add_unreadable(visit, reader.api.repo, stored, str(error))
        visit.save(replace(visit.state, inbox_tries=0, inbox_retry_at=0), handled=stored)
        return True
    # A merge queue's event goes to the front of the inbox, so it is not the event whose retry is awaited.
    if visit.state.inbox_retry_at > visit.now() and event.kind != "queued":
        visit.wake(visit.state.inbox_retry_at)
        return False
    bind_contextvars(delivery=event.delivery)
    before = visit.state
    try:
        state = _applied(visit, reader, event)
    except (LeaseLost, RedisError, Halted):
        raise
    except NotNow as limit:
        visit.wake(limit.until)
        return False
    except StillReading:
        return False
    except Exception as error:  # a bug of our own must not block the pull request either
        log.warning("event failed", error=str(error), exc_info=not isinstance(error, ServiceError))
        if _try_later(visit, error):
            return False
        state = _set_aside(visit, event, error)
    is_activity = state != before if event.comment else event.kind not in ("refresh", "recover")
    active_at = visit.now() if is_activity else state.active_at
    visit.save(replace(state, inbox_tries=0, inbox_retry_at=0, active_at=active_at), handled=stored)
    return True


def answer_put_off(visit: Visit, reader: Reader) -> None:
    """Answer the questions that were deferred for lack of quota, or defer them again if it is still short."""
    if not (waiting := visit.state.put_off):
        return
    visit.state = replace(visit.state, put_off=())
    transient: ServiceError | None = None
    for event in waiting:
        try:
            visit.state = _applied(visit, reader, event)
        except (LeaseLost, RedisError, Halted):
            raise
        except Exception as error:
            if isinstance(error, NotNow | Unavailable | Busy) and not is_last_try(visit, answer_put_off):
                visit.state, transient = replace(visit.state, put_off=(*visit.state.put_off, event)), error
            else:
                log.warning("event failed", error=str(error), exc_info=not isinstance(error, ServiceError))
                visit.state = _set_aside(visit, event, error)
    visit.save(visit.state)
    if transient:
        raise transient  # so that the step is tried again


def _applied(visit: Visit, reader: Reader, event: Event) -> State:
    if event.comment:
        return comment_handler.answer(visit, reader, event, event.comment)
    if event.kind == "queued":
        return merge_queue.with_event(visit.state, event, visit.now())
    if event.run:
        orphans.adopt_pull_of(visit, reader.at(Priority.AUTOMATIC), event.run)
        recorder.record_run(reader.at(Priority.AUTOMATIC), event.run)
        gone_jobs.record(reader.at(Priority.AUTOMATIC), event.run)
        return failed_pushes.with_runs(visit.state, [event.run], event.repo.id)
    before = visit.state
    # If a comment is behind this event, read at top priority, so that low quota doesn't hold up a command.
    blocks_comment = any(later.comment for later in visit.lease.events())
    facts = learn_head(visit, reader.at(Priority.URGENT if blocks_comment else priorities.of_head(visit.state)))
    if event.queue_entry:
        visit.state = queue_note.with_entry(visit.state, event.queue_entry)
    if event.kind in ("refresh", "recover"):
        state = refresh.begin(visit.state, facts, visit.was_lagging(), is_first_sight=not before.head.sha)
        return state.with_head(may_recover=event.sha == state.head.sha) if event.kind == "recover" else state
    if event.kind == "retry":
        return head_commit.observe(set_aside.resume(visit.state, event, facts.now), facts.pull, facts.now)
    if event.kind == "changed" and not facts.config.allow.review:
        visit.state = replace(visit.state, reviews_ignored_at=facts.now)
    if event.kind == "pushed":
        pull_timeline.add(visit.runtime.redis, event.repo.id, timeline.of_push(event))
    visit.state = base_merge.note_pusher(visit.state, event)
    if base_merge.is_unseen_merge(visit.state, event, facts.login):
        return visit.state  # it would look like a push away and back, which ends the approval
    if event.at < reader.live_since:
        event = replace(event, kind="changed")  # so that it brings no greeting, and no build after a merge
    return head_commit.record_webhook(before, visit.state, event, visit.received_at(event), facts.now)


def _try_later(visit: Visit, error: Exception) -> bool:
    tries = visit.state.inbox_tries + 1
    if isinstance(error, Refused) or tries >= MAX_TRIES:
        return False
    at = visit.now() + backoff(tries, visit.settings.poll_seconds)
    visit.save(replace(visit.state, inbox_tries=tries, inbox_retry_at=at))
    visit.wake(at)
    return True


def _set_aside(visit: Visit, event: Event, error: Exception) -> State:
    reason = str(error) if isinstance(error, ServiceError) else "I hit a fault of my own"
    set_aside.add(visit, event, reason)
    commands = stored_commands(visit, event, event.comment) if event.comment else ()
    if not commands:
        return visit.state
    request = decide.new_request(event, "", visit.now(), hints.set_aside(reason))
    return visit.state.with_request(replace(request, set_aside=True, command=decide.describe(commands)))
