"""Commit statuses, and the check runs of other Apps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.sandbox.github import shapes
from bot.sandbox.github.base import Refusal, invalid

if TYPE_CHECKING:
    from bot.sandbox.github.repos import Repo


@dataclass
class Status:
    id: int
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: str
    created_at: int
    count: int  # of statuses so far with this commit and context


@dataclass
class Check:
    id: int
    name: str
    app: str
    head_sha: str
    suite_id: int
    started_at: int
    status: str = "in_progress"
    conclusion: str | None = None
    completed_at: int | None = None
    details_url: str = ""  # on the App's own site


class Checks:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.statuses: dict[str, dict[str, Status]] = {}  # by commit, then by lower-case context
        self.runs: dict[str, dict[tuple[str, str], Check]] = {}  # by commit, then by App and name
        self.all_runs: dict[str, list[Check]] = {}  # by commit, with those that have run again since
        self.ids: set[int] = set()

    def set_status(
        self, sha: str, context: str, state: str, creator: str, description: str | None, target_url: str | None
    ) -> Status:
        gh = self.repo.gh
        if sha not in self.repo.commits:
            raise Refusal(422, f"No commit found for SHA: {sha}")
        if state not in ("error", "failure", "pending", "success"):
            raise invalid("Status", "state", "state is not included in the list")
        if len(description or "") > 140:
            raise invalid("Status", "description", "description is too long (maximum is 140 characters)")
        if any(ord(character) > 0xFFFF for character in description or ""):
            raise invalid("Status", "description", "description doesn't accept 4-byte Unicode")
        latest = self.statuses.setdefault(sha, {})
        count = latest[context.lower()].count if context.lower() in latest else 0
        if count >= 1000:
            raise invalid("Status", "context", "This SHA and context has reached the maximum number of statuses.")
        status = Status(gh.next_id(), context, state, description, target_url, creator, gh.now(), count + 1)
        latest[context.lower()] = status
        gh.emit("status", self.repo, creator, lambda: shapes.status_event(self.repo, sha, status))
        return status

    def set_check(self, sha: str, name: str, conclusion: str | None, app: str, details_url: str = "") -> Check:
        gh = self.repo.gh
        latest = self.runs.setdefault(sha, {})
        check = latest.get((app, name))
        if check is None or check.status == "completed":
            suite_id = next((other.suite_id for other in latest.values() if other.app == app), gh.next_id())
            check = latest[app, name] = Check(gh.next_id(), name, app, sha, suite_id, gh.now(), details_url=details_url)
            self.ids.add(check.id)
            self.all_runs.setdefault(sha, []).append(check)
            self.announce("created", check)
        if conclusion:
            check.status, check.conclusion, check.completed_at = "completed", conclusion, gh.now()
            self.announce("completed", check)
        return check

    def announce(self, action: str, check: Check) -> None:
        repo, sender = self.repo, f"{check.app}[bot]"
        repo.gh.emit("check_run", repo, sender, lambda: {"action": action, "check_run": shapes.check_run(repo, check)})
