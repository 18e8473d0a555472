"""Tell whether an error comes from the infrastructure rather than the code, and of which kind it is."""

import re
from collections.abc import Sequence

from bot.core.triage.logs.network import is_from_outside, is_loopback, is_network_failure, names_remote_host

NETWORK = "the network"
RUNNER = "a lost runner"
NO_RUNNER = "that no runner took the job"
DISK = "a full disk"
RATE_LIMIT = "a rate limit"
LISTED = "a line that this repository lists"

# These patterns are matched against lower-case text, which is several times faster than ignoring case.
_NO_RUNNER = re.compile(r"repeatedly failed to be acquired|was not acquired by runner|while awaiting a runner")
_UNPAID = re.compile(r"job was not started because .{0,80}(?:payment|spending limit|billing|budget|account is locked)")
_LOST_AGENT = (
    r"runner has received a shutdown signal|lost communication with the server|hosted runner encountered an error"
    r"|(?:agent|slave) (?:was removed|went offline)|we stopped hearing from agent|\(agent lost\)|was marked offline: "
    r"|removednodecause|agentofflineexception|seems to be removed or offline.*assuming|is offline; cannot locate"
)
_LOST_CHANNEL = (
    r"channelclosedexception|closedchannelexception.*remoting|^fatal: \S*closedchannelexception"
    r"|remoting\.requestabortedexception"
    r"|unexpected termination of the channel|backing channel '[^']*+' is disconnected"
)
_LOST_POD = (
    r"pod failed to come online|pod \S+ is unhealthy with phase status pending|timed out waiting for (?:the )?pod"
    r"|the node was low on resource|pod was evicted|kubernetesclient(?:timeout)?exception: (?:not ready|timed out)"
    r"|^(?:error: )?httperror: http request failed$"
)
_RUNNER = re.compile("|".join((_LOST_AGENT, _LOST_CHANNEL, _LOST_POD)))
_DISK = re.compile(
    r"no space left on device|enospc\b(?!: system limit)|disk quota exceeded"
    r"|(?:not enough|insufficient|ran out of) (?:free )?(?:disk space|space on the disk)|enough free space in /"
)
_RATE_LIMIT = re.compile(
    r"too ?many ?requests|rate limit exceeded|(?:reached|exceeded) (?:your|a) [a-z ]{0,30}rate limit"
    r"|(?:error|status|code|http|got):? e?429\b|too many 429"
)
_PROVIDERS_LIMIT = re.compile(r"toomanyrequests|(?:api|pull|secondary) rate limit|too many 429")


def _is_a_providers_limit(text: str, around: str) -> bool:
    return bool(_PROVIDERS_LIMIT.search(text)) or is_from_outside(text, around)


def _matches(pattern: str, line: str) -> bool:
    position = 0
    for part in pattern.lower().split("*"):
        position = line.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True


def is_unpaid(line: str) -> bool:
    """Whether the line says that a job was refused for want of money, which no re-run cures."""
    return bool(_UNPAID.search(line.lower()))


def got_no_runner(line: str) -> bool:
    return bool(_NO_RUNNER.search(line.lower()))


def is_full_disk(line: str) -> bool:
    return bool(_DISK.search(line.lower()))


def infrastructure_cause(
    lines: Sequence[str], patterns: Sequence[str], *, in_test: bool = False, around: Sequence[str] = ()
) -> str:
    """Return the infrastructure cause that one error's lines show, such as NETWORK, or "" if they show none.

    `around` is the command and the output next to the error.
    """
    text, nearby = "\n".join(lines).lower(), "\n".join(around).lower()
    if _UNPAID.search(text):
        return ""
    if _DISK.search(text):
        return DISK
    if not in_test and _NO_RUNNER.search(text):
        return NO_RUNNER
    if not in_test and _RUNNER.search(text):
        return RUNNER
    if not is_loopback(text):
        # Tests talk to their own servers and mocks, so an error in a test must name another host.
        if _RATE_LIMIT.search(text) and (names_remote_host(text) if in_test else _is_a_providers_limit(text, nearby)):
            return RATE_LIMIT
        if is_network_failure(text, nearby, in_test):
            return NETWORK
    usable = [pattern for pattern in patterns if pattern.strip("* ")]
    return LISTED if any(_matches(pattern, line) for line in text.split("\n") for pattern in usable) else ""
