"""Choose the priority of GitHub calls, which decides their share of the rate limits."""

from typing import Literal

from bot.core.model.facts import Asker
from bot.core.model.state import Request, State
from bot.store.limits.shares import Priority

_BY_RANK = {"command": Priority.ANSWER, "question": Priority.QUESTION, "stranger": Priority.STRANGER}


def of_comment(acts: bool) -> Priority:
    return Priority.URGENT if acts else Priority.QUESTION


def rank_of(asker: Asker, acts: bool) -> Literal["command", "question", "stranger"]:
    """Return the `Request.rank` of a reply that starts nothing."""
    if not (asker.author or asker.helper or asker.maintainer):
        return "stranger"
    return "command" if acts else "question"


def of_reply(request: Request) -> Priority:
    return _BY_RANK[request.rank] if request.kind == "command" else Priority.AUTOMATIC


def of_tasks(state: State) -> Priority:
    """Return one priority for all tasks, which share their reads: urgent while a person's command is unfinished.

    Otherwise they are automatic builds, for which the summary may be waiting.
    """
    asked = any(request.kind == "command" and not request.finished for request in state.requests)
    return Priority.URGENT if asked else Priority.STATUS


def of_summary(state: State) -> Priority:
    """Return the summary's priority: higher while it is green, so that low quota doesn't leave an outdated success."""
    return Priority.QUESTION if state.head.green else Priority.STATUS


def of_head(state: State) -> Priority:
    return min(of_tasks(state), of_summary(state))
