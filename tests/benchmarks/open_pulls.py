"""How long a change of `runci.yml` takes to reach thousands of open pull requests."""

import math

from bot.sandbox.github.auth import APP_LOGIN
from bot.sandbox.github.quota import HOURLY_QUOTA
from bot.store import keys
from bot.store.queue.lease import read_state
from tests import busy
from tests.benchmarks.crew import new_crew
from tests.benchmarks.project import reruns
from tests.benchmarks.report import Row, note, note_calls
from tests.world import MAINTAINER, reply_to

HOUR = 3600
PULLS = 3000
COMMAND_SECONDS = 300
# Each change of `summary`, and the status that it gives every pull request. Before them, a tenth have failed job-1.
CHANGES = {
    "that turns a tenth of them green": ("{optional: job-1}", "success"),
    "that takes back every green": ("{optional: job-1, required: docs}", "pending"),
}


def measure():
    with new_crew() as crew:
        few_mb = _open(crew, PULLS // 10)[1]
    with new_crew() as crew:
        pulls, many_mb = _open(crew, PULLS)
        rows = [_change(crew, pulls, title, *change) for title, change in CHANGES.items()]
        worker_mb = crew.largest_worker_mb()
    sizes = f"{many_mb:.1f} MB, {few_mb:.1f} MB; the largest worker {worker_mb:.0f} MB"
    title = f"Redis memory for {PULLS:,} open pull requests, and for {PULLS // 10}"
    return [*rows, Row(title, "linear", sizes, many_mb <= 11 * few_mb)]


def _open(crew, count):
    """Open pull requests that each have a summary and its table. Return them, and the megabytes that they take."""
    busy.set_up(crew.repo, jobs=2, workflows=1)
    crew.wait(300)
    before, pulls = crew.redis.info()["used_memory"], []
    for nth in range(count):
        pulls.append(pull := crew.repo.open_pull(f"author-{nth}", body=busy.BODY))
        pull.finish(failed=["job-1"] * (nth % 10 == 0))
        pull.comment(APP_LOGIN, "An old table\n\n<!-- runci:greeting -->")
    crew.gh.outbox.clear()
    crew.gh.quota_remaining = 10**6
    crew.redis.flushall()  # so that the bot takes them for old ones, which is quicker than following each
    crew.clock.now += HOUR
    crew.runtime.schedule_app()
    crew.wait(600)
    while _unchecked(crew) or _has_lagging(crew):
        crew.wait(600)
    crew.gh.quota_remaining = HOURLY_QUOTA
    _wait_for_half_past(crew)
    return pulls, (crew.redis.info()["used_memory"] - before) / 1e6


def _wait_for_half_past(crew):
    """Wait until half an hour after the quota next renews."""
    crew.wait(crew.gh.quota_reset + HOUR / 2 - crew.clock())


def _unchecked(crew):
    return read_state(crew.redis, keys.Subject(crew.repo.id, 0)).repo.open_pulls.unchecked


def _has_lagging(crew):
    return crew.redis.exists(keys.lagging(crew.repo.id))


def _change(crew, pulls, title, summary, state):
    crew.gh.calls.clear()
    crew.repo.push(contents={".github/runci.yml": busy.ALL_FEATURES.replace("summary: true", f"summary: {summary}")})
    began, prompt, hours = crew.clock(), [], math.inf
    while hours == math.inf and crew.clock() < began + 12 * HOUR:
        crew.wait(COMMAND_SECONDS - 10)
        pull, before = pulls[1 + 10 * len(prompt)], len(crew.gh.calls)
        comment = pull.comment(MAINTAINER, "@bot run ci [job-0]")
        crew.settle()
        prompt.append(bool(reruns(crew.gh.calls[before:]) and reply_to(comment)))
        pull.finish()
        crew.wait(10)
        if not _unchecked(crew) and all(pull.statuses["runci/summary"].state == state for pull in pulls):
            hours = (crew.clock() - began) / HOUR
    calls = busy.installation_calls(crew.gh.calls)
    note(f"  a change {title}: {hours:.1f} h, {busy.cost(calls)}")
    note_calls(calls)
    while _has_lagging(crew):
        crew.wait(600)
    tables_hours = (crew.clock() - began) / HOUR
    _wait_for_half_past(crew)
    return Row(
        f"Time for a change to reach {len(pulls):,} open pull requests: one {title}",
        "2 h or less; no command is delayed",
        f"{hours:.1f} h and {busy.cost(calls).charged:,} calls, and {tables_hours:.1f} h for the tables too; "
        f"{sum(prompt)} of {len(prompt)} commands at once",
        hours <= 2 and all(prompt),
    )
