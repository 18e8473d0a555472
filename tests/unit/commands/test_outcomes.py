"""The word and the reason that the pages give for each way in which a command can end or wait."""

from dataclasses import replace

import pytest

from bot.core.model import audit
from bot.core.model.jobs import Build, Result
from bot.core.model.outcome import Outcome
from bot.core.model.state import Request
from bot.core.tasks.task import Done, Following, Intent, JobRequest, Reason, Stop, Waiting, Why
from bot.core.text import code, link, without_markup
from bot.services.github.throttling import RATE_LIMITED
from tests.cases import SHA, TARGETS, Conversation, facts, job
from tests.world import AUTHOR, MAINTAINER, STRANGER
from workers.pull.auditing import remarks

CONFIG = "summary: true\njobs: {edge: {jenkins: edge}, bench: {dispatch: bench.yml, only: {users: releaser}}}"
ASK = JobRequest("1", "unit", TARGETS["jenkins"], SHA, 0)
CANCEL = replace(ASK, purpose="cancel")
INTENT = Intent("1", ASK.target, SHA, 1, 0)


def build(result):
    return Build("unit-1", result, 1, sha=SHA)


def request(*tasks, **more):
    return Request("comment-1", AUTHOR, SHA, 0, tasks=tasks, **more)


@pytest.mark.parametrize(
    ("login", "said", "outcome", "reason"),
    [
        (STRANGER, "status", "answered", ""),
        (STRANGER, "why", "answered", ""),
        (STRANGER, "why [nosuch]", "answered", "nosuch: no such job"),
        (STRANGER, "run ci", "not allowed", "I did nothing: only"),
        (AUTHOR, "ok to test", "not allowed", "I approved nothing: only"),
        (MAINTAINER, "run ci [bench]", "not allowed", "bench: refused: only"),
        (MAINTAINER, "ok to test", "approved", "Approved aaaaaaa until the next push."),
        (MAINTAINER, "ok to test bbbbbbb", "refused", "I approved nothing: bbbbbbb is not the head"),
        (MAINTAINER, "override [unit] it is down", "overridden", "Overridden on aaaaaaa"),
        (MAINTAINER, "override [unit, nosuch] it is down", "incomplete", "nosuch: no such job"),
        (MAINTAINER, "override [unit]", "refused", "I overrode nothing: I need a job and a reason"),
        (MAINTAINER, "unquarantine [test_a]", "refused", "Not in quarantine: test_a."),
        (MAINTAINER, "update branch", "in progress", "I am asking GitHub to merge main into aaaaaaa."),
        (MAINTAINER, "cancel", "nothing done", "Nothing is queued, held or running"),
        (MAINTAINER, "cancel [unit]", "nothing done", "unit: not running."),
        (MAINTAINER, "cancel [nosuch]", "not cancelled", "nosuch: no such job"),
        (MAINTAINER, "retry [edge]", "nothing done", "Nothing has failed on aaaaaaa among edge"),
        (MAINTAINER, "run ci [nosuch]", "not started", "nosuch: no such job"),
        (MAINTAINER, "test unit bananas", "not understood", "I couldn't read that as a command"),
        (AUTHOR, "run ci [edge]", "waits for approval", "edge: held until a maintainer approves this commit."),
    ],
)
def test_what_a_command_comes_to_at_once(login, said, outcome, reason):
    made = Conversation(facts(job(), config=CONFIG)).say(login, said).request
    assert audit.outcome(made) == outcome
    assert remarks(made).startswith(reason) and bool(remarks(made)) == bool(reason), remarks(made)


@pytest.mark.parametrize(
    ("task", "outcome"),
    [
        (Waiting(ASK), "starting"),
        (Waiting(ASK, Reason(Why.CONFIG_AND_APPROVAL)), "waits for runci.yml"),
        (Waiting(ASK, Reason(Why.RUN_UNFINISHED, "CI")), "waits for CI"),
        (Waiting(ASK, Reason(Why.DEPLOYMENT, "CI")), "waits for a person"),
        (Waiting(ASK, Reason(Why.RATE_LIMIT, RATE_LIMITED)), "waits for quota"),
        (Waiting(ASK, Reason(Why.TOO_EARLY, "its run has not appeared yet")), "waits for CI"),
        (Waiting(ASK, Reason(Why.WILL_RETRY, "Jenkins is down")), "waits to retry"),
        (Following(CANCEL, INTENT, build(Result.RUNNING), False, stop=Stop()), "cancelling"),
        (Done(ASK, build=build(Result.FAILED), awaits_retry=True), "waits to retry"),
        (Done(ASK, Reason(Why.CANCELLED_BY, MAINTAINER)), "cancelled"),
        (Done(ASK, Reason(Why.HEAD_MOVED, SHA)), "not started"),
        (Done(ASK, Reason(Why.UNSURE, "no answer")), "incomplete"),
        (Done(replace(ASK, purpose="explain"), Reason(Why.OVER_BUDGET, count=3), build(Result.FAILED)), "refused"),
        (Done(CANCEL, build=build(Result.CANCELLED), stop=Stop()), "cancelled"),
        (Done(CANCEL, build=build(Result.PASSED), stop=Stop()), "nothing done"),
        (Done(CANCEL, Reason(Why.NOT_CANCELLED, "forbidden"), build(Result.RUNNING)), "not cancelled"),
    ],
)
def test_what_one_job_comes_to(task, outcome):
    assert audit.outcome(request(task)) == outcome
    assert remarks(request(task)).startswith("unit: ")


@pytest.mark.parametrize(
    ("result", "more", "outcome", "reason"),
    [
        (Result.PASSED, {}, "passed", "unit: passed."),
        (Result.PASSED, {"misses": (("x", "❓ no such job"),)}, "incomplete", "x: no such job; unit: passed."),
        (Result.FAILED, {"misses": (("x", "❓ no such job"),)}, "failed", "x: no such job; unit: failed."),
        (Result.PASSED, {"endings": ((Outcome.NOT_ALLOWED, "No."),)}, "incomplete", "No. unit: passed."),
        (Result.PASSED, {"set_aside": True}, "set aside", "Its reply couldn't be posted. unit: passed."),
        (Result.PASSED, {"dry_run": True}, "read-only", "Nothing was posted or changed. unit: passed."),
    ],
)
def test_a_result_hides_no_other_part_of_the_command(result, more, outcome, reason):
    made = request(Done(ASK, build=build(result)), **more)
    assert (audit.outcome(made), remarks(made)) == (outcome, reason)


def test_every_ending_is_counted_under_a_released_label():
    unfinished = ("starting", "running", "cancelling", "in progress", "waits")
    assert {audit.METRIC_LABELS[word] for word in Outcome if not word.startswith(unfinished)} == set(audit.FINAL)


@pytest.mark.parametrize("name", ["a|b", "`x`", "[a](https://b)", "t[1]"])
def test_a_reason_keeps_a_name_as_it_is(name):
    assert without_markup(f"{code(name)} and {link(name, 'https://ci/(1)')}") == f"{name} and {name}"
