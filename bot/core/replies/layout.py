"""The one layout of a comment about jobs.

It opens with the answer, shows the rows that need a person, says what broke and what to type, and folds the rest.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from bot.core.replies.rows import Kind, Row, tally
from bot.core.text import counted, fold, link, plain, table

MAX_BODY = 65_000  # GitHub refuses more than 65,536 characters, and the marker needs room
MAX_TABLE = 30_000
LINES_IN_VIEW = 25
FEWEST_ROWS, MOST_ROWS = 3, 10  # how many rows stay in view when the rest are folded
HEADER = ("Job", "Build", "State")

_FOLD = re.compile(r"^<details>.*?^</details>$", re.M | re.S)


def page(
    headline: str, rows: Sequence[Row], notes: Sequence[str], footer: Sequence[str] = (), page_url: str = ""
) -> str:
    """Return the whole comment. A few rows make one table, in the order given; of many, the less urgent are folded.

    A long comment links to the pull request's page, if there is one.
    """
    room = FEWEST_ROWS + min(max(room_for_text([*notes, *footer]), 0), MOST_ROWS - FEWEST_ROWS)
    in_view, rest = (rows, ()) if len(rows) <= room + 1 else _split(rows, room)
    is_long = bool(rest) or len(rows) + sum(map(lines_in_view, notes)) > MOST_ROWS
    headline = with_link(headline, page_url) if is_long else headline
    return fit([headline, _table(in_view, MAX_TABLE), *notes, _by_workflow(rest, bool(in_view)), *footer])


def with_link(headline: str, page_url: str) -> str:
    return f"{headline} · {link('Details and history', page_url)}" if page_url else headline


def room_for_text(so_far: Sequence[str]) -> int:
    """Return how many more lines fit in view, beside `so_far`, the headline, the shortest table and its fold."""
    return LINES_IN_VIEW - sum(map(lines_in_view, so_far)) - FEWEST_ROWS - 4


def lines_in_view(markdown: str) -> int:
    return sum(bool(line.strip()) for line in _FOLD.sub("a fold", markdown).splitlines())


def _split(rows: Sequence[Row], room: int) -> tuple[list[Row], list[Row]]:
    """Split the rows into those in view, at most `room`, and those to fold.

    Failures fill the room. Any other kind is shown whole or not at all, since a sample tells no more than the count.
    The exception is a job of no workflow that awaits approval, since it may be costly and easy to overlook.
    """
    ordered = sorted(rows, key=lambda row: (row.urgency, bool(row.workflow) and row.kind is Kind.UNAPPROVED))
    count = 0
    for kind, group in groupby(ordered, key=lambda row: row.kind):
        alike = list(group)
        if kind >= Kind.PASSED:
            break
        if kind >= Kind.UNAPPROVED and count + len(alike) > room:
            count += sum(not row.workflow for row in alike) if kind is Kind.UNAPPROVED else 0
            break
        count += len(alike)
    return ordered[: min(count, room)], ordered[min(count, room) :]


def _by_workflow(rows: Sequence[Row], after_others: bool) -> str:
    """Return a fold with a table for each workflow. The rows come most urgent first, and so do their workflows."""
    workflows: dict[str, list[Row]] = {}
    for row in rows:
        is_whole_workflow = row.title == plain(row.workflow)
        workflows.setdefault("" if is_whole_workflow else row.workflow, []).append(row)
    parts, room, left_out = [], MAX_TABLE, 0
    for name, workflow_rows in workflows.items():
        heading = f"**{plain(name) or 'Other jobs'}**: {tally(workflow_rows)}\n\n" if len(workflows) > 1 else ""
        if room > len(heading) + 1000:
            parts.append(heading + _table(workflow_rows, room - len(heading)))
            room -= len(parts[-1])
        else:
            left_out += len(workflow_rows)
    parts += [f"{counted(left_out, 'more row')} not shown."] * bool(left_out)
    title = f"{'The other jobs' if after_others else 'Each job'}: {tally(rows)}"
    return fold(title, "\n\n".join(parts)) if rows else ""


def _table(rows: Sequence[Row], limit: int) -> str:
    return table(HEADER, [row.cells for row in rows], limit) if rows else ""


def fit(parts: Sequence[str]) -> str:
    """Join the parts that fit in a comment. None is cut, since that could leave a code fence open around log text."""
    body, left_out = parts[0], 0
    for part in filter(None, parts[1:]):
        if len(body) + len(part) < MAX_BODY:
            body += f"\n\n{part}"
        else:
            left_out += 1
    if left_out:
        body += f"\n\n{left_out} more {'part is' if left_out == 1 else 'parts are'} too long for this comment."
    return body
