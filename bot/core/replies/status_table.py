"""The table of a commit's jobs, and notes on what they need. `status` and the summary's comment both show it."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks import missing_runs
from bot.core.checks.job_status import Exemption, JobStatus
from bot.core.commands import MAX_NAMES
from bot.core.config.schema import CONFIG_PATH
from bot.core.model.facts import Lookups, Pull, PullFacts
from bot.core.model.jobs import Job, Result
from bot.core.model.state import State
from bot.core.parsing import arguments
from bot.core.replies import held_jobs, reasons, wording
from bot.core.replies.rows import Kind, Row, kind_of
from bot.core.tasks.task import Waiting, awaits_approval
from bot.core.text import code, first_few, plain


def rows_of(statuses: Sequence[JobStatus], waiting: Sequence[Waiting]) -> list[Row]:
    """Return a row for each job, most urgent first. A row also mentions a task that waits to start its job."""
    tasks = {task.ask.target.key: task for task in waiting}
    rows = (row_of(status, tasks.get(status.job.target.key) if status.job else None) for status in statuses)
    return sorted(rows, key=lambda row: row.urgency)


def row_of(status: JobStatus, task: Waiting | None) -> Row:
    job, build = status.job, status.build
    state = reasons.job_state(job) if job else reasons.check_state(build)
    state = "⏳ not run yet" if status.waits and not (build or (job and (job.problem or job.blocked))) else state
    state += reasons.exemption_text(status)
    row = Row(plain(status.title), build, state, _kind(status), job.workflow if job else "")
    if job and job.target.args:
        return replace(row, state=state + reasons.arguments_note(job.target))
    if task is None:
        return row
    again = "asked for again: " if build and build.result is not Result.UNAPPROVED else ""
    state += f"; {again}{reasons.task_state(task)}{reasons.arguments_note(task.ask.target)}"
    return replace(row, state=state, kind=min(row.kind, Kind.UNAPPROVED if awaits_approval(task) else Kind.HELD))


def _kind(status: JobStatus) -> Kind:
    kind = kind_of(status.build)
    if status.unreadable:
        return Kind.TROUBLE
    if status.waits and status.exemption is Exemption.OLD_BASE:
        return Kind.OUTDATED
    if status.exemption is Exemption.UNCHECKED:
        return Kind.RUNNING
    if status.waits and status.build is None:
        return Kind.MISSING
    if status.fails:
        return Kind.SKIPPED_BUT_NEEDED if kind is Kind.SKIPPED else kind
    return Kind.EXCUSED if status.override or (status.build and status.build.result.bad) else kind


def action_notes(statuses: Sequence[JobStatus], state: State, facts: PullFacts, lookups: Lookups) -> list[str]:
    """Return notes on what a person must do, apart from fixing or retrying a failed job."""
    handle, ci, notes = facts.handle, lookups.ci(state), missing_runs_note(statuses, facts.pull, lookups)
    if not facts.pull.open:
        return []
    if held_jobs.held_requests(state) or ci.held_workflows:
        notes.append(held_jobs.approval_note(handle, state, ci.held_workflows))
    if idle := unasked(statuses, state):
        commands = [
            wording.command(handle, arguments.shortest_start(job.title, facts.config.args_of(job))) for job in idle
        ]
        notes.append(f"Required, and yet to run. Comment {first_few(commands, wording.FEW)}.")
    return [*notes, *skipped_but_required(statuses, handle), *old_base(statuses, facts.pull.base)]


def missing_runs_note(statuses: Sequence[JobStatus], pull: Pull, lookups: Lookups) -> list[str]:
    titles = [status.title for status in statuses if status.waits and status.exemption is Exemption.NO_RUN]
    return [f"No run yet of {wording.few(titles)}: {plain(missing_runs.cause(pull, lookups))}."] if titles else []


def old_base(statuses: Sequence[JobStatus], base: str) -> list[str]:
    if all(status.exemption is not Exemption.OLD_BASE for status in statuses):
        return []
    return [
        f"Some results are from before the base became {code(base)}, and no longer count. "
        "An Actions re-run tests the old base again, so push a commit, or close and reopen the pull request."
    ]


def unasked(statuses: Sequence[JobStatus], state: State) -> list[Job]:
    """Return the required jobs that have never run, and that nobody has asked for."""
    asked = {task.ask.target.key for task in state.active()}
    idle = (
        status for status in statuses if status.waits and not (status.build or status.exemption or status.unreadable)
    )
    jobs = (status.job for status in idle if status.job and (status.job.ref or not status.job.blocked))
    return [job for job in jobs if job.can_rerun and job.target.key not in asked]


def skipped_but_required(statuses: Sequence[JobStatus], handle: str) -> list[str]:
    skipped = (status for status in statuses if status.fails and status.build and status.build.result is Result.SKIPPED)
    titles = [status.title for status in skipped if status.build and not status.build.follows]
    titles += [status.title for status in statuses if status.waits and status.exemption is Exemption.LEFT_OUT]
    if not titles:
        return []
    override = wording.command(handle, f"override [{', '.join(titles[:MAX_NAMES])}] the reason")
    return [
        f"`runci/summary` requires {wording.few(titles)}, which the workflow's conditions skipped. A re-run won't "
        f"change that. If that is fine, a maintainer can comment {override}, or list it under "
        f"`summary.may_skip` in {code(CONFIG_PATH)}."
    ]
