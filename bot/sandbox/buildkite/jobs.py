"""A pipeline's steps, and the jobs that are attempts at them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from uuid import uuid4

from bot.sandbox.buildkite.refusal import Refusal

if TYPE_CHECKING:
    from bot.sandbox.buildkite.builds import Build

Log = str | bytes | Callable[[], Iterable[bytes]]
ACTIVE = ("scheduled", "running")
HELD = ("waiting", "waiting_failed", "blocked", "blocked_failed")  # the earlier steps decide which applies
FAILED = ("failed", "timed_out", "canceled", "expired")


@dataclass(frozen=True)
class Step:
    name: str
    key: str | None = None
    soft_fail: bool = False
    parallelism: int = 1
    kind: Literal["script", "waiter", "manual", "trigger"] = "script"
    excluded: bool = False
    permit_on_passed: bool = False
    depends_on: Sequence[str] | None = None  # keys; without it, a step waits for the waiters and blocks before it
    triggers: str = ""  # for a trigger step, the other pipeline's slug


@dataclass
class Artifact:
    id: str
    path: str
    content: bytes
    state: str = "finished"  # or new, error, deleted or expired


class Job:
    def __init__(self, build: Build, step: Step, step_id: str, index: int, source: Job | None = None) -> None:
        self.buildkite, self.build, self.step, self.step_id = build.buildkite, build, step, step_id
        self.id, self.index, self.source = str(uuid4()), index, source
        self.name = step.name
        if step.parallelism > 1:
            for mark, number in (("%n", index), ("%N", index + 1), ("%t", step.parallelism)):
                self.name = self.name.replace(mark, str(number))
        self.state = "broken" if step.excluded else "waiting"
        self.retries: int = source.retries + 1 if source else 0
        self.retried_in: Job | None = None
        self.created_at = self.buildkite.clock()
        self.runnable_at: float | None = None
        self.started_at: float | None = None
        self.finished_at: float | None = None
        self.log: Log = ""
        self.later_steps: Sequence[str] = ()  # the commands after the main one, which a failure skips
        self.artifacts: list[Artifact] = []
        self.unblockable = False
        self.triggered: Build | None = None

    @property
    def soft_failed(self) -> bool:
        return self.state == "failed" and self.step.soft_fail

    @property
    def fails_build(self) -> bool:
        return self.state in FAILED and not self.soft_failed

    def is_called(self, name: str) -> bool:
        return name in (self.name, re.sub(r"(?<!\w):[\w+-]+:", "", self.name).strip())

    def hold(self, state: str | None) -> None:
        """Hold the job in `state`, or release it if that is None: no earlier step is in its way any longer."""
        if self.step.kind == "manual":
            self.state = "blocked_failed" if state in ("waiting_failed", "blocked_failed") else "blocked"
        elif state:
            self.state = state
        elif self.step.kind == "waiter":
            self.state = "passed"
        else:
            self.state, self.runnable_at = "scheduled", self.buildkite.clock()
            if self.step.triggers:
                self.triggered = self.buildkite.pipelines[self.step.triggers].create(self.build.order, "trigger_job")

    def unblock(self) -> None:
        if self.step.kind != "manual":
            raise Refusal(400, "This job type cannot be unblocked")
        if self.state != "blocked" or not self.unblockable or self.build.state == "canceled":
            raise Refusal(422, "This job can't be unblocked")
        self.state, self.finished_at = "unblocked", self.buildkite.clock()
        self.build.settle()

    def start(self) -> None:
        with self.buildkite.lock:
            if self.state != "scheduled":
                raise ValueError(f"{self.name} cannot start: it is {self.state}")
            self.state, self.started_at = "running", self.buildkite.clock()
            self.build.begin()

    def upload(self, path: str, content: str | bytes) -> Artifact:
        self.artifacts.append(Artifact(str(uuid4()), path, content.encode() if isinstance(content, str) else content))
        return self.artifacts[-1]

    def finish(self, state: str = "passed", seconds: float = 60, log: Log = "") -> None:
        with self.buildkite.lock:
            if state != "passed" and state not in FAILED:
                raise ValueError(f"a job cannot end as {state}")
            # No agent ever took a job that expired.
            if (self.state, state) not in (("running", state), ("scheduled", "expired")):
                self.start()
            self.state, self.log = state, log
            self.finished_at = (self.created_at if self.started_at is None else self.started_at) + seconds
            self.build.settle()

    def cancel(self) -> None:
        if self.state == "running":
            self.log = "# Received cancellation signal, interrupting\n"
        if self.state in (*ACTIVE, "waiting", "blocked") and self.step.kind != "manual":
            self.state, self.finished_at = "canceled", self.buildkite.clock()

    def retry(self) -> Job:
        with self.buildkite.lock:
            self.build.refuse_retries_if_canceled()
            if self.retried_in:
                raise Refusal(400, "This job has already been retried")
            if self.state not in FAILED and not (self.state == "passed" and self.step.permit_on_passed):
                raise Refusal(400, "Only failed, timed out or canceled jobs can be retried")
            self.retried_in = Job(self.build, self.step, self.step_id, self.index, self)
            self.build.jobs.insert(self.build.jobs.index(self) + 1, self.retried_in)
            self.build.settle()
            return self.retried_in
