"""A week of a busy project, with the features that get people moving again off and on."""

import statistics
import time
from functools import partial

from tests.benchmarks.crew import new_crew
from tests.benchmarks.report import Row, note
from tests.benchmarks.week import plan
from tests.benchmarks.week.machines import Machines
from tests.benchmarks.week.people import Project
from tests.benchmarks.week.timeline import Timeline

POLL_SECONDS = 600  # every webhook arrives, so polling more often would mostly cost time
RETRIES = {
    "off": "{}",
    "automatic": "{automatic: 2}",
    "on": "{automatic: 2, recover: 20, events: [pull_request, merge_group, push]}",
}


def measure(seed):
    tallies = {}
    for arm in RETRIES:
        began = time.monotonic()
        with new_crew(poll_seconds=POLL_SECONDS) as crew:
            tallies[arm] = _play(crew, arm, seed)
        note(f"  {arm} took {time.monotonic() - began:.0f} s, and its workers {crew.cpu_seconds:.0f} s of CPU")
        _note_details(tallies[arm])
    return _rows(**tallies)


def _play(world, arm, seed):
    world.configure(f"summary: true\nretries: {RETRIES[arm]}")
    events = ["pull_request", "merge_group", "push"]
    world.repo.workflow("CI", "ci.yml", plan.JOB_SECONDS, on=events, push_branches="main")
    timeline = Timeline(world)
    machines = Machines(world.repo, seed, timeline)
    machines.play_history()
    world.redis.flushall()  # the bot is installed only now, so those runs are the past that it learns
    world.runtime.schedule_app()
    project = Project(world, timeline, machines, has_new_commands=arm == "on")
    timeline.after(0, partial(project.push_main, "the first commit", None))
    for change in plan.changes(seed):
        timeline.after(change.opens_at, partial(project.open_pull, change))
    for fault, (begins, ends) in plan.BROKEN_MAINS.items():
        timeline.after(begins, partial(project.push_main, f"the break at {begins}", fault))
        timeline.after(ends, partial(project.push_main, f"the fix at {ends}", None))
    timeline.after(plan.OUTAGE_BEGINS, partial(setattr, machines, "in_outage", True))
    timeline.after(plan.OUTAGE_ENDS, partial(setattr, machines, "in_outage", False))
    timeline.play(plan.WEEK, project.watch)
    project.tally.machine_seconds = machines.seconds
    return project.tally


def _note_details(tally):
    for (command, cause), count in sorted(tally.commands.items()):
        note(f"    {count:3} `{command}` after: {cause}")
    for action, counts in (("re-queued", tally.requeues), ("merged main by hand", tally.hand_merges)):
        for cause, count in sorted(counts.items()):
            note(f"    {count:3} {action} after: {cause}")
    note(f"    {tally.false_blames:3} times a right pull request's author was told to push a fix")
    for defect in tally.false_greens:
        note(f"        went green though wrong: {defect}")


def _rows(off, automatic, on):
    def row(title, target, figure, met, show="{:.0f}".format):
        baseline = f"{show(figure(off))} off; {show(figure(automatic))} with `automatic` alone"
        return Row(f"A simulated week: {title}", target, show(figure(on)), met(figure(on), figure(off)), baseline)

    def lower(title, figure, show="{:.0f}".format):
        return row(title, "less than off", figure, lambda ours, theirs: ours < theirs, show)

    return [
        row("commands typed", "a tenth of off", lambda t: t.commands.total(), lambda ours, theirs: 10 * ours <= theirs),
        lower("re-queues by hand", lambda t: t.requeues.total()),
        lower("merges of the base by hand", lambda t: t.hand_merges.total()),
        lower("hours that right pull requests spent red", lambda t: t.red_seconds / plan.HOUR),
        lower("mean hours to merge", lambda t: statistics.mean(t.seconds_to_merge) / plan.HOUR, "{:.2f}".format),
        lower("machine hours", lambda t: t.machine_seconds / plan.HOUR, "{:.1f}".format),
        row("wrong pull requests that went green", "none", lambda t: len(t.false_greens), lambda ours, _: not ours),
        row(
            "pull requests left open", "none", lambda t: plan.PULLS - len(t.seconds_to_merge), lambda ours, _: not ours
        ),
    ]
