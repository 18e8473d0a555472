"""`update branch`: have GitHub merge the base into the head that the asker saw."""

from dataclasses import replace

from bot.core.commands import Command, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.model.command_effects import UpdateBranch
from bot.core.model.outcome import Outcome
from bot.core.replies import merge_notes, wording
from bot.core.replies.merge_notes import not_updated
from bot.core.tasks import cooldown
from bot.core.tasks.head_commit import arrived_after, known_before, may_have_arrived_after
from bot.core.text import code, duration, plain


def _decide(decision: Decision, command: Command) -> Decision:
    state, pull, asker, config = decision.state, decision.facts.pull, decision.asker, decision.facts.config
    written_at = decision.request.written_at
    if any(isinstance(effect, UpdateBranch) for effect in decision.request.effects):
        return decision
    # GitHub has been seen to make an empty merge, which would run all of CI again.
    if decision.lookups.is_up_to_date():
        return decision.conclude(Outcome.NOTHING_DONE, merge_notes.up_to_date(pull))
    if obstacle := _other_code(decision, command):
        return decision.refuse(obstacle)
    if earlier := next((request for request, _ in state.updates()), None):
        return decision.conclude(
            Outcome.NOTHING_DONE,
            f"{plain(earlier.asker)} has asked for this already, and my reply there will have the result.",
        )
    if pull.conflicts or (pull.from_fork and not pull.allows_edits):
        why, commands = merge_notes.by_hand(merge_notes.CONFLICT if pull.conflicts else merge_notes.NO_EDITS, pull)
        return decision.refuse(why, Outcome.NOT_UPDATED).say(commands)
    if seconds := cooldown.left(state, asker, config, written_at):
        wait = not_updated(f"the cooldown between your starts is {duration(config.allow.cooldown)}")
        return decision.refuse(f"{wait} Ask again in {duration(seconds)}.")
    decision = replace(decision, state=cooldown.begin(state, asker, config, written_at))
    return decision.with_effect(UpdateBranch(pull.head, pull.base, asker.approves))


def _other_code(decision: Decision, command: Command) -> str:
    """Return the refusal if the asker may have seen another head or base; empty if they can't have."""
    state, pull, written_at = decision.state, decision.facts.pull, decision.request.written_at
    if not pull.head.startswith(command.sha):
        return not_updated(f"{code(command.sha)} is not its head, which is {wording.short(pull.head)}")
    if state.base.changed_at >= written_at:
        return merge_notes.new_base(pull.base)
    if arrived_after(state, written_at):
        return merge_notes.head_moved(pull.head)
    if command.sha == pull.head or known_before(state, written_at) or _predates_comment(decision):
        return ""
    unsure = not_updated(f"I can't be sure that {wording.short(pull.head)} was the head when you wrote")
    return f"{unsure} Ask again if you mean it."


def _predates_comment(decision: Decision) -> bool:
    """Whether a head that we learned of only after the comment was there before it, as on an old pull request."""
    state, written_at = decision.state, decision.request.written_at
    if state.head.unannounced or may_have_arrived_after(state, decision.ci, written_at):
        return False
    if state.pushed_at:
        return state.pushed_at < written_at
    return bool(decision.ci.runs) or decision.facts.pull.updated_at <= written_at


SPEC = CommandSpec(
    verb=Verb.UPDATE,
    forms=(
        Form(
            "update branch [sha]",
            "Merge the base into the branch (maintainers, and the author of a fork's pull request)",
            ("update branch", "update the branch", "update this branch", "update my branch"),
        ),
    ),
    takes="sha",
    who=Who.FORK_AUTHOR,
    refusal=not_updated("only {who} may ask for that"),
    needs_open_pull=True,
    needs_config=True,
    decide=_decide,
)
