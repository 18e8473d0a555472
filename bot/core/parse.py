"""From a comment to its commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.core import arguments, command_text, talk
from bot.core import phrases as own_phrases
from bot.core.command_text import Unread
from bot.core.commands import MAX_NAMES, Command
from bot.core.own_text import NARROW, Passage, passages
from bot.core.phrase_meaning import expand

__all__ = ["MAX_COMMANDS", "MAX_NAMES", "MAX_NAME_LENGTH", "Parsed", "parse"]

MAX_COMMANDS = 10
MAX_NAME_LENGTH = 300

Hint = Literal["", "mid_sentence", "unknown_verb", "too_many", "unclosed"]


@dataclass(frozen=True)
class Parsed:
    commands: tuple[Command, ...]
    hint: Hint = ""
    near: str = field(default="", compare=False)  # the words that the hint is about


@dataclass(frozen=True)
class _Found:
    at: int  # in its paragraph
    outcome: Command | Hint
    words: str


_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\beg)[.!?…][)\"'”]?", re.I)
_OPENING = re.compile(r"(?::[\w+-]{1,40}:|[^\w\"'`“”‘«„「(\[|>\ufffc]|_|\b(?:please|pls|hey|hi|hello)\b)*+", re.I)
_JOINED = re.compile(r"\][\s,;]*+(?:(?:and|then)\s+){0,2}$", re.I)


_EMOJI = re.compile(r"^(?:[^\S\n]+:[\w+-]{1,40}:)+")
_LINE = re.compile(r"^[^\S\n]*+([*_]{0,3}+)(.+)", re.M)


def parse(body: str, handle: str, phrases: Mapping[str, str] | None = None) -> Parsed:
    """The commands addressed to `handle` or given as phrases, and at most one hint about what only came close."""
    handle, phrases = handle.removeprefix("@").removesuffix("[bot]"), phrases or {}
    name = re.escape(handle)
    plain = rf"@{name}(?:\[bot\])?+(?![a-z0-9]|[-_/]+[a-z0-9])"
    mention = re.compile(rf"\[{plain}\]\(https?://[^\s()]*\)|(?<![a-z0-9@/]){plain}", re.I)
    if not re.search(name, body.translate(NARROW), re.I) and not own_phrases.may_hold(body, phrases):
        return Parsed(())
    tails = {phrase: own_phrases.after_handle(phrase, handle) for phrase in phrases}
    with_handle = {tail: phrases[phrase] for phrase, tail in tails.items() if tail}
    bare = {phrase: phrases[phrase] for phrase, tail in tails.items() if tail is None}
    found = []
    for passage in passages(body):
        lines, passage = _phrase_lines(passage, bare)
        found += sorted([*lines, *_mentions(passage, mention, with_handle)], key=lambda one: one.at)
    commands = _distinct([one.outcome for one in found if isinstance(one.outcome, Command)])
    if len(commands) > MAX_COMMANDS or any(_oversized(command.names or ()) for command in commands):
        return Parsed((), "too_many")
    for one in found:
        if one.outcome and not isinstance(one.outcome, Command):
            return Parsed(commands, one.outcome, one.words.partition("\n")[0].strip()[:MAX_NAME_LENGTH])
    return Parsed(commands)


def _distinct(commands: Sequence[Command]) -> tuple[Command, ...]:
    """Another reason makes no other command, but other arguments do, and so does text that holds the name."""
    keys = (
        (one, one.rest, (arguments.opens(one.text) or (one.loose and not one.names)) and one.text) for one in commands
    )
    return tuple(command for command, _, _ in dict.fromkeys(keys))


def _oversized(names: Sequence[str]) -> bool:
    return len(names) > MAX_NAMES or any(len(name) > MAX_NAME_LENGTH for name in names)


def _phrase_lines(passage: Passage, phrases: Mapping[str, str]) -> tuple[list[_Found], Passage]:
    """The lines that open with a phrase, and the paragraph with those blanked."""
    found, typed, own = [], list(passage.typed), list(passage.own)
    for line in _LINE.finditer(passage.own) if phrases else ():
        if phrase := own_phrases.longest(phrases, line[2]):
            meaning, end = phrase
            rest = passage.typed[line.start(2) + end : line.end()]
            rest = " ".join(rest.rsplit(line[1], 1)) if line[1] else rest
            found.append(_Found(line.start(), _judged(expand(meaning, rest)), f"{meaning} {rest}"))
            typed[line.start() : line.end()] = own[line.start() : line.end()] = " " * len(line[0])
    return found, Passage("".join(typed), "".join(own))


def _mentions(passage: Passage, mention: re.Pattern[str], phrases: Mapping[str, str]) -> Iterator[_Found]:
    own = passage.own.translate(NARROW)
    found = list(mention.finditer(own))
    obeyed = False
    for index, match in enumerate(found):
        # Each mention reads only as far as its neighbours, which keeps the work linear.
        before = own[found[index - 1].end() if index else 0 : match.start()]
        end = found[index + 1].start() if index + 1 < len(found) else len(own)
        begins = _begins_sentence(before, first=index == 0) or (obeyed and bool(_JOINED.search(before)))
        emphasis = before[len(before.rstrip("*_")) :]
        rest = passage.typed[match.end() : end]
        if emphasis and not rest.startswith(emphasis):
            rest = " ".join(rest.rsplit(emphasis, 1))
        read, rest = _read(_EMOJI.sub("", rest), phrases), command_text.without_lead(_EMOJI.sub("", rest))
        if read == "no_verb" and not talk.is_attempt(rest.translate(NARROW), _opens_line(before, first=index == 0)):
            read = ""
        outcome = _judged(read) if begins else _overheard(read, rest)
        obeyed = isinstance(outcome, Command)
        yield _Found(match.start(), outcome, rest)


def _read(text: str, phrases: Mapping[str, str]) -> Command | Unread:
    """By a phrase, unless one of our own verbs is longer, or is as long and has names after it."""
    typed, bare, verb = text.lstrip(" ,:*_"), command_text.without_lead(text), command_text.verb_in(text)
    for words in dict.fromkeys((typed, bare)):  # a phrase may itself begin with "please" or a slash
        line = words.partition("\n")[0]
        if phrase := own_phrases.longest(phrases, line):
            meaning, end = phrase
            ours, our_end = command_text.read(bare), verb.end() + len(words) - len(bare) if verb else 0
            has_names = isinstance(ours, Command) and bool(ours.names) and bool(line[end:].strip(" .!"))
            if our_end + (has_names and "]" in meaning) <= end:
                return expand(meaning, line[end:])
    return command_text.read(bare)


def _judged(outcome: Command | Unread) -> Command | Hint:
    return "unknown_verb" if outcome == "no_verb" else outcome


def _opens_line(before: str, *, first: bool) -> bool:
    _, newline, line = before.rpartition("\n")
    return bool((first or newline) and _OPENING.fullmatch(line))


def _begins_sentence(before: str, *, first: bool) -> bool:
    _, newline, line = before.rpartition("\n")
    *earlier, opening = _SENTENCE_END.split(line)
    return bool((first or newline or earlier) and _OPENING.fullmatch(opening))


def _overheard(outcome: Command | Unread, text: str) -> Hint:
    """A mention in mid-sentence earns a hint only when a whole command follows it."""
    verb = command_text.verb_in(text)
    whole = isinstance(outcome, Command) and (not outcome.loose or (verb and verb["ci"]))
    return "mid_sentence" if whole else ""
