"""Code that was written against a release's Python names keeps working."""

import inspect
from enum import Enum
from pathlib import Path
from pkgutil import resolve_name

import pytest

from bot.core.audit import Entry
from bot.core.commands import Command, Keyword, Verb
from bot.core.config import Config, JobSpec, Summary
from bot.core.config_reader import ConfigError, read_config
from bot.core.events import Event, Repo
from bot.core.globs import name_matches, touches
from bot.core.history import Origin, Outcome, Witness, summarize
from bot.core.jobs import Build, Check, Job, Result, Run, Target
from bot.core.parse import Parsed, parse
from bot.core.selection import Miss, matching, select, titled
from bot.core.state import State
from bot.core.template import check
from bot.core.text import clock_time, code, duration, link, mention, plain, table
from bot.core.triage import Failure, diagnose, folded
from bot.services.registration import apps_page, manifest
from bot.store import audit, connect, dead, formats, inbox, keys, liveness
from bot.store.dead import Dead
from bot.store.keys import Subject
from bot.store.lease import read_state
from bot.store.limits import Limits
from bot.store.queue import open_queue
from bot.store.record import Record
from workers.job import look_at
from workers.process import new_worker

LINES = (Path(__file__).parent / "released-names.txt").read_text().splitlines()
RELEASED = {name: parameters for name, *parameters in (line.split() for line in LINES if not line.startswith("#"))}
URL = "https://ci.example.org/1"


@pytest.mark.parametrize("name", RELEASED)
def test_each_name_takes_its_released_parameters(name):
    found, released = resolve_name(name), [parameter.rstrip("=") for parameter in RELEASED[name]]
    assert callable(found)
    if isinstance(found, type) and issubclass(found, Enum):
        assert set(released) <= found.__members__.keys()
    elif released:
        signature = inspect.signature(found)
        by_position = [one.name for one in signature.parameters.values() if one.kind is not one.KEYWORD_ONLY]
        assert by_position[: len(released)] == released[: len(by_position)]
        signature.bind(**dict.fromkeys(released))
        signature.bind(**{parameter: None for parameter in RELEASED[name] if not parameter.endswith("=")})


def test_the_readers():
    assert parse("@bot run ci [unit]", "bot") == Parsed((Command(Verb.RUN, ("unit",)),))
    config = read_config(b"jobs: {unit: {jenkins: unit}}\nsummary: true")
    assert config == Config(jobs={"unit": JobSpec(jenkins="unit")}, summary=Summary())
    with pytest.raises(ConfigError) as refusal:
        read_config(b"job: {}")
    assert [problem.line for problem in refusal.value.problems] == [1]
    assert name_matches("un*", "unit") and touches(["src/**"], ["src/a.py"])
    assert check("# Why\nBecause.", {"Why": ()}).state == "success"
    failure = diagnose([b"a.cc:1:2: error: no such name\n"])
    assert isinstance(failure, Failure) and "no such name" in folded("Title", failure.lines)


def test_jobs_and_their_selection():
    run = Run(7, 1, 1, "CI", "ci.yml", "pull_request", Result.FAILED, "a" * 40, "topic", 2, 0.0)
    unit = Job(Target("actions", "unit", "ci.yml", "pull_request", 7), "", (Build("1", Result.FAILED),), run)
    edge = Job(Target("jenkins", "edge", server="main", project="edge"), "", problem="down", problem_passes=True)
    unit, edge = jobs = titled([unit, edge])
    assert (unit.title, unit.target.key, edge.target.key) == ("unit", "ci.yml:pull_request:unit:0", "edge")
    chosen = select([Keyword.FAILED, "cla"], jobs, groups={}, checks=[Check("cla", Result.PASSED)])
    assert (chosen.jobs, chosen.misses) == ((unit,), (Miss("cla", foreign=True),))
    assert matching(["ci/jenkins/edge"], jobs, {}) == (edge,)


def test_text():
    made = clock_time(0), code("a"), duration(61), link("a", URL), mention("ann"), plain("a"), table(["a"], [], 99)
    assert made == ("00:00 UTC", "`a`", "1 min 1 sec", f"[a]({URL})", "@ann", "a", "| a |\n|---|")
    assert apps_page("https://api.github.com", "") == "https://github.com/settings/apps"
    assert manifest("bot", URL, URL)["hook_attributes"] == {"url": f"{URL}/webhook"}


def test_the_store(world):
    redis, now = connect.impatient(world.settings.redis_url.get_secret_value()), world.clock()
    entry = Entry("1", now, "acme/widget", 1, "ann", "status", "", "answered")
    audit.write(redis, entry, None)
    liveness.beat(redis, "one", now)
    assert (audit.recent(redis, 5), liveness.live_workers(redis, now)) == ([entry], 1)

    record, origin = Record(redis, 1), Origin("1:main")
    record.add_outcomes("unit", [Outcome("1", "unit", "a", origin, Result.PASSED, now, now, 60, 1, URL)], now)
    record.add_witness("it broke", witness := Witness(origin, "a", now, URL, True))
    assert (summarize(record.outcomes("unit")).commits, record.witnesses("it broke")) == (1, [witness])

    Limits(redis, 0, True).block(now + 5)
    assert redis.exists(keys.quota(0))
    redis.close()


def test_an_event_goes_through_the_dead_list_and_a_worker(world):
    pull = world.repo.open_pull("ann")
    subject, now, queue = Subject(world.repo.id, pull.number), world.clock(), open_queue(world.redis)
    event = Event("1", "opened", Repo(world.repo.id, world.repo.name), pull.number, now, now)
    dead.add(world.redis, letter := Dead(event, "a test", now))
    assert dead.read_all(world.redis) == [letter]
    assert dead.retry(queue, letter, now)
    assert inbox.accept(queue, event, now, now + 60).name == "DUPLICATE"
    new_worker(world.runtime)
    look_at(*subject)
    state = read_state(world.redis, subject)
    assert isinstance(state, State)
    assert (state.head.sha, state.requests, state.caught_up_at) == (pull.head, (), 0)


def test_the_inbox_still_offers_its_codecs():
    event = Event("comment-1", "comment", Repo(1, "acme/widget"), 2, 3.0, 4.0)
    assert inbox.EVENT.validate_json(formats.dump_versioned(event)) == event
    assert inbox.REPO.validate_json(formats.dump(event.repo)) == event.repo
