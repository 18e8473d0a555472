"""GitHub re-runs one job of a run, all that failed, or everything. Any other choice goes one job after another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.core.commands.decision import Decision
from bot.core.jobs import Job, Run
from bot.core.replies import stock
from bot.core.tasks.plan import MAX_RERUNS, calls_needed
from bot.core.text import code


@dataclass(frozen=True)
class _Line:
    run: Run
    jobs: list[Job]
    calls: int

    def whole(self, handle: str) -> str:
        return stock.run_command(handle, [self.jobs[0].part_of or self.run.workflow])


def _lines(jobs: Sequence[Job], decision: Decision) -> Iterator[_Line]:
    for run in {job.run.id: job.run for job in jobs if job.run and job.target.traits.shares_run}.values():
        if own := [job for job in jobs if job.target.run_id == run.id and not (job.result and job.result.unfinished)]:
            yield _Line(run, own, calls_needed(own, decision.ci))


def too_many(jobs: Sequence[Job], decision: Decision) -> str:
    for line in _lines(jobs, decision):
        if line.calls > (left := MAX_RERUNS + 1 - line.run.attempt) > 0:
            return (
                f"I started nothing: these {len(line.jobs)} jobs would take {line.calls} re-runs, one after another, "
                f"and GitHub allows this run {left} more. To run the whole workflow at once, use "
                f"{line.whole(decision.facts.handle)}."
            )
    return ""


def notes(jobs: Sequence[Job], decision: Decision) -> list[str]:
    """Of the longest line only, since that sets the wait. Two in a row are hardly slower than a whole workflow."""
    line, handle = max(_lines(jobs, decision), key=lambda line: line.calls, default=None), decision.facts.handle
    if line is None or line.calls <= 2:
        return []
    has_failed = any(job.result and job.result.bad for job in line.jobs)
    only_failed = f", and {stock.command(handle, 'retry')} runs only what failed" if has_failed else ""
    return [
        f"These {len(line.jobs)} jobs of {code(line.run.workflow)} go in turn, since GitHub can't re-run just them "
        f"together. It is quicker to run the whole workflow at once with {line.whole(handle)}{only_failed}."
    ]
