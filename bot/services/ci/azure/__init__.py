"""The driver for Azure Pipelines: for a pipeline, and for its steps."""

from bot.services.ci.azure.doctor import check_job
from bot.services.ci.azure.driver import (
    builds,
    cancel,
    follow,
    jobs,
    log,
    parts,
    prepare,
    reports,
    skipped_steps,
    start,
)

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
