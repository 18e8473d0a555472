"""Parse the words after the bot's handle into a command."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import Literal

from bot.core.commands import MAX_NAMES, Command, Verb
from bot.core.commands.decision import CommandSpec, Form
from bot.core.commands.shared.selection import TYPED_KEYWORDS
from bot.core.commands.table import BY_VERB, COMMANDS
from bot.core.config.arg_spec import REPEAT
from bot.core.parsing import arguments
from bot.core.parsing.english import (
    CAUSES,
    CONDITIONS,
    EXCEPTIONS,
    FAILING,
    FILLER,
    LEADS,
    PREDICATES,
    PROSE,
    THE_CI,
    before_cause,
    first_prose,
    is_statement,
    normalize,
)
from bot.core.parsing.markdown import NARROW

# Why a text gave no command. "" is talk about the bot, which gets no reply. For "no_verb", the caller decides.
ParseFailure = Literal["", "no_verb", "unknown_verb", "unclosed"]

_SPELLINGS = sorted(
    ((words, spec, form) for spec in COMMANDS for form in spec.forms for words in form.spellings),
    key=lambda spelling: -len(spelling[0]),
)
_GAP = r"(?:[^\S\n]|[,\u2010\u2011-])+"
_LEAD = re.compile(r"(?:[^\S\n]|[,:;.!*_/\u2013\u2014-]|(?:please|pls|plz|kindly)\b)*+", re.I)
_VERB = re.compile(
    "(?:" + "|".join(f"({words.replace(' ', _GAP)})" for words, _, _ in _SPELLINGS) + ")"
    rf"(?P<ci>{_GAP}ci)?(?![^\W_]|[-_/'\u2019]\w)(?:[*_]+(?!\S))?",
    re.I,
)
_CLAUSE_END = re.compile(r"(?<![.!?;…])[.!?;…]++(?:\s|$)|\s[-\u2013\u2014]+\s|[\u2013\u2014]|\s(?:#|//)\s")
_SET_OFF = re.compile(r"\s*(?:[,(\u2013\u2014]|-+\s)")
_LINK = re.compile(r"\[([^\[\]]*)\]\(https?://[^\s()]*\)")
_EMOJI = re.compile(r":[\w+-]+:|[^\w*?]+")
_SHA = re.compile(r"(?:https?://\S+/commits?/)?([0-9a-f]{7,64})")
# What follows a list when the sentence is about the command: "cancel [docs] is not what I want".
_ABOUT_THE_COMMAND = re.compile(
    r"(?:is not|isn't|was not|wasn't) (?:what|something|how|the|a)\b|(?:is|was) (?:what|how|the \w* ?command|a mistake)"
    r"|would(?! be (?:great|nice|good))|(?:should not|shouldn't) be\b|did nothing"
    r"|(?:(?:does|did|will) not|(?:does|did|wo)n't) (?:work|help|do anything)\b"
)
_COURTESY = re.compile(r"(?:if|when|whenever) (?:possible|you (?:can|could|would|like|get a|have a|don't mind))\b")
_EXCEPTION = re.compile(r"\b(?:other than|(?:apart|aside) from)\b", re.I)
_NEXT_LIST = re.compile(r" ?(?:,|,? ?(?:and|&|\+)) (?=\[)")
_TEST_THIS = re.compile(r"((?:\S+[ ]+){1,8}?)(?:re-?)?test this(?:,? please)?[.!]*(?:$|(?<=[.!,]) |, )", re.I)


def without_lead(text: str) -> str:
    """Strip the punctuation and the "please" that may come between the handle and the verb."""
    lead = _LEAD.match(text.translate(NARROW))
    return text[lead.end() :] if lead else text


def verb_in(text: str) -> re.Match[str] | None:
    return _VERB.match(without_lead(text).translate(NARROW))


def read(text: str) -> Command | ParseFailure:
    text, verb = without_lead(text), verb_in(text)
    if not verb:
        return _names_first(text.partition("\n")[0]) or "no_verb"
    _, spec, form = next(spelling for spelling, group in zip(_SPELLINGS, verb.groups(), strict=False) if group)
    rest = text[verb.end() :]
    if spec.takes == "sha":
        return _with_sha(spec, rest.translate(NARROW).lower())
    start = _list_start(rest.translate(NARROW))
    if start is None and spec.takes == "names and reason":
        return _bare_with_reason(spec, rest)
    if start is None and spec.takes == "tests":
        return _bare_test(spec, rest)
    if start is None:
        names_text, args_text = _before_arguments(rest) if spec.takes == "names and arguments" else (rest, "")
        outcome = _without_brackets(spec, form, names_text.partition("\n")[0])
        return (
            replace(outcome, text=args_text, below=names_by_line(rest.partition("\n")[2]))
            if isinstance(outcome, Command)
            else outcome
        )
    if spec.takes == "nothing":
        return Command(spec.verb)
    names, after = _bracketed(rest[start:])
    if names is None and spec.takes == "bracketed names":
        return Command(spec.verb)
    if names is None and spec.takes == "tests":
        names, after = _to_last_bracket(rest[start:])
    if names is None:
        return "unclosed"
    while (joint := _NEXT_LIST.match(after)) and not _LINK.match(after, joint.end()) and len(names) <= MAX_NAMES:
        more, after = _bracketed(after[joint.end() :])
        if more is None:
            return "unclosed"
        names += more or ("",)
    command = Command(spec.verb, tuple(filter(None, names)), text=after.strip())
    return "unknown_verb" if _is_taken_back(command, after) else command


def names_by_line(text: str) -> tuple[str, ...]:
    """Return each line as a name. Keep up to one more than MAX_NAMES, so that a list can be refused as too long."""
    return _tidy([line.rstrip(",. ") for line in text.split("\n")[: MAX_NAMES + 1]])


def after_list(command: Command, rest: str) -> Command | ParseFailure:
    """Add the rest of a phrase's line to the command that the phrase means, which already lists jobs."""
    spec, words, text = BY_VERB[command.verb], tuple[str, ...](), rest
    if spec.takes == "names and reason":
        return replace(command, text=f"{command.text} {rest}".strip())
    if _is_taken_back(command, rest):
        return "unknown_verb"
    if rest.lstrip().startswith("[") and not _LINK.match(rest.lstrip()):
        names, text = _bracketed(rest.lstrip())
        if names is None:
            return "unclosed"
        words = names
    elif set_off := _SET_OFF.match(rest.translate(NARROW)):
        bare, _ = _names_and_reason(_first_clause(" ".join(rest[set_off.end() :].split())).removesuffix(")"))
        words, command = () if all(map(_adds_nothing, bare)) else bare[:MAX_NAMES], replace(command, set_off=True)
    else:
        names_text, args_text = _before_arguments(rest) if not arguments.starts_with_argument(rest) else ("", rest)
        bare, reason = _names_and_reason(_first_clause(" ".join(names_text.split())))
        words = tuple(dropwhile(_adds_nothing, bare))
        if spec.acts and first_prose(words) in (CONDITIONS - {"after", "before"}) | {"not"} and not _is_courtesy(words):
            return "unknown_verb"
        words, text = (
            (*words, *reason)[:MAX_NAMES] if words else (),
            args_text if arguments.starts_with_argument(args_text) else rest,
        )
    return replace(command, after_phrase=words, text=f"{command.text} {text.strip()}".strip())


def _is_taken_back(command: Command, after: str) -> bool:
    """Whether the words after a list set a condition, make an exception, or only speak of the command."""
    spec, line = BY_VERB[command.verb], _EXCEPTION.sub("except", after.partition("\n")[0].translate(NARROW))
    words = [word for word in map(normalize, line.replace("(", " ").split()) if word.strip("-\u2013\u2014")]
    if not words or not spec.acts or spec.takes == "names and reason":  # `override` checks its own reason
        return False
    is_open = any(name.casefold() == "all" or "*" in name for name in command.words)
    if words[0] in EXCEPTIONS or words[:2] == ["but", "not"] or (is_open and words[0] in ("but", "without")):
        return True
    sets_condition = words[0] in CONDITIONS - {"after", "before", "but", "without"}  # these can also open a reason
    sets_condition |= (words[0] == "once" and _says_once(words)) or words[:3] == ["as", "soon", "as"]
    is_doubtful = (sets_condition and not _is_courtesy(words)) or _ABOUT_THE_COMMAND.match(" ".join(words))
    return bool(is_doubtful) and not (_SET_OFF.match(line) or _CLAUSE_END.match(line))


def _is_courtesy(words: Sequence[str]) -> bool:
    """Whether the first condition in the words is mere politeness, such as "if you can"."""
    from_condition = dropwhile(lambda word: word not in CONDITIONS, map(normalize, words))
    return bool(_COURTESY.match(" ".join(from_condition)))


def _names_first(line: str) -> Command | None:
    """Parse a command whose names come before the verb, as in "e2e test this please"."""
    found = _TEST_THIS.match(line.translate(NARROW).strip())
    words = _tidy(_split(found[1].strip(" []"), " ,")) if found else ()
    if not words or any(normalize(word) in PROSE or word.endswith("?") for word in words) or "?" in line:
        return None
    return Command(Verb.RUN, words, loose=True, unsure=True) if not all(map(_adds_nothing, words)) else None


def _before_arguments(text: str) -> tuple[str, str]:
    """Split the text into the names without brackets, and the arguments that follow them.

    If no argument follows the names directly, the second part may be the whole text, so that the reply can point out
    an argument that comes later.
    """
    start, is_first, (line, _, below) = 0, True, text.partition("\n")
    for word in _split(line, " "):
        # As the first word, `job=lint` is an attempt to name a job, and not an argument.
        is_name = is_first and re.match(rf"(?!{REPEAT}=)\w", word, re.I)
        if word and (
            (arguments.starts_with_argument(word) and not is_name) or re.match(r"[\u2013\u2014][A-Za-z]", word)
        ):
            return text[:start], text[start:].strip()
        is_leading_dash = is_first and _SET_OFF.match(f"{word} ")
        if normalize(word) in PROSE - LEADS or (_CLAUSE_END.search(f" {word} ") and not is_leading_dash):
            break
        start, is_first = start + len(word) + 1, is_first and not word.strip()
    return line, below.strip() if arguments.starts_with_argument(below) else "" if arguments.starts_with_argument(
        text
    ) else text.strip()


def _bare_with_reason(spec: CommandSpec, text: str) -> Command | ParseFailure:
    """Parse a name without brackets and its reason as one text, since only the job list shows where the name ends."""
    words = [normalize(word) for word in text.partition("\n")[0].split()]
    if words and words[0] in PREDICATES:
        return ""
    return "unknown_verb" if words and words[0] in PROSE else Command(spec.verb, loose=True, text=text.strip(" :"))


def _bare_test(spec: CommandSpec, text: str) -> Command | ParseFailure:
    """Parse one test's name without brackets, or none."""
    name, _, after = " ".join(text.partition("\n")[0].lstrip(": ").split()).partition(" ")
    if normalize(name) in PREDICATES:
        return ""
    if name.startswith("#") or "://" in name:
        return Command(spec.verb, text=f"{name} {after}")
    command = Command(spec.verb, _tidy([name]) or None, loose=True, text=after)
    return "unknown_verb" if _is_taken_back(command, after) else command


def _list_start(text: str) -> int | None:
    """Return the index of the list's opening bracket; None if there is none, or more than filler precedes it."""
    before, bracket, _ = text.partition("[")
    if not bracket or any(word not in FILLER | LEADS for word in re.findall(r"[^\s:,=`*_-]+", before.lower())):
        return None
    if "\n" in before and (before.count("\n") > 1 or _LINK.match(text, len(before))):
        return None
    return len(before)


def _bracketed(text: str) -> tuple[tuple[str, ...] | None, str]:
    """Return the names in the list that opens `text` (None if it never closes), and the text after the list."""
    depth = 0
    for bracket in re.finditer(r"[\[\]]", text.translate(NARROW)):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            inside = _LINK.sub(r"\1", text[1 : bracket.start()])
            names = _split(inside, ",;")
            # If the list has commas, a line break is only a mail program's wrapping. Otherwise it separates names.
            return _tidy(names if len(names) > 1 else _split(inside, "\n")), text[bracket.end() :]
    return None, ""


def _to_last_bracket(text: str) -> tuple[tuple[str, ...] | None, str]:
    """As `_bracketed`, for a list of tests in which a name opens a bracket and doesn't close it, or was cut short."""
    end = _LINK.sub(lambda link: " " * len(link[0]), text.partition("\n")[0]).rfind("]")
    return (_tidy(_split(text[1:end], ",;")), text[end + 1 :]) if end > 0 else (None, "")


def _split(text: str, separators: str) -> list[str]:
    """Split at the separators that no pair of parentheses or brackets encloses."""
    cuts: list[int] = []
    opened: list[int] = []
    for index, char in enumerate(text.translate(NARROW)):
        if char in "([":
            opened.append(len(cuts))
        elif char in ")]" and opened:
            del cuts[opened.pop() :]
        elif char in separators:
            cuts.append(index)
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _tidy(names: Sequence[str]) -> tuple[str, ...]:
    stripped = (" ".join(name.replace("`", "").split()) for name in names)
    unquoted = (re.sub(r"^[\"'“‘](.*)[\"'”’]$", r"\1", name) for name in stripped)
    return tuple(name for name in unquoted if name)


def _without_brackets(spec: CommandSpec, form: Form, line: str) -> Command | ParseFailure:
    """Parse what follows a verb with no brackets: bare names, or a sentence that only starts like a command."""
    line = _EXCEPTION.sub("except", " ".join(line.replace("。", ". ").split())).replace("as soon as", "when")
    set_off = _SET_OFF.match(line.translate(NARROW))
    line = line[set_off.end() if set_off else 0 :].lstrip(":： ")
    clause = _first_clause(line)
    bare, reason = _names_and_reason(clause.removesuffix(")") if set_off and "(" in set_off[0] else clause)
    words = tuple(dropwhile(_adds_nothing, bare))
    normalized = [normalize(word) for word in words]
    acts, no_bare_names = spec.acts, spec.takes in ("nothing", "bracketed names")
    if spec.verb == Verb.WHY and (question := _asks_why([normalize(word) for word in bare])):
        return question
    if acts and EXCEPTIONS.intersection(map(normalize, line[len(clause) :].split()[1:2])):  # "all. Except docs"
        return "unknown_verb"
    prose = first_prose(words)
    before_prose = len(bare) - len(words) + (normalized.index(prose) if prose else len(words))
    if acts and (prose in CONDITIONS or ("once" in map(normalize, bare[:before_prose]) and _says_once(bare))):
        return "unknown_verb"
    if not words or (set_off and (no_bare_names or PROSE.intersection(normalized))):
        return "unknown_verb" if form.is_noun else Command(spec.verb, form.implies)
    if prose in PREDICATES or normalized[:2] == ["failed", "to"]:
        is_question = spec.verb == Verb.WHY and "you" not in map(normalize, bare) and "?" in line
        return "unknown_verb" if is_question else ""
    if no_bare_names or normalized[0] in PROSE or form.implies:
        return "" if not acts and PREDICATES.intersection(normalized) else "unknown_verb"
    if form.is_noun:
        is_report = "failed" in normalized  # "test unit failed"
        return "unknown_verb" if is_report else Command(spec.verb, words[:MAX_NAMES], loose=True, unsure=True)
    # A long text is refused as too many names only if it really is a list, and not a reason in prose.
    is_list = len(words) > MAX_NAMES and not PROSE.intersection(normalized[:MAX_NAMES])
    # Keep the reason with the names, since its first word may be part of a name: "build as root".
    return Command(spec.verb, words if is_list else (*words, *reason)[:MAX_NAMES], loose=True)


def _first_clause(line: str) -> str:
    end = _CLAUSE_END.search(line.translate(NARROW))
    return line[: end.start()] if end else line


def _names_and_reason(clause: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Split a clause into the words that may be names, and the reason, which starts at a word such as "because"."""
    tokens = _split(clause, " ")
    at = len(before_cause(tokens))
    first, *others = _split(" ".join(tokens[:at]), ",")
    # In "docs, the runner was down" the comma ends the list.
    parts = [first, *takewhile(lambda part: _is_keyword(part) or not is_statement(_split(part, " ")), others)]
    # Join with "and", so that a keyword is read as one more name, and not as the start of "all failed jobs".
    listed = (" and " if any(map(_is_keyword, parts)) and all(map(_is_a_list, parts)) else " ").join(parts)
    return _tidy(_split(listed, " ")), _tidy(_split(" ".join(tokens[at:]), " ,"))


def _is_keyword(part: str) -> bool:
    return normalize(part.strip()) in TYPED_KEYWORDS


def _is_a_list(part: str) -> bool:
    return bool(part.strip()) and PROSE.isdisjoint(map(normalize, part.split()))


def _asks_why(words: Sequence[str]) -> Command | None:
    """Parse a question such as "why is this failing?" or "why did lint fail?"."""
    words = [word.rstrip("?") for word in words]
    if not FAILING.intersection(words) or not PREDICATES.intersection(words[:1]) or "you" in words:
        return None
    others = [word for word in words if word and word not in PROSE | FILLER | LEADS | FAILING | THE_CI]
    return Command(Verb.WHY, tuple(others), loose=True) if len(others) == 1 else Command(Verb.WHY)


def _adds_nothing(word: str) -> bool:
    return normalize(word) in FILLER or normalize(word) in LEADS or bool(_EMOJI.fullmatch(word))


def _says_once(words: Sequence[str]) -> bool:
    """Whether "once" sets a condition, as in "once lint passes" but not in "once more"."""
    normalized = [normalize(word) for word in words]
    after = normalized[normalized.index("once") + 1 :] if "once" in normalized else []
    return after[:1] not in (["more"], ["again"]) and not all(map(_adds_nothing, after))


def _with_sha(spec: CommandSpec, text: str) -> Command | ParseFailure:
    """Parse an approval and its commit. An approval lets a stranger's code run, so a doubtful one is not obeyed."""
    line, _, below = text.partition("\n")
    words = [word for word in re.findall(r"[^\s\[\]()`,;]+", _LINK.sub(r"\1", line)) if not _adds_nothing(word)]
    words = [word for word in (word.strip("@:.!\"'") for word in words) if word not in ("commit", "at")]
    if not words:
        words = re.findall(r"^\W*([a-z]*+\d[a-z0-9]*+)\W*$", below.partition("\n")[0])
    if words and words[0] in PREDICATES and not _SET_OFF.match(line) and not _CLAUSE_END.match(line):
        return ""
    if "?" in line or CONDITIONS.intersection(words) or _says_once(line.split()):
        return "unknown_verb"
    if words and (sha := _SHA.fullmatch(words[0])):
        return Command(spec.verb, sha=sha[1])
    reason = not words or words[0] in CAUSES or _SET_OFF.match(line) or _CLAUSE_END.match(line)
    if not reason or re.search(r"[\[`<]", line) or any(re.search(r"\d|^[a-f]{6,}$", word) for word in words):
        return "unknown_verb"
    return Command(spec.verb)
