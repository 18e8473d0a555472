"""`override`: a maintainer lets a job pass the summary on one commit."""

import re
from dataclasses import replace
from itertools import dropwhile

from bot.core.checks import job_status
from bot.core.commands import Command, Keyword, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.commands.shared.naming import choose, job_statuses
from bot.core.commands.shared.selection import leading_name, read_names
from bot.core.model.jobs import Result
from bot.core.model.outcome import Outcome
from bot.core.model.state import Override
from bot.core.parsing.arguments import REST, unquoted
from bot.core.parsing.english import ASIDES, CONDITIONS, EXCEPTIONS, FILLER, OF_A_COMMAND, QUESTION_MARK, normalize
from bot.core.replies import wording
from bot.core.tasks.head_commit import known_before
from bot.core.text import MAX_TEXT, code, plain, shortened

MAX_NAME_WORDS = 20
_SHA = re.compile(
    r"(?:(?:on|at|for|in) )?(?:commit )?"
    r"[`\[(]?(?:https?://\S+/commits?/)?((?=[a-f]*\d|[a-f]{40})[0-9a-f]{7,64})\b[`\])]?",
    re.I,
)
_PUNCTUATION = " :,.;-\u2013\u2014"
# Openings that look like a remark on the command, but are about the job or the writer, as in "is flaky" or "will fix".
_REASON = re.compile(
    r"(?:is|was|are|has been|seems|looks)(?: (?:a|known|still|just|also|always|currently|already|very))* "
    r"(?:flak|broken|down|red\b|fail|stuck|unrelated|timing|offline|unstable|expected|not (?:related|caused))"
    r"|will (?:be )?fix|(?:can't|cannot) reproduce|(?:doesn't|does not) apply|(?:is )?not needed (?:for|on|as|since)"
)
_DISSENT = re.compile(r"don't|dont|do not|not (?:yet|now|here|needed|necessary)|no thanks|bad idea|never|if\b|in case")


def _decide(decision: Decision, command: Command) -> Decision:
    facts, usage = decision.facts, code(f"@{decision.facts.handle} override [job] the reason")
    if not facts.config.summary:
        return decision.refuse("I overrode nothing: an override changes only `runci/summary`, which is off here.")
    names, text = _names_and_text(decision, command)
    named_sha = _SHA.match(text.strip(_PUNCTUATION))
    reason = text.strip(_PUNCTUATION)[named_sha.end() if named_sha else 0 :].strip(_PUNCTUATION)
    words = [normalize(word) for word in re.findall(r"\w[\w'\u2019]*", reason)]
    if not names or set(words) <= FILLER | {"you"}:
        return decision.refuse(f"I overrode nothing: I need a job and a reason, as in {usage}.")
    if QUESTION_MARK.search(text) or words[0] in CONDITIONS or not EXCEPTIONS.isdisjoint(words):
        return decision.refuse(
            f"I overrode nothing: that reads as a question, a condition or an exception. Write {usage}."
        )
    if _is_a_remark(words):
        because = code(f"@{facts.handle} override [job] because …")
        return decision.refuse(f"I overrode nothing: that reads as a remark, and not as a reason. Write {because}.")
    if doubt := _doubt(decision, named_sha[1].lower() if named_sha else ""):
        paste = code(f"@{facts.handle} override [{', '.join(names)}] {facts.pull.head} the reason")
        return decision.refuse(f"I overrode nothing: {doubt}. If you mean the head as it is now, write {paste}.")
    return _override(decision, names, shortened(reason, MAX_TEXT))


def _is_a_remark(words: list[str]) -> bool:
    """Whether the words talk about the command and give no reason, as in "is not something we should do here"."""
    if words[0] in ("this", "that"):  # "this is a known flake"
        return False
    main_words = list(dropwhile(lambda word: word in ASIDES, words))
    said = " ".join(main_words)
    return not _REASON.match(said) and (bool(_DISSENT.match(said)) or not OF_A_COMMAND.isdisjoint(main_words[:1]))


def _names_and_text(decision: Decision, command: Command) -> tuple[tuple[str, ...], str]:
    """Split the command into its job names and the text after them.

    Without brackets there is one name, since the reason's first words may be names of jobs too.
    """
    lines = [line.strip() for line in command.text.replace(REST, command.rest or "").split("\n")]
    # Take the next line too, since a mail program may have wrapped the reason.
    below = lines[1:2] if lines[1:] and not lines[1].startswith(("/", "@")) else []
    text = " ".join([lines[0], *below]).strip()
    if command.names is not None or not text:
        return command.words, text
    if quoted := re.match(r"""\"[^"]+"|'[^']+'|`[^`]+`|“[^”]+”""", text):
        return (unquoted(quoted[0]),), text[quoted.end() :]
    words = text.split()
    bare = [word.rstrip(":.") for word in words[:MAX_NAME_WORDS]]
    lengths = (
        len(status.title.split()) for status in job_statuses(decision) if _begins_with(" ".join(bare), status.title)
    )
    length = max(1, leading_name(bare, decision.ci.jobs, decision.facts.config.groups), *lengths)
    return (" ".join(bare[:length]).rstrip(","),), " ".join(words[length:])


def _begins_with(text: str, name: str) -> bool:
    return f"{text} ".casefold().startswith(f"{name} ".casefold())


def _doubt(decision: Decision, sha: str) -> str:
    """Return why the writer may have meant other code than the head on its present base; empty if there is no doubt."""
    head, written_at = decision.facts.pull.head, decision.request.written_at
    if not head.startswith(sha):
        return f"{code(sha)} is not the head of this pull request, which is {wording.short(head)}"
    if sha != head and not known_before(decision.state, written_at):
        return "I can't be sure that the head was there when you wrote, so I need the full SHA"
    return "the base has changed since you wrote" if written_at <= decision.state.base.changed_at else ""


def _override(decision: Decision, names: tuple[str, ...], reason: str) -> Decision:
    statuses, by = job_statuses(decision), decision.asker.login
    # A required name may be another service's check, or a job that has yet to appear.
    absent = {status.title.casefold(): status.title for status in statuses if not status.job}
    new = [Override(absent[name.casefold()], "", by, reason) for name in names if name.casefold() in absent]
    others = tuple(name for name in names if name.casefold() not in absent)
    listed = read_names(others, decision.ci.jobs, decision.facts.config.groups)
    decision, selection = choose(decision, Command(SPEC.verb, listed), default=Keyword.FAILED)
    outdated = {status.title for status in statuses if status.exemption is job_status.Exemption.OLD_BASE}
    unpassed = (job for job in selection.jobs if job.result is not Result.PASSED or job.title in outdated)
    new += [Override(job.title, job.target.key, by, reason) for job in unpassed]
    if not new:
        passed = f": {wording.titles(selection.jobs)} passed" if selection.jobs else ""
        return decision.refuse(f"I overrode nothing{passed}.")
    overrides = {(override.key or override.title): override for override in (*decision.state.head.overrides, *new)}
    state = replace(decision.state.with_head(overrides=tuple(overrides.values())), watched=True)
    decision = replace(decision, state=state)
    failing = [status.title for status in job_statuses(decision) if status.fails]
    titles = wording.names(override.title for override in new)
    return decision.conclude(
        Outcome.OVERRIDDEN,
        f"Overridden on {wording.short(state.head.sha)}, until a push or a new base: {titles}. "
        f"Reason: {plain(reason)}. Only `runci/summary` changes."
        + (f" It still fails on {wording.names(failing)}." if failing else ""),
    )


SPEC = CommandSpec(
    verb=Verb.OVERRIDE,
    forms=(
        Form(
            "override [job] reason",
            "Let a job pass the summary on this commit (maintainers only)",
            ("override",),
            is_usable=lambda config: config.summary is not None,
        ),
    ),
    takes="names and reason",
    who=Who.MAINTAINER,
    refusal="I overrode nothing: only {who} may override a job.",
    needs_open_pull=True,
    needs_config=True,
    decide=_decide,
)
