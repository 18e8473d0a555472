"""Break each GitHub call of a quarantine, its end, a recovery and a fixed base, before and after it takes effect."""

import random
import re
import threading
from collections import Counter

import pytest

from bot.sandbox.server import DROPPED
from bot.store.queue.scheduler import sweep
from bot.store.records import audit_trail
from tests.recovery.test_every_call import Saboteur
from tests.scenarios.features.test_quarantine import TEST
from tests.scenarios.triage.test_incidents import PEOPLE, attempts, notices
from tests.systems import LOG, OUTAGE
from tests.world import AUTHOR, MAINTAINER, bot_comments, reply_to, rows

RESUME_SECONDS = 45  # for a dead worker's lease to lapse, or a failed step to be tried again

pytestmark = pytest.mark.parametrize("how", ["kill", "error"])


@pytest.fixture
def world(new_world):
    world = new_world(write_limits=False, poll_seconds=3600)  # so that no catch-up makes up for a lost step
    world.gh.quota_remaining = 10**9
    world.repo.workflow("CI", "ci.yml", ["unit"], on=["pull_request", "push"], push_branches="main")
    world.configure("summary: true\ngreeting: false")
    return world


class Breaker:
    """Each time that the same work is done, breaks a call that it hasn't yet. It is true until none is left.

    A call is known by its route and not by its place, since caches and the repository's rounds shift the places.
    """

    def __init__(self, world, how):
        self.world, self.how, self.chance = world, how, random.Random(how)
        self.broken, self.is_through = [], False

    def __bool__(self):
        return not self.is_through

    def __repr__(self):
        return f"{self.how} at {self.broken[-1:]}"

    def strike(self, is_done):
        """Work until a call has broken, or until the work is done with none broken."""
        world, seen, lock = self.world, Counter(), threading.Lock()
        saboteur = Saboteur(world, world.gh, 0, "now", self.how, self.chance.choice([502, DROPPED]))

        def intercept(method, path, when):
            call = when, method, re.sub(r"/([0-9a-f]{40}|\d+)\b", "/N", path)
            with lock:
                seen[call] += 1
                # A read has no effect, so to the bot a break after it is the same as one before.
                if saboteur.struck or (*call, seen[call]) in self.broken or (when, method) == ("after", "GET"):
                    return None
                self.broken.append((*call, seen[call]))
                return saboteur(method, path, "now")

        world.gh.intercept, deadline = intercept, world.clock() + RESUME_SECONDS
        while not (saboteur.struck or is_done()):  # the work takes several visits, some of them seconds apart
            assert world.clock() < deadline, "the work was not done, though no call broke"
            world.clock.now += 2
            world.deliver()
            sweep(world.runtime.queue, world.host_clock())
            if world.runtime.queue.count:
                saboteur.work_once()
        world.gh.intercept, self.is_through = None, not saboteur.struck

    def has_broken(self, method, part):
        """Whether such a write was broken both before and after it took effect."""
        return {when for when, verb, route, _ in self.broken if verb == method and part in route} == {"before", "after"}


def failing(world, log, authors=(AUTHOR,)):
    pulls = [world.repo.open_pull(author) for author in authors]
    for pull in pulls:
        pull.finish(["unit"], log=log)
    world.wait(20)
    return pulls


def state_of(pull):
    return pull.statuses["runci/summary"].state


def shown(pull):
    """Return the summary's state, and whether its one comment says that the failure is in quarantine."""
    [summary] = bot_comments(pull)
    return state_of(pull), "in quarantine and so not blocking" in summary.body


def audited(world):
    return [(entry.number, entry.command, entry.outcome) for entry in audit_trail.recent(world.redis, 200)]


def quarantine(world, pull):
    issue = world.repo.issue(MAINTAINER)
    return issue, world.write(pull, MAINTAINER, f"@bot quarantine [{TEST}] #{issue.number}")


def test_a_quarantine_gets_one_reply_and_passes_another_pull_request(world, how):
    breaker, pull = Breaker(world, how), world.open(failed=[])
    while breaker:
        [other], comments = failing(world, LOG), len(bot_comments(pull))
        issue, command = quarantine(world, pull)
        breaker.strike(lambda other=other: shown(other) == ("success", True))
        world.wait(RESUME_SECONDS)
        assert shown(other) == ("success", True), breaker
        assert f"Quarantined while [#{issue.number}]" in reply_to(command).body, breaker
        assert len(bot_comments(pull)) == comments + 1, breaker
        assert sum(f"] #{issue.number}" in command for _, command, _ in audited(world)) == 1, breaker
        other.close()
        issue.close()
        world.settle()
    assert breaker.has_broken("POST", "/comments") and breaker.has_broken("POST", "/statuses/")


def test_closing_the_issue_withdraws_the_green(world, how):
    breaker, pull, [other] = Breaker(world, how), world.open(failed=[]), failing(world, LOG)
    while breaker:
        issue, _ = quarantine(world, pull)
        world.wait(20)
        assert shown(other) == ("success", True)
        issue.close()
        breaker.strike(lambda: shown(other) == ("failure", False))
        world.wait(RESUME_SECONDS)
        assert shown(other) == ("failure", False), breaker
        assert audited(world).count((0, f"quarantine [{TEST}] #{issue.number}", "ended")) == 1, breaker
    assert breaker.has_broken("POST", "/statuses/") and breaker.has_broken("PATCH", "/comments/")


def test_a_recovery_makes_one_rerun(world, how):
    """From the pass that ends the outage. The fault comes back for each new pull request, so it needs no others."""
    world.configure("summary: true\ngreeting: false\nretries: {recover: 1000}")
    breaker = Breaker(world, how)
    for pull in failing(world, OUTAGE, PEOPLE):
        pull.close()
    while breaker:
        [pull] = failing(world, OUTAGE)
        assert "I will run `unit` again" in bot_comments(pull)[0].body and attempts([pull]) == [1], breaker
        world.repo.push()
        world.repo.runs[-1].finish()
        breaker.strike(lambda pull=pull: len(bot_comments(pull)) == 2 and state_of(pull) == "pending")
        if attempts([pull]) == [2] and breaker.chance.random() < 0.5:
            pull.finish()  # before the bot can look, so that a repeat would be accepted
        world.wait(RESUME_SECONDS)
        assert attempts([pull]) == [2], breaker
        pull.finish()
        world.wait(RESUME_SECONDS)
        assert attempts([pull]) == [2] and state_of(pull) == "success", breaker
        _summary, retries = bot_comments(pull)
        assert rows(retries)["unit"].startswith("✅ passed"), breaker
        assert audited(world).count((pull.number, "retry [unit] because of an outage", "passed")) == 1, breaker
    assert breaker.has_broken("POST", "/rerun") and breaker.has_broken("POST", "/comments")


def test_a_fixed_base_is_told_once(world, how):
    breaker = Breaker(world, how)
    while breaker:
        # Another fault each time, since one that comes and goes on the base is a flake.
        log = LOG.replace("shutdown", f"case_{len(breaker.broken)}")
        world.repo.push()
        world.repo.runs[-1].finish(["unit"], log=log)
        [pull] = failing(world, log)
        assert "broken on the base branch" in bot_comments(pull)[0].body
        world.repo.push()
        world.repo.runs[-1].finish()
        breaker.strike(lambda pull=pull: notices(pull))
        world.wait(2 * RESUME_SECONDS)
        assert len(notices(pull)) == 1 and len(bot_comments(pull)) == 2 and attempts([pull]) == [1], breaker
        pull.close()
    assert breaker.has_broken("POST", "/comments")
