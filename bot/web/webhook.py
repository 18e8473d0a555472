"""Verify a webhook delivery, and store the parts that the bot needs. Nothing here calls GitHub."""

import hashlib
import hmac
import json
import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs

import structlog
from flask import abort, request
from pydantic import ValidationError
from rq import Queue

from bot.core.model.audit import IgnoreReason
from bot.core.model.ci_updates import CiUpdate
from bot.core.model.events import Comment, Event, HostTime, Repo
from bot.core.parsing.phrases import may_be_command, may_hold_phrase, mentions
from bot.services.github.comments import is_marked
from bot.services.github.payloads import (
    AccessChange,
    ConfigChange,
    DefaultsChange,
    Delivery,
    Edit,
    Installed,
    IssueClosed,
    Meaning,
    read_payload,
)
from bot.settings import Settings
from bot.store.cache import access_checks, cached_defaults, comment_filters, update_log
from bot.store.queue import inbox
from bot.store.records import ignored_comments, quarantines, repos

MAX_BYTES = 25 * 1024 * 1024

log = structlog.get_logger()


def receive(settings: Settings, queue: Queue, now: HostTime) -> str:
    """Handle a delivery. Return "stored", "duplicate" or "ignored", or abort with an HTTP error."""
    body = request.get_data(cache=False)
    # A chunked body is cut at the limit rather than refused.
    if len(body) >= MAX_BYTES and request.content_length is None:
        abort(413)
    if not _is_signed(body, settings):
        abort(401, "X-Hub-Signature-256 is missing or does not match the webhook secret")
    name = request.headers.get("X-GitHub-Event") or abort(400, "X-GitHub-Event is missing")
    delivery = Delivery(name, _delivery_id(body), now)
    try:
        meanings = read_payload(delivery, _payload(body), settings.serves)
    except ValidationError as error:
        problem = error.errors()[0]
        abort(400, f"malformed payload: {'.'.join(map(str, problem['loc']))}: {problem['msg']}")
    outcomes = [_store(meaning, settings, queue, now) for meaning in meanings]
    return next((outcome for outcome in ("stored", "duplicate") if outcome in outcomes), "ignored")


def _is_signed(body: bytes, settings: Settings) -> bool:
    given = request.headers.get("X-Hub-Signature-256", "").encode(errors="replace")
    keys = (
        secret.get_secret_value().encode()
        for secret in (settings.webhook_secret, settings.old_webhook_secret)
        if secret
    )
    return any(hmac.compare_digest(given, f"sha256={hmac.digest(key, body, 'sha256').hex()}".encode()) for key in keys)


def _delivery_id(body: bytes) -> str:
    """Return a safe id for the delivery. The id goes into keys and logs, and the signature doesn't cover its header."""
    given = request.headers.get("X-GitHub-Delivery", "")
    return given if re.fullmatch(r"[\w-]{1,64}", given, re.ASCII) else hashlib.sha256(body).hexdigest()[:32]


def _payload(body: bytes) -> dict[str, Any]:
    try:
        if body.startswith(b"payload="):
            payload = json.loads(parse_qs(body.decode(), max_num_fields=10, keep_blank_values=True)["payload"][0])
        else:
            payload = json.loads(body)
    except (ValueError, RecursionError):
        abort(400, "the body is neither JSON nor a form with JSON in `payload`")
    if not isinstance(payload, dict):
        abort(400, "the payload is not a JSON object")
    return payload


def _store(meaning: Meaning, settings: Settings, queue: Queue, now: HostTime) -> str:
    redis = queue.connection
    match meaning:
        case Event():
            return _accept(meaning, settings, queue, now)
        case CiUpdate():
            return "stored" if update_log.publish(queue, meaning, now) else "ignored"
        case ConfigChange():
            return "stored" if comment_filters.outdate(redis, [meaning.repo_id], now) else "ignored"
        case DefaultsChange():
            cached_defaults.outdate(redis, meaning.owner, now)
        case Installed():
            cached_defaults.outdate(redis, meaning.owner, now)  # the App may have been given the owner's `.github`
            return "stored" if repos.reinstalled(redis, meaning.owner, meaning.installation, now) else "ignored"
        case AccessChange():
            return "stored" if settings.public_url and _outdate_access(meaning, queue, now) else "ignored"
        case IssueClosed():
            ended = quarantines.end_for_issue(redis, meaning.repo_id, meaning.number, meaning.at, now)
            return "stored" if ended else "ignored"
        case Repo():
            repos.resume(redis, [meaning], now)
        case Edit():
            _note_edit(meaning, settings, queue)
            return "ignored"
    return "stored"


def _outdate_access(change: AccessChange, queue: Queue, now: HostTime) -> bool:
    redis = queue.connection
    repo_ids = [repo.id for repo in repos.of_owner(redis, change.owner)] if change.owner else change.repo_ids
    return access_checks.outdate(redis, repo_ids, change.closes, now)


def _note_edit(edit: Edit, settings: Settings, queue: Queue) -> None:
    event = edit.event
    if event.comment and _is_a_mention(event, event.comment, settings, queue):
        ignored_comments.note(queue.connection, event, IgnoreReason.EDITED)
        if not _is_a_mention(event, replace(event.comment, body=edit.before), settings, queue):
            inbox.note_seen(queue.connection, event)  # or catch-up would take the edit for a command that we missed


def _is_a_mention(event: Event, comment: Comment, settings: Settings, queue: Queue) -> bool:
    # Check the hidden marker too: the App's name may differ from the handle, and the web process can't ask GitHub.
    if _is_ours(comment, settings) or (comment.by_bot and is_marked(comment.body)):
        return False
    phrases = {} if comment.by_bot else comment_filters.last_known(queue.connection, event.repo.id).phrases
    return bool(mentions(comment.body, settings.name) or may_hold_phrase(comment.body, phrases))


def _accept(event: Event, settings: Settings, queue: Queue, now: HostTime) -> str:
    if event.comment and not _is_worth_a_visit(event, event.comment, settings, queue):
        if event.comment.by_bot and _is_a_mention(event, event.comment, settings, queue):
            ignored_comments.note(queue.connection, event, IgnoreReason.BOT)
        return "ignored"
    if settings.app_id and event.repo.installation is None:
        abort(400, "the payload names no installation; as an App, the bot takes only the App's own webhook")
    outcome = inbox.accept(queue, event, now, settings.catch_up_seconds)
    if outcome is inbox.Accepted.INBOX_FULL:
        abort(503, "this pull request's inbox is full")
    log.info("delivery", delivery=event.delivery, repo=event.repo.name, pull=event.number, outcome=outcome.name)
    return outcome.name.lower()


def _is_ours(comment: Comment, settings: Settings) -> bool:
    return comment.author.casefold() == (settings.name if settings.github_token else f"{settings.name}[bot]").casefold()


def _is_worth_a_visit(event: Event, comment: Comment, settings: Settings, queue: Queue) -> bool:
    if _is_ours(comment, settings):
        return False
    mentioned = mentions(comment.body, settings.name)
    if mentioned and not comment.by_bot:
        return True
    comment_filter = comment_filters.read(queue.connection, event.repo.id)
    if comment_filter is None:  # until a worker has read the configuration, any comment may be a phrase
        return comment.on_pull
    return may_be_command(comment.body, comment.author, comment.by_bot, settings.name, comment_filter)
