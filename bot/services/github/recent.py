"""Read a repository's recent activity, to catch up on lost webhooks.

The URLs never vary, so GitHub answers 304 for a quiet repository.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple, TypeVar

from bot.core.model.events import Comment, Event
from bot.core.model.jobs import Result, Run
from bot.core.parsing.phrases import may_be_command
from bot.core.triage.flaky.history import BRANCH_EVENTS
from bot.services.errors import Refused
from bot.services.github import configs, pulls, shapes
from bot.services.github.actions.run_json import User
from bot.services.github.api import Api

T = TypeVar("T")
OBEYED_FOR_SECONDS = 3600
WEBHOOK_SECONDS = 30  # a command in a review is obeyed only from its webhook, so wait this long for that


class _Found(NamedTuple):
    kind: str
    number: int
    written: shapes.Written
    at: float
    edited: bool
    on_pull: bool = True


def _since(pages: Iterator[list[T]], when: Callable[[T], datetime], since: float) -> Iterator[T]:
    """Yield the entries that are newer than `since`, from pages that come newest first."""
    return takewhile(lambda entry: when(entry).timestamp() > since, (entry for page in pages for entry in page))


def _reviews_of(api: Api, number: int) -> list[shapes.Review]:
    try:
        return pulls.list_reviews(api, number)
    except Refused:  # GitHub has removed or hidden this pull request, which says nothing of the others
        return []


def changed_pulls(api: Api, since: float) -> list[shapes.ListedPull]:
    pages = api.skim("pulls", list[shapes.ListedPull], state="all", sort="updated", direction="desc")
    return list(_since(pages, lambda pull: pull.updated_at, since))[::-1]


def open_pulls(api: Api) -> list[tuple[int, str]]:
    """Return the number and head of every open pull request, newest first."""
    pages = api.pages("pulls", list[shapes.ListedPull], state="open")
    return [(pull.number, pull.head.sha) for page in pages for pull in page]


def unfinished_runs(api: Api) -> list[Run]:
    """Return the runs that are under way. Of more than GitHub lists, the rest are left to the daily check."""
    pages = (
        page for status in ("in_progress", "queued") for page in api.pages("actions/runs", shapes.Runs, status=status)
    )
    return [run.as_run() for page in pages for run in page.workflow_runs]


def merge_groups(api: Api, since: float, now: float) -> list[Event]:
    """Return an event for the latest attempt of each recent merge queue run. A branch's name would prove nothing."""
    pages = (page.workflow_runs for page in api.skim("actions/runs", shapes.Runs, event="merge_group"))
    events = []
    for run in _since(pages, lambda run: run.created_at, since):
        event_id, branch = f"queued-{run.id}-{run.run_attempt}", run.head_branch or ""
        events.append(Event(event_id, "queued", api.repo, 0, now, delivery=event_id, sha=run.head_sha, branch=branch))
    return events


def failed_pushes(api: Api) -> list[Run]:
    """Return the latest few failed `push` runs, of any branch."""
    page = next(api.skim("actions/runs", shapes.Runs, event="push", status="failure"))
    return [run.as_run() for run in page.workflow_runs]


def branch_runs(api: Api, branch: str) -> list[Run]:
    """Return the latest runs that have tested the branch as it is. Pull requests' runs would defeat the ETag."""
    lists = (api.pages("actions/runs", shapes.Runs, branch=branch, event=event) for event in BRANCH_EVENTS)
    runs = (run.as_run() for pages in lists for run in next(pages).workflow_runs)
    return [run for run in runs if run.result.bad or run.result is Result.PASSED]


def commands(api: Api, changed: list[shapes.ListedPull], since: float, handle: str, now: float) -> list[Event]:
    """Return an event for each recent comment that may hold a command, with the id that its webhook would give it.

    That includes comments that the web server dropped because it didn't know of a new phrase yet.
    """
    numbers, found = {pull.number for pull in changed}, []
    for kind, path in (("comment", "issues/comments"), ("diff", "pulls/comments")):
        pages = api.skim(path, list[shapes.ListedComment], sort="created", direction="desc")
        for comment in _since(pages, lambda comment: comment.created_at, since):
            edited = comment.updated_at != comment.created_at
            if not (edited and comment.user and comment.user.type == "Bot"):  # bots keep editing their comments
                number = int((comment.issue_url or comment.pull_request_url).rpartition("/")[2])
                on_pull = kind == "diff" or number in numbers or f"/pull/{number}#" in comment.html_url
                found.append(_Found(kind, number, comment, comment.created_at.timestamp(), edited, on_pull))
    # Reversed, so that the stable sort keeps comments of the same second in the order they were written.
    return _as_events(api, found[::-1], changed, handle, now)


def review_commands(api: Api, changed: list[shapes.ListedPull], since: float, handle: str, now: float) -> list[Event]:
    """Like `commands`, for the bodies of reviews. This costs a call for each pull request."""
    numbers = [pull.number for pull in changed if pull.state == "open"]
    found = [
        _Found("review", number, review, review.submitted_at.timestamp(), edited=True)
        for number, reviews in zip(numbers, api.pool.map(partial(_reviews_of, api), numbers), strict=True)
        for review in reviews
        if review.submitted_at and since < review.submitted_at.timestamp() < now - WEBHOOK_SECONDS
    ]
    return _as_events(api, found, changed, handle, now)


def _as_events(api: Api, found: list[_Found], pulls: list[shapes.ListedPull], handle: str, now: float) -> list[Event]:
    comment_filter = cache(lambda: configs.read_comment_filter(api))  # read runci.yml only if there is a comment
    authors, events = {pull.number: pull.user.login for pull in pulls if pull.user}, []
    for kind, number, written, at, edited, on_pull in sorted(found, key=lambda entry: entry.at):
        user = written.user or User()
        body, by_bot = written.body or "", user.type == "Bot"
        is_others = body and user.login != api.client.login()
        if is_others and may_be_command(body, user.login, by_bot, handle, comment_filter()):
            late, event_id = at < now - OBEYED_FOR_SECONDS, f"{kind}-{written.id}"
            comment = Comment(user.login, body, on_pull, authors.get(number) == user.login, edited, by_bot, late)
            events.append(Event(event_id, "comment", api.repo, number, at, delivery=event_id, comment=comment))
    return events
