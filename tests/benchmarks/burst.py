"""Send many commands at once, play CI until each has its final edit, and count what became of them."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bot.store import keys
from bot.store.queue import open_queue
from tests.benchmarks.memory import processes_of, resident
from tests.benchmarks.project import JOB, ask, failed_pulls, has_final_reply, reruns, take_webhooks
from tests.benchmarks.report import note
from tests.benchmarks.stack import new_stack, our_bot
from tests.processes import wait_for
from tests.world import bot_comments

SENDERS = 4
TICK_SECONDS = 0.1
SAMPLES = 50
STALL_SECONDS = 90  # three polls: what hasn't moved by then is lost


@dataclass(frozen=True)
class Outcome:
    seconds: float
    lost: int
    doubled: int
    resent: int
    redis_mb: float
    memory: list[dict[str, float]]  # each process's MB when idle, and then at even steps of the work


def run_burst(commands, repos, workers, latency=0):
    with new_stack() as stack:
        gh = stack.gh
        pulls = failed_pulls(gh, commands, repos)
        gh.latency = latency
        with our_bot(stack, workers) as serve, ThreadPoolExecutor(SENDERS) as senders:
            for pull in pulls:
                ask(pull)
            pids = processes_of(serve)
            memory, empty = [resident(pids)], _used_mb(stack.redis)
            began, refusals = time.monotonic(), []
            for delivery in take_webhooks(gh):
                senders.submit(_send_until_stored, gh, delivery, refusals)
            for done in _play_ci(gh, pulls, senders):
                if due := int(done * SAMPLES) + 1 - len(memory):
                    memory += [resident(pids)] * due
            seconds = time.monotonic() - began
            senders.shutdown(cancel_futures=True)
            lost = sum(not has_final_reply(pull) or not _starts(pull) for pull in pulls)
            for pull in [pull for pull in pulls if not has_final_reply(pull)][:3]:
                subject = keys.Subject(pull.repo.id, pull.number)
                note(f"  lost {subject}: {[c.body for c in pull.comments]} {stack.redis.get(keys.state(subject))}")
            if not lost:  # a second build or reply could still be on its way
                wait_for(lambda: _at_rest(stack.redis), "the workers to rest", STALL_SECONDS)
            redis_mb = _used_mb(stack.redis) - empty
        # GitHub refuses a second re-run while the first is going, but the bot did ask for it.
        refused = sum(call.status >= 400 for call in reruns(gh.calls))
        doubled = refused + sum(_starts(pull) > 1 or len(bot_comments(pull)) > 1 for pull in pulls)
    note(f"  {commands:,} commands, {workers} worker(s): {seconds:.1f} s, {len(gh.calls):,} calls to GitHub")
    note(f"  worker-1, MB: {', '.join(format(sample['worker-1'], '.1f') for sample in memory[::5])}")
    return Outcome(seconds, lost, doubled, len(refusals), redis_mb, memory)


def _send_until_stored(gh, delivery, refusals):
    """These comments predate the bot's knowing their repositories, so catch-up must not find a refused one."""

    def stored():
        status = gh.send(delivery)
        if status not in (200, 202):
            refusals.append(status)
            note(f"  a command's webhook got {status}; sending it again")
        return status in (200, 202)

    wait_for(stored, "a webhook to be stored")


def _play_ci(gh, pulls, senders):
    """Pass each build once it has its reply. Yields the share of the replies and final edits that are done."""
    unanswered, unedited = set(pulls), set(pulls)
    left, moved_at = 2 * len(pulls), time.monotonic()
    while left and time.monotonic() < moved_at + STALL_SECONDS:
        time.sleep(TICK_SECONDS)
        # Webhooks say what is new. Scanning every pull request would hold up the sandbox, which shares this process.
        for delivery in take_webhooks(gh):
            payload = delivery.payload
            if delivery.event == "workflow_run" and payload["action"] == "completed":
                senders.submit(gh.send, delivery)
            elif delivery.event == "issue_comment":
                pull = gh.repo(payload["repository"]["full_name"]).pulls[payload["issue"]["number"]]
                if pull in unanswered:
                    unanswered.remove(pull)
                    pull.finish()
                if has_final_reply(pull):
                    unedited.discard(pull)
        if (now_left := len(unanswered) + len(unedited)) < left:
            left, moved_at = now_left, time.monotonic()
            yield 1 - left / (2 * len(pulls))


def _starts(pull):
    return pull.runs[0].executions(JOB) - 1


def _at_rest(redis):
    return not open_queue(redis).count and not redis.zcard(keys.LEASES)


def _used_mb(redis):
    return redis.info("memory")["used_memory"] / 1e6
