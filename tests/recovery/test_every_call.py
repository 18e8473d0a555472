"""Break each call of a command to its CI system in turn, before and after it takes effect: one build, one reply."""

import itertools
import multiprocessing
import random
import threading

import pytest

from bot.sandbox.server import DROPPED
from bot.store import keys
from bot.store.keys import Subject
from tests.systems import LOG, SYSTEMS, Actions, Dispatch
from tests.world import AUTHOR, MAINTAINER, bot_comments, reply_to, rows, work_in_a_child

CHILDREN = multiprocessing.get_context("forkserver")
CHILDREN.set_forkserver_preload(["__main__", "pytest", "tests.world"])


class Saboteur:
    """Fails the nth call to a server, or kills the worker there, before or after the call takes effect."""

    def __init__(self, world, server, nth, when, how, status):
        self.world, self.nth, self.when, self.how, self.status = world, nth, when, how, status
        self.calls, self.lock, self.struck, self.child = itertools.count(), threading.Lock(), False, None
        server.intercept = self

    def __call__(self, method, path, when):
        with self.lock:
            if when != self.when or next(self.calls) != self.nth:
                return None
            self.struck = True
            if self.child:
                self.child.kill()
            return self.status

    def work(self):
        self.work_once()
        self.world.settle()

    def work_once(self):
        self.world.deliver()
        if self.how == "kill" and not self.struck:
            with self.lock:
                self.child = CHILDREN.Process(target=work_in_a_child, args=(self.world.settings, self.world.clock()))
                self.child.start()
            self.child.join(60)
            assert self.child.exitcode == (-9 if self.struck else 0)
            self.child = None
        else:
            self.world.work()


@pytest.mark.parametrize("how", ["kill", "error"])
@pytest.mark.parametrize("system", SYSTEMS, ids=lambda system: system.__name__)
def test_one_build_and_one_reply(new_world, system, how):
    break_each_call(new_world, system, how, rounds=1)


@pytest.mark.parametrize("system", [Actions, Dispatch], ids=lambda system: system.__name__)
def test_a_kill_between_the_rounds_of_a_repeat_neither_loses_nor_doubles_one(new_world, system):
    break_each_call(new_world, system, "kill", rounds=2)


@pytest.mark.parametrize("how", ["kill", "error"])
def test_one_merge_one_reply_and_the_approval_carried(new_world, how):
    world, chance = new_world(write_limits=False), random.Random(how)
    world.repo.workflow("CI", "ci.yml", ["unit"])
    world.shuffle = lambda hooks: [hook for hook in hooks if hook.event in ("issue_comment", "pull_request")]
    for nth, when in ((nth, when) for nth in itertools.count() for when in ("before", "after")):
        world.gh.intercept = None
        pull = world.open(needs_approval=True)
        world.say(pull, MAINTAINER, "@bot ok to test")
        pull.finish()
        world.wait(31)
        old, comments = pull.head, len(bot_comments(pull))
        world.repo.push()
        world.redis.zrem(keys.DUE, str(Subject(world.repo.id, 0)))
        command = world.write(pull, AUTHOR, "@bot update branch")
        saboteur = Saboteur(world, world.gh, nth, when, how, chance.choice([502, DROPPED]))
        saboteur.work_once()
        saboteur.work()  # the webhook of the merge
        if pull.head != old:
            world.repo.push()  # so that a second merge would have something to bring in
        world.wait(45)
        assert world.repo.commits[pull.head].parent == old, (nth, when)
        assert "The approval carries over" in reply_to(command).body, (nth, when)
        assert len(bot_comments(pull)) == comments + 1, (nth, when)
        assert pull.run("CI").status == "queued", (nth, when)
        pull.close()
        if not saboteur.struck:
            assert nth >= 15
            return


def break_each_call(new_world, system, how, rounds):
    """Run the command again for each call, breaking that call. With two rounds, begin at the end of the first."""
    world = new_world(enterprise=True, write_limits=False)  # Enterprise Server names no run in a dispatch's answer
    ci, chance = system(world), random.Random(f"{system.__name__} {how}")
    ci.configure("notify: always")
    # Only the command's calls should break, so keep the bot from recording runs (here) and catching up (below).
    world.shuffle = lambda hooks: [hook for hook in hooks if hook.event in ("issue_comment", "pull_request")]
    for nth, when in ((nth, when) for nth in itertools.count() for when in ("before", "after")):
        ci.server.intercept = None
        pull = world.open()
        ci.begin(pull)
        ci.finish(pull, LOG)
        wanted = ci.starts(pull) + rounds
        world.redis.zrem(keys.DUE, str(Subject(world.repo.id, 0)))
        command = world.write(pull, MAINTAINER, "@bot run ci [unit]" + " repeat=2" * (rounds == 2))
        pull.comment(AUTHOR, f"Not the bot\n\n<!-- runci:comment-{command.id} -->")
        if rounds == 2:
            world.settle()
            ci.finish(pull)
            world.clock.now += 31
        saboteur = Saboteur(world, ci.server, nth, when, how, chance.choice([502, DROPPED]))
        saboteur.work()
        if saboteur.struck and chance.random() < 0.5:
            ci.finish(pull)  # before the bot can look, so that a repeat would be accepted
        world.wait(30 if saboteur.struck else 0)
        assert ci.starts(pull) == wanted, f"work did not resume in 30 s: call {nth}, {when}"
        ci.finish(pull)
        world.clock.now += 30
        saboteur.work()
        world.wait(45)
        assert ci.starts(pull) == wanted, (nth, when)
        [reply] = bot_comments(pull)
        assert rows(reply)["unit"].startswith("✅ passed"), (nth, when)
        assert "CI triggered" in reply.body
        if not saboteur.struck:
            assert nth >= (9 if ci.server is world.gh else 3)
            return
