"""`ok to test`: a maintainer approves every job on one commit."""

from dataclasses import replace

from bot.core.commands import Command, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.commands.shared.naming import job_request, mirror_note, only_refusal
from bot.core.model.jobs import Result
from bot.core.model.outcome import Outcome
from bot.core.parsing.arguments import spelled
from bot.core.replies import wording
from bot.core.tasks import approval
from bot.core.tasks.head_commit import base_changed_after, known_before
from bot.core.tasks.task import Waiting, awaits_approval
from bot.core.text import code

UNSURE_OF_HEAD = "I approved nothing: I can't be sure that the head was there when you wrote, so I need the full SHA."


def _decide(decision: Decision, command: Command) -> Decision:
    sha, written_at = decision.facts.pull.head, decision.request.written_at
    head, line_to_paste = wording.short(sha), wording.approval_line(decision.facts.handle, sha)
    if not sha.startswith(command.sha):
        not_the_head = f"I approved nothing: {code(command.sha)} is not the head of this pull request, which is {head}."
        return decision.refuse(not_the_head).say(line_to_paste)
    # An author can craft a commit that has the same short prefix, so only a whole SHA proves which one was meant.
    if command.sha != sha and not known_before(decision.state, written_at):
        return decision.refuse(UNSURE_OF_HEAD).say(line_to_paste)
    if base_changed_after(decision.state, decision.facts.pull, written_at):
        new_base = f"I approved nothing: the base has changed to {code(decision.facts.pull.base)} since you wrote."
        return decision.refuse(new_base).say(line_to_paste)
    restricted = [job for job in (*decision.ci.jobs, *decision.ci.parts) if decision.facts.config.only(job)]
    approvable = [job for job in restricted if not only_refusal(job, decision)]
    barred = {job.title for job in restricted if job not in approvable}
    waiting = [task.ask for task in decision.state.tasks() if awaits_approval(task)]
    held = dict.fromkeys(f"{ask.title} {spelled(ask.target.args)}" for ask in waiting if ask.title not in barred)
    decision = replace(decision, state=approval.approve_commit(decision.state, written_at, approvable))
    if decision.state.head.on_push:  # `on_push` jobs that gave up waiting for approval must be requested again
        decision = replace(decision, state=replace(decision.state, watched=True))
    for job in decision.ci.jobs:
        if job.result is Result.UNAPPROVED and job.target.traits.discovered:  # on-demand jobs wait to be named
            decision = decision.add(Waiting(job_request(job, decision)))
    released = f" This releases {wording.names(held)}." if held else ""
    if still_held := dict.fromkeys(ask.title for ask in waiting if ask.title in barred):
        released += f" Still held, as only the people in their `only` can approve them: {wording.names(still_held)}."
    failed_runs = (job.title for job in decision.ci.jobs if job.target.whole_run and job.has_failed)
    if unasked := [title for title in failed_runs if all(ask.title != title for ask in waiting)]:
        retry = wording.command(decision.facts.handle, "retry")
        released += f" Ended already, and so left for {retry}: {wording.names(unasked)}."
    approved = f"Approved {head} until the next push.{released}"
    return decision.conclude(Outcome.APPROVED, approved).say(*mirror_note(decision))


SPEC = CommandSpec(
    verb=Verb.APPROVE,
    forms=(
        Form("ok to test [sha]", "Approve CI for this one commit (maintainers only)", ("ok to test", "okay to test")),
    ),
    takes="sha",
    who=Who.MAINTAINER,
    refusal="I approved nothing: only {who} may approve a commit.",
    needs_open_pull=True,
    needs_config=True,
    decide=_decide,
)
