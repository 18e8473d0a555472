"""The results of the health checks, and of `runci doctor`'s own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from bot.services.errors import Halted, NotNow, Refused, ServiceError


@dataclass(frozen=True)
class Checkup:
    level: Literal["ok", "warn", "FAIL"]
    text: str
    fix: str = ""


Checkups = Iterator[Checkup]


def ok(text: str) -> Checkup:
    return Checkup("ok", text)


def warn(text: str, fix: str) -> Checkup:
    return Checkup("warn", text, fix)


def fail(text: str, fix: str) -> Checkup:
    if "RUNCI_CA_FILE" in text:  # an untrusted certificate, for which the caller's own advice would mislead
        fix = "Save that authority's certificate as a PEM file, and set RUNCI_CA_FILE to its path."
    return Checkup("FAIL", text, fix)


def attempt(what: str, check: Iterable[Checkup]) -> Checkups:
    """Yield a check's results. If a call to GitHub fails, yield one failure, so that the next check still runs."""
    try:
        yield from check
    except (ServiceError, Halted) as error:
        if isinstance(error, Halted):
            fix = "Install or unsuspend the App, in the owner's settings on GitHub."
        elif isinstance(error, NotNow):
            fix = "Run this again once the rate limit has reset."
        elif isinstance(error, Refused):
            fix = "Give the bot the access that GitHub names, and mend any failure above."
        else:
            fix = "Check RUNCI_GITHUB_URL, the credentials, this machine's network, and whether GitHub is up."
        yield fail(f"Couldn't check {what}: {error}", fix)
