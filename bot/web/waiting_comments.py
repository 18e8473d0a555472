"""Rows for the stored comments that no worker has answered yet, each with what it waits for.

They are made from the inboxes for each view, so they need no worker, and none outlasts its comment's wait.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from redis import Redis

from bot.core.commands.decide import describe
from bot.core.model.audit import Entry
from bot.core.model.events import Comment, HostTime, Repo
from bot.core.model.outcome import Outcome
from bot.core.parsing.comment import parse
from bot.core.parsing.phrases import CommentFilter, may_be_command
from bot.core.text import clock_time
from bot.settings import Settings
from bot.store import clock
from bot.store.cache import comment_filters
from bot.store.health import halts
from bot.store.keys import Subject
from bot.store.limits.rate_limits import Limits
from bot.store.limits.shares import CallKind, Priority
from bot.store.queue import waiting
from bot.store.queue.liveness import live_workers

ROWS_SHOWN = 50
MAX_PARSED = 1000  # characters. A longer comment's row names no command


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    pulls: int  # how many pull requests have a comment that waits
    is_cut: bool

    def before(self, stored: Iterable[Entry]) -> list[Entry]:
        """Return these rows and then the stored ones. A comment that was set aside and waits again is listed once."""
        ids = {entry.id for entry in self.entries}
        return [*self.entries, *(entry for entry in stored if entry.id not in ids)]


@dataclass(frozen=True)
class _Context:
    """What all the rows of one repository have in common."""

    repo: Repo
    handle: str
    comment_filter: CommentFilter
    now: HostTime
    offset: float  # GitHub's time minus the host's
    halt: str  # why no worker can do anything in the repository; empty if one can
    is_limited: bool  # GitHub's rate limits hold back at least the lowest priority
    no_worker: str = "No worker has taken it yet."


def of_pull(
    redis: Redis, settings: Settings, repo: Repo, number: int, pending: waiting.Pending, now: HostTime
) -> list[Entry]:
    """Return a pull request's waiting comments, oldest first. Anyone may see them: they hold no operator's detail."""
    context = _context(redis, settings, repo, now)
    return list(_entries(replace(context, halt=context.halt and "The bot can't work here just now."), number, pending))


def of_repos(
    redis: Redis, settings: Settings, repos: Sequence[Repo], since: Iterable[Subject], now: HostTime
) -> Listing:
    """Return the latest waiting comments for the operator, newest first. `since` is from `waiting.since`."""
    by_id = {repo.id: repo for repo in repos}
    subjects = [subject for subject in since if subject.repo_id in by_id]
    shown = subjects[:ROWS_SHOWN]
    contexts = {id_: _context(redis, settings, by_id[id_], now) for id_ in {subject.repo_id for subject in shown}}
    if shown and not live_workers(redis, now):
        contexts = {id_: replace(context, no_worker="No worker is running.") for id_, context in contexts.items()}
    rows = (
        entry
        for subject in shown
        for entry in _entries(contexts[subject.repo_id], subject.number, waiting.read(redis, subject))
    )
    found = list(islice(rows, ROWS_SHOWN + 1))
    entries = sorted(found[:ROWS_SHOWN], key=lambda entry: entry.at, reverse=True)
    return Listing(entries, len(subjects), max(len(found), len(subjects)) > ROWS_SHOWN)


def _context(redis: Redis, settings: Settings, repo: Repo, now: HostTime) -> _Context:
    known, offset = comment_filters.last_known(redis, repo.id), clock.github_time(redis, now) - now
    limits = Limits(redis, (settings.app_id and repo.installation) or 0, False, Subject(repo.id, 0))
    is_limited = limits.wait_until(Priority.STRANGER, CallKind.READ, now + offset) is not None
    return _Context(repo, settings.name, known, now, offset, _halt(redis, settings, repo), is_limited)


def _entries(context: _Context, number: int, pending: waiting.Pending) -> Iterator[Entry]:
    repo, handle, known = context.repo, context.handle, context.comment_filter
    put_off = pending.progress.put_off
    for place, event in enumerate((*put_off, *pending.events), -len(put_off)):
        comment = event.comment
        if comment and may_be_command(comment.body, comment.author, comment.by_bot, handle, known):
            name, command = f"{repo.id}-{event.id}", _command(comment, handle, known)
            outcome, why = _wait(context, pending, place)
            on_issue = not comment.on_pull
            yield Entry(name, event.at, repo.name, number, comment.author, command, "", outcome, why, on_issue)


def _halt(redis: Redis, settings: Settings, repo: Repo) -> str:
    if repo.archived:
        return "The repository is archived."
    if not settings.serves(repo.name):
        return f"{repo.owner} is not in RUNCI_OWNERS."
    halt = halts.read(redis).of(repo)
    return halt and f"The App is {halt} for {repo.owner}."


def _wait(context: _Context, pending: waiting.Pending, place: int) -> tuple[Outcome, str]:
    """Return what the event at this place in the inbox waits for. A question that was put off has a place below 0."""
    if context.halt:
        return Outcome.WAITS_FOR_ACCESS, context.halt
    now, offset = context.now, context.offset
    retry_at, is_leased = pending.progress.inbox_retry_at, (pending.leased_until or 0) > now
    if place >= 0 and retry_at > now + offset:
        wait = Outcome.WAITS_TO_RETRY, f"The last try failed, and the next is at {clock_time(retry_at)}."
    elif is_leased and place >= 0:
        wait = Outcome.IN_PROGRESS, "A worker is busy with this pull request."
    elif is_leased:
        wait = Outcome.WAITS_FOR_QUOTA, "A question gives way while a rate limit is near."
    elif pending.due_at and pending.due_at > now:
        next_try = clock_time(pending.due_at + offset)
        if context.is_limited:
            wait = Outcome.WAITS_FOR_QUOTA, f"A rate limit is spent, or nearly so. The next try is at {next_try}."
        else:  # as for a log that is being read, or a suspension that no probe has found yet
            wait = Outcome.WAITS_TO_RETRY, f"The next try is at {next_try}."
    else:
        return Outcome.WAITS_FOR_A_WORKER, context.no_worker
    if place <= 0:
        return wait
    earlier = "comment" if pending.events[0].comment else "event"
    state = "is in progress" if wait[0] is Outcome.IN_PROGRESS else wait[0]
    return Outcome.WAITS_ITS_TURN, f"It is behind an earlier {earlier}, which {state}. {wait[1]}"


def _command(comment: Comment, handle: str, known: CommentFilter) -> str:
    """Return the comment's commands. Words outside brackets may turn out to be talk, so none of those is shown."""
    commands = parse(comment.body, handle, known.phrases).commands if len(comment.body) <= MAX_PARSED else ()
    return "; ".join(
        describe([replace(command, names=None if command.loose else command.names, text="")]) + " …" * command.loose
        for command in commands
        if not command.unsure
    )
