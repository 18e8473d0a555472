"""Issues and pull requests, and what people do on them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.sandbox.github import shapes
from bot.sandbox.github.actions import Job, Log, Run, Trigger
from bot.sandbox.github.base import Json, Refusal, atomic, invalid

if TYPE_CHECKING:
    from bot.sandbox.github.checks import Check, Status
    from bot.sandbox.github.repos import Repo


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    author: str | None
    body: str
    created_at: int
    updated_at: int
    edits: int = 0
    review: Review | None = None  # set for a comment on the diff


@dataclass(eq=False)
class Review:
    id: int
    author: str
    state: str
    body: str
    commit_id: str
    submitted_at: int


@dataclass(frozen=True)
class IssueEvent:
    id: int
    event: str
    at: int
    actor: str
    label: str | None = None


def _check_body(body: str) -> None:
    if not body.strip():
        raise invalid("IssueComment", "body", "Body cannot be blank")
    if len(body) > 65_536:
        raise invalid("IssueComment", "body", "Body is too long (maximum is 65536 characters)")


class Issue:
    kind = "issues"  # as in its web address

    def __init__(self, repo: Repo, author: str, title: str, body: str) -> None:
        self.gh, self.repo, self.title, self.body = repo.gh, repo, title, body
        self.author = self.gh.account(author).login
        self.id, self.number = self.gh.next_id(), len(repo.issues) + 1
        self.created_at = self.updated_at = self.gh.now()
        self.closed_at: int | None = None
        self.state = "open"
        self.locked = False
        self.labels: list[str] = []
        self.comments: list[Comment] = []
        self.events: list[IssueEvent] = []
        self.deleted = False
        repo.issues[self.number] = self

    @atomic
    def close(self, by: str | None = None) -> None:
        self.state, self.closed_at = "closed", self.gh.now()
        self._changed_state("closed", by or self.author)

    @atomic
    def reopen(self, by: str | None = None) -> None:
        self.state, self.closed_at = "open", None
        self._changed_state("reopened", by or self.author)

    @atomic
    def delete(self, by: str = "maintainer") -> None:
        self.deleted = True
        self._changed_state("deleted", by)

    def _changed_state(self, action: str, sender: str) -> None:
        self.updated_at = self.gh.now()
        self.events.append(IssueEvent(self.gh.next_id(), action, self.updated_at, sender))
        self.gh.emit("issues", self.repo, sender, lambda: {"action": action, "issue": shapes.issue(self)})

    @atomic
    def comment(self, login: str | None, body: str) -> Comment:
        comment = self._write(login, body)
        self.comments.append(comment)
        self.repo.comments[comment.id] = comment
        self._announce_comment("created", comment, login)
        return comment

    @atomic
    def edit_comment(self, comment: Comment, body: str, by: str | None = None) -> None:
        _check_body(body)
        changes = {"body": {"from": comment.body}}
        comment.body, comment.updated_at = body, self.gh.now()
        comment.edits += 1
        self._announce_comment("edited", comment, by or comment.author, changes=changes)

    @atomic
    def delete_comment(self, comment: Comment, by: str | None = None) -> None:
        if comment.review:
            del self.repo.review_comments[comment.id]
        else:
            del self.repo.comments[comment.id]
            self.comments.remove(comment)
        self._announce_comment("deleted", comment, by or comment.author)

    @atomic
    def add_label(self, login: str, name: str) -> None:
        name = self.repo.labels.setdefault(name.lower(), name)
        if name not in self.labels:
            self.labels.append(name)
            self._relabelled("labeled", login, name)

    @atomic
    def remove_label(self, login: str, name: str) -> None:
        name = self.repo.labels.get(name.lower(), name)
        if name not in self.labels:
            raise Refusal(404, "Label does not exist")
        self.labels.remove(name)
        self._relabelled("unlabeled", login, name)

    @atomic
    def lock(self) -> None:
        self.locked = True
        self.updated_at = self.gh.now()

    def _write(self, login: str | None, body: str) -> Comment:
        _check_body(body)
        now = self.gh.now()
        return Comment(self.gh.next_id(), self, login and self.gh.account(login).login, body, now, now)

    def _relabelled(self, action: str, login: str, name: str) -> None:
        self.updated_at = self.gh.now()

    def _announce_comment(self, action: str, comment: Comment, sender: str | None, **extra: object) -> None:
        self.updated_at = self.gh.now()
        event = "pull_request_review_comment" if comment.review else "issue_comment"
        self.gh.emit(event, self.repo, sender, lambda: {"action": action, **shapes.comment_event(comment), **extra})


class Pull(Issue):
    kind = "pull"

    def __init__(
        self,
        repo: Repo,
        author: str,
        title: str,
        body: str,
        source: Repo,
        branch: str,
        base: str,
        files: list[str],
        draft: bool,
        needs_approval: bool,
    ) -> None:
        super().__init__(repo, author, title, body)
        self.source, self.branch, self.head = source, branch, source.branches[branch]
        self.base, self.base_sha = base, repo.branches[base]
        self.files, self.draft, self.needs_approval = files, draft, needs_approval
        self.reviews: list[Review] = []
        self.requested_reviewers: list[str] = []
        self.merged_by: str | None = None
        self.merge_commit_sha: str | None = None
        self.conflicts = False
        self.allows_edits = True  # by maintainers, on a fork
        self.slow_update = False  # an accepted `update-branch` waits for `finish_update`
        self._update: tuple[str, str] | None = None  # the head that it expects, and who asked
        self.stack_base = ""  # the branch that its stack leads to; empty if it is in no stack

    @atomic
    def review(self, login: str, state: str, body: str = "") -> Review:
        author = self.gh.account(login).login
        review = Review(self.gh.next_id(), author, state.upper(), body, self.head, self.gh.now())
        self.reviews.append(review)
        self.requested_reviewers = [other for other in self.requested_reviewers if other != author]
        self._announce_review("submitted", review, login)
        return review

    @atomic
    def request_review(self, login: str) -> None:
        self.requested_reviewers.append(self.gh.account(login).login)
        self.announce("review_requested", self.author, requested_reviewer=shapes.user(self.gh, login))

    @atomic
    def retarget(self, base: str) -> None:
        """Change the base branch, which starts no workflow."""
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base, self.base_sha = base, self.repo.branches.setdefault(base, self.base_sha)
        self.events.append(IssueEvent(self.gh.next_id(), "base_ref_changed", self.gh.now(), self.author))
        self.announce("edited", self.author, changes=changes)

    @atomic
    def stack_on(self, base: str) -> None:
        self.stack_base = base
        self.announce("stacked", self.author)

    @atomic
    def enqueue(self, by: str = "maintainer") -> str:
        """Add the pull request to the merge queue, and return the queue's commit. Only an App gets `merge_group`."""
        repo, base_sha = self.repo, self.repo.branches[self.base]
        sha, branch = repo.commit(base_sha), f"gh-readonly-queue/{self.base}/pr-{self.number}-{base_sha}"
        repo.branches[branch] = sha
        if self.gh.hook and self.gh.hook.app:
            group = {"head_sha": sha, "head_ref": f"refs/heads/{branch}"}
            group |= {"base_sha": base_sha, "base_ref": f"refs/heads/{self.base}"}
            self.gh.emit("merge_group", repo, by, lambda: {"action": "checks_requested", "merge_group": group})
        for event in ("merge_group", "push"):
            repo.start_workflows(event, Trigger(event, by, repo, branch, sha, self.title))
        return sha

    @atomic
    def dequeue(self) -> None:
        """Take the pull request out of the merge queue, which deletes the entry's branch. Its runs go on."""
        prefix = f"gh-readonly-queue/{self.base}/pr-{self.number}-"
        for branch in [branch for branch in self.repo.branches if branch.startswith(prefix)]:
            del self.repo.branches[branch]

    @atomic
    def dismiss(self, review: Review, by: str = "maintainer") -> None:
        review.state = "DISMISSED"
        self._announce_review("dismissed", review, by)

    @atomic
    def review_comment(self, login: str, body: str) -> Comment:
        comment = self._write(login, body)
        comment.review = self.review(login, "COMMENTED")  # GitHub wraps a lone comment in an empty review
        self.repo.review_comments[comment.id] = comment
        self._announce_comment("created", comment, login)
        return comment

    @atomic
    def edit(self, title: str | None = None, body: str | None = None, draft: bool | None = None) -> None:
        changes: Json = {}
        if title is not None and title != self.title:
            changes["title"], self.title = {"from": self.title}, title
        if body is not None and body != self.body:
            changes["body"], self.body = {"from": self.body}, body
        if changes:
            self.announce("edited", self.author, changes=changes)
        if draft is not None and draft != self.draft:
            self.draft = draft
            self.announce("converted_to_draft" if draft else "ready_for_review", self.author)

    @atomic
    def push(
        self,
        files: Iterable[str] | None = None,
        sha: str | None = None,
        contents: Mapping[str, str | bytes] | None = None,
        by: str | None = None,
        message: str = "",
        deletes: Collection[str] = (),
    ) -> str:
        """Push a commit and return it. `files` replaces the changed files; an existing `sha` makes a force-push."""
        self.files = list(dict.fromkeys([*(self.files if files is None else files), *(contents or ()), *deletes]))
        sha = self.repo.commit(self.head, contents, sha)
        commit = self.repo.commits[sha]
        commit.message = message or commit.message
        commit.tree = {path: data for path, data in commit.tree.items() if path not in deletes}
        self.source.move(self.branch, sha, by or self.author)
        return sha

    @atomic
    def close(self, by: str | None = None) -> None:
        self.state, self.closed_at = "closed", self.gh.now()
        self.announce("closed", by or self.author)

    @atomic
    def reopen(self, by: str | None = None) -> None:
        self.state, self.closed_at, self.head = "open", None, self.source.branches[self.branch]
        self.announce("reopened", by or self.author)

    @atomic
    def merge(self, by: str) -> str:
        """Squash-merge, so that the base branch's history stays linear, and return the new commit."""
        before, after = self.repo.commits[self.base_sha].tree, self.repo.commits[self.head].tree
        changed = {path: data for path, data in after.items() if path in self.files and before.get(path) != data}
        sha = self.repo.commit(self.repo.branches[self.base], changed)
        self.repo.commits[sha].author = self.author
        self.merged_by, self.merge_commit_sha = by, sha
        self.close(by)
        self.repo.move(self.base, sha, by)
        return sha

    @atomic
    def update_branch(self, by: str) -> None:
        self._update = self.head, by
        if not self.slow_update:
            self.finish_update()

    @atomic
    def finish_update(self) -> None:
        """Make the merge that was accepted, unless the branch has moved since."""
        update, self._update = self._update, None
        if update and update[0] == self.head:
            self.base_sha = self.repo.branches[self.base]
            signer = "web-flow" if self.gh.signs_commits else None
            self.source.move(
                self.branch, self.repo.merge_commit(self.head, self.base_sha, update[1], signer), update[1]
            )

    @atomic
    def delete_fork(self) -> None:
        if self.source is self.repo:
            raise ValueError("this pull request is not from a fork")
        self.source.deleted = True
        self.gh.repos.pop(self.source.name.lower(), None)

    @property
    def runs(self) -> list[Run]:
        """The runs on the head, oldest first."""
        runs = self.repo.runs_by_sha.get(self.head, [])
        places = (self.source, self.branch), (self.repo, f"refs/pull/{self.number}/head")
        return [run for run in runs if (run.trigger.source, run.trigger.branch) in places]

    @atomic
    def run(self, workflow_name: str, event: str | None = None) -> Run:
        for run in reversed(self.runs):
            if run.name == workflow_name and event in (None, run.event):
                return run
        raise LookupError(f"no run of {workflow_name!r} on the head")

    @atomic
    def job(self, name: str) -> Job:
        """Return the job from the latest run that has it. A run that was skipped as a whole is tried last."""
        for run in sorted(self.runs, key=lambda run: (run.conclusion == "skipped", -run.id)):
            if any(job.name == name for job in run.jobs):
                return run.job(name)
        raise LookupError(f"no job {name!r} on the head")

    @atomic
    def finish(self, failed: Collection[str] = (), seconds: int = 60, log: Log = "") -> None:
        for run in self.runs:
            run.finish(failed, seconds, log)

    @atomic
    def set_status(
        self,
        context: str,
        state: str,
        creator: str = "ci-service",
        description: str | None = None,
        target_url: str | None = None,
    ) -> Status:
        return self.repo.checks.set_status(self.head, context, state, creator, description, target_url)

    @atomic
    def set_check(self, name: str, conclusion: str | None, app: str = "codecov") -> Check:
        return self.repo.checks.set_check(self.head, name, conclusion, app)

    @property
    def statuses(self) -> dict[str, Status]:
        with self.gh.lock:
            return {status.context: status for status in self.repo.checks.statuses.get(self.head, {}).values()}

    def synchronize(self, sha: str, by: str) -> None:
        before, self.head = self.head, sha
        self.announce("synchronize", by, before=before, after=sha)

    def announce(self, action: str, sender: str, label: str | None = None, **extra: object) -> None:
        """Send the `pull_request` webhook, and start the workflows that listen for this action."""
        self.updated_at = self.gh.now()
        fields = {"action": action, "number": self.number, **extra} | ({"label": {"name": label}} if label else {})
        self.gh.emit("pull_request", self.repo, sender, lambda: fields | {"pull_request": shapes.pull(self)})
        if action in ("opened", "synchronize", "reopened"):
            self._start("pull_request", "pull_request", sender, action)
            self._start("pull_request_target", "pull_request_target", sender, action)
            ref, title = f"refs/pull/{self.number}/head", f"PR #{self.number}"
            self.repo.start_workflows("dynamic", Trigger("dynamic", sender, self.repo, ref, self.head, title))
        elif action in ("labeled", "closed"):
            self._start(action, "pull_request", sender, action, label)

    def _start(self, on: str, event: str, actor: str, action: str, label: str | None = None) -> None:
        head = self.repo.commits[self.head]
        if event == "pull_request" and (self.conflicts or "[skip ci]" in head.message):
            return
        gated = self.needs_approval and event == "pull_request"  # the base's own code needs no approval
        trigger = Trigger(event, actor, self.source, self.branch, self.head, self.title, label, gated, files=self.files)
        trigger.labels, trigger.action, trigger.base = tuple(self.labels), action, self.stack_base or self.base
        trigger.deleted = [path for path in self.files if event == "pull_request" and path not in head.tree]
        self.repo.start_workflows(on, trigger)

    def _relabelled(self, action: str, login: str, name: str) -> None:
        self.events.append(IssueEvent(self.gh.next_id(), action, self.gh.now(), login, name))
        self.announce(action, login, name)

    def _announce_review(self, action: str, review: Review, sender: str) -> None:
        self.updated_at = self.gh.now()
        self.gh.emit(
            "pull_request_review", self.repo, sender, lambda: {"action": action, **shapes.review_event(self, review)}
        )
