"""The demo's repository, and the simulated CI machines that run its builds."""

import time
from dataclasses import dataclass

from bot.sandbox.azure import Azure, Stage
from bot.sandbox.buildkite import Buildkite
from bot.sandbox.github import GitHub, Pull
from bot.sandbox.jenkins import Jenkins

BUILD_SECONDS = 0.6
AUTHOR, MAINTAINER = "contributor", "maintainer"
CONFIG = """
jobs:
  edge: {jenkins: widget/edge}
  kite: {buildkite: widget}
  azp: {azure: 42}
  slow:
    dispatch: slow.yml
    manual: true
    args:
      models: {required: true, pattern: "[a-z0-9_, ]+"}
phrases:
  "run-slow:": run ci [slow] models={rest}
retries:
  automatic: 6
"""
TEST_LOG = """\
FAILED tests/test_pool.py::test_shutdown - AssertionError: assert 1 == 0
========================= 1 failed, 212 passed in 754.12s =========================
"""
NETWORK_LOG = "fatal: unable to access 'https://example.org/dep.git/': Could not resolve host: example.org\n"
IMPORT_LOG = "ImportError: cannot import name 'parse_args' from 'toolkit'\n"
COMPILER_LOG = """\
[41/97] Building CXX object src/widget.cc.o
src/widget.cc:88:10: error: 'old_name' was not declared in this scope
   88 |   return old_name;
      |          ^~~~~~~~
ninja: build stopped: subcommand failed.
"""


@dataclass(frozen=True)
class Services:
    github: GitHub
    jenkins: Jenkins
    buildkite: Buildkite
    azure: Azure


class Project:
    def __init__(self, services: Services) -> None:
        self.repo = services.github.repo("acme/widget")
        self.repo.grant(MAINTAINER, "write")
        self.repo.workflow("CI", "ci.yml", ["lint", "unix-cpu", "windows-cpu"])
        inputs = ["runci_pr", "runci_sha", "runci_id", "models"]
        self.repo.workflow("Slow", "slow.yml", ["models"], ["workflow_dispatch"], inputs=inputs, run_name="{runci_id}")
        self.repo.write_file(".github/runci.yml", CONFIG)
        self.edge = services.jenkins.project("widget/edge", self.repo)
        self.kite = services.buildkite.pipeline("widget", self.repo, [":fire: GPU tests"], statuses=True)
        self.azp = services.azure.pipeline("widget", self.repo, [Stage("Test", ["macOS"])], checks=True, fetch_depth=1)
        self.coming_failures: dict[str, list[str]] = {}  # job -> the logs of its next builds
        self._began: dict[object, float] = {}

    def open_pull(self) -> Pull:
        pull = self.repo.open_pull(AUTHOR, "Rename a variable")
        pull.finish(failed=["unix-cpu"], seconds=754, log=TEST_LOG)
        self.edge.discover(pull).run("FAILURE", seconds=412, log=TEST_LOG)
        self.kite.build_pull(pull).finish(["GPU tests"], seconds=1840, log=TEST_LOG)
        self.azp.build_pull(pull).finish(["macOS"], seconds=975, log=TEST_LOG)
        return pull

    def work(self) -> None:
        """Start the queued builds, and finish those that have run for long enough."""
        with self.repo.gh.lock:
            for job in [job for run in self.repo.runs for job in run.jobs if job.status != "completed"]:
                job.start()
                logs = self.coming_failures.get(job.name)
                # Network failures end at once, since the demo plays six in a row.
                if (logs and logs[-1] == NETWORK_LOG) or self._is_due(job):
                    job.finish("failure" if logs else "success", seconds=731, log=logs.pop() if logs else "")
        for jenkins_job in self.edge.jobs.values():
            if jenkins_job.queued:
                jenkins_job.start()
            for build in jenkins_job.builds:
                if build.building and self._is_due(build):
                    build.finish("SUCCESS", seconds=7500)
        for kite in self.kite.builds:
            if kite.unfinished and self._is_due(kite.jobs[-1]):
                kite.finish(seconds=1795)
        for azp in self.azp.builds:
            if azp.unfinished and self._is_due(azp.jobs[-1]):
                azp.finish(seconds=960)

    def _is_due(self, build: object) -> bool:
        now = time.monotonic()
        return now - self._began.setdefault(id(build), now) > BUILD_SECONDS
