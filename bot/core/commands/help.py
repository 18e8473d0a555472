"""`help`: the commands, the jobs and who may ask."""

from collections.abc import Mapping, Sequence

from bot.core.commands import Command, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.model.facts import PullFacts
from bot.core.model.jobs import Job
from bot.core.parsing import arguments
from bot.core.parsing.phrases import as_typed, is_ignored, phrases_of
from bot.core.replies import job_list, layout, wording
from bot.core.text import code, fold, table

_LONG_LIST = 400  # characters


def manual(specs: Sequence[CommandSpec], facts: PullFacts, jobs: Sequence[Job]) -> list[str]:
    """Return the help's paragraphs. The last one lists the jobs, and can be long."""
    forms = [form for spec in specs for form in spec.forms]
    offered = [form for form in forms if form.meaning and form.is_usable(facts.config)]
    off = (spec for spec in specs if spec.forms[0] not in offered)
    unusable = tuple(words for spec in off for form in spec.forms for words in form.spellings)
    unlisted = {
        words: (spec, form) for spec in specs for form in spec.forms if form not in offered for words in form.spellings
    }
    phrases = (pair for pair in phrases_of(facts.config).items() if not is_ignored(pair[1]))
    own = {phrase: meaning for phrase, meaning in phrases if not meaning.casefold().startswith(unusable)}
    rows = [_phrase_row(as_typed(phrase, facts.handle), meaning, unlisted) for phrase, meaning in own.items()]
    rows += [(code(f"@{facts.handle} {form.usage}"), form.meaning) for form in offered]
    return [
        table(("Command", "What it does"), rows, layout.MAX_TABLE),
        f"Who may start and stop CI: {wording.who_may_run(facts.config)}.",
        *job_list.paragraphs(jobs, facts.config),
    ]


def _phrase_row(phrase: str, meaning: str, unlisted: Mapping[str, tuple[CommandSpec, Form]]) -> tuple[str, str]:
    """Explain the phrase by its command or, if the help has no row for that form, without naming the form."""
    if meaning.casefold() in unlisted:
        spec, form = unlisted[meaning.casefold()]
        usage = f"{spec.name} [{form.implies[0].value}]" if form.implies else spec.forms[0].usage
        return code(phrase + " …" * (not form.implies)), form.meaning or f"The same as {code(usage)}"
    dots = " …" * (arguments.REST in meaning)
    return code(phrase + dots), f"The same as {code(meaning.replace(arguments.REST, '…'))}"


def _decide(decision: Decision, command: Command) -> Decision:
    *parts, jobs = manual(decision.specs, decision.facts, decision.ci.jobs)
    last = fold("Each job", jobs) if len(jobs) > _LONG_LIST else jobs
    return decision.say("To use me, post a new comment with one of these:", *parts, last)


SPEC = CommandSpec(
    verb=Verb.HELP,
    forms=(Form("help", "List the commands, the jobs and who may ask", ("help",)),),
    takes="nothing",
    who=Who.ANYONE,
    refusal="",
    needs_open_pull=False,
    needs_config=False,
    decide=_decide,
)
