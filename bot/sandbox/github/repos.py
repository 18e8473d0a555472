"""Repositories: their commits, branches, people and workflows."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from bot.sandbox.github import shapes
from bot.sandbox.github.actions import Job, Run, Trigger
from bot.sandbox.github.artifacts import Artifact
from bot.sandbox.github.base import Json, atomic
from bot.sandbox.github.checks import Checks
from bot.sandbox.github.pulls import Comment, Issue, Pull
from bot.sandbox.github.workflows import Workflow

if TYPE_CHECKING:
    from bot.sandbox.github.service import GitHub


@dataclass
class Commit:
    serial: int  # higher than its parents'
    parent: str | None
    tree: dict[str, bytes]
    author: str | None = None
    message: str = "Improve the widget"
    merged: str | None = None  # a merge's second parent
    signer: str | None = None  # the committer, if GitHub can verify their signature


class Repo:
    default_branch = "main"

    def __init__(self, gh: GitHub, name: str, parent: Repo | None = None) -> None:
        self.gh, self.name, self.parent = gh, name, parent
        self.id, self.created_at = gh.next_id(), gh.now()
        self.owner, _, self.short_name = name.partition("/")
        self.deleted = self.archived = False
        self.private: bool | Literal["internal"] = False
        self.is_selected = True  # among the repositories of its owner's installation
        self.commits: dict[str, Commit] = parent.commits if parent else {}  # forks share their objects
        self.branches: dict[str, str] = {}
        self.branches[self.default_branch] = parent.branches[parent.default_branch] if parent else self.commit(None)
        self.activity: list[Json] = []  # oldest first
        # By branch: the checks that classic branch protection requires, and those that a ruleset does
        self.protection: dict[str, list[str]] = {}
        self.rulesets: dict[str, list[str]] = {}
        self.roles: dict[str, str] = {}
        self.custom_roles: dict[str, str] = {}  # each one's base role
        self.labels: dict[str, str] = {}  # lower case -> as first spelled
        self.issues: dict[int, Issue] = {}
        self.pulls: dict[int, Pull] = {}
        self.pulls_by_head: dict[str, list[Pull]] = {}
        self.comments: dict[int, Comment] = {}
        self.review_comments: dict[int, Comment] = {}
        self.workflows: dict[str, Workflow] = {}
        self.runs: list[Run] = []
        self.runs_by_id: dict[int, Run] = {}
        self.runs_by_sha: dict[str, list[Run]] = {}
        self.jobs: dict[int, Job] = {}
        self.artifacts: dict[int, Artifact] = {}
        self.checks = Checks(self)

    @property
    def installation_id(self) -> int:
        return self.gh.installations[self.owner.lower()]

    @atomic
    def rename(self, short_name: str) -> None:
        self.gh.old_names[self.name.lower()] = self.gh.repos.pop(self.name.lower())
        self.short_name, self.name = short_name, f"{self.owner}/{short_name}"
        self.gh.repos[self.name.lower()] = self
        self.gh.emit("repository", self, "maintainer", lambda: {"action": "renamed"})

    @atomic
    def transfer(self, owner: str) -> None:
        """Give the repository away. An App hears of it only if it is installed on the new owner."""
        self.gh.old_names[self.name.lower()] = self.gh.repos.pop(self.name.lower())
        self.owner, self.name = self.gh.account(owner, "Organization").login, f"{owner}/{self.short_name}"
        self.gh.repos[self.name.lower()] = self
        self.gh.emit("repository", self, "maintainer", lambda: {"action": "transferred"})

    @atomic
    def delete(self) -> None:
        self.gh.emit("repository", self, "maintainer", lambda: {"action": "deleted"})
        del self.gh.repos[self.name.lower()]

    @atomic
    def make_private(self, private: bool | Literal["internal"] = True) -> None:
        self.private = private
        self.gh.emit("repository", self, "maintainer", lambda: {"action": "privatized" if private else "publicized"})

    @atomic
    def archive(self, archived: bool = True) -> None:
        self.archived = archived
        self.gh.emit("repository", self, "maintainer", lambda: {"action": "archived" if archived else "unarchived"})

    @atomic
    def grant(self, login: str, role: str) -> None:
        self.roles[self.gh.account(login).login.lower()] = role

    @atomic
    def write_file(self, path: str, content: str | bytes) -> None:
        """Commit to the default branch. This is set-up, so it starts no workflow."""
        self._point(self.default_branch, self.commit(self.branches[self.default_branch], {path: content}))

    @atomic
    def delete_file(self, path: str) -> None:
        sha = self.commit(self.branches[self.default_branch])
        del self.commits[sha].tree[path]
        self.branches[self.default_branch] = sha

    @atomic
    def workflow(
        self,
        /,
        name: str,
        file: str,
        jobs: Iterable[str],
        on: Iterable[str] = ("pull_request",),
        needs: Mapping[str, Sequence[str]] | None = None,
        label: str | None = None,
        inputs: Iterable[str] = (),
        run_name: str | None = None,
        **behaviour: Any,
    ) -> Workflow:
        """Add a workflow. `behaviour` sets more of its fields. A "dynamic" one is GitHub's own, and has no file."""
        file = file.removeprefix(".github/workflows/")
        key = f"{behaviour['folder']}/{file}" if "folder" in behaviour else file
        old = self.workflows.get(key)
        id, behaviour["created_at"] = (old.id, old.created_at) if old else (self.gh.next_id(), self.gh.now())
        workflow = Workflow(id, name, file, list(jobs), set(on), needs or {}, label, set(inputs), run_name, **behaviour)
        self.workflows[key] = workflow
        if "dynamic" not in workflow.on and not workflow.folder:
            self.write_file(workflow.path, workflow.source or workflow.text())
        return workflow

    @atomic
    def push(
        self, branch: str = "main", by: str = "maintainer", contents: Mapping[str, str | bytes] | None = None
    ) -> str:
        sha = self.commit(self.branches.get(branch, self.branches[self.default_branch]), contents)
        self.commits[sha].author = by
        self.move(branch, sha, by)
        return sha

    @atomic
    def run_schedule(self) -> None:
        """Start the scheduled workflows, which run on the default branch's latest commit."""
        branch = self.default_branch
        self.start_workflows("schedule", Trigger("schedule", "maintainer", self, branch, self.branches[branch], ""))

    @atomic
    def issue(self, author: str) -> Issue:
        return Issue(self, author, "Something is wrong", "")

    @atomic
    def open_pull(
        self,
        author: str,
        title: str = "Improve the widget",
        body: str = "",
        fork: bool = True,
        branch: str | None = None,
        files: Iterable[str] = ("src/a.py",),
        draft: bool = False,
        needs_approval: bool = False,
        base: str = "main",
        conflicts: bool = False,
    ) -> Pull:
        """Open a pull request from `branch` as it stands, or from a new branch with one commit."""
        source = self.fork_of(author) if fork else self
        branch = branch or f"patch-{len(self.issues) + 1}"
        self.branches.setdefault(base, self.branches[self.default_branch])
        if branch not in source.branches:
            source.move(branch, self.commit(self.branches[base]), author)
        pull = Pull(self, author, title, body, source, branch, base, list(files), draft, needs_approval)
        self.pulls[pull.number], pull.conflicts = pull, conflicts
        self.pulls_by_head.setdefault(source.head_label(branch), []).append(pull)
        pull.announce("opened", author)
        return pull

    def commit(
        self, parent: str | None, contents: Mapping[str, str | bytes] | None = None, sha: str | None = None
    ) -> str:
        sha = sha or hashlib.sha1(str(self.gh.next_id()).encode()).hexdigest()
        written = {path: data.encode() if isinstance(data, str) else data for path, data in (contents or {}).items()}
        self.commits.setdefault(
            sha, Commit(len(self.commits), parent, (self.commits[parent].tree if parent else {}) | written)
        )
        return sha

    def merge_commit(self, ours: str, theirs: str, author: str, signer: str | None = None) -> str:
        """Make a merge, which no branch points at yet. Where both sides changed a file, theirs wins."""
        old, new = self.commits[self.merge_base(ours, theirs)].tree, self.commits[theirs].tree
        sha = self.commit(ours, {path: data for path, data in new.items() if old.get(path) != data})
        commit = self.commits[sha]
        commit.tree = {path: data for path, data in commit.tree.items() if path in new or path not in old}
        commit.merged, commit.author, commit.signer, commit.message = theirs, author, signer, "Merge branch"
        return sha

    def merge_base(self, first: str, second: str) -> str:
        ancestors = set(self.history(first))
        return next(sha for sha in self.history(second) if sha in ancestors)

    def move(self, branch: str, sha: str, by: str) -> None:
        """Point a branch at a commit, with all that a push sets off."""
        before = self._point(branch, sha, by)
        if self.parent is None:  # a fork has no webhook of ours
            self.gh.emit("push", self, by, lambda: shapes.push(self, branch, before))
        self.start_workflows("push", Trigger("push", by, self, branch, sha, f"Update {branch}"))
        for pull in self.open_pulls_from(branch):
            pull.synchronize(sha, by)

    def _point(self, branch: str, sha: str, by: str | None = None) -> str | None:
        before, self.branches[branch] = self.branches.get(branch), sha
        fields = {
            "ref": f"refs/heads/{branch}",
            "before": before or "0" * 40,
            "after": sha,
            "actor": shapes.user(self.gh, by),
        }
        kind = "push" if before else "branch_creation"
        self.activity.append(fields | {"activity_type": kind, "timestamp": shapes.stamp(self.gh.now())})
        return before

    def start_workflows(self, on: str, trigger: Trigger) -> None:
        for workflow in self.workflows.values():
            if (
                workflow.starts_for(on, trigger.files, trigger.base, trigger.action, trigger.branch)
                and workflow.path not in trigger.deleted
            ):
                Run(self, workflow, trigger)

    def head_label(self, branch: str) -> str:
        return f"{self.owner.lower()}:{branch}"

    def open_pulls_from(self, branch: str) -> list[Pull]:
        pulls = (self.parent or self).pulls_by_head.get(self.head_label(branch), [])
        return [pull for pull in pulls if pull.state == "open" and pull.source is self]

    def resolve(self, ref: str) -> str | None:
        return ref if ref in self.commits else self.branches.get(ref.removeprefix("refs/").removeprefix("heads/"))

    def history(self, sha: str | None) -> list[str]:
        """Return the commit and its ancestors, newest first."""
        found, left = set(), [sha]
        while left:
            if (sha := left.pop()) and sha not in found:
                found.add(sha)
                left += self.commits[sha].parent, self.commits[sha].merged
        return sorted(found, key=lambda sha: -self.commits[sha].serial)

    def fork_of(self, author: str) -> Repo:
        name = f"{self.gh.account(author).login}/{self.short_name}"
        if name.lower() not in self.gh.repos:
            self.gh.repos[name.lower()] = Repo(self.gh, name, self)
        fork = self.gh.repos[name.lower()]
        if self not in (fork, fork.parent):  # a fork of another repository already has this name
            name = f"{name}-{self.id}"
            fork = self.gh.repos.setdefault(name.lower(), Repo(self.gh, name, self))
        return fork
