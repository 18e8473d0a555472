"""What the JUnit plugin makes of a build's reports."""

from collections import Counter
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

Json = dict[str, Any]


def result(reports: Iterable[str | bytes], old_plugin: bool) -> Json:
    suites: list[Json] = [
        {"name": suite.get("name"), "cases": [_case(case, old_plugin) for case in suite.findall("testcase")]}
        for report in reports
        for suite in ElementTree.fromstring(report).iter("testsuite")
    ]
    counts = Counter(case["status"] for suite in suites for case in suite["cases"])
    return {
        "_class": "hudson.tasks.junit.TestResult",
        "failCount": counts["FAILED"] + counts["REGRESSION"],
        "passCount": counts["PASSED"] + counts["FIXED"],
        "skipCount": counts["SKIPPED"],
        "suites": suites,
    }


def aggregated(reports: Iterable[str | bytes], old_plugin: bool) -> Json:
    results = [result([report], old_plugin) for report in reports]
    failed, passed, skipped = (sum(each[key] for each in results) for key in ("failCount", "passCount", "skipCount"))
    return {
        "_class": "hudson.matrix.MatrixTestResult",
        "failCount": failed,
        "skipCount": skipped,
        "totalCount": failed + passed + skipped,
        "childReports": [{"result": each} for each in results],
    }


def _case(case: ElementTree.Element, old_plugin: bool) -> Json:
    """Old plugins compare a test with its last result. Here every test's result has just changed."""
    problem = next((child for child in case if child.tag in ("error", "failure")), None)
    passed, failed = ("FIXED", "REGRESSION") if old_plugin else ("PASSED", "FAILED")
    attempts = [
        {"message": child.get("message"), "type": child.get("type"), "stackTrace": child.findtext("stackTrace")}
        for child in case
        if child.tag in ("flakyFailure", "flakyError")
    ]
    return {
        "className": case.get("classname", ""),
        "name": case.get("name", ""),
        "duration": float(case.get("time", 0)),
        "status": "SKIPPED" if case.find("skipped") is not None else passed if problem is None else failed,
        "errorDetails": None if problem is None else problem.get("message"),
        "errorStackTrace": None if problem is None else problem.text,
        "stdout": case.findtext("system-out"),
        "stderr": case.findtext("system-err"),
        **({} if old_plugin else {"flakyFailures": attempts}),
    }
