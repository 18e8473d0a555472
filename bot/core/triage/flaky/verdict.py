"""The verdict on a failed job, from the evidence on each of its faults: is a re-run likely to help?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from bot.core.model.jobs import Build, Result
from bot.core.tasks.task import Explanation
from bot.core.text import code, counted, date_and_time, first_few, link, plain, uncut_code
from bot.core.triage import identity
from bot.core.triage.failure import Failure, digest
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.logs.fence import MAX_LINES
from bot.core.triage.logs.key_line import find_key_line

UNKNOWN = "unknown"
NAMES_SHOWN = 3

_CHANGE = ("likely this change", ", so a re-run is unlikely to help.", "New")
_BASE = "broken on the base branch"
_SHARED = "fails on other pull requests"
_UPDATE = ". Update your branch, since a re-run may test the old base again."
# For each kind of evidence: the verdict, what it means for a re-run, and the label of its faults in a mixed list.
_WORDS = {
    EvidenceKind.IN_DIFF: _CHANGE,
    EvidenceKind.REPEATED: _CHANGE,
    EvidenceKind.WIDESPREAD: _CHANGE,
    EvidenceKind.NEW: (UNKNOWN, ", so I can't say whether a re-run will help.", "New"),
    EvidenceKind.SHARED: (_SHARED, ", so it is probably not this change.", "Also on other pull requests"),
    EvidenceKind.SHARED_FIXED: (_SHARED, _UPDATE, "Was on other pull requests"),
    EvidenceKind.BASE_BROKEN: (_BASE, ", so a re-run won't help.", "Also on the base branch"),
    EvidenceKind.BASE_FIXED: (_BASE, _UPDATE, "Was on the base branch"),
    EvidenceKind.ONGOING_OUTAGE: ("infrastructure", ", so a re-run won't help until that is over.", "Infrastructure"),
    EvidenceKind.FLAKY: ("known flaky", ", so a re-run is likely to help.", "Known flaky"),
    EvidenceKind.OUTAGE: ("infrastructure", ", so a re-run is likely to help.", "Infrastructure"),
}


def on_job(
    failure: Failure, findings: Sequence[Finding], build: Build, private: bool, retries_spent: int = 0
) -> Explanation:
    """Explain a job's failure, given one finding for each fault, and perhaps one for `evidence.unnamed_fault`.

    Nothing from a `private` log is quoted, not even a test's name. `retries_spent` is the limit on automatic retries
    once the job has used them all, and otherwise 0.
    """
    ordered = sorted(findings, key=lambda finding: (finding.kind, not finding.words))
    explanation = replace(_verdict(failure, ordered, build), signature=_cause_signature(failure))
    if explanation.transient and retries_spent:
        spent = f"But {counted(retries_spent, 'automatic re-run')} didn't cure it, so the next may fail too."
        explanation = replace(explanation, evidence=f"{ordered[0].words}. {spent}")
    if explanation.mend_in and not all(finding.fault.title for finding in ordered):
        caveat = "That goes by the log's excerpt, ignoring its numbers."
        explanation = replace(explanation, evidence=f"{explanation.evidence} {caveat}")
    if private:
        unread = ["A test report was left out."] * bool(failure.left_out)
        unquoted = f"Its log may need a login, so I don't quote it: see {link('the build', build.url)}."
        return replace(explanation, evidence=" ".join([explanation.evidence, *unread, unquoted]))
    return _with_log(explanation, failure, [finding for finding in ordered if finding.fault.title])


def _with_log(explanation: Explanation, failure: Failure, ordered: Sequence[Finding]) -> Explanation:
    """Add the faults' names, the key line and the excerpt."""
    groups = [(label, list(group)) for label, group in groupby(ordered, key=lambda finding: _WORDS[finding.kind][2])]
    named = [f"{label if groups[1:] else 'Failed'}: {_titles(group)}." for label, group in groups]
    key_line = find_key_line(failure, ordered[0].fault) if ordered else ""
    if len(ordered) == 1 and not ordered[0].fault.is_test:  # the key line already names the error
        named = []
    # Put the worst faults' lines first. In the log's own order, a flake could crowd out the failure that matters.
    reordered = tuple(line for finding in ordered for line in finding.fault.lines)[:MAX_LINES]
    lines = reordered if groups[1:] and ordered[0].fault.lines else failure.lines
    evidence = " ".join([*named[:1], explanation.evidence, *named[1:], *_report_notes(failure)])
    return replace(explanation, evidence=evidence, lines=lines, telling=key_line)


def _report_notes(failure: Failure) -> list[str]:
    recovered = list(dict.fromkeys(code(fault.title) for fault in failure.recovered))
    notes = [f"Flaky, but passed on the runner's own retry: {first_few(recovered, NAMES_SHOWN)}."] * bool(recovered)
    return notes + [first_few([plain(note) for note in failure.left_out], NAMES_SHOWN, " ")] * bool(failure.left_out)


def _cause_signature(failure: Failure) -> str:
    """Return the signature by which jobs share one explanation.

    If only tests failed, it depends on their names alone, since a test may fail with another message on another system.
    """
    only_tests = all(fault.is_test and not fault.infrastructure for fault in failure.faults)
    if not (failure.signature and failure.faults and only_tests):
        return failure.signature or failure.fingerprint
    return digest(repr(sorted({identity.test_id(fault.title) for fault in failure.faults})))


def _verdict(failure: Failure, ordered: Sequence[Finding], build: Build) -> Explanation:
    worst = ordered[0] if ordered else None
    timed_out = build.result is Result.TIMED_OUT and not failure.infrastructure
    if worst and worst.kind < EvidenceKind.NEW and (worst.fault.title or not timed_out):
        return _explain_finding(worst)
    is_whole = bool(failure.signature) or any(not finding.fault.title for finding in ordered)
    if worst and is_whole and EvidenceKind.NEW < worst.kind < EvidenceKind.FLAKY:
        return _explain_finding(worst)
    if timed_out:
        return Explanation("timed out", "It hit its time limit. The log shows what was running.")
    if worst and worst.kind is EvidenceKind.NEW and worst.words:
        return _unknown(worst.words)
    if not (worst and failure.faults):
        return _unknown("The log shows me no specific cause")
    if not failure.signature:
        return _unknown("More went wrong than I can name from the log")
    if worst.kind is EvidenceKind.NEW:
        return _unknown("I have no other evidence about this failure")
    return _explain_finding(worst)


def _explain_finding(finding: Finding) -> Explanation:
    verdict, outlook, _ = _WORDS[finding.kind]
    explanation = Explanation(verdict, finding.words + outlook, transient=finding.kind >= EvidenceKind.FLAKY)
    if explanation.transient:
        return explanation
    if finding.began_at:
        # Three people can make one mistake, so what they share is only "probably not this change".
        excuse = "" if finding.kind is EvidenceKind.SHARED else "isn't this pull request's fault, and "
        since = f"It {excuse}has gone on since {date_and_time(finding.began_at)}."
        explanation = replace(explanation, evidence=f"{explanation.evidence} {since}")
    if finding.kind is EvidenceKind.ONGOING_OUTAGE:
        return replace(explanation, mend_in="outage")
    if finding.kind is EvidenceKind.SHARED:
        return replace(explanation, mend_in="elsewhere")
    if finding.kind is EvidenceKind.BASE_BROKEN:
        return replace(explanation, mend_in="base")
    return replace(explanation, mend_in="change" if finding.kind < EvidenceKind.NEW else "update")


def _unknown(why: str) -> Explanation:
    return Explanation(UNKNOWN, why + _WORDS[EvidenceKind.NEW][1])


def _titles(findings: Sequence[Finding]) -> str:
    titles = list(dict.fromkeys(code(finding.fault.title) for finding in findings))
    return first_few(titles, NAMES_SHOWN if findings[0].fault.is_test else 1)


def with_quarantine_offer(explanation: Explanation, tests: Sequence[str], handle: str) -> Explanation:
    """Add the command that quarantines these flaky tests, if it is short and can be pasted."""
    listed = ", ".join(tests)
    if not tests or tests[NAMES_SHOWN:] or "|" in listed or listed.count("[") != listed.count("]"):
        return explanation
    command, them = uncut_code(f"@{handle} quarantine [{listed}] #issue"), "them" if tests[1:] else "it"
    return replace(
        explanation, evidence=f"{explanation.evidence} A maintainer can stop {them} blocking with {command}."
    )


def recovered(found: Explanation | None) -> Explanation:
    """Return why `retries.recover` runs a job again. It stays in the comment, so it tells only of the past."""
    found = found or Explanation(UNKNOWN, "")
    verdict = _SHARED if found.verdict == UNKNOWN else found.verdict
    return replace(found, verdict=verdict, evidence="It failed during an outage, on a fault that other builds had too.")


def caught(passes: int) -> Explanation:
    before = "once" if passes == 1 else f"{passes} times"
    return Explanation("flaky", f"The same code had just passed {before}, so the flake is still there.", transient=True)


def downstream_failure(causes: Sequence[str]) -> Explanation:
    names = first_few([code(name) for name in causes], 5)
    return Explanation("follows from other jobs", f"It needs {names}, which didn't pass.", mend_in="other jobs")


def failed_fast(failure: Failure, private: bool) -> Explanation:
    evidence = "It gave up on seeing another job fail. Retry it with that job, or once that has passed."
    telling = "" if private else failure.blames.partition("\n")[0]
    return Explanation("follows from other jobs", evidence, telling=telling, mend_in="other jobs")


def unreadable(reason: str) -> Explanation:
    return Explanation(UNKNOWN, f"I couldn't read the log: {reason}.")


def too_many(failed: int, read: int) -> Explanation:
    return Explanation(
        UNKNOWN, f"{failed} jobs failed. A re-run may help the first {read}, but I read no more logs than that."
    )
