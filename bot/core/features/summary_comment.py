"""The comment that goes with `runci/summary`."""

from collections.abc import Sequence

from bot.core.branches import queue_note
from bot.core.checks import job_status
from bot.core.checks.job_status import JobStatus
from bot.core.features import summary, summary_causes
from bot.core.model.facts import CiFacts, Lookups, PullFacts
from bot.core.model.state import State
from bot.core.replies import layout, reasons, status_table, wording
from bot.core.replies.rows import tally
from bot.core.tasks.task import Waiting, awaits_approval
from bot.core.text import clock_time, fold


def text(state: State, facts: PullFacts, lookups: Lookups, footer: Sequence[str]) -> tuple[str, str]:
    """Return the comment, empty if there is nothing to show yet, and its `PutComment.stage`, empty once CI has ended.

    An edit for each job would use up GitHub's writes, so the comment is edited only when the stage changes.
    """
    statuses, ci = job_status.on_pull(state, facts, lookups), lookups.ci(state)
    held = [task for task in state.waiting() if awaits_approval(task)]
    uncounted = _held_and_never_run(statuses, held, ci)
    in_queue = queue_note.paragraphs(state, footer)
    if not (statuses or uncounted or in_queue):
        return "", ""
    overall = summary.status_of(statuses, state, facts, lookups).state
    verdict = {"success": "✅ passed", "failure": "❌ failed"}.get(overall, "⏳ not finished")
    heading = f"**CI summary** on {wording.short(facts.pull.head)}: {verdict}"
    downstream = list(filter(_cancelled_downstream, statuses))
    needs, before = status_table.action_notes(statuses, state, facts, lookups), _cancelled_downstream_notes(downstream)
    after, results, stage = list(needs), {status.build.result for status in statuses if status.build}, ""
    if any(result.unfinished for result in (*results, *(run.result for run in ci.runs))):
        nothing_to_do = "There is nothing to do yet. " if overall == "pending" and not needs else ""
        status_command = wording.command(facts.handle, "status")
        after.append(
            f"{nothing_to_do}This is as of {clock_time(facts.now)}. I edit it at the first failure and at the end; "
            f"in between, ask {status_command}."
        )
        failed, explained = any(result.bad for result in results), bool(state.head.causes.by_build)
        stage = (
            f"{heading} {failed} {explained}{state.head.overrides or ''}{needs if held or ci.held_workflows else ''}"
        )
    stage += "".join(in_queue) if stage else ""
    before = [*in_queue, *before]
    notes = [*before, *summary_causes.paragraphs(state, statuses, ci, facts, [*before, *after, *footer]), *after]
    rows = status_table.rows_of([status for status in statuses if not _cancelled_downstream(status)] + uncounted, held)
    headline = f"{heading} · {tally(rows + status_table.rows_of(downstream, held))}"
    return layout.page(layout.with_link(headline, facts.page_url), rows, notes, footer), stage


def _held_and_never_run(statuses: Sequence[JobStatus], held: Sequence[Waiting], ci: CiFacts) -> list[JobStatus]:
    """Return statuses for the held jobs that the summary doesn't count yet, but that an approval would start."""
    keys = {task.ask.target.key for task in held} - {status.job.target.key for status in statuses if status.job}
    return [job_status.uncounted(job) for job in ci.jobs if job.target.key in keys]


def _cancelled_downstream(status: JobStatus) -> bool:
    return status.job is not None and reasons.was_cancelled_downstream(status.job)


def _cancelled_downstream_notes(statuses: Sequence[JobStatus]) -> list[str]:
    notes = reasons.cancelled_downstream_notes(status.job for status in statuses if status.job)
    return [fold(f"{len(statuses)} cancelled because of other jobs", "\n\n".join(notes))] if notes[1:] else notes
