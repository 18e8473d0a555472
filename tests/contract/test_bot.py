"""What the bot sends, held against GitHub's description."""

from tests.contract.checker import Checker
from tests.world import AUTHOR, MAINTAINER


def test_the_bots_calls_are_all_described(new_world):
    world = new_world(app=True)
    world.repo.workflow("CI", "ci.yml", ["a", "b", "c"])
    world.configure("allow: {teams: [acme/ci]}")
    pull = world.open(failed=["a", "b"])
    for body in ("run ci", "run ci [c, nothing]", "run ci [all]"):
        world.say(pull, AUTHOR, f"@bot {body}")
        world.say(pull, MAINTAINER, "@bot status")
        pull.finish()
    world.say(pull, AUTHOR, "@bot run ci [a]")
    world.say(pull, AUTHOR, "@bot cancel")
    world.wait(60)
    assert len(set(world.writes())) >= 6
    assert Checker().calls(world.gh.calls) == []
