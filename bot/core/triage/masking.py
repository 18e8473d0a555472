"""Hides token-shaped text. Every pattern starts at a fixed word or a word's edge, so the work stays linear."""

import re
from collections.abc import Iterable, Iterator

MASK = "***"

_TOKENS = re.compile(
    r"gh[pousr]_[A-Za-z0-9_]{20,}[\w.-]*"
    r"|github_pat_\w{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|xox[a-z]-[\w-]{10,}|xapp-\d-[\w-]{10,}"
    r"|(?<=hooks\.slack\.com/)[\w/]{20,}"
    r"|npm_[A-Za-z0-9]{30,}"
    r"|pypi-Ag[\w-]{20,}"
    r"|glpat-[\w-]{20,}|dckr_pat_[\w-]{20,}|AIza[\w-]{35}"
    r"|(?<![\w-])(?:sk-|[sr]k_live_|hf_)(?=[\w-]{0,40}[A-Z])(?=[\w-]{0,40}\d)[\w-]{24,}"
    r"|(?<![\w-])eyJ[\w-]{8,}+\.[\w.-]{8,}"
)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^\s/]+(?=@)")
_NAME = r"(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key|_auth)"
_VALUE = r"""(?:"[^"]*"?|'[^']*'?|[^\s&"']+)"""
# Group 1 of each is the label, which stays.
_LABELLED = tuple(
    re.compile(pattern, re.I)
    for pattern in (
        r"""((?:authorization|cookie)["']?\s?[:=]\s*+["']?)[^"']+""",
        r"(\bbearer )[\w.~+/=-]{16,}",
        rf"({_NAME}(?:=| = )(?!=)){_VALUE}",
        # After a colon, a bare "token" is more often a parser's complaint than a secret.
        rf"""({_NAME}["']:\s*+|(?:password|passwd|secret|[_-]token|[_-]key|apikey): ++){_VALUE}""",
        r"(\btoken: )[\w.~+/=-]{16,}",
        rf"(--(?:password|token|secret|api-key) ++){_VALUE}",
        r"""((?:\s-u|--user) ["']?[^\s:]{1,64}:)(?!\d{1,6}\b)[^\s"']+""",
        r"""([?&](?:sig|[\w-]{0,10}signature|key|jwt)=)[^\s&"']+""",
    )
)
_KEY_START = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/=]+[\\n\"',]*")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")


def _unless_readable(found: re.Match[str]) -> str:
    # An excerpt may begin inside a key. Paths and class names have long runs of lower case; random text has few.
    run = found[0]
    upper = sum(map(str.isupper, run))
    random = upper * 4 > len(run) and any(map(str.islower, run)) and any(map(str.isdigit, run))
    return MASK if random else run


def masked(line: str) -> str:
    if (start := _KEY_START.search(line)) and line[start.end() :].strip():
        line = f"{line[: start.end()]} {MASK}"
    line = _URL_CREDENTIALS.sub(MASK, _TOKENS.sub(MASK, line))
    for pattern in _LABELLED:
        line = pattern.sub(rf"\1{MASK}", line)
    return _BASE64.sub(_unless_readable, line)


def without_keys(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with the bodies of private keys masked. Cheap enough for lines that may never be shown."""
    in_key = False
    for line in lines:
        if in_key and _KEY_BODY.fullmatch(line.rstrip().rpartition(" ")[2]):
            yield MASK
            continue
        if line.strip() and not line.lstrip().startswith(("Proc-Type:", "DEK-Info:", "Version:", "Comment:")):
            in_key = "PRIVATE KEY" in line and bool(_KEY_START.search(line)) and "-----END" not in line
        yield line
