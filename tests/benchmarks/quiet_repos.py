"""What an organization's quiet repositories cost, beside a busy one."""

from collections import Counter

from tests import busy
from tests.benchmarks.crew import new_crew
from tests.benchmarks.report import Row, note_calls
from tests.world import reply_to

HOUR = 3600
REPOS, HOURS = 500, 22  # as long as a quiet repository goes between two polls
PUSHES_AN_HOUR = 2


def measure():
    with new_crew() as crew:
        quiet = [_quiet_pull(crew.gh.repo(f"acme/quiet-{nth}")) for nth in range(REPOS)]
        crew.gh.outbox.clear()
        busy.set_up(crew.repo, jobs=2, workflows=1)
        pull = busy.green_pull(crew)
        crew.wait(2 * HOURS * HOUR)  # the bot learns the repositories, and gives their pull requests statuses
        assert all("runci/summary" in other.statuses for other in quiet)
        crew.gh.calls.clear()
        began = crew.clock()
        for _ in range(HOURS * PUSHES_AN_HOUR):
            crew.push(pull)
            pull.finish()
            crew.wait(HOUR / PUSHES_AN_HOUR - 2)
        calls = [call for call in busy.installation_calls(crew.gh.calls) if f"/{crew.repo.name}/" not in call.path]
        as_app = sum(call.path.startswith("/app/") for call in crew.gh.calls)
        wait = _seconds_to_find_a_lost_command(crew, quiet[0])
    note_calls(calls)
    hourly, cost = Counter((call.at - began) // HOUR for call in calls if call.status != 304), busy.cost(calls)
    return [
        Row(
            f"Charged calls an hour for {REPOS} quiet repositories, with every feature on and a pull request each",
            "100 or fewer",
            f"{cost.charged / HOURS:.0f}, and {max(hourly.values())} in the worst hour; {cost.requests / HOURS:.0f} "
            f"requests, and {as_app / HOURS:.0f} as the App",
            cost.charged / HOURS <= 100,
        ),
        Row("Time to a reply there, if the command's delivery fails", "3 min or less", f"{wait:.0f} s", wait <= 180),
    ]


def _quiet_pull(repo):
    busy.set_up(repo, jobs=2, workflows=1)
    pull = repo.open_pull("someone", body=busy.BODY)
    pull.finish(failed=["job-0"])
    return pull


def _seconds_to_find_a_lost_command(crew, pull):
    crew.fail_webhooks()
    comment, began = pull.comment(pull.author, "@bot run ci"), crew.clock()
    while not reply_to(comment) and crew.clock() < began + HOUR:
        crew.wait(5)
    return crew.clock() - began
