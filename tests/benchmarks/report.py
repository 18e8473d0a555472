"""The table goes to stdout, and the details behind it to stderr."""

import re
import sys
from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    target: str
    ours: str
    met: bool
    baseline: str = ""
    lost_or_doubled: int = 0


def markdown(rows):
    lines = ["| Measure | Target | runci | Baseline | Met |", "|---|---|---|---|---|"]
    for row in rows:
        cells = (row.measure, row.target, row.ours, row.baseline or "-", "yes" if row.met else "**no**")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def note(text):
    print(text, file=sys.stderr, flush=True)


def note_calls(calls):
    """Note how many calls of each kind were charged."""

    def kind(call):
        path = re.sub(r"[0-9a-f]{40}|[0-9]+", "N", re.sub(r"^/repos/[^/]+/[^/]+/", "", call.path))
        return f"{call.method} {path} {' '.join(sorted(call.query.keys() - {'page', 'per_page'}))}"

    charged, total = Counter(kind(call) for call in calls if call.status != 304), Counter(map(kind, calls))
    for name, count in sorted(total.items()):
        note(f"    {charged[name]:5} of {count:5} {name}")
