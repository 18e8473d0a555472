"""`unquarantine`: a maintainer makes quarantined tests block again."""

from dataclasses import replace

from bot.core.commands import Command, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.commands.shared import named_tests
from bot.core.model.command_effects import SetQuarantines
from bot.core.model.outcome import Outcome
from bot.core.model.quarantined_test import key_of
from bot.core.replies import wording
from bot.core.text import code


def _decide(decision: Decision, command: Command) -> Decision:
    held = decision.lookups.quarantines()
    typed = named_tests.restored(command.words, {key: quarantine.test for key, quarantine in held.items()})
    names = {key_of(name): name for name in typed}
    ended = tuple(replace(held[key], ended_at=decision.request.written_at) for key in names if key in held)
    if ended:
        decision = decision.with_effect(SetQuarantines(ended)).conclude(
            Outcome.UNQUARANTINED,
            f"Out of quarantine: {wording.names(quarantine.test for quarantine in ended)}. "
            "`runci/summary` fails again wherever it passed only because of that.",
        )
    others = [quarantine.test for key, quarantine in held.items() if key not in names]
    listed = f"In quarantine: {wording.names(others)}." if others else f"No {'other ' * bool(ended)}test is."
    if not names:
        usage = wording.command(decision.facts.handle, "unquarantine [test]")
        return decision.refuse(f"I need a test that is in quarantine, as in {usage}. {listed}")
    if not (unknown := [name for key, name in names.items() if key not in held]):
        return decision
    near = named_tests.nearest(unknown[0], others)
    note = f"Not in quarantine: {wording.names(unknown)}. {f'Did you mean {code(near)}?' if near else listed}"
    return decision.conclude(Outcome.REFUSED, note) if ended else decision.refuse(note)


SPEC = CommandSpec(
    verb=Verb.UNQUARANTINE,
    forms=(
        Form(
            "unquarantine [tests]",
            "Make these tests block again (maintainers only)",
            ("unquarantine", "un quarantine"),
            is_usable=lambda config: config.summary is not None,
        ),
    ),
    takes="tests",
    who=Who.MAINTAINER,
    refusal="I changed nothing: only {who} may end a quarantine.",
    needs_open_pull=False,
    needs_config=False,
    decide=_decide,
)
