"""Create or edit one of the bot's comments, without ever posting a duplicate."""

import hashlib
from dataclasses import replace

import structlog

from bot.core.features.effects import PutComment
from bot.core.model.state import Post
from bot.core.tasks.lifecycle import backoff
from bot.services.errors import Busy, NotNow, Refused, ServiceError
from bot.services.github import comments
from bot.services.github.api import Api
from bot.store.limits.shares import DECORATION
from workers.visit import Visit

GRACE_SECONDS = 10  # a call with no answer may still create the comment this much later
MAX_DELETIONS = 3
MAX_TRIES = 200  # about six hours, so that an answer outlasts an outage
TRIES_WHEN_INVALID = 12  # about twelve minutes, since GitHub also answers 422 for troubles that pass
LATE_SECONDS = 60  # an event that arrives later than this may have been answered before Redis lost its data

log = structlog.get_logger()


def reposted(key: str) -> str:
    """Return the key under which a finished reply is posted as a new comment, so that GitHub notifies people."""
    return f"{key}:done"


def publish(visit: Visit, api: Api, wanted: PutComment) -> bool:
    """Create or edit the comment. Return True once it has the wanted text, or we have given up on it."""
    post = visit.state.posts.get(wanted.key, Post(sent_at=wanted.may_exist_since))
    digest = hashlib.sha256((wanted.stage or wanted.body).encode()).hexdigest()[:16]
    if post.abandoned or post.digest == digest:
        return True
    if api.guard.is_read_only:
        api.guard.record_dry_run(
            f"comment {wanted.key}", "reply" if visit.state.request(wanted.key) else "comment", wanted.body
        )
        visit.save(visit.state.with_post(wanted.key, Post(post.id, digest)))
        return True
    ready_at = max(post.retry_at, post.written_at + wanted.gap_seconds)
    if ready_at > visit.now():
        visit.wake(ready_at)
        return False
    try:
        post = _write(visit, api, wanted, post, digest)
    except ServiceError as error:
        if isinstance(error, NotNow) and api.priority in DECORATION:
            # Leave `retry_at` unset, since the comment's next text may be more urgent.
            visit.wait_for_limit(api.priority, error.until)
            return False
        log.warning("comment failed", key=wanted.key, error=str(error))
        post = _failed(visit, post, visit.state.posts.get(wanted.key, post), error)
    visit.save(visit.state.with_post(wanted.key, post))
    if post.id and post.digest == digest:
        log.info("comment written", key=wanted.key, comment=post.id)
    if post.abandoned or post.digest == digest:
        return True
    visit.wake(post.retry_at)
    return False


def _write(visit: Visit, api: Api, wanted: PutComment, post: Post, digest: str) -> Post:
    key = wanted.key
    if post.sent_at:
        found = comments.find(api, visit.number, post.sent_at, key)
        if not found and visit.now() < post.sent_at + GRACE_SECONDS:
            return replace(post, retry_at=post.sent_at + GRACE_SECONDS)
        post = replace(post, id=found, sent_at=0)
        visit.state = visit.state.with_post(key, post)
    if post.id:
        # An edit whose answer is lost may have taken effect, so the old text is no longer known.
        visit.save(visit.state.with_post(key, replace(post, digest="")))
        try:
            if comments.edit(api, post.id, key, wanted.body):
                return Post(post.id, digest, written_at=visit.now(), deletions=post.deletions)
        except NotNow:
            visit.state = visit.state.with_post(key, post)
            raise
        post = Post(deletions=post.deletions + 1)
        if post.deletions >= MAX_DELETIONS or not wanted.comes_back:
            return replace(post, abandoned=True)
    if wanted.only_edits:
        return Post(digest=digest, deletions=post.deletions)
    visit.save(visit.state.with_post(key, replace(post, sent_at=visit.now())))
    try:
        created = comments.create(api, visit.number, key, wanted.body)
    except (NotNow, Busy):
        visit.state = visit.state.with_post(key, post)
        raise
    return Post(created, digest, written_at=visit.now(), deletions=post.deletions)


def _failed(visit: Visit, before: Post, post: Post, error: ServiceError) -> Post:
    if isinstance(error, NotNow):
        return replace(post, retry_at=error.until)
    tries = post.tries + 1
    most = MAX_TRIES if not isinstance(error, Refused) else TRIES_WHEN_INVALID if error.status == 422 else 1
    hopeless = tries >= most
    # If this try was a create, the comment may still appear. Count the wait for it from now, since the call was slow.
    sent_at = visit.now() if post.sent_at not in (0, before.sent_at) else post.sent_at
    retry_at, failure = visit.now() + backoff(tries, visit.settings.poll_seconds), str(error) if hopeless else ""
    return replace(post, tries=tries, retry_at=retry_at, sent_at=sent_at, abandoned=hopeless, failure=failure)
