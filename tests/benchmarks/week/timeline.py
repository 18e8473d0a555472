"""Moves the clock from one thing to the next, whether that is the bot's, a machine's or a person's."""

import heapq
import itertools


class Timeline:
    def __init__(self, world):
        self.world, self._actions, self._order = world, [], itertools.count()

    def after(self, seconds, action):
        heapq.heappush(self._actions, (self.world.clock() + seconds, next(self._order), action))

    def skip(self, seconds):
        """Let time pass with no bot running."""
        self.world.clock.now += seconds
        self.world.gh.outbox.clear()

    def play(self, seconds, watch):
        """Call `watch` after every step, the bot's own included, so that a job it starts runs at once."""
        world, end = self.world, self.world.clock() + seconds
        while world.clock() < end:
            while self._actions and self._actions[0][0] <= world.clock():
                heapq.heappop(self._actions)[2]()
            world.settle()
            watch()
            if not world.gh.outbox:
                due = min(world._next_due(), self._actions[0][0] if self._actions else end, end)
                world.clock.now = max(due, world.clock()) + 0.001
