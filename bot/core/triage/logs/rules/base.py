"""The `Rule` type, and patterns that several modules share. A rule's patterns match from the start of a line."""

import re
from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    TEST = auto()  # names a failed test
    REPORT = auto()  # starts the report of why a test failed
    SUITE = auto()  # names a failed file, package or program of tests
    MARK = auto()  # looks like a failed test, but counts only if a total of failures backs it up
    RECOVERED = auto()  # names a test that passed when its runner tried it again
    COUNT = auto()  # a runner's total of failures: the sum of the pattern's groups
    ROUGH_COUNT = auto()  # looks like a total of failures, but may be a running total or a repeat
    COMPILE = auto()
    LINT = auto()  # a linter's finding, which unlike a compile error may have been only advice
    SANITIZER = auto()
    LINK = auto()  # from a link checker
    ERROR = auto()  # an error in a known tool's format
    COMPLAINT = auto()  # any other line that calls itself an error
    CRASH = auto()  # a crash, kill or timeout: worth showing, but many different failures end this way
    NOISE = auto()  # follows from a failure and says nothing of its cause
    HINT = auto()  # a line that no rule matches, but that has words such as "failed"
    OUTPUT = auto()  # any other line


@dataclass(frozen=True, eq=False)
class Rule:
    """How to recognize one kind of a tool's output, and which lines around the first belong to it.

    `start` and `then` may have the groups `name`, `why`, `file`, and `n` for a runner's own numbering.
    """

    kind: Kind
    start: re.Pattern[str]
    then: re.Pattern[str] | None  # must match the next few lines, joined
    more: re.Pattern[str] | None  # following lines that belong to the match; DEEPER stands for a deeper indent
    through: re.Pattern[str] | None  # if this matches a line soon after, all lines up to that one belong to the match
    lead: re.Pattern[str] | None  # preceding lines that belong to the match
    under: re.Pattern[str] | None  # the nearest line above that matches is the heading, which names the suite or file
    output: re.Pattern[str] | None  # following lines that explain the match, up to the next finding
    late: bool  # a suite that is named after its tests, or a count whose tests are yet to come


def rule(
    kind: Kind,
    *starts: str,
    then: str = "",
    more: str = "",
    through: str = "",
    lead: str = "",
    under: str = "",
    output: str = "",
    late: bool = False,
) -> Rule:
    def compiled(text: str) -> re.Pattern[str] | None:
        return re.compile(text, re.M) if text else None

    then_, more_, through_, lead_, under_, output_ = map(compiled, (then, more, through, lead, under, output))
    return Rule(kind, re.compile("|".join(starts)), then_, more_, through_, lead_, under_, output_, late)


DEEPER = "(?#deeper)"
PATH = r"(?:[A-Za-z]:)?[^\s:]++"
FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:(]+\.[A-Za-z]\w*+)"

EXCEPTION_NAME = (
    r"(?:[\w$]++(?:\.|::|\\))*+[\w$]++"
    r"(?:(?<=Error)|(?<=Exception)|(?<=Timeout)|(?<=error)|(?<=Expired))(?: \[\w+\])?"
)
EXCEPTION = re.compile(rf"(?:E)? *+(?:Caused by: )?{EXCEPTION_NAME}(?::|$| at )")
# Stacks in Java, JavaScript, Go, Ruby and PHP, and the lines that tools draw.
FRAME = re.compile(
    r" ++(?:at [\w<\[/]|\.\.\. \d+ more|[~^]++$|❯ |from \S+:\d+:in )|Traceback \(most|goroutine \d|[-=]{20,}$"
    r"| *+(?:# )?\S+:\d+:in [`']| ++\d+: [\w<]\S*::|#\d+ (?:/|\{main\}|\[internal)|[\s─━⎯―✀│]++(?:\[\d+/\d+\]⎯)?$"
)

# Words that suggest an error, for tools that no rule knows.
TROUBLE = re.compile(
    r"(?<![\w./=-])(?<!\b0 )(?<!\bno )(?:error|fail(?:ed|ure)|fatal|cannot|unable|could not)\b(?![./]\w|s?[:=] *0\b)",
    re.I,
)
WARNING = re.compile(r"\W*+(?:npm )?warn|W: |\+ |\[(?:command|INFO)\]|.*?(?::|\d ) *+warning\b", re.I)
PASSED = re.compile(
    r" *+(?:[✓✔√]|--- PASS|=== RUN|ok |PASS\b|\[ +(?:OK|RUN) +\])|.*(?:\bPASSED\b|\.\.\. ?(?:ok|Passed)$)"
)
CLEAN_UP = (
    r"(?:sudo )?(?:rm|p?kill|git clean|make clean|clean_?up|tear_?down"
    r"|docker[ -](?:rmi?|stop|kill|logs|.*\b(?:down|prune)))\b"
)
# Signs that the job went on: another command began, something worked, or a test ran, whose name could say anything.
PROGRESS = re.compile(
    rf"\++ (?!exit|echo|return|{CLEAN_UP})|\[command\]"
    r"|(?i:(?=.*?\bsucce(?:ss|eded))(?!.*?(?:\bnot|failed to) (?:\w++ ){0,2}succe))"
    rf"| *+(?:(?:Running )?test_|\S+\.py::)|{PASSED.pattern}"
)
