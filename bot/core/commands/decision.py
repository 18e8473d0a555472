"""What every command is made of: a spec, and a function from one `Decision` to the next."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

from bot.core.commands import Command, Keyword, Verb
from bot.core.config.schema import Config
from bot.core.model.command_effects import CommandEffect
from bot.core.model.facts import Asker, CiFacts, Lookups, PullFacts
from bot.core.model.outcome import Outcome
from bot.core.model.state import Request, State
from bot.core.tasks.task import Done, Task


class Who(Enum):
    ANYONE = auto()
    AUTHOR = auto()  # also helpers and maintainers; with `allow.author: never`, only maintainers
    FORK_AUTHOR = auto()  # also those of MAINTAINER, but no helper. Anyone can open a pull request from our own branch
    MAINTAINER = auto()  # never a bot, since bots echo strangers' text


@dataclass(frozen=True)
class Form:
    """One way to write a command and, if it has a `meaning`, one line of the help."""

    usage: str  # without the handle
    meaning: str  # the help's description, which should say if the command is only for maintainers
    spellings: tuple[str, ...]  # in lower case; a space also stands for a hyphen
    implies: tuple[Keyword] | None = None  # the keyword that this form stands for; such a form takes no names
    is_noun: bool = False  # also a noun, as in "test results look odd", so names and nothing else must follow
    is_usable: Callable[[Config], bool] = lambda config: True  # if not, the help leaves it out


@dataclass(frozen=True)
class CommandSpec:
    """A command's definition. No field has a default, so that none is open to strangers by omission."""

    verb: Verb
    forms: tuple[Form, ...]
    takes: Literal["nothing", "bracketed names", "names", "names and arguments", "names and reason", "sha", "tests"]
    who: Who
    refusal: str  # the reply to someone who may not use the command; {who} stands for those who may
    needs_open_pull: bool
    needs_config: bool  # the command is refused while `runci.yml` has a mistake
    decide: Callable[["Decision", Command], "Decision"]

    @property
    def name(self) -> str:
        """The command's name, as the help spells it."""
        return self.forms[0].usage.partition(" [")[0]

    @property
    def acts(self) -> bool:
        """Whether the command may change something, and so is parsed more strictly. True unless it is open to all."""
        return self.who is not Who.ANYONE


@dataclass(frozen=True)
class Decision:
    """The request that a comment's commands are building, and the state as they leave it."""

    state: State
    request: Request
    asker: Asker
    facts: PullFacts
    ci: CiFacts
    lookups: Lookups
    specs: tuple[CommandSpec, ...]

    def say(self, *paragraphs: str) -> "Decision":
        """Add paragraphs to the reply. They are Markdown, so escape names and people's words with `bot.core.text`."""
        notes = tuple(dict.fromkeys((*self.request.notes, *paragraphs)))
        return replace(self, request=replace(self.request, notes=notes))

    def conclude(self, outcome: Outcome, why: str) -> "Decision":
        """Say how a command has ended, in the reply and in the audit trail."""
        endings = tuple(dict.fromkeys((*self.request.endings, (outcome, why))))
        return replace(self, request=replace(self.request, endings=endings)).say(*filter(None, [why]))

    def refuse(self, why: str, outcome: Outcome = Outcome.REFUSED) -> "Decision":
        return replace(self, request=replace(self.request, refused=True)).conclude(outcome, why)

    def with_effect(self, effect: CommandEffect) -> "Decision":
        return replace(self, request=replace(self.request, effects=(*self.request.effects, effect)))

    def add(self, task: Task) -> "Decision":
        """Add a task, and so a row of the reply, unless an earlier command of this comment has asked for the same."""
        tasks, ask = self.request.tasks, task.ask
        open_asks = (old.ask for old in tasks if old.ask.target.name == ask.target.name and not isinstance(old, Done))
        if any(
            old.target.variant == ask.target.variant and (old.purpose == "cancel") == (ask.purpose == "cancel")
            for old in open_asks
        ):
            return self
        task = replace(task, ask=replace(ask, id=f"{self.request.id}-{len(tasks)}"))
        return replace(self, request=replace(self.request, tasks=(*tasks, task)))
