"""What GitHub and CI say right now."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from bot.core.checks.workflows import Workflow
from bot.core.config.schema import Config
from bot.core.config.values import People
from bot.core.globs import name_matches
from bot.core.model.jobs import Args, Check, Job, Result, Run, Target
from bot.core.model.quarantined_test import Quarantine
from bot.core.model.state import State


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
    head_repo: str = ""  # owner/name
    head_url: str = ""  # the head repository's clone URL
    url: str = ""  # the pull request's web page
    by_bot: bool = False
    title: str = ""
    body: str = ""
    draft: bool = False
    labels: tuple[str, ...] = ()
    requested_reviewers: tuple[str, ...] = ()
    private: bool = False  # the repository is known not to be public
    base_sha: str = ""  # the base branch's tip when GitHub last synchronized the pull request
    stack_base: str = ""  # the branch that its stack leads to; empty if it is in no stack
    conflicts: bool = False
    allows_edits: bool = True  # if it is from a fork, maintainers may push to its branch
    mirror: str = ""  # the repository's branch that its commits are copied to, if runci.yml names one
    test_merge: str = ""  # while it is open, the merge commit that a new `pull_request` run checks out

    @property
    def final_base(self) -> str:
        """The branch that workflows' filters are matched against."""
        return self.stack_base or self.base

    @property
    def repo_page(self) -> str:
        return self.url.rpartition("/pull/")[0]

    @property
    def open(self) -> bool:
        return self.closed_at is None

    @property
    def from_fork(self) -> bool:
        return self.head_repo_id != self.repo_id

    def has_label(self, label: str) -> bool:
        return label.casefold() in (name.casefold() for name in self.labels)


@dataclass(frozen=True)
class PullFacts:
    """The pull request and its repository's configuration, with what the bot knows of itself."""

    now: float
    handle: str  # the name by which people mention the bot
    login: str  # the account that the bot writes as
    poll_seconds: float
    first_seen: float  # when the bot first heard from this repository
    pull: Pull
    config: Config
    config_error: str = ""  # Markdown; when set, `config` is the last valid one and nothing may start
    live_since: float = 0  # earlier events may start nothing, since the repository was read-only until then
    reviews_since: float = math.inf  # since when `allow.review` has been on
    page_url: str = ""  # the pull request's page on the bot's own site, if its readers can open that


@dataclass(frozen=True)
class CiFacts:
    """The jobs on the head commit, from every CI system."""

    jobs: tuple[Job, ...] = ()
    runs: tuple[Run, ...] = ()  # every Actions run of this pull request on its head, not only the latest
    parts: tuple[Job, ...] = ()  # the jobs inside a job that represents a whole run; they count only when named
    from_webhooks: bool = False  # the unfinished runs come from the webhook cache, and may be out of date
    arriving: bool = False  # a new run or its jobs are still missing here, and will be known in a moment
    trusted_until: float = 0  # until then, the webhook cache covers the unfinished runs; 0 if they must be polled

    def job(self, target: Target) -> Job | None:
        return self._by_key.get(target.key)

    def steps(self, pipeline: str) -> list[Job]:
        return [job for job in self.jobs if pipeline and job.target.pipeline == pipeline]

    def parts_of(self, job: Job, args: Args = ()) -> list[Job]:
        """Return the legs of a job's result or, with arguments that keep a run from counting, of its run with those."""
        own = (part for part in self.parts if part.part_of == job.target.key)
        return [part for part in own if part.target.dispatch in ("", job.target.name_with(args))]

    @property
    def leaves(self) -> list[Job]:
        """The jobs, with each label or dispatch job that has a result replaced by its legs."""
        return [
            leaf
            for job in self.jobs
            for leaf in (job.builds and not job.target.traits.discovered and self.parts_of(job)) or [job]
        ]

    def pipeline_of(self, step: Job) -> Job:
        return self._by_key[step.target.pipeline]

    def stage_of(self, step: Job) -> list[Job]:
        return [job for job in self.steps(step.target.pipeline) if job.target.stage == step.target.stage]

    def is_held_up(self, job: Job) -> bool:
        """Whether the job's run or stage must end before the job can be retried."""
        if job.run and job.run.result.unfinished:
            return True
        return job.target.traits.by_stage and any(step.result and step.result.unfinished for step in self.stage_of(job))

    def external_checks(self, checks: Iterable[Check]) -> list[Check]:
        """Return the checks of other services, dropping those that our own CI systems post about these jobs."""
        names = [name for job in self.jobs for name in job.reports_as]
        # A dispatched workflow often posts a status of its own, which links its run.
        linked = (job for job in self.jobs if job.target.traits.level == "pipeline" or not job.target.traits.listed)
        urls = {build.url for job in linked for build in (*job.builds, *job.side_builds) if build.url}
        unnamed = (check for check in checks if not any(name_matches(name, check.name) for name in names))
        return [check for check in unnamed if re.split(r"[#&]", check.url)[0] not in urls]

    @property
    def held_workflows(self) -> tuple[str, ...]:
        return tuple(job.title for job in self.jobs if job.result is Result.UNAPPROVED and job.target.traits.discovered)

    def name_to_retry(self, job: Job) -> str:
        """Return the name to retry the job by: its own, or its matrix's if `fail-fast` cancelled other legs for it."""
        siblings = self.in_run(job.target.run_id) if job.run and job.result and job.result.broke else ()
        legs = (sibling.builds[-1] for sibling in siblings if sibling.result is Result.CANCELLED)
        failed_fast = any(leg.reached and job.target.name in leg.follows for leg in legs)
        return f"{job.workflow} / {job.target.matrix}" if failed_fast and job.workflow else job.title

    @property
    def stale(self) -> bool:
        return any(job.stale_until for job in self.jobs)

    def in_run(self, run_id: int) -> list[Job]:
        return self._by_run.get(run_id, [])

    @cached_property
    def _by_key(self) -> dict[str, Job]:
        return {job.target.key: job for job in reversed((*self.jobs, *self.parts))}

    @cached_property
    def _by_run(self) -> dict[int, list[Job]]:
        runs: dict[int, list[Job]] = {}
        for job in (*self.jobs, *self.parts):
            runs.setdefault(job.target.run_id, []).append(job)
        return runs


@dataclass(frozen=True)
class Labelling:
    """One event in which a label was put on or taken off."""

    label: str  # in lower case
    on: bool
    login: str  # empty if the account is gone
    by_bot: bool
    at: float


@dataclass(frozen=True)
class Review:
    login: str
    state: str  # as GitHub spells it, such as APPROVED
    sha: str = ""  # the commit that it was given on
    at: float = 0
    by_bot: bool = False


@dataclass(frozen=True)
class MergeCommit:
    """A head that may be the merge of an `update branch`. Anyone can write a commit with any parents and author."""

    into: str = ""  # its first parent; empty unless it has two
    is_of_base: bool = False  # its second parent is on the base branch
    signed: bool = False  # by GitHub, with its own key
    author: str = ""
    pusher: str = ""  # empty if GitHub hasn't said


@dataclass(frozen=True)
class WorkflowEntry:
    """A workflow in GitHub's list of the repository's own."""

    id: int
    enabled: bool
    created_at: float


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    is_open: bool
    is_pull: bool
    updated_at: float


@dataclass(frozen=True)
class FailedTest:
    """A test that has failed somewhere in the repository."""

    name: str
    jobs: tuple[str, ...]  # the titles that the job history has for the jobs in which it failed
    quotable: bool  # a reply may show its name


class Lookups(Protocol):
    """Facts that cost API calls, so a decision asks only for those that it needs. Asking twice costs nothing more."""

    def ci(self, state: State) -> CiFacts:
        """Return the head's jobs. `state` adds the builds that CI doesn't list, and hides builds of a wrong commit."""

    def checks(self) -> tuple[Check, ...]:
        """Return the statuses and checks that other services report on the head."""

    def files(self) -> tuple[str, ...] | None:
        """Return the changed files, or None if there are more than GitHub lists."""

    def reviews(self) -> list[Review]:
        """Return each reviewer's latest approval, request for changes or dismissed review."""

    def recent_starts(self, login: str) -> list[float]:
        """Return when someone started builds that count against `allow.starts_per_day`, oldest first."""

    def is_maintainer(self, login: str) -> bool: ...

    def is_among(self, login: str, listed: People) -> bool: ...

    def labellings(self) -> list[Labelling]:
        """Return the pull request's label events, oldest first."""

    def workflow(self, run: Run) -> Workflow | None:
        """Return the run's workflow file, or None if it is missing or can't be read."""

    def workflows(self) -> tuple[Workflow, ...]:
        """Return every workflow file, as the base branch has it."""

    def workflow_files(self, ref: str) -> Collection[str]:
        """Return the names of the workflow files on a branch or commit."""

    def workflow_at(self, ref: str, file: str) -> Workflow | None:
        """Return one of those files, or None if it is missing or can't be read."""

    def workflow_entries(self) -> dict[str, WorkflowEntry]:
        """Return the workflows that GitHub knows, by file. A new file isn't among them until it has run."""

    def is_mirrored(self) -> bool:
        """Whether the head has been copied to the pull request's mirror."""

    def is_up_to_date(self) -> bool:
        """Whether the head contains the base branch's latest commit."""

    def head_message(self) -> str: ...

    def pull_template(self) -> str:
        """Return the pull request template, with which GitHub fills a new description."""

    def proposed_file(self, path: str) -> bytes:
        """Return a file as it is on the head; empty if there is none."""

    def holds_defaults(self) -> bool:
        """Whether this is the repository that holds its owner's defaults."""

    def owner_defaults(self) -> bytes: ...

    def quarantines(self) -> dict[str, Quarantine]:
        """Return the quarantines that hold, by their test's key."""

    def failed_tests(self) -> list[FailedTest]: ...

    def issue(self, number: int) -> Issue | None: ...

    def required_checks(self) -> list[str]:
        """Return the checks that the base branch's protection and rulesets require, as far as they can be read."""


@dataclass(frozen=True)
class CommitStatus:
    """A commit status that the bot posts."""

    context: str
    state: str
    description: str
    url: str = ""


@dataclass(frozen=True)
class Asker:
    login: str
    maintainer: bool = False
    author: bool = False
    helper: bool = False
    bot: bool = False

    @property
    def approves(self) -> bool:
        """Whether the asker's command counts as approval. A bot's never does, since it may be echoing a stranger."""
        return self.maintainer and not self.bot


@dataclass(frozen=True)
class Verdict:
    """One pull request's own summary. Pull requests that share a head commit share one status."""

    status: CommitStatus
    base: str
    real: bool  # it rests on builds that passed, broke or are running; not on an absence, a cancel or an override
