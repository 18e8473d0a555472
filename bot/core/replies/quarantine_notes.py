"""What statuses and comments say of quarantined tests."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.core.checks.job_status import JobStatus
from bot.core.model.facts import CommitStatus
from bot.core.model.quarantined_test import Quarantine
from bot.core.replies import wording
from bot.core.text import code, counted, first_few, link


def issue_links(quarantines: Iterable[Quarantine]) -> str:
    return first_few(list(dict.fromkeys(link(f"#{each.issue}", each.url) for each in quarantines)), wording.FEW)


def _relied_on(statuses: Sequence[JobStatus]) -> list[Quarantine]:
    passing = (status.quarantine for status in statuses if status.quarantine.passes)
    return list(dict.fromkeys(quarantine for found in passing for quarantine in found.quarantines))


def in_status(green: CommitStatus, statuses: Sequence[JobStatus], is_plain: bool) -> CommitStatus:
    """Return a green status that names the quarantines that it rests on, and links the first one's issue."""
    if not (relied_on := _relied_on(statuses)):
        return green
    issues = first_few(list(dict.fromkeys(f"#{quarantine.issue}" for quarantine in relied_on)), 3)
    said = f"Passed, apart from {counted(len(relied_on), 'quarantined test')} ({issues})"
    return replace(green, description=said if is_plain else f"{said}. {green.description}", url=relied_on[0].url)


def paragraphs(statuses: Sequence[JobStatus]) -> list[str]:
    """Return a note on the tests that don't block, and one on each reason why a job blocks despite a quarantine."""
    notes = []
    if relied_on := _relied_on(statuses):
        notes.append(f"Failed, but in quarantine and so not blocking: {_tests(relied_on)}.")
    blocked = [status for status in statuses if status.fails and status.quarantine.obstacle]
    for obstacle in list(dict.fromkeys(status.quarantine.obstacle for status in blocked))[: wording.FEW]:
        same = [status for status in blocked if status.quarantine.obstacle == obstacle]
        tests = _tests(list(dict.fromkeys(each for status in same for each in status.quarantine.quarantines)))
        jobs = wording.few(status.title for status in same)
        notes.append(f"The quarantine of {tests} doesn't let {jobs} pass, since {obstacle}.")
    return notes


def _tests(quarantines: Sequence[Quarantine]) -> str:
    return f"{first_few([code(each.test) for each in quarantines], wording.FEW)} ({issue_links(quarantines)})"
