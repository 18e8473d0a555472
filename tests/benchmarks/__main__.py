"""Run the sections, and print one table."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import click

from bot.sandbox.github.auth import app_key
from tests.benchmarks import (
    busy_hours,
    calls,
    ignored,
    intake,
    latency,
    open_pulls,
    pages,
    quiet_repos,
    quota,
    scale,
    speedup,
    trouble,
    week,
)
from tests.benchmarks.report import markdown, note

SIMULATED = ("quota", "hours", "small", "strict", "quiet", "open", "week")
SECTIONS = (*SIMULATED, "latency", "trouble", "calls", "intake", "ignored", "pages", "scale", "speedup")


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--commands", default=100, type=click.IntRange(1), help="The size of a burst; 1000 for the long run.")
@click.option("--hours", default=1, type=click.IntRange(1), help="Simulated hours of pushes; 3 for the long run.")
@click.option("--seed", default=1, help="Chooses the simulated week's pull requests and flakes.")
def main(sections, commands, hours, seed):
    """Measure runci beside its baselines. Only a lost or doubled command is a failure, since timings vary."""
    measures = {
        "quota": quota.measure,
        "hours": partial(busy_hours.measure, busy_hours.LARGE, hours),
        "small": partial(busy_hours.measure, busy_hours.SMALL, hours),
        "strict": partial(busy_hours.measure, busy_hours.STRICT, hours),
        "quiet": quiet_repos.measure,
        "open": open_pulls.measure,
        "week": partial(week.measure, seed),
        "latency": latency.measure,
        "trouble": trouble.measure,
        "calls": calls.measure,
        "intake": intake.measure,
        "ignored": ignored.measure,
        "pages": pages.measure,
        "scale": partial(scale.measure, commands),
        "speedup": partial(speedup.measure, commands),
    }
    chosen, rows = sections or SECTIONS, []

    def run(name):
        note(f"{name}:")
        began = time.monotonic()
        rows.extend(measures[name]())
        note(f"  {name} took {time.monotonic() - began:.0f} s")

    app_key()  # the sandbox makes the key on first use, and two threads would each make their own
    try:
        with ThreadPoolExecutor(2) as together:  # on simulated time, sharing the machine changes no count
            list(together.map(run, [name for name in chosen if name in SIMULATED]))
        for name in chosen:
            if name not in SIMULATED:
                run(name)
    finally:  # a section that breaks shouldn't cost the figures before it
        click.echo(markdown(rows))
    sys.exit(any(row.lost_or_doubled for row in rows))


if __name__ == "__main__":
    main(prog_name="python -m tests.benchmarks")
