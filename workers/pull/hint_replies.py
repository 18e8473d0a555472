"""Deal with a comment that is not obeyed: answer it with a hint, or only note on the dashboard why it was ignored."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from bot.core.commands import decide
from bot.core.commands.shared import hints
from bot.core.commands.table import COMMANDS
from bot.core.config.schema import Config
from bot.core.model.audit import IgnoreReason
from bot.core.model.events import Comment, Event
from bot.core.model.state import State
from bot.core.parsing.comment import Parsed, parse
from bot.core.parsing.phrases import CommentFilter, may_be_command
from bot.services.errors import ServiceError
from bot.store.limits.shares import Priority
from bot.store.records import ignored_comments
from workers.pull import reply_caps
from workers.pull.head import learn_head
from workers.reader import Reader
from workers.visit import Visit

MAX_UNQUOTED = 4000  # characters that are parsed again without markup, to tell the dashboard of a quoted command

_MARKUP = re.compile(r"[`\"“”]|~{2,}|<!--|-->|</?\w+>|^[ \t>]+", re.M)


def ignore(visit: Visit, event: Event, why: IgnoreReason) -> State:
    ignored_comments.note(visit.runtime.redis, event, why)
    return visit.state


def ignore_mention(visit: Visit, event: Event, comment: Comment, comment_filter: CommentFilter) -> State:
    """Note for the dashboard whether a comment with no command quoted one, or only mentioned the bot."""
    if not may_be_command(comment.body, comment.author, comment.by_bot, visit.settings.name, comment_filter):
        return visit.state
    unquoted = parse(_MARKUP.sub("\n", comment.body[:MAX_UNQUOTED]), visit.settings.name, comment_filter.phrases)
    return ignore(visit, event, IgnoreReason.QUOTED if unquoted.commands else IgnoreReason.TALK)


def hint(
    visit: Visit, event: Event, comment: Comment, parsed: Parsed, why: IgnoreReason, text: Callable[[], str]
) -> State:
    cap = reply_caps.for_hints(visit, event, comment, has_commands=bool(parsed.commands) or parsed.hint == "too_many")
    if cap.left() <= 0:
        return ignore(visit, event, IgnoreReason.CAPPED)
    if comment.author == visit.runtime.client.login():
        return visit.state
    ignore(visit, event, why)
    cap.spend()
    request = decide.new_request(event, "", visit.now(), text())
    return visit.state.with_request(replace(request, rank="question" if comment.by_pull_author else "stranger"))


def near_miss(visit: Visit, reader: Reader, parsed: Parsed, comment_filter: CommentFilter) -> str:
    near = ""
    if parsed.hint in ("mid_sentence", "unclosed"):
        meant = f"@bot {parsed.near}{']' * (parsed.hint == 'unclosed')}"
        commands = parse(meant, "bot", comment_filter.phrases).commands
        near = hints.with_arguments(decide.describe(commands), commands)
    if parsed.hint == "unknown_verb":
        near, reader = hints.nearest(parsed.near, COMMANDS, Config(), ()), reader.at(Priority.STRANGER).cached()
        with suppress(ServiceError):  # a hint is worth giving without the names of the jobs
            config = learn_head(visit, reader).config
            near = hints.nearest(parsed.near, COMMANDS, config, reader.ci(visit.state).jobs)
    return hints.near_miss(parsed.hint, visit.settings.name, near)
