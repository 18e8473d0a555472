"""Subscribe to the commits whose CI updates should trigger a visit.

Subscriptions go by commit, since a webhook about a fork's commit names no pull request.
"""

from dataclasses import replace

from rq import Queue

from bot.core.model.ci_updates import JOB_KINDS, Subscription
from bot.core.model.state import State
from bot.store.cache import update_log
from bot.store.queue import inbox
from bot.store.queue.lease import Lease

FEW_TASKS = 5  # with more in flight, a few seconds of CI updates are batched into one visit
_WHILE_READING = Subscription(True, ("started",))


class Subscriptions:
    """One visit's subscriptions. `add` and `renew` return False if a wanted update may have been missed."""

    def __init__(self, queue: Queue, lease: Lease, state: State) -> None:
        self._queue = queue
        self._open_head = "" if state.closed or not state.watched else state.head.sha
        self._redis, self._subject, self._clock = lease.redis, lease.subject, lease.clock
        self._read: set[str] = set()
        self._earlier = {state.head.sha, *(task.ask.sha for task in state.tasks()), *_in_merge_queue(state)}
        # A default, which `reconcile_pull` replaces once the automatic features have run.
        self.for_features = Subscription(state.watched, () if state.watched else JOB_KINDS)

    def before_read(self, sha: str) -> None:
        """Subscribe to a commit before its CI is read, so that no update falls between the two."""
        if sha not in self._read:
            self._read.add(sha)
            self.add({sha}, _WHILE_READING)

    def add(self, shas: set[str], subscription: Subscription) -> bool:
        return update_log.subscribe(self._redis, self._subject, shas - {""}, subscription, self._clock)

    def wake_others(self, sha: str) -> None:
        """Bring a visit to the other pull requests that follow this commit, and so share its statuses."""
        for subject in update_log.subscribers(self._redis, self._subject.repo_id, sha):
            if subject != self._subject:
                inbox.wake(self._queue, subject, self._clock(), self._clock)

    def renew(self, state: State) -> bool:
        """At the end of the visit, subscribe to what the tasks and features wait for, and to nothing else."""
        active, in_flight, features = state.active(), state.in_flight(), self.for_features
        # A dispatched run, or one after a merge, belongs to a commit of the base branch.
        wanted = {task.ask.sha for task in active} | {task.build.sha for task in active if task.build}
        if features.every_change:
            wanted.add(state.head.sha)
        runs = tuple({task.ask.target.run_id for task in in_flight})
        in_bursts = features.every_change or len(in_flight) > FEW_TASKS
        # A commit of the merge queue has its own subscription, which covers more.
        missed_none = self.add(wanted - _in_merge_queue(state), replace(features, runs=runs, in_bursts=in_bursts))
        unwanted = (self._earlier | self._read) - wanted - _in_merge_queue(state) - {""}
        update_log.unsubscribe(self._redis, self._subject, unwanted)
        if self._open_head and (state.closed or state.head.sha != self._open_head):
            self.wake_others(self._open_head)
        return missed_none


def _in_merge_queue(state: State) -> set[str]:
    return {group.sha for group in state.repo.merge_groups}
