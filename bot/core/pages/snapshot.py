"""A pull request's head as its page shows it. The words are those of the replies, and are Markdown unless noted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from bot.core.branches import queue_note
from bot.core.checks import job_status
from bot.core.checks.job_status import JobStatus
from bot.core.features import summary, summary_causes
from bot.core.model.facts import CiFacts, CommitStatus, Lookups, PullFacts
from bot.core.model.jobs import Build, Job, Result, run_ref
from bot.core.model.log_source import ACTIONS, LogSource, source_of
from bot.core.model.state import State
from bot.core.replies import held_jobs, quarantine_notes, status_table, wording
from bot.core.replies.rows import Kind
from bot.core.tasks.task import Done, Explanation
from bot.core.text import shortened

MAX_TITLE = 200
READ_ONLY = "The bot only watches this repository for now, and obeys no command."


@dataclass(frozen=True)
class Attempt:
    ref: str
    result: Result
    url: str = ""
    seconds: float | None = None
    cause: Explanation | None = None
    source: LogSource = ACTIONS


@dataclass(frozen=True)
class JobRow:
    title: str  # plain text
    state: str
    kind: str  # the name of a `rows.Kind`
    attempts: tuple[Attempt, ...] = ()  # oldest first
    fails: bool = False  # and so blocks the pull request


@dataclass(frozen=True)
class Snapshot:
    title: str  # plain text
    author: str
    sha: str
    base: str
    state: Literal["open", "closed", "merged"]
    at: float = 0  # when any of this last changed
    status: CommitStatus | None = None  # the summary's; None where nothing has the bot follow CI
    steps: tuple[str, ...] = ()  # what stands in the way, and what to do next
    jobs: tuple[JobRow, ...] = ()  # most urgent first
    failed_in_queue: bool = False
    is_outdated: bool = False  # the last visit couldn't read CI
    held_runs: tuple[int, ...] = ()  # that GitHub holds for approval
    told: tuple[str, ...] = ()  # the ids of this head's entries that are already on the timeline


class BusyPull(NamedTuple):
    """A line on the repository's page. It names no job, since a fork's own files name those."""

    number: int
    title: str
    author: str
    sha: str
    since: float  # when its head was first seen
    running: int
    held_jobs: int  # that await `ok to test`
    held_runs: int


def of_pull(facts: PullFacts, old: Snapshot | None) -> Snapshot:
    """Return the snapshot with what the pull request itself says, keeping what is known of its head's CI."""
    pull = facts.pull
    state: Literal["open", "closed", "merged"] = "open" if pull.open else "merged" if pull.merge_sha else "closed"
    title = shortened(pull.title, MAX_TITLE)
    if old is None or old.sha != pull.head:
        return Snapshot(title, pull.author, pull.head, pull.base, state)
    return replace(old, title=title, base=pull.base, state=state, status=None, steps=(), is_outdated=False)


def with_summary(snapshot: Snapshot, state: State, facts: PullFacts, lookups: Lookups) -> Snapshot:
    statuses, ci = job_status.on_pull(state, facts, lookups), lookups.ci(state)
    advice = [
        *status_table.action_notes(statuses, state, facts, lookups),
        summary_causes.next_step(state, statuses, ci, facts) or _ask_why(statuses, facts.handle),
    ]
    # Advice to type a command would mislead where none can start anything.
    obstacles = [READ_ONLY if state.read_only else "", facts.config_error]
    steps = [
        *queue_note.heading(state),
        *(obstacles if any(obstacles) else advice),
        *quarantine_notes.paragraphs(statuses),
    ]
    return replace(
        with_jobs(snapshot, statuses, state, ci),
        status=summary.status_of(statuses, state, facts, lookups),
        steps=tuple(filter(None, steps)),
        failed_in_queue=queue_note.is_shown(state),
    )


def _ask_why(statuses: Sequence[JobStatus], handle: str) -> str:
    why = wording.command(handle, "why")
    return f"**Next:** to learn what broke, comment {why}." if summary_causes.broken(statuses) else ""


def with_jobs(snapshot: Snapshot, statuses: Sequence[JobStatus], state: State, ci: CiFacts) -> Snapshot:
    targets = [status.job.target for status in statuses if status.job]
    counted = {key for target in targets for key in (target.key, target.pipeline)}  # steps stand for their pipeline
    statuses = [*statuses, *(job_status.uncounted(job) for job in ci.jobs if job.target.key not in counted)]
    waiting = {task.ask.target.key: task for task in state.waiting()}
    earlier = {(job.title, attempt.ref): attempt for job in snapshot.jobs for attempt in job.attempts}
    causes = _causes(state)

    def attempt(job: Job, build: Build) -> Attempt:
        shown = earlier.get((job.title, build.ref))
        cause = causes.get(f"{job.target.key}:{build.ref}") or (shown.cause if shown else None)
        seconds = None if build.result.unfinished else build.seconds
        source = (cause and cause.source) or source_of(job.target, build)
        return Attempt(build.ref, build.result, build.url, seconds, cause, source)

    def replaced(job: Job, build: Build) -> list[Attempt]:
        """Return the earlier attempts that we saw of a whole run, such as a label job's. GitHub lists only its last."""
        refs = (run_ref(build.run_id, number) for number in range(1, build.attempt) if build.run_id)
        seen = (earlier.get((job.title, ref)) for ref in refs if all(ref != each.ref for each in job.builds))
        return [each for each in seen if each and (each.result.bad or each.result is Result.PASSED)]

    def row(status: JobStatus) -> JobRow:
        job, build = status.job, status.build
        worded = status_table.row_of(status, waiting.get(job.target.key) if job else None)
        if job:
            listed = [each for each in job.builds if each is build or _has_run(each)]
            attempts = tuple(one for each in listed for one in (*replaced(job, each), attempt(job, each)))
        else:
            attempts = (Attempt(build.ref, build.result, build.url),) if build else ()
        return JobRow(status.title, worded.state, worded.kind.name, attempts, status.fails)

    rows = sorted(map(row, statuses), key=lambda job: Kind[job.kind])
    held = (job.target.run_id for job in ci.jobs if job.result is Result.UNAPPROVED and job.target.run_id)
    return replace(snapshot, jobs=tuple(rows), held_runs=tuple(dict.fromkeys(held)))


def _has_run(build: Build) -> bool:
    return build.real and build.result is not Result.UNAPPROVED


def _causes(state: State) -> Mapping[str, Explanation]:
    """Return the explanations that the state has, by `Job.mark`."""
    causes = {}
    for task in state.tasks():
        if task.ask.retry:
            causes[f"{task.ask.target.key}:{task.ask.seen}"] = task.ask.retry.cause
        if isinstance(task, Done) and task.build and task.explanation:
            causes[f"{task.ask.target.key}:{task.build.ref}"] = task.explanation
    return causes | state.head.causes.by_build


def busy(number: int, snapshot: Snapshot, state: State) -> BusyPull | None:
    """Return the pull request's line, if it has one. Unless CI is followed, its results and holds may be old."""
    is_followed = snapshot.status is not None
    latest = (job.attempts[-1].result for job in snapshot.jobs if job.attempts and is_followed)
    running = max(sum(result.unfinished for result in latest), len(state.in_flight()))
    held_runs = snapshot.held_runs if is_followed else ()
    asked = {ask.target.variant for ask in held_jobs.held_requests(state) if ask.target.run_id not in held_runs}
    counts = running, len(asked), len(held_runs)
    if snapshot.state != "open" or not any(counts):
        return None
    return BusyPull(number, snapshot.title, snapshot.author, snapshot.sha, state.head.seen_at, *counts)
