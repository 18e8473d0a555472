"""The input and the output of a preview, which `runci try` runs through the workers' code."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.core.model.facts import CommitStatus


@dataclass(frozen=True)
class PreviewRequest:
    repo: str
    number: int
    comment: str | None
    asker: str  # empty for the pull request's author
    config: bytes | None
    config_name: str


@dataclass(frozen=True)
class PreviewJob:
    title: str
    result: str
    state: str


@dataclass(frozen=True)
class PreviewCause:
    markdown: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Preview:
    author: str
    asker: str
    head: str
    notes: tuple[str, ...]  # Markdown
    jobs: tuple[PreviewJob, ...]
    summary: CommitStatus
    causes: tuple[PreviewCause, ...]
    actions: tuple[str, ...] = ()
    reply: str = ""  # Markdown
    silence: str = ""  # why the bot would not reply


@dataclass(frozen=True)
class PreviewOverrides:
    """What `runci try` and `runci report` do otherwise than the service, or use in place of GitHub's answers."""

    config: bytes | None = None
    config_name: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)
    reads_every_attempt: bool = False  # even of a run with very many jobs
