"""The evidence from other people's pull requests.

A fault that isn't the authors' fails the job for everyone. So builds count together only within a *streak*, a time in
which the job passed nowhere. Three forgotten changelogs have passes between them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.core.model.jobs import Result
from bot.core.text import counted, first_few, link
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.flaky.base_branch import Histories
from bot.core.triage.flaky.evidence import EVIDENCE_SECONDS, EvidenceKind, Finding
from bot.core.triage.flaky.history import Outcome

PEOPLE = 3
LINKS_SHOWN = 3
RECURRING_SECONDS = 2 * 24 * 3600


@dataclass(frozen=True)
class _Streak:
    failures: Sequence[Outcome]  # oldest first
    ended_by: Outcome | None
    earlier: Sequence[Outcome]  # the recent builds with the same fault, before the pass that the streak follows

    @property
    def is_shared(self) -> bool:
        """Whether enough people have the fault, and it isn't a mistake that authors were making anyway.

        One earlier author doesn't count against it, since merging that pull request may be what broke the rest.
        """
        return _people(self.failures) >= PEOPLE and _people(self.earlier) < 2


def shared(
    fault: Fault,
    failure: Failure,
    histories: Histories,
    own: Outcome,
    base: str,
    lacks_fix: Callable[[Outcome, Outcome], bool],
) -> Finding | None:
    """Return what other pull requests with this fault say of the build `own`, if anything.

    `lacks_fix(failed, passed)` tells whether the base moved between those two builds, and this branch lacks that.
    """
    place = own.origin.place
    streaks = _streaks(fault, failure, histories, own, base)
    for streak in reversed(streaks):
        ours = [outcome for outcome in streak.failures if outcome.origin.place == place]
        if ours and streak.is_shared and streak.ended_by and lacks_fix(ours[-1], streak.ended_by):
            fixed = link(streak.ended_by.sha[:7], streak.ended_by.url)
            words = f"It failed the same way on {_others(streak, place)}, and has passed on a newer base ({fixed})"
            return Finding(fault, EvidenceKind.SHARED_FIXED, words, streak.failures[0].at)
    streak = next(streak for streak in streaks if own in streak.failures)
    if streak.is_shared and streak.ended_by:
        words = f"It failed the same way on {_others(streak, place)}, but the job has passed elsewhere since"
        return Finding(fault, EvidenceKind.NEW, words)
    if streak.is_shared:
        words = f"It fails the same way on {_others(streak, place)}, and the job has passed nowhere since that began"
        return Finding(fault, EvidenceKind.SHARED, words, streak.failures[0].at)
    is_first = all(outcome.origin.place == place for outcome in streak.earlier)
    if _people(streak.failures) > 1 and is_first and not streak.ended_by:
        return Finding(fault, EvidenceKind.NEW, f"It fails the same way on just {_others(streak, place)}")
    return None


def _streaks(fault: Fault, failure: Failure, histories: Histories, own: Outcome, base: str) -> list[_Streak]:
    """Return the pull requests' builds that have the fault, in any job, split at each pass of the failed job."""

    def is_of_a_pull(outcome: Outcome) -> bool:
        # Where the job runs on pushes, a pull request's build is its branch's.
        return not outcome.origin.pushed_to or (bool(own.origin.pushed_to) and outcome.origin.pushed_to != base)

    recent = [outcome for history in histories for outcome in history if outcome.at > own.at - EVIDENCE_SECONDS]
    others = (outcome for outcome in recent if (outcome.title, outcome.ref) != (own.title, own.ref))
    alike = {own, *(outcome for outcome in others if is_of_a_pull(outcome) and outcome.has(fault, failure))}
    # A commit that has the fault in another shard is no pass. One that has it here, and then passes, is.
    elsewhere = {outcome.sha for outcome in alike} - {outcome.sha for outcome in alike if outcome.title == own.title}
    passes = [
        outcome
        for outcome in histories[0]
        if outcome.result is Result.PASSED and outcome.sha not in elsewhere
        if is_of_a_pull(outcome) or outcome.origin.pushed_to == base
    ]
    failed_commits = {outcome.sha for outcome in alike}

    def position(outcome: Outcome) -> tuple[float, int, str]:
        # A job that waited or ran again tested the base as it was when its run began.
        is_other_pass = outcome.result is Result.PASSED and outcome.sha not in failed_commits
        return (outcome.first_at, *outcome.order[1:]) if is_other_pass else outcome.order

    streaks, before, current = list[_Streak](), list[Outcome](), list[Outcome]()
    for outcome in (*sorted((*alike, *passes), key=position), None):
        if outcome and outcome in alike:
            current.append(outcome)
        elif current:
            earlier = [failed for failed in before if failed.at > current[0].at - RECURRING_SECONDS]
            streaks.append(_Streak(current, outcome, earlier))
            before, current = before + current, []
    return streaks


def _people(builds: Sequence[Outcome]) -> int:
    """Count the builds' authors. One person's two forks count once, and so do two people's pushes to one branch."""
    origins = list({outcome.origin.place: outcome.origin for outcome in reversed(builds)}.values())
    return min(
        len({origin.actor for origin in origins}), len({origin.fork_owner or origin.actor for origin in origins})
    )


def _others(streak: _Streak, place: str) -> str:
    latest = {outcome.origin.place: outcome for outcome in streak.failures if outcome.origin.place != place}
    links = [link(outcome.sha[:7], outcome.url) for outcome in reversed(latest.values())]
    return f"{counted(len(links), 'other pull request')} ({first_few(links, LINKS_SHOWN)})"
