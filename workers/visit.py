"""One worker's turn at one pull request: its lease, its state, and what it has read so far."""

from dataclasses import replace

from bot.core import head
from bot.core.events import Event
from bot.core.facts import Facts
from bot.core.jobs import Target
from bot.core.selection import titled
from bot.core.state import State
from bot.services import actions, github
from bot.services.api import Api
from bot.services.system import CiSystem
from bot.store.lease import KnownRepo, Lease, read_state
from workers.runtime import Runtime

FENCE_SECONDS = 1


class Visit:
    def __init__(self, runtime: Runtime, lease: Lease, known: KnownRepo) -> None:
        self.runtime = runtime
        self.settings = runtime.settings
        self.now = runtime.clock
        self.lease = lease
        self.number = lease.subject.number
        self.first_seen = known.first_seen
        self.state = read_state(runtime.redis, lease.subject)
        self.api = Api(runtime.client, runtime.redis, runtime.pool, known.repo, self.fence)
        self.wake_at: float | None = None
        self.commits = {self.state.head.sha, *(item.sha for item in self.state.items())} - {""}
        self._saved = self.state
        self._held_at = self.now()
        self._outline: Facts | None = None
        self._facts: Facts | None = None

    def save(self, state: State, handled: Event | None = None) -> None:
        if state != self._saved or handled:
            self._held_at = self.now()
            self.lease.save(self._held_at, state, handled)
        self.state = self._saved = state

    def fence(self) -> None:
        """Raises `LeaseLost` if this worker stalled and another took over, before a write can do harm."""
        if self.now() - self._held_at > FENCE_SECONDS:
            self._held_at = self.now()
            self.lease.save(self._held_at)

    def wake(self, at: float | None) -> None:
        if at is not None:
            self.wake_at = at if self.wake_at is None else min(at, self.wake_at)

    def refresh(self) -> None:
        self._outline = self._facts = None
        self.api.refresh()

    def outline(self) -> Facts:
        """The pull request and the configuration, without the jobs."""
        if self._outline is None:
            reading = self.api.soon(github.read_repo_config, self.api)
            pull = github.read_pull(self.api, self.number)
            self._outline = Facts(self.now(), self.settings.name, self.settings.poll_seconds, pull, *reading.result())
            self.state = head.observe(self.state, pull, self.now())
        return replace(self._outline, now=self.now())

    def facts(self) -> Facts:
        if self._facts is None:
            facts = self.outline()
            # Before the jobs are read, so that no news falls between the reading and the waiting.
            self.commits.add(facts.pull.head)
            self.lease.wait_on([facts.pull.head], every_change=False, not_before=0)
            runs, jobs = actions.read_jobs(self.api, facts.pull)
            self._facts = replace(facts, runs=tuple(runs), jobs=titled(jobs))
        return replace(self._facts, now=self.now())

    def system(self, target: Target) -> CiSystem:
        return actions.Actions(self.api, self.now)
