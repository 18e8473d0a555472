"""Turn a report's cases into faults, named and signed as their runner's log would have them where that is possible."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.core.triage.failure import Cause, Fault
from bot.core.triage.logs.cleaning import lines_of
from bot.core.triage.logs.diagnosis import safe_fault
from bot.core.triage.logs.failed_tests import program_faults, reported_fault
from bot.core.triage.logs.signature import normalized_name
from bot.core.triage.reports.log_titles import is_vague, log_title
from bot.core.triage.reports.report import MAX_FAILED, MAX_TEXT_LINES, Case, Problem

# All that CTest and Bazel say of a failed program. The cause is in its output.
_EXITED = re.compile(r"|Failed|exited with error code \d+")
_CRASHED = re.compile(r"SEGFAULT|Timeout|ILLEGAL|NUMERICAL|INTERRUPT|OTHER_FAULT|\w+ aborted|Unable to find executable")
_PYTEST_ERROR = re.compile(r"^ *+E(?: {3}| (?=[\w.]+: ))", re.M)
_DOTTED = re.compile(r"[\w.-]+")
_GO_MARK = re.compile(r"^ *+(?:=== (?:RUN|PAUSE|CONT|NAME) |--- FAIL: ).*\n?", re.M)
_SCRIPT_TEST = re.compile(r"[\s(]([^\s(]{1,500}\.(?:test|spec)\.[cm]?[jt]sx?):\d")


@dataclass(frozen=True)
class Reported:
    """A report's fault, with what it takes to find the same test under another spelling in a log."""

    fault: Fault
    name: str  # without its class, package or file
    places: tuple[str, ...]  # each name that a log may give for where the test is
    text: tuple[str, ...]  # all that the report says of why it failed
    complete: bool  # false if it may stand for several tests: it has no name, or its output counts more than it names
    is_vague: bool  # its signature may also be another test's, in another suite, folder or project


def faults_of(cases: Sequence[Case], patterns: Sequence[str], secrets: Sequence[str]) -> tuple[list[Reported], bool]:
    """Return the faults, and whether that is all of them. A case may have several reasons, and a program many tests."""
    distinct: dict[tuple[str, str], Reported] = {}
    lines, is_whole = 0, True
    for case, problem in _problems(cases):
        lines += (problem.text if problem.text.strip() else case.output).count("\n") + problem.message.count("\n")
        if lines <= MAX_TEXT_LINES:
            found = _of_problem(case, problem, patterns, secrets)
            distinct |= {(each.fault.signature, each.fault.title): each for each in found}
        if not (is_whole := lines <= MAX_TEXT_LINES and len(distinct) <= MAX_FAILED):
            break
    sharing = Counter(signature for signature, _ in distinct)
    faults = [replace(each, is_vague=True) if sharing[each.fault.signature] > 1 else each for each in distinct.values()]
    return faults, is_whole


def _problems(cases: Sequence[Case]) -> Iterator[tuple[Case, Problem]]:
    # go also fails each test whose subtest has failed.
    parents = {(case.classname, case.name.rpartition("/")[0]) for case in cases if "/" in case.name}
    return (
        (case, problem)
        for case in cases
        for problem in case.problems or (Problem(),)
        if (case.classname, case.name) not in parents or _GO_MARK.sub("", problem.text).strip() or not problem.text
    )


def _of_problem(case: Case, problem: Problem, patterns: Sequence[str], secrets: Sequence[str]) -> list[Reported]:
    def cleaned(text: str) -> list[str]:
        return lines_of(text.encode(errors="replace"), secrets)

    file = case.file or next(iter(_SCRIPT_TEST.findall(problem.text)), "")
    own = _title(case, problem, file)
    title, suite, in_log, name, *places = (
        " ".join(" ".join(cleaned(part)).split())
        for part in (*own, log_title(case, problem, file, own[0]), case.name, case.classname, case.suite, file)
    )
    crashed = bool(_CRASHED.fullmatch(problem.message))
    if case.output and not problem.text.strip() and (crashed or _EXITED.fullmatch(problem.message)):
        text = cleaned(case.output)
        cause = program_faults(title, text, crashed, patterns, MAX_FAILED)
    else:
        text = cleaned(_body(problem))
        fault = reported_fault(title, suite, text, patterns)
        cause = Cause([], faults=(replace(fault, title=normalized_name(in_log) or fault.title),))
    where, complete = tuple(filter(None, places)), cause.complete and bool(name) and not case.has_more_problems
    inner = f" ({normalized_name(title)})"  # ends the title of a test within a program
    names = (each.title.removesuffix(inner) if each.title.endswith(inner) else name for each in cause.faults)
    lines = tuple(text)
    return [
        Reported(safe_fault(fault), normalized_name(own_name), where, lines, complete, is_vague(case, problem, file))
        for fault, own_name in zip(cause.faults, names, strict=True)
    ]


def _body(problem: Problem) -> str:
    if _PYTEST_ERROR.search(problem.text):
        return _PYTEST_ERROR.sub("E   ", problem.text)  # a formatter may have changed the spaces
    text = _GO_MARK.sub("", problem.text)
    headline = problem.message.strip().partition("\n")[0]
    return text if headline in text or (headline == "Failed" and problem.text) else f"{problem.message}\n{text}"


def _title(case: Case, problem: Problem, file: str) -> tuple[str, str]:
    """Return the test's name, and the suite that a log would put after it."""
    name, owner = case.name.strip(), case.classname.strip()
    if (case.suite == "pytest" or _PYTEST_ERROR.search(problem.text)) and _DOTTED.fullmatch(owner or name):
        return _node_id(case), ""
    if _GO_MARK.search(problem.text) and owner:
        return name, owner
    if not owner and problem.message.startswith("exited with error code"):
        package, _, target = name.rpartition("/")
        return f"//{package}:{target}", ""
    if owner in ("", name) or name.startswith(f"{owner}.") or name.endswith(f" {owner}"):
        # With no class, only the file or the suite tells apart two tests of one name.
        suite = "" if owner or "." in name else case.suite
        return name or "a test with no name", re.split(r"[/\\]", file)[-1] or suite
    if "::" in owner + name or problem.message.startswith("thread '") or " " in owner:  # as nextest writes it
        return f"{owner} {name}", ""
    return f"{owner}{' > ' if re.search(r'[.][cm]?[jt]sx?$', owner) else '.'}{name}", ""


def _node_id(case: Case) -> str:
    """Undo pytest's `tests.a.T` for `tests/a.py::T`. A wrong guess at where the classes start keeps the identity."""
    dotted, name = (case.classname, [case.name]) if case.classname else (case.name, [])  # a file that didn't import
    path = dotted.split(".")
    while path[1:] and path[-1][:1].isupper():
        name.insert(0, path.pop())
    return "::".join(["/".join(path) + ".py", *name])
