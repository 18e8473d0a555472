"""Approve the runs that GitHub holds, once a maintainer has approved their commit."""

from contextlib import suppress

from bot.core.model.jobs import Result
from bot.core.tasks import approval, standing_approvals
from bot.core.tasks.task import InFlight, Reason, Why, end
from bot.services.errors import Busy, Refused, try_each
from bot.services.github.actions import run_calls
from workers.pull.build_calls import save_tasks
from workers.reader import Reader
from workers.visit import Visit


def release_held_runs(visit: Visit, reader: Reader) -> None:
    """Approve the held runs that our tasks triggered, as by a label, if a maintainer has already approved the job."""

    def release(task: InFlight) -> None:
        assert task.build
        try:
            with suppress(Busy):  # someone else approved it first
                run_calls.approve_run(reader.api, task.build.run_id)
        except Refused as refusal:
            save_tasks(visit, end(task, Reason(Why.NOT_STARTED, str(refusal))))

    state = visit.state
    held = (task for task in state.in_flight() if task.build and task.build.result is Result.UNAPPROVED)
    current = (task for task in held if not task.stop and task.ask.sha == state.head.sha)
    try_each(release, [task for task in current if approval.approved(task.ask.target, state)])


def release_approved_runs(visit: Visit, reader: Reader) -> None:
    """Approve the head's held runs once `allow.label`, a review or an inherited approval covers them."""

    def release(run_id: int) -> None:
        with suppress(Refused, Busy):  # someone else approved it first
            run_calls.approve_run(reader.api, run_id)
        visit.save(visit.state.with_head(released_runs=(*visit.state.head.released_runs, run_id)))

    try_each(release, standing_approvals.runs_to_release(visit.state, reader.pull(), reader))
