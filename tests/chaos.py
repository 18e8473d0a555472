"""Give a real `runci serve` commands while its calls fail and its processes are killed, then count.

An outage also ends meanwhile, and the bot must re-run each pull request that it failed, once.

Run it as `python -m tests.chaos`. The seed fixes the commands, the kills and the series of failures;
which call meets which failure still depends on timing.
"""

import argparse
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from redis import Redis

from bot.cli.serve.listening import free_port
from bot.sandbox import azure as azure_sandbox
from bot.sandbox import buildkite
from bot.sandbox.github import GitHub, Pull
from bot.sandbox.jenkins import Jenkins
from bot.sandbox.jenkins.jobs import Job
from bot.sandbox.server import DROPPED
from bot.store import keys
from bot.store.queue.lease import read_state
from bot.store.redis.private_server import socket_url
from tests.processes import living_processes, runci, wait_for, wait_until_gone
from tests.systems import (
    LOG,
    OUTAGE,
    Azure,
    AzureStep,
    Buildkite,
    BuildkiteStep,
    PlainJob,
    PlainJobWithNoMarker,
    System,
)
from tests.world import AUTHOR, MAINTAINER, SECRET, bot_comments, rows

WORKERS = 4
FAILING_SHARE = 0.05
FAILURES = (502, DROPPED)
COMMANDS_A_REPO = 100
COMMANDS_A_KILL = 20
COMMANDS_A_RECOVERY = 25  # at the highest pace, the recovery then lasts about as long as the commands
COMMAND_GAP_SECONDS = 0.15
BUILD_SECONDS = 0.3  # short, since both systems swallow a second trigger while the first is waiting
DRAIN_SECONDS = 600  # for the work that is left after the last command
STUCK_SECONDS = 90  # give up if no command finishes for this long: several leases and catch-up rounds
UPDATE = "update branch"
# Victims and jobs are dealt in turn and then shuffled, so that a short run has every kind too.
VICTIMS = ("worker", "web", "redis", "serve", "worker", "worker", "web", "worker", "redis", "worker")
JOBS = ("unit", "edge", "gpu", "benchmark", UPDATE, *["unit"] * 5)
# One command in ten goes to these, each in a repository of its own. Buildkite's limit on calls allows no more.
OTHERS = (PlainJob, PlainJobWithNoMarker, Buildkite, BuildkiteStep, Azure, AzureStep)
CONFIG = """
jobs:
  edge: {jenkins: "%s/edge"}
  gpu: {label: ci/gpu, workflow: gpu.yml}
  benchmark: {dispatch: benchmark.yml}
"""


class CountingGitHub(GitHub):
    def __init__(self):
        super().__init__()
        self.undelivered = []

    def send(self, delivery):
        status = super().send(delivery)
        if not 200 <= status < 300:
            self.undelivered.append(delivery)
        return status


@dataclass(frozen=True)
class Command:
    """A command with a pull request to itself, so that every build and every comment there is its doing."""

    job: str
    pull: Pull
    jenkins_job: Job | None
    system: System | None = None  # for one of OTHERS
    starts_before: int = 0

    @property
    def kind(self):
        return type(self.system).__name__ if self.system else self.job

    def write(self):
        text = f"@bot run ci [{self.job}]"
        if self.system or self.job in ("gpu", "benchmark"):
            return self.pull.comment(MAINTAINER, f"@bot ok to test {self.pull.head}\n{text}")
        return self.pull.comment(AUTHOR, text)

    @property
    def is_lost(self):
        return not (builds_of(self)[self.job] and has_passed(self))

    @property
    def is_doubled(self):
        return builds_of(self).total() > 1 or len(bot_comments(self.pull)) > 1

    def __str__(self):
        return f"builds {dict(builds_of(self))}"


@dataclass(frozen=True)
class Report:
    commands: Counter
    recoveries: int
    kills: Counter
    calls: int
    failed_calls: int
    undelivered: int
    undelivered_commands: int
    lost: list[str]
    doubled: list[str]
    at_rest: bool
    seconds: float

    @property
    def passed(self):
        return self.at_rest and not self.lost and not self.doubled

    def __str__(self):
        lines = [f"LOST {line}" for line in self.lost[:20]] + [f"DOUBLED {line}" for line in self.doubled[:20]]
        lines += [
            f"commands              {tally(self.commands)}",
            f"recoveries            {self.recoveries}",
            f"kills                 {tally(self.kills)}",
            f"failed calls          {self.failed_calls} of {self.calls}",
            f"undelivered webhooks  {self.undelivered}, of which commands {self.undelivered_commands}",
            f"lost                  {len(self.lost)}",
            f"doubled               {len(self.doubled)}",
            f"time                  {self.seconds:.0f} s" + ("" if self.at_rest else ", and work was still left"),
        ]
        return "\n".join(lines)


def tally(counts):
    return f"{counts.total()} ({', '.join(f'{name} {count}' for name, count in sorted(counts.items()))})"


def deal(kinds, count, rng):
    return rng.sample([kinds[n % len(kinds)] for n in range(count)], count)


def new_project(github, jenkins, name):
    repo = github.repo(f"acme/{name}")
    repo.grant(MAINTAINER, "write")
    repo.workflow("CI", "ci.yml", ["lint", "unit"])
    repo.workflow("GPU", "gpu.yml", ["cuda"], ["labeled"], label="ci/gpu")
    inputs = ["runci_pr", "runci_sha", "runci_id"]
    repo.workflow("Bench", "benchmark.yml", ["measure"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
    repo.write_file(".github/runci.yml", CONFIG % name)
    return jenkins.project(f"{name}/edge", repo)


@dataclass(frozen=True)
class Update:
    """An `update branch` on an approved commit. The run asks of it only what it asks of a `Command`."""

    pull: Pull
    old_head: str
    kind = UPDATE

    def write(self):
        return self.pull.comment(MAINTAINER, f"@bot ok to test {self.old_head}\n@bot update branch")

    def fall_behind(self):
        """Move the base on after a merge, so that a second would have something to bring in."""
        if self.pull.base_sha == self.pull.repo.branches[self.pull.base]:
            self.pull.repo.push()

    @property
    def merges(self):
        return sum(bool(self.pull.repo.commits[sha].merged) for sha in self.pull.repo.history(self.pull.head))

    @property
    def is_lost(self):
        return not (self.merges and any("approval carries over" in reply.body for reply in bot_comments(self.pull)))

    @property
    def is_doubled(self):
        return self.merges > 1 or len(bot_comments(self.pull)) > 1

    def __str__(self):
        return f"merges {self.merges}"


def new_update(repo):
    pull = repo.open_pull(AUTHOR)
    pull.finish(seconds=1)
    repo.push()
    return Update(pull, pull.head)


def new_command(project, job):
    if job == UPDATE:
        return new_update(project.repo)
    pull = project.repo.open_pull(AUTHOR)
    pull.finish(failed=["unit"], seconds=1)
    jenkins_job = project.discover(pull)
    jenkins_job.run("FAILURE", seconds=1)
    return Command(job, pull, jenkins_job)


def new_other(github, servers, kind):
    repo = github.repo(f"acme/{kind.__name__}")
    repo.grant(MAINTAINER, "write")
    system = kind(SimpleNamespace(repo=repo, configure=partial(repo.write_file, ".github/runci.yml"), **servers))
    system.configure()
    return system


def new_other_command(system):
    pull = system.world.repo.open_pull(AUTHOR)
    system.begin(pull)
    system.finish(pull, LOG)
    return Command("unit", pull, None, system, system.starts(pull))


@dataclass(frozen=True)
class Recovery:
    """A pull request that an outage failed. Nobody comments on it, so every re-run is `retries.recover`'s."""

    pull: Pull
    kind = "recovery"

    @property
    def reruns(self):
        run = self.pull.run("CI")
        return +Counter({job: run.executions(job) - 1 for job in run.workflow.jobs})

    @property
    def is_lost(self):
        summary = self.pull.statuses.get("runci/summary")
        has_passed = any(rows(reply).get("unit", "").startswith("✅ passed") for reply in bot_comments(self.pull))
        return not (self.reruns["unit"] and has_passed and summary and summary.state == "success")

    @property
    def is_doubled(self):
        kinds = [re.findall(r"<!-- runci:([a-z]+)", reply.body)[-1] for reply in bot_comments(self.pull)]
        return self.reruns.total() > 1 or len(kinds) > len(set(kinds))

    def __str__(self):
        return f"re-runs {dict(self.reruns)}"


def new_outage_repo(github):
    repo = github.repo("acme/outage")
    repo.grant(MAINTAINER, "write")
    repo.workflow("CI", "ci.yml", ["lint", "unit"])
    repo.write_file(".github/runci.yml", "greeting: false\nsummary: true\nretries: {recover: 1000}")
    return repo


def begin_outage(github, repo, count):
    """Fail that many people's pull requests on the network, and wait until the bot has told each of the outage."""
    pulls = [repo.open_pull(f"{AUTHOR}-{n}") for n in range(count)]
    for pull in pulls:
        pull.finish(["unit"], seconds=0, log=OUTAGE)
    for pull in pulls:
        wait_for(lambda pull=pull: any("gone on since" in reply.body for reply in bot_comments(pull)), "the outage")
    failed_at = github.now()
    wait_for(lambda: github.now() > failed_at, "the next second")  # only a build begun since can end it
    return [Recovery(pull) for pull in pulls]


def end_outage(repo):
    repo.open_pull(AUTHOR).finish(seconds=0)


def introduce(github, repos):
    """Have the bot see each repository, since catch-up covers only what is written in a later second."""
    hellos = [repo.open_pull(AUTHOR).comment(MAINTAINER, "@bot help") for repo in repos]
    wait_for(lambda: all(bot_comments(hello.issue) for hello in hellos), "an answer in each repository")
    known_at = github.now()
    wait_for(lambda: github.now() > known_at, "the next second")


def failing(rng):
    def intercept(_method, _path, when):
        # Half the failures come before a call takes effect. Only calls that survive that can fail after it.
        half = FAILING_SHARE / 2
        return rng.choice(FAILURES) if rng.random() < (half if when == "before" else half / (1 - half)) else None

    return intercept


@contextmanager
def building(repos, jenkins_jobs, others=(), updates=(), recoveries=()):
    """While the block runs, pass every build a moment after it starts."""
    stop = threading.Event()

    def build():
        while not stop.is_set():
            runs = [run for repo in repos for run in repo.runs[:] if run.status != "completed"]
            runs += [run for recovery in recoveries if (run := recovery.pull.run("CI")).status != "completed"]
            builds = [job.start() for job in jenkins_jobs if job.queued]
            stop.wait(BUILD_SECONDS)
            for work in (*runs, *builds):
                work.finish(seconds=1)
            for update in updates:
                update.fall_behind()
            for command in others:
                with command.system.server.lock:
                    if command.system.unfinished(command.pull):
                        command.system.finish(command.pull)

    with ThreadPoolExecutor(1) as pool:
        builder = pool.submit(build)
        try:
            yield
        finally:
            stop.set()
        builder.result()


def kill_child(serve, victim, rng):
    name = f"worker-{rng.randint(1, WORKERS)}" if victim == "worker" else victim

    def living():
        # It may be waiting for its restart, and its old pid may be someone else's by now.
        return [pid for pid in serve.pids(name)[-1:] if living_processes().get(pid) == serve.process.pid]

    (pid,) = wait_for(living, f"a {name} to kill")
    os.kill(pid, signal.SIGKILL)
    wait_until_gone({pid})


def builds_of(command):
    """Count the command's builds by job, leaving out those that the pull request began with."""
    if command.system:
        return +Counter(unit=command.system.starts(command.pull) - command.starts_before)
    pull, ci = command.pull, command.pull.run("CI")
    builds = Counter({job: ci.executions(job) - 1 for job in ci.workflow.jobs})
    builds["edge"] = command.jenkins_job.requests
    builds["gpu"] = sum(run.name == "GPU" for run in pull.runs)
    builds["benchmark"] = sum(run.inputs.get("runci_sha") == pull.head for run in pull.repo.runs)
    return +builds


def has_passed(command):
    return any(rows(reply).get(command.job, "").startswith("✅ passed") for reply in bot_comments(command.pull))


def describe(command):
    pull, replies = command.pull, [reply.body for reply in bot_comments(command.pull)]
    return f"{pull.repo.name}#{pull.number} [{command.kind}]: {command}, replies {replies}"


def owes_nothing(redis, command):
    """Whether the command has been taken in and closed, so that no second build or reply can follow."""
    pull = command.pull
    subject = keys.Subject(pull.repo.id, pull.number)
    if not bot_comments(pull) or redis.llen(keys.inbox(subject)):
        return False
    state = read_state(redis, subject)
    # A recovery has no request until its turn comes, and the request of the bot's own retries is never closed.
    return not (command.is_lost or state.active()) if isinstance(command, Recovery) else not state.requests


def drain(folder, commands):
    """Wait for the bot to finish the commands, and return whether it did."""
    began = moved_at = time.monotonic()
    with Redis.from_url(socket_url(folder / "runci-data")) as redis:
        while left := [command for command in commands if not owes_nothing(redis, command)]:
            now = time.monotonic()
            if len(left) < len(commands):
                commands, moved_at = left, now
            if now > min(began + DRAIN_SECONDS, moved_at + STUCK_SECONDS):
                return False
            time.sleep(1)
    return True


def settings_for(github, jenkins):
    return {
        "PORT": free_port(),
        "RUNCI_WEBHOOK_SECRET": SECRET,
        "RUNCI_GITHUB_URL": github.url,
        "RUNCI_GITHUB_TOKEN": github.token,
        "RUNCI_JENKINS__MAIN__URL": jenkins.url,
        "RUNCI_JENKINS__MAIN__USER": jenkins.user,
        "RUNCI_JENKINS__MAIN__TOKEN": jenkins.token,
        "RUNCI_JENKINS__MAIN__REPOS": "acme/*",
        "RUNCI_WORKERS": WORKERS,
        "RUNCI_WRITE_LIMITS": "off",
        "RUNCI_POLL_SECONDS": 2,
    }


def write_and_kill(start_serve, serve, commands, victims, rng, after_first_kill):
    """Write the commands and return their comments. Each kill falls amid a batch, so the rest meet the outage."""
    comments = []
    for n, victim in enumerate(victims):
        batch = commands[n :: len(victims)]
        fatal = batch[rng.randrange(len(batch) // 3, 2 * len(batch) // 3 + 1)]
        for command in batch:
            if command is fatal and victim == "serve":
                serve.process.kill()
                serve.wait()
                serve = start_serve()
            elif command is fatal:
                kill_child(serve, victim, rng)
            if command is fatal and n == 0:
                after_first_kill()
            comments.append(command.write())
            time.sleep(rng.uniform(0, 2 * COMMAND_GAP_SECONDS))
        serve.wait_until_ready()
    return comments


def run_chaos(folder, count, kills, seed):
    began, rng = time.monotonic(), random.Random(seed)
    with CountingGitHub() as github, Jenkins() as jenkins, ExitStack() as stack:
        github.quota_remaining = 10**9
        projects = [new_project(github, jenkins, f"repo-{n}") for n in range(1 + (count - 1) // COMMANDS_A_REPO)]
        repos = [project.repo for project in projects]
        kite, azure = stack.enter_context(buildkite.Buildkite()), stack.enter_context(azure_sandbox.Azure())
        systems = [new_other(github, {"jenkins": jenkins, "buildkite": kite, "azure": azure}, kind) for kind in OTHERS]
        others = [new_other_command(system) for system in deal(systems, max(len(systems), count // 10), rng)]
        commands = [new_command(rng.choice(projects), job) for job in deal(JOBS, count - len(others), rng)]
        jenkins_jobs = [command.jenkins_job for command in commands if isinstance(command, Command)]
        updates = [command for command in commands if isinstance(command, Update)]
        commands, victims = rng.sample([*commands, *others], count), deal(VICTIMS, kills, rng)
        settings = settings_for(github, jenkins) | {"RUNCI_BUILDKITE__MAIN__ORG": kite.org}
        for kind, server in (("BUILDKITE", kite), ("AZURE", azure)):
            values = {"URL": server.url, "TOKEN": server.token, "REPOS": "acme/*"}
            settings |= {f"RUNCI_{kind}__MAIN__{name}": value for name, value in values.items()}

        def start_serve():
            return stack.enter_context(runci("serve", folder, **settings))

        serve = start_serve()
        serve.wait_until_ready()
        github.connect(f"http://127.0.0.1:{serve.port}/webhook", SECRET)
        github.deliver_in_background()
        outage_repo = new_outage_repo(github)
        introduce(github, [*repos, outage_repo, *(system.world.repo for system in systems)])
        recoveries = begin_outage(github, outage_repo, max(3, count // COMMANDS_A_RECOVERY))
        for server in (github, jenkins, kite, azure):
            server.calls.clear()
            server.intercept = failing(random.Random(rng.random()))
        with building(repos, jenkins_jobs, others, updates, recoveries):
            comments = write_and_kill(start_serve, serve, commands, victims, rng, partial(end_outage, outage_repo))
            written, owed = {comment.id for comment in comments}, [*commands, *recoveries]
            at_rest = drain(folder, owed)
        calls, undelivered = github.calls + jenkins.calls + kite.calls + azure.calls, github.undelivered[:]
    return Report(
        commands=Counter(command.kind for command in commands),
        recoveries=sum(bool(recovery.reruns) for recovery in recoveries),
        kills=Counter(victims),
        calls=len(calls),
        failed_calls=sum(call.status in FAILURES for call in calls),
        undelivered=len(undelivered),
        undelivered_commands=sum(hook.payload.get("comment", {}).get("id") in written for hook in undelivered),
        lost=[describe(command) for command in owed if command.is_lost],
        doubled=[describe(command) for command in owed if command.is_doubled],
        at_rest=at_rest,
        seconds=time.monotonic() - began,
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--commands", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    kills = max(len(set(VICTIMS)), options.commands // COMMANDS_A_KILL)
    if options.commands < len(OTHERS) + len(JOBS):
        parser.error(f"--commands must be at least {len(OTHERS) + len(JOBS)}, for every kind of job to have one")
    folder = Path(tempfile.mkdtemp(prefix="runci-chaos-"))
    print(f"Seed {options.seed}. Logs and data are in {folder}, and stay there if the run fails.", flush=True)
    report = run_chaos(folder, options.commands, kills, options.seed)
    print(report)
    if not report.passed:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
