"""Read the JSON of a Jenkins build's test report."""

import io
from typing import Any

import ijson

from bot.core.triage.reports.report import MAX_NAME, Case, Ends, LeftOut, Problem, Report

_CASES = "suites[cases[className,name,status,errorDetails,errorStackTrace,flakyFailures[message,stackTrace]]]"
TREE = f"{_CASES},childReports[result[{_CASES}]]"  # the fields to ask for; a matrix build has `childReports`
_PATHS = ("suites.item.cases.item", "childReports.item.result.suites.item.cases.item")
_FAILED = ("FAILED", "REGRESSION")  # only plugins from before October 2025 give REGRESSION


def read(content: bytes, report: Report) -> None:
    report.files += 1
    try:
        for path in _PATHS:
            for case in ijson.items(io.BytesIO(content), path):
                _add(case, report)
    except (ijson.JSONError, UnicodeError, KeyError, TypeError, AttributeError):
        raise LeftOut("is in a form that I don't know") from None


def _add(case: dict[str, Any], report: Report) -> None:
    report.count_test()
    if case["status"] in _FAILED:
        report.add_failed(_case(case, report, case.get("errorDetails"), case.get("errorStackTrace")))
    elif attempts := case.get("flakyFailures"):
        report.add_recovered(_case(case, report, attempts[0].get("message"), attempts[0].get("stackTrace")))


def _case(case: dict[str, Any], report: Report, message: str | None, trace: str | None) -> Case:
    problem = Problem(str(Ends(report.room, message or "")), str(Ends(report.room, trace or "")))
    return Case((case["name"] or "")[:MAX_NAME], (case["className"] or "")[:MAX_NAME], problems=(problem,))
