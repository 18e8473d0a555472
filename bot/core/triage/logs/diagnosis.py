"""Turn a log's bytes into a `Failure`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.core.triage.failure import Cause, Failure, Fault
from bot.core.triage.logs.causes import in_another_step, why_it_failed
from bot.core.triage.logs.cleaning import lines_of
from bot.core.triage.logs.failed_step import failed_steps
from bot.core.triage.logs.fast_fail import blame_in
from bot.core.triage.logs.fence import MAX_LINES, capped, safe_lines
from bot.core.triage.logs.fingerprint import fingerprint_of
from bot.core.triage.logs.masking import masked
from bot.core.triage.logs.signature import MAX_SIGNATURE, signature_of
from bot.core.triage.logs.truncate import truncate_log
from bot.core.triage.undone.gate import are_a_gate
from bot.core.triage.undone.in_log import left_undone

MAX_FAULTS = 100


def diagnose(chunks: Iterable[bytes], patterns: Sequence[str] = (), secrets: Sequence[str] = ()) -> Failure:
    """Return the failure that a job's log shows, reading it in bounded memory.

    `patterns` match more lines that mean an infrastructure failure. `secrets` are masked whatever their shape.
    """
    log = truncate_log(chunks)
    all_lines = lines_of(log.text, secrets)
    first, *others = steps = failed_steps(all_lines)
    own = why_it_failed(first, patterns)
    # After an outage, a later step's exception most often follows from it.
    crashes = not all(cause.infrastructure for cause in own)
    by_step = [in_another_step(step, patterns, crashes) for step in others]
    causes = _choose_causes(own, [cause for found in by_step for cause in found], first.marked)
    lines = safe_lines(_merge_excerpts([cause.lines for cause in causes]))
    has_tests = [any(fault.is_test for cause in found for fault in cause.faults) for found in (own, *by_step)]
    failure = Failure(
        lines,
        faults=_faults(causes),
        blames=blame_in(all_lines),
        undone=left_undone(all_lines, steps, has_tests, log.complete),
        reads_as_gate=are_a_gate(steps),
    )
    # Give no signature if there may be more faults, since a different failure could then have the same one.
    if log.complete and all(cause.headline and cause.complete for cause in causes):
        signature = signature_of(causes[0].headline, [part for cause in causes for part in cause.parts])
        failure = replace(failure, signature=signature, infrastructure=min(cause.infrastructure for cause in causes))
    return replace(failure, fingerprint=fingerprint_of(failure))


def _choose_causes(own: list[Cause], found: list[Cause], marked: bool) -> list[Cause]:
    """Choose the causes to report, among the likeliest failed step's (`own`) and the other steps' (`found`).

    A fault in the code wins over an infrastructure error in the same log.
    """
    real = [cause for cause in own + found if cause.headline and not cause.infrastructure]
    if not real:
        return own + [cause for cause in found if not cause.complete]
    if not any(cause.headline for cause in own):
        # A step that shows no cause probably didn't fail, unless the log marks it as failed.
        return real + own * marked
    kept = (cause for cause in own if not (cause.infrastructure and cause.complete))
    return [*kept, *(cause for cause in found if cause in real or not cause.complete)]


def _merge_excerpts(excerpts: list[list[str]]) -> list[str]:
    """Merge the causes' excerpts into MAX_LINES. Each gets an even share, and the first ones get any room left over."""
    excerpts = [lines for lines in excerpts if lines][:5]
    share, shown = MAX_LINES // max(1, len(excerpts)), list[str]()
    for index, lines in enumerate(excerpts):
        reserved = sum(min(share, len(later)) for later in excerpts[index + 1 :])
        shown += lines[: MAX_LINES - len(shown) - reserved]
    return shown


def safe_fault(fault: Fault) -> Fault:
    return replace(fault, title=capped(masked(fault.title), MAX_SIGNATURE), lines=safe_lines(fault.lines))


def _faults(causes: list[Cause]) -> tuple[Fault, ...]:
    faults = list({fault.signature: fault for cause in causes for fault in cause.faults}.values())
    if rest := faults[MAX_FAULTS:]:
        title, infrastructure = f"{len(rest)} more faults", min(fault.infrastructure for fault in rest)
        signature = signature_of(title, [fault.signature for fault in rest])
        faults[MAX_FAULTS:] = [Fault(signature, title, infrastructure=infrastructure)]
    return tuple(map(safe_fault, with_few_lines(faults)))


def with_few_lines(faults: list[Fault]) -> list[Fault]:
    """Drop the lines of the faults that no excerpt has room for."""
    return faults[:MAX_LINES] + [replace(fault, lines=()) for fault in faults[MAX_LINES:]]
