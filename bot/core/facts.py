"""What GitHub and CI say right now."""

from dataclasses import dataclass

from bot.core.config import Config
from bot.core.jobs import Check, Job, Run, Target


@dataclass(frozen=True)
class Pull:
    number: int
    repo_id: int
    author: str
    head: str
    branch: str
    head_repo_id: int | None  # None once the fork is deleted
    base: str
    created_at: float
    updated_at: float
    closed_at: float | None = None
    merge_sha: str = ""  # set only once it is merged
    merged_by: str = ""
    default_branch: str = ""
    head_owner: str = ""
    by_bot: bool = False
    title: str = ""
    body: str = ""
    draft: bool = False
    labels: tuple[str, ...] = ()

    @property
    def open(self) -> bool:
        return self.closed_at is None

    @property
    def from_fork(self) -> bool:
        return self.head_repo_id != self.repo_id


@dataclass(frozen=True)
class Facts:
    now: float
    handle: str
    poll_seconds: float
    pull: Pull
    config: Config
    config_error: str = ""  # Markdown; when set, `config` holds the defaults and nothing may start
    jobs: tuple[Job, ...] = ()
    runs: tuple[Run, ...] = ()  # every run of this pull request on its head, not only the latest
    # These cost calls, so they are read only when they are needed.
    checks: tuple[Check, ...] = ()
    files: tuple[str, ...] | None = None
    chained: tuple[int, ...] = ()  # unfinished runs in which some job waits for another

    def job(self, target: Target) -> Job | None:
        return next((job for job in self.jobs if job.target.key == target.key), None)


@dataclass(frozen=True)
class Status:
    """A commit status of ours."""

    context: str
    state: str
    description: str
    url: str = ""


@dataclass(frozen=True)
class Asker:
    login: str
    maintainer: bool = False
    author: bool = False
