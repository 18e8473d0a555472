"""Hides token-shaped text. Every pattern starts at a fixed word or a word's edge, so the work stays linear."""

import re
from collections.abc import Iterable, Iterator, Sequence

MASK = "***"

_TOKENS = re.compile(
    r"gh[pousr]_[A-Za-z0-9_]{20,}[\w.-]*"
    r"|github_pat_\w{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|xox[a-z]-[\w-]{10,}|xapp-\d-[\w-]{10,}"
    r"|(?<=hooks\.slack\.com/)[\w/]{20,}"
    r"|npm_[A-Za-z0-9]{30,}"
    r"|pypi-Ag[\w-]{20,}"
    r"|(?<![a-z])bk[a-z]{2,4}_[\w.-]{20,}"
    r"|gl(?:pat|rt|dt|ptt|cbt)-[\w.-]{20,}|hv[sb]\.[\w-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|ya29\.[\w.-]{20,}"
    r"|(?:CCIPAT|dop_v1|shpat|whsec|sntry[su]|rubygems)_[\w=+/]{24,}"
    r"|dckr_pat_[\w-]{20,}|AIza[\w-]{35}"
    r"|(?<![\w-])(?:sk-|[sr]k_live_|hf_)(?=[\w-]{0,40}[A-Z])(?=[\w-]{0,40}\d)[\w-]{24,}"
    r"|(?<![\w-])eyJ[\w-]{8,}+\.[\w.-]{8,}"
)
# A password may hold a slash. What looks like a port, and then a package's scope, version or digest, is no password.
_URL_CREDENTIALS = re.compile(
    r"""(?<=://)(?:[^\s/:@]*+:(?!\d{1,5}/(?:[^\s@]*/@|@|[^\s@]*+@(?:v?\d+\.\d+(?!\.\d+\.)|sha\d+:)))[^\s"']+|[^\s/]+)"""
    r"(?=@)"
)
# The ends of names whose values are secret. The short ones count only after a prefix, as in DB_PASS or deployKey.
_LONG = r"password|passwd|passphrase|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key|_auth"
_SHORT = r"pass|pwd|pw|pat|creds|key"
_HARMLESS_KEY = "".join(rf"(?<!{word}[_.-])" for word in ("primary", "foreign", "sort", "cache", "partition"))
_NAME = (
    rf"(?:{_LONG}|(?<=[a-z\d][_.-]){_HARMLESS_KEY}(?:{_SHORT})|(?-i:(?<=[a-z])(?:Pass|Pwd|Key)|[A-Z]{{2}}PASS)"
    r"|(?<=;)pwd|(?<![a-z])pass(?!\W{1,4}(?:\d{1,5}|true|false)\b))"
    r"(?-i:(?<=[A-Z])(?:_[A-Z\d]{1,20}){1,3}|_base|_?\d{1,2})?"  # as in SECRET_KEY_BASE or TOKEN_2
)
_QUOTE = r"""\\{0,3}["']"""  # JSON is often logged inside a string
_VALUE = r"""(?:\\{0,3}"[^"]*"?|\\{0,3}'[^']*'?|[^\s"']+)"""
_ARGUMENTS = r"(?: \S++){0,20}?"
# Group 1 of each is the label, which stays.
_LABELLED = tuple(
    re.compile(pattern, re.I)
    for pattern in (
        r"""((?:authorization|cookie)["']?\s?[:=]\s*+["']?)[^"']+""",
        r"(\bbearer )[\w.~+/=-]{16,}",
        rf"({_NAME}(?:(?:{_QUOTE})?\]? *+=> *+|(?:{_QUOTE})?\]?(?:=| ++[:?]?= ++)(?!=))){_VALUE}",
        rf"({_NAME}{_QUOTE} ?:\s*+){_VALUE}",
        # After a colon, a bare "token" is more often a parser's complaint than a secret.
        rf"((?:password|passwd|passphrase|secret|\w[_-](?:token|key|pass|pwd)|apikey): ++|password:(?!:)){_VALUE}",
        r"(\btoken: )[\w.~+/=-]{16,}",
        rf"(<(?!/)[\w:.-]{{0,40}}?{_NAME}(?: [^<>]{{0,200}})?(?<!/)>(?!::))(?:<!\[CDATA\[.*?(?:\]\]>|$)|[^<]+)",
        rf"""((?:key|name)=["'][\w:.-]{{0,40}}?{_NAME}["'] ++value=){_VALUE}""",
        rf"((?<!\S)--?(?:[a-z]{{1,20}}-){{0,3}}(?:{_LONG}|(?:store|key)?pass(?:in|out)?) ++(?!-)){_VALUE}",
        # Programs whose short options take a password
        rf"((?-i:\b(?:mysql|mariadb)[\w.-]{{0,20}}{_ARGUMENTS} -p)){_VALUE}",
        rf"((?-i:\b(?:login|sshpass|mongo\w{{0,10}}|twine){_ARGUMENTS} -p[ =]?)){_VALUE}",
        rf"((?-i:\b(?:(?:redis|valkey)-cli{_ARGUMENTS} -a|(?:sqlcmd|bcp|zip|unzip){_ARGUMENTS} -P) ?)){_VALUE}",
        r"""((?:\s-u|--user) ["']?[^\s:]{1,64}:)(?!\d{1,6}\b)[^\s"']+""",
        r"(\b\w{1,64}+:)\S{1,200}(?=@(?:tcp|unix)\()",  # Go's address of a database
        r"""([?&](?:sig|[\w-]{0,10}signature|key|jwt)=)[^\s&"']+""",
    )
)
SHORT_SECRET = 8  # characters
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


def without_secrets(text: str, secrets: Sequence[str]) -> str:
    """Mask known values. A short one is masked only as a whole word, or little of the log would be left."""
    for secret in (secret for secret in secrets if secret in text):
        whole_word = len(secret) < SHORT_SECRET
        text = (
            re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", MASK, text)
            if whole_word
            else text.replace(secret, MASK)
        )
    return text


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
