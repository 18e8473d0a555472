"""An App's workers share one token for each installation, and with it their ETags."""

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from bot.store.cache.tokens import SharedTokens
from tests.world import AUTHOR, MAINTAINER, reply_to
from workers.runtime import Runtime


@pytest.fixture
def world(new_world):
    world = new_world(app=True)
    world.repo.workflow("CI", "ci.yml", ["lint"])
    return world


def another_worker(world):
    world.runtime = Runtime(world.settings, world.clock)
    world.callback(world.runtime.close)


def minted(world):
    return sum(call.path.endswith("access_tokens") for call in world.gh.calls)


@pytest.mark.slow
def test_a_second_worker_mints_nothing_and_gets_304s(world):
    world.open(failed=[])
    world.wait(600)
    world.gh.calls.clear()
    another_worker(world)
    world.wait(600)
    assert {call.status for call in world.gh.calls if not call.path.startswith("/app")} == {304}


def test_a_revoked_token_is_replaced_once_for_all(world):
    pull = world.open(failed=["lint"])
    world.clock.now += 60
    world.gh.expire_tokens()
    for command in ("status", "help"):
        another_worker(world)
        assert world.say(pull, AUTHOR, f"@bot {command}")
    assert minted(world) == 2


def test_a_new_token_that_is_rejected_at_first_is_tried_again(world):
    pull, began = world.repo.open_pull(AUTHOR), world.clock()
    pull.finish(failed=["lint"])
    world.gh.intercept = lambda _method, path, _when: 401 if "/repos" in path and world.clock() < began + 6 else None
    comment = world.write(pull, AUTHOR, "@bot run ci")
    world.wait(10)
    assert "CI triggered" in reply_to(comment).body and minted(world) == 1


def test_redis_holds_no_usable_token(world):
    world.open(failed=[])
    [token], [key] = world.gh.credentials.issued, world.redis.keys("runci:token:*")
    world.redis.config_set("rdbcompression", "no")
    assert not any(token.encode() in name + world.redis.dump(name) for name in world.redis.scan_iter())
    assert 0 < world.redis.ttl(key) < 3600
    other = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    assert SharedTokens(world.redis, other, world.clock).get(world.repo.installation_id, lambda: ("own", 60)) == "own"


def test_a_damaged_token_is_minted_anew(world):
    pull = world.open(failed=[])
    world.redis.set(world.redis.keys("runci:token:*")[0], "nonsense")
    assert world.say(pull, AUTHOR, "@bot help")
    assert minted(world) == 2


def test_a_page_that_appears_behind_an_unchanged_one_is_read(world):
    world.configure("labels: {status: true}")
    world.repo.grant("lead", "admin")
    pull = world.open(failed=[])
    for _ in range(100):
        pull.review(MAINTAINER, "APPROVED")
    world.gh.outbox[:] = world.gh.outbox[-1:]
    world.wait(10)
    assert list(pull.labels) == ["pr-awaiting-merge"]
    pull.review("lead", "CHANGES_REQUESTED")
    world.wait(10)
    assert list(pull.labels) == ["pr-awaiting-response"]
