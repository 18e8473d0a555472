"""From the webhook to GitHub's answer to the re-run call."""

import time
from statistics import median

from tests.benchmarks.project import ask, failed_pulls, is_at_rest, pass_build, reruns, wait_for_reply
from tests.benchmarks.report import Row, note
from tests.benchmarks.stack import ROUND_TRIP, naive_bot, new_stack, our_bot
from tests.processes import wait_for


def measure():
    return [_row("1 workflow", 1, 4, 4.5), _row("12 workflows and 100 jobs", 12, 100, 5.5)]


def _row(title, workflows, jobs, target):
    ours = _round_trips(our_bot, workflows, jobs, samples=7)
    # It learns of the end only by polling, and its one worker must be free for the next sample.
    naive = _round_trips(lambda stack: naive_bot(stack, poll_seconds=0.1), workflows, jobs, samples=3)
    for name, samples in (("runci", ours), ("baseline", naive)):
        note(f"  {title}, {name}: {', '.join(f'{sample:.2f}' for sample in samples)} round trips")
    return Row(
        f"Webhook to trigger in round trips of 100 ms, {title}",
        f"{target} or fewer",
        f"{median(ours):.2f}",
        median(ours) <= target,
        f"{median(naive):.1f}",
    )


def _round_trips(bot, workflows, jobs, samples):
    with new_stack() as stack:
        pulls = failed_pulls(stack.gh, samples + 1, workflows=workflows, jobs=jobs)
        stack.gh.latency = ROUND_TRIP
        with bot(stack):
            stack.gh.deliver_in_background()
            return [_one(stack, pull) for pull in pulls][1:]  # the first shows the bot the repository


def _one(stack, pull):
    gh = stack.gh
    # The last sample's edit shows half a round trip before the worker has its answer.
    wait_for(lambda: is_at_rest(stack), "the worker to rest")
    began = time.time()
    ask(pull)
    wait_for_reply(pull)
    answered = reruns(gh.calls)[-1].at + ROUND_TRIP
    pass_build(pull)
    return (answered - began) / ROUND_TRIP
