"""Where a log came from. It is stored beside the log's text, since who may read that can change later."""

from typing import NamedTuple

from bot.core.model.jobs import Build, Target


class LogSource(NamedTuple):
    kind: str  # the kind of CI server; empty for Actions
    server: str
    public: bool  # the server said that anyone may read the log


ACTIONS = LogSource("", "", False)
UNKNOWN = LogSource("unknown", "", False)


def source_of(target: Target, build: Build) -> LogSource:
    kind = target.traits.server_kind
    return LogSource(kind, target.server, build.public) if kind else ACTIONS
