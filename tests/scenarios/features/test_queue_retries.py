"""Retries in the merge queue, and the note on a pull request whose entry fails."""

import pytest

from bot.store import keys
from bot.store.queue.lease import read_state
from bot.store.records import audit_trail
from tests.systems import LOG, OUTAGE, Azure, Buildkite, Multibranch
from tests.world import MAINTAINER, bot_comments, summary_of

RETRIES = "retries: {automatic: 1, events: [merge_group]}"
COMPILER = "src/a.py:88:10: error: 'old_name' was not declared in this scope\nmake: *** [all] Error 1\n"
BOTH = ["pull_request", "merge_group"]
NOTE = "Failed in the merge queue"


class Queued:
    """A pull request that has passed, and its entry in the queue. `states` is every summary that the entry has had."""

    def __init__(self, world, config=f"summary: true\n{RETRIES}", jobs=("lint", "unit"), on=BOTH, **workflow):
        self.world = world
        world.configure(config)
        world.repo.workflow("CI", "ci.yml", jobs, on=on, **workflow)
        self.pull = world.open(failed=[])
        world.wait(10)
        self.enqueue()

    def enqueue(self):
        self.pull.dequeue()
        self.sha = self.pull.enqueue()
        self.run = self.world.repo.runs_by_sha[self.sha][0]
        self.world.wait(5)

    def finish(self, failed=(), log=OUTAGE):
        self.run.finish(failed, log=log)
        return self.summary()

    def summary(self):
        return summary_of(self.world, self.pull, self.sha)[0]

    @property
    def states(self):
        posted = (call for call in self.world.gh.calls if call.path.endswith(f"/statuses/{self.sha}"))
        return [call.body["state"] for call in posted]

    @property
    def comment(self):
        self.world.wait(10)
        [comment] = bot_comments(self.pull)
        return comment.body


def trail(world):
    return [(entry.number, entry.command, entry.outcome) for entry in audit_trail.recent(world.redis, 10)]


def test_an_outage_is_retried_while_the_summary_stays_pending(unruly):
    entry = Queued(unruly)
    entry.run.job("unit").finish("failure", log=OUTAGE)
    assert summary_of(unruly, entry.pull, entry.sha) == ("pending", "Retrying unit, after a flake or an outage")
    assert (entry.finish(), entry.run.attempt) == ("pending", 2)
    assert entry.finish() == "success"
    assert "failure" not in entry.states and entry.states.count("pending") <= 3
    assert (entry.run.executions("lint"), entry.run.executions("unit")) == (1, 2)
    assert trail(unruly) == [(entry.pull.number, "retry [unit] in the merge queue", "passed")]
    assert NOTE not in entry.comment


@pytest.mark.slow
def test_lost_webhooks_only_delay_it_and_nothing_is_kept(world):
    entry = Queued(world)
    world.lose_webhooks()
    for failed in (["unit"], []):
        entry.finish(failed)
        world.wait(130)
    assert (entry.summary(), entry.run.attempt) == ("success", 2) and "failure" not in entry.states
    world.clock.now += 2 * 3600
    world.wait(130)
    state = read_state(world.redis, keys.Subject(world.repo.id, 0))
    assert not (state.requests or state.remembered.our_runs or state.repo.merge_groups)


@pytest.mark.slow
def test_a_known_flake_is_retried_until_the_budget_is_spent(world):
    entry = Queued(world)
    other = world.open(author=MAINTAINER)
    other.finish(["unit"], log=LOG)
    other.run("CI").rerun(jobs=["unit"])
    other.finish()
    world.wait(5)
    assert entry.finish(["unit"], LOG) == "pending"
    assert (entry.finish(["unit"], LOG), entry.run.attempt) == ("failure", 2)
    for words in (NOTE, "unit: known flaky", "test_shutdown", "Not retried: it has already had 1 re-run."):
        assert words in entry.comment


@pytest.mark.slow
def test_a_real_failure_beside_an_outage_fails_before_the_run_ends(world):
    entry = Queued(world, jobs=["lint", "unit", "slow"])
    entry.run.job("unit").finish("failure", log=OUTAGE)
    assert entry.summary() == "pending"
    entry.run.job("lint").finish("failure", log=COMPILER)
    world.wait(30)
    assert entry.summary() == "failure"
    assert (entry.finish(), entry.run.attempt) == ("failure", 1)
    assert "lint: likely this change" in entry.comment and "old_name" in entry.comment


@pytest.mark.slow
@pytest.mark.parametrize(("optional", "attempts"), [([], 2), (["extra"], 3)])
def test_a_gate_and_the_legs_that_failed_fast_come_back_and_nothing_else(world, optional, attempts):
    legs = ["unit (a)", "unit (b)"]
    config = f"summary: {{optional: [extra]}}\n{RETRIES}"
    entry = Queued(world, config, [*legs, "extra", "gate"], needs={"gate": legs}, gates=["gate"], fail_fast=legs)
    entry.run.job("unit (a)").finish("failure", log=OUTAGE)
    world.deliver()
    entry.finish(optional, COMPILER)
    for _ in range(attempts):
        entry.finish()
    assert (entry.summary(), entry.run.attempt, entry.run.executions("extra")) == ("success", attempts, 1)
    assert "failure" not in entry.states


@pytest.mark.slow
def test_a_job_that_gave_up_on_seeing_the_flake_comes_back(world):
    entry = Queued(world)
    entry.run.job("unit").finish("failure", log=OUTAGE)
    entry.finish(["lint"], "##[error]Fast-fail: skipping, since unit has failed\n")
    assert (entry.finish(), entry.run.attempt) == ("success", 2) and "failure" not in entry.states


@pytest.mark.slow
def test_a_push_run_on_the_queues_branch_is_the_queues(world):
    entry = Queued(world, "summary: true\nretries: {automatic: 1, events: [merge_group, push]}", on=[*BOTH, "push"])
    push = world.repo.runs_by_sha[entry.sha][1]
    push.finish(["unit"], log=OUTAGE)
    assert (entry.finish(), push.attempt) == ("pending", 2)
    push.finish()
    assert (entry.summary(), push.attempt) == ("success", 2)


@pytest.mark.slow
def test_the_bases_own_run_of_a_merged_entry_is_not_the_queues(world):
    entry = Queued(world, "summary: true\nretries: {automatic: 1, events: [merge_group, push]}", on=[*BOTH, "push"])
    world.repo.runs_by_sha[entry.sha][1].finish()
    assert entry.finish() == "success"
    entry.pull.dequeue()
    world.repo.move("main", entry.sha, MAINTAINER)  # the queue lands the very commit that it has tested
    on_main = world.repo.runs_by_sha[entry.sha][-1]
    on_main.finish(["unit"], log=OUTAGE)
    world.wait(40)
    assert (entry.states, on_main.attempt) == (["pending", "success"], 2) and NOTE not in entry.comment


@pytest.mark.slow
def test_an_entrys_own_flake_is_no_excuse_for_its_next(world):
    entry = Queued(world, on=[*BOTH, "push"])
    push = world.repo.runs_by_sha[entry.sha][1]
    push.finish(["unit"], log=LOG)
    push.rerun(jobs=["unit"])
    push.finish()
    world.wait(10)
    entry.enqueue()
    assert (entry.finish(["unit"], LOG), entry.run.attempt) == ("failure", 1)


@pytest.mark.slow
@pytest.mark.parametrize("why", ["left", "deploys", "refused", "no log", "log errors", "mistake", "cancelled"])
def test_what_is_not_retried_fails_promptly(world, why):
    entry = Queued(world, needs={"lint": ["unit"]}, deploys=["lint"] * (why == "deploys"))
    path, status = {"refused": ("/rerun", 403), "no log": ("/logs", 410), "log errors": ("/logs", 502)}.get(
        why, ("?", 0)
    )
    world.gh.intercept = lambda method, called, when: status if called.endswith(path) and when == "before" else None
    if why == "left":
        entry.pull.dequeue()
    if why == "mistake":
        world.configure("summary: maybe")
    if why == "cancelled":
        entry.run.cancel(MAINTAINER)
    entry.finish(["unit"])
    world.wait(40 if why == "log errors" else 0)
    assert (entry.summary(), entry.run.attempt) == ("failure", 1)
    world.gh.intercept = None
    world.wait(130)
    assert (entry.summary(), entry.run.attempt) == ("failure", 1)
    assert NOTE in entry.comment
    assert ("may deploy to an environment" in entry.comment) == (why == "deploys")
    assert [outcome for *_, outcome in trail(world)] == ["not started"] * (why == "refused")


@pytest.mark.slow
def test_a_rerun_that_github_never_shows_is_not_waited_for_for_good(world):
    entry = Queued(world)
    entry.run.rerun = lambda *_: None
    assert entry.finish(["unit"]) == "pending"
    world.wait(300)
    assert "failure" not in entry.states
    world.wait(330)
    assert (entry.summary(), len(world.writes("rerun"))) == ("failure", 1)


@pytest.mark.slow
def test_read_only_mode_starts_nothing_then_or_later(new_world):
    world = new_world(read_only="acme/*")
    entry = Queued(world)
    entry.run.finish(["unit"], log=OUTAGE)
    world.wait(40)
    assert not world.writes() and trail(world) == [(1, "retry [unit] in the merge queue", "read-only")]
    world.restart(read_only=())
    entry.pull.comment(MAINTAINER, "@bot help")
    world.wait(130)
    assert entry.run.attempt == 1


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["push", "later entry"])
def test_the_note_needs_no_retries_reaches_an_idle_pull_request_and_goes_away(world, ending):
    entry = Queued(world, "summary: true")
    entry.pull.dequeue()
    world.clock.now += 3 * 24 * 3600
    world.wait(130)
    entry.enqueue()
    assert entry.finish(["unit"], LOG) == "failure"
    for words in (NOTE, entry.sha[:7], f"/job/{entry.run.job('unit').id}) (failed)", "unit: unknown", "test_shutdown"):
        assert words in entry.comment
    assert summary_of(world, entry.pull)[0] == "success"
    world.push(entry.pull) if ending == "push" else entry.enqueue()
    world.wait(20)
    assert NOTE not in entry.comment


@pytest.mark.slow
@pytest.mark.parametrize("how", ["push", "later entry", "cancelled"])
def test_an_entry_that_was_replaced_or_withdrawn_leaves_no_note(world, how):
    entry = Queued(world, "summary: true")
    old = entry.run
    entry.pull.dequeue()
    {"push": lambda: world.push(entry.pull), "later entry": entry.enqueue, "cancelled": old.cancel}[how]()
    old.finish(["unit"], log=LOG)
    world.wait(40)
    assert NOTE not in entry.comment


@pytest.mark.slow
@pytest.mark.parametrize("case", ["passes", "fails again", "only"])
@pytest.mark.parametrize("kind", [Multibranch, Buildkite, Azure])
def test_a_build_on_a_server_is_retried_too_and_its_private_log_never_quoted(new_world, kind, case):
    world = new_world(excerpts="off")
    ci, only = kind(world), "only: {users: [maintainer]}" * (case == "only")
    entry = Queued(world, f"summary: true\n{RETRIES}\njobs: {{unit: {{{ci.keys}, {only}}}}}", ["lint"])
    branch = entry.run.trigger.branch
    job = ci.project.branch(branch) if kind is Multibranch else ci.pipeline.build_branch(branch)

    def finish(fails):
        if kind is Multibranch:
            job.start().finish("FAILURE" if fails else "SUCCESS", log=OUTAGE)
        else:
            job.finish([ci.step] * fails, log=OUTAGE)
        world.wait(40)

    finish(fails=True)
    entry.finish()
    if not only:
        assert "failure" not in entry.states and [outcome for *_, outcome in trail(world)] == ["running"]
        finish(fails=case == "fails again")
    assert len([call for call in ci.server.calls if call.method != "GET"]) == (not only)
    if case == "passes":
        assert entry.summary() == "success" and "failure" not in entry.states
    else:
        assert entry.summary() == "failure"
        assert "infrastructure" in entry.comment and "example.org" not in entry.comment
