import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.core.commands import MAX_NAMES, Command, Keyword, Verb
from bot.core.commands.table import COMMANDS
from bot.core.parsing.comment import MAX_COMMANDS, MAX_NAME_LENGTH, Parsed, parse
from tests.unit.parsed import gist

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def run(*names):
    return Command(Verb.RUN, names)


def bare(*words, verb=Verb.RUN):
    return Command(verb, words, loose=True)


@pytest.mark.parametrize(
    "body",
    [
        "@bot run ci[a]",
        "@someone fixed it\n@bot run ci [a]",
        "Flaky again. @bot run ci [a]",
        "@bot run ci [a]\r\n[probably the network]",
        "@bot run ci [a] because [b] is fine",
        "@BOT: Re-Run CI: [a].",
        "@bot[bot] retest [a]",
        "@bot\u00a0run\u2003ci\t[a]",
        "失败了。＠bot，run ci【a】",
        "Please @bot run ci [a]",
        "@bot run ci again for [a]",
        "@bot run ci\n[a]",
        "@bot run ci [a](b)",
        "@bot run ci [a]\n\n[a]: https://example.com",
        "@bot run ci \\[a\\]",
        "@bot run ci `[a]`",
        '@bot run ci ["a"]',
        "@bot run ci [a, ~~b~~]",
        "@bot run ci [[a](https://example.com/1)]",
        "[@bot](https://github.com/bot) run ci [a]",
        "**@bot run ci [a]**",
        "**@bot** run ci [a]",
        "- @bot run ci [a]",
        ":pray: @bot run ci [a]",
        "<details>\n@bot run ci [a]\n</details>",
        "<!-- note -->\n@bot run ci [a]",
        "<pre>log</pre>\n\n@bot run ci [a]",
        "> it failed\n\n@bot run ci [a]",
        "@bot run ci [a]\n@bot run ci [a]",
        "@bot run ci [a]\n\nOn Monday, bot wrote:\n@bot run ci [all]",
        "On Monday, bot wrote:\n> @bot run ci [all]\n\n@bot run ci [a]",
    ],
)
def test_layout_is_forgiven(body):
    assert gist(body) == Parsed((run("a"),))


@pytest.mark.parametrize(
    ("body", "command"),
    [
        (" @bot  run ci [a,b, c ]", run("a", "b", "c")),
        ("@bot run ci [a，b、c]", run("a", "b", "c")),
        ("@bot run ci [\na\nb\n]", run("a", "b")),
        ("@bot run ci [a, BD Model\n2]", run("a", "BD Model 2")),
        ("@bot run ci [`unix-*`]", run("unix-*")),
        ("@bot run ci [*-cpu, unix-*, _a_, __b__]", run("*-cpu", "unix-*", "_a_", "__b__")),
        ("@bot run ci [test (ubuntu, 3.12), py[a,b], x <y>]", run("test (ubuntu, 3.12)", "py[a,b]", "x <y>")),
        ("@bot run ci []", run()),
        ("@bot test this please", run(Keyword.ALL)),
        ("@bot retest this please.", run(Keyword.ALL)),
        ("@bot run ci", Command(Verb.RUN)),
        ("@bot rerun it again please 🙏", Command(Verb.RUN)),
        ("@bot run ci once more", Command(Verb.RUN)),
        ("@bot run ci. It is flaky", Command(Verb.RUN)),
        ("@bot run ci, the network was down", Command(Verb.RUN)),
        ("@bot run ci (flaky)", Command(Verb.RUN)),
        ("@bot run ci because lint is flaky", Command(Verb.RUN)),
        ("@bot run ci\nthanks", Command(Verb.RUN)),
        ("@Bot, please rerun CI a b", bare("a", "b")),
        ("@bot run ci a, b - flaky", bare("a", "b")),
        ("@bot run ci a, build is flaky", bare("a")),
        ("@bot run ci a it died after 3h", bare("a", "it", "died", "after", "3h")),
        ("@bot run test (ubuntu, 3.12)", bare("test", "(ubuntu, 3.12)")),
        ("@bot run ci/jenkins/x/y", bare("ci/jenkins/x/y")),
        ("@bot run ci *-cpu", bare("*-cpu")),
        ("**@bot run ci a**", bare("a")),
        ("@bot test unit", bare("unit")),
        ("@bot Test Linux x64 please.", bare("Linux", "x64", "please")),
        ("@bot test [a]", run("a")),
        ("@bot e2e test this please", bare("e2e")),
        ("@bot: pull-test-bazel test this.", bare("pull-test-bazel")),
        ("@bot run ci a repeat=3", bare("a")),
        ("@bot run ci job=lint", bare("job=lint")),
        ("@bot run ci repeat=3", Command(Verb.RUN)),
        ("@bot run test (os=linux, py=3)", bare("test", "(os=linux, py=3)")),
        ("@bot: retry", Command(Verb.RETRY)),
        ("@bot please try again", Command(Verb.RETRY)),
        ("@bot retry [a, b]", Command(Verb.RETRY, ("a", "b"))),
        ("@bot override [a] the pool is down", Command(Verb.OVERRIDE, ("a",))),
        ("@bot why is this failing?", Command(Verb.WHY)),
        ("@bot why are the checks red", Command(Verb.WHY)),
        ("@bot why did lint fail?", bare("lint", verb=Verb.WHY)),
        ("@bot what failed?", Command(Verb.WHY)),
        ("@bot cancel", Command(Verb.CANCEL)),
        ("@bot cancel [a]", Command(Verb.CANCEL, ("a",))),
        ("@bot cancel culture", bare("culture", verb=Verb.CANCEL)),
        ("@bot status?", Command(Verb.STATUS)),
        ("@bot help me please", Command(Verb.HELP)),
        ("@bot why?", Command(Verb.WHY)),
        ("@bot why a", bare("a", verb=Verb.WHY)),
        ("@bot ok to test", Command(Verb.APPROVE)),
        ("@bot OK to test, looks harmless", Command(Verb.APPROVE)),
        ("@bot ok-to-test [763989A]", Command(Verb.APPROVE, sha="763989a")),
        ("@bot ok to test commit `763989a`.", Command(Verb.APPROVE, sha="763989a")),
        ("@bot ok to test\n763989a", Command(Verb.APPROVE, sha="763989a")),
        ("@bot ok to test https://github.com/a/b/pull/1/commits/763989a", Command(Verb.APPROVE, sha="763989a")),
    ],
)
def test_commands(body, command):
    assert gist(body) == Parsed((command,))


@pytest.mark.parametrize("between", ["\n", "\n\n", ". ", " ", " and then "])
def test_several_commands(between):
    commands = gist(f"@bot cancel [a]{between}@bot run ci [b]").commands
    assert commands == (Command(Verb.CANCEL, ("a",)), run("b"))


@pytest.mark.parametrize("spec", COMMANDS, ids=lambda spec: spec.verb)
def test_every_spelling_parses(spec):
    for form in spec.forms:
        for spelling in (*form.spellings, form.usage.partition(" [")[0]):
            assert [command.verb for command in parse(f"@bot {spelling}{' a' * form.is_noun}", "bot").commands] == [
                spec.verb
            ]


@pytest.mark.parametrize(
    "body",
    [
        "> @bot run ci [all]\n\ndoes this work?",
        "> quoted\n@bot run ci [all]",
        "Type `@bot run ci [all]` ",
        "    @bot run ci [all]",
        "~~~\n@bot run ci [all]",
        "~~Flaky. @bot run ci [all]~~",
        "~Flaky. @bot run ci [all]~",
        "<!--\n\n@bot run ci [all]\n\n-->",
        "Hi. <!-- x. @bot run ci [all] -->",
        "[//]: # (Hidden. @bot run ci [all])",
        "![Look. @bot run ci](https://example.com/a.png)",
        "<details>\n```\n@bot run ci [all]\n```\n</details>",
        *(f"<{tag}>\n\n@bot run ci [all]\n\n</{tag}>" for tag in ("code", "pre", "blockquote", "del", "kbd")),
        "@bot",
        "@bot is great",
        "@bot thanks!",
        "@bot cancelled my job",
        "@bot-staging run ci [a]",
        "@bot/team run ci [a]",
        "me@bot run ci [a]",
        "@bot run ci is broken",
        "@bot run ci doesn’t work",
        "@bot run ci command is broken",
        "@bot run ci failed to start anything",
        "@bot cancel culture is bad",
        "@bot status of this is unclear",
        "@bot why did you do that?",
        "@bot help is outdated",
        "@bot ok to test is for maintainers",
        "I saw @bot run wild",
        "Thanks @bot!",
        "@bot is slow today",
        "@bot's reply is out of date",
        "@bot you are slow",
        "@bot good bot",
        "@bot thanks for the help",
        "@bot thank you so much!",
        "@bot 🎉",
        "@bot :+1:",
        "@bot can't see forks",
        "@bot only reads new comments",
        "@bot @alice",
        "@bot override is for maintainers",
        "@bot retry doesn't work",
        "@bot test is red",
        "@bot why do you keep failing?",
        "@bot don't test this please",
        "I regularly see people use `@bot retry` for that",
        "Ok, I have blocked @bot (sorry!) - let's see",
        "Document @bot smoke benchmark.",
        "It is fixed. @bot noticed it",
    ],
)
def test_silence(body):
    assert parse(body, "bot") == Parsed(())


@pytest.mark.parametrize(
    "marker",
    [
        "On Monday, bot wrote:",
        "On Mon, 1 Jan 2024 at 10:00, A <a@example.com>\nwrote:",
        "Am 01.01.2024 um 10:00 schrieb A <\n***@***.***>:",
        "Le 1 janv. 2024, A a écrit\u00a0:",
        "A ***@***.***> 于2024年1月1日周一 10:00写道：",
        "2024年1月1日(月) 10:00 A <a@example.com>:",
        "-----Original Message-----",
        "------------------ 原始邮件 ------------------",
        "________________________________\nFrom: A\nSent: Monday",
        "*Von:* A <a@example.com>",
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_mail_tail(marker, gap):
    assert parse(f"Thanks{gap}{marker}{gap}@bot run ci [all]", "bot") == Parsed(())


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("You can use @bot run ci [a] for that", "mid_sentence"),
        ("Use e.g. @bot run ci [a]", "mid_sentence"),
        ('"@bot run ci [a]"', "mid_sentence"),
        ("@alice @bot run ci [a]", "mid_sentence"),
        ("@bot restart ci", "unknown_verb"),
        ("@bot rnu ci", "unknown_verb"),
        *(
            (f"@bot {line}", "unknown_verb")
            for line in (
                "Please smoke test Linux platform.",
                "smoke test and merge.",
                "update",
                "update branch if lint passes",
                "sorry, run ci [lint]",
                "thanks! run ci [lint]",
                "now rerun lint",
                "still failing, please rerun",
                "why is CI stuck?",
                "failed jobs please",
                "distributed tests",
                "only lint",
                "commands",
                "test unit failed",
                "test failed again",
                "unit",
                "distributed",
                "please test",
                "merge upstream",
                "rebase -b main",
                "r+",
                "skip ci",
                "do a clean build",
                "is this flaky?",
                "status of the docs job",
                "help with the gpu job",
                "should I test this please",
                "重新运行",
            )
        ),
        ("@bot stauts", "unknown_verb"),
        ("@bot frobnicate [a]", "unknown_verb"),
        ("@bot can you run ci [a]?", "unknown_verb"),
        ("@bot run ci all except a", "unknown_verb"),
        ("@bot cancel when lint fails", "unknown_verb"),
        ("@bot cancel my subscription", "unknown_verb"),
        *(
            (f"@bot ok to test{rest}", "unknown_verb")
            for rest in (" 76398zz", " 763", " []", " [sha]", "?", ", but not yet", ". See 763989a", "\n76398zz")
        ),
        ("@bot run ci [a, b", "unclosed"),
        ("@bot run ci [" + "a," * (MAX_NAMES + 1) + "]", "too_many"),
        ("@bot run ci [" + "a" * (MAX_NAME_LENGTH + 1) + "]", "too_many"),
        ("\n".join(f"@bot run ci [a{n}]" for n in range(MAX_COMMANDS + 1)), "too_many"),
    ],
)
def test_hints(body, hint):
    assert gist(body) == Parsed((), hint)


@pytest.mark.parametrize("unit", ["[", "![", "(", " ", "<!--", "`", "~a ", "@bot x\n"])
def test_the_longest_comment_is_quick(unit):
    started = time.process_time()
    parse(("@bot run ci " + unit * 65_536)[:65_536], "bot")
    assert time.process_time() - started < 5


PIECES = ["@bot ", "run ci ", "cancel", "ok to test ", "[a]", "<pre>", "</pre>", "<!--", "\n", "\r", *"[](),.`~*> İß"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join)


@quick
@given(texts)
def test_never_raises(body):
    parse(body, "bot")


@quick
@given(texts)
def test_quoted_or_fenced_text_is_no_command(text):
    body = f"@bot run ci [a]\n{text}"
    quoted = "\n".join(f"> {line}" for line in body.splitlines())
    fence = "`" * (len(body) + 3)
    assert parse(quoted, "bot") == parse(f"{fence}\n{body}\n{fence}", "bot") == Parsed(())
