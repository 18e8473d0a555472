"""A workflow run as GitHub sends it, in the REST API and in webhooks alike."""

from datetime import datetime

from pydantic import BaseModel

from bot.core.model.events import GHOST
from bot.core.model.jobs import Result, Run

_CONCLUSIONS = {
    "success": Result.PASSED,
    "neutral": Result.PASSED,  # as in branch protection
    "skipped": Result.SKIPPED,
    "cancelled": Result.CANCELLED,
    "stale": Result.CANCELLED,
    "timed_out": Result.TIMED_OUT,
    "action_required": Result.UNAPPROVED,
}


def result_of(status: str | None, conclusion: str | None) -> Result:
    if status == "action_required":
        return Result.UNAPPROVED
    if status != "completed" and not conclusion:  # a job can get its conclusion and stay in progress
        return Result.RUNNING if status == "in_progress" else Result.QUEUED
    return _CONCLUSIONS.get(conclusion or "", Result.FAILED)


def times(result: Result, started: datetime | None, ended: datetime | None) -> tuple[float | None, float | None]:
    """Return when a run or job started and, if it has ended, for how many seconds it ran."""
    ran = not result.unfinished and result is not Result.UNAPPROVED
    seconds = (ended - started).total_seconds() if started and ended and ran else None
    return started.timestamp() if started else None, seconds


class User(BaseModel):
    login: str = GHOST
    type: str = "User"


class Repository(BaseModel):
    id: int
    full_name: str = ""
    default_branch: str = ""
    html_url: str = ""
    private: bool = False  # also true for an internal repository

    @property
    def owner_login(self) -> str:
        return self.full_name.partition("/")[0]


class _LinkedSide(BaseModel):
    ref: str = ""
    repo: Repository | None = None


class _PullLink(BaseModel):
    number: int
    base: _LinkedSide = _LinkedSide()


class RunJson(BaseModel):
    id: int
    name: str | None = None
    path: str = ""
    workflow_id: int = 0
    display_title: str = ""
    run_number: int = 0
    run_attempt: int = 1
    event: str
    status: str | None = None
    conclusion: str | None = None
    head_sha: str
    head_branch: str | None = None
    repository: Repository | None = None
    head_repository: Repository | None = None
    pull_requests: list[_PullLink | None] | None = None
    actor: User | None = None
    triggering_actor: User | None = None
    html_url: str = ""
    created_at: datetime
    run_started_at: datetime | None = None
    updated_at: datetime | None = None

    def as_run(self) -> Run:
        result = result_of(self.status, self.conclusion if self.status == "completed" else None)
        file = self.path.partition("@")[0].rpartition("/")[2]
        started_at, seconds = times(result, self.run_started_at or self.created_at, self.updated_at)
        pulls = [pull for pull in self.pull_requests or () if pull and self._is_here(pull)]
        bases = {pull.base.ref for pull in pulls}
        return Run(
            id=self.id,
            number=self.run_number,
            attempt=self.run_attempt,
            workflow=self.name or file,
            file=file,
            event=self.event,
            result=result,
            sha=self.head_sha,
            branch=self.head_branch or "",
            head_repo_id=self.head_repository.id if self.head_repository else None,
            head_owner=self.head_repository.owner_login if self.head_repository else "",
            created_at=self.created_at.timestamp(),
            url=self.html_url,
            actor=self.actor.login if self.actor else "",
            rerun_by=self.triggering_actor.login if self.triggering_actor else "",
            title=self.display_title,
            pulls=tuple(pull.number for pull in pulls),
            base=bases.pop() if len(bases) == 1 else "",
            started_at=started_at,
            seconds=seconds,
            workflow_id=self.workflow_id,
            needs_review=self.status == "waiting",
            startup_failed=self.conclusion == "startup_failure",
        )

    def _is_here(self, pull: _PullLink) -> bool:
        """Whether the pull request targets this repository. GitHub also lists the branch's pull requests elsewhere."""
        return not (self.repository and pull.base.repo) or pull.base.repo.id == self.repository.id
