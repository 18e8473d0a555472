"""The demo's repository, and the machines that work off its builds."""

import time

from bot.sandbox.github import GitHub, Pull
from bot.sandbox.jenkins import Jenkins

BUILD_SECONDS = 1.5
AUTHOR, MAINTAINER = "contributor", "maintainer"
CONFIG = """
jobs:
  edge: {jenkins: widget/edge}
"""


class Project:
    def __init__(self, github: GitHub, jenkins: Jenkins) -> None:
        self.repo = github.repo("acme/widget")
        self.repo.grant(MAINTAINER, "write")
        self.repo.workflow("CI", "ci.yml", ["lint", "unix-cpu", "windows-cpu"])
        self.repo.write_file(".github/runci.yml", CONFIG)
        self.edge = jenkins.project("widget/edge", self.repo)
        self._began: dict[object, float] = {}

    def open_pull(self) -> Pull:
        pull = self.repo.open_pull(AUTHOR, "Rename a variable")
        pull.finish(failed=["unix-cpu"], seconds=754)
        self.edge.discover(pull).run("FAILURE", seconds=412)
        return pull

    def work(self) -> None:
        """Start what is queued, and pass what has run for long enough."""
        with self.repo.gh.lock:
            for job in [job for run in self.repo.runs for job in run.jobs if job.status != "completed"]:
                job.start()
                if self._is_due(job):
                    job.finish("success", seconds=731)
        for jenkins_job in self.edge.jobs.values():
            if jenkins_job.queued:
                jenkins_job.start()
            for build in jenkins_job.builds:
                if build.building and self._is_due(build):
                    build.finish("SUCCESS", seconds=7500)

    def _is_due(self, build: object) -> bool:
        now = time.monotonic()
        return now - self._began.setdefault(id(build), now) > BUILD_SECONDS
