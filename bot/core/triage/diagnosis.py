"""From a log's bytes to its failure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.core.triage.fence import MAX_LINES, capped, visible
from bot.core.triage.masking import masked


@dataclass(frozen=True)
class Failure:
    lines: tuple[str, ...] = ()
    signature: str = ""
    infrastructure: str = ""  # completes "The cause is …"


def diagnose(chunks: Iterable[bytes], patterns: Sequence[str] = ()) -> Failure:
    tail = b""
    for chunk in chunks:
        tail = (tail + chunk)[-20_000:]
    lines = [masked(visible(re.sub(r"^\S+Z ", "", line))) for line in tail.decode(errors="replace").splitlines()]
    lines = [capped(x) for x in lines if re.search(r"(?i)error|fail|fatal", x) and "exit code" not in x][-MAX_LINES:]
    if not lines:
        return Failure()
    cause = "the network" if re.search(r"(?i)resolve host|timed out|connection reset|ECONNRESET", lines[-1]) else ""
    if any(pattern.lower() in lines[-1].lower() for pattern in patterns):
        cause = "a line that this repository lists"
    return Failure(tuple(lines), capped(re.sub(r"\d+", "N", lines[-1]), 200), cause)
