"""What compilers, linters and sanitizers found in a step."""

import re
from collections.abc import Callable

from bot.core.triage.failure import Cause, Fault
from bot.core.triage.logs.clues import Clue
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.infrastructure import DISK, infrastructure_cause, is_full_disk
from bot.core.triage.logs.rules.base import FRAME, Kind
from bot.core.triage.logs.rules.wrappers import WRAPPER
from bot.core.triage.logs.signature import normalized, signature_of

# A later line that gives an error's place or subject, from javac, rustc and ruff; ShellCheck; Biome.
_SUBJECT = re.compile(r"(?:\[ERROR\])? *+(?:symbol:|--> (?P<file>[^:]+)|\^-\S* SC\d|× )")
_MARGIN = re.compile(r" *+\|$")
_STACK = re.compile(r" ++#\d+ (?:0x\w+ in )?(\S+)|==\d+== ++(?:at|by) 0x\w+: (\S+)|  (\S+)\(\)$")
_RUNTIME = re.compile(
    r"sanitizer|__interceptor|vgpreload|vg_replace|lib\w+san\b|^  runtime\.| in (?:operator new|\w*alloc)\b"
)


def code_errors(clues: list[Clue], kind: Kind) -> Cause | None:
    """Return the step's compile errors or its lint errors, according to `kind`, or None if it has none."""
    # Drop duplicates: Maven and Gradle print each error twice.
    found = (clue for clue in reversed(clues) if clue.kind is kind)
    distinct = {(_file(clue), clue.line, clue.more[:1] if kind is Kind.LINT else ()): clue for clue in found}
    errors = sorted(distinct.values(), key=lambda clue: clue.at)
    if not errors:
        return None
    full_disk = DISK if is_full_disk(errors[0].line) else ""
    gists = [_gist(clue) for clue in errors]
    faults = [
        Fault(
            signature_of(gist, [gist]),
            _title(clue),
            False,
            _file(clue),
            full_disk or _outage(clue),
            tuple(_excerpt_lines(clue)[:3]),
        )
        for clue, gist in zip(errors, gists, strict=True)
    ]
    # Sorted, since a parallel build reports errors in any order.
    parts = sorted({_gist(clue) for clue in clues if clue.kind is kind})
    return Cause(_excerpt(errors[:MAX_LINES]), parts[0], tuple(parts), tuple(faults))


def _outage(error: Clue) -> str:
    """Return the infrastructure cause, if any, of a failed module download, which go reports as a compile error."""
    return (
        infrastructure_cause(error.lines, ()) if re.search(r'@v\d\S*: \w+\s+"https?:/', " ".join(error.lines)) else ""
    )


def _excerpt(errors: list[Clue]) -> list[str]:
    """Return the lines to show. The first compile error gets the most room, since later ones often follow from it.

    Lint errors are independent of each other, and get even shares.
    """
    share = max(1, MAX_LINES // len(errors))
    lines: list[str] = []
    for index, error in enumerate(errors):
        room = len(error.lead) + (3 if index else 9) if error.kind is Kind.COMPILE else max(share, _min_lines(error))
        lines += [error.heading] if error.heading and (not index or error.heading != errors[index - 1].heading) else []
        lines += _excerpt_lines(error)[:room]
    return lines


def _min_lines(error: Clue) -> int:
    """Return how many of the error's lines it takes to show both what is wrong and where."""
    subjects = (index for index, line in enumerate(_excerpt_lines(error), 1) if _SUBJECT.match(line))
    return next(subjects, 4 if error.title or error.output else 1)


def _excerpt_lines(error: Clue) -> list[str]:
    if error.title:  # a diff
        return [error.title[0], *(line for line in error.more if line.startswith(("+", "-")))]
    if error.rule and error.rule.output:  # a pre-commit hook
        return [error.line, *(_own_output(error) or error.more[-1:])]
    return [line for line in error.lines if not _MARGIN.match(line)]


def _own_output(hook: Clue) -> list[str]:
    return [line for line in hook.output if not FRAME.match(line) and not WRAPPER.match(line)]


def _file(error: Clue) -> str:
    named = (found["file"] for found in map(_SUBJECT.match, error.more) if found and found["file"])
    # An error in a library's template belongs to the file that used it.
    used_in = (line.partition(":")[0] for line in error.lead if line.endswith("required from here"))
    return next(used_in, "") or error.groups.get("file") or error.heading or next(named, "")


def _title(error: Clue) -> str:
    return f"a diff in {_file(error)}" if error.title else " ".join(f"{error.heading} {error.line}".split())


def _gist(error: Clue) -> str:
    message = _excerpt_lines(error)[:MAX_LINES] if error.title else [error.line, *filter(_SUBJECT.match, error.more)]
    first = f"a diff in {_file(error)}:" if error.title else message[0]
    return normalized(" ".join([error.heading, first, *message[1:], *_own_output(error)[:MAX_LINES]]))


def sanitizer_reports(clues: list[Clue]) -> Cause | None:
    reports = {_report_title(clue, normalized): clue for clue in clues if clue.kind is Kind.SANITIZER}
    if not reports:
        return None
    faults = [
        Fault(signature_of(gist, [gist]), _report_title(clue, str), lines=tuple(_report(clue, frames=1)))
        for gist, clue in reports.items()
    ]
    lines = [line for clue in reports.values() for line in _report(clue, frames=max(1, 4 // len(reports)))]
    return Cause(lines, min(reports), tuple(sorted(reports)), tuple(faults))


def _own_frames(report: Clue) -> list[str]:
    return [line for line in report.more if _STACK.match(line) and not _RUNTIME.search(line)]


def _report(report: Clue, frames: int) -> list[str]:
    access = [line for line in report.more[:1] if not _STACK.match(line) and not line.startswith("SUMMARY")]
    summary = [line for line in report.more if line.startswith("SUMMARY")]
    return [report.line, *access, *_own_frames(report)[:frames], *summary]


def _report_title(report: Clue, worded: Callable[[str], str]) -> str:
    """Return the kind of fault that a sanitizer reports, and its function, which a leak's summary omits."""
    summary = next((line for line in report.more if line.startswith("SUMMARY") and "Undefined" not in line), "")
    what = worded(re.sub(r"^(?:SUMMARY: |==\d+== ?)", "", summary or report.line))
    function = next(("".join(found.groups("")) for found in map(_STACK.match, _own_frames(report)) if found), "")
    return what if function in what else f"{what} in {worded(function)}"
