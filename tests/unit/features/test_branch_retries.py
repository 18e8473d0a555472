"""Which jobs run again on a commit of the merge queue or of a base, and with which call."""

from dataclasses import replace

import pytest

from bot.core.branches import branch_retries
from bot.core.checks.workflows import read_workflow
from bot.core.config.loader import read_config
from bot.core.model.facts import CiFacts
from bot.core.model.jobs import Build, Job, Result, Run, Target
from bot.core.model.state import State
from bot.core.tasks.task import Done, Following, Intent, JobRequest, Reason, Sending, Waiting, Why

NOW = 10_000
RUN = Run(1, 1, 1, "CI", "ci.yml", "merge_group", Result.FAILED, "sha", "main", 1, NOW - 100, seconds=60)
WORKFLOW = read_workflow("ci.yml", b"jobs: {a: {}, b: {}, gate: {needs: [a, b]}, ship: {environment: prod}}")


def job(name, result=Result.FAILED, run=RUN, earlier=(), **build):
    builds = (*(Build("old", old) for old in earlier), Build(name, result, **build))
    return Job(Target("actions", name, "ci.yml", run.event, run.id), name, builds, run, name)


A, B = job("a"), job("b")
GATE, STOPPED = job("gate", follows=("a",)), job("b", Result.CANCELLED, follows=("a",))
ASK = JobRequest("id", "a", A.target, "sha", NOW - 900, seen="a")


def sent(ago):
    return Intent("id", A.target, "sha", 2, NOW - ago)


def ended(ago):
    return Done(ASK, build=Build("new", Result.PASSED, started_at=NOW - ago, seconds=0))


def commit(jobs, task=None, config="", since=0):
    state = branch_retries.with_request(State(), [task] if task else [])
    rules = read_config(config.encode())
    return branch_retries.Commit("sha", "main", CiFacts(tuple(jobs)), rules, 1, since, NOW, state, lambda _: WORKFLOW)


@pytest.mark.parametrize(
    ("jobs", "given", "expected"),
    [
        ([A], {}, ["a"]),
        ([GATE, A], {}, ["a"]),
        ([STOPPED, A], {}, ["b", "a"]),
        ([job("ship")], {}, None),
        ([job("ship", follows=("a",), failed_fast=True), A], {}, None),
        ([job("a", Result.CANCELLED)], {}, None),
        ([job("a", run=replace(RUN, result=Result.CANCELLED))], {}, None),
        ([job("a", run=replace(RUN, attempt=51))], {}, None),
        ([job("a", earlier=[Result.FAILED])], {}, None),
        ([job("a", inherited=True)], {}, None),
        ([A], {"since": NOW}, None),
        ([A], {"config": "jobs: {x: {label: x, workflow: ci.yml, only: {users: [ann]}}}"}, None),
        # Two jobs that blame each other have no cause to judge.
        ([job("a", follows=("b",), failed_fast=True), job("b", follows=("a",), failed_fast=True)], {}, None),
        # GitHub still shows the failure that was retried.
        ([A], {"task": Waiting(ASK)}, ["a"]),
        ([A], {"task": Sending(ASK, sent(5))}, []),
        ([GATE, A], {"task": Following(ASK, sent(5), None, True)}, []),
        ([A], {"task": Following(ASK, sent(700), None, True)}, None),
        ([A], {"task": ended(5)}, []),
        ([A], {"task": ended(200)}, None),
        ([A], {"task": Done(ASK, Reason(Why.NOT_STARTED, "no"))}, None),
        ([A], {"task": Done(ASK, Reason(Why.READ_ONLY))}, None),
        # The cause has passed since.
        ([STOPPED, job("a", Result.PASSED)], {"task": ended(200)}, ["b"]),
        ([STOPPED, job("a", Result.PASSED)], {}, None),
        ([GATE, job("a", Result.PASSED)], {"task": ended(5)}, []),
        ([GATE, job("a", Result.PASSED)], {"task": ended(200)}, None),
    ],
)
def test_what_must_be_started_for_the_first_job_to_pass(jobs, given, expected):
    found = branch_retries.to_rerun(jobs[0], commit(jobs, **given))
    assert (found and [each.title for each in found]) == expected


@pytest.mark.parametrize(
    ("wanted", "others", "task", "expected"),
    [
        ([A], [GATE], None, [("job", ["a"])]),
        ([A, B], [GATE], None, [("failed", ["a", "b"])]),
        ([A, B], [job("ship")], None, [("job", ["a"])]),
        ([STOPPED, A], [job("ship", Result.CANCELLED, follows=("a",))], None, [("job", ["a"])]),
        ([job("a", run=replace(RUN, result=Result.RUNNING))], [], None, []),
        ([B], [A], Sending(ASK, sent(5)), []),
        ([A], [], Waiting(ASK, retry_at=NOW + 1), []),
    ],
)
def test_a_call_reruns_only_what_is_wanted(wanted, others, task, expected):
    starts, _ = branch_retries.plan(wanted, {}, commit([*wanted, *others], task))
    assert [(start.call, [each.ask.title for each in start.tasks]) for start in starts] == expected
