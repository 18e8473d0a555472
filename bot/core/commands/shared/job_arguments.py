"""Give each chosen job its arguments, or tell the writer how that job is used."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.commands import Command
from bot.core.commands.decision import Decision
from bot.core.commands.shared.selection import Pick, Selection
from bot.core.config.arg_spec import REPEAT
from bot.core.model.jobs import Args, Job
from bot.core.model.outcome import Outcome
from bot.core.parsing import arguments
from bot.core.replies import wording
from bot.core.tasks import inheritance
from bot.core.text import code


@dataclass(frozen=True)
class JobStart:
    """A job that a command asks to start, with one set of arguments."""

    job: Job  # with its arguments, and only the builds that had those
    repeat: int
    is_first: bool  # the job has no build on this commit or one that it inherits from, with any arguments
    is_named: bool  # the command asks for the job by its own name, whatever its result


def with_arguments(
    decision: Decision, command: Command, jobs: Sequence[Job], selection: Selection, only_failed: bool
) -> tuple[Decision, list[JobStart]]:
    """Return a `JobStart` for each job and set of arguments. One mistake in the arguments refuses them all."""
    starts, lacking = [], []
    for job in jobs:
        declared = decision.facts.config.args_of(job)
        picks = set() if only_failed else selection.picks_of(job)
        try:
            given = arguments.read(command.text, declared, command.rest)
            variants = [given.args] if given.args else _variants(job, picks, only_failed or selection.asks_what_failed)
            complete = [args for args in variants if not arguments.missing(args, declared)]
            if not complete and (Pick.NAME in selection.picks_of(job) or variants[0] or len(jobs) == 1):
                raise arguments.ArgumentError("{0} is missing", arguments.missing(variants[0], declared))
        except arguments.ArgumentError as mistake:
            usage = arguments.usage(decision.facts.handle, job.title, declared)
            return decision.refuse(f"I started nothing. For {code(job.title)}, {mistake.markdown}.").say(usage), []
        if not complete:
            lacking.append(job)
        elif given.passed_over:
            decision = decision.say(_passed_over(given.passed_over))
        is_first = job.is_unbuilt and not inheritance.was_built(decision.state, job.target.key)
        starts += [JobStart(job.with_args(args), given.repeat, is_first, Pick.NAME in picks) for args in complete]
    if lacking:
        left_out = f"Left out, as they need arguments: {wording.titles(lacking)}. Name one to see which."
        decision = decision.conclude(Outcome.NOTHING_DONE, left_out)
    return decision, starts


def _variants(job: Job, picks: set[Pick], asks_what_failed: bool) -> list[Args]:
    """Return the sets of arguments to run with: the last build's if the job is picked for failing, else defaults."""
    again = [job.builds[-1].args] if asks_what_failed and job.has_failed else []
    return list(dict.fromkeys([*again, ()])) if picks - {Pick.FAILED} or not again else again


def _passed_over(names: Sequence[str]) -> str:
    kind = code(REPEAT) if list(names) == [REPEAT] else "arguments"
    return f"I took {wording.names(names)} as part of your reason, since {kind} must come straight after the list."
