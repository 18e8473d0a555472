"""Give each chosen job its arguments, or tell the writer how that job is used."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import arguments
from bot.core.commands import Command
from bot.core.commands.decision import Decision
from bot.core.commands.naming import names_keyword
from bot.core.config_args import REPEAT
from bot.core.jobs import Job
from bot.core.replies import stock
from bot.core.selection import FAILED, Selection
from bot.core.text import code


@dataclass(frozen=True)
class Order:
    job: Job  # with its arguments, and only the builds that had those
    repeat: int
    is_first: bool  # the job has no build on this commit, with any arguments
    is_named: bool  # by its own name, and whatever its result


def with_arguments(
    decision: Decision, command: Command, jobs: Sequence[Job], selection: Selection, only_failed: bool
) -> tuple[Decision, list[Order]]:
    """One mistake starts none of the jobs."""
    orders, lacking = [], []
    for job in jobs:
        declared = decision.facts.config.args_of(job)
        try:
            given = arguments.read(command.text, declared, command.rest)
            args = given.args or (
                job.build.args if job.build and _is_for_failing(job, command, selection, only_failed) else ()
            )
            name = arguments.missing(args, declared)
            if name and (job.target.key in selection.named or args or len(jobs) == 1):
                raise arguments.Mistake("{0} is missing", name)
        except arguments.Mistake as mistake:
            usage = arguments.usage(decision.facts.handle, job.title, declared)
            return decision.refuse(f"I started nothing. For {code(job.title)}, {mistake.markdown}.").say(usage), []
        if name:
            lacking.append(job)
            continue
        if given.passed_over:
            decision = decision.say(_passed_over(given.passed_over))
        is_first, is_named = not (job.builds or job.side_builds or job.hidden), job.target.key in selection.named
        orders.append(Order(job.with_args(args), given.repeat, is_first, is_named and not only_failed))
    if lacking:
        decision = decision.say(f"Left out, as they need arguments: {stock.titles(lacking)}. Name one to see which.")
    return decision, orders


def _is_for_failing(job: Job, command: Command, selection: Selection, only_failed: bool) -> bool:
    """Whether it was chosen because it failed, and so runs again as it was."""
    by_keyword = names_keyword(command, FAILED) and job.target.key not in selection.named
    return only_failed or (by_keyword and bool(job.result and job.result.bad))


def _passed_over(names: Sequence[str]) -> str:
    kind = code(REPEAT) if list(names) == [REPEAT] else "arguments"
    return f"I took {stock.names(names)} as part of your reason, since {kind} must come straight after the list."
