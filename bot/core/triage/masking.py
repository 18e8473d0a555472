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
_KEY_END = re.compile(r"-----END [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")


def _unless_readable(found: re.Match[str]) -> str:
    # An excerpt may begin inside a key. Paths and class names have long runs of lower case; random text has few.
    run = found[0]
    upper = sum(map(str.isupper, run))
    random = upper * 4 > len(run) and any(map(str.islower, run)) and any(map(str.isdigit, run))
    return MASK if random else run


def masked(line: str) -> str:
    if start := _KEY_START.search(line):
        line = f"{line[: start.end()]} {MASK}" if line[start.end() :].strip() else line
    line = _URL_CREDENTIALS.sub(MASK, _TOKENS.sub(MASK, line))
    for pattern in _LABELLED:
        line = pattern.sub(rf"\1{MASK}", line)
    return _BASE64.sub(_unless_readable, line)


def masked_lines(lines: Iterable[str]) -> Iterator[str]:
    """Each line masked, and the bodies of private keys too."""
    in_key = False
    previous = ""
    for line in lines:
        safe = masked(line)
        # A key's last line is short, so it is known by what comes before it.
        last_word = line.rpartition(" ")[2]
        body = in_key or (previous.endswith(MASK) and last_word.endswith("="))
        if body and re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", last_word):
            safe = MASK
        elif line and not line.lstrip().startswith(("Proc-Type:", "DEK-Info:")):
            in_key = bool(_KEY_START.search(line)) and not _KEY_END.search(line)
        previous = safe
        yield safe
