"""Issues on GitHub, and the events that they share with pull requests."""

from contextlib import suppress

from bot.core.model.facts import Issue
from bot.services.errors import Refused
from bot.services.github import shapes
from bot.services.github.api import Api


def read_issue(api: Api, number: int) -> Issue | None:
    """Return None if there is no such issue, or it has been deleted."""
    try:
        found = api.get(f"issues/{number}", shapes.Issue)
    except Refused as refusal:
        if refusal.status not in (404, 410):
            raise
        return None
    is_pull = found.pull_request is not None
    return Issue(number, found.html_url, found.state == "open", is_pull, found.updated_at.timestamp())


def events(api: Api, number: int) -> list[shapes.IssueEvent]:
    """Return the events of an issue or a pull request, oldest first."""
    pages = api.pages(f"issues/{number}/events", list[shapes.IssueEvent])
    return sorted((event for page in pages for event in page), key=lambda event: (event.created_at, event.id))


def last_event_at(api: Api, number: int, *kinds: str) -> float:
    """Return when an event of these kinds last happened; 0 if GitHub lists none."""
    with suppress(Refused):
        return max((event.created_at.timestamp() for event in events(api, number) if event.event in kinds), default=0)
    return 0
