"""The words for the state of a task or a build. No decision depends on these sentences."""

from collections import defaultdict
from collections.abc import Iterable

from bot.core.checks.job_status import Exemption, JobStatus
from bot.core.config.schema import CONFIG_PATH
from bot.core.model.jobs import Build, Excuse, Job, Result, Target
from bot.core.parsing.arguments import spelled
from bot.core.replies.quarantine_notes import issue_links
from bot.core.replies.wording import few, short
from bot.core.tasks.task import Done, Following, Reason, Sending, Stop, Task, Waiting, Why
from bot.core.text import clock_time, code, duration, plain

_ABOUT_TO_START = "⏳ about to start"
_HELD_FOR_CONFIG = f"⏸ held until {code(CONFIG_PATH)} is mended"
_OTHER_COMMIT = "🚫 no result: the build took another commit, {sha}"
# `sentence` fills in the blanks.
_SENTENCES = {
    Why.APPROVAL: "⏸ held until a maintainer approves this commit",
    Why.CONFIG: _HELD_FOR_CONFIG,
    Why.CONFIG_AND_APPROVAL: _HELD_FOR_CONFIG,
    Why.CANCEL_PENDING: "⏸ held until the cancelled build ends",
    Why.RUN_UNFINISHED: '⏸ held until the workflow "{name}" ends',
    Why.STAGE_UNFINISHED: '⏸ held until the stage "{name}" ends',
    Why.DEPLOYMENT: '⏸ held until the workflow "{name}" ends, and a person must approve its deployment first',
    Why.TURN: '⏸ held for its turn: GitHub re-runs these jobs of "{name}" one after another',
    Why.RATE_LIMIT: "⏸ held: {error}",
    Why.TOO_EARLY: "⏸ held: {error}",
    Why.WILL_RETRY: "🔁 not started yet: {error}; I will try again",
    Why.OWN_BRANCH: "⛔ refused: the branch is in this repository, so its runs need a maintainer",
    Why.TRUSTED_EVENT: "⛔ refused: {event} runs need a maintainer",
    Why.OVER_BUDGET: (
        "⛔ refused: its re-runs on this commit are used up ({count}); a maintainer can go on, or push a new commit"
    ),
    Why.DAILY_LIMIT: "⛔ refused: your starts per day here are used up ({count}); a maintainer can start it{error}",
    Why.RESTRICTED: "⛔ refused: only {error} may start or stop it",
    Why.BLOCKED: "⛔ refused: a block step holds it, and only a maintainer's `run ci` with that name unblocks it",
    Why.RULES_CHANGED: f"🚫 dropped: its arguments or its `only` in {code(CONFIG_PATH)} have changed; ask again",
    Why.BUILD_CANCELLED: "⚠️ not started: {system} retries no step of a cancelled build; ask for {name}",
    Why.WOULD_RETRY_MORE: "➖ not retried: {system} would also retry {name}, which doesn't look flaky",
    Why.NO_RERUNS_LEFT: "⚠️ not started: GitHub re-runs a run only {count} times; push a commit to get a new one",
    Why.CLOSED: "🚫 dropped: the pull request was closed",
    Why.HEAD_MOVED: "🚫 dropped: the head moved to {sha}",
    Why.JOB_GONE: "🚫 dropped: this commit no longer has this job",
    Why.OVERTAKEN: "🚫 not started: a later comment cancelled it",
    Why.CANCELLED_BY: "🚫 cancelled by {name} before it started",
    Why.NOT_STARTED: "⚠️ not started: {error}",
    Why.READ_ONLY: "▶️ would {name} it now",
    Why.NEVER_STARTED: "🚫 never started",
    Why.GAVE_UP: "⚠️ not started: {error}; I gave up after {count} tries, so ask again once that is over",
    Why.UNSURE: "⚠️ it may have started, so I didn't send it again: {error}",
    Why.NO_BUILD: "⚠️ {no_build}",
    Why.NEVER_BUILT: "⚠️ no build of {branch} took this merge within {duration}; I gave up waiting",
    Why.OTHER_COMMIT: _OTHER_COMMIT,
    Why.OTHER_COMMIT_STOPPED: f"{_OTHER_COMMIT}, so I stopped it",
    Why.UNKNOWN_COMMIT: "⚠️ no result: the build passed, but {system} doesn't say which commit it took",
    Why.LOST_TRACK: "⚠️ I can no longer follow it: {error}",
    Why.EXPIRED: "⚠️ no result after 7 days; I stopped waiting",
    Why.SUPERSEDED: "superseded by {sha}",
    Why.NEW_BASE: "its approval was for another base",
    Why.NOT_RUNNING: "➖ not running",
    Why.NOT_CANCELLED: "⚠️ couldn't cancel it: {error}",
}
_ICONS = {
    Result.PASSED: "✅",
    Result.FAILED: "❌",
    Result.TIMED_OUT: "❌",
    Result.CANCELLED: "🚫",
    Result.SKIPPED: "⏭",
    Result.UNAPPROVED: "⏸",
    Result.QUEUED: "⏳",
    Result.RUNNING: "⏳",
}


def sentence(reason: Reason | None, target: Target) -> str:
    if reason is None:
        return ""
    return reason.text or _SENTENCES[reason.why].format(
        error=reason.detail,
        name=plain(reason.detail),
        event=code(reason.detail),
        sha=short(reason.detail),
        count=reason.count,
        duration=duration(reason.count),
        branch=code(target.branch),
        system=target.traits.name,
        no_build=target.traits.no_build.format(file=code(target.file)),
    )


def task_state(task: Task) -> str:
    target = task.ask.target
    if isinstance(task, Waiting):
        return sentence(task.reason, target) or _ABOUT_TO_START
    if isinstance(task, Done):
        reason, state = sentence(task.reason, target), build_state(task.build, target)
        stopped = task.stop and task.build and not task.build.result.unfinished
        return _with_note(state, reason) if stopped else reason or state
    trouble = f"⚠️ I can't check on it just now: {task.error}" if isinstance(task, Following) and task.error else ""
    if task.stop:
        return _with_note(
            "⏳ cancelling", trouble or sentence(task.stop.reason, target) or _stopping(task.stop, target)
        )
    if isinstance(task, Sending):
        return f"⏳ checking whether it started: {task.error}" if task.error else _ABOUT_TO_START
    return trouble or _progress(task)


def _stopping(stop: Stop, target: Target) -> str:
    if not stop.outlived:
        return "by force" if stop.force else ""
    if target.traits.can_force and not stop.force:
        return "it has outlived the cancel; a second `cancel` forces it"
    return f"it has outlived the cancel; a maintainer must stop it in {target.traits.name}"


def _with_note(state: str, note: str) -> str:
    return f"{state} ({note})" if note else state


def _progress(task: Following) -> str:
    target, build = task.ask.target, task.build
    if build is None:
        return f"⏳ waiting for a build of {code(target.branch)}"
    if build.needs_review:
        return build_state(build, target)
    if task.ask.retry and not task.ours:  # it follows our own automatic retry
        return build_state(build, target)
    if not (task.ours or task.ask.purpose == "watch" or build.detail):
        return "⏳ already running"
    if target.traits.starts_at_once and not build.detail:
        return f"⏳ started at {clock_time(task.intent.sent_at)}"  # the same words until it ends, which saves edits
    return build_state(build, target)


def job_state(job: Job) -> str:
    if job.blocked and not job.build:
        return "⏸ blocked"
    if job.deleted and job.build and not job.build.result.bad:
        return build_state(job.build, job.target)
    if job.problem and job.build and not job.can_rerun:
        return f"{build_state(job.build, job.target)}. {job.problem}"
    return f"⚠️ {job.problem}" if job.problem else build_state(job.build, job.target)


def check_state(build: Build | None) -> str:
    """Return the words for another service's check, or for a required name that matches nothing."""
    return f"{_ICONS[build.result]} {build.result}" if build else "➖ not run"


def build_state(build: Build | None, target: Target) -> str:
    if build is None:
        return "➖ not run"
    if build.needs_review:
        return f"⏸ a person must {target.traits.review[0]}"
    if build.detail:
        return f"⚠️ stuck in the queue: {code(build.detail)}"
    if build.result is Result.RUNNING and build.started_at:
        return f"⏳ started at {clock_time(build.started_at)}{_attempt(build)}"
    cancelled_word = "aborted" if target.branch else target.traits.cancelled_word  # one word for all, after a merge
    return f"{_ICONS[build.result]} {outcome(build, cancelled_word)}"


def outcome(build: Build, cancelled_word: str) -> str:
    """Return the build's result in plain text, with how long it took."""
    timed = build.seconds is not None and build.result is not Result.SKIPPED
    word = cancelled_word if timed and build.result is Result.CANCELLED else build.result.value
    return f"{word}{f' after {duration(build.seconds or 0)}' if timed else ''}{_attempt(build)}"


def _attempt(build: Build) -> str:
    attempt = build.own_attempt or build.attempt
    return f" (attempt {attempt})" if attempt > 1 and not build.inherited else ""


def exemption_text(status: JobStatus) -> str:
    """Return what to add to a job's result, where the result alone would mislead."""
    excuse = status.job.excuse if status.job else None
    if status.override:
        return f" (overridden by {plain(status.override.by)}: {plain(status.override.reason)})"
    if status.quarantine.passes:
        return f" (quarantined: {issue_links(status.quarantine.quarantines)})"
    if status.exemption is Exemption.UNCHECKED:
        return " (I am reading whether only quarantined tests failed)"
    if status.exemption is Exemption.OLD_BASE:
        return " on the old base"
    if status.exemption is Exemption.MAY_SKIP:
        return " (may be skipped)"
    if status.exemption is Exemption.DROPPED:
        return " (this pull request drops it)"
    if excuse is Excuse.NOT_STARTED:
        return " (required)" if status.required else " (blocks nothing)"
    if excuse is Excuse.ALLOWED:
        return " (allowed failure, but required)" if status.required else " (allowed failure)"
    if excuse is Excuse.SUPERSEDED:
        return " (gave way to the pull request's own run)"
    if status.build and status.build.follows:
        return f" (after {few(status.build.follows)})"
    if status.exemption is Exemption.LEFT_OUT:
        return " (required, but left out by its workflow)"
    if status.required and not (status.build and status.build.real):
        return " (required)"
    return " (optional)" if not status.blocking and status.build and status.build.result.bad else ""


def with_arguments(job: Job) -> str:
    """Return the job's title and arguments, in plain text."""
    return f"{job.title} {spelled(job.target.args)}"


def arguments_note(target: Target) -> str:
    if not target.args:
        return ""
    return f" · {code(spelled(target.args))}" + ("" if target.counts(target.args) else ", so not the job's result")


def was_cancelled_downstream(job: Job) -> bool:
    """Whether the job was cancelled only because another job went wrong."""
    return job.build is not None and job.build.result is Result.CANCELLED and bool(job.build.follows)


def cancelled_downstream_notes(jobs: Iterable[Job]) -> list[str]:
    """Summarise the jobs that were cancelled because of others: a line for each cause, and not a row for each job."""
    by_cause: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for job in jobs:
        by_cause[job.builds[-1].follows].append(job.title)
    return [
        f"🚫 {len(titles)} cancelled because {few(cause)} didn't pass: {few(titles)}."
        for cause, titles in by_cause.items()
    ]
