"""The demo's repository, and the machines that work off its builds."""

import time

from bot.sandbox.github import GitHub, Pull

BUILD_SECONDS = 1.5
AUTHOR, MAINTAINER = "contributor", "maintainer"


class Project:
    def __init__(self, github: GitHub) -> None:
        self.repo = github.repo("acme/widget")
        self.repo.grant(MAINTAINER, "write")
        self.repo.workflow("CI", "ci.yml", ["lint", "unix-cpu", "windows-cpu"])
        self._began: dict[int, float] = {}

    def open_pull(self) -> Pull:
        pull = self.repo.open_pull(AUTHOR, "Rename a variable")
        pull.finish(failed=["unix-cpu"], seconds=754)
        return pull

    def work(self) -> None:
        """Start what is queued, and pass what has run for long enough."""
        now = time.monotonic()
        with self.repo.gh.lock:
            for job in [job for run in self.repo.runs for job in run.jobs if job.status != "completed"]:
                job.start()
                if now - self._began.setdefault(job.id, now) > BUILD_SECONDS:
                    job.finish("success", seconds=731)
