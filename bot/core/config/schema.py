"""The schema of `.github/runci.yml`."""

import hashlib
import re
from typing import Annotated, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    StringConstraints,
    WithJsonSchema,
)

from bot.core.config import placeholders
from bot.core.config.arg_spec import ArgSpec
from bot.core.config.job_spec import JobSpec
from bot.core.config.values import (
    Label,
    Many,
    Name,
    Names,
    People,
    Section,
    Switch,
    SwitchOr,
    Team,
    User,
    one_of,
    suggestion,
    switch,
)
from bot.core.model.jobs import Job

CONFIG_PATH = ".github/runci.yml"
DEFAULTS_REPO, DEFAULTS_PATH = ".github", ".github/runci-defaults.yml"  # an owner's defaults for its repositories
MAX_PHRASES = 100
STATUS_LABELS = (
    "pr-work-in-progress",
    "pr-awaiting-testing",
    "pr-awaiting-response",
    "pr-awaiting-merge",
    "pr-awaiting-review",
)


def _not_a_keyword(name: str) -> str:
    if name.lower() in ("all", "failed"):
        raise ValueError("'all' and 'failed' already have a meaning in commands; choose another name")
    return name


def _phrase(text: str) -> str:
    if not re.search(r"[^\W_]", re.sub(r"^@bot\b", "", text, flags=re.I)):
        raise ValueError("a phrase needs at least one word")
    return " ".join(text.split())


def _status_label(key: str) -> str:
    name = "pr-" + key.lower().removeprefix("pr-")
    if name not in STATUS_LABELS:
        raise ValueError(f"unknown key; {suggestion(name, STATUS_LABELS)}")
    return name


def _renamed_once(value: object) -> object:
    if isinstance(value, dict) and len({str(key).lower().removeprefix("pr-") for key in value}) < len(value):
        raise ValueError("one label is renamed twice, with and without its pr- prefix")
    return value


def _distinct_labels(renamed: dict[str, str]) -> dict[str, str]:
    if len({renamed.get(name, name).lower() for name in STATUS_LABELS}) < len(STATUS_LABELS):
        raise ValueError("the five labels need five different names")
    return renamed


def _mirror_branch(template: str) -> str:
    if template and not re.fullmatch(r"[\w./-]*\{pr\}[\w./-]*", template):
        raise ValueError("expected a branch's name with {pr} in it once, such as pull-request/{pr}")
    return template.removeprefix("refs/heads/")


def _any_is_empty(options: tuple[str, ...]) -> tuple[str, ...]:
    return () if [option.lower() for option in options] == ["any"] else options


def _summary_switch(value: object) -> object:
    given = switch(value)
    if isinstance(given, bool):
        return {} if given else None
    return value


JobName = Annotated[Name, AfterValidator(_not_a_keyword)]
Phrase = Annotated[Name, AfterValidator(_phrase)]
StatusKey = Annotated[
    str,
    AfterValidator(_status_label),
    WithJsonSchema({"type": "string", "enum": [*STATUS_LABELS, *(name.removeprefix("pr-") for name in STATUS_LABELS)]}),
]
RetriedEvent = Annotated[Literal["pull_request", "merge_group", "push"], one_of("pull_request", "merge_group", "push")]
Renaming = Annotated[
    dict[StatusKey, Label],
    BeforeValidator(_renamed_once),
    AfterValidator(_distinct_labels),
]


class Helpers(People):
    """Who may do on any pull request what an author with no write access may do on their own."""

    contributors: Switch = Field(default=False, description="Anyone with a commit on the default branch.")


class Allow(People):
    """Who may start and cancel jobs."""

    author: Annotated[Literal["rerun", "run", "never"], one_of("rerun", "run", "never")] = Field(
        default="rerun", description="What a pull request's author may start: what has run, anything or nothing."
    )
    permission: Annotated[
        Literal["triage", "write", "maintain", "admin"], one_of("triage", "write", "maintain", "admin")
    ] = Field(default="write", description="The least repository permission that makes a maintainer.")
    teams: Many[Team] = Field(default=(), description="Teams (org/team) whose members are maintainers.")
    users: Many[User] = Field(default=(), description="Logins of more maintainers.")
    helpers: Helpers = Field(default_factory=Helpers, description="Who may act as the author of any pull request.")
    label: Annotated[str, StringConstraints(max_length=50)] = Field(
        default="", description="While a maintainer has this label on, each new commit counts as approved."
    )
    review: Switch = Field(default=False, description="A maintainer's approving review approves its commit.")
    starts_per_day: int | None = Field(
        default=None, ge=0, le=1000, description="Builds of `jobs` that one non-maintainer may start in 24 hours."
    )
    cooldown: int = Field(
        default=0, ge=0, le=7 * 24 * 3600, description="Seconds between one person's starts on a pull request."
    )


class Retries(Section):
    """How often one job may run again on one commit."""

    per_commit: int = Field(default=10, ge=0, le=1000, description="Re-runs by people who are not maintainers.")
    automatic: int = Field(default=0, ge=0, le=10, description="Retries of flaky failures by the bot.")
    patterns: Annotated[Many[Name], Field(max_length=100)] = Field(
        default=(), description="More log text that means trouble with infrastructure; any case, * is a wildcard."
    )
    events: Many[RetriedEvent] = Field(default=("pull_request",), description="Where `automatic` applies.")
    recover: int = Field(
        default=0, ge=0, le=1000, description="After an outage, re-run what it failed: so many pull requests an hour."
    )

    def automatic_on(self, event: RetriedEvent) -> int:
        return self.automatic if event in self.events else 0


class Labels(Section):
    """Labels that the bot keeps on pull requests."""

    status: SwitchOr[Renaming] = Field(default=False, description="Keep one status label; a map renames them.")
    external: Many[Label] = Field(default=(), description="Labels for pull requests by outside contributors.")

    @property
    def status_names(self) -> dict[str, str]:
        """A map from each status label's default name to the name in use; empty when status labels are off."""
        if self.status is False:
            return {}
        renamed = {} if self.status is True else self.status
        return {name: renamed.get(name, name) for name in STATUS_LABELS}


class Summary(Section):
    """One commit status that sums up the others."""

    required: Names = Field(default=(), description="Jobs that must pass.")
    optional: Names = Field(default=(), description="Jobs that may fail.")
    may_skip: Names = Field(
        default=(), description="Required jobs that may be skipped, or left out by their own or their workflow's paths."
    )


class TriageKeys(NamedTuple):
    """The keys that decide what is read from a failed job."""

    patterns: tuple[str, ...]
    reports: tuple[str, ...]


class Config(Section):
    """A repository's `.github/runci.yml`. `Config()` is a repository without one."""

    jobs: dict[JobName, JobSpec] = Field(
        default_factory=dict, description="Jobs on demand or on other CI systems. Actions jobs need no entry."
    )
    groups: dict[Name, Names] = Field(default_factory=dict, description="Names for sets of jobs or globs.")
    mirror: Annotated[str, StringConstraints(max_length=200), AfterValidator(_mirror_branch)] = Field(
        default="", description="The branch that each pull request is copied to for CI, such as pull-request/{pr}."
    )
    slash: Switch = Field(default=False, description="Obey /retest, /test, /ok-to-test and /override, as on Prow.")
    phrases: dict[Phrase, Name] = Field(
        default_factory=dict, max_length=MAX_PHRASES, description="What people type, and the command that it means."
    )
    allow: Allow = Field(default_factory=Allow, description="Who may start and cancel jobs.")
    retries: Retries = Field(default_factory=Retries, description="How often one job may run again on one commit.")
    reports: Annotated[Many[Name], Field(max_length=100)] = Field(
        default=(), description="Globs of the artifacts that hold JUnit XML, on Actions and Buildkite."
    )
    notify: Annotated[Literal["never", "failure", "always"], one_of("never", "failure", "always")] = Field(
        default="never", description="When to post the finished reply anew, so that GitHub notifies."
    )
    greeting: SwitchOr[Annotated[str, StringConstraints(min_length=1, max_length=4000)]] = Field(
        default=True, description="Greet new pull requests; text replaces the opening words."
    )
    guard: SwitchOr[Names] = Field(
        default=False, description="Cancel the runs of superseded commits, of all workflows or those listed."
    )
    labels: Labels = Field(default_factory=Labels, description="Labels that the bot keeps on pull requests.")
    template: dict[Name, Annotated[Names, AfterValidator(_any_is_empty)]] = Field(
        default_factory=dict, description="Headings that a description must fill in, with their options or `any`."
    )
    template_for_bots: Switch = Field(default=False, description="Hold bots' pull requests to `template` too.")
    summary: Annotated[Summary | None, BeforeValidator(_summary_switch, json_schema_input_type=Summary | bool)] = Field(
        default=None, description="Keep the runci/summary commit status."
    )
    _has_pages: bool = PrivateAttr(default=False)

    @property
    def declared_jobs(self) -> list[Job]:
        """The jobs declared under `jobs`, without builds. Jobs that run only after a merge are left out."""
        specs = {name: spec for name, spec in self.jobs.items() if spec.builds_pulls}
        return [Job(spec.target(name), name, paths=spec.paths) for name, spec in specs.items()]

    def spec_of(self, job: Job) -> JobSpec | None:
        """Return the `jobs` entry whose rules apply to the job: its own, or that of the run or pipeline it is in."""
        return self.jobs.get((job.part_of or job.target.pipeline) if job.target.traits.discovered else job.target.name)

    def mirror_of(self, number: int) -> str:
        return self.mirror.replace("{pr}", str(number))

    def mirrored_pull(self, branch: str) -> int:
        """Return the number of the pull request that the branch is the mirror of; 0 if it is no mirror."""
        found = placeholders.read_back(self.mirror, branch) if self.mirror else None
        return int(found["pr"]) if found else 0

    def args_of(self, job: Job) -> dict[str, ArgSpec]:
        spec = self.spec_of(job)
        return spec.args if spec and not job.target.traits.discovered else {}

    def only(self, job: Job) -> People | None:
        return spec.only if (spec := self.spec_of(job)) else None

    @property
    def triage_keys(self) -> TriageKeys:
        return TriageKeys(self.retries.patterns, self.reports)

    @property
    def teams(self) -> list[str]:
        lists = (self.allow, self.allow.helpers, *(spec.only for spec in self.jobs.values() if spec.only))
        return list(dict.fromkeys(team for people in lists for team in people.teams))

    @property
    def digest(self) -> str:
        """A hash of the keys that can change what an idle pull request shows."""
        for_new_work = {"slash", "phrases", "notify", "greeting", "guard"}
        rules = self.model_dump_json(exclude_defaults=True, exclude=for_new_work) + "pages" * self._has_pages
        return hashlib.sha256(rules.encode()).hexdigest()[:16]

    @property
    def has_pages(self) -> bool:
        """Whether people can open the pull requests' pages. The operator decides that, so it is no key."""
        return self._has_pages

    def with_pages(self) -> "Config":
        config = self.model_copy()
        config._has_pages = True
        return config

    @property
    def follows_ci(self) -> bool:
        """Whether an enabled feature must track every change in CI, even in jobs that no command started."""
        retries = self.retries.automatic or self.retries.recover
        return bool(self.labels.status or self.summary or retries or self._has_pages)

    @property
    def wants_ci_updates(self) -> bool:
        """Whether the features need webhooks about a head's runs. Those also tell of labels, and of held runs."""
        return self.follows_ci or bool(self.allow.label) or self.allow.review
