"""Parse the triggers and jobs of a workflow file, which GitHub's API doesn't report.

The file may be a stranger's, so its size is bounded, and a file that can't be parsed gives None.
"""

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from bot.core.globs import branch_matches, touches

FOLDER = ".github/workflows"
MAX_BYTES = 512 * 1024  # GitHub's own limit
MAX_ENTRIES = 1000
MAX_CONDITION = 2000  # characters; a longer `if` is ignored
MAX_NESTING = 10  # GitHub's own limit on levels of reusable workflows
MAX_FILTERED_FILES = 300  # GitHub may match a path filter against no more of the changed files
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.S)

Text = Annotated[str, Field(max_length=2000)]
Texts = Annotated[
    tuple[Text, ...],
    Field(max_length=MAX_ENTRIES),
    BeforeValidator(lambda value: [value] if value and isinstance(value, str) else value or ()),
]


class Input(BaseModel, frozen=True):
    """An input of `workflow_dispatch`."""

    required: Text = "false"
    default: Annotated[bool, BeforeValidator(lambda value: value is not False)] = False  # whether it has one

    @property
    def must_be_given(self) -> bool:
        return self.required.lower() == "true" and not self.default


def _or_empty(value: object) -> object:
    return value if isinstance(value, dict) else {}


class Trigger(BaseModel, frozen=True, validate_by_name=True):
    inputs: Annotated[
        dict[Text, Annotated[Input, BeforeValidator(_or_empty)]],
        Field(max_length=MAX_ENTRIES),
        BeforeValidator(_or_empty),
    ] = {}
    types: Texts = ()
    branches: Texts = ()
    branches_ignore: Texts = Field((), alias="branches-ignore")
    paths: Texts = ()
    paths_ignore: Texts = Field((), alias="paths-ignore")
    tags: Texts = ()
    tags_ignore: Texts = Field((), alias="tags-ignore")

    @property
    def filters_paths(self) -> bool:
        return bool(self.paths or self.paths_ignore)

    def admits_branch(self, branch: str) -> bool:
        """Whether the branch certainly passes the filter. A filter of tags alone admits no branch."""
        if not (self.branches or self.branches_ignore):
            return not (self.tags or self.tags_ignore)
        return self._passes(branch) is True

    def admits_files(self, files: Sequence[str] | None) -> bool:
        """Whether the changed files certainly pass the filter."""
        if not self.filters_paths:
            return True
        known = files is not None and 0 < len(files) <= MAX_FILTERED_FILES
        return known and _is_decidable(self.paths, self.paths_ignore) and not self.rules_out_files(files)

    def rules_out_branch(self, branch: str) -> bool:
        return self._passes(branch) is False

    def _passes(self, branch: str) -> bool | None:
        if self.branches:
            return branch_matches(self.branches, branch)
        is_ignored = branch_matches(self.branches_ignore, branch)
        return None if is_ignored is None else not is_ignored

    def rules_out_files(self, files: Sequence[str] | None) -> bool:
        return files is not None and _rules_out(self.paths, self.paths_ignore, files)


def _is_decidable(wanted: Sequence[str], ignored: Sequence[str]) -> bool:
    """Whether our globs read the filter as GitHub does, for which `?` and `+` repeat and `!` alone matches nothing."""
    only_exclusions = any(group and all(pattern.startswith("!") for pattern in group) for group in (wanted, ignored))
    return not only_exclusions and not any(re.search(r"[?+\\]", pattern) for pattern in (*wanted, *ignored))


def _rules_out(wanted: Sequence[str], ignored: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a path filter certainly excludes all the names."""
    if not names or not _is_decidable(wanted, ignored):
        return False
    return not touches(wanted, names) if wanted else bool(ignored) and all(touches(ignored, [name]) for name in names)


@dataclass(frozen=True)
class Definition:
    """A job in a workflow file. It can stand for many jobs of a run: a matrix's legs, or a called workflow's jobs."""

    key: str
    name: str  # may hold expressions
    needs: tuple[str, ...]
    may_fail: bool | None  # `continue-on-error`; None for an expression
    uses: str
    conditions: tuple[str, ...]  # the job's `if`, and that of each job that calls it
    deploys: bool  # it has an `environment`


@dataclass(frozen=True)
class Workflow:
    file: str
    name: str
    on: dict[str, Trigger]
    jobs: tuple[Definition, ...]
    run_name: str = ""

    @cached_property
    def _by_name(self) -> dict[str, list[Definition]]:
        named: dict[str, list[Definition]] = {}
        for definition in self.jobs:
            named.setdefault(definition.name, []).append(definition)
        return named

    def definitions_of(self, job: str) -> list[Definition]:
        """Return the definitions that best fit a job's name: several only if their names differ just in expressions."""
        if job in self._by_name:
            return self._by_name[job]
        fitting = [
            (definition, len(literal(definition.name))) for definition in self.jobs if name_fits(definition.name, job)
        ]
        best = max((closeness for _, closeness in fitting), default=None)
        return [definition for definition, closeness in fitting if closeness == best]

    def possible_definitions(self, job: str) -> list[Definition]:
        """Return every definition that a job's name can come from. A name without expressions settles it."""
        return self._by_name.get(job) or [definition for definition in self.jobs if name_fits(definition.name, job)]

    def upstream_keys(self, definition: Definition) -> set[str]:
        """Return the keys of all the jobs that the definition waits for, directly or not."""
        if not definition.needs:
            return set()
        needs, found, new = {job.key: job.needs for job in self.jobs}, set[str](), set(definition.needs)
        while new:
            found |= new
            called = {key for key in needs if key.rpartition("/")[0] in new}
            new = (called | {need for key in new for need in needs.get(key, ())}) - found
        return found


def literal(name: str) -> str:
    return _EXPRESSION.sub("", name).strip()


def name_fits(defined: str, job: str) -> bool:
    """Whether a job's name in a run can come from the name `defined` in the workflow file.

    GitHub fills in the expressions, appends a matrix's values or a called job's name, and truncates a long name.
    """
    if job.endswith("...") and defined.startswith(job.removesuffix("...")):
        return True
    if not job.startswith(defined.partition("${{")[0]):  # a quick test that rules out most names
        return False
    pattern = "*".join(map(glob.escape, _EXPRESSION.split(defined)))
    return any(fnmatchcase(job, pattern + tail) for tail in ("", " (*", " / *"))


def _triggers(on: Any) -> Any:
    """Normalize `on`, which is one event, a list of events or a map, to a map from events to their filters."""
    if isinstance(on, dict):
        return {event: _or_empty(filters) for event, filters in on.items()}
    return {event: {} for event in (on if isinstance(on, list) else [on]) if isinstance(event, str)}


class _JobYaml(BaseModel):
    name: Text = ""
    needs: Texts = ()
    may_fail: Text = Field("false", alias="continue-on-error")
    uses: Text = ""
    condition: str = Field("", alias="if")
    environment: Annotated[bool, BeforeValidator(bool)] = False


class _WorkflowYaml(BaseModel):
    name: Text = ""
    run_name: str = Field("", alias="run-name")
    on: Annotated[dict[str, Trigger], Field(max_length=100), BeforeValidator(_triggers)] = {}
    jobs: Annotated[dict[Text, _JobYaml], Field(max_length=MAX_ENTRIES)]


def _conditions(job: _JobYaml) -> tuple[str, ...]:
    return (job.condition,) if 0 < len(job.condition) <= MAX_CONDITION else ()


def read_workflow(file: str, data: bytes) -> Workflow | None:
    if len(data) > MAX_BYTES:
        return None
    try:
        # This loader leaves every scalar as text, so `on` stays a word. It shares aliases, and doesn't expand them.
        found = _WorkflowYaml.model_validate(yaml.load(data, yaml.BaseLoader))
    except (yaml.YAMLError, ValidationError, RecursionError, ValueError, OverflowError):
        return None
    switches = {"true": True, "${{ true }}": True, "false": False}
    keys = {key.lower(): key for key in found.jobs}  # GitHub ignores case in `needs`
    jobs = (
        Definition(
            key,
            job.name or key,
            tuple(keys.get(need.lower(), need) for need in job.needs),
            switches.get(job.may_fail.lower()),
            job.uses,
            _conditions(job),
            job.environment,
        )
        for key, job in found.jobs.items()
    )
    return Workflow(file, found.name or file, found.on, tuple(jobs), found.run_name)


def with_called(workflow: Workflow, read: Callable[[str], Workflow | None]) -> Workflow:
    """Add the jobs of the repository's own reusable workflows, under the names that a run gives them."""

    def called(caller: Definition) -> Iterator[Definition]:
        file = caller.uses.removeprefix(f"./{FOLDER}/").removeprefix(f"$/{FOLDER}/")
        inner = read(file) if file != caller.uses and caller.key.count("/") < MAX_NESTING else None
        for callee in inner.jobs if inner else ():
            needs = (*caller.needs, *(f"{caller.key}/{need}" for need in callee.needs))
            # The empty expression stands for the values of the caller's matrix.
            name, conditions = f"{caller.name}${{{{}}}} / {callee.name}", (*caller.conditions, *callee.conditions)
            yield replace(callee, key=f"{caller.key}/{callee.key}", name=name, needs=needs, conditions=conditions)

    jobs = list(workflow.jobs)
    for job in jobs:  # the list grows during the loop, so nested calls are followed too
        jobs += called(job) if len(jobs) < MAX_ENTRIES else ()
    return replace(workflow, jobs=tuple(jobs))
