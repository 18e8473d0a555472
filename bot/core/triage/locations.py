"""Which files a test may be in."""

from collections.abc import Collection
from dataclasses import replace

from bot.core.triage.failure import Fault
from bot.core.triage.flaky.evidence import names_changed_file


def changed_file_of(fault: Fault, changed: Collection[str]) -> str:
    """Return a changed file that holds the failed test, or may; empty if none can."""
    return next((name for name in changed if names_changed_file(replace(fault, lines=()), [name])), "")
