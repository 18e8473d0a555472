"""Read JUnit XML, in each runner's dialect."""

from dataclasses import dataclass, field, replace
from typing import IO

from bot.core.triage.reports import safe_xml
from bot.core.triage.reports.report import MAX_FAILED, MAX_NAME, Case, Ends, LeftOut, Problem, Report

_SUITES = ("testsuites", "testsuite")
_FAILED = ("failure", "error")
_FLAKY = ("flakyFailure", "flakyError")
_RERUN = ("rerunFailure", "rerunError")
_OUTPUT = ("system-out", "system-err")
_MOST_PROBLEMS = 10  # of one test
# CTest calls these tests skipped in its report, and failed in its log and its exit code.
_COULD_NOT_RUN = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")


@dataclass
class _Suite:
    name: str
    claimed: int  # its own count of failures
    listed_before: int
    first_failed: int  # an index into `Report.failed`
    output: Ends
    project: str | None
    runner: str = ""  # set for the runners that write each attempt at a test as a case of its own
    passes: set[int] = field(default_factory=set)  # hashes, to keep this small
    passed_twice: dict[int, Case] = field(default_factory=dict)

    def note_pass(self, case: Case) -> None:
        key = _key(case)
        if key in self.passes and len(self.passed_twice) < MAX_FAILED:
            self.passed_twice[key] = case
        self.passes.add(key)


@dataclass
class _Case:
    attributes: dict[str, str]
    depth: int
    output: Ends | None = None
    problems: list[tuple[str, str, Ends]] = field(default_factory=list)  # each element's name, message and text
    has_more_problems: bool = False
    skipped: bool = False
    may_fail: bool = False


def read(file: IO[bytes], report: Report) -> None:
    """Add a file's tests to the report. Raise `OtherDocument` for other XML, or `LeftOut` partway."""
    reader = _Reader(report)
    safe_xml.parse(file, _SUITES, report, reader.start, reader.end, reader.text)
    if reader.lacks_failures:
        raise LeftOut("counts more failures than it lists")


class _Reader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.suites: list[_Suite] = []
        self.case: _Case | None = None
        self.sinks: list[Ends | None] = []  # where the text of each open element goes
        self.listed = 0
        self.is_playwright = False
        self.lacks_failures = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        sink = None
        if self.case:
            sink = self._start_in_case(self.case, tag, attributes)
        elif tag == "testcase":
            self.case = _Case(attributes, len(self.sinks))
        elif tag in _SUITES:
            self._start_suite(attributes)
        elif tag in _FAILED:  # the suite itself failed, as in its set-up
            self.case = _Case({"name": self.suites[-1].name}, len(self.sinks))
            sink = self._start_in_case(self.case, tag, attributes)
        elif tag in _OUTPUT:
            sink = self.suites[-1].output
        elif tag == "property" and attributes.get("name") == "go.version":
            self.suites[-1].runner = "gotestsum"
        self.sinks.append(sink)

    def text(self, text: str) -> None:
        if sink := self.sinks[-1]:
            sink.add(text)

    def end(self, tag: str) -> None:
        self.sinks.pop()
        if self.case and len(self.sinks) == self.case.depth:
            self._end_case(self.case, self.suites[-1])
            self.case = None
        elif tag in _SUITES and not self.case:
            self._end_suite(self.suites.pop())

    def _start_suite(self, attributes: dict[str, str]) -> None:
        report, name = self.report, attributes.get("name", "")[:MAX_NAME]
        counts = (attributes.get(key, "")[:9] for key in ("failures", "errors"))
        claimed = sum(int(count) for count in counts if count.isdecimal())
        runner = "pytest" if name == "pytest" else ""
        if not self.suites:
            report.files += 1
            self.is_playwright = "id" in attributes and "skipped" in attributes
        project = attributes.get("hostname", "")[:MAX_NAME] if self.is_playwright else None
        self.suites.append(_Suite(name, claimed, self.listed, len(report.failed), Ends(report.room), project, runner))

    def _start_in_case(self, case: _Case, tag: str, attributes: dict[str, str]) -> Ends | None:
        room, message = self.report.room, attributes.get("message", "")
        self.listed += tag in (*_FAILED, *_FLAKY, *_RERUN)
        if tag == "skipped" and message in _COULD_NOT_RUN and case.attributes.get("status") == "notrun":
            tag = "failure"
        if tag in (*_FAILED, *_FLAKY) and len(case.problems) < _MOST_PROBLEMS:
            room //= len(case.problems) + 1
            case.problems.append((tag, str(Ends(room, message)), Ends(room)))
            return case.problems[-1][2]
        case.has_more_problems |= tag in _FAILED
        if tag == "stackTrace":
            return self.sinks[-1]
        if tag in _OUTPUT and len(self.sinks) == case.depth + 1:
            case.output = case.output or Ends(room)
            return case.output
        case.skipped |= tag == "skipped"
        case.may_fail |= tag == "skipped" and attributes.get("type") == "todo"  # node --test
        return None

    def _end_case(self, found: _Case, suite: _Suite) -> None:
        report = self.report
        report.count_test()
        if found.may_fail:
            return
        if not (found.problems or found.attributes.get("status") in ("fail", "failed")):
            if suite.runner and not found.skipped:
                suite.note_pass(_named(found, suite))
            return
        self.listed += not found.problems
        flaky = [problem for problem in found.problems if problem[0] in _FLAKY]
        problems = tuple(Problem(message, str(text)) for _, message, text in flaky or found.problems)
        case = replace(_named(found, suite), problems=problems, output=str(found.output or ""))
        (report.add_recovered if flaky else report.add_failed)(case)

    def _end_suite(self, suite: _Suite) -> None:
        report = self.report
        self.lacks_failures |= suite.claimed > self.listed - suite.listed_before
        failed = report.failed[suite.first_failed :]
        if len(failed) == 1 and not failed[0].output:  # Bazel keeps a target's log beside its one case
            report.failed[-1] = replace(failed[0], output=str(suite.output))
        if suite.runner == "pytest":  # pytest-rerunfailures writes a failed attempt as an empty case, with no reason
            stayed_failed = set(map(_key, failed))
            for case in (case for key, case in suite.passed_twice.items() if key not in stayed_failed):
                report.add_recovered(case)
        # gotestsum runs only failed tests again. If any passed twice, this is `-count`, under which one failure fails.
        if suite.runner == "gotestsum" and not suite.passed_twice:
            report.failed[suite.first_failed :] = [case for case in failed if _key(case) not in suite.passes]
            for case in (case for case in failed if _key(case) in suite.passes):
                report.add_recovered(case)


def _named(found: _Case, suite: _Suite) -> Case:
    name, classname, file = (found.attributes.get(key, "")[:MAX_NAME] for key in ("name", "classname", "file"))
    return Case(name, classname, suite.name, file, project=suite.project, has_more_problems=found.has_more_problems)


def _key(case: Case) -> int:
    return hash((case.classname, case.name))
