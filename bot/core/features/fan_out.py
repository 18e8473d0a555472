"""Which failing pull requests have yet to hear of a change in their repository's quarantines or incidents."""

from collections.abc import Callable, Mapping, Sequence

from bot.core.incidents.incident import Incident, state_of
from bot.core.model.facts import CiFacts, PullFacts
from bot.core.model.failing_pull import FailingPull
from bot.core.model.quarantined_test import Quarantine
from bot.core.model.state import State

Held = Mapping[str, Quarantine]


def entry(state: State, facts: PullFacts, ci: CiFacts, held: Callable[[], Held]) -> FailingPull | None:
    """Return the pull request's entry in the index; None if no job of it has failed."""
    head = state.head
    if not any(job.result and job.result.broke for job in ci.jobs):
        return None
    checked = (test for check in head.quarantine_checks.values() for test in check.tests)
    tests: tuple[str, ...] | None = tuple(dict.fromkeys((*head.faults.tests, *checked))) if facts.config.summary else ()
    if facts.config.summary and not (head.faults.basis or head.quarantine_checks):
        tests = None
    return FailingPull(head.sha, facts.pull.base, head.faults, tests, _among(tests, held()))


def _among(tests: Sequence[str] | None, held: Held) -> dict[str, int]:
    return {test: held[test].issue for test in (held if tests is None else tests) if test in held}


def is_behind(pull: FailingPull, held: Held, incidents: Sequence[Incident]) -> bool:
    return pull.quarantines != _among(pull.tests, held) or pull.faults.incidents != state_of(incidents, pull.faults.ids)


def may_be_falsely_green(pull: FailingPull, held: Held) -> bool:
    return pull.tests is not None and not all(test in held for test in pull.quarantines)
