"""The evidence from the base branch's builds, whichever jobs and workflows they were in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from bot.core.model.jobs import Result
from bot.core.text import code, link, plain
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.flaky.evidence import EvidenceKind, Finding
from bot.core.triage.flaky.history import Outcome

OTHER_JOB_SECONDS = 14 * 24 * 3600  # a job that has since been renamed or removed never passes again

Histories = Sequence[Sequence[Outcome]]  # the failed job's outcomes, and then other jobs'


def on_base(
    fault: Fault, failure: Failure, histories: Histories, base: str, now: float, lacks: Callable[[Outcome], bool]
) -> Finding | None:
    """Return a finding if the base has the same fault, or had it until a build whose commit this branch `lacks`.

    A build that fails in another way may have stopped before the fault. So after one, the finding is only a doubt.
    """
    last = _last_failure(fault, histories, base, now, lambda outcome: outcome.has(fault, failure))
    if last is None:
        return None
    broken, fix = last
    where = _where(broken, histories, base)
    if fix is None:
        return Finding(fault, EvidenceKind.BASE_BROKEN, f"It fails the same way on {where}", broken.at)
    since = "been fixed" if fix.result is Result.PASSED else "failed only in other ways"
    words = f"It failed the same way on {where}, which has since {since} ({link(fix.sha[:7], fix.url)})"
    if lacks(fix):
        return Finding(fault, EvidenceKind.BASE_FIXED, words, broken.at)
    return None if fix.result is Result.PASSED else Finding(fault, EvidenceKind.NEW, words)


def red_on_base(fault: Fault, histories: Histories, base: str, now: float) -> Finding | None:
    """Return a finding if the same test fails on the base in another way, so that neither can be blamed."""
    last = _last_failure(fault, histories, base, now, lambda outcome: outcome.has_test(fault))
    if last is None or last[1]:
        return None
    where = _where(last[0], histories, base)
    return Finding(fault, EvidenceKind.NEW, f"The same test fails with another message on {where}")


def _last_failure(
    fault: Fault, histories: Histories, base: str, now: float, is_alike: Callable[[Outcome], bool]
) -> tuple[Outcome, Outcome | None] | None:
    """Return the base's latest failure of this kind in any job, and that job's next pass or other failure."""

    def in_each_job() -> Iterator[tuple[Outcome, Outcome | None]]:
        for index, history in enumerate(histories):
            finals = final_builds(history, base)
            alike = [outcome for outcome in finals if is_alike(outcome)]
            if alike and (not index or alike[-1].at > now - OTHER_JOB_SECONDS):
                later = finals[finals.index(alike[-1]) + 1 :]
                passes = (outcome for outcome in later if outcome.result is Result.PASSED)
                others = (outcome for outcome in later if _fails_otherwise(outcome, fault))
                yield alike[-1], next(chain(passes, others), None)

    # A nightly stays red until the next night, so a fix that a faster job has shown since outranks it.
    return max(in_each_job(), key=lambda pair: (pair[1] or pair[0]).first_at + (not pair[1]) / 2, default=None)


def final_builds(history: Iterable[Outcome], base: str) -> list[Outcome]:
    """Return the last build of each of the base's commits, oldest commit first."""
    built = (outcome for outcome in history if outcome.origin.pushed_to == base)
    ordered = sorted(built, key=lambda outcome: (outcome.first_at, outcome.order))
    return list({outcome.sha: outcome for outcome in ordered}.values())


def _fails_otherwise(outcome: Outcome, fault: Fault) -> bool:
    """Whether all the build's faults are known and, for a test, only other tests failed."""
    if fault.is_test:
        return bool(outcome.signature and (outcome.tests or outcome.test_ids)) and not outcome.has_test(fault)
    return bool(outcome.signature and outcome.faults)


def _where(outcome: Outcome, histories: Histories, base: str) -> str:
    job = "" if outcome in histories[0] else f", in {plain(outcome.title)}"
    return f"{code(base)}{job} ({link(outcome.sha[:7], outcome.url)})"
