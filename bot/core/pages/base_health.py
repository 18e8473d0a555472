"""The default branch's latest builds: whether it is green and, if not, what fails and since when."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bot.core.model.jobs import Excuse, Job, Result
from bot.core.model.log_source import ACTIONS, LogSource
from bot.core.triage.flaky.base_branch import OTHER_JOB_SECONDS, final_builds
from bot.core.triage.flaky.history import Outcome, flakes_in

COMMITS_KEPT = 20


class Cell(NamedTuple):
    """A job's last build of one commit."""

    sha: str
    first_at: float  # which orders the commits
    at: float
    result: Result
    url: str
    flaked: bool  # an earlier build of the commit failed


class Since(NamedTuple):
    """The first of the commits in a row that have a failure."""

    at: float
    sha: str
    before: str  # the last commit known to be without it; empty if the failure may be older


@dataclass(frozen=True)
class BaseJob:
    title: str
    branch: str
    cells: tuple[Cell, ...]  # oldest first
    source: LogSource = ACTIONS
    # These three are set if the latest build failed.
    since: Since | None = None
    tests: dict[str, Since] = field(default_factory=dict)  # by each test's id
    headline: str = ""
    may_fail: bool = False  # its workflow or pipeline allows that
    whole_run: bool = False  # it stands for a run that had no jobs

    @property
    def is_removed(self) -> bool:
        return self.cells[-1].result.broke and not self.since

    @property
    def by_commit(self) -> dict[str, Cell]:
        return {cell.sha: cell for cell in self.cells}


def with_builds(old: BaseJob | None, branch: str, history: Sequence[Outcome], job: Job | None) -> BaseJob | None:
    """Return the job's row, given its history. The old row may go further back, or have a later build."""
    if not (finals := final_builds(history, branch)):
        return None
    old = old if old and old.branch == branch else None
    flaked = {flake.sha for flake in flakes_in(each for each in history if each.origin.pushed_to == branch)}
    new = (Cell(each.sha, each.first_at, each.at, each.result, each.url, each.sha in flaked) for each in finals)
    by_sha = {cell.sha: cell for cell in sorted([*(old.cells if old else ()), *new], key=lambda cell: cell[1:3])}
    cells, last = tuple(sorted(by_sha.values(), key=lambda cell: cell[1:3]))[-COMMITS_KEPT:], finals[-1]
    if old and (cells[-1].sha, cells[-1].at) != (last.sha, last.at):
        return replace(old, cells=cells)
    row = BaseJob(last.title, branch, cells, last.log_source)
    if not last.result.broke:
        return row
    tests = [set(each.all_test_ids) for each in finals]

    def since(test: str) -> Since:
        # A build that names no failed test may have stopped before this one.
        earlier = old.tests.get(test) if old else None
        return _since(finals, lambda n: test in tests[n] if tests[n] or not finals[n].result.broke else None, earlier)

    return replace(
        row,
        since=_since(finals, lambda n: finals[n].result.broke, old.since if old else None),
        tests={test: since(test) for test in last.all_test_ids},
        headline=last.headline,
        may_fail=bool(job and job.excuse is Excuse.ALLOWED),
        whole_run=bool(job and job.target.whole_run),
    )


def without_job(row: BaseJob | None, branch: str, at: float) -> BaseJob | None:
    """Return a failed job's row, given that the branch's run from this time no longer had the job."""
    is_gone = row and row.branch == branch and row.cells[-1].first_at < at
    return replace(row, since=None, tests={}, headline="") if row and is_gone else row


def _since(finals: Sequence[Outcome], has_it: Callable[[int], bool | None], earlier: Since | None) -> Since:
    first = finals[-1]
    for index in reversed(range(len(finals))):
        if (found := has_it(index)) is False:
            return Since(first.first_at, first.sha, finals[index].sha)
        first = finals[index] if found else first
    return earlier if earlier and earlier.at <= first.first_at else Since(first.first_at, first.sha, "")


@dataclass(frozen=True)
class BaseHealth:
    branch: str
    commits: list[Cell]  # the first build of each of the latest commits, newest first
    jobs: list[BaseJob]  # those that have built one of these, or that last failed; the failed ones first
    failing: list[BaseJob]
    lapsed: list[BaseJob]  # they last failed, but so long ago that they may have been removed

    @property
    def tests(self) -> dict[str, Since]:
        """The failing tests' ids, each with its first failure in any job."""
        failures = (failure for job in self.failing for failure in job.tests.items())
        return dict(sorted(failures, key=lambda failure: failure[1], reverse=True))

    @property
    def behind(self) -> list[BaseJob]:
        """The jobs that count, but have no result on the newest commit."""
        newest, lapsed = self.commits[0].sha, {job.title for job in self.lapsed}
        counted = (job for job in self.jobs if not (job.may_fail or job.is_removed or job.title in lapsed))
        return [job for job in counted if all(cell.sha != newest for cell in reversed(job.cells))]

    @property
    def since(self) -> Since | None:
        return min((job.since for job in self.failing if job.since), default=None)


def health(rows: dict[str, BaseJob]) -> BaseHealth | None:
    """Sum up the rows, given by `history.job_id`. Return None if no build is known."""
    if not rows:
        return None
    newest = max(rows.values(), key=lambda job: job.cells[-1].first_at)
    rows = {name: job for name, job in rows.items() if job.branch == newest.branch}  # the default branch can change
    jobs = [job for name, job in rows.items() if not (job.whole_run and _has_had_jobs_since(name, rows))]
    commits = _commits(cell for job in jobs for cell in job.cells)
    failed = [job for job in jobs if job.since and not job.may_fail]
    oldest, shown = newest.cells[-1].first_at - OTHER_JOB_SECONDS, {cell.sha for cell in commits}
    return BaseHealth(
        newest.branch,
        commits,
        sorted((job for job in jobs if job.since or job.cells[-1].sha in shown), key=_urgency),
        [job for job in failed if job.cells[-1].at > oldest],
        [job for job in failed if job.cells[-1].at <= oldest],
    )


def _has_had_jobs_since(name: str, rows: dict[str, BaseJob]) -> bool:
    """Whether a workflow that once failed to start has run since."""
    file, at = name.partition(":")[0], rows[name].cells[-1].at
    return any(job.cells[-1].at > at for other, job in rows.items() if other.startswith(f"{file}:"))


def _commits(cells: Iterable[Cell]) -> list[Cell]:
    first = {cell.sha: cell for cell in sorted(cells, key=lambda cell: -cell.first_at)}
    return sorted(first.values(), key=lambda cell: -cell.first_at)[:COMMITS_KEPT]


def _urgency(job: BaseJob) -> tuple[bool, bool, bool, str]:
    is_clean = not any(cell.flaked or cell.result is not Result.PASSED for cell in job.cells)
    return not job.since, job.may_fail, is_clean, job.title
