"""The quota that one passing command costs."""

import re

from tests.benchmarks.project import JOB, ask, failed_pulls, is_at_rest, pass_build, wait_for_reply
from tests.benchmarks.report import Row, note
from tests.benchmarks.stack import naive_bot, new_stack, our_bot
from tests.processes import wait_for

POLLS = 6
TARGET = 9


def measure():
    ours, catch_up = _calls(our_bot)
    naive, _ = _calls(naive_bot)
    for name, calls in (("runci", ours), ("runci's catch-up", catch_up), ("baseline", naive)):
        note(f"  {name}:")
        for call in calls:
            note(f"    {call.status} {call.method} {call.path}")
    return [
        Row(
            f"GitHub calls other than 304s for a command that passes after {POLLS} polls",
            f"{TARGET} or fewer",
            f"{_paid(ours)} (and {_paid(catch_up)} for the repository's catch-up meanwhile)",
            _paid(ours) <= TARGET,
            str(_paid(naive)),
        )
    ]


def _calls(bot):
    """Return the calls for one command, and those that catch-up made in the same time."""
    with new_stack() as stack:
        gh = stack.gh
        earlier, pull = failed_pulls(gh, 2)
        with bot(stack, poll_seconds=1):
            gh.deliver_in_background()
            ask(earlier)
            wait_for_reply(earlier)
            _pass(gh, earlier)
            wait_for(lambda: is_at_rest(stack), "the worker to rest")
            gh.calls.clear()

            ask(pull)
            wait_for_reply(pull)
            pull.job(JOB).start()
            started = len(gh.calls)
            wait_for(lambda: sum(call.path.endswith("/jobs") for call in gh.calls[started:]) >= POLLS, "the polls")
            _pass(gh, pull)
        return [call for call in gh.calls if not _is_catch_up(call)], [call for call in gh.calls if _is_catch_up(call)]


def _pass(gh, pull):
    before = len(gh.calls)
    pass_build(pull)
    # The sandbox records a call just after it takes effect.
    wait_for(lambda: any(call.method == "PATCH" for call in gh.calls[before:]), "the record of the final edit")


def _is_catch_up(call):
    """Whether catch-up made the call. It reads reviews per changed pull request, as no list covers them all."""
    listed = re.fullmatch(r"/repos/[^/]+/[^/]+/(issues/comments|pulls/comments|pulls|pulls/\d+/reviews)", call.path)
    return call.path.startswith("/app/") or (bool(listed) and "head" not in call.query)


def _paid(calls):
    return sum(call.status != 304 for call in calls)
