"""pytest-rerunfailures gives no reason in its report. With `--rerun-show-tracebacks`, its log does."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.core.triage import identity
from bot.core.triage.logs.cleaning import lines_of
from bot.core.triage.reports.report import Case, Problem

_START = b"= rerun test summary info ="
_ROW = re.compile(r"(RERUN|PASSED|FAILED|ERROR|SKIPPED) (\S+\.py::.+)|={3,} ")
_MOST_LINES = 200  # of the end of a trace


def with_reasons(recovered: Sequence[Case], log: bytes, secrets: Sequence[str]) -> list[Case]:
    start = log.find(_START) if any(not case.problems for case in recovered) else -1
    traces = _first_traces(lines_of(log[start:], secrets)) if start >= 0 else {}

    def explained(case: Case) -> Case:
        trace = traces.get(f"{case.classname}.{case.name}", [])[-_MOST_LINES:]
        has_reason = any(line.startswith("E  ") for line in trace)
        return replace(case, problems=(Problem(text="\n".join(trace)),)) if has_reason and not case.problems else case

    return list(map(explained, recovered))


def _first_traces(lines: list[str]) -> dict[str, list[str]]:
    traces: dict[str, list[str]] = {}
    trace: list[str] = []
    for line in lines:
        if row := _ROW.match(line):
            trace = []
            if row[1] == "RERUN":
                traces.setdefault(identity.test_id(row[2]), trace)
        else:
            trace.append(line)
    return traces
