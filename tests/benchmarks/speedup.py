"""Four workers beside one, when most of the work is waiting for GitHub."""

from tests.benchmarks.burst import run_burst
from tests.benchmarks.report import Row
from tests.benchmarks.stack import ROUND_TRIP

COMMANDS = 60  # one worker would take over ten minutes for 1,000
REPOS = 3
TARGET = 3


def measure():
    one, four = (run_burst(COMMANDS, REPOS, workers, ROUND_TRIP) for workers in (1, 4))
    ratio, wrong = one.seconds / four.seconds, one.lost + one.doubled + four.lost + four.doubled
    return [
        Row(
            f"4 workers beside 1, {COMMANDS} commands, GitHub 100 ms away",
            f"{TARGET} times as fast or more",
            f"{ratio:.2f} times ({four.seconds:.1f} s, {one.seconds:.1f} s); {wrong} lost or doubled",
            ratio >= TARGET and not wrong,
            lost_or_doubled=wrong,
        )
    ]
