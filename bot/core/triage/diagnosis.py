"""From a log's bytes to its failure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.core.triage.cleaning import lines_of
from bot.core.triage.clues import COUNTS, FINDINGS, TESTS, Clue, clues_in
from bot.core.triage.code_errors import code_errors, sanitizer_reports
from bot.core.triage.failed_tests import failed_tests
from bot.core.triage.failure import Cause, Failure, Fault
from bot.core.triage.fence import MAX_LINES, capped
from bot.core.triage.last_error import last_error, later_error
from bot.core.triage.masking import masked
from bot.core.triage.rules.base import Kind
from bot.core.triage.rules.wrappers import INNER_EXIT
from bot.core.triage.sifting import sift
from bot.core.triage.signature import MAX_SIGNATURE, signature_of
from bot.core.triage.steps import Step, failed_steps
from bot.core.triage.tail import real_output, tail

MAX_FAULTS = 100
_LINES_AFTER_LINT = 12


def diagnose(chunks: Iterable[bytes], patterns: Sequence[str] = ()) -> Failure:
    """Reads a failed job's log in bounded memory. `patterns` are more lines that mean trouble with infrastructure."""
    log = sift(chunks)
    first, *others = failed_steps(lines_of(log.text))
    own = _why_it_failed(first.lines, patterns)
    found = [cause for step in others for cause in _in_another_step(step, patterns)]
    causes = _most_telling(own, found, first.marked)
    lines, faults = _safe(_shared([cause.lines for cause in causes])), _faults(causes)
    # Give no signature if there may be more faults, since it could then match that of a different failure.
    if not log.complete or not all(cause.headline and cause.complete for cause in causes):
        return Failure(lines, faults=faults)
    signature = signature_of(causes[0].headline, [part for cause in causes for part in cause.parts])
    return Failure(lines, signature, min(cause.infrastructure for cause in causes), faults)


def _most_telling(own: list[Cause], found: list[Cause], marked: bool) -> list[Cause]:
    """`own` are the first step's. A fault in the code wins over an infrastructure error in the same log."""
    real = [cause for cause in own + found if cause.headline and not cause.infrastructure]
    if not real:
        return own + [cause for cause in found if not cause.complete]
    if not any(cause.headline for cause in own):
        # Where the log doesn't mark it, the step that shows no cause was probably not the one that failed.
        return real + own * marked
    kept = (cause for cause in own if not (cause.infrastructure and cause.complete))
    return [*kept, *(cause for cause in found if cause in real or not cause.complete)]


def _findings(lines: list[str], clues: list[Clue], patterns: Sequence[str]) -> list[Cause]:
    found = code_errors(clues, Kind.COMPILE), sanitizer_reports(clues), failed_tests(lines, clues, patterns)
    return [cause for cause in found if cause]


def _in_another_step(step: Step, patterns: Sequence[str]) -> list[Cause]:
    """Its other errors most often follow from the first step's failure."""
    clues = clues_in(step.lines)
    lint = code_errors(clues, Kind.LINT) if step.marked else None
    return [*_findings(step.lines, clues, patterns), *filter(None, [lint])]


def _why_it_failed(lines: list[str], patterns: Sequence[str]) -> list[Cause]:
    clues = clues_in(lines)
    found, lint = _findings(lines, clues, patterns), code_errors(clues, Kind.LINT)
    named = [cause for cause in found if cause.headline]
    if not named and not lint:
        cause = _unknown(lines, clues, patterns)
        # A runner has counted failures, and none was found.
        return [Cause(cause.lines) if found else cause]
    findings = (clue for clue in clues if clue.kind in FINDINGS and (clue.count or clue.kind not in COUNTS))
    since = max(clue.end + len(clue.output) for clue in findings)
    later = later_error(lines, clues, since, patterns)
    if not named and lint:
        # A linter may only have given advice. Unless the step ended with it, what came after is as likely the cause.
        end = next((index for index in _inner_exits(lines) if index >= since), len(lines))
        after = [index for index in real_output(lines, clues) if since <= index < end]
        confirmed = any(clue.kind is Kind.LINT and clue.rule and clue.rule.output for clue in clues)
        if len(after) > _LINES_AFTER_LINT and not confirmed:
            return [later or Cause(tail(lines, clues)[-10:]), lint, *found]
        lint = replace(lint, lines=lint.lines + [lines[index] for index in after if not later and not confirmed])
    elif lint and _was_only_advice(lines, clues):
        lint = replace(lint, faults=tuple(replace(fault, file="") for fault in lint.faults))
    ordered = [lint, *found] if lint and _lint_is_first(clues) else [*found, lint]
    return [cause for cause in (*ordered, later) if cause]


def _was_only_advice(lines: list[str], clues: list[Clue]) -> bool:
    """Whether tests ran after it, and no wrapper said that it had failed. Its files are then not to blame."""
    end = max(clue.end for clue in clues if clue.kind is Kind.LINT)
    tests = next((clue.at for clue in clues if clue.kind in TESTS and clue.at >= end), 0)
    return bool(tests) and not _inner_exits(lines[end:tests])


def _lint_is_first(clues: list[Clue]) -> bool:
    """Under pre-commit, each hook's name belongs above its findings."""
    first = next(clue for clue in clues if clue.kind in FINDINGS)
    return first.kind is Kind.LINT and first.rule is not None and first.rule.output is not None


def _inner_exits(lines: list[str]) -> list[int]:
    return [index for index, line in enumerate(lines) if INNER_EXIT.match(line)]


def _unknown(lines: list[str], clues: list[Clue], patterns: Sequence[str]) -> Cause:
    """Where a wrapper went on with other work after a command had failed, read up to that command's end."""
    cause, exits = last_error(lines, clues, patterns), _inner_exits(lines)
    if cause.headline or not exits:
        return cause
    until = lines[: exits[0] + 1]
    inner = last_error(until, [clue for clue in clues if clue.end <= len(until)], patterns)
    if inner.headline and len(exits) == 1:
        return inner
    went_on = [lines[index] for index in real_output(lines, clues) if index > exits[0]][-5:]
    return Cause([*inner.lines[len(went_on) - MAX_LINES :], *went_on])


def _shared(excerpts: list[list[str]]) -> list[str]:
    """Each cause gets an even share of the lines, and the first ones get what the others leave."""
    excerpts = [lines for lines in excerpts if lines][:5]
    share, shown = MAX_LINES // max(1, len(excerpts)), list[str]()
    for index, lines in enumerate(excerpts):
        reserved = sum(min(share, len(later)) for later in excerpts[index + 1 :])
        shown += lines[: MAX_LINES - len(shown) - reserved]
    return shown


def _safe(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(capped(masked(line)) for line in lines)


def _faults(causes: list[Cause]) -> tuple[Fault, ...]:
    faults = list({fault.signature: fault for cause in causes for fault in cause.faults}.values())
    if rest := faults[MAX_FAULTS:]:
        title, infrastructure = f"{len(rest)} more faults", min(fault.infrastructure for fault in rest)
        signature = signature_of(title, [fault.signature for fault in rest])
        faults[MAX_FAULTS:] = [Fault(signature, title, infrastructure=infrastructure)]
    return tuple(
        replace(fault, title=capped(masked(fault.title), MAX_SIGNATURE), lines=_safe(fault.lines * (index < MAX_LINES)))
        for index, fault in enumerate(faults)
    )
