"""A busy repository on simulated time: pushes of many workflows and jobs, with every feature on."""

import heapq
import itertools
import random
from dataclasses import dataclass

ALL_FEATURES = """
summary: true
labels: {status: true, external: [contributor]}
template: {Why: any}
guard: true
retries: {automatic: 2}
"""
BODY = "## Why\nIt was slow."
COMPILE_ERROR = "src/widget.cc:88:10: error: '{}' was not declared in this scope\n"
WORKFLOWS = 15


def set_up(repo, jobs=150, workflows=WORKFLOWS):
    repo.write_file(".github/runci.yml", ALL_FEATURES)
    for n in range(workflows):
        repo.workflow(f"CI {n}", f"ci-{n}.yml", [f"job-{job}" for job in range(n, jobs, workflows)])


class Timetable:
    """What people and CI will do, each at its time. The bot works in between."""

    def __init__(self, world, seed=1):
        self.world, self.chance = world, random.Random(seed)
        self._actions, self._order = [], itertools.count()

    def after(self, seconds, action):
        heapq.heappush(self._actions, (self.world.clock() + seconds, next(self._order), action))

    def run_ci(self, pull, seconds, failing):
        """Schedule the head's unfinished jobs to begin at once, and to end evenly over `seconds` in random order."""
        jobs = [job for run in pull.runs for job in run.jobs if job.status != "completed"]
        self.chance.shuffle(jobs)
        failed = self.chance.sample(jobs, failing)
        self.after(1, lambda: [job.start() for job in jobs])
        for nth, job in enumerate(jobs, 1):
            self.after(1 + nth * (seconds - 1) / len(jobs), lambda job=job: self._end(job, job in failed))

    def _end(self, job, fails):
        # Each error is new, or those that pass on a re-run would make the later ones known flaky.
        log = COMPILE_ERROR.format("".join(self.chance.choices("ghijklmnop", k=8))) if fails else ""
        job.finish("failure" if fails else "success", self.world.gh.now() - job.started_at, log)

    def play(self, then_wait=60):
        while self._actions:
            at, _, action = heapq.heappop(self._actions)
            self.world.wait(max(0, at - self.world.clock()))
            action()
        self.world.wait(then_wait)


@dataclass(frozen=True)
class Cost:
    requests: int
    charged: int
    writes: int


def api_calls(calls, repo):
    """Return the calls to the repository's API, which leaves out log downloads and the minting of tokens."""
    return [call for call in calls if call.path.startswith(f"/repos/{repo.name}/")]


def installation_calls(calls):
    """Return the calls that count towards the installation's quota, unless they got a 304."""
    return [call for call in calls if call.path.startswith(("/repos", "/orgs/", "/installation/"))]


def cost(calls):
    return Cost(len(calls), sum(call.status != 304 for call in calls), sum(call.method != "GET" for call in calls))


def green_pull(world):
    """Return a pull request whose first commit passed some time ago."""
    pull = world.open(failed=[], body=BODY)
    world.wait(600)
    return pull


def one_push(world, pull, seconds, failing=7, seed=1):
    """Push, play CI, and return the calls made until two minutes after the last job's end."""
    before, timetable = len(world.gh.calls), Timetable(world, seed)
    pull.push()
    timetable.run_ci(pull, seconds, failing)
    timetable.play(then_wait=120)
    return world.gh.calls[before:]
