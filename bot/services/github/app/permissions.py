"""The permissions and events that the bot needs. `runci setup` requests them, and `runci doctor` checks them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

_LEVELS = ("read", "write", "admin")


@dataclass(frozen=True)
class Need:
    permission: str
    level: str
    title: str  # the permission's name on GitHub's settings page
    purpose: str
    events: tuple[str, ...] = ()


NEEDS = (
    Need("actions", "write", "Actions", "start and cancel runs, and read logs", ("workflow_run", "workflow_job")),
    Need("checks", "read", "Checks", "see other services' checks, and why a job ended", ("check_run",)),
    Need("contents", "read", "Contents", "read runci.yml and workflow files, and compare commits"),
    Need("issues", "write", "Issues", "hear commands, and reply", ("issue_comment",)),
    Need(
        "pull_requests",
        "write",
        "Pull requests",
        "follow, answer and label pull requests",
        ("pull_request", "pull_request_review", "pull_request_review_comment"),
    ),
    Need("statuses", "write", "Commit statuses", "read statuses, and set its own", ("status",)),
    Need("metadata", "read", "Metadata", "look up a commenter's role"),
    Need("members", "read", "Members", "look up the teams of allow.teams"),
)
# This permission is optional: an App from an older release lacks it, and a token can't have it.
MERGE_QUEUE = Need("merge_queues", "read", "Merge queues", "hear of a merge queue's commits", ("merge_group",))
# This one is optional too, since it lets the App change any branch that isn't protected.
UPDATE_BRANCH = Need("contents", "write", "Contents", "merge the base into a branch for `update branch`")
PERMISSIONS = {need.permission: need.level for need in (*NEEDS, MERGE_QUEUE)}
# Three events are optional: `push` makes a new phrase or an owner's new defaults work at once, `repository`
# reports a rename or an archiving before a write runs into it, and `issues` ends a quarantine at once.
EVENTS = (*(event for need in (*NEEDS, MERGE_QUEUE) for event in need.events), "push", "repository", "issues")
NEEDED_EVENTS = tuple(event for need in NEEDS for event in need.events)


def is_granted(need: Need, granted: Mapping[str, str]) -> bool:
    return granted.get(need.permission) in _LEVELS[_LEVELS.index(need.level) :]


def missing_permissions(granted: Mapping[str, str]) -> list[Need]:
    return [need for need in NEEDS if not is_granted(need, granted)]


def missing_events(subscribed: Collection[str]) -> list[str]:
    return [] if "*" in subscribed else [event for event in NEEDED_EVENTS if event not in subscribed]


def gets_merge_queue_events(granted: Mapping[str, str], subscribed: Collection[str]) -> bool:
    return MERGE_QUEUE.permission in granted and all(event in subscribed for event in MERGE_QUEUE.events)
