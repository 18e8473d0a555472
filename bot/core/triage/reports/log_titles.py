"""The title that a runner's log gives a test, where its report spells it another way."""

import re

from bot.core.triage.reports.report import Case, Problem

_PYTHON_PLACE = re.compile(r"^(?![/\\])([^\s:]++(?<=\.py)):\d+: ", re.M)
_SCRIPT = re.compile(r".+\.[cm]?[jt]sx?")
_INDEX_FILE = re.compile(r"(?<![^/\\])[^/\\]++[/\\](?:__tests__[/\\])?index\.[\w.]++$")
_PLAYWRIGHT_HEADING = re.compile(r"\s*+(?:\[([^]\n]++)\] › )?[^\s:]++:\d+:\d+ › ")
_KARMA_BROWSER = re.compile(r"[A-Za-z_]++\d[\d_]*+\([^()]*+\)\.")
_UNITTEST_FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) \([\w.]+\)")


def log_title(case: Case, problem: Problem, file: str, title: str) -> str:
    """Return the log's spelling of a test that the report calls `title`, or nothing if there is no other."""
    name, owner = case.name.strip(), case.classname.strip()
    if ".py::" in title:
        return _from_working_folder(title, problem.text)
    heading = _PLAYWRIGHT_HEADING.match(problem.text)
    if _SCRIPT.fullmatch(owner) and (heading or case.project is not None):
        project = heading[1] if heading else case.project
        return f"[{project}] › " * bool(project) + f"{owner} › {name}"
    if (index := _INDEX_FILE.search(file)) and title == name:
        return f"{name} ({index[0]})"
    if _is_from_node(case, problem):
        return f"{case.suite} {name}"
    if owner.endswith(".global"):  # Catch2
        return name.replace("/", " ")
    if case.suite == "Mocha Tests":
        return f"{owner} {name}"
    is_rspec = owner.startswith("spec.") and owner.endswith("_spec")
    return name if is_rspec or _KARMA_BROWSER.match(owner) or _UNITTEST_FIXTURE.fullmatch(name) else ""


def is_vague(case: Case, problem: Problem, file: str) -> bool:
    """Whether the report's name for the test is likely to be another test's too."""
    has_no_class = case.classname.strip() in ("", case.name.strip())
    return _is_from_node(case, problem) or (has_no_class and bool(_INDEX_FILE.search(file)))


def _is_from_node(case: Case, problem: Problem) -> bool:
    """`node --test` gives every test the class "test"."""
    return case.classname == "test" and "ERR_TEST_FAILURE" in problem.text


def _from_working_folder(node_id: str, trace: str) -> str:
    """pytest's report starts a path at its rootdir, after any `--junit-prefix`. Its log and its traces don't."""
    path, _, name = node_id.partition("::")
    places = [place.replace("\\", "/") for place in _PYTHON_PLACE.findall(trace)]
    same = [place for place in places if place.endswith(f"/{path}") or path.endswith(f"/{place}")]
    return f"{same[0]}::{name}" if same and path not in places else ""
