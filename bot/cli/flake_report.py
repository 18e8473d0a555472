"""`runci report`: parse the arguments, show the progress, and print what `workers.report` finds."""

import importlib
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import click
from rich.console import Console

from bot.cli import token_only
from bot.core.text import counted, date_and_time, duration
from bot.core.triage.flaky.by_test import History
from bot.core.triage.flaky.past_report import FlakyJob, PastReport, Progress
from bot.core.triage.logs.cleaning import visible
from bot.services.errors import Halted, ServiceError

SHOWN = 10
_REPO = re.compile(rf"{token_only.REPO}(?:\.git)?(?(host)(?:[/?#]\S*)?|/?)", re.A)


def run(repo: str, days: int, as_json: bool) -> None:
    if not (named := _REPO.fullmatch(repo.strip())):
        raise click.UsageError("Name the repository as OWNER/REPO, such as acme/widget, or give its URL.")
    settings = token_only.settings_for(named["host"], "repository")
    try:
        with _progress(f"Reading the last {counted(days, 'day')} of {named['repo']}") as show:
            # Imported by name, because `bot` never imports `workers`.
            report = importlib.import_module("workers.report").report_on(settings, named["repo"], days, show)
    except (ServiceError, Halted) as error:
        raise token_only.advice(error, "repository", named["repo"], settings) from None
    click.echo(json.dumps(_as_json(report), indent=2) if as_json else "\n".join(map(visible, _lines(report, days))))
    if report.stopped_by:
        click.echo(f"This goes back only to {date_and_time(report.read.back_to)}: {report.stopped_by}.", err=True)
    if report.unread:
        click.echo(f"This leaves out {counted(len(report.unread), 're-run')}: {visible(report.unread[0])}.", err=True)
    sys.exit(1 if report.stopped_by or report.unread else 0)


@contextmanager
def _progress(title: str) -> Iterator[Callable[[Progress], None]]:
    """Yield a function that shows the progress on standard error: in place on a terminal, and otherwise in lines."""
    console = Console(stderr=True, markup=False, highlight=False)

    def words(read: Progress) -> str:
        so_far = f"{counted(read.runs, 'run')} and {counted(read.reruns, 're-run')} so far"
        return f"{so_far}, back to {date_and_time(read.back_to)}"

    console.print(title, soft_wrap=True)
    if console.is_terminal:
        with console.status("Listing its runs") as status:
            yield lambda read: status.update(words(read))
    else:
        yield lambda read: console.print(words(read), soft_wrap=True)


def _lines(report: PastReport, days: int) -> Iterator[str]:
    span = f"since {date_and_time(report.read.back_to)}" if report.stopped_by else f"in the last {counted(days, 'day')}"
    runs = counted(report.read.runs, "run")
    yield f"{report.repo}: {runs} on Actions {span}, {report.read.reruns:,} of them run again."
    if not report.jobs:
        yield "I found no job that failed and then passed on the same commit."
        return
    flakes, lost = sum(job.flakes for job in report.jobs), duration(sum(job.lost_seconds for job in report.jobs))
    yield f"{counted(flakes, 'failure')} went away with no change to the code, and cost {lost} of machine time."
    if report.tests:
        yield from _section("tests", list(map(_test_row, report.tests)))
    if report.unnamed:
        yield ""
        yield f"For {counted(report.unnamed, 'flake')}, no single test is to blame, or the log wasn't read."
    yield from _section("jobs", list(map(_job_row, report.jobs)))


_Row = tuple[int, float, str, str, str]  # flakes, seconds lost, name, cause, link


def _test_row(test: History) -> _Row:
    last = test.last_flake or test.recent[0]
    return test.total.flakes, test.total.flake_seconds, test.name, last.message, last.url


def _job_row(job: FlakyJob) -> _Row:
    return job.flakes, job.lost_seconds, job.title, job.cause, job.last.url


def _section(noun: str, rows: list[_Row]) -> Iterator[str]:
    yield ""
    yield f"{'Flakes':>6}  {'Time lost':>14}  Flakiest {noun}"
    for flakes, seconds, name, *details in rows[:SHOWN]:
        yield f"{flakes:>6,}  {duration(seconds):>14}  {name}"
        yield from (f"{'':26}{detail}" for detail in details if detail)
    if rows[SHOWN:]:
        yield f"{'':24}and {len(rows) - SHOWN:,} more, which --json lists"


def _as_json(report: PastReport) -> dict[str, object]:
    def entry(row: _Row) -> dict[str, object]:
        flakes, seconds, name, message, url = row
        return {"name": name, "flakes": flakes, "lost_seconds": round(seconds), "message": message, "last_url": url}

    since = report.read.back_to if report.stopped_by else report.since
    return {
        "repository": report.repo,
        "since": datetime.fromtimestamp(int(since), UTC).isoformat(),
        "until": datetime.fromtimestamp(int(report.until), UTC).isoformat(),
        "complete": not (report.stopped_by or report.unread),
        "runs": report.read.runs,
        "reruns": report.read.reruns,
        "lost_seconds": round(sum(job.lost_seconds for job in report.jobs)),
        "flakes_with_no_test": report.unnamed,
        "tests": [entry(_test_row(test)) | {"jobs": list(test.jobs)} for test in report.tests],
        "jobs": [entry(_job_row(job)) for job in report.jobs],
    }
