"""A workflow: what sets it off, how its jobs depend on each other, and the file that says so."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from bot.sandbox.github.base import Json

_PULL_ACTIONS = {"pull_request": ["opened", "synchronize", "reopened"], "labeled": ["labeled"], "closed": ["closed"]}


def matrix_of(job: str) -> str:
    """Return a job's name in the workflow file: "test" for the matrix legs "test (a)" and "test (b)"."""
    return job.partition(" (")[0]


@dataclass
class Workflow:
    id: int
    name: str
    file: str
    jobs: list[str]
    on: set[str]
    needs: Mapping[str, Sequence[str]]
    label: str | None
    inputs: set[str]
    run_name: str | None
    gates: Collection[str] = ()  # `if: always()` jobs that fail unless all that they need passed or was skipped
    outlive_cancel: Collection[str] = ()  # `if: always()` jobs that are slow enough to run on after a cancel
    may_fail: Collection[str] = ()  # `continue-on-error`
    fail_fast: Collection[str] = ()  # the legs of one matrix
    deploys: Collection[str] = ()  # jobs with an `environment`
    paths: Sequence[str] = ()
    skips: set[str] = field(default_factory=set)  # jobs whose `if` is false for now
    # The label that a job's `if` asks for: either one that the pull request has, or the one that was just added.
    if_label_is_on: Mapping[str, str] = field(default_factory=dict)
    if_label_is_new: Mapping[str, str] = field(default_factory=dict)
    branches: Sequence[str] = ()  # the bases that it runs for
    push_branches: str = ""  # the one pattern of the branches whose pushes it runs for
    required_inputs: Collection[str] = ()
    opened_only: bool = False  # `types: [opened]`
    folder: str = ""  # where the file is, if GitHub or a ruleset provides the workflow
    forbidden: bool = False  # an Actions policy blocks it
    source: str = ""  # the file's text, where `text` can't express it
    created_at: int = 0
    run_count: int = 0
    state: str = "active"

    @property
    def path(self) -> str:
        usual = "dynamic/github-code-scanning" if "dynamic" in self.on else ".github/workflows"
        return f"{self.folder or usual}/{self.file}"

    def with_dependents(self, names: Iterable[str]) -> set[str]:
        chosen = set(names)
        while more := {job for job, needs in self.needs.items() if job not in chosen and chosen.intersection(needs)}:
            chosen |= more
        return chosen

    def starts_for(self, on: str, files: Sequence[str] | None, base: str, action: str, branch: str) -> bool:
        if on == "push" and self.push_branches and not re.fullmatch(self.push_branches.replace("*", "[^/]*"), branch):
            return False
        if base and self.branches and not any(fnmatchcase(base, branch) for branch in self.branches):
            return False
        if self.opened_only and action != "opened":
            return False
        touched = files is None or not self.paths or any(fnmatchcase(f, path) for f in files for path in self.paths)
        return on in self.on and self.state == "active" and touched

    def text(self) -> str:
        on: Json = {event: {} for event in sorted(self.on - _PULL_ACTIONS.keys())}
        if types := [action for event, actions in _PULL_ACTIONS.items() if event in self.on for action in actions]:
            filters = {
                "types": ["opened"] if self.opened_only else types,
                "paths": self.paths,
                "branches": self.branches,
            }
            on["pull_request"] = {name: list(values) for name, values in filters.items() if values}
        if self.inputs:
            inputs = {name: {"required": name in self.required_inputs} for name in sorted(self.inputs)}
            on["workflow_dispatch"] = {"inputs": inputs}
        if self.push_branches:
            on["push"] = {"branches": [self.push_branches]}
        jobs = {_key(job): self._definition(job) for job in self.jobs}
        run_name = re.sub(r"\{(\w+)\}", r"${{ inputs.\1 }}", self.run_name or "")
        named = f"run-name: {json.dumps(run_name)}\n" if run_name else ""
        return f"name: {self.name}\n{named}on: {json.dumps(on)}\njobs: {json.dumps(jobs)}\n"

    def _condition(self, job: str) -> str:
        if job in self.if_label_is_on:
            return f"contains(github.event.pull_request.labels.*.name, '{self.if_label_is_on[job]}')"
        if job in self.if_label_is_new:
            return f"${{{{ github.event.label.name == '{self.if_label_is_new[job]}' }}}}"
        return "always()" if job in (*self.gates, *self.outlive_cancel) else ""

    def _definition(self, job: str) -> Json:
        allowed = {leg in self.may_fail for leg in self.jobs if matrix_of(leg) == matrix_of(job)}
        fields = {
            "name": matrix_of(job),
            "needs": sorted(set(map(_key, self.needs.get(job, ())))),
            "if": self._condition(job),
            "environment": "production" if job in self.deploys else "",
            "continue-on-error": "${{ matrix.experimental }}" if len(allowed) > 1 else allowed.pop(),
        }
        return {name: value for name, value in fields.items() if value}


def _key(job: str) -> str:
    return re.sub(r"\W+", "-", matrix_of(job).lower())
