"""The driver for workflows that are started by `workflow_dispatch`. GitHub ties their runs to no pull request."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bot.core.checks import dispatch_inputs
from bot.core.checks.workflows import Workflow
from bot.core.model.facts import Pull, PullFacts
from bot.core.model.jobs import Build, Job, Run, Target
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.core.text import code
from bot.services.ci import parameters
from bot.services.ci.actions.common import NO_RUN_YET, builds, cancel, log, parts, reports, runs_since, skipped_steps
from bot.services.ci.actions.doctor import check_dispatch as check_job
from bot.services.ci.driver import Context, marked
from bot.services.errors import NotNow, Refused, Unavailable, Unsettled
from bot.services.github.actions import run_calls, workflow_files
from bot.services.github.actions.run_jobs import with_canceller
from bot.store.records import dispatch_log
from bot.store.records.dispatch_log import Dispatch

__all__ = [
    "builds",
    "cancel",
    "check_job",
    "follow",
    "jobs",
    "log",
    "parts",
    "prepare",
    "reports",
    "skipped_steps",
    "start",
]

EARLY_SECONDS, LATE_SECONDS = 10, 120  # how long before or after its dispatch a run can seem to be created
SETTLE_SECONDS = 60


def jobs(context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
    return list(declared)  # their builds are kept in the pull request's state


def prepare(context: Context, start: Start) -> Intent:
    target, pull = start.job.target, context.pull()
    ref = target.branch or (pull.base if target.on_base else pull.default_branch)
    workflow = _workflow_on(context, ref, target.file)
    # Without an argument that someone typed, the workflow would run something other than what was asked for.
    if unknown := dispatch_inputs.undeclared([name for name, _ in target.args], workflow):
        raise Refused(f"{code(target.file)} on {code(ref)} declares no input {code(unknown[0])}; declare it there")
    if not target.branch:
        _refuse_unless_told_what_to_test(target, workflow, pull)
    intent = marked(context, start.intent(context.now()))
    inputs = dispatch_inputs.accepted(target.values | {dispatch_inputs.MARKER: intent.id}, workflow)
    inputs |= parameters.filled(context, start, dispatch_inputs.templates(target, workflow))
    left_out = tuple(dispatch_inputs.undeclared(list(target.values), workflow))
    return replace(intent, details={"ref": ref, "inputs": inputs}, left_out=left_out)


def _workflow_on(context: Context, ref: str, file: str) -> Workflow:
    """Return the file as the branch has it. A release branch's copy may declare other inputs."""
    if file not in workflow_files.blobs(context.api, ref):
        if ref == context.pull().default_branch:
            raise run_calls.no_workflow(file)
        raise Refused(f"the branch {code(ref)} has no workflow {code(file)}")
    workflow = workflow_files.at(context.api, ref, file)
    if workflow is None:
        raise Refused(f"I can't read {code(file)} on {code(ref)} as a workflow; mend that file")
    if dispatch_inputs.EVENT not in workflow.on:
        raise Refused(f"{code(file)} on {code(ref)} doesn't listen for `workflow_dispatch`; add that trigger")
    return workflow


def _refuse_unless_told_what_to_test(target: Target, workflow: Workflow, pull: Pull) -> None:
    sent, fix = dispatch_inputs.placeholders_sent(target, workflow), "set one of its `inputs` to `{sha}` in runci.yml"
    if not sent & {"pr", "sha"}:
        raise Refused(f"{code(target.file)} would be told neither the commit nor the pull request; {fix}")
    if pull.from_fork and "sha" not in sent:
        raise Refused(f"I can't pin this fork's run to the approved commit, so it could take a later push; {fix}")


def start(context: Context, intent: Intent) -> Build:
    _log_dispatch(context, intent, 0)
    try:
        answer = _dispatch(context, intent)
    except (Refused, NotNow) as refusal:
        dispatch_log.forget(context.redis, context.api.repo.id, intent.target.file, intent.id)
        if refusal.status == 404:
            raise run_calls.no_workflow(intent.target.file) from None
        raise
    if run_id := answer.get("workflow_run_id") or 0:
        _log_dispatch(context, intent, run_id)
    return replace(NO_RUN_YET, run_id=run_id, url=answer.get("html_url", ""))


def _dispatch(context: Context, intent: Intent) -> dict[str, Any]:
    path = run_calls.workflow_path(intent.target.file, "dispatches")
    body = {"ref": intent.details["ref"], "inputs": intent.details["inputs"]}
    try:
        return context.api.write("POST", path, {**body, "return_run_details": True}).json
    except Refused as refusal:
        if "return_run_details" not in str(refusal):  # an older Enterprise Server may not know it
            raise
        return context.api.write("POST", path, body).json


def _log_dispatch(context: Context, intent: Intent, run_id: int) -> None:
    api = context.api
    dispatch_log.note(api.redis, api.repo.id, intent.target.file, intent.id, Dispatch(intent.sent_at, run_id))


def follow(context: Context, intent: Intent, build: Build | None) -> Build | None:
    if build and build.run_id:
        found = with_canceller(context.api, run_calls.read_run(context.api, build.run_id)).as_build()
        rerun_by_hand = build.ref not in ("", found.ref)
        return replace(found, attempt=build.attempt + rerun_by_hand)
    # List the runs with no filter, since GitHub's filtered lists lag.
    recent = [run for run in runs_since(context, intent) if run.event == dispatch_inputs.EVENT]
    run = next((run for run in recent if intent.id in run.title), None) or _find_unnamed_run(
        context, intent, recent, build
    )
    if run is None:
        return build
    _log_dispatch(context, intent, run.id)
    return replace(with_canceller(context.api, run).as_build(), attempt=intent.attempt)


def _find_unnamed_run(context: Context, intent: Intent, recent: Sequence[Run], build: Build | None) -> Run | None:
    """Return the intent's run among those with no `runci_id` in their title; None if it can't be found.

    All pull requests dispatch on one branch, so a run is ours only if no other dispatch could have caused it.
    """
    api, file = context.api, intent.target.file
    logged = dispatch_log.read(api.redis, api.repo.id, file)
    others = [dispatch for name, dispatch in logged.items() if name != intent.id]
    claimed, login = {other.run_id for other in others}, api.client.login()
    unclaimed = (run for run in recent if run.id not in claimed and not any(name in run.title for name in logged))
    candidates = [run for run in unclaimed if run.actor == login and _may_follow(run, intent.sent_at)]
    workflow = workflow_files.of_run(api, candidates[0]) if candidates else None
    if workflow and dispatch_inputs.MARKER in workflow.run_name:
        return None  # our run would have its id in its title
    if len(candidates) == 1 and not any(
        _may_follow(candidates[0], other.sent_at) for other in others if not other.run_id
    ):
        return candidates[0]
    if build or not candidates:
        return None
    if context.now() < intent.sent_at + SETTLE_SECONDS:  # other dispatches may yet claim their runs
        raise Unavailable("I can't tell its run from others yet")
    advice = f"look on the Actions tab before you ask again, and put `runci_id` in the `run-name` of {code(file)}"
    raise Unsettled(f"my call got no answer, and I can't tell its run from others; {advice}")


def _may_follow(run: Run, sent_at: float) -> bool:
    return sent_at - EARLY_SECONDS <= run.created_at <= sent_at + LATE_SECONDS
