"""Merge a job's reports into the failure that its log shows. A report adds to the log, and hides nothing in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bot.core.triage import identity
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.logs.cleaning import lines_of
from bot.core.triage.logs.diagnosis import MAX_FAULTS, with_few_lines
from bot.core.triage.logs.fence import MAX_LINES, safe_lines
from bot.core.triage.logs.fingerprint import fingerprint_of
from bot.core.triage.logs.signature import signature_of
from bot.core.triage.reports import matching
from bot.core.triage.reports.beyond_tests import signs_of_more
from bot.core.triage.reports.faults import Reported, faults_of
from bot.core.triage.reports.pytest_reruns import with_reasons
from bot.core.triage.reports.report import MAX_FAILED, MAX_TEXT_LINES, Report

_SIGNS_SHOWN = 3
_TOO_MANY = (
    f"The test reports go past the {MAX_FAILED:,} failures, or {MAX_TEXT_LINES:,} lines about them, that I read."
)


def merged(
    logged: Failure, log: bytes, report: Report, patterns: Sequence[str] = (), secrets: Sequence[str] = ()
) -> Failure:
    """Return the job's failure. `logged` is what `diagnose` made of its log, and `log` is the end of that log."""
    failed, is_whole = faults_of(report.failed, patterns, secrets)
    recovered, _ = faults_of(with_reasons(report.recovered, log, secrets), patterns, secrets)
    unread = report.left_out or [_TOO_MANY] * (not is_whole)
    pairs = matching.paired(logged.faults, failed)
    others = [fault for fault in logged.faults if fault not in pairs]
    retried = {fault: each for fault in others for each in recovered if matching.is_first_attempt(fault, each)}
    own = [
        fault
        for fault in others
        if fault not in retried and not any(matching.adds_nothing(fault, each) for each in failed)
    ]
    # A report may name only a test program, where the log names the tests in it.
    added = [
        each.fault
        for each in failed
        if each not in pairs.values() and not any(fault.title.endswith(f" ({each.fault.title})") for fault in own)
    ]
    joined = _joined(pairs | retried)
    faults = [joined.get(fault, fault) for fault in logged.faults if fault in pairs or fault in own] + added
    flakes = {each: each.fault for each in recovered} | {each: joined[fault] for fault, each in retried.items()}

    is_same_set = not added and len(faults) == len(logged.faults)
    # The log's own signature vouches that nothing else went wrong, unless it rested on an error that is now explained.
    vouched = bool(logged.signature) and all(fault.is_test or fault in own for fault in others)
    known = max(report.failures, len(failed)) + sum(fault.is_test for fault in own)
    signs = signs_of_more(log, known, vouched, secrets) if failed else []
    is_exact = (vouched or bool(failed)) and not signs
    is_exact &= all(each.complete and not each.is_vague for each in failed if not vouched or each.fault in added)

    failure = replace(logged, faults=_at_most(faults), recovered=tuple(flakes.values()))
    if not is_same_set:
        failure = replace(failure, lines=_excerpt(faults, signs) or logged.lines)
        failure = replace(failure, fingerprint=fingerprint_of(failure))
    if unread or not (is_exact and faults):
        unchanged = is_same_set and not (failed or unread)
        left_out = lines_of("\n".join(dict.fromkeys(unread)).encode(errors="replace"), secrets)
        unsigned = replace(failure, signature="", infrastructure="", left_out=safe_lines(left_out[:MAX_LINES]))
        return failure if unchanged else unsigned
    if is_same_set and logged.signature:
        return failure
    infrastructure = min(fault.infrastructure for fault in faults)
    return replace(failure, signature=_signature(faults), infrastructure=infrastructure)


def _joined(pairs: dict[Fault, Reported]) -> dict[Fault, Fault]:
    """Make one fault of each pair. It keeps the log's signature, under which earlier flakes are stored."""
    namesakes = Counter(title for title, _ in {(each.fault.title, fault.title) for fault, each in pairs.items()})
    joined = {}
    for fault, each in pairs.items():
        other = each.fault
        # The report's title keeps the test's identity the same in a run whose log doesn't name it.
        keeps_title = identity.test_id(fault.title) == identity.test_id(other.title) or namesakes[other.title] > 1
        # pytest's report has one name for all of a test's subtests.
        is_subtest = ".py::" in fault.title and ".py::" not in fault.signature.partition(": ")[0]
        is_alias = other.signature not in (fault.signature, *fault.aliases) and not (each.is_vague or is_subtest)
        joined[fault] = replace(
            fault,
            title=fault.title if keeps_title else other.title,
            lines=fault.lines if fault.lines[1:] else other.lines,
            aliases=fault.aliases + (other.signature,) * is_alias,
        )
    return joined


def _signature(faults: list[Fault]) -> str:
    first, *rest = signatures = sorted(fault.signature for fault in faults)
    if not rest:
        return first
    return signature_of(f"{min(fault.title for fault in faults)} and {len(rest)} more", signatures)


def _at_most(faults: list[Fault]) -> tuple[Fault, ...]:
    """Fold the faults past MAX_FAULTS into one, since each is stored and looked up. Errors go first, to stay."""
    faults = with_few_lines(faults)
    if not faults[MAX_FAULTS + 1 :]:
        return tuple(faults)
    ordered = sorted(faults, key=lambda fault: fault.is_test)
    rest = ordered[MAX_FAULTS:]
    folded = Fault(_signature(rest), f"{len(rest)} more faults", infrastructure=min(f.infrastructure for f in rest))
    return (*ordered[:MAX_FAULTS], folded)


def _excerpt(faults: list[Fault], signs: list[str]) -> tuple[str, ...]:
    """Show crashes and errors before tests, which could otherwise crowd them out."""
    lines = list(safe_lines(signs[:_SIGNS_SHOWN]))
    for fault in sorted(faults, key=lambda fault: fault.is_test):
        lines += fault.lines or [fault.title]
    return tuple(lines[:MAX_LINES])
