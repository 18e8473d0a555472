"""Cap how many replies that start nothing each person gets, so that nobody can use up the bot's quota."""

from dataclasses import replace

from bot.core.commands.shared import hints
from bot.core.model.events import Comment, Event
from bot.core.model.facts import Asker
from bot.core.model.state import Request
from bot.store import keys
from bot.store.limits.reply_counts import ReplyCap
from workers.visit import Visit

# Per person per hour. An author's questions are counted separately. A maintainer's commands are always answered.
HINTS = 3
STRANGER_REPLIES = 5
AUTHOR_REPLIES = 20


def for_hints(visit: Visit, event: Event, comment: Comment, has_commands: bool) -> ReplyCap:
    """Once the hints are spent, real commands that can't be obeyed count as other replies that start nothing.

    A maintainer spends those on nothing else, so no call is needed to learn the writer's role.
    """
    cap = _cap(visit, event, comment, "hint", HINTS)
    return _for_replies(visit, event, comment) if has_commands and cap.left() <= 0 else cap


def is_reached(visit: Visit, event: Event, comment: Comment, acts: bool) -> bool:
    """Whether the writer has reached the cap. If so, the comment is ignored unless they are a maintainer or helper."""
    if comment.by_pull_author:
        return not acts and _for_questions(visit, event, comment).left() <= 0
    return _for_replies(visit, event, comment).left() <= 0


def spend(visit: Visit, event: Event, comment: Comment, asker: Asker, acts: bool, request: Request) -> Request | None:
    """Count a reply that starts nothing. Return its request, warning if it is the last allowed; None past the cap."""
    involved = asker.author or asker.helper
    if involved and not (acts or request.misses):  # guesses at a job's name must not use up the questions
        cap, warning = _for_questions(visit, event, comment), hints.LAST_IDLE_REPLY
    else:
        cap = _for_replies(visit, event, comment, asker.helper)
        warning = hints.LAST_GUESS_REPLY if involved else hints.LAST_IDLE_REPLY
    if (left := cap.left()) <= 0:
        return None
    cap.spend()
    return replace(request, notes=(*request.notes, warning)) if left == 1 else request


def _for_replies(visit: Visit, event: Event, comment: Comment, helper: bool = False) -> ReplyCap:
    limit = AUTHOR_REPLIES if comment.by_pull_author or helper else STRANGER_REPLIES
    return _cap(visit, event, comment, "reply", limit)


def _for_questions(visit: Visit, event: Event, comment: Comment) -> ReplyCap:
    return _cap(visit, event, comment, "question", AUTHOR_REPLIES)


def _cap(visit: Visit, event: Event, comment: Comment, kind: str, limit: int) -> ReplyCap:
    return ReplyCap(visit.runtime.redis, keys.idle_replies(event.repo.id, comment.author, kind), limit, event.id)
