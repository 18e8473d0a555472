"""Parse a comment with its repository's phrases, reading `runci.yml` again only when that could matter."""

from bot.core.commands import Command
from bot.core.commands.table import BY_VERB
from bot.core.model.events import Comment, Event
from bot.core.parsing.comment import Parsed, parse
from bot.core.parsing.phrases import CommentFilter
from bot.services.errors import NotNow
from bot.services.github import configs
from bot.store.cache import comment_filters
from bot.store.limits.shares import Priority
from workers.reader import Reader
from workers.visit import Visit

NO_CONFIG_SECONDS = 300  # a 404 for runci.yml costs quota, so comments that start nothing reuse it this long


def acts(commands: tuple[Command, ...]) -> bool:
    """Whether any of the commands starts, stops or approves something, and is not just a question."""
    return any(BY_VERB[command.verb].acts for command in commands)


def read_comment(visit: Visit, reader: Reader, comment: Comment) -> tuple[Parsed, CommentFilter]:
    """Return the parsed comment, and the comment filter that it was parsed with."""
    known = comment_filters.read(visit.runtime.redis, reader.api.repo.id)
    used = known or CommentFilter()
    parsed = parse_with(visit, comment, used)
    # A command that acts reads runci.yml later, with the pull request, and is parsed again if the filter changed.
    needs_fresh = not acts(parsed.commands) or comment.maybe_edited or not comment.on_pull
    if needs_fresh and (fresh := _fresh_filter(reader, known)) != used:
        return parse_with(visit, comment, fresh), fresh
    return parsed, used


def parse_with(visit: Visit, comment: Comment, comment_filter: CommentFilter) -> Parsed:
    if comment.by_bot and comment.author.casefold() not in comment_filter.users:
        return Parsed(())
    parsed = parse(comment.body, visit.settings.name, comment_filter.phrases)
    return Parsed(parsed.commands) if comment.by_bot else parsed  # bots get no hints


def stored_commands(visit: Visit, event: Event, comment: Comment) -> tuple[Command, ...]:
    """Return the comment's commands, parsed with the last known comment filter and so with no call to GitHub."""
    return parse_with(visit, comment, comment_filters.last_known(visit.runtime.redis, event.repo.id)).commands


def _fresh_filter(reader: Reader, known: CommentFilter | None) -> CommentFilter:
    if known is None:
        return configs.read_comment_filter(reader.api)
    try:
        return configs.read_comment_filter(
            reader.api.at(Priority.QUESTION), NO_CONFIG_SECONDS if known == CommentFilter() else 0
        )
    except NotNow:
        return known
