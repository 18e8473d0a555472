"""What a release stored must open, whole, in every later one. Never edit a released sample; add the next.

`format-N.json` has each shape that is new or changed in that format. `format-1-tasks.json` has requests in each phase
on each CI system, with what the first release's reply and audit trail said of them. `format-N-written.jsonl` has
what version 0.N.0 wrote in the scenarios: enough of each shape that every field that they set is set in one.
`format-N-enums.json` has the values of each enum in those shapes, since the samples hold only some of them.
"""

import json
import zlib
from pathlib import Path

import pytest
from pydantic import TypeAdapter
from redis import Redis

from bot.core.model import audit as audit_rules
from bot.core.model.events import Event
from bot.core.model.state import FORMAT_VERSION, Guard, OurRun
from bot.core.replies import reply
from bot.core.tasks.task import Following, Retry, awaits_approval
from bot.core.triage.failure import Fault
from bot.store import formats, keys
from bot.store.cache import cached_defaults, comment_filters, failures
from bot.store.clock import Clock
from bot.store.health import halts, probes, webhook_health
from bot.store.pages import base_jobs, snapshots
from bot.store.queue import dead_letters
from bot.store.queue.lease import Lease, read_state
from bot.store.records import (
    app_progress,
    audit_trail,
    dispatch_log,
    excuses,
    failing_pulls,
    failing_tests,
    fault_jobs,
    incidents,
    quarantines,
    repos,
    verdicts,
)
from bot.store.records.build_records import Record
from bot.store.upgrade import STEPS_RENAMED_IN_3
from tests.world import cells

FOLDER = Path(__file__).parent / "stored"
SAMPLES = {
    version: json.loads((FOLDER / f"format-{version}.json").read_text()) for version in range(1, FORMAT_VERSION + 1)
}
OLD_STATE = SAMPLES[1]["state"]
OLD_TASKS = json.loads((FOLDER / "format-1-tasks.json").read_text())
WRITTEN = {
    version: [json.loads(line) for line in (FOLDER / f"format-{version}-written.jsonl").read_bytes().splitlines()]
    for version in range(2, FORMAT_VERSION + 1)
}
SUBJECT = keys.Subject(1, 2)


@pytest.fixture
def redis(redis_url):
    with Redis.from_url(redis_url) as redis:
        redis.flushall()
        yield redis


def opened(redis, name, sample):
    """Put a sample where its release kept it, and read it as the product does."""
    stored, lease, record = (
        json.dumps(sample),
        Lease.new(redis, SUBJECT, Clock(lambda: 2)),
        Record(redis, SUBJECT.repo_id),
    )
    match name:
        case "state":
            redis.set(keys.state(SUBJECT), stored)
            return read_state(redis, SUBJECT)
        case "event" | "run event":
            redis.rpush(keys.inbox(SUBJECT), stored)
            return formats.load(Event, lease.first_event())
        case "repo":
            redis.hset(keys.repo(SUBJECT.repo_id), mapping={"repo": stored, "first_seen": 1})
            redis.zadd(keys.DUE, {str(SUBJECT): 1})
            return lease.acquire().repo
        case "dead":
            redis.hset(keys.DEAD, "id", stored)
            return dead_letters.read_all(redis)[0]
        case "audit":
            redis.hset(keys.AUDIT, "id", stored)
            return audit_trail.recent(redis, 1)[0]
        case "outcome":
            redis.hset(keys.history(SUBJECT.repo_id, "job"), "ref", stored)
            return record.outcomes("job")[0]
        case "witness":
            redis.hset(keys.flake_evidence(SUBJECT.repo_id, "signature"), "sha", stored)
            return record.flake_evidence("signature")[0]
        case "failure":
            redis.set(keys.failure(SUBJECT.repo_id, "log"), stored)
            return failures.read(redis, SUBJECT.repo_id, "log")
        case "cues":
            redis.hset(keys.repo(SUBJECT.repo_id), "cues", stored)
            return comment_filters.last_known(redis, SUBJECT.repo_id)
        case "in force":
            redis.hset(keys.repo(SUBJECT.repo_id), "config", stored)
            return repos.effective_config(redis, SUBJECT.repo_id)
        case "defaults":
            redis.set(keys.defaults("acme"), stored)
            return cached_defaults.read(redis, "acme")
        case "dispatch":
            redis.hset(keys.dispatches(SUBJECT.repo_id, "slow.yml"), "id", stored)
            return dispatch_log.read(redis, SUBJECT.repo_id, "slow.yml")["id"]
    return opened_since_format_3(redis, name, stored)


def opened_since_format_3(redis, name, stored):
    repo_id = SUBJECT.repo_id
    key, field, read = {
        "verdict": (keys.verdicts(repo_id, "sha"), 2, lambda: verdicts.read(redis, repo_id, "sha")[2]),
        "failing pull": (keys.failing_pulls(repo_id), 2, lambda: failing_pulls.read(redis, repo_id)[2]),
        "busy pull": (keys.busy_pulls(repo_id), 2, lambda: snapshots.busy(redis, repo_id)[0]),
        "snapshot": (keys.snapshot(SUBJECT), None, lambda: snapshots.read(redis, SUBJECT)),
        "test": (keys.tests(repo_id)[0], "id", lambda: failing_tests.read(redis, repo_id, "id")),
        "listed test": (keys.listed_tests(repo_id), "id", lambda: failing_tests.listed(redis, repo_id, 0)[0]),
        "valid config": (keys.repo(repo_id), "valid_config", lambda: repos.valid_config(redis, repo_id)),
        "incident": (keys.incidents(repo_id), "id", lambda: incidents.read(redis, repo_id)[0]),
        "quarantine": (keys.quarantines(repo_id), "id", lambda: quarantines.every(redis, repo_id).popitem()[1]),
        "base job": (keys.base_jobs(repo_id)[0], "id", lambda: base_jobs.read(redis, repo_id)["id"]),
        "excuse": (keys.excuses(SUBJECT), "id", lambda: excuses.read(redis, SUBJECT, "id")),
        "halts": (keys.PROBLEMS, "installations", lambda: halts.read(redis)),
        "probe": (keys.PROBLEMS, "probe id", lambda: probes.read(redis)["id"]),
        "webhook loss": (keys.PROBLEMS, "webhook", lambda: webhook_health.read(redis).loss),
        "app progress": (keys.APP_PROGRESS, "progress", lambda: app_progress.read(redis)),
        "app listing": (keys.listing(1), None, lambda: app_progress.listing(redis, 1)),
    }[name]
    if field is None:
        redis.set(key, zlib.compress(stored.encode()) if name == "snapshot" else stored)
    else:
        redis.hset(key, field, stored)
    return read()


def as_json(value):
    return TypeAdapter(type(value)).dump_python(value, mode="json")


def within(old, new):
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def enums_in(schema):
    """Yield the values of each enum or literal in a JSON schema."""
    if isinstance(schema, dict):
        if "enum" in schema:
            yield set(schema["enum"])
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from enums_in(part)


def stored_enums(redis):
    samples = {name: sample for version in SAMPLES for name, sample in SAMPLES[version].items()} | dict(WRITTEN[3])
    types = [type(opened(redis, name, sample)) for name, sample in without(samples, "fault jobs").items()]
    return list(enums_in([TypeAdapter(each).json_schema() for each in types]))


def without(sample, *names):
    return {name: value for name, value in sample.items() if name not in names}


def in_format_3(state):
    """Return a stored state with the repository's fields where format 3 keeps them."""
    moved = {name: state[name] for name in ("caught_up_at", "merge_groups") if name in state}
    return {"repo": moved} | without(state, "version", *moved)


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in SAMPLES for name in SAMPLES[version] if name != "state"]
)
def test_each_sample_opens_whole(redis, version, name):
    sample = SAMPLES[version][name]
    assert within(without(sample, "version"), as_json(opened(redis, name, sample)))


@pytest.mark.parametrize(("name", "sample"), WRITTEN[2], ids=[name for name, _ in WRITTEN[2]])
def test_what_format_2_wrote_opens_whole(redis, name, sample):
    expected = in_format_3(sample) if name == "state" else without(sample, "version")
    if "failures" in sample:
        expected["failures"] = {STEPS_RENAMED_IN_3[step]: count for step, count in sample["failures"].items()}
    assert within(expected, as_json(opened(redis, name, sample)))


@pytest.mark.parametrize(("name", "sample"), WRITTEN[3], ids=[name for name, _ in WRITTEN[3]])
def test_what_format_3_wrote_opens_whole(redis, name, sample):
    if name == "fault jobs":
        fault = Fault("signature", "title")
        redis.hset(keys.fault_jobs(1)[0], fault.id, json.dumps(sample))
        assert set(fault_jobs.with_fault(redis, 1, fault)) == {*sample["on_branches"], *sample["on_pulls"]}
    else:
        expected = without(sample, "version") if isinstance(sample, dict) else sample
        assert within(expected, as_json(opened(redis, name, sample)))


def test_every_value_that_format_3_can_store_is_still_known(redis):
    released, known = json.loads((FOLDER / "format-3-enums.json").read_text()), stored_enums(redis)
    assert [values for values in released if not any(set(values) <= each for each in known)] == []


@pytest.mark.parametrize("step", STEPS_RENAMED_IN_3.values())
def test_a_renamed_step_still_has_the_name_that_its_failures_are_moved_to(step):
    module, function = step.split(".")
    (file,) = (file for package in ("bot", "workers") for file in (FOLDER.parents[2] / package).rglob(f"{module}.py"))
    assert f"\ndef {function}(" in file.read_text()


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_state_opens_whole_and_is_saved_in_the_latest_format(redis, version):
    sample = SAMPLES[version]["state"]
    assert json.loads(formats.dump_versioned(opened(redis, "state", sample)))["version"] == FORMAT_VERSION
    assert within(in_format_3(sample), as_json(opened(redis, "state", sample)))


def test_a_state_in_format_1_keeps_what_it_knows_of_the_pull_request(redis):
    marks = {"stopped": ["sha:job"], "strays": ["edge:3"], "asked_runs": [5], "cancelled": ["7"], "guarded": "sha:0"}
    old = OLD_STATE | marks | {"saw_close": True, "merge_seen": True, "pushed_at": 9.0, "inbox_tries": 2}
    state = opened(redis, "state", old)
    unchanged = (
        "pushed_at",
        "closed",
        "watched",
        "posts",
        "active_at",
        "inbox_tries",
        "inbox_retry_at",
    )
    assert within({name: old[name] for name in unchanged}, as_json(state))
    assert opened(redis, "state", old | {"caught_up_at": 7.0}).repo.caught_up_at == 7
    assert within(without(old["head"], "approved"), as_json(state.head))
    assert (list(state.head.approved), state.withdrawn) == (["b"], ("sha:job",))
    assert within({"saw_open": True, "welcomed": True, "at": old["greeted_at"]}, as_json(state.greeting))
    assert as_json(state.after_merge) == {"saw_close": True, "requested": True}
    assert state.guard == Guard(settled="sha:0", cancelled=("7",))
    remembered, (dispatched,) = state.remembered, old["dispatched"]
    assert (remembered.wrong_commit_builds, remembered.asked_runs) == (("edge:3",), (5,))
    assert remembered.our_runs == (OurRun(**old["our_runs"][0]),)
    (unlisted,) = remembered.unlisted
    assert within(dispatched["build"], as_json(unlisted.build)) and unlisted.mirrored == dispatched["mirrored"]
    assert (unlisted.intent.sha, unlisted.intent.target.key) == (dispatched["sha"], dispatched["name"])


def test_a_state_in_format_1_keeps_its_requests(redis):
    state = opened(redis, "state", OLD_STATE)
    for old, request in zip(OLD_STATE["requests"], state.requests, strict=True):
        assert within(without(old, "items", "parked") | {"set_aside": old["parked"]}, as_json(request))
    retry, dispatch, held = state.tasks()
    assert (type(retry), retry.ours, retry.intent.attempt, retry.ask.budget) == (Following, True, 2, "automatic")
    assert retry.ask.retry == Retry(1, 1, retry.ask.retry.cause)
    assert retry.ask.retry.cause.transient and "Could not resolve host" in retry.ask.retry.cause.lines[0]
    assert dispatch.intent.id == state.remembered.unlisted[0].intent.id == "253409443411877"
    assert awaits_approval(held)


@pytest.mark.parametrize("sample", OLD_TASKS, ids=range(len(OLD_TASKS)))
def test_a_task_in_format_1_goes_on_from_where_it_was(redis, sample):
    state = opened(redis, "state", {"version": 1, "requests": [sample["request"]]})
    (request,), (task,), (old,) = state.requests, state.tasks(), sample["request"]["items"]
    assert task.phase == old["phase"].replace("pending", "waiting")
    asked = {name: old[name] for name in ("id", "title", "target", "sha", "seen", "budget")}
    assert within(asked | {"at": old["asked_at"]}, as_json(task.ask))
    assert within(old["build"], task.build and as_json(task.build))
    assert (bool(task.accepted), bool(task.stop)) == (old["accepted"], old["stop"])
    assert list(cells(reply.text(request, "bot", state)).values()) == [sample["shown"]]
    outcome = audit_rules.outcome(request)
    assert audit_rules.METRIC_LABELS.get(outcome) == audit_rules.METRIC_LABELS.get(sample["outcome"])
    assert opened(redis, "state", json.loads(formats.dump_versioned(state))) == state
