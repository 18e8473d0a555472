"""`quarantine`: a maintainer ties tests to an open issue, and they block no summary while it is open."""

import re
from collections.abc import Sequence

from bot.core.checks import own_checks
from bot.core.commands import Command, Verb
from bot.core.commands.decision import CommandSpec, Decision, Form, Who
from bot.core.commands.shared import named_tests
from bot.core.model.command_effects import SetQuarantines
from bot.core.model.facts import FailedTest, Issue
from bot.core.model.outcome import Outcome
from bot.core.model.quarantined_test import Quarantine, key_of
from bot.core.parsing.english import QUESTION_MARK
from bot.core.replies import wording
from bot.core.text import code, date_and_time, link

MAX_TESTS, MAX_ISSUES = 1000, 50  # in one repository. Each issue is polled
_ISSUE = re.compile(r"(?:(?P<page>https?://\S+?)/(?:issues|pull)/|(?P<repo>[\w.-]+/[\w.-]+)?#)(?P<number>[0-9]{1,9})\b")


def _decide(decision: Decision, command: Command) -> Decision:
    usage = wording.command(decision.facts.handle, "quarantine [test] #issue")
    if not decision.facts.config.summary:
        return _refused(decision, "a quarantine changes only `runci/summary`, which is off here")
    named = _ISSUE.search(command.text)
    if not (command.words and named):
        return _refused(decision, f"I need a test and an open issue, as in {usage}")
    if QUESTION_MARK.search(command.text.partition("\n")[0]):
        return _refused(decision, f"that reads as a question. Write {usage}")
    if isinstance(issue := _open_issue(decision, named), str):
        return _refused(decision, issue)
    held = decision.lookups.quarantines()
    known = {key: FailedTest(quarantine.test, (), True) for key, quarantine in held.items()}
    known |= {key_of(test.name): test for test in decision.lookups.failed_tests()}
    typed = named_tests.restored(command.words, {key: test.name for key, test in known.items()})
    names = {key_of(name): name for name in typed}
    unknown = [name for key, name in names.items() if key not in known]
    quotable = [test.name for test in known.values() if test.quotable]
    guesses = {name: named_tests.nearest(name, quotable) for name in unknown[: named_tests.MAX_GUESSES]}
    if mistake := _mistake(decision, unknown):
        return decision.refuse(f"I quarantined nothing: {mistake}")
    if typo := next((name for name, near in guesses.items() if near and named_tests.is_typo(name, near)), ""):
        # A refusal's words go on the pull request's page, which may not show the name that a log gave.
        return _refused(decision, f"I know no failed test {code(typo)}").say(f"Did you mean {code(guesses[typo])}?")
    if unknown and command.loose:
        return _refused(decision, f"I know no failed test {code(unknown[0])}. Write {usage}")
    by, at = decision.asker.login, decision.request.written_at
    new = {key: Quarantine(name, issue.number, issue.url, by, at) for key, name in names.items()}
    if len(held | new) > MAX_TESTS or len({quarantine.issue for quarantine in (held | new).values()}) > MAX_ISSUES:
        return _refused(decision, f"a repository can have {MAX_TESTS:,} tests in quarantine, under {MAX_ISSUES} issues")
    confirmation = _confirmation(list(new.values()), is_renewal=new.keys() <= held.keys())
    decision = decision.with_effect(SetQuarantines(tuple(new.values()))).conclude(Outcome.QUARANTINED, confirmation)
    return decision.say(
        *_never_failed(unknown, guesses),
        *_still_required(decision, [known.get(key) for key in names]),
    )


def _refused(decision: Decision, why: str) -> Decision:
    return decision.refuse(f"I quarantined nothing: {why}.")


def _mistake(decision: Decision, unknown: Sequence[str]) -> str:
    """Return why a name that no failed test has can't be that of a test that has yet to fail; empty if all can."""
    jobs = {job.title.casefold() for job in decision.ci.jobs}
    for name in unknown:
        if name.casefold() in jobs:
            return f"{code(name)} is a job. Name its tests, as `why` shows them."
        if name.endswith("…"):
            return f"{code(name)} is cut short, and I can't tell which test it is. Write its name in full."
        if "*" in name:
            return "name each test in full, since I take no pattern."
    return ""


def _open_issue(decision: Decision, named: re.Match[str]) -> Issue | str:
    """Return the issue, or why it can't hold a quarantine."""
    home, number = decision.facts.pull.repo_page.casefold(), int(named["number"])
    page, repo = (named["page"] or home).casefold(), (named["repo"] or "").casefold()
    if page != home or (repo and not home.endswith(f"/{repo}")):
        return "the issue must be in this repository"
    issue, name = decision.lookups.issue(number), code(f"#{number}")
    if issue is None:
        return f"this repository has no issue {name}"
    if issue.is_pull:
        return f"{name} is a pull request, and I need an issue"
    return issue if issue.is_open else f"{name} is closed, and I need an open issue"


def _confirmation(new: Sequence[Quarantine], is_renewal: bool) -> str:
    names, first = wording.names(quarantine.test for quarantine in new), new[0]
    return (
        f"Quarantined{' anew' * is_renewal} while {link(f'#{first.issue}', first.url)} is open, "
        f"until {date_and_time(first.expires_at)} at most: {names}. "
        "A job in which nothing else fails now passes `runci/summary`, on every pull request."
    )


def _never_failed(unknown: Sequence[str], guesses: dict[str, str]) -> list[str]:
    near = list(dict.fromkeys(filter(None, guesses.values())))
    guess = f" Did you mean {wording.few(near)}?" if near else ""
    return [f"⚠️ I haven't seen {wording.few(unknown)} fail, and a name must match exactly.{guess}"] * bool(unknown)


def _still_required(decision: Decision, tests: Sequence[FailedTest | None]) -> list[str]:
    """Return a warning if branch protection requires the check of a job that the tests fail, or may."""
    titles = {title for test in tests if test for title in test.jobs} if all(t and t.jobs for t in tests) else None
    checks = own_checks.failing_with(decision.lookups.required_checks(), titles, decision.ci, decision.lookups.workflow)
    if not checks:
        return []
    return [
        f"⚠️ The protection of {code(decision.facts.pull.base)} also requires {wording.few(checks)}, which a failed "
        "test still turns red. For the quarantine to let anything merge, require `runci/summary` in its place."
    ]


SPEC = CommandSpec(
    verb=Verb.QUARANTINE,
    forms=(
        Form(
            "quarantine [tests] #issue",
            "Let these tests fail on every pull request while the issue is open (maintainers only)",
            ("quarantine",),
            is_usable=lambda config: config.summary is not None,
        ),
    ),
    takes="tests",
    who=Who.MAINTAINER,
    refusal="I quarantined nothing: only {who} may quarantine a test.",
    needs_open_pull=False,
    needs_config=True,
    decide=_decide,
)
