"""`cancel`: stop what runs, and drop what waits."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.commands import Command, Keyword, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.commands.shared.naming import choose, job_request, only_refusal
from bot.core.model.jobs import Job, Result
from bot.core.model.outcome import Outcome
from bot.core.replies import wording
from bot.core.tasks import approval, lifecycle, stops
from bot.core.tasks.plan import stop_group
from bot.core.tasks.task import Done, Following, InFlight, JobRequest, Reason, Sending, Stop, Task, Why


def _decide(decision: Decision, command: Command) -> Decision:
    decision, selection = choose(decision, command, default=Keyword.ALL)
    asker, everything = decision.asker, Keyword.ALL in selection.keywords
    chosen = decision.ci.jobs if everything else _with_awaited_steps(selection.jobs, decision)
    legs = (leg for job in chosen for leg in decision.ci.parts if leg.part_of == job.target.key and leg not in chosen)
    chosen = [*chosen, *(leg for leg in legs if _all_open_tasks(leg, decision))]
    named = [variant for job in chosen for variant in _variants(job, decision)]
    allowed = [job for job in named if not _refusal(job, decision)]
    # An earlier `run ci` may yet arrive, if its webhook was late or lost. It must then start nothing.
    cancels = decision.state.head.cancels | {job.target.key: decision.request.written_at for job in allowed}
    decision = replace(decision, state=decision.state.with_head(cancels=cancels))
    running = [job for job in allowed if _is_running(job, decision)]
    keys, work = {job.target.key for job in running}, {stop_group(job.target) for job in running}
    also_stopped = [
        job
        for job in decision.ci.jobs
        if job.target.key not in keys and stop_group(job.target) in work and _is_running(job, decision)
    ]
    stopped, forced = [], [job for job in (*running, *also_stopped) if _was_cancelled_before(job, decision)]
    for job in (*named, *also_stopped):
        ask = replace(job_request(job, decision), purpose="cancel")
        if not _is_running(job, decision) and not _open_tasks(job, decision):
            reason = Reason(Why.NOT_CANCELLED, job.problem) if job.unreadable else Reason(Why.NOT_RUNNING)
            decision = decision if everything and not job.unreadable else decision.add(Done(ask, reason))
        elif refusal := _refusal(job, decision):
            decision = decision.add(Done(ask, refusal))
        else:
            decision = _stop(decision, job, ask)
            stopped.append(job)
    if also_stopped:
        traits, others = also_stopped[0].target.traits, wording.titles(also_stopped)
        unit = "stage" if traits.by_stage else "run" if traits.shares_run else "build"
        decision = decision.say(f"{traits.name} can only cancel a whole {unit}, so this also stops {others}.")
    if forced:
        decision = decision.say(
            f"This is the second cancel of {wording.titles(forced)}, so I force it. Its clean-up steps may not run."
        )
    # The approval that an `update branch` carries over is about to release the runs that GitHub holds.
    may_be_released = asker.maintainer and decision.state.head.inherited
    held = [job for job in allowed if may_be_released and job.result is Result.UNAPPROVED and job not in stopped]
    if held:
        decision = decision.conclude(Outcome.CANCELLED, f"Held until a maintainer approves: {wording.titles(held)}.")
        stopped += held
    elif not decision.request.tasks and not selection.misses:
        decision = decision.conclude(Outcome.NOTHING_DONE, "Nothing is queued, held or running on this pull request.")
    if selection.misses:
        decision = decision.conclude(Outcome.NOT_CANCELLED, "")  # their rows say why
    return replace(decision, state=approval.withdraw(decision.state, stopped)) if asker.maintainer else decision


def _with_awaited_steps(jobs: Sequence[Job], decision: Decision) -> list[Job]:
    steps = (step for job in jobs for step in decision.ci.steps(job.target.key) if step not in jobs)
    return [*jobs, *(step for step in steps if _is_running(step, decision) or _all_open_tasks(step, decision))]


def _variants(job: Job, decision: Decision) -> list[Job]:
    """Return the job once for each set of arguments with which it is running or waiting."""
    going = [build.args for build in (*job.builds, *job.side_builds) if build.result.unfinished]
    going += [task.ask.target.args for task in _all_open_tasks(job, decision)]
    return [job.with_args(args) for args in dict.fromkeys(going)] or [job]


def _refusal(job: Job, decision: Decision) -> Reason | None:
    """Return why the asker may not stop the job, or None. Any maintainer may, even one who is not in its `only`."""
    asker = decision.asker
    return None if asker.approves else only_refusal(job, decision) or approval.refusal(asker, job, decision.facts.pull)


def _open_tasks(job: Job, decision: Decision) -> list[Task]:
    return [task for task in _all_open_tasks(job, decision) if task.ask.target.args == job.target.args]


def _all_open_tasks(job: Job, decision: Decision) -> list[Task]:
    name, wanted = job.target.name, (decision.facts.pull.head, job.target.key)
    alike = (task for task in (*decision.state.tasks(), *decision.request.tasks) if task.ask.target.name == name)
    return [task for task in alike if not isinstance(task, Done) and (task.ask.sha, task.ask.target.key) == wanted]


def _is_running(job: Job, decision: Decision) -> bool:
    """Whether CI shows the job running, or a call of ours may have started it and CI doesn't list it yet."""
    listed = job.result is not None and job.result.unfinished
    return listed or any(isinstance(task, Sending) for task in _open_tasks(job, decision))


def _was_cancelled_before(job: Job, decision: Decision) -> bool:
    build = job.build
    if not (build and build.number and job.target.traits.can_force):
        return False
    return build.result.unfinished and stops.is_ours(job, build, decision.state)


def _stop(decision: Decision, job: Job, ask: JobRequest) -> Decision:
    """Stop or drop the job's open tasks, and add a task that reports the cancel's progress in its own reply."""
    tasks, dropped = _open_tasks(job, decision), Reason(Why.CANCELLED_BY, decision.asker.login)
    cancel_task: Task = Done(ask, dropped)
    if in_flight := next((task for task in tasks if isinstance(task, InFlight)), None):
        cancel_ask = replace(in_flight.ask, purpose="cancel", repeat=0, passed=(), retry=None)
        cancel_task = replace(in_flight, ask=cancel_ask, stop=replace(in_flight.stop or Stop(), reason=None))
        cancel_task = replace(cancel_task, ours=False) if isinstance(cancel_task, Following) else cancel_task
    elif job.build and job.build.result.unfinished:
        cancel_task = lifecycle.stopping(lifecycle.join(ask, job.build))
    if isinstance(cancel_task, InFlight) and _was_cancelled_before(job, decision):
        cancel_task = replace(cancel_task, stop=Stop(force=True))
    changed = {
        task.ask.id: lifecycle.stopping(task) if isinstance(task, InFlight) else Done(task.ask, dropped)
        for task in tasks
    }
    request = replace(decision.request, tasks=tuple(changed.get(task.ask.id, task) for task in decision.request.tasks))
    return replace(decision, state=decision.state.with_tasks(*changed.values()), request=request).add(cancel_task)


SPEC = CommandSpec(
    verb=Verb.CANCEL,
    forms=(
        Form(
            "cancel [jobs]", "Stop these jobs or, with no list, everything that is queued, held or running", ("cancel",)
        ),
    ),
    takes="names",
    who=Who.AUTHOR,
    refusal=wording.MAY_NOT_RUN,
    needs_open_pull=True,
    needs_config=False,
    decide=_decide,
)
