"""Answer a comment: parse it, learn who wrote it, and turn its commands into a request."""

from dataclasses import replace
from functools import partial

import structlog

from bot.core.commands import decide
from bot.core.commands.shared import hints
from bot.core.commands.table import BY_VERB
from bot.core.model.audit import IgnoreReason
from bot.core.model.events import Comment, Event
from bot.core.model.facts import Asker, CiFacts, PullFacts
from bot.core.model.outcome import Outcome
from bot.core.model.state import State
from bot.core.parsing.comment import Parsed
from bot.core.parsing.phrases import CommentFilter
from bot.services.errors import NotNow, Unavailable
from bot.services.github import comments
from bot.store.limits.shares import Priority
from workers import priorities
from workers.posts import LATE_SECONDS, reposted
from workers.pull import askers, reply_caps
from workers.pull.comment_parsing import acts, parse_with, read_comment
from workers.pull.head import check_base_change_since, learn_head
from workers.pull.hint_replies import hint, ignore, ignore_mention, near_miss
from workers.reader import Reader
from workers.visit import Visit

MAX_PUT_OFF = 100
DELIVERY_SECONDS = 2
LIMIT_WAIT_SECONDS, OUTAGE_TRIES = 300, 3

log = structlog.get_logger()


def answer(visit: Visit, reader: Reader, event: Event, comment: Comment) -> State:
    reader.api.cache.for_command = True
    parsed, comment_filter = read_comment(visit, reader, comment)
    if parsed.commands or parsed.hint:
        if event.at < reader.live_since:
            return ignore(visit, event, IgnoreReason.BEFORE_LIVE)
        if _was_answered(visit, reader.at(priorities.of_comment(acts(parsed.commands))), event):
            return ignore(visit, event, IgnoreReason.ANSWERED)
    return _answer(visit, reader, event, comment, parsed, comment_filter)


def _was_answered(visit: Visit, reader: Reader, event: Event) -> bool:
    """Whether the bot has already replied to the comment, which a restored or wiped Redis would have forgotten.

    The search is skipped for a comment that has only just been written.
    """
    found_late = event.delivery == event.id.removeprefix("missed-")
    came_late = event.at < visit.received_at(event) - LATE_SECONDS
    if not (found_late or came_late or event.at < reader.first_seen - DELIVERY_SECONDS):
        return False
    own = event.id.removeprefix("missed-")
    return bool(comments.find(reader.api, visit.number, event.at, own, reposted(own), event.id))


def _answer(
    visit: Visit, reader: Reader, event: Event, comment: Comment, parsed: Parsed, comment_filter: CommentFilter
) -> State:
    if parsed.commands and comment.maybe_edited:
        return hint(visit, event, comment, parsed, IgnoreReason.MAYBE_EDITED, lambda: hints.MAYBE_EDITED)
    if parsed.commands and comment.on_pull:
        try:
            return _obey(visit, reader, event, comment, parsed, comment_filter)
        except NotNow as limit:
            if acts(parsed.commands):
                raise
            return _put_off(visit, event, comment, limit.until)
    if parsed.commands:
        return hint(visit, event, comment, parsed, IgnoreReason.ON_ISSUE, lambda: hints.NOT_A_PULL)
    if parsed.hint and comment.on_pull:
        text = partial(near_miss, visit, reader, parsed, comment_filter)
        return hint(visit, event, comment, parsed, IgnoreReason.UNREAD, text)
    return ignore_mention(visit, event, comment, comment_filter)


def _obey(
    visit: Visit, reader: Reader, event: Event, comment: Comment, parsed: Parsed, comment_filter: CommentFilter
) -> State:
    """Read what the commands need and decide them, spending as little quota as possible on a stranger."""
    is_action = acts(parsed.commands)
    reader = reader.at(priorities.of_comment(is_action))
    api = reader.api
    role = askers.begin_reading_role(api, comment)
    capped = reply_caps.is_reached(visit, event, comment, is_action)
    needs_vetting = capped or not (is_action or comment.by_pull_author)
    if needs_vetting and not askers.is_maintainer_or_helper(api, comment.author, role):
        if capped:
            log.info("command passed over", asker=comment.author, reason="too many replies that started nothing")
            return ignore(visit, event, IgnoreReason.CAPPED)
        reader = reader.at(Priority.STRANGER)
    if is_action and visit.state.head.sha:
        reader.read_ahead(visit.state.head.sha)
    facts = learn_head(visit, reader)
    if comment.author == facts.login:
        return visit.state
    if not facts.config_error and (fresh := CommentFilter.of(facts.config)) != comment_filter:
        return _answer(visit, reader, event, comment, parse_with(visit, comment, fresh), fresh)
    return _decide(visit, reader, event, comment, parsed, askers.identify(api, comment, role, facts), facts)


def _decide(
    visit: Visit, reader: Reader, event: Event, comment: Comment, parsed: Parsed, asker: Asker, facts: PullFacts
) -> State:
    commands, is_action = parsed.commands, acts(parsed.commands)
    if is_action and asker.approves:
        check_base_change_since(visit, reader, event.at)
    state, request = decide.decide(visit.state, event, commands, asker, facts, reader)
    request = replace(request, dry_run=reader.api.guard.is_read_only)
    starts_jobs = any(BY_VERB[command.verb].takes == "names and arguments" for command in commands)
    if starts_jobs and not request.tasks and reader.has_read_ci:
        _wait_for_steps(visit, event, reader.ci(visit.state))
    if parsed.hint:
        request = replace(request, notes=(*request.notes, hints.PART_NOT_UNDERSTOOD))
        if is_action:
            request = replace(request, endings=(*request.endings, (Outcome.NOT_UNDERSTOOD, hints.PART_NOT_UNDERSTOOD)))
    log.info("command", asker=asker.login, verbs=[str(command.verb) for command in commands], sha=request.sha)
    if asker.approves or not decide.is_idle(visit.state, state, request):
        return state.with_request(request)
    if reply := reply_caps.spend(visit, event, comment, asker, is_action, request):
        return state.with_request(replace(reply, rank=priorities.rank_of(asker, is_action)))
    ignore(visit, event, IgnoreReason.CAPPED)
    return state


def _put_off(visit: Visit, event: Event, comment: Comment, until: float) -> State:
    """Defer a question until there is quota. Reply caps apply only then, since the writer's role may be unknown now."""
    visit.wake(until)
    waiting = visit.state.put_off
    own = sum(earlier.comment is not None and earlier.comment.author == comment.author for earlier in waiting)
    if own >= reply_caps.STRANGER_REPLIES or len(waiting) >= MAX_PUT_OFF:
        log.info("command passed over", asker=comment.author, reason="too many questions wait for the quota")
        return ignore(visit, event, IgnoreReason.TOO_MANY_WAIT)
    return replace(visit.state, put_off=(*waiting, event))


def _wait_for_steps(visit: Visit, event: Event, ci: CiFacts) -> None:
    """Raise an error that retries the comment, if a pipeline's steps can't be read just now.

    A command that started nothing may have named those steps. The retries are brief, since the pull request's later
    commands wait behind this one.
    """
    pipelines = (job for job in ci.jobs if job.target.traits.level == "pipeline")
    for job in (job for job in pipelines if job.unreadable and job.problem_is_temporary):
        if job.stale_until and job.stale_until < visit.received_at(event) + LIMIT_WAIT_SECONDS:
            raise NotNow(job.problem, job.stale_until)
        if not job.stale_until and visit.state.inbox_tries < OUTAGE_TRIES:
            raise Unavailable(job.problem)
