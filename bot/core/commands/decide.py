"""Turn one comment's commands into a request. Nothing starts here: `plan` does that, from fresh facts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from bot.core.commands import Command, Keyword
from bot.core.commands.decision import CommandSpec, Decision, Who
from bot.core.commands.shared import hints
from bot.core.commands.shared.binding import bind
from bot.core.commands.shared.naming import job_names
from bot.core.commands.table import BY_VERB, COMMANDS
from bot.core.model.events import Event
from bot.core.model.facts import Asker, CiFacts, Lookups, PullFacts
from bot.core.model.outcome import Outcome
from bot.core.model.state import Request, State
from bot.core.parsing.arguments import REST, spelled
from bot.core.parsing.english import FILLER, PROSE, normalize
from bot.core.replies import wording
from bot.core.tasks.task import Done, Task
from bot.core.text import shortened

MAX_AUDITED = 300
WITHOUT_CONFIG = "Until then I know none of its jobs and groups, apart from those that I have been asked to start."


def new_request(event: Event, sha: str, now: float, *notes: str) -> Request:
    asker = event.comment.author if event.comment else ""
    return Request(event.id, asker, sha, now, event.delivery, notes=notes, written_at=event.at)


def describe(commands: Sequence[Command], tasks: Sequence[Task] = ()) -> str:
    """Return the commands as plain text, for the audit trail and for hints.

    Of the writer's other words, only validated arguments and a required reason are kept.
    """
    described = []
    for command in commands:
        spec, listed = BY_VERB[command.verb], _listed(command)
        name, names = spec.name, f"[{', '.join(listed)}]" if listed else ""
        if command.names == (Keyword.BLOCKING,):  # in brackets it would be read as a job's name
            names = Keyword.BLOCKING.value
        reason = command.text.replace(REST, command.rest or "").split() if spec.takes == "names and reason" else ()
        issue = re.findall(r"#[0-9]+", command.text)[:1] if spec.takes == "tests" else ()
        described.append(" ".join(filter(None, (name, names or command.sha, *reason, *issue))))
    asks = [task.ask for task in tasks if task.ask.purpose == "start"]
    given = [*(spelled(ask.target.args) for ask in asks), *(f"repeat={ask.repeat}" for ask in asks if ask.repeat)]
    return shortened(" ".join(["; ".join(described), *filter(None, dict.fromkeys(given))]), MAX_AUDITED)


def _listed(command: Command) -> Sequence[str]:
    """Return the command's names. Bare names that were never bound to jobs lose words such as "please"."""
    if not command.loose:
        return command.words
    return [
        word
        for word in takewhile(lambda word: normalize(word) not in PROSE, command.words)
        if normalize(word) not in FILLER
    ]


def decide(
    state: State, event: Event, commands: Sequence[Command], asker: Asker, facts: PullFacts, lookups: Lookups
) -> tuple[State, Request]:
    """Decide each command in order. The caller adds the request to the state, or drops it at the reply cap."""
    request = new_request(event, facts.pull.head, facts.now)
    is_question = not any(BY_VERB[command.verb].acts for command in commands)
    request = replace(request, notify=facts.config.notify, is_question=is_question)
    obstacles = [_obstacle(BY_VERB[command.verb], event, asker, facts) for command in commands]
    ci = CiFacts() if all(obstacles) else lookups.ci(state)  # a comment that is refused outright costs no read of CI
    decision = Decision(state, request, asker, facts, ci, lookups, COMMANDS)
    understood = []
    for command, obstacle in zip(commands, obstacles, strict=True):
        bound = obstacle[0] if obstacle else bind(command, decision)
        understood.append(command if isinstance(bound, str) else bound)
        if isinstance(bound, str):
            decision = decision.refuse(bound, obstacle[1] if obstacle else Outcome.NOT_UNDERSTOOD)
        elif BY_VERB[bound.verb].acts and bound.names == ():
            decision = decision.refuse("Name at least one job in the brackets.").say(job_names(decision))
        else:
            decision = BY_VERB[bound.verb].decide(decision, bound)
    if facts.config_error and not all(obstacles):
        decision = decision.say(facts.config_error).say(WITHOUT_CONFIG)
    return decision.state, replace(decision.request, command=describe(understood, decision.request.tasks))


def _obstacle(spec: CommandSpec, event: Event, asker: Asker, facts: PullFacts) -> tuple[str, Outcome] | None:
    """Return why the command is refused, if it is."""
    pull = facts.pull
    # Only runci.yml says whether authors may act, so while it can't be read only people with write access may.
    if facts.config_error and (spec.needs_config or (spec.acts and not asker.maintainer)):
        return facts.config_error, Outcome.REFUSED
    if spec.needs_open_pull and not pull.open:
        state = "merged" if pull.merge_sha else "closed"
        return f"This pull request is {state}, so I don't start or stop CI on it.", Outcome.REFUSED
    if who := _only_for(spec, asker, facts):
        return spec.refusal.format(who=who), Outcome.NOT_ALLOWED
    if spec.needs_open_pull and pull.head_repo_id is None:
        return "The fork behind this pull request was deleted, so there is no CI to start or stop.", Outcome.REFUSED
    return (hints.TOO_LATE, Outcome.REFUSED) if spec.acts and event.comment and event.comment.late else None


def _only_for(spec: CommandSpec, asker: Asker, facts: PullFacts) -> str:
    """Return who may use the command, if the asker may not; otherwise ""."""
    config = facts.config
    if spec.who is Who.MAINTAINER and not asker.maintainer:
        return wording.maintainers(config)
    if spec.who is Who.MAINTAINER and asker.bot:
        return "people, and no bot,"
    if spec.who is Who.FORK_AUTHOR and not asker.approves:
        authors = "" if config.allow.author == "never" else " and the author of a fork's pull request"
        if not (authors and asker.author and facts.pull.from_fork):
            return "people, and no bot," if asker.maintainer else wording.maintainers(config) + authors
    as_author = (asker.author or asker.helper) and config.allow.author != "never"
    return wording.who_may_run(config) if spec.who is Who.AUTHOR and not (asker.maintainer or as_author) else ""


def is_idle(before: State, after: State, request: Request) -> bool:
    """Whether the request starts and stops nothing, or only repeats what its writer is already waiting for."""
    own = (task for old in before.requests if old.asker == request.asker for task in old.tasks)
    has_effect = bool(request.effects) and not before.head.update_failed
    return _awaited(request.tasks) <= _awaited(own) and before.requests == after.requests and not has_effect


def _awaited(tasks: Iterable[Task]) -> set[tuple[str, str, str, int]]:
    asks = (
        task.ask for task in tasks if not isinstance(task, Done) and (task.ask.purpose == "cancel" or not task.stop)
    )
    return {(ask.sha, ask.target.variant, ask.purpose, ask.repeat) for ask in asks}
