"""A failure's signature: text that is the same for two runs of one failure, and differs between failures."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence

from bot.core.triage.logs.fence import capped
from bot.core.triage.logs.masking import masked

MAX_SIGNATURE = 200

_IDS = (
    (r"\b0x[0-9a-fA-F]+|\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", "ID"),
    (r"(?<![^\W_])(?=[a-f]*+\d)[0-9a-f]{7,}+(?![^\W_])|\btmp\w{6,}|\bcc\w{6}(?=\.[os]\b)", "ID"),
)
_TIME = r"\d{4}-\d\d-\d\d[T ][\d:._]+Z?"
_DAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_IN_NAMES = (
    (r"^\S*/(?:site|dist)-packages/|^(?:[A-Za-z]:)?/(?!/)\S*/", ""),  # where the code was installed
    (r"(?<![\w.])/(?:tmp|var|home|Users|private)/\S*/", ""),
    (r"(?<=[a-z]):\d+:\d+(?= ›)| \(\d[\d.]* ?m?s\)$", ""),
    (_TIME, "N"),
    (r"(?i)(\b(?:seed|shard)[ =:#]{1,2})\w+(?:(?:/| of )\d+)?", r"\1N"),
    *((old.replace(r"(?=[a-f]*+\d)", r"(?=[a-f]*+\d)(?=\d*+[a-f])"), new) for old, new in _IDS),  # not plain numbers
)
_CHANGING = (
    (r"(?<=[\w/])\?[\w-]+=\S*| \[[^\[\]]*proj\]$|^#\d+ |^\d+>|^E +", ""),  # queries, and tools' own labels
    (r"(?<![^\s'\"`(<\[=,])(?:[^\s'\"`()<>\[\]=,/\\]*+[/\\](?![\s'\"`)]|$))++", ""),  # directories
    *_IDS,
    (r"\btmp\.\w{8,}|(?<=[a-z])\d{6,}", "ID"),
    (r"(?<=\w)(?::\d+)+\b|(?<=\w)\(\d+(?:,\d+)?\)(?= ?:)|:\[\d+,\d+\]", ""),  # lines, columns and ports
    (r"(?<=[a-z])-(?=[a-z]*+\d)[a-z\d]++(?:-[a-z\d]++)*+", "-ID"),  # machines and containers
    (_TIME, "N"),
    (rf"\b(?:{_DAY},? )?(?:\d\d? {_MONTH} \d{{4}}|{_MONTH} ++\d\d?\b)|(?<=:\d\d) [AP]M\b", "N"),
    # Numbers, except an HTTP status, which tells one error from another.
    (
        r"(?<![^\W_])(?!(?:(?<=[Ee]rror )|(?<=[Ee]rror: ))[45]\d\d\b)\d++(?:[.:,]\d++)*+(?: ?(?:[mnµ]?s|[kKMG]i?B)\b)?",
        "N",
    ),
)
_NAME_RULES, _CHANGING_RULES = ([(re.compile(old), new) for old, new in table] for table in (_IN_NAMES, _CHANGING))
_PATH_AT_FAULT = re.compile(r"no such file or directory|(?:not found|permission denied)$|not exist", re.I)
_PATH = re.compile(r"(?<![^\s'\"`(])(?!\w++://)[^\s'\"`()]*/(?=[^\s/])")
_SCRIPT_AND_LINE = re.compile(r"^\S++(?: line)? \d++: ")
_SCRATCH = re.compile(r"(?i)(?:^|/)_?te?mp|/var/folders/|^/(?:home|Users)/[^/]++/$|/workspace/[^/]++/$")
_NO_SUCH_NAME = re.compile(
    r"not found|no matching|(?:could(?: not|n't)|can(?:not|'t)|unable to) (?:find|locate)|\b404\b", re.I
)
_VERSION = re.compile(r"(?:==|[@:'\"][v^~]?|version )(\d++(?:\.\d++)++)|locate package (\S*\d\S*)")
_URL_DIRECTORY = re.compile(r"https?://[^\s/]++/([^\s'\"?]+)/(?=[^\s/'\"])")
_REFUSED = re.compile(r"\bstatus(?: code)?:? (4\d\d)\b", re.I)
_QUOTES = str.maketrans("‘’`", "'''")


def _rewritten(text: str, rules: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in rules:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def normalized(line: str) -> str:
    """Return the line without the parts that differ from run to run, such as ids, times and directories."""
    return _rewritten(masked(line).translate(_QUOTES), _CHANGING_RULES)


def normalized_name(name: str) -> str:
    """Normalize a test's name, but keep its numbers and its file, which tell one case from another."""
    return _rewritten(name.replace("\\", "/"), _NAME_RULES)


def names_at_fault(lines: Sequence[str]) -> list[str]:
    """Return what `normalized` would leave out of a missing thing's name, and the status of a refused request."""
    said = [masked(line) for line in lines]
    names = [status for line in said for status in _REFUSED.findall(line)]
    for line in filter(_NO_SUCH_NAME.search, said):
        # Only the first version was asked for. Others are those on offer.
        names += ["".join(found) for found in _VERSION.findall(line)[:1]]
        names += [_rewritten(path, _NAME_RULES) for path in _URL_DIRECTORY.findall(line)]
    return [*names, *_directories_at_fault(lines)]


def _directories_at_fault(lines: Iterable[str]) -> list[str]:
    """Return the directory of each path that the lines say is missing.

    Only a directory's own name counts, and not a temporary one's or a workspace's, since those differ between machines.
    """
    missing = (_SCRIPT_AND_LINE.sub("", masked(line)) for line in lines if _PATH_AT_FAULT.search(line))
    paths = (path for line in missing for path in _PATH.findall(line.replace("\\", "/")) if not _SCRATCH.search(path))
    return [f"{normalized(name)}/" for path in paths if (name := path.split("/")[-2]).strip(".")]


def without_digest(signature: str) -> str:
    return re.sub(r" \[[0-9a-f]{12}\]$", "", signature)


def signature_of(headline: str, parts: Collection[str]) -> str:
    """Return the headline, followed by a digest of all the parts if the headline doesn't contain them."""
    shown = masked(headline)
    if len(shown) <= MAX_SIGNATURE and all(part in shown for part in parts):
        return shown
    digest = hashlib.sha256("\n".join(sorted(set(parts))).encode()).hexdigest()[:12]
    return f"{capped(shown, MAX_SIGNATURE - len(digest) - 3)} [{digest}]"
