"""`why`: explain failures. The explanation is added later, once the logs have been read."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.commands import Command, Keyword, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.commands.shared.misses import means_summary
from bot.core.commands.shared.naming import (
    choose,
    failed_external_checks,
    job_request,
    job_statuses,
    mention_unreadable,
    skip_notes,
)
from bot.core.commands.shared.pipeline_steps import with_failed_steps
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Excuse, Job
from bot.core.replies import quarantine_notes, reasons, wording
from bot.core.tasks.task import Done, Reason, Why


def _decide(decision: Decision, command: Command) -> Decision:
    if command.names:  # to ask why the summary is red is to ask what failed
        command = replace(
            command, names=tuple(Keyword.FAILED if means_summary(name) else name for name in command.names)
        )
    decision, selection = choose(decision, command, default=Keyword.FAILED)
    asked = decision.ci.jobs if selection.asks_what_failed else selection.jobs
    other_variants = [run for job in asked for run in job.other_variants() if run.result and run.result.broke]
    selected = [job for job in selection.jobs if job.builds or all(run.title != job.title for run in other_variants)]
    selected = [
        leaf for job in with_failed_steps(selected, decision.ci) for leaf in _failed_legs(job, decision.ci) or [job]
    ]
    jobs = [*_with_causes(selected, decision.ci), *other_variants]
    downstream = [job for job in jobs if reasons.was_cancelled_downstream(job)]
    for job in sorted(
        (job for job in jobs if job not in downstream), key=lambda job: bool(job.build and job.build.follows)
    ):
        # While a re-run is going, the question is about the failure before it.
        build = next((build for build in reversed(job.builds) if not build.result.unfinished), None)
        build = build if job.can_rerun else None
        reason = Reason(Why.OTHER, text=reasons.job_state(job)) if job.problem or not build else None
        decision = decision.add(Done(replace(job_request(job, decision), purpose="explain"), reason, build))
    for note in reasons.cancelled_downstream_notes(downstream):
        decision = decision.say(note)
    allowed = [job for job in jobs if job.excuse is Excuse.ALLOWED]
    rules = decision.facts.config.summary
    statuses = (
        job_statuses(decision) if allowed or (rules and (rules.optional or decision.lookups.quarantines())) else []
    )
    excused = (
        status
        for status in statuses
        if not (status.blocking or status.override or status.quarantine.passes)
        and status.build
        and status.build.result.broke
    )
    if optional := [status.title for status in excused if status.job in jobs and status.job not in allowed]:
        decision = decision.say(f"Optional, so the summary passes without it: {wording.few(optional)}.")
    if harmless := [status.title for status in statuses if status.job in allowed and not status.blocking]:
        decision = decision.say(f"An allowed failure, which blocks nothing: {wording.names(harmless)}.")
    decision = decision.say(*quarantine_notes.paragraphs([status for status in statuses if status.job in jobs]))
    if not jobs and not selection.misses:
        others = failed_external_checks(decision)
        foreign = f" Another service's check has failed, and I can't read its log: {others}." if others else ""
        decision = decision.say(f"I see no failed job on {wording.short(decision.facts.pull.head)}.{foreign}")
    if selection.asks_what_failed:
        decision = decision.say(*skip_notes(decision))
    return mention_unreadable(decision, (job for job in asked if job not in selection.jobs))


def _failed_legs(job: Job, ci: CiFacts) -> list[Job]:
    return [leg for leg in ci.parts_of(job) if leg.result and leg.result.broke]


def _with_causes(jobs: Sequence[Job], ci: CiFacts) -> list[Job]:
    """Return the jobs, plus those that made any of them fail downstream."""
    causes = {(job.target.run_id, job.target.file, name) for job in jobs if job.build for name in job.build.follows}
    others = (job for job in (*ci.jobs, *ci.parts) if job not in jobs)
    more = (job for job in others if (job.target.run_id, job.target.file, job.target.name) in causes)
    return [*jobs, *more]


SPEC = CommandSpec(
    verb=Verb.WHY,
    forms=(
        Form(
            "why [jobs]",
            "Show what broke, and whether a re-run is likely to help",
            ("why", "what failed", "what broke", "what went wrong"),
        ),
    ),
    takes="names",
    who=Who.ANYONE,
    refusal="",
    needs_open_pull=False,
    needs_config=False,
    decide=_decide,
)
