"""What a release stored must open, whole, in every later one. Never edit a released sample; add the next."""

import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from bot.core.audit import Entry
from bot.core.events import Event, Repo
from bot.core.history import Outcome, Witness
from bot.core.state import FORMAT_VERSION, State
from bot.core.triage import Failure
from bot.store import keys
from bot.store.dead import Dead
from bot.store.keys import Subject
from tests.world import AUTHOR

SHAPES = {
    "state": State,
    "event": Event,
    "run event": Event,
    "repo": Repo,
    "dead": Dead,
    "audit": Entry,
    "outcome": Outcome,
    "witness": Witness,
    "failure": Failure,
}


def within(old, new):
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_sample_opens_whole(version, name):
    stored = json.loads((Path(__file__).parent / "stored" / f"format-{version}.json").read_text())[name]
    shape = TypeAdapter(SHAPES[name])
    assert within(stored, shape.dump_python(shape.validate_json(json.dumps(stored)), mode="json"))


def test_a_later_releases_state_is_left_alone(world):
    pull = world.open(failed=["lint"])
    subject, later = Subject(world.repo.id, pull.number), json.dumps({"version": FORMAT_VERSION + 1, "head": 7})
    world.redis.set(keys.state(subject), later)
    assert world.say(pull, AUTHOR, "@bot run ci") is None
    assert world.redis.get(keys.state(subject)).decode() == later
    assert world.redis.llen(keys.inbox(subject)) == 1
