"""`status`: show the state of each job on the head commit."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks.job_status import Exemption, JobStatus, uncounted
from bot.core.commands import Command, Keyword, Name, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.commands.shared.misses import means_summary
from bot.core.commands.shared.naming import choose, job_statuses, mirror_note
from bot.core.commands.shared.selection import names_check
from bot.core.model.jobs import Check
from bot.core.replies import layout, status_table, wording
from bot.core.replies.rows import Kind, Row, outcome
from bot.core.text import clock_time, code, plain


def _decide(decision: Decision, command: Command) -> Decision:
    statuses, unknown = _all_statuses(decision, command.words), []
    if command.names and not any(name is Keyword.ALL or means_summary(name) for name in command.names):
        chosen, statuses = _narrowed(decision, command.names, statuses)
        if not statuses and chosen.request.misses:
            return chosen
        unknown = [Row(code(name), None, answer, Kind.TROUBLE) for name, answer in chosen.request.misses]
    facts = decision.facts
    if not statuses:
        nothing = "No job has failed." if decision.ci.jobs else "There are no jobs on this commit yet."
        return decision.say(nothing, *mirror_note(decision))
    rows = status_table.rows_of(statuses, decision.state.waiting())
    rows = _rows_for_jobs_to_come(statuses, decision) + rows
    headline = f"**CI status** on {wording.short(facts.pull.head)} at {clock_time(facts.now)}: {outcome(rows)}"
    notes = [
        *status_table.action_notes(statuses, decision.state, facts, decision.lookups),
        *([] if any(status.exemption is Exemption.NO_RUN for status in statuses) else mirror_note(decision)),
        _next_step(statuses, decision, bool(command.names)),
    ]
    return decision.say(layout.page(headline, rows + unknown, notes, page_url=facts.page_url))


def _rows_for_jobs_to_come(statuses: Sequence[JobStatus], decision: Decision) -> list[Row]:
    """Return a row for each unfinished run that has no unfinished job, since GitHub may be about to list more."""
    runs = {status.job.run.id: status.job.run for status in statuses if status.job and status.job.run}
    idle = (run for run in runs.values() if run.result.unfinished)
    return [
        Row(plain(run.workflow), run.as_build(), "⏳ more jobs may follow", Kind.MISSING, run.workflow)
        for run in idle
        if not any(job.result and job.result.unfinished for job in decision.ci.in_run(run.id))
    ]


def _next_step(statuses: Sequence[JobStatus], decision: Decision, narrowed: bool) -> str:
    """Return the advice on what to type about the failed jobs; empty if none has failed.

    It names the jobs where a bare `retry` would go beyond a narrowed list, or leave out a `manual` job.
    """
    failed = [status.job for status in statuses if status.job and status.job.has_failed and status.job.can_rerun]
    handle, config = decision.facts.handle, decision.facts.config
    by_name = narrowed or any(spec and spec.manual for spec in map(config.spec_of, failed))
    why, retry = (
        wording.with_names(verb, (job.title for job in failed)) if by_name else verb for verb in ("why", "retry")
    )
    can_retry = decision.facts.pull.open and any(not job.target.args for job in failed)
    again = f", and {wording.command(handle, retry)} runs what failed again" if can_retry else ""
    return f"**Next:** {wording.command(handle, why)} tells what broke{again}." if failed else ""


def _all_statuses(decision: Decision, names: Sequence[str]) -> list[JobStatus]:
    """Return what the summary counts, plus jobs that never ran, runs with arguments, and other services' checks."""
    statuses = job_statuses(decision)
    counted = {status.job.target.key if status.job else status.title.casefold() for status in statuses}
    statuses += [uncounted(job) for job in decision.ci.jobs if job.target.key not in counted]
    statuses += [replace(uncounted(run), blocking=False) for job in decision.ci.jobs for run in job.other_variants()]
    others = (
        check
        for check in decision.ci.external_checks(decision.lookups.checks())
        if check.name.casefold() not in counted
    )
    return statuses + [
        _of_check(check) for check in others if check.result.bad or any(names_check(name, check.name) for name in names)
    ]


def _of_check(check: Check) -> JobStatus:
    return JobStatus(check.name, check.as_build(), required=False, blocking=True)


def _narrowed(
    decision: Decision, names: Sequence[Name], statuses: Sequence[JobStatus]
) -> tuple[Decision, list[JobStatus]]:
    def is_meant(name: Name, status: JobStatus) -> bool:
        if isinstance(name, Keyword):
            return status.unreadable or (not status.job and bool(status.build and status.build.result.bad))
        return not status.job and names_check(name, status.title)

    others = [status for status in statuses if any(is_meant(name, status) for name in names)]
    rest = tuple(
        name for name in names if isinstance(name, Keyword) or not any(is_meant(name, status) for status in others)
    )
    decision, selection = choose(decision, Command(Verb.STATUS, rest), default=Keyword.ALL, with_skipped=True)
    keys = {job.target.key for job in selection.jobs}
    selected = [
        status
        for status in statuses
        if status.job and not keys.isdisjoint((status.job.target.key, status.job.target.pipeline))
    ]
    parts = [uncounted(job) for job in selection.jobs if job.part_of and all(status.job != job for status in selected)]
    return decision, [*selected, *parts, *others]


SPEC = CommandSpec(
    verb=Verb.STATUS,
    forms=(Form("status [jobs]", "Show how these jobs stand or, with no list, all of them", ("status", "ci status")),),
    takes="bracketed names",
    who=Who.ANYONE,
    refusal="",
    needs_open_pull=False,
    needs_config=False,
    decide=_decide,
)
