"""What authors and maintainers do. They go by the summary's status and the bot's comments, the same in every arm."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from tests.benchmarks.week import plan
from tests.world import MAINTAINER, bot_comments


@dataclass
class Tally:
    commands: Counter = field(default_factory=Counter)  # by the command and its true cause
    requeues: Counter = field(default_factory=Counter)  # by the true cause
    hand_merges: Counter = field(default_factory=Counter)
    false_greens: list = field(default_factory=list)
    false_blames: int = 0
    red_seconds: float = 0
    seconds_to_merge: list = field(default_factory=list)
    machine_seconds: int = 0


class Project:
    def __init__(self, world, timeline, machines, has_new_commands):
        self.world, self.timeline, self.machines, self.has_new_commands = world, timeline, machines, has_new_commands
        self.tally, self.open = Tally(), []
        self._offers, self._watched_at = defaultdict(set), world.clock()

    def open_pull(self, change):
        self.open.append(Contribution(self, change))

    def push_main(self, name, fault):
        self.machines.main_fault = fault
        self.machines.subjects[self.world.repo.push()] = name, None

    def watch(self):
        elapsed, self._watched_at = self.world.clock() - self._watched_at, self.world.clock()
        for contribution in self.open[:]:
            self.tally.red_seconds += elapsed * contribution.is_red_but_right
            contribution.watch()
            if self.has_new_commands:
                self._note_offers(contribution.pull)
        self.machines.start_queued_jobs()

    def _note_offers(self, pull):
        for listed in re.findall(r"`@bot quarantine \[(tests/.*?)\] #issue`", _all_said(pull)):
            for test in (test for test in listed.split(", ") if pull not in self._offers[test]):
                self._offers[test].add(pull)
                if len(self._offers[test]) == plan.OFFERS_TO_QUARANTINE:
                    self.timeline.after(plan.QUARANTINING, partial(self._quarantine, pull, test))

    def _quarantine(self, pull, test):
        self.tally.commands["quarantine", "flake"] += 1
        pull.comment(MAINTAINER, f"@bot quarantine [{test}] #{self.world.repo.issue(MAINTAINER).number}")


class Contribution:
    """One pull request, from its opening to its merge."""

    def __init__(self, project, change):
        self.project, self.change, self.defect = project, change, change.defect
        self.machines, self.tally, self.now = project.machines, project.tally, project.world.clock
        self.after = project.timeline.after
        self.machines.subjects[change.name] = change.name, change.defect
        self.pull = project.world.repo.open_pull(change.author, branch=change.name, files=change.files)
        self.is_red_but_right = False
        self._stage = "author"  # then "fixing", or "review", "queue" and perhaps "ejected"
        self._entry = self._entered_at = self._look_at = self._waiting_since = None
        self._state, self._comments_seen, self._comments_acted_on = None, 0, 0

    def watch(self):
        state, comments = self._summary(self.pull.head), len(bot_comments(self.pull))
        if state == "failure" and (self._state != "failure" or comments > self._comments_seen):
            self._look_in(plan.REACTION)
        self._state, self._comments_seen = state, comments
        if state == "success" and self._stage == "author":
            self._went_green()
        elif self._stage == "queue":
            self._follow_entry()
        self.is_red_but_right = not self.defect and (state == "failure" or self._stage == "ejected")

    def _summary(self, sha):
        status = self.pull.repo.checks.statuses.get(sha, {}).get("runci/summary")
        return status and status.state

    def _look_in(self, seconds):
        if self._look_at is None or self.now() + seconds < self._look_at:
            self._look_at = self.now() + seconds
            self.after(seconds, partial(self._look, self._look_at))

    def _look(self, planned_at):
        if planned_at != self._look_at:  # a new comment brought them here sooner
            return
        self._look_at = None
        if self._stage != "author" or self._state != "failure":
            return
        if self.pull.run("CI").status != "completed":
            self._look_in(plan.REACTION)
        elif self.defect and self.change.name in _summary_comment(self.pull):  # they know their own error on sight
            self._begin_fix()
        else:
            self._follow_advice()
            self._look_in(plan.LOOKS_AGAIN)

    def _follow_advice(self):
        advice = "".join(re.findall(r"\*\*Next:\*\*.*", _summary_comment(self.pull)))
        news = bot_comments(self.pull)[self._comments_acted_on :]
        if "to get the fix" in advice or any("now has the fix" in comment.body for comment in news):
            self._update()
        elif "update your branch once" in advice:
            self._wait_or(self._update)
        elif "once the outage is over" in advice:
            self._wait_or(self._retry)
        else:
            self.tally.false_blames += "push a fix" in advice and not self.defect
            self._retry()

    def _wait_or(self, act):
        self._waiting_since = self._waiting_since or self.now()
        if self.now() - self._waiting_since >= plan.PATIENCE:
            act()

    def _retry(self):
        self._type("retry")

    def _update(self):
        if self.project.has_new_commands:
            self._type("update branch")
        else:
            self.tally.hand_merges[self.machines.cause(self.pull.run("CI"))] += 1
            self.pull.update_branch(self.pull.author)
            self._acted()

    def _type(self, command):
        self.tally.commands[command, self.machines.cause(self.pull.run("CI"))] += 1
        self.pull.comment(self.pull.author, f"@bot {command}")
        self._acted()

    def _acted(self):
        self._waiting_since, self._comments_acted_on = None, len(bot_comments(self.pull))

    def _begin_fix(self):
        self._stage = "fixing"
        self.after(plan.FIXING, self._push_fix)

    def _push_fix(self):
        self._stage, self.defect = "author", None
        self.machines.subjects[self.change.name] = self.change.name, None
        self.pull.push()
        self._acted()

    def _went_green(self):
        if self.defect:  # counted, and then caught in review, so that every arm has the same main
            self.tally.false_greens.append(f"{self.defect.kind}, changing {' and '.join(self.change.files)}")
            self._begin_fix()
        else:
            self._stage = "review"
            self.after(plan.REVIEW, self._enqueue)

    def _enqueue(self):
        if self._state != "success":
            self._stage = "author"
            self._look_in(plan.REACTION)
            return
        self._stage, self._entry, self._entered_at = "queue", self.pull.enqueue(), self.now()
        self.machines.subjects[self._entry] = f"{self.change.name} in the queue", None
        self.after(plan.QUEUE_TIMEOUT, lambda: None)  # so that `watch` is called then

    def _follow_entry(self):
        state = self._summary(self._entry)
        if state == "success":
            self.pull.dequeue()
            self.machines.subjects[self.pull.merge(MAINTAINER)] = f"{self.change.name} on main", None
            self.tally.seconds_to_merge.append(self.now() - self.pull.created_at)
            self.project.open.remove(self)
        elif state == "failure" or self.now() >= self._entered_at + plan.QUEUE_TIMEOUT:
            self.pull.dequeue()
            self._stage = "ejected"
            self.tally.requeues[self.machines.cause(self.pull.repo.runs_by_sha[self._entry][0])] += 1
            self.after(plan.REACTION, self._requeue)

    def _requeue(self):
        self.after(plan.LOOKS_AGAIN * ("won't help" in _summary_comment(self.pull)), self._enqueue)


def _all_said(pull):
    return "\n".join(comment.body for comment in bot_comments(pull))


def _summary_comment(pull):
    return next((comment.body for comment in bot_comments(pull) if "**CI summary**" in comment.body), "")
