"""Reduce a webhook payload to the few fields that the bot needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field

from bot.core.checks.runs import PULL_EVENTS
from bot.core.config.schema import CONFIG_PATH, DEFAULTS_PATH, DEFAULTS_REPO
from bot.core.model.ci_updates import CiUpdate
from bot.core.model.events import Comment, Event, HostTime, Repo
from bot.core.model.jobs import Result
from bot.core.triage.flaky.history import RECORDED_EVENTS
from bot.services.github.actions.run_json import RunJson, User
from bot.services.github.webhook_cache import reports

MAX_COMMENT = 65_536  # GitHub's own limit

Id = Annotated[int, Field(gt=0, lt=2**63)]
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
# JSON can carry half of a surrogate pair, which can't be encoded for Redis or a reply.
Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class _Numbered(BaseModel):
    id: Id


class _Repository(_Numbered):
    full_name: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    default_branch: str = ""
    archived: bool = False


class _Envelope(BaseModel):
    repository: _Repository
    installation: _Numbered | None = None

    @property
    def repo(self) -> Repo:
        installation = self.installation.id if self.installation else None
        return Repo(self.repository.id, self.repository.full_name, installation, self.repository.archived)


class _Comment(_Numbered):
    body: Text | None = None
    user: User | None = None
    created_at: datetime | None = None
    submitted_at: datetime | None = None
    state: str = ""  # of a review


class _Thread(BaseModel):
    number: Id
    user: User | None = None
    pull_request: dict[str, Any] | None = None


class _Head(BaseModel):
    sha: Sha


class _Pull(_Thread):
    head: _Head
    updated_at: datetime | None = None


class _CommentPayload(_Envelope):
    comment: _Comment
    issue: _Thread


class _Issue(BaseModel):
    number: Id
    closed_at: datetime | None = None


class _IssuePayload(_Envelope):
    issue: _Issue


class _ReviewCommentPayload(_Envelope):
    comment: _Comment
    pull_request: _Thread


class _ReviewPayload(_Envelope):
    action: str
    review: _Comment
    pull_request: _Thread


class _PullPayload(_Envelope):
    action: str
    pull_request: _Pull
    sender: User | None = None
    after: str = ""  # the commit that `sender` pushed


class _Work(BaseModel):
    head_sha: Sha
    head_branch: Text | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None


class _RunPayload(_Envelope):
    workflow_run: _Work


class _JobPayload(_Envelope):
    workflow_job: _Work


class _MergeGroup(BaseModel):
    head_sha: Sha
    head_ref: Text = ""


class _MergeGroupPayload(_Envelope):
    merge_group: _MergeGroup


class _PushedCommit(BaseModel):
    added: list[str] = []
    modified: list[str] = []
    removed: list[str] = []


class _PushPayload(_Envelope):
    ref: str
    forced: bool = False
    commits: list[_PushedCommit] = []


class _StatusPayload(_Envelope):
    id: Annotated[int, Field(ge=0)] = 0
    sha: Sha
    context: str
    state: str


class _Installation(_Numbered):
    account: User | None = None


class _InstallationPayload(BaseModel):
    installation: _Installation
    repositories_removed: list[_Numbered] = []


class _App(BaseModel):
    slug: str = ""


class _CheckRun(_Work):
    app: _App | None = None


class _CheckPayload(_Envelope):
    check_run: _CheckRun


@dataclass(frozen=True)
class Delivery:
    name: str  # the kind of event
    id: str
    received_at: HostTime


@dataclass(frozen=True)
class ConfigChange:
    """A push that may have changed a repository's `runci.yml`."""

    repo_id: int


@dataclass(frozen=True)
class DefaultsChange:
    """A push that may have changed an owner's defaults."""

    owner: str


@dataclass(frozen=True)
class Installed:
    """The App has been installed, unsuspended, or given more permissions or repositories."""

    owner: str
    installation: int


@dataclass(frozen=True)
class AccessChange:
    """Who may see some repositories' pages may have changed. Only GitHub's API can say how, as webhooks come late."""

    repo_ids: tuple[int, ...] = ()
    owner: str = ""  # for all of this owner's repositories
    closes: bool = False  # they have turned private, or are gone


@dataclass(frozen=True)
class Edit:
    """A comment has been edited. Commands in edits are never obeyed, and the dashboard can say so."""

    event: Event
    before: str  # the comment's text before the edit


@dataclass(frozen=True)
class IssueClosed:
    repo_id: int
    number: int
    at: float


class _Change(BaseModel):
    before: str | None = Field(default="", alias="from")


class _EditPayload(BaseModel):
    changes: dict[str, _Change] = {}


Meaning = Event | CiUpdate | ConfigChange | DefaultsChange | Installed | AccessChange | Edit | IssueClosed | Repo

_PULL_KINDS: dict[str, Literal["opened", "pushed", "closed", "changed"]] = {
    "opened": "opened",
    "synchronize": "pushed",
    "closed": "closed",
    "reopened": "changed",
    "edited": "changed",
    "stacked": "changed",
    "ready_for_review": "changed",
    "converted_to_draft": "changed",
    "review_requested": "changed",
    "review_request_removed": "changed",
}


def read_payload(delivery: Delivery, payload: dict[str, Any], serves: Callable[[str], bool]) -> list[Meaning]:
    """Return what a delivery means to the bot; often nothing. Raise pydantic's `ValidationError` if it is malformed."""
    # Whoever the owner is, since a repository may have just been transferred to one that we don't serve.
    changes: list[Meaning] = [*_access_changes(delivery.name, payload)]
    if delivery.name in ("installation", "installation_repositories"):
        return changes + [installed for installed in _installed(payload) if serves(f"{installed.owner}/")]
    meanings = _meanings(delivery, payload)
    return changes + (meanings if meanings and serves(payload["repository"]["full_name"]) else [])


def _access_changes(event: str, payload: dict[str, Any]) -> list[AccessChange]:
    match event, payload.get("action"):
        case "repository", "privatized" | "deleted" | "publicized" | "renamed" | "transferred" as action:
            repo_id = _Envelope.model_validate(payload).repository.id
            return [AccessChange((repo_id,), closes=action in ("privatized", "deleted"))]
        case "installation_repositories", "removed":
            removed = _InstallationPayload.model_validate(payload).repositories_removed
            return [AccessChange(tuple(repo.id for repo in removed), closes=True)]
        case "installation" | "installation_repositories", "deleted" | "suspend" | "created" | "unsuspend" | "added":
            account = _InstallationPayload.model_validate(payload).installation.account
            closes = payload["action"] in ("deleted", "suspend")
            return [AccessChange(owner=account.login, closes=closes)] if account else []
    return []


def _installed(payload: dict[str, Any]) -> list[Installed]:
    if payload.get("action") not in ("created", "unsuspend", "new_permissions_accepted", "added"):
        return []
    installation = _InstallationPayload.model_validate(payload).installation
    return [Installed(installation.account.login, installation.id)] if installation.account else []


def _meanings(delivery: Delivery, payload: dict[str, Any]) -> list[Meaning]:
    action = payload.get("action")
    match delivery.name:
        case "issue_comment" if action in ("created", None):
            issue_comment = _CommentPayload.model_validate(payload)
            on_pull = issue_comment.issue.pull_request is not None
            return _comment(
                delivery, issue_comment.repo, issue_comment.issue, issue_comment.comment, "comment", on_pull
            )
        case "issue_comment" | "pull_request_review_comment" if action == "edited":
            made = _meanings(delivery, payload | {"action": "created"})
            before = _EditPayload.model_validate(payload).changes.get("body", _Change()).before or ""
            return [Edit(replace(event, id=f"edited-{event.id}"), before) for event in made if isinstance(event, Event)]
        case "issues" if action in ("closed", "deleted"):
            closed = _IssuePayload.model_validate(payload)
            at = closed.issue.closed_at.timestamp() if closed.issue.closed_at else delivery.received_at
            return [IssueClosed(closed.repository.id, closed.issue.number, at)]
        case "repository" if action in ("renamed", "transferred", "archived", "unarchived"):
            return [_Envelope.model_validate(payload).repo]
        case "pull_request_review_comment" if action in ("created", None):
            review_comment = _ReviewCommentPayload.model_validate(payload)
            return _comment(delivery, review_comment.repo, review_comment.pull_request, review_comment.comment, "diff")
        case "pull_request_review":
            return _review(delivery, _ReviewPayload.model_validate(payload))
        case "pull_request":
            return _pull(delivery, _PullPayload.model_validate(payload))
        case "workflow_run":
            return _run(delivery, payload)
        case "workflow_job":
            return _job(payload)
        case "merge_group" if action == "checks_requested":
            group = _MergeGroupPayload.model_validate(payload)
            return [_queued(delivery, group.repo, group.merge_group.head_sha, group.merge_group.head_ref)]
        case "status":
            status = _StatusPayload.model_validate(payload)
            ours = status.context.casefold().startswith("runci/")
            update = CiUpdate(status.repository.id, status.sha, status.state != "pending")
            return [] if ours else [reports.about_status(update, status.id)]
        case "check_run":
            return _check(payload)
        case "push" if "commits" in payload and "repository" in payload:
            return _push(_PushPayload.model_validate(payload))
    return []


def _push(push: _PushPayload) -> list[Meaning]:
    if push.ref != f"refs/heads/{push.repository.default_branch}":
        return []
    paths = {path for commit in push.commits for path in (*commit.added, *commit.modified, *commit.removed)}
    unlisted, repo = push.forced or not push.commits, push.repo
    changes: list[Meaning] = [ConfigChange(repo.id)] if CONFIG_PATH in paths or unlisted else []
    if repo.name == f"{repo.owner}/{DEFAULTS_REPO}" and (DEFAULTS_PATH in paths or unlisted):
        changes.append(DefaultsChange(repo.owner))
    return changes


def _comment(
    delivery: Delivery, repo: Repo, thread: _Thread, comment: _Comment, kind: str, on_pull: bool = True
) -> list[Meaning]:
    user = comment.user or User()
    if not comment.body:
        return []
    written = comment.submitted_at or comment.created_at
    by_author = thread.user is not None and thread.user.login == user.login
    return [
        Event(
            f"{kind}-{comment.id}",
            "comment",
            repo,
            thread.number,
            written.timestamp() if written else delivery.received_at,
            delivery.received_at,
            delivery.id,
            comment=Comment(user.login, comment.body[:MAX_COMMENT], on_pull, by_author, by_bot=user.type == "Bot"),
        )
    ]


def _review(delivery: Delivery, payload: _ReviewPayload) -> list[Meaning]:
    pull, submitted, now = payload.pull_request, payload.action == "submitted", delivery.received_at
    meanings = _comment(delivery, payload.repo, pull, payload.review, "review") if submitted else []
    if payload.action == "dismissed" or (submitted and payload.review.state.lower() != "commented"):
        meanings.append(Event(delivery.id, "changed", payload.repo, pull.number, now, now, delivery.id))
    return meanings


def _pull(delivery: Delivery, payload: _PullPayload) -> list[Meaning]:
    pull, kind = payload.pull_request, _PULL_KINDS.get(payload.action)
    if kind is None:
        relabelled = payload.action in ("labeled", "unlabeled")
        return [CiUpdate(payload.repository.id, pull.head.sha, finished=False)] if relabelled else []
    at = pull.updated_at.timestamp() if pull.updated_at else delivery.received_at
    event = Event(delivery.id, kind, payload.repo, pull.number, at, delivery.received_at, delivery.id, pull.head.sha)
    # Start caching the head's webhooks now, since its jobs may be announced before any worker has seen this event.
    introduction = CiUpdate(payload.repository.id, pull.head.sha, finished=False, kind="started", introduces=True)
    if kind == "pushed":
        pusher = payload.sender.login if payload.sender and payload.after == pull.head.sha else ""
        return [reports.about_push(introduction), replace(event, pusher=pusher)]
    return [introduction, event] if kind == "opened" else [event]


def _queued(delivery: Delivery, repo: Repo, sha: str, branch: str) -> Event:
    now = delivery.received_at
    return Event(delivery.id, "queued", repo, 0, now, now, delivery.id, sha, branch=branch)


def _run(delivery: Delivery, payload: dict[str, Any]) -> list[Meaning]:
    parsed, action, now = _RunPayload.model_validate(payload), payload.get("action"), delivery.received_at
    trigger, finished = payload["workflow_run"].get("event"), action == "completed"
    update = CiUpdate(parsed.repository.id, parsed.workflow_run.head_sha, finished)
    update = replace(update, introduces=trigger in (*PULL_EVENTS, "merge_group") and action != "in_progress")
    update = reports.about_run(update, payload["workflow_run"])
    if trigger == "merge_group":  # with a token and no App, no other webhook reports the merge queue
        return [update, _queued(delivery, parsed.repo, update.sha, parsed.workflow_run.head_branch or "")]
    if not finished or trigger not in RECORDED_EVENTS:
        return [update]
    run = RunJson.model_validate(payload["workflow_run"]).as_run()
    if run.result in (Result.SKIPPED, Result.UNAPPROVED):
        return [update]
    return [update, Event(run.as_build().ref, "run", parsed.repo, 0, now, now, delivery.id, run=run)]


def _job(payload: dict[str, Any]) -> list[Meaning]:
    parsed, finished = _JobPayload.model_validate(payload), payload.get("action") == "completed"
    job = parsed.workflow_job
    # A partial re-run announces the untouched jobs again, with their old times.
    if finished and job.started_at and job.created_at and job.started_at.timestamp() < job.created_at.timestamp():
        return []
    return [reports.about_job(CiUpdate(parsed.repository.id, job.head_sha, finished), payload["workflow_job"])]


def _check(payload: dict[str, Any]) -> list[Meaning]:
    parsed = _CheckPayload.model_validate(payload)
    update, app = CiUpdate(parsed.repository.id, parsed.check_run.head_sha, finished=False), parsed.check_run.app
    if app is None or app.slug != "github-actions":
        ended = replace(update, finished=payload.get("action") == "completed")
        return [reports.about_check(ended, payload["check_run"])]
    # An Actions check repeats its job's webhook. If that is lost, only this reports a re-run before a runner takes it.
    return [replace(update, kind="queued")] if payload.get("action") == "created" else []
