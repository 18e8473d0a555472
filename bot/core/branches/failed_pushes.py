"""The failed `push` runs that wait to be judged for a retry. Most turn out not to be on a base's newest commit."""

from collections.abc import Iterable, Sequence

from bot.core.branches import merge_queue
from bot.core.incidents.incident import Incident
from bot.core.model.jobs import Run
from bot.core.model.state import State

MAX_RUNS = 100
MAX_AGE_SECONDS = 3600  # as for a command that is found late


def with_runs(state: State, ended: Iterable[Run], repo_id: int) -> State:
    runs = {run.id: run for run in state.repo.failed_pushes}
    for run in ended:
        is_own_push = run.event == "push" and run.head_repo_id == repo_id and not merge_queue.pull_number(run.branch)
        # A run that got no runner shows as cancelled, until its jobs have been read.
        if is_own_push and run.result.bad and run.attempt >= runs.get(run.id, run).attempt:
            runs[run.id] = run
    return state.with_repo(failed_pushes=tuple(runs.values())[-MAX_RUNS:])


def without(state: State, judged: Run) -> State:
    return state.with_repo(failed_pushes=tuple(run for run in state.repo.failed_pushes if run.id != judged.id))


def without_old(state: State, incidents: Sequence[Incident], now: float) -> State:
    def waits_since(run: Run) -> float:
        """A run that an outage may have failed has its time from the outage's end."""
        outages = (
            each for each in incidents if each.is_shared and each.is_infrastructure and each.since <= run.changed_at
        )
        return max([run.changed_at, *(outage.ended_at or now for outage in outages)])

    recent = (run for run in state.repo.failed_pushes if now < waits_since(run) + MAX_AGE_SECONDS)
    return state.with_repo(failed_pushes=tuple(recent))


def lags(read: Run, heard: Run) -> bool:
    """Whether the run, as GitHub's API has it, has yet to reach the end that we heard of."""
    return (read.attempt, not read.result.unfinished) < (heard.attempt, True)
