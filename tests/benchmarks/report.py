"""The table goes to stdout, and the details behind it to stderr."""

import sys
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
