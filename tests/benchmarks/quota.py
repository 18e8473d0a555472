"""What one large push costs in calls, writes and CPU."""

from tests import busy
from tests.benchmarks.crew import new_crew
from tests.benchmarks.report import Row, note, note_calls
from tests.world import MAINTAINER

PUSH = "one push of 15 workflows and 150 jobs"
ENDS_FOLLOWED = 10


def measure():
    quick, small_cpu, small_end = _push(150, 300, then_follow=True)
    slow, _, _ = _push(150, 7200)
    green, _, _ = _push(150, 300, failing=0)
    slow_green, _, _ = _push(150, 7200, failing=0)
    _, large_cpu, large_end = _push(1500, 300, failing=70, then_follow=True)
    return [
        _at_most(f"Charged calls for {PUSH}, which end over five minutes, 7 of them failing", 32, quick.charged),
        _at_most("The same over two hours", 100, slow.charged),
        _at_most("Over five minutes, with none failing", 32, green.charged),
        _at_most("Over two hours, with none failing", 100, slow_green.charged),
        _at_most("Writes, the most of those four", 10, max(cost.writes for cost in (quick, slow, green, slow_green))),
        _at_most("Requests for the first, 304s included", 300, quick.requests),
        _ratio("Workers' CPU for a push of 1,500 jobs, against one of 150", large_cpu, small_cpu),
        _ratio("Workers' CPU for a job's end while all 1,500 are followed, against 150", large_end, small_end),
    ]


def _at_most(measure, target, ours):
    return Row(measure, f"{target} or fewer", str(ours), ours <= target)


def _ratio(measure, large, small):
    return Row(
        measure, "12 times or less", f"{large / small:.1f} times ({large:.2f} s, {small:.2f} s)", large <= 12 * small
    )


def _push(jobs, seconds, failing=7, then_follow=False):
    with new_crew() as crew:
        busy.set_up(crew.repo, jobs)
        pull = busy.green_pull(crew)
        before = crew.cpu_seconds
        calls = busy.one_push(crew, pull, seconds, failing)
        cpu = crew.cpu_seconds - before
        assert pull.statuses["runci/summary"].state == ("failure" if failing else "success")
        own = busy.api_calls(calls, crew.repo)
        note(f"  {jobs} jobs over {seconds} s, {failing} failing: {busy.cost(own)}, {cpu:.1f} s of CPU")
        note_calls(own)
        return busy.cost(own), cpu, then_follow and _cpu_of_an_end(crew, pull)


def _cpu_of_an_end(crew, pull):
    crew.say(pull, MAINTAINER, "@bot run ci [all]")
    assert all(run.attempt == 2 for run in pull.runs)
    crew.wait(5)
    before = crew.cpu_seconds
    for nth in range(ENDS_FOLLOWED):
        pull.job(f"job-{nth}").finish()
        crew.wait(5)
    return (crew.cpu_seconds - before) / ENDS_FOLLOWED
