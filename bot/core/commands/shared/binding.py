"""Resolve a parsed command's words against the commit's jobs, so that only job names and keywords are left."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from bot.core.commands import MAX_NAMES, Command, Keyword, Name, Verb
from bot.core.commands.decision import Decision
from bot.core.commands.shared import hints
from bot.core.commands.shared.selection import leading_name, may_be_name, nearest, read_names, select
from bot.core.commands.table import BY_VERB
from bot.core.model.jobs import Job
from bot.core.parsing.arguments import starts_with_argument
from bot.core.parsing.english import FILLER, OUTCOMES, PROSE, before_cause, is_statement, normalize
from bot.core.replies import wording
from bot.core.text import code


def bind(command: Command, decision: Decision) -> Command | str:
    """Return the command with no words left to guess at, or else the hint that answers it."""
    if BY_VERB[command.verb].takes == "tests":
        return replace(command, names=command.names or None)
    jobs, config = _jobs(decision), decision.facts.config
    command = _with_whole_names(command, decision.ci.jobs)
    if command.names is None:
        return _with_list_below(command, decision)
    if command.unsure and len(command.words) > 1 and not _are_all_names(command.words, decision):
        near = hints.nearest(" ".join(command.words), decision.specs, config, decision.ci.jobs)
        return hints.near_miss("unknown_verb", decision.facts.handle, near)
    names = read_names(command.names, jobs, config.groups, loose=command.loose)
    bound = replace(command, names=names, loose=False, unsure=False, after_phrase=())
    return _narrowed(bound, command.after_phrase, decision) if command.after_phrase else bound


def _jobs(decision: Decision) -> tuple[Job, ...]:
    return *decision.ci.jobs, *decision.ci.parts


def _with_whole_names(command: Command, jobs: Sequence[Job]) -> Command:
    """Move text that belongs to a job's name into the names: the end of `build os=linux` looks like an argument."""
    words = command.text.partition("\n")[0].split()
    in_names = (word for job in jobs for word in job.target.name.casefold().partition("(")[0].split())
    if not (
        starts_with_argument(command.text)
        and (command.loose or command.names is None)
        and words[0].casefold() in in_names
    ):
        return command
    return replace(command, names=(*(command.names or ()), *words), loose=True, text="")


def _with_list_below(command: Command, decision: Decision) -> Command | str:
    """Take the lines below a command as its list of jobs. Otherwise `cancel` above a list would stop everything."""
    takes_names = BY_VERB[command.verb].takes in ("names", "names and arguments")
    if not (takes_names and command.below and _is_a_name(command.below[0], decision)):
        return command
    listed = tuple(takewhile(lambda line: " " not in line or _is_a_name(line, decision), command.below))
    if len(listed) > MAX_NAMES:
        return hints.near_miss("too_many", decision.facts.handle)
    return replace(command, names=read_names(listed, _jobs(decision), decision.facts.config.groups))


def _is_a_name(line: str, decision: Decision) -> bool:
    words, groups = line.split(), decision.facts.config.groups
    return 0 < len(words) <= MAX_NAMES and leading_name(words, _jobs(decision), groups) == len(words)


def _are_all_names(words: Sequence[str], decision: Decision) -> bool:
    while words:
        length = leading_name(words, _jobs(decision), decision.facts.config.groups)
        if not length and normalize(words[0]) not in FILLER:
            return False
        words = words[length or 1 :]
    return True


def _narrowed(command: Command, words: Sequence[str], decision: Decision) -> Command | str:
    """Narrow a phrase's list to the jobs that are named after the phrase. Return a hint if it doesn't cover them."""
    listed, jobs, groups = command.names or (), _jobs(decision), decision.facts.config.groups
    by_keyword = all(isinstance(name, Keyword) for name in listed)  # a keyword can cover any job
    if by_keyword and (command.set_off or is_statement(words[1:])):  # "/test all lint timed out"
        return command
    if command.set_off and not _are_all_names(words, decision):
        return command
    if not leading_name(words, jobs, groups):
        return (len(_selected(listed, decision)) > 1 and _unknown_word(words, by_keyword, decision)) or command
    names = read_names(words, jobs, groups, loose=True)
    if names in ((Keyword.ALL,), listed):
        return command
    if by_keyword:
        of_failed = command.verb == Verb.RUN and Keyword.ALL not in listed
        return replace(command, verb=Verb.RETRY if of_failed else command.verb, names=names)
    covered = {job.target.key for job in _selected(listed, decision)}
    if all(covered & {job.target.key, job.target.pipeline, job.part_of} for job in _selected(names, decision)):
        return replace(command, names=names)
    asked, usage = replace(command, names=names).words, BY_VERB[command.verb].name
    return (
        f"I did nothing: that phrase stands for {wording.names(command.words)}, "
        f"which doesn't cover {wording.names(asked)}. "
        f"To ask for that, write {wording.command(decision.facts.handle, wording.with_names(usage, asked))}."
    )


def _selected(names: Sequence[Name], decision: Decision) -> tuple[Job, ...]:
    return select(names, decision.ci.jobs, groups=decision.facts.config.groups, parts=decision.ci.parts).jobs


def _unknown_word(words: Sequence[str], by_keyword: bool, decision: Decision) -> str:
    """Return a hint if the first word may be a mistyped job. Reading it as a reason would run the whole list."""
    word, jobs = words[0], _jobs(decision)
    if normalize(word) in PROSE or not word[0].isalnum() or "://" in word:
        return ""
    others = [normalize(later) for later in before_cause(words[1:])]
    is_no_sentence = not by_keyword and (PROSE | OUTCOMES).isdisjoint(others)
    if not (FILLER.issuperset(others) or is_no_sentence or may_be_name(word, jobs, decision.facts.config.groups)):
        return ""
    near = nearest(word, jobs)
    guess = f"Did you mean {code(near)}? " if near else ""
    return f"I did nothing: {code(word)} is no job here. {guess}If it is your reason, put `because` before it."
