"""The project's CI: it runs whatever job is queued, and fails it with the faults that the plan holds for it."""

import hashlib
from collections import Counter
from functools import partial

from tests.benchmarks.week import plan

STOPPED_SECONDS = 60


class Machines:
    def __init__(self, repo, seed, timeline):
        self.repo, self.seed, self.timeline = repo, seed, timeline
        self.subjects = {}  # by a pull request's branch, or else by commit: a name that every arm shares, and a defect
        self.main_fault, self.in_outage = None, False
        self.seconds = 0
        self._tested, self._builds, self._kinds, self._jobs_seen = {}, Counter(), {}, 0

    def play_history(self):
        """Leave the runs of an earlier week, whose flakes were re-run by hand, for the bot to learn from."""
        for nth in range(plan.PULLS):
            pull = self.repo.open_pull(f"author-{nth % plan.AUTHORS}")
            run = pull.run("CI")
            while run.conclusion != "success":
                if run.conclusion:
                    run.rerun(jobs=[job.name for job in run.jobs if job.conclusion == "failure"])
                for job in (job for job in run.jobs if job.status != "completed"):
                    self._finish(job, self._flakes(f"earlier {nth}", job.name))
                self.timeline.skip(max(plan.JOB_SECONDS.values()))
            pull.close()
            self.timeline.skip(30 * plan.MINUTE)
        self._jobs_seen = len(self.repo.jobs)

    def start_queued_jobs(self):
        jobs = list(self.repo.jobs.values())[self._jobs_seen :]
        self._jobs_seen += len(jobs)
        for job in (job for job in jobs if job.status == "queued"):
            faults = self._faults(job)
            job.start()
            self.seconds += _seconds(job, faults)
            self.timeline.after(_seconds(job, faults), partial(self._finish, job, faults))

    def cause(self, run):
        """Return what really failed a run. Only the report may use this, and never a person."""
        kinds = {kind for job in run.jobs if job.conclusion == "failure" for kind in self._kinds[job.log]}
        return " and ".join(sorted(kinds)) or "a timeout during a re-run"

    def _faults(self, job):
        run = job.run
        subject = self.subjects[run.trigger.branch if run.event == "pull_request" else run.head_sha]
        # A re-run tests the same merge as the first attempt, whatever main has become.
        name, *in_code = self._tested.setdefault(run.id, (*subject, self.main_fault))
        flakes = self._flakes(name, job.name)
        if self.in_outage:
            return [plan.OUTAGE[job.name]]
        return [fault for fault in in_code if fault and fault.job == job.name] + flakes

    def _flakes(self, name, job):
        """Draw from a hash, so that one arm's extra builds don't change the luck of any other build."""
        self._builds[name, job] += 1

        def draw(fault):
            key = f"{self.seed} {name} {job} {self._builds[name, job]} {fault.line}"
            return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) / 2**64

        return [fault for fault, chance in plan.FLAKES.items() if fault.job == job and draw(fault) < chance]

    def _finish(self, job, faults):
        shown = _shown(faults)
        log = "".join(f"{fault.line}\n" for fault in shown)
        if shown and not shown[0].stops_job:
            total = f"{len(shown)} failed, {400 - len(shown)} passed in 540.12s"
            log = f"=== short test summary info ===\n{log}=== {total} ===\n"
        self._kinds[log] = [fault.kind for fault in shown]
        job.finish("failure" if faults else "success", _seconds(job, faults), log)


def _shown(faults):
    """Return what the log shows: the fault that stopped the job, or else one failure of each test."""
    stopping = [fault for fault in faults if fault.stops_job]
    return stopping[-1:] or list({fault.line.partition(" - ")[0]: fault for fault in reversed(faults)}.values())


def _seconds(job, faults):
    return STOPPED_SECONDS if any(fault.stops_job for fault in faults) else plan.JOB_SECONDS[job.name]
