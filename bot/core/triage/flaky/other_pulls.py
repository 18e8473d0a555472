"""The evidence from other people's pull requests.

A fault that isn't the authors' fails the job for everyone. So builds count together only within a *streak*, a time in
which the job passed nowhere. Three forgotten changelogs have passes between them.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from bot.core.model.jobs import Result
from bot.core.text import counted, first_few, link
from bot.core.triage.failure import Failure, Fault
from bot.core.triage.flaky.base_branch import Histories
from bot.core.triage.flaky.evidence import EVIDENCE_SECONDS, EvidenceKind, Finding, names_changed_file
from bot.core.triage.flaky.history import Outcome

PEOPLE = 3
LINKS_SHOWN = 3
RECURRING_SECONDS = 2 * 24 * 3600


@dataclass(frozen=True)
class _Streak:
    failures: Sequence[Outcome]  # oldest first
    ended_by: Outcome | None
    earlier: Sequence[Outcome]  # the recent builds with the same fault, before the pass that the streak follows
    passes: int  # since the first of those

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

    `lacks_fix(failed, passed)` tells whether this branch lacks a commit of the base that may be why that one passed.
    """
    place = own.origin.place
    streaks = _streaks(fault, failure, histories, own, base)
    for streak in reversed(streaks):
        ours = [outcome for outcome in streak.failures if outcome.origin.place == place]
        if ours and streak.is_shared and streak.ended_by and lacks_fix(ours[-1], streak.ended_by):
            fixed = link(streak.ended_by.sha[:7], streak.ended_by.url)
            others = _others(streak.failures, place)
            words = f"It failed the same way on {others}, but has since passed ({fixed}), and the base has moved on"
            return Finding(fault, EvidenceKind.SHARED_FIXED, words, streak.failures[0].at)
    streak = next(streak for streak in streaks if own in streak.failures)
    others = _others(streak.failures, place)
    if streak.is_shared and streak.ended_by:
        return Finding(fault, EvidenceKind.NEW, f"It failed the same way on {others}, but has passed elsewhere since")
    if streak.is_shared:
        words = f"It fails the same way on {others}, and the job has yet to pass on newer code"
        return Finding(fault, EvidenceKind.SHARED, words, streak.failures[0].at)
    is_first = all(outcome.origin.place == place for outcome in streak.earlier)
    # A maintainer who labels or updates a branch of the repository's own is the actor, and hides its author.
    branches = {outcome.origin.place for outcome in streak.failures if not outcome.origin.fork_owner}
    if max(_people(streak.failures), len(branches)) > 1 and is_first and not streak.ended_by:
        return Finding(fault, EvidenceKind.NEW, f"It fails the same way on {others}")
    # A pass here and there may have skipped what fails, or been against another base.
    recent = [*streak.earlier, *streak.failures]
    if streak.passes and _people(recent) > PEOPLE * streak.passes + 1:
        return Finding(fault, EvidenceKind.NEW, f"It failed the same way on {_others(recent, place)}, but not on all")
    return None


def shared_within(
    seconds: float, fault: Fault, failure: Failure, histories: Histories, own: Outcome, base: str
) -> Outcome | None:
    """Return the first build of the fault's streak, if enough people had it within `seconds` of the build `own`.

    The streak is taken to begin after its last gap of that length.
    """
    streak = next(streak for streak in _streaks(fault, failure, histories, own, base) if own in streak.failures)
    near = [outcome for outcome in streak.failures if abs(outcome.at - own.at) <= seconds]
    if _people(near) < PEOPLE or not (fault.infrastructure or streak.is_shared):
        return None
    first = own
    for outcome in sorted(streak.failures, key=lambda outcome: outcome.order, reverse=True):
        first = outcome if outcome.order < first.order and first.at - outcome.at <= seconds else first
    return first


def given_changes(finding: Finding, changed: Collection[str]) -> Finding | None:
    """Drop the finding if its fault is in a changed file. One that a traceback only passes through leaves a doubt."""
    if names_changed_file(replace(finding.fault, lines=()), changed):
        return None
    if finding.kind > EvidenceKind.NEW and names_changed_file(finding.fault, changed):
        words = "Other pull requests fail the same way, but its lines name a file that this one changes"
        return Finding(finding.fault, EvidenceKind.NEW, words)
    return finding


def _streaks(fault: Fault, failure: Failure, histories: Histories, own: Outcome, base: str) -> list[_Streak]:
    """Return the pull requests' builds that have the fault, in any job, split at each pass of the failed job."""

    def is_of_a_pull(outcome: Outcome) -> bool:
        # Where the job runs on pushes, a pull request's build is its branch's.
        is_pulls = not outcome.origin.pushed_to or (bool(own.origin.pushed_to) and outcome.origin.pushed_to != base)
        return is_pulls and outcome.base_branch in ("", base)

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
            began = position((earlier or current)[0])
            between = sum(began <= position(passed) < position(current[0]) for passed in passes)
            streaks.append(_Streak(current, outcome, earlier, between))
            before, current = before + current, []
    return streaks


def _people(builds: Sequence[Outcome]) -> int:
    """Count the builds' authors, as far as a run tells: a fork's owner, unless another fork's owner pushed to it."""
    origins = {outcome.origin.place: outcome.origin for outcome in reversed(builds)}.values()
    owners = {origin.fork_owner for origin in origins}
    return len({origin.actor if origin.actor in owners else origin.fork_owner or origin.actor for origin in origins})


def _others(builds: Sequence[Outcome], place: str) -> str:
    latest = {outcome.origin.place: outcome for outcome in builds if outcome.origin.place != place}
    links = [link(outcome.sha[:7], outcome.url) for outcome in reversed(latest.values())]
    return f"{counted(len(links), 'other pull request')} ({first_few(links, LINKS_SHOWN)})"
