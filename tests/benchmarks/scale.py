"""A burst of commands, and then one ten times as large."""

from tests.benchmarks.burst import run_burst
from tests.benchmarks.memory import memory_rows
from tests.benchmarks.report import Row

SIZES = (1000, 10_000)
REPOS = 50
WORKERS = 4
LINEAR = 12  # ten times the commands, and a fifth for noise


def measure():
    small, large = outcomes = [run_burst(size, REPOS, WORKERS) for size in SIZES]
    return [
        *(_burst_row(size, outcome) for size, outcome in zip(SIZES, outcomes, strict=True)),
        _growth_row("Time", large.seconds / small.seconds),
        _growth_row("Redis memory", large.redis_mb / small.redis_mb),
        *memory_rows(large.memory),
    ]


def _burst_row(size, outcome):
    return Row(
        f"{size:,} commands on as many pull requests in {REPOS} repositories",
        "none lost or doubled",
        f"{outcome.lost} lost, {outcome.doubled} doubled, {outcome.resent} webhooks resent; "
        f"{outcome.seconds:.0f} s; {outcome.redis_mb:.1f} MB in Redis",
        not outcome.lost and not outcome.doubled,
        lost_or_doubled=outcome.lost + outcome.doubled,
    )


def _growth_row(what, ratio):
    return Row(
        f"{what} for ten times the commands", f"linear: {LINEAR} times or less", f"{ratio:.1f} times", ratio <= LINEAR
    )
