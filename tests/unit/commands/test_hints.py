"""Which command is suggested for a line that is none."""

import pytest

from bot.core.commands.shared import hints
from bot.core.commands.table import COMMANDS
from bot.core.parsing.comment import parse
from bot.core.parsing.phrases import phrases_of
from tests.cases import Conversation, facts, job
from tests.world import MAINTAINER

CONFIG = "phrases: {'@bot publish this please': 'run ci [unit]'}"


@pytest.mark.parametrize(
    ("line", "nearest"),
    [
        ("Please smoke test Linux platform.", "run ci [Linux-CPU]"),
        ("test Linux platform", "run ci [Linux-CPU]"),
        ("test unit looked odd yesterday", "run ci [unit]"),
        ("unit", "run ci [unit]"),
        ("can you cancel lint?", "cancel [lint]"),
        ("restart ci", "retry"),
        ("stauts", "status"),
        ("is this flaky?", "why"),
        ("pubilsh this please", "publish this please"),
        ("rebase", "update branch"),
        ("make coffee", "help"),
    ],
)
def test_an_unknown_command_starts_nothing_and_the_nearest_is_suggested(line, nearest):
    known = facts(*(job(name=name) for name in ("lint", "Linux-CPU", "unit")), config=CONFIG)
    parsed = parse(f"@bot {line}", "bot", phrases_of(known.facts.config))
    if parsed.commands:  # it has a verb, and only the jobs' names show that it is no command
        answer = Conversation(known).say(MAINTAINER, line)
        assert not answer.starts
        body = answer.body
    else:
        assert parsed.hint == "unknown_verb"
        body = hints.near_miss(parsed.hint, "bot", hints.nearest(parsed.near, COMMANDS, known.facts.config, known.jobs))
    assert f"`@bot {nearest}`" in body and "I did nothing" in body
