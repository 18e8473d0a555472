"""The tasks of a job that has ended, and what its agent logged."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.sandbox.azure.base import stamp

Logs = dict[int, list[str]]  # the lines of each of a build's logs, by log id
ERRORS = {"failed": "Bash exited with code '1'.", "canceled": "The operation was canceled."}


@dataclass
class Task:
    name: str
    result: str
    started_at: float
    finished_at: float
    error: str | None
    log_id: int | None  # a task that was skipped has no log


def tasks(logs: Logs, result: str, start: float, end: float, output: str, later: Sequence[str]) -> list[Task]:
    """Log and return a job's tasks. The agent's own surround the script, so a failure never ends the log."""
    return [
        _task(logs, "Initialize job", "succeeded", start, start, "Agent name: 'Hosted Agent'"),
        _task(logs, "Checkout", "succeeded", start, start, "##[command]git fetch --force --tags origin"),
        _task(logs, "Bash", result, start, end, output),
        *(
            _task(logs, name, result, end, end, "")
            if result == "succeeded"
            else Task(name, "skipped", end, end, None, None)
            for name in later
        ),
        _task(logs, "Post-job: Checkout", "succeeded", end, end, "Cleaning any cached credential from repository"),
        _task(logs, "Finalize Job", "succeeded", end, end, "Start cleaning up orphan processes."),
    ]


def join(logs: Logs, name: str, parts: Sequence[Task]) -> int:
    lines = [line for task in parts if task.log_id for line in logs[task.log_id]]
    return _section(logs, name, parts[0].started_at, parts[-1].finished_at, lines)


def _task(logs: Logs, name: str, result: str, start: float, end: float, output: str) -> Task:
    error = ERRORS.get(result)
    lines = [*output.splitlines(), *([f"##[error]{error}"] if error else [])]
    time = stamp(end)
    return Task(name, result, start, end, error, _section(logs, name, start, end, [f"{time} {x}" for x in lines]))


def _section(logs: Logs, name: str, start: float, end: float, lines: list[str]) -> int:
    id = len(logs) + 1
    logs[id] = [f"{stamp(start)} ##[section]Starting: {name}", *lines, f"{stamp(end)} ##[section]Finishing: {name}"]
    return id
