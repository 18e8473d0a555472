"""A burst of commands, and then one ten times as large."""

from tests.benchmarks.burst import REPOS, run_burst
from tests.benchmarks.report import Row

WORKERS = 4
LINEAR = 12  # ten times the commands, and a fifth for noise


def measure(commands):
    small, large = (run_burst(size, WORKERS) for size in (commands, 10 * commands))
    return [
        _burst_row(commands, small),
        _burst_row(10 * commands, large),
        _growth_row("Time", large.recorded_seconds / small.recorded_seconds),
        _growth_row("Redis memory", large.redis_mb / small.redis_mb),
        *large.memory.rows(),
    ]


def _burst_row(size, outcome):
    return Row(
        f"{size:,} commands on as many pull requests in {REPOS} repositories",
        "none lost or doubled",
        f"{outcome.lost} lost, {outcome.doubled} doubled, {outcome.resent} webhooks resent; "
        f"answered in {outcome.edited_seconds:.0f} s, recorded in {outcome.recorded_seconds:.0f} s; "
        f"{outcome.redis_mb:.1f} MB in Redis",
        not outcome.lost and not outcome.doubled,
        lost_or_doubled=outcome.lost + outcome.doubled,
    )


def _growth_row(what, ratio):
    return Row(
        f"{what} for ten times the commands", f"linear: {LINEAR} times or less", f"{ratio:.1f} times", ratio <= LINEAR
    )
