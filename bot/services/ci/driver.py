"""What the bot needs of a CI system. A driver is a module with these functions, and keeps nothing between calls.

A call that fails raises an error from `bot.services.errors`, whose type decides what the bot does next.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from redis import Redis

from bot.core.globs import name_matches
from bot.core.model.facts import Pull, PullFacts
from bot.core.model.jobs import Build, Job, Target
from bot.core.tasks.start import Start
from bot.core.tasks.task import Intent
from bot.core.triage.reports import artifacts
from bot.core.triage.reports.report import Report
from bot.services.checkup import Checkups
from bot.services.github import pulls
from bot.services.github.api import Api
from bot.services.github.app.inspector import Inspector
from bot.services.parallel import Pool
from bot.services.request_cache import RequestCache
from bot.settings import Settings


@dataclass(frozen=True)
class Context:
    """What a driver is given of the current visit."""

    api: Api  # GitHub, for this repository
    number: int  # of the pull request
    settings: Settings
    now: Callable[[], float]
    visit_id: str
    polling: bool = False  # no command waits for this read, so it may be put off under a rate limit

    @property
    def redis(self) -> Redis:
        return self.api.redis

    @property
    def cache(self) -> RequestCache:
        return self.api.cache

    @property
    def pool(self) -> Pool:
        return self.api.pool

    def pull(self) -> Pull:
        return pulls.read_pull(self.api, self.number)


class NeverRan(Exception):
    """No runner started the build, so it has no log."""

    def __init__(self, reason: bytes) -> None:
        self.reason = reason  # in the CI system's words, as lines of a log


def marked(context: Context, intent: Intent) -> Intent:
    """Return the intent with an id to tag a build with: unique across pull requests, and no substring of another."""
    digest = hashlib.sha256(f"{context.api.repo.id}:{context.number}:{intent.id}".encode()).hexdigest()
    return replace(intent, id=str(10**14 + int(digest, 16) % (9 * 10**14)))


@dataclass(frozen=True)
class Wanted:
    """Which of a job's artifacts hold its test reports."""

    globs: Sequence[str]  # `reports` in runci.yml
    uploads: Mapping[str, int]  # the id of each Actions artifact that the job's log says it uploaded, by name

    def includes(self, *names: str) -> bool:
        return any(name_matches(glob, name) for glob in self.globs for name in names)


@dataclass(frozen=True)
class ReportFile:
    name: str  # empty if it may not be shown
    download: Callable[[], Iterator[bytes]]
    read: Callable[[bytes, Report], None] = artifacts.read
    may_hold_failures: bool = True  # if not, leaving it out costs only its flakes


class NoReport(Exception):
    """`reports` is set, and the job has none. The message says why."""


class Driver(Protocol):
    def jobs(self, context: Context, declared: Sequence[Job], facts: PullFacts, pushed_at: float) -> list[Job]:
        """Return the system's jobs, each with this pull request's builds of its head, oldest first.

        Include the builds that others started, but leave out other pull requests' builds of the same commit. Anyone
        can open a pull request on any commit, and its author may cancel what is listed here, or count it as having
        run. Number each build's `attempt` from 1.

        `declared` are the system's jobs in runci.yml, and `pushed_at` is about when the head arrived. Don't raise for
        a server that can't be read, which would hide the other systems' jobs. Return its job with a `problem`, with
        `problem_is_temporary` if waiting may help, and with `unreadable` unless you know that there are no builds.
        `failed_reads.unread` sets all three.

        After a pipeline's job come the steps of its latest build; `pipelines.with_steps` makes them.
        """

    def prepare(self, context: Context, start: Start) -> Intent:
        """Return `start.intent(now, **details)`, with all that `start` needs and that lets `follow` find the build.

        The intent's `id` is unique only within its pull request. To tag a build with it, pass it through `marked`.
        """

    def start(self, context: Context, intent: Intent) -> Build:
        """Start the build, and return as much of it as the answer tells. This is not safe to repeat."""

    def follow(self, context: Context, intent: Intent, build: Build | None) -> Build | None:
        """Return the build's current state; None if there is no trace of it.

        `build` is what we last saw. If it is None, the start's outcome is unclear: search by `intent.details`, since
        an answer of None leads to a second start. A build that someone else began has an intent with no details.
        """

    def cancel(self, context: Context, target: Target, build: Build, force: bool) -> None:
        """Cancel the build. This must be safe to repeat: a build that has already ended counts as cancelled.

        `force` is set only if the system's traits have `can_force`.
        """

    def builds(self, context: Context, target: Target, since: float) -> list[Build]:
        """Return the builds of `target.branch`, oldest first: the latest few, and all that began after `since`.

        If the system has a server, `target.branch` may be empty. Then return this pull request's builds on any commit,
        among which the guard finds those to cancel.
        """

    def parts(self, context: Context, target: Target, builds: Sequence[Build]) -> list[Job]:
        """Return the jobs whose logs make up these builds.

        If a build has a single log, return `[Job(target, target.name, builds)]`.
        """

    def log(self, context: Context, target: Target, build: Build) -> Iterator[bytes]:
        """Stream the log of a build that `parts` returned. Raise `NeverRan` if you can tell that it has none."""

    def reports(self, context: Context, target: Target, build: Build, wanted: Wanted) -> list[ReportFile]:
        """Return the test reports of a build that `parts` returned, and never another job's or another attempt's.

        Raise `NoReport` to explain why there is none.
        """

    def skipped_steps(self, context: Context, target: Target, build: Build) -> bool:
        """Whether the failure of a build that `parts` returned may have kept later work of that build from running.

        This adds what the log can't show, so it is false if the system lists nothing more. It may cost a call.
        """

    def check_job(self, settings: Settings, github: Inspector, repo: str, target: Target) -> Checkups:
        """Check, for `runci doctor OWNER/REPO`, that a job in runci.yml exists.

        `target.branch` is set if the job is started after a merge.
        """
