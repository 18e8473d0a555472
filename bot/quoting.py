"""Whose logs may be quoted, in a reply or on a page."""

from bot.core.model.log_source import UNKNOWN, LogSource
from bot.settings import Settings


def may_quote(settings: Settings, source: LogSource, is_private: bool) -> bool:
    """Whether the repository's readers may see the log's text. All of them can read an Actions log."""
    if not source.kind:
        return True
    server = None if source == UNKNOWN else settings.servers(source.kind).get(source.server)
    is_visible = source.public or is_private
    return server is not None and (server.excerpts == "on" or (server.excerpts == "auto" and is_visible))
