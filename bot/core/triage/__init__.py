"""What broke, read from a failed job's log."""

from bot.core.triage.diagnosis import diagnose
from bot.core.triage.failure import Failure
from bot.core.triage.fence import folded

__all__ = ["Failure", "diagnose", "folded"]
