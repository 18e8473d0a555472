"""One verdict on all of a commit's CI, for branch protection to require."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from bot.core.checks import expected, job_status, missing_runs, seen_runs
from bot.core.checks.job_status import FIRST_RUN_SECONDS, Exemption, JobStatus
from bot.core.commands.shared.selection import nearest
from bot.core.features import greeting
from bot.core.features.effects import Effects, SetStatus, SetSummary
from bot.core.model.facts import CiFacts, CommitStatus, Lookups, Pull, PullFacts, Verdict
from bot.core.model.jobs import Excuse, Result
from bot.core.model.state import Post, State
from bot.core.parsing import arguments
from bot.core.replies import held_jobs, quarantine_notes, status_table
from bot.core.text import shortened

CONTEXT = "runci/summary"
UNFINISHED = CommitStatus(CONTEXT, "pending", "Jobs have yet to finish")
PASSED = CommitStatus(CONTEXT, "success", "Every blocking job has passed")
MAX_NAME = 50  # so that the advice after a name fits in a description


def show(state: State, facts: PullFacts, lookups: Lookups) -> Effects:
    if not (facts.config.summary and facts.pull.open):
        return Effects()
    statuses = job_status.on_pull(state, facts, lookups)
    status = status_of(statuses, state, facts, lookups)
    if status.state == "pending" and awaits_first_run(state, facts, lookups.ci(state)):
        status = UNFINISHED  # the status would say this in a moment anyway, so this saves a write
    linked, green = _with_link(status, failures(statuses), state, facts.pull), status.state == "success"
    effect = SetSummary(Verdict(linked.status, facts.pull.base, _is_real(status, statuses)), linked.or_else)
    # Once every expected run has been seen, a workflow that is added or enabled later doesn't take the green back.
    dropped = state.head.dropped_workflows
    if green and dropped is None and all(missing.dropped for missing in missing_runs.find(state, facts.pull, lookups)):
        dropped = _dropped(statuses)
    return Effects((effect,), then=lambda state: state.with_head(green=green, dropped_workflows=dropped))


def _is_real(verdict: CommitStatus, statuses: Sequence[JobStatus]) -> bool:
    if verdict.state == "success":
        return not any(status.override or status.quarantine.passes for status in statuses)
    builds = [status.build for status in statuses if status.build and (status.fails or status.waits)]
    if verdict.state == "failure":
        return any(
            status.fails and status.build and status.build.result.broke and not _has_no_jobs(status)
            for status in statuses
        )
    return any(build.result.unfinished and not build.needs_review for build in builds)


def _has_no_jobs(status: JobStatus) -> bool:
    """Whether this is a run that failed by itself, as a held one does when its approval expires."""
    return status.job is not None and status.job.target.whole_run


def _dropped(statuses: Sequence[JobStatus]) -> tuple[str, ...]:
    return tuple(status.title for status in statuses if status.exemption is Exemption.DROPPED)


def _with_link(status: CommitStatus, or_else: tuple[CommitStatus, ...], state: State, pull: Pull) -> SetStatus:
    """Link a status that has no URL to the summary's comment or, until that is posted, to the list of checks."""
    if status.url or not pull.url:
        return SetStatus(status, or_else)
    comment = state.posts.get(greeting.KEY, Post()).id
    to_checks = replace(status, url=f"{pull.url}/checks")
    linked = replace(status, url=f"{pull.url}#issuecomment-{comment}") if comment else to_checks
    # While jobs simply run, a better link isn't worth a write.
    return SetStatus(linked, (to_checks,) if status == UNFINISHED else or_else)


def awaits_first_run(state: State, facts: PullFacts, ci: CiFacts) -> bool:
    return not ci.runs and facts.now < state.head.seen_at + FIRST_RUN_SECONDS


def failures(statuses: Sequence[JobStatus]) -> tuple[CommitStatus, ...]:
    """Return a failing commit status for each job to blame. Downstream failures count only if there is no other."""
    failing = [status for status in statuses if status.fails and status.build]
    root_failures = [status for status in failing if status.build and not status.build.follows]
    return tuple(map(_blame, root_failures or failing))


def failure(statuses: Sequence[JobStatus]) -> CommitStatus | None:
    return next(iter(failures(statuses)), None)


def _blame(status: JobStatus) -> CommitStatus:
    assert status.build
    name, build = shortened(status.title, MAX_NAME), status.build
    if status.job and status.job.deleted and status.job.problem:
        return CommitStatus(CONTEXT, "failure", f"{name}: {build.result}, in a deleted run. {seen_runs.ADVICE}")
    if status.job and status.job.excuse is Excuse.NOT_STARTED:
        why = "an Actions policy forbids it, or its file has a mistake"
        return CommitStatus(CONTEXT, "failure", f"{name} could not start: {why}", build.url)
    if build.result is not Result.SKIPPED:
        return CommitStatus(CONTEXT, "failure", f"{status.title}: {build.result}", build.url)
    why = (
        f", since {build.follows[0]} didn't pass" if build.follows else ". If that is fine, list it in summary.may_skip"
    )
    return CommitStatus(CONTEXT, "failure", f"{name}: skipped{why}", build.url)


def unfinished(statuses: Sequence[JobStatus]) -> CommitStatus | None:
    going = [status for status in statuses if status.waits and status.build]
    if (
        going
        and all(status.build and status.build.needs_review for status in going)
        and going[0].job
        and going[0].build
    ):
        what = going[0].job.target.traits.review[1].format(job=going[0].title)
        return CommitStatus(CONTEXT, "pending", f"A person must {what}", going[0].build.url)
    return UNFINISHED if going else None


def _unapproved(statuses: Sequence[JobStatus], state: State, handle: str) -> CommitStatus | None:
    """Return the pending status if a job awaits approval. With no URL, it links the comment that lists those jobs."""
    held = {ask.target.key for ask in held_jobs.held_requests(state)}
    jobs = (status.job for status in statuses if status.waits and status.job)
    if any(job.result is Result.UNAPPROVED or (job.target.key in held and not job.build) for job in jobs):
        return CommitStatus(
            CONTEXT, "pending", f"Awaiting a maintainer's approval, with the comment: @{handle} ok to test"
        )
    return None


def status_of(statuses: Sequence[JobStatus], state: State, facts: PullFacts, lookups: Lookups) -> CommitStatus:
    """Return the summary's commit status. Its description seldom changes, since every change costs a write."""
    current = [status for status in statuses if status.exemption is not Exemption.OLD_BASE]
    if verdict := failure(statuses) or _unapproved(current, state, facts.handle) or unfinished(current):
        return verdict
    if any(status.waits and status.exemption is Exemption.OLD_BASE for status in statuses):
        base = shortened(facts.pull.final_base, 30)
        advice = "Push a commit, or close and reopen: a re-run tests the old base"
        return CommitStatus(CONTEXT, "pending", f"CI has not run against the new base, {base}. {advice}")
    if job_status.runs_with_jobs_to_come(statuses, lookups.ci(state), facts.config, lookups.workflow):
        return UNFINISHED
    if missing := [status for status in statuses if status.waits]:
        why = _why_no_run(missing, facts, lookups) or _why_missing(missing, state, facts, lookups)
        return CommitStatus(CONTEXT, "pending", why)
    blocked = [
        status for status in statuses if status.job and status.job.excuse is Excuse.NOT_STARTED and not status.override
    ]
    results = (status for status in statuses if status not in blocked)
    if any(status.build or (status.override and status.exemption is Exemption.NO_RUN) for status in results):
        return with_quarantines(_with_overrides(statuses) or _passed(statuses, state, facts.pull, lookups), statuses)
    if blocked:
        return replace(_blame(blocked[0]), state="pending")
    # Where every required job is left out, there may be nothing to wait for.
    if any(status.required for status in statuses) and not any(
        expected.may_start(workflow, facts.pull, lookups) for workflow in lookups.workflows()
    ):
        return _with_overrides(statuses) or CommitStatus(CONTEXT, "success", "No workflow runs for these files")
    if not awaits_first_run(state, facts, lookups.ci(state)) and expected.for_other_bases(facts.pull, lookups):
        return CommitStatus(CONTEXT, "pending", f"No workflow runs for pull requests into {facts.pull.final_base}")
    return CommitStatus(CONTEXT, "pending", "No job has run yet")


def _passed(statuses: Sequence[JobStatus], state: State, pull: Pull, lookups: Lookups) -> CommitStatus:
    if dropped := _dropped(statuses):
        return replace(PASSED, description=f"{PASSED.description}. This pull request drops {', '.join(dropped)}")
    if elsewhere := expected.all_for_other_bases(lookups.ci(state), pull, lookups):
        names = shortened(", ".join(workflow.name for workflow in elsewhere), MAX_NAME)
        return replace(PASSED, description=f"Passed, without {names}: not run for pull requests into {pull.final_base}")
    return PASSED


def with_quarantines(green: CommitStatus, statuses: Sequence[JobStatus]) -> CommitStatus:
    return quarantine_notes.in_status(green, statuses, is_plain=green == PASSED)


def _why_no_run(missing: Sequence[JobStatus], facts: PullFacts, lookups: Lookups) -> str:
    """Return why a whole run is missing; empty if none is."""
    if unrun := [status.title for status in missing if status.exemption is Exemption.NO_RUN]:
        return f"No run yet of {shortened(', '.join(unrun), MAX_NAME)}: {missing_runs.cause(facts.pull, lookups)}"
    for job in (status.job for status in missing if status.job and status.job.deleted):
        return f"GitHub no longer lists the run of {shortened(job.title, MAX_NAME)}. {seen_runs.ADVICE}"
    return ""


def _with_overrides(statuses: Sequence[JobStatus]) -> CommitStatus | None:
    """Return the passing status if any job is overridden. The reason comes last, since GitHub cuts long text."""
    overrides = [status.override for status in statuses if status.override]
    people = ", ".join(dict.fromkeys(override.by for override in overrides))
    jobs = shortened(", ".join(status.title for status in statuses if status.override), MAX_NAME)
    reasons_given = "; ".join(dict.fromkeys(override.reason for override in overrides))
    return CommitStatus(CONTEXT, "success", f"Overridden by {people}: {jobs} ({reasons_given})") if overrides else None


def _why_missing(missing: Sequence[JobStatus], state: State, facts: PullFacts, lookups: Lookups) -> str:
    ci = lookups.ci(state)
    ended = any(job.build for job in ci.jobs) and not any(run.result.unfinished for run in ci.runs)
    for status in missing:
        name = shortened(status.title, MAX_NAME)
        if status.job and status.job.blocked:
            how = (
                f", with the comment: @{facts.handle} run ci [{name}]"
                if status.job.ref and name == status.title
                else ""
            )
            return f"A maintainer must unblock {name}{how}"
        if status.exemption is Exemption.LEFT_OUT:
            return f"{name} is left out by its workflow. If that is fine, list it in summary.may_skip"
        elsewhere = () if status.job else expected.for_other_bases(facts.pull, lookups)
        if any(expected.placeholder_jobs(status.title, workflow) for workflow in elsewhere):
            return f"{name} is required, but its workflow doesn't run for pull requests into {facts.pull.final_base}"
        if (
            ended
            and not status.job
            and not any(expected.placeholder_jobs(status.title, workflow) for workflow in lookups.workflows())
        ):
            checks = get_close_matches(status.title, [check.name for check in lookups.checks()], 1, 0.8)
            near = nearest(status.title, ci.jobs) or next(iter(checks), "")
            advice = f"did you mean {near}?" if near else "if it is another service's check, that has yet to report"
            return f"No such job: {name}; {advice}"
    titles = ", ".join(status.title for status in missing)
    job = next(iter(status_table.unasked(missing, state)), None) if len(missing) == 1 else None
    command = arguments.shortest_start(job.title, facts.config.args_of(job)) if job else ""
    advice = f". To start it, comment: @{facts.handle} {command}" if 0 < len(command) <= MAX_NAME else ""
    return f"No result yet for {titles}{advice}"
