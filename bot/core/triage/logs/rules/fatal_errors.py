"""Errors that end a program. They count only near the end of a step, since programs also log them and go on."""

import re

from bot.core.triage.logs.rules.base import EXCEPTION_NAME, Kind, rule

CRASH = re.compile(
    r".*?(?:Segmentation fault|\bKilled\b|\(core dumped\)|exceeded the maximum execution time)"
    r"|The action .* has timed out|Timeout has been exceeded|Cancelling nested steps due to timeout"
)

RULES = (
    rule(Kind.CRASH, CRASH.pattern),
    # A sanitizer's report behind a script's own prefix, where its stack can't be told from the script's other output.
    rule(Kind.CRASH, r".{1,60}?(?:==ERROR|SUMMARY): \w+Sanitizer: "),
    # pip gives the same error for an unreachable index as for a misspelt name; only the retry warning above differs.
    rule(
        Kind.ERROR,
        r"ERROR: Could not find a version",
        lead=r"WARNING: Retrying \(Retry\(total=0|Could not fetch URL|ERROR: Ignored the following",
    ),
    rule(Kind.ERROR, r"npm (?:error|ERR!) ", more=r"npm (?:error|ERR!)(?! A complete log)"),
    rule(Kind.ERROR, r"\* What went wrong:", more=r"(?!\* |BUILD FAILED)"),
    rule(Kind.ERROR, r"\[ERROR\] ", more=r"\[ERROR\]  ++(?!mvn )"),
    rule(Kind.ERROR, r"CMake Error", r"go: (?!downloading|finding|found|added|upgraded|warning)", more=r" "),
    rule(Kind.ERROR, r"panic: |fatal error: ", more=r" |\[signal|goroutine |[\w./*()]++.*\)$|created by|exit status"),
    rule(Kind.ERROR, r"thread '.*panicked at", more=r"(?!error|thread |\+ |make)"),
    # Exceptions in Python, Java, JavaScript, Ruby, PHP and Elixir
    rule(
        Kind.ERROR,
        rf"(?:Exception in thread \".*?\" | Exception during run: | *+)(?![Ee]rror:){EXCEPTION_NAME}(?::|$)",
        r"(?:[a-z_]\w*+\.)++[A-Z][a-z]\w++(?:: |$)",
        r"\S+:\d+:in [`'].*\([A-Z][\w:]+\)$|(?:PHP )?(?:Fatal|Parse) error: |\*\* \([A-Z][\w.]+\) ",
        more=r" |Caused(?: by)?: |std(?:out|err):|\}$",
        lead=r'  File "|    (?!at )',
    ),
    rule(
        Kind.ERROR,
        r"(?: Exception during run: | *+)Error:",
        through=r" {4}at ",
        more=r" |Caused(?: by)?: |\}$",
        lead=r"    (?!at )",
    ),
    # git, Docker, curl, wget, apt, make, MSBuild and NuGet
    rule(
        Kind.ERROR,
        r"fatal: |CONFLICT \(|(?:docker: )?Error response from daemon|curl: \(\d+\)|[\d: -]{20}ERROR \d{3}|E: |ssh: ",
        r"g?make(?:\[\d+\])?: \*\*\* |.*?: error (?:MSB|NU)\d",
        more=r"  |Caused by:|-{6,}$|Dockerfile:\d| > ",
    ),
    rule(
        Kind.COMPLAINT,
        r"(?:#\d+ | *+)(?:\S+: )?(?:fatal|FATAL|error|ERROR|Error)(?: error)?:",
        r"(?:error|critical|\[error\]) ++\S",
        r".*?: (?:command not found|not found|Permission denied|No such file or directory)$",
        more=r"  |Caused by:|-{6,}$|Dockerfile:\d| > ",
    ),
)
