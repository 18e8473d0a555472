"""Download a failed build's log and test reports, and return the failure that they show together."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from bot import credentials
from bot.core.config.schema import TriageKeys
from bot.core.model.jobs import Build, Job
from bot.core.triage import Failure, diagnose
from bot.core.triage.logs.masking import masked, without_secrets
from bot.core.triage.reports.log_tap import LogTap
from bot.core.triage.reports.merge import merged
from bot.core.triage.reports.report import LeftOut, Report
from bot.services.ci.driver import Context, NeverRan, NoReport, ReportFile, Wanted
from bot.services.ci.drivers import driver_for
from bot.services.errors import Busy, Refused, Unavailable

T = TypeVar("T")

MAX_ARTIFACTS = 10  # each costs a call
MAX_DOWNLOAD = 32_000_000  # bytes for one job. They are held in memory, since a worker may have no disk to write to


def read_failure(context: Context, job: Job, build: Build, keys: TriageKeys) -> tuple[Failure, bool]:
    """Return the failure, and whether it is final: it isn't if a report that is missing now may be had later."""
    secrets, tap = credentials.spellings(context.settings), LogTap()
    try:
        logged = diagnose(tap.watch(_with_cause(context, job, build)), keys.patterns, secrets)
    except NeverRan as unstarted:
        return replace(diagnose([unstarted.reason], keys.patterns, secrets), never_ran=True), True
    reading = _Reading()
    with reading.noting_trouble("", reading.report.left_out):
        wanted = Wanted(keys.reports, tap.uploads)
        try:
            reading.add_all(_twice(partial(driver_for(job.target).reports, context, job.target, build, wanted)))
        except NoReport as reason:
            # A linter's job, or one that didn't compile, isn't expected to have one.
            if not logged.faults or any(fault.is_test for fault in logged.faults):
                reading.notes.append(f"I read no test report: {reason}.")
    failure = merged(logged, tap.tail, reading.report, keys.patterns, secrets)
    if reading.downloaded and not (reading.report.files or failure.left_out or reading.notes):
        reading.notes.append("The job's artifacts that match reports in runci.yml hold no JUnit XML.")
    notes = (masked(without_secrets(note, secrets)) for note in reading.notes)
    return replace(failure, left_out=(*failure.left_out, *notes)), reading.is_final


def _with_cause(context: Context, job: Job, build: Build) -> Iterator[bytes]:
    """Yield the log, and then the CI system's own words on why the build ended. A lost machine may leave no log."""
    try:
        yield from driver_for(job.target).log(context, job.target, build)
    except Refused:
        if not build.cause:
            raise
    if build.cause:
        yield f"\n{build.cause}\n".encode(errors="replace")


def _twice(read: Callable[[], T]) -> T:
    """Try again at once, since a job is judged for an automatic retry only once."""
    with suppress(Unavailable):
        return read()
    return read()


@dataclass
class _Reading:
    report: Report = field(default_factory=Report)
    notes: list[str] = field(default_factory=list)  # unlike `report.left_out`, they leave the signature as it is
    downloaded: int = 0
    is_final: bool = True

    def add_all(self, files: Sequence[ReportFile]) -> None:
        for file in files[:MAX_ARTIFACTS]:
            with self.noting_trouble(file.name, self.report.left_out if file.may_hold_failures else self.notes):
                file.read(_twice(partial(self._download, file)), self.report)
        if files[MAX_ARTIFACTS:]:
            self.report.left_out.append(f"I read only {MAX_ARTIFACTS} of the job's {len(files)} test reports.")

    @contextmanager
    def noting_trouble(self, name: str, notes: list[str]) -> Iterator[None]:
        called = f"test report {name}".strip()
        try:
            yield
        except LeftOut as reason:
            notes.append(f"The {called} {reason}.")
        except (Refused, Unavailable, Busy) as error:  # a rate limit is waited out, as it is for the log
            self.is_final &= isinstance(error, Refused)
            why = "it has expired or been deleted" if error.status in (404, 410) else str(error).replace("`", "")
            notes.append(f"I couldn't get the {called}: {why}.")

    def _download(self, file: ReportFile) -> bytes:
        content, chunks = io.BytesIO(), file.download() if self.downloaded <= MAX_DOWNLOAD else ()
        for chunk in chunks:
            self.downloaded += content.write(chunk)
            if self.downloaded > MAX_DOWNLOAD:
                break
        if self.downloaded > MAX_DOWNLOAD:
            raise LeftOut(f"goes past the {MAX_DOWNLOAD // 10**6} MB that I download for one job")
        return content.getvalue()
