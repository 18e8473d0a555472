"""Hours of pushes and commands, within GitHub's own limits."""

import math
from dataclasses import dataclass
from functools import partial

from tests import busy
from tests.benchmarks.crew import new_crew
from tests.benchmarks.project import reruns
from tests.benchmarks.report import Row, note, note_calls
from tests.world import bot_comments, reply_to

HOUR = 3600
PUSH_GAP_SECONDS = 1800  # between two pushes to one pull request
JUDGED_AFTER_SECONDS = 1200
LATE_SECONDS = 120
MOST_MB = 150


@dataclass(frozen=True)
class Load:
    pushes_an_hour: int
    workflows: int
    jobs: int
    ci_seconds: int
    failing: int
    fails_every: int  # every nth push has those failures
    commands_an_hour: int = 30
    counts: str = "comments"  # what the sandbox counts towards 500 an hour

    def __str__(self):
        return f"{self.pushes_an_hour} pushes of {self.jobs} jobs and {self.commands_an_hour} commands an hour"


LARGE = Load(120, busy.WORKFLOWS, 150, 300, failing=7, fails_every=1)
SMALL = Load(300, 1, 2, 120, failing=1, fails_every=3)
STRICT = Load(100, 1, 2, 120, failing=1, fails_every=3, commands_an_hour=12, counts="every write")


class Hours:
    """Plays a load, and keeps what is needed to judge the bot."""

    def __init__(self, crew, load):
        self.crew, self.load, self.timetable = crew, load, busy.Timetable(crew)
        busy.set_up(crew.repo, load.jobs, load.workflows)
        count = load.pushes_an_hour * PUSH_GAP_SECONDS // HOUR
        self.pulls = [crew.repo.open_pull(f"author-{nth}", body=busy.BODY) for nth in range(count)]
        for pull in self.pulls:
            pull.finish()
        crew.gh.outbox.clear()
        crew.wait(2 * HOUR)  # the bot finds those pull requests, and the limits renew
        self.failed, self.owed, self.prompt, self.decorated, self.sizes = [], [], [], [], []
        self.began = crew.clock()

    def play(self, hours):
        for nth in range(hours * self.load.pushes_an_hour):
            self.timetable.after(nth * HOUR / self.load.pushes_an_hour, partial(self._push, nth))
        for nth, at in enumerate(range(430, hours * HOUR, HOUR // self.load.commands_an_hour)):
            self.timetable.after(at, partial(self._command, everything=nth % 2))
        for hour in range(1, hours + 1):
            self.timetable.after(hour * HOUR, lambda: self.sizes.append(self.crew.largest_worker_mb()))
        self.timetable.play()

    def _push(self, nth):
        pull, load = self.pulls[nth % len(self.pulls)], self.load
        sha, failing = pull.push(), load.failing * (nth % load.fails_every == 0)
        self.owed.append((self.crew.clock(), sha, "runci/template", "success"))
        self._run_ci(pull, load.ci_seconds, failing)
        self.timetable.after(JUDGED_AFTER_SECONDS, partial(self._judge_decoration, pull))

    def _run_ci(self, pull, seconds, failing):
        sha = pull.head

        def end():
            state = "failure" if _failed_jobs(pull) else "success"
            self.owed.append((self.crew.clock(), sha, "runci/summary", state))
            self.failed += [pull] * bool(failing)

        self.timetable.run_ci(pull, seconds, failing)
        self.timetable.after(seconds + 0.01, end)

    def _command(self, everything):
        crew, pull = self.crew, self.failed.pop()
        before, names = len(crew.gh.calls), "" if everything else f" [{_failed_jobs(pull)[0].name}]"
        comment = pull.comment(pull.author, f"@bot run ci{names}")
        crew.settle()
        self.prompt.append((crew.clock(), bool(reruns(crew.gh.calls[before:]) and reply_to(comment))))
        self._run_ci_once_started(pull, pull.runs[0].created_at + PUSH_GAP_SECONDS - 150)

    def _run_ci_once_started(self, pull, until):
        if self.crew.clock() > until:  # the next push is near
            return
        if any(run.status != "completed" for run in pull.runs):
            self._run_ci(pull, 120, failing=0)
        else:
            self.timetable.after(30, partial(self._run_ci_once_started, pull, until))

    def _judge_decoration(self, pull):
        failed, tables = _failed_jobs(pull), [c.body for c in bot_comments(pull) if "**CI summary**" in c.body]
        shown = any(f"`{pull.head[:7]}`: {'❌' if failed else '✅'}" in table and "⏳" not in table for table in tables)
        labelled = ("pr-work-in-progress" if failed else "pr-awaiting-review") in pull.labels
        self.decorated.append((self.crew.clock() - JUDGED_AFTER_SECONDS, shown and labelled))

    def delays(self, since, until):
        """Return how long after it became true each status was set, of those that became true in that time."""
        written = {}
        for call in self.crew.gh.calls:
            if call.status == 201 and "/statuses/" in call.path:
                written.setdefault((call.path.rpartition("/")[2], call.body["context"]), []).append(call)

        def delay(true_at, sha, context, state):
            writes = written.get((sha, context), [])
            shown = [call for call in writes if call.at < true_at][-1:] + [c for c in writes if c.at >= true_at]
            return next((max(0, call.at - true_at) for call in shown if call.body["state"] == state), math.inf)

        return [delay(*owed) for owed in self.owed if since <= owed[0] < until]


def _failed_jobs(pull):
    return [job for run in pull.runs for job in run.jobs if job.conclusion == "failure"]


def measure(load, hours):
    # The bot can learn that every write counts only from a refusal, so that load gets two hours more.
    learning = 2 * (load.counts == "every write")
    with new_crew(load.counts) as crew:
        played = Hours(crew, load)
        played.play(hours + learning)
        calls = [call for call in busy.installation_calls(crew.gh.calls) if call.at >= played.began]
        note_calls(calls)
        redis_mb = crew.redis.info()["used_memory"] / 1e6
        if not learning:
            rows = [_row(f"{load}, for {hours} h", played, calls, 0, hours)]
        else:
            rows = [_row(f"{load}, where every write counts: the first {learning} h", played, calls, 0, learning)]
            rows.append(_row(f"The {hours} h after those", played, calls, learning, hours + learning))
    sizes = ", ".join(f"{size:.0f}" for size in played.sizes)
    is_flat = played.sizes[-1] <= 1.05 * played.sizes[0]
    met = max(played.sizes) < MOST_MB and is_flat
    memory = f"{sizes} MB; Redis ends at {redis_mb:.0f} MB"
    return [*rows, Row("The largest worker after each hour", f"under {MOST_MB} MB, and flat", memory, met)]


def _row(title, played, calls, first_hour, last_hour):
    since = played.began + first_hour * HOUR
    until = played.began + last_hour * HOUR if last_hour < len(played.sizes) else math.inf
    costs = [
        busy.cost([call for call in calls if 0 <= call.at - played.began - HOUR * nth < HOUR])
        for nth in range(first_hour, last_hour)
    ]
    note(f"  {title}: {costs}")
    refused = sum(call.status in (403, 429) and since <= call.at < until for call in calls)
    delays, prompt = played.delays(since, until), [at_once for at, at_once in played.prompt if since <= at < until]
    late, decorated = (
        sum(delay > LATE_SECONDS for delay in delays),
        [right for at, right in played.decorated if since <= at < until],
    )
    latest = f"the latest after {max(delays):.0f} s" if max(delays) < math.inf else "some until the next push"
    return Row(
        title,
        "never refused; every command starts at once; every status within 2 min",
        f"at most {max(cost.charged for cost in costs):,} calls and {max(cost.writes for cost in costs):,} writes an "
        f"hour, {refused} refused; {sum(prompt)} of {len(prompt)} commands; {late} of {len(delays):,} statuses late, "
        f"{latest}; {sum(decorated)} of {len(decorated)} labels and tables right in 20 min",
        not refused and all(prompt) and not late,
    )
