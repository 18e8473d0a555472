"""Threads beside rq's loop, for work that may be slow and that no command should wait behind."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError
from rq import Queue

from bot.store.clock import Clock
from bot.store.keys import Subject
from bot.store.queue import inbox

THREADS = 8
THREADS_PER_REPO = 2  # so that one repository's slow logs leave room for the others'

Work = Callable[[], float]  # returns the time at which its subject should be visited


class Background:
    """An in-memory queue of work, with its threads. If the process ends, a later visit submits the work again."""

    def __init__(self, queue: Queue, clock: Clock, threads_per_repo: int = THREADS_PER_REPO) -> None:
        self._queue, self._clock, self._threads_per_repo = queue, clock, threads_per_repo
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Subject, str, Work]] = deque()
        self._running: list[int] = []  # the repository of each thread
        self._unfinished: dict[Subject, set[str]] = defaultdict(set)

    def submit(self, subject: Subject, name: str, work: Work) -> None:
        """Queue the work, unless work of that name is unfinished. The subject becomes due when all its work ends."""
        with self._changed:
            if name not in self._unfinished[subject]:
                self._unfinished[subject].add(name)
                self._waiting.append((subject, name, work))
                self._start_threads()

    def finish(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)

    def _start_threads(self) -> None:
        for entry in list(self._waiting):
            repo_id = entry[0].repo_id
            if len(self._running) < THREADS and self._running.count(repo_id) < self._threads_per_repo:
                self._waiting.remove(entry)
                self._running.append(repo_id)
                threading.Thread(target=self._run, args=entry, daemon=True).start()

    def _run(self, subject: Subject, name: str, work: Work) -> None:
        try:
            with suppress(RedisError):  # the subject's next poll submits the work again
                try:
                    due_at = work()
                finally:
                    last = self._mark_done(subject, name)
                if last:
                    inbox.wake(self._queue, subject, due_at, self._clock)
        finally:
            with self._changed:
                self._running.remove(subject.repo_id)
                self._start_threads()
                self._changed.notify_all()

    def _mark_done(self, subject: Subject, name: str) -> bool:
        """Mark the work as done, and return whether the subject has none left."""
        with self._changed:
            self._unfinished[subject].discard(name)
            if self._unfinished[subject]:
                return False
            del self._unfinished[subject]
            return True
