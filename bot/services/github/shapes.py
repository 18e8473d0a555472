"""The fields that we keep of GitHub's answers. Cached answers hold only these."""

import base64
import re
from datetime import datetime

from pydantic import BaseModel

from bot.core.config.loader import MAX_BYTES
from bot.core.model.jobs import Check
from bot.services.github.actions.run_json import Repository, RunJson, User, result_of


class Side(BaseModel):
    sha: str = ""
    ref: str
    repo: Repository | None = None


class Named(BaseModel):
    name: str


class Entry(Named):
    sha: str = ""


class Workflow(Named):
    id: int = 0
    path: str = ""
    state: str = "active"
    created_at: datetime | None = None


class Workflows(BaseModel):
    workflows: list[Workflow]


class GitCommit(BaseModel):
    message: str = ""


class Stack(BaseModel):
    base: Side | None = None


class IssueEvent(BaseModel):
    id: int = 0
    event: str
    created_at: datetime
    actor: User | None = None
    label: Named | None = None


class _PullLink(BaseModel):
    url: str | None = None


class Issue(BaseModel):
    state: str
    html_url: str = ""
    updated_at: datetime
    pull_request: _PullLink | None = None


class _RequiredContexts(BaseModel):
    enforcement_level: str = ""
    contexts: list[str] = []


class _Protection(BaseModel):
    required_status_checks: _RequiredContexts | None = None


class Branch(BaseModel):
    protection: _Protection | None = None

    @property
    def required_checks(self) -> list[str]:
        required = self.protection.required_status_checks if self.protection else None
        return required.contexts if required and required.enforcement_level != "off" else []


class _RequiredCheck(BaseModel):
    context: str


class _RuleParameters(BaseModel):
    required_status_checks: list[_RequiredCheck] = []


class Rule(BaseModel):
    type: str
    parameters: _RuleParameters | None = None

    @property
    def required_checks(self) -> list[str]:
        return [check.context for check in self.parameters.required_status_checks] if self.parameters else []


class Commit(BaseModel):
    author: User | None = None


class Pull(BaseModel):
    number: int
    state: str
    user: User | None = None
    head: Side
    base: Side
    created_at: datetime
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    merged: bool = False
    merged_by: User | None = None
    merge_commit_sha: str | None = None
    html_url: str = ""
    title: str = ""
    body: str | None = None
    draft: bool = False
    labels: list[Named] = []
    requested_reviewers: list[User | None] | None = None
    mergeable: bool | None = None  # None until GitHub has tried the merge
    stack: Stack | None = None
    maintainer_can_modify: bool = True  # lists leave it out


class Tip(BaseModel):
    sha: str


class ListedPull(BaseModel):
    number: int
    state: str
    user: User | None = None
    head: Tip
    created_at: datetime
    updated_at: datetime
    base: Side | None = None


class File(BaseModel):
    content: str = ""
    size: int = 0

    @property
    def data(self) -> bytes:
        """A configuration file's bytes.

        GitHub sends no content for a large file, which must not read as empty, so it becomes oversized filler.
        """
        return b" " * (MAX_BYTES + 1) if self.size > MAX_BYTES else base64.b64decode(self.content)


class ChangedFile(BaseModel):
    filename: str
    previous_filename: str | None = None


class _Object(BaseModel):
    sha: str


class Comparison(BaseModel):
    status: str
    merge_base_commit: _Object | None = None


class _Verification(BaseModel):
    verified: bool


class _Signed(BaseModel):
    verification: _Verification | None = None


class SignedCommit(Commit):
    commit: _Signed
    committer: User | None = None
    parents: list[_Object]


class Activity(BaseModel):
    actor: User | None = None
    after: str
    timestamp: datetime


class Permission(BaseModel):
    permission: str
    role_name: str = ""


class Membership(BaseModel):
    state: str


class Written(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None


class ListedComment(Written):
    created_at: datetime
    updated_at: datetime
    html_url: str = ""
    issue_url: str = ""
    pull_request_url: str = ""


class Ref(BaseModel):
    ref: str
    object: _Object


class Review(Written):
    state: str
    commit_id: str | None = None
    submitted_at: datetime | None = None


class Status(BaseModel):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None
    updated_at: datetime | None = None


class Statuses(BaseModel):
    statuses: list[Status]


class App(BaseModel):
    slug: str = ""


class CheckSuite(BaseModel):
    id: int


class CheckRun(BaseModel):
    id: int = 0
    name: str
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    details_url: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    check_suite: CheckSuite | None = None
    app: App | None = None

    @property
    def is_job(self) -> bool:
        """Whether this is an Actions job. Each job is also a check run, with the same id."""
        return self.app is not None and self.app.slug == "github-actions"

    def as_check(self) -> Check:
        return Check(self.name, result_of(self.status, self.conclusion), self.html_url or "")

    def as_job(self) -> "Job | None":
        """Return the job that this is. A check that a step has made is of the same App, but links no job."""
        link = re.search(rf"/actions/runs/(\d{{1,19}})/job/{self.id}$", self.details_url or "")
        if not (link and self.is_job):
            return None
        fields = self.model_dump(include={"id", "name", "status", "conclusion", "started_at", "completed_at"})
        return Job(run_id=int(link[1]), html_url=self.details_url, **fields)


class CheckRuns(BaseModel):
    total_count: int = 0
    check_runs: list[CheckRun]


class Annotation(BaseModel):
    message: str | None = None


class Runs(BaseModel):
    workflow_runs: list[RunJson]
    total_count: int = 0


class Job(BaseModel):
    id: int
    name: str
    run_id: int = 0
    run_attempt: int = 1
    status: str
    conclusion: str | None = None
    head_sha: str = ""
    html_url: str | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None


class _Step(BaseModel):
    name: str
    conclusion: str | None = None


class JobSteps(BaseModel):
    """Apart from `Job`, so that a listing of many jobs doesn't pay for parsing their steps."""

    steps: list[_Step] | None = None


class Jobs(BaseModel):
    jobs: list[Job]
    total_count: int = 0
