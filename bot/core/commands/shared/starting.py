"""What `run ci` and `retry` share: from names and arguments to tasks that wait to start."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.checks import fast_fail
from bot.core.commands import Command, Keyword
from bot.core.commands.decision import Decision
from bot.core.commands.shared import blocks, legs, pipeline_steps, rerun_series
from bot.core.commands.shared.job_arguments import JobStart, with_arguments
from bot.core.commands.shared.naming import (
    choose,
    failed_external_checks,
    job_request,
    mention_unreadable,
    old_base_notes,
    only_refusal,
    skip_notes,
    unrun_notes,
)
from bot.core.commands.shared.selection import Pick, Selection
from bot.core.model.jobs import Build, Job, Result
from bot.core.model.outcome import Outcome
from bot.core.parsing.arguments import starts_with_argument
from bot.core.replies import reasons, wording
from bot.core.tasks import approval, budget, cooldown, daily_limit
from bot.core.tasks.head_commit import arrived_after, may_have_arrived_after
from bot.core.tasks.task import UNSEEN, Done, JobRequest, Reason, Waiting, Why
from bot.core.text import code, duration, first_few, link

MAX_OPEN_REQUESTS = 50
FAILURES_SHOWN = 20
_ASK_AGAIN = "I started nothing: I can't be sure that {head} was the head when you wrote. Ask again if you mean it."


def start(decision: Decision, command: Command, only_failed: bool) -> Decision:
    if obstacle := _obstacle(decision):
        return obstacle
    decision, selection = choose(decision, command, default=Keyword.FAILED, by_paths=not only_failed)
    if wanted := legs.failed_with_arguments(selection, command, decision) if only_failed else []:
        command = replace(command, text="", rest=None)  # the run already has them
    else:
        wanted = _wanted(selection, decision, only_failed, starts_with_argument(command.text))
    unnamed = [job for job in wanted if _is_manual(job, decision) and not _is_named(job, selection, wanted)]
    decision, jobs = blocks.permitted(decision, [job for job in wanted if job not in unnamed], selection, only_failed)
    decision, jobs = pipeline_steps.startable(decision, jobs, starts_with_argument(command.text))
    decision, starts = with_arguments(decision, command, jobs, selection, only_failed)
    if too_many := rerun_series.too_many([job_start.job for job_start in starts], decision):
        return decision.refuse(too_many)
    decision = _add_tasks(decision, starts)
    waiting = {task.ask.target.key for task in decision.request.tasks if isinstance(task, Waiting)}
    decision = decision.say(
        *rerun_series.notes([job_start.job for job_start in starts if job_start.job.target.key in waiting], decision)
    )
    if waiting and Keyword.ALL in selection.keywords:
        decision = decision.say(*_dependent_jobs_note(decision))
    if unnamed:
        names = wording.names(dict.fromkeys(job.part_of or job.title for job in unnamed))
        decision = decision.conclude(Outcome.NOTHING_DONE, f"Left out, as they start only when named: {names}.")
    if selection.untouched:
        left_out = wording.titles(selection.untouched)
        decision = decision.conclude(
            Outcome.NOTHING_DONE,
            f"Left out, as this pull request touches none of their paths: {left_out}. Name a job to run it anyway.",
        )
    elif not wanted and (selection.jobs or not selection.misses):
        skipped = [] if selection.jobs else skip_notes(decision)
        nothing = _nothing_to_run(decision, selection, bool(skipped))
        decision = decision.conclude(Outcome.NOTHING_DONE, nothing).say(*skipped)
        decision = decision if selection.jobs else decision.say(*unrun_notes(decision))
    asked = decision.ci.jobs if selection.asks_what_failed else selection.jobs if only_failed else ()
    return mention_unreadable(decision, (job for job in asked if job not in wanted)).say(*old_base_notes(decision))


def _wanted(selection: Selection, decision: Decision, only_failed: bool, has_arguments: bool) -> list[Job]:
    """Return the jobs to start. A job that is asked for only because it failed stands for its failed steps or legs."""
    whole = [] if only_failed else [job for job in selection.jobs if selection.picks_of(job) != {Pick.FAILED}]
    keys, wanted = {job.target.key for job in whole}, []
    for job in pipeline_steps.with_failed_steps(selection.jobs, decision.ci, but=whole):
        wanted += [job] if job.target.key in keys else legs.what_failed(job, selection, decision, has_arguments)
    return legs.without_covered([*wanted, *fast_fail.coming_back_with(wanted, decision.ci)])


def _dependent_jobs_note(decision: Decision) -> list[str]:
    """Return a note on the dependent jobs that get no row, so that "all passed" isn't taken for the whole of CI."""
    ci, status = decision.ci, wording.command(decision.facts.handle, "status")
    skipped = [job.title for job in ci.jobs if job.result is Result.SKIPPED and job.builds[-1].follows]
    going = (run for run in ci.runs if run.result.unfinished and ci.in_run(run.id))
    files = ((run, decision.lookups.workflow(run)) for run in going)
    unlisted = [run.workflow for run, file in files if file and any(definition.needs for definition in file.jobs)]
    if not (skipped or unlisted):
        return []
    return [
        f"Jobs that need these run after them, and have no row here: see {wording.few(skipped + unlisted)} in {status}."
    ]


def _obstacle(decision: Decision) -> Decision | None:
    written_at, head = decision.request.written_at, wording.short(decision.facts.pull.head)
    if arrived_after(decision.state, written_at):
        return decision.refuse(f"I started nothing: the head has moved to {head}. Ask again if you mean that commit.")
    if may_have_arrived_after(decision.state, decision.ci, written_at) and not _is_maintainers_code(decision):
        line_to_paste = wording.approval_line(decision.facts.handle, decision.facts.pull.head)
        unsure = f"I started nothing: I can't be sure that {head} was the head when you wrote, so I need the full SHA."
        return decision.refuse(unsure if decision.asker.approves else _ASK_AGAIN.format(head=head)).say(line_to_paste)
    limit = MAX_OPEN_REQUESTS * (2 if decision.asker.maintainer else 1)  # so that others can't shut a maintainer out
    if sum(not request.finished for request in decision.state.requests) >= limit:
        return decision.refuse(
            f"I started nothing: {limit} commands are still open on this pull request. Wait for them, or cancel them."
        )
    seconds = cooldown.left(decision.state, decision.asker, decision.facts.config, written_at)
    if seconds and not any(isinstance(task, Waiting) for task in decision.request.tasks):  # a comment counts once
        between = duration(decision.facts.config.allow.cooldown)
        return decision.refuse(
            f"I started nothing: the cooldown between your starts is {between}. Ask again in {duration(seconds)}."
        )
    return None


def _is_named(job: Job, selection: Selection, wanted: Sequence[Job]) -> bool:
    """Whether the command names the job or what it is in. A job that failed fast comes with one that is named."""
    along = [other for other in wanted if job.build and job.build.failed_fast and other.run == job.run]
    keys = (job.target.key, job.target.pipeline, job.part_of, *(other.target.key for other in along))
    return any(Pick.NAME in selection.picks.get(key, ()) for key in keys)


def _is_manual(job: Job, decision: Decision) -> bool:
    spec = decision.facts.config.spec_of(job)
    return spec is not None and spec.manual


def _is_maintainers_code(decision: Decision) -> bool:
    asker = decision.asker
    return asker.maintainer and (asker.author or decision.lookups.is_maintainer(decision.facts.pull.author))


def _add_tasks(decision: Decision, starts: Sequence[JobStart]) -> Decision:
    allowed: list[Job] = []
    whole_runs = rerun_series.overtaken_runs([job_start.job for job_start in starts], decision)
    for job_start in starts:
        decision, accepted = _add_task(decision, job_start, job_start.job.target.run_id in whole_runs)
        allowed += [job_start.job] if accepted else []
    asker, written_at = decision.asker, decision.request.written_at
    state = approval.approve_named(decision.state, allowed, asker, decision.facts.pull, written_at)
    joins_only = all(job.result and job.result.unfinished for job in allowed) and not any(
        job_start.repeat for job_start in starts
    )
    if any(not job.problem for job in allowed) and not joins_only:
        state = cooldown.begin(state, asker, decision.facts.config, written_at)
    return replace(decision, state=state)


def _add_task(decision: Decision, job_start: JobStart, with_whole_run: bool) -> tuple[Decision, bool]:
    """Add the job's task, refused if the asker may not start it. Return the decision, and whether it may start."""
    job, asker, only = job_start.job, decision.asker, decision.facts.config.only(job_start.job)
    is_daily = not asker.approves and daily_limit.covers(job, decision.facts.config)
    ask = replace(job_request(job, decision), unblocks=job.ref if job.blocked else "", is_daily=is_daily)
    if refusal := only_refusal(job, decision) or approval.refusal(asker, job, decision.facts.pull):
        return decision.add(Done(ask, refusal)), False
    cancels = decision.state.head.cancels
    if max(cancels.get(job.target.key, 0), cancels.get(job.part_of, 0)) > decision.request.written_at:
        return decision.add(Done(ask, Reason(Why.OVERTAKEN))), False
    ask = replace(
        ask, only=only.names if only else (), repeat=job_start.repeat, vouches=asker.approves and job_start.is_named
    )
    ask = replace(ask, with_whole_run=True, seen=UNSEEN) if with_whole_run else ask
    joins_build = job.result and job.result.unfinished and not with_whole_run
    if not joins_build and (refusal := _over_daily_limit(ask, decision)):
        return decision.add(Done(ask, refusal)), False
    # Each other set of arguments is a build of its own, which the job's one budget must cover.
    tasks = (task for task in (*decision.state.tasks(), *decision.request.tasks) if isinstance(task, Waiting))
    others = {task.ask.target.args: task.ask.budget for task in tasks if task.ask.target.key == job.target.key}
    others.pop(job.target.args, None)
    if asker.approves or (job_start.is_first and not others and not job_start.repeat):
        return decision.add(Waiting(ask)), True
    limit = decision.facts.config.retries.per_commit
    if joins_build or not budget.is_spent(decision.state, job, limit, others.values()):
        return decision.add(Waiting(replace(ask, budget="person"))), True
    failures = [build for build in job.builds if build.result.broke]
    last = next(reversed(failures), None)
    decision = decision.add(Done(replace(ask, purpose="explain", repeat=0), Reason(Why.OVER_BUDGET, count=limit), last))
    return (decision.say(_earlier_failures(job, failures)) if failures else decision), False


def _over_daily_limit(ask: JobRequest, decision: Decision) -> Reason | None:
    """Return the refusal if the asker has no start left. This only saves a wait: a start is counted when it is made."""
    limit = decision.facts.config.allow.starts_per_day
    if limit is None or not ask.is_daily:
        return None
    starts = decision.lookups.recent_starts(ask.by)
    return daily_limit.refusal(limit, starts, decision.facts.now) if len(starts) >= limit else None


def _earlier_failures(job: Job, failures: Sequence[Build]) -> str:
    links = [link(f"attempt {build.own_attempt or build.attempt}", build.url) for build in failures[-FAILURES_SHOWN:]]
    listed = first_few(links, FAILURES_SHOWN, unlisted=len(failures) - len(links))
    return f"{code(job.title)} has failed on this commit in {listed}."


def _nothing_to_run(decision: Decision, selection: Selection, has_skips: bool) -> str:
    head, jobs = wording.short(decision.facts.pull.head), selection.jobs or decision.ci.jobs
    others = "" if selection.jobs else failed_external_checks(decision)
    if not jobs and not others:
        return f"There are no jobs on {head} yet, so I started nothing."
    running = [job for job in jobs if job.result and job.result.unfinished]
    waiting = [job for job in jobs if job.result is Result.UNAPPROVED]
    other_variants = [
        code(reasons.with_arguments(run)) for job in jobs for run in job.other_variants() if run.has_failed
    ]
    foreign = f"I started nothing: what failed on {head} belongs to another service, and I can't start it: {others}."
    unbuilt = [job for job in jobs if job.target.key in (decision.state.head.on_push or ()) and not job.builds]
    readable = " that I can read" if any(job.unreadable for job in jobs) else ""
    among = f" among {wording.titles(jobs)}" if selection.jobs else ""
    optional = [job for job in jobs if job.has_failed] if Keyword.BLOCKING in selection.keywords else []
    nothing = f"Nothing{readable}{' that blocks' * bool(optional)} has failed on {head}{among}, so I started nothing."
    skipped = f"I started nothing: what keeps {head} from passing is a skipped job, and no failure."
    has_no_advice = not (others or has_skips or running or waiting or unbuilt or other_variants or readable)
    return (
        (foreign if others else skipped if has_skips else nothing)
        + (
            f" To run a job anyway, name it: {wording.command(decision.facts.handle, 'run ci [job]')}."
            if has_no_advice
            else ""
        )
        + (f" Left out, as they block nothing: {wording.titles(optional)}." if optional else "")
        + (f" Still running: {wording.titles(running)}." if running else "")
        + (f" Awaiting a maintainer's approval: {wording.titles(waiting)}." if waiting else "")
        + (f" Not built yet, and started by name: {wording.titles(unbuilt)}." if unbuilt else "")
        + (
            f" A run with other arguments has failed; ask for it by those: {first_few(other_variants, 5)}."
            if other_variants
            else ""
        )
    )
