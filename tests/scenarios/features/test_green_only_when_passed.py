"""Whatever happens on a commit, the summary is green only when every blocking job's latest real result is a pass."""

import random
from functools import partial

import pytest

from tests.marks import slow
from tests.world import MAINTAINER, summary_of

STEPS = 14
JOBS = ["setup", "lint", "test (a)", "test (b)", "gate"]
NEEDS = {"test (a)": ["setup"], "test (b)": ["setup"], "gate": ["test (a)", "test (b)"]}


def latest_real_results(pull, base_since):
    """Return each job's latest result in the sandbox, ignoring copies from earlier attempts and jobs never reached."""
    results = {}
    executions = [job for run in pull.runs for job in run.all_jobs if job.executed]
    for job in sorted(executions, key=lambda job: (job.attempt_began, job.run.id)):
        results[job.name] = job.conclusion if job.run.created_at >= base_since else "old base"
    return results


def history(pull):
    jobs = (job for run in pull.runs for job in run.all_jobs)
    return "\n".join(
        f"{j.run.number}.{j.attempt} at {j.attempt_began}: {j.name} {j.conclusion} {j.executed}" for j in jobs
    )


def step(world, pull, workflow, rng):
    going = [job for run in pull.runs for job in run.jobs if job.status != "completed"]
    ended = [run for run in pull.runs if run.status == "completed" and run.conclusion != "skipped"]
    choice = rng.random()
    if going and choice < 0.6:
        rng.choice(going).run.finish(failed=[job for job in JOBS if rng.random() < 0.1], seconds=1)
    elif going and choice < 0.75:
        rng.choice(going).finish(rng.choice(["success", "success", "failure"]), seconds=1)
    elif going and choice < 0.8:
        rng.choice(going).run.supersede()
    else:
        workflow.skips = {job for job in JOBS[1:] if rng.random() < 0.3}
        if ended and rng.random() < 0.6:
            rng.choice(ended).rerun(jobs=rng.choice([None, [rng.choice(JOBS)]]))
        else:
            pull.add_label(MAINTAINER, f"label-{world.gh.next_id()}")


def unruly(hooks, rng, lost):
    """Return the webhooks shuffled and doubled, after dropping the share `lost` of the job events."""
    kept = [hook for hook in hooks if hook.event != "workflow_job" or not lost or rng.random() >= lost]
    return rng.sample(kept * 2, len(kept) * 2)


@pytest.mark.parametrize(
    ("seed", "lost"),
    [slow(0, 0), slow(1, 0), slow(47, 0), slow(2, 0.1), (3, 0.3), slow(4, 0.5), slow(5, 0.8), slow(6, 1)],
)
def test_green_means_passed(world, seed, lost):
    rng = random.Random(seed)
    optional = rng.choice([[], ["lint"], ["setup"]])
    world.configure(f"greeting: false\nsummary: {{optional: {optional}}}")
    legs = JOBS[2:4] if rng.random() < 0.5 else []
    workflow = world.repo.workflow(
        "CI", "ci.yml", JOBS, ["pull_request", "labeled"], NEEDS, gates=["gate"], fail_fast=legs
    )
    world.shuffle = partial(unruly, rng=rng, lost=lost)
    pull, base_since = world.open(), 0
    for turn in range(STEPS + 1):
        world.clock.now += 5
        if turn == STEPS:  # whatever came before, a clean run must turn it green
            workflow.skips = set()
            pull.finish(seconds=1)
            world.clock.now += 5
            pull.add_label(MAINTAINER, "last")
            pull.finish(seconds=1)
        elif rng.random() < 0.04:
            pull.retarget(f"release-{turn}")
            base_since = world.gh.now()
        else:
            step(world, pull, workflow, rng)
        green = summary_of(world, pull)[0] == "success"
        results = latest_real_results(pull, base_since)
        blocking = {name: result for name, result in results.items() if name not in optional}
        assert not green or set(blocking.values()) <= {"success"}, history(pull)
    assert green


FLAKE = "FAILED tests/test_pool.py::test_drain - assert 1 == 0\n"
EXIT = "##[error]Process completed with exit code 1.\n"
STOPPED = "!!!!!!!!!! stopping after 1 failures !!!!!!!!!!\n"
# A failed job's log and skipped steps. Only the first may pass by quarantine.
FAILURES = [
    (FLAKE, []),
    (FLAKE + "FAILED tests/test_api.py::test_get - KeyError\n", []),
    (FLAKE + STOPPED, []),
    (FLAKE, ["mypy"]),
    (EXIT, []),
]


def finish_one(job, rng):
    if job.name == "gate":
        is_shut = any(job.run.job(name).conclusion not in ("success", "skipped") for name in NEEDS["gate"])
        log = rng.choice([EXIT, EXIT, EXIT, FAILURES[1][0]]) if is_shut else None
    else:
        log, job.later_steps = rng.choices([(None, []), *FAILURES], [20, 24 if "test" in job.name else 2, 1, 1, 1, 1])[
            0
        ]
    job.finish("failure" if log else "success", seconds=1, log=log or "")


def may_be_green(run, is_quarantined):
    """Whether each job's latest real result is a pass, or only the quarantined test and nothing left undone."""
    ran = {job.name: job for job in run.all_jobs if job.executed}
    if len(ran) < len(JOBS) or any(job.conclusion not in ("success", "failure") for job in ran.values()):
        return False
    failed = [job for job in ran.values() if job.conclusion == "failure"]
    harmless = (
        (job.log, list(job.later_steps)) == ((EXIT, []) if job.name == "gate" else FAILURES[0]) for job in failed
    )
    return not failed or (is_quarantined and all(harmless))


@pytest.mark.parametrize(
    ("seed", "lost"), [slow(seed, lost) for seed, lost in enumerate([0, 0, 0, 0.3, 0.3, 0.6, 1, 1])]
)
def test_with_a_quarantine_green_means_that_nothing_else_failed(world, seed, lost):
    rng = random.Random(seed)
    world.configure("greeting: false\nsummary: true")
    world.repo.workflow("CI", "ci.yml", JOBS, needs=NEEDS, gates=["gate"], fail_fast=JOBS[2:4] * (seed % 4 == 3))
    world.shuffle = partial(unruly, rng=rng, lost=lost)
    pull, issue, greens = world.open(), None, set()
    for _ in range(3 * STEPS):
        world.clock.now += 5
        run, choice = pull.run("CI"), rng.random()
        if choice < (0.1 if issue else 0.5):
            if not issue:
                issue = world.repo.issue(MAINTAINER)
                world.say(pull, MAINTAINER, f"@bot quarantine [tests/test_pool.py::test_drain] #{issue.number}")
            elif choice < 0.05:
                issue = issue.close()
            else:
                issue = None
                world.write(pull, MAINTAINER, "@bot unquarantine [tests/test_pool.py::test_drain]")
        elif run.status != "completed":
            for job in [job for job in run.jobs if job.status != "completed"][: rng.randint(1, 2)]:
                if job.status != "completed":
                    finish_one(job, rng)
        elif choice < 0.8:
            run.rerun(jobs=rng.choice([None, ["test (a)"], ["test (b)"], ["lint"]]))
        else:
            pull.push(files=["tests/test_pool.py" if choice > 0.95 else "src/a.py"])
        green, run = summary_of(world, pull)[0] == "success", pull.run("CI")
        assert green == may_be_green(run, bool(issue) and pull.files == ["src/a.py"]), history(pull)
        greens.add((green, run.conclusion))
    assert (True, "failure") in greens
