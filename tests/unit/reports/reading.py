"""Write small reports, and read them as a worker does."""

from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from bot.core.triage import diagnose
from bot.core.triage.reports import artifacts
from bot.core.triage.reports.merge import merged
from bot.core.triage.reports.report import LeftOut, Report

REAL = Path(__file__).parent / "real"
UNKNOWN_LOG = "running the suite\nsomething is amiss\n"


def case(name, reason="TimeoutError: too slow", tag="failure", classname="t"):
    """Return a case as pytest writes it. Its log would name it `t.py::NAME`."""
    problem = f"<{tag} message={quoteattr(reason)}>E   {escape(reason)}</{tag}>" if tag else ""
    return f"<testcase classname={quoteattr(classname)} name={quoteattr(name)}>{problem}</testcase>"


def suite(*cases):
    return f"<testsuites><testsuite name='unit'>{''.join(cases)}</testsuite></testsuites>"


def report_of(*contents):
    report = Report()
    for content in contents:
        try:
            artifacts.read(content.encode() if isinstance(content, str) else content, report)
        except LeftOut as reason:
            report.left_out.append(str(reason))
    return report


def failure_of(log, *contents, secrets=()):
    return merged(diagnose([log.encode()], (), secrets), log.encode(), report_of(*contents), (), secrets)


def real(name, with_log=True):
    log = (REAL / f"{name}.txt").read_text() if with_log else UNKNOWN_LOG
    return failure_of(log, (REAL / f"{name}.xml").read_bytes())


def titles(faults):
    return sorted(fault.title for fault in faults)
