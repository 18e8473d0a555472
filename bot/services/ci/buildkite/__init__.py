"""The driver for Buildkite: for a pipeline, and for its steps."""

from bot.services.ci.buildkite.artifacts import reports
from bot.services.ci.buildkite.doctor import check_job
from bot.services.ci.buildkite.driver import builds, cancel, follow, jobs, log, parts, prepare, skipped_steps, start

__all__ = [
    "builds",
    "cancel",
    "check_job",
    "follow",
    "jobs",
    "log",
    "parts",
    "prepare",
    "reports",
    "skipped_steps",
    "start",
]
