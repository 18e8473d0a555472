"""What `quarantine` and `unquarantine` make of the ways in which people write them."""

from dataclasses import replace

import pytest

from bot.core.commands.quarantine import MAX_ISSUES
from bot.core.model.facts import FailedTest
from bot.core.model.quarantined_test import Quarantine, key_of
from bot.core.parsing.comment import parse
from bot.core.text import code
from tests.cases import OPENED_AT, PAGE, Conversation, facts, job
from tests.world import MAINTAINER

DRAIN = "tests/test_pool.py::test_drain"
PARAMETERS, SENTENCE, PIPE = "tests/test_io.py::test_read[a, b]", "Pool drains, then closes; twice", "A.b(x|y)"
LONG, BRACKET = f"a.py::test_long[{'one, two-' * 25}]", "a.py::test_lexer[[]"
TWINS = [f"Cart {'adds up ' * 25}{end}" for end in ("again", "at last")]
NAMES = (DRAIN, PARAMETERS, SENTENCE, PIPE, LONG, BRACKET, *TWINS)
TESTS = tuple(FailedTest(name, ("CI / unit",), True) for name in NAMES)


def answer(text, config="summary: true", **known):
    return Conversation(replace(facts(job(), config=config), tests=TESTS, **known)).say(MAINTAINER, text)


def changed(answer):
    return {(each.key, each.issue) for effect in answer.request.effects for each in effect.quarantines}


OBEYED = {
    f"quarantine [{DRAIN}] #3": [DRAIN],
    f"Quarantine [`{DRAIN}`] in #3, thanks": [DRAIN],
    f"please quarantine {DRAIN} #3": [DRAIN],
    f"quarantine `{DRAIN}` see acme/widget#3": [DRAIN],
    f"quarantine [{DRAIN}] {PAGE}/issues/3": [DRAIN],
    f"quarantine [{DRAIN}] ([#3]({PAGE}/issues/3))": [DRAIN],
    f"quarantine [{DRAIN}]\r\n#3": [DRAIN],
    "quarantine [tests.test_pool.test_drain] #3": [DRAIN],
    f"quarantine [{DRAIN}, {PARAMETERS}, {DRAIN}] #3": [DRAIN, PARAMETERS],
    f"quarantine [{SENTENCE}, {DRAIN}] #3": [SENTENCE, DRAIN],
    f"quarantine [{PIPE}] #3": [PIPE],
    f"quarantine [{code(LONG)}] #3": [LONG],
    f"quarantine [{BRACKET}] #3": [BRACKET],
    "quarantine [tests/test_new.py::test_fill] #3": ["tests/test_new.py::test_fill"],
}


@pytest.mark.parametrize("text", OBEYED)
def test_the_tests_that_a_command_means(text):
    assert changed(said := answer(text)) == {(key_of(name), 3) for name in OBEYED[text]}
    assert ("I haven't seen" in said.body) == ("test_new" in text)
    assert said.request.command.startswith("quarantine [")


REFUSED = {
    "quarantine": "I need a test and an open issue",
    "quarantine #3": "I need a test and an open issue",
    "quarantine [] #3": "I need a test and an open issue",
    f"quarantine [{DRAIN}]": "I need a test and an open issue",
    f"quarantine [{DRAIN}] #3?": "reads as a question",
    f"quarantine [{DRAIN}] #1": "`#1` is a pull request",
    f"quarantine [{DRAIN}] #4": "`#4` is closed",
    f"quarantine [{DRAIN}] #999": "no issue `#999`",
    f"quarantine [{DRAIN}] other/widget#3": "must be in this repository",
    f"quarantine [{DRAIN}] https://elsewhere.example/acme/widget/issues/3": "must be in this repository",
    "quarantine [tests/test_pool.py::test_drian] #3": f"Did you mean `{DRAIN}`?",
    f"quarantine [{PARAMETERS}, test_drain] #3": f"Did you mean `{DRAIN}`?",
    "quarantine [tests/test_io.py::test_read] #3": f"Did you mean `{PARAMETERS}`?",
    f"quarantine [{code(TWINS[0])}] #3": "cut short",
    "quarantine this test #3": "I know no failed test `this`",
    "quarantine [unit] #3": "`unit` is a job",
    "quarantine [tests/test_pool.py::*] #3": "no pattern",
    f"unquarantine [{DRAIN}]": "Not in quarantine",
}


@pytest.mark.parametrize("text", REFUSED)
def test_a_refusal_says_why(text):
    said = answer(text)
    assert REFUSED[text] in said.body and said.request.refused and not changed(said)


@pytest.mark.parametrize("text", ["quarantine is a neat idea", f"quarantine [{DRAIN}] if #3 is right"])
def test_talk_is_no_command(text):
    assert not parse(f"@bot {text}", "bot").commands


def test_there_is_no_quarantine_without_a_summary_or_past_the_limit():
    assert "which is off here" in answer(f"quarantine [{DRAIN}] #3", config="").body
    held = tuple(Quarantine(f"test_{n}", 100 + n, "", MAINTAINER, OPENED_AT) for n in range(MAX_ISSUES))
    assert f"under {MAX_ISSUES} issues" in answer(f"quarantine [{DRAIN}] #3", quarantined=held).body
    assert changed(answer(f"quarantine [{DRAIN}] #101", quarantined=held))


def test_unquarantine_ends_what_it_can_and_names_the_rest():
    held = tuple(Quarantine(name, 3, "", MAINTAINER, OPENED_AT) for name in (DRAIN, SENTENCE))
    said = answer(f"unquarantine [{SENTENCE}, test_drain]", quarantined=held)
    assert changed(said) == {(key_of(SENTENCE), 3)} and f"Did you mean `{DRAIN}`?" in said.body
    assert f"In quarantine: `{DRAIN}`" in answer("unquarantine", quarantined=held).body


def test_unquarantine_takes_a_long_name_as_replies_show_it():
    held = (Quarantine(LONG, 3, "", MAINTAINER, OPENED_AT),)
    assert changed(answer(f"unquarantine [{code(LONG)}]", quarantined=held)) == {(key_of(LONG), 3)}


@pytest.mark.parametrize(
    ("required", "warned"), [(["unit"], True), (["runci/summary", "lint", "codecov/patch"], False), ([], False)]
)
def test_only_the_check_of_a_job_with_the_test_is_warned_of(required, warned):
    assert ("also requires `unit`" in answer(f"quarantine [{DRAIN}] #3", required=required).body) == warned
