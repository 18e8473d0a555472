"""Comments that looked like commands and were ignored, with the reason, for the repository's page."""

from redis import Redis

from bot.core.model.audit import Entry, IgnoreReason
from bot.core.model.events import Event
from bot.store import keys
from bot.store.pages import pull_timeline
from bot.store.records import audit_trail


def note(redis: Redis, event: Event, why: IgnoreReason) -> None:
    """Record why a comment was ignored. None of its text is kept; the repository's page links to the comment."""
    assert event.comment
    repo, (outcome, detail) = event.repo, why.value
    name, author, on_issue = f"{repo.id}-{event.id}", event.comment.author, not event.comment.on_pull
    entry = Entry(name, event.at, repo.name, event.number, author, "", "", outcome, detail, on_issue)
    if why is IgnoreReason.ANSWERED and redis.hexists(keys.trail(repo.id, audit_trail.MENTIONS)[0], name):
        return  # its entry already tells what came of it
    with redis.pipeline() as pipeline:
        audit_trail.note(pipeline, repo.id, audit_trail.MENTIONS, entry)
        # No cap limits how many of these a stranger can write, and they would push the rest off the timeline.
        if not on_issue and why is not IgnoreReason.TALK and event.comment.by_pull_author:
            pull_timeline.add(pipeline, repo.id, entry)
        pipeline.execute()
