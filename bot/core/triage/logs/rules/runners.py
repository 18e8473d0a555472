"""Test runners: how each names a failed test, says why it failed, and counts its failures."""

from bot.core.triage.logs.rules.base import DEEPER, PATH, Kind, rule

# A report runs until the next test's, or until the runner's totals.
_PYTEST = (
    r"(?!_++ (?!_ ).+ _++$|={3,} |-{3,} (?:Captured|coverage|generated)|FAIL(?:ED)? |ERROR \S+\.py"
    r"|\d+ (?:failed|error))"
)
_UNITTEST = r"(?!={20,}$|Ran \d+ tests? in|FAIL: |ERROR: \w+ \(|FAILED \()"
PYTEST_GAVE_UP = r"!{3,} (?:KeyboardInterrupt|_pytest\.outcomes\.Exit)\b"
PLAYWRIGHT_FLAKY = r"  \d+ flaky$"
_PYTHON = (
    rule(Kind.TEST, r"(?:FAILED|ERROR) (?P<name>[^\s:]+\.py(?:::.+?)?)(?: - (?P<why>.*))?$"),
    rule(Kind.TEST, r"(?P<name>[^\s:]+\.py::.+?) (?:FAILED|ERROR)(?: ++\[[ \d]+%\])?$"),
    rule(Kind.TEST, r"\[gw\d+\] (?:\[[ \d]+%\] )?(?:FAILED|ERROR) (?P<name>.+)"),
    rule(Kind.REPORT, r"_++ (?!summary |_ ).+ _++$", more=_PYTEST),
    rule(Kind.NOISE, r"-{3,} Captured .* -{3,}$", more=_PYTEST),
    rule(Kind.COUNT, r"=* ?(?=\d+ [a-z]+(?:, \d+ [a-z -]+)* in [\d.]+ ?s)(?:(\d+) failed)?(?:.*\b(\d+) error)?"),
    # unittest; xmlrunner, which adds a time; and nose, which names a test by its dotted path or its docstring
    rule(Kind.REPORT, r"(?:FAIL|ERROR)(?: \[[\d.]+s\])?: (?P<name>\w+ \([\w.]+\).*)", more=_UNITTEST),
    rule(Kind.REPORT, r"(?:FAIL|ERROR): (?P<name>.+)", then=r"-{70}$", more=_UNITTEST),
    rule(
        Kind.COUNT,
        r"FAILED \((?=.*=\d)(?=(?:.*?(?<!expected )failures=(\d+))?)(?=(?:.*errors=(\d+))?)(?:.*successes=(\d+))?",
    ),
)

_CTEST = r" *+\d+/\d+ Test ++#\d+: (?P<name>\S+) \.*+ *+"
_CTEST_OUTPUT = r"(?! *+(?:Start +\d+: |\d+/\d+ Test )|\d+% tests passed)"
_NEXTEST = r" \[ *+[\d.]+s\] (?:\([ \d/─]+\) )?(?P<name>\S+ \S+)$"
_NEXTEST_DIED = r"SIG[A-Z]+|ABRT|SEGV|ABORT|TIMEOUT|TMT"
_FASTLANE = r"(?:\[[\d:]{8}\]: ▸ )?"
# Quick, Specta and Kiwi make a test's name from its description.
_XCPRETTY = r"(?P<name>test\w*+|(?=\w*_)\w++|\w[^,]*+(?=, (?:failed|XCT|expected to |\(\())), (?P<why>.*)"
_NATIVE = (
    # GoogleTest
    rule(
        Kind.REPORT,
        r"(?:\d+: )?\[  FAILED  \] (?P<name>.+?)(?:, where .*)? \([\d.]+ ms\)$",
        lead=r"(?!(?:\d+: )?\[[ A-Z=-]{10}\])",
    ),
    rule(Kind.TEST, r"(?:\d+: )?\[  FAILED  \] (?!\d+ test)(?P<name>.+?)(?:, where .*)?$"),
    rule(Kind.COUNT, r"(?:\d+: )? ?(\d+) FAILED TESTS?$"),
    # Catch2, doctest and Boost.Test
    rule(
        Kind.REPORT,
        r"-{79}$",
        then=rf"(?P<name>.+(?:\n .+){{0,3}})\n-{{79}}\n.+\n\.{{79}}\n(?={PATH}(?::\d+)?: FAILED)",
        more=r"(?![-=]{79}$)",
    ),
    rule(Kind.REPORT, r"TEST CASE: ++(?P<name>.+)", more=r"(?!={79}$)"),
    rule(Kind.COUNT, r"(?:\[doctest\] )?test cases:.*?\b(\d+) failed(?! as)"),
    rule(Kind.REPORT, r'\S[^:]*+: (?:fatal )?error: in "(?P<name>[^"]+)": (?P<why>.*)'),
    # ctest. A program that crashed or hung is a fault itself, beside any failed tests that it reported first.
    rule(Kind.SUITE, _CTEST + r"\*\*\*Failed", output=_CTEST_OUTPUT),
    rule(Kind.TEST, _CTEST + r"(?:\*\*\*(?!Skip|Not Run \(Dis)|\w+ aborted)", output=_CTEST_OUTPUT),
    rule(Kind.SUITE, r" ++\d+ - (?P<name>\S+) \(Failed"),
    rule(Kind.TEST, r" ++\d+ - (?P<name>\S+) \((?:Timeout|SEGFAULT|ILLEGAL|Not Run|\w+ aborted|Exception)"),
    rule(Kind.COUNT, r"\d+% tests passed, (\d+) tests failed", late=True),
    # Meson
    rule(
        Kind.SUITE,
        r" *+\d+/\d+ (?P<name>\S.*?) ++(?:FAIL|TIMEOUT|ERROR) ++[\d.]+ ?s\b",
        more=r">>> ",
        output=r"(?! *+\d+/\d+ |Summary of Failures|Ok: )",
    ),
    rule(Kind.COUNT, r"Fail: ++(\d+)$"),
    # Bazel
    rule(Kind.SUITE, r"={20} Test output for (?P<name>@*[\w.+~-]*//\S*?):?(?: \(.*)?$", output=r"(?!={80}$)"),
    rule(Kind.SUITE, r"(?:FAIL|TIMEOUT): (?P<name>@*[\w.+~-]*//\S+)"),
    rule(Kind.SUITE, r"(?P<name>@*[\w.+~-]*//\S+) ++(?:FAILED|TIMEOUT) in ", more=r"  (?:\S+\.log$|Stats )"),
    rule(Kind.RECOVERED, r"(?P<name>@*[\w.+~-]*//\S+) ++FLAKY, ", more=r"  (?:\S+\.log$|Stats )"),
    rule(Kind.COUNT, r"Executed \d+ out of \d+ tests?:.*?(\d+) fails? (?:locally|remotely)"),
    # Automake and LLVM's lit
    rule(Kind.SUITE, r"FAIL: (?P<name>\S+)$", output=r"(?!PASS|SKIP|XFAIL|FAIL \S+ \(exit|make|Testsuite|# TOTAL)"),
    rule(Kind.SUITE, r"FAIL: (?P<name>\S.* :: \S+) \(\d+ of \d+\)", output=r"(?!PASS|\*{20}$)"),
    rule(Kind.COUNT, r"# FAIL: ++(\d+)$"),
    # cargo
    rule(Kind.TEST, r"test (?P<name>.+?)(?: \(line \d+\))? \.\.\. FAILED$"),
    rule(Kind.REPORT, r"---- (?P<name>.+?)(?: \(line \d+\))? stdout ----$", more=r"(?!---- |failures:|note: |stack b)"),
    rule(Kind.COUNT, r"test result: \w+\. \d+ passed; (\d+) failed"),
    # nextest. Older versions don't indent a test's output, so cargo's rules read it.
    rule(
        Kind.REPORT,
        rf" *+(?:TRY \d+ )?(?:FAIL|{_NEXTEST_DIED}){_NEXTEST}",
        then=r"  (?:stdout|stderr|output) ─+$",
        more=r"  stderr ─|    (?! *+[A-Z][A-Za-z\d /+-]* \[[ >]*+[\d.]+s\] )",
    ),
    rule(Kind.RECOVERED, rf" *+(?:TRY \d+ PASS|FLAKY \d+/\d+){_NEXTEST}"),
    rule(Kind.TEST, rf" *+(?:TRY \d+ )?(?:{_NEXTEST_DIED}|FAIL(?= \[.*?\] \()){_NEXTEST}"),
    # go, and gotestsum
    rule(
        Kind.REPORT,
        r" *+--- FAIL: (?P<name>\S+)",
        more=r" ++(?!--- )|panic: .*\[recovered",
        lead=r" ++\S+\.go:\d+: | {8}(?!-)",
    ),
    rule(
        Kind.REPORT,
        r"=== FAIL: (?P<name>\S+ \S+) (?:\(re-run \d+\) )?\([\d.]+s\)",
        more=r" ++(?!--- )|panic: .*\[recovered",
    ),
    rule(Kind.SUITE, r"FAIL {4}(?P<name>\S+) ", lead=r"FAIL$|exit status |coverage: ", late=True),
    # XCTest, also through xcpretty. Its total counts assertions, and not tests, so `counts.py` reads it apart.
    rule(Kind.REPORT, r"\S.*?:\d+: error: (?P<name>-\[[\w.]+ \w+\]|\w+\.test\w*+) : (?P<why>.*)"),
    rule(Kind.REPORT, rf"{_FASTLANE} ++[✗✖x] {_XCPRETTY}", under=rf"{_FASTLANE}([A-Z]\w+)$"),
    rule(
        Kind.REPORT,
        rf"{_FASTLANE}  {_XCPRETTY}",
        then=rf"(?={_FASTLANE}  \S.*:\d+$)",
        under=rf"{_FASTLANE}(?:\w+\.)?([A-Z]\w+)$",
    ),
    rule(Kind.TEST, r"Test [Cc]ase '(?P<name>[^']+)' failed "),
    rule(
        Kind.NOISE,
        rf"{_FASTLANE} *+Executed \d+ tests?, with ",
        r"Test Suite '.*' failed at ",
        r"\*\* TEST FAILED \*\*",
    ),
    rule(Kind.NOISE, r"Failing tests:$", more=r" "),
)

_OLD_SUREFIRE = r"(?P<name>[\w\[\]]+\([\w.$]+\))(?:: (?P<why>.*))?$"
_JVM_AND_DOTNET = (
    # Surefire. Some versions and settings give only the list at the end.
    rule(
        Kind.REPORT,
        r"(?:\[ERROR\] )?(?!\[|Tests run)(?P<name>\S.*?)(?: --| ) Time elapsed: .*<<< (?:FAILURE|ERROR)!",
        more=r"(?!\[[A-Z]+\]|Results|Tests run|Running [\w.]+$|.*<<< )",
    ),
    rule(Kind.RECOVERED, r"\[WARNING\] (?P<name>\S+)$", then=r"\[ERROR\]   Run 1: .*"),
    rule(Kind.MARK, rf"(?:Failed tests:|Tests in error:)? {{2,}}{_OLD_SUREFIRE}"),
    rule(Kind.MARK, r"(?:\[ERROR\] )?  (?P<name>[A-Z]\w+(?:>\w+)?\.[a-z]\w*+)(?::\d\S*+ | (?=»))(?P<why>.*)"),
    rule(Kind.COUNT, r"(?:\[[A-Z]+\] )?Tests run: \d+, ++Failures: (\d+)(?:, Errors: (\d+))?+(?!.*Time elapsed)"),
    # JUnit 4 alone and under Ant; Gradle
    rule(Kind.REPORT, r"\d+\) (?P<name>\w[^\s(]*+\([\w.$]+\))$", more=r"(?!\d+\) |FAILURES!!!)"),
    rule(
        Kind.REPORT,
        r"Testcase: (?P<name>\S+) took ",
        then=r" ++(?:FAILED|Caused an ERROR)$",
        under=r"Testsuite: (\S+)",
        more=r"(?!Test(?:case|suite)?\b|Running |BUILD )",
    ),
    rule(
        Kind.REPORT,
        r"Testcase: (?P<name>\S+): ++(?:FAILED|Caused an ERROR)$",
        more=r"(?!Test(?:case|suite)?\b|Running |BUILD )",
    ),
    rule(Kind.REPORT, r"(?:Gradle Test Executor \d+ > )?(?P<name>\w[^>]* > .+) FAILED$", more=r" "),
    rule(Kind.COUNT, r"\d+ tests? completed, (\d+) failed"),
    # ScalaTest, and JUnit under sbt
    rule(
        Kind.REPORT,
        r"(?:\[info\] )? *+(?:- )?(?P<name>\S.*?) \*\*\* (?:FAILED|ABORTED) \*\*\*",
        under=r"(?:\[info\] )?([A-Z][\w$]+):$",
        more=r"(?:\[info\] )?  (?! *+- |.*\*\*\* FAILED)",
    ),
    rule(Kind.REPORT, r"\[error\] Test (?P<name>\S+) failed: (?P<why>.*?)(?:, took [\d.]+ ?s\w*)?$"),
    rule(Kind.COUNT, r"(?:\[info\] )?Tests: succeeded \d+, failed (\d+)"),
    # dotnet test, and the consoles of xUnit and NUnit
    rule(
        Kind.REPORT,
        r" *+(?:Failed|X) ++(?P<name>\S.*?)(?: \[[^\]]*+\])?$",
        then=r" *+Error Message:$",
        through=r" *+Stack Trace:$",
        more=r"   ",
    ),
    rule(Kind.REPORT, r" *+failed (?P<name>\S.*) \((?:\d+m?[smh] ?)+\)$", more=DEEPER),
    rule(Kind.REPORT, r" ++(?P<name>[\w.+]+(?:\(.*\))?) \[FAIL\]$", more=DEEPER),
    rule(Kind.MARK, r"\[xUnit\.net [\d:.]+\] ++(?P<name>.+) \[FAIL\]$"),
    rule(Kind.REPORT, r"\d+\) (?:Failed|Error) : (?P<name>.+)", through=r" *+at ", more=r" |at "),
    rule(
        Kind.COUNT, r"(?:Failed|Passed)! ++- Failed: ++(\d+)", r"Total tests: .*Failed: (\d+)", r" ++[Ff]ailed: (\d+)$"
    ),
)

_RUBY_PHP_AND_ELIXIR = (
    # RSpec
    rule(Kind.REPORT, r"  (?P<n>\d+)\) (?P<name>.+)", then=r"(?= {5,}(?:Failure/Error:|Got \d+ fail))", more=r"   "),
    rule(
        Kind.REPORT,
        r"An error occurred (?P<name>while loading \S+?|in an? `.+` hook)\.$",
        through=r"# \S+:\d+",
        more=r"# ",
    ),
    rule(Kind.COUNT, r"\d+ examples?, (\d+) failures?(?:.*, (\d+) errors? occurred)?"),
    rule(Kind.NOISE, r"Failed examples:$", more=r"rspec "),
    # minitest, its reporters, Rails and test-unit
    rule(
        Kind.REPORT,
        r" *+(?:\d+\) )?(?:Failure|Error):$",
        then=r"(?P<name>.+#.+?|test\w+\(\S+\))(?: \[.*\])?:$",
        more=r"(?! *+(?:\d+\) )?(?:Failure|Error|Skipped):$|\d+ (?:runs|tests), |(?:bin/)?rails test |Finished in )",
    ),
    rule(
        Kind.REPORT,
        r"  (?P<name>test_.+?) ++(?:FAIL|ERROR) \([\d.]+s\)$",
        under=r"([A-Z][\w:]+)$",
        more=r"Minitest::| {4}",
    ),
    rule(
        Kind.REPORT,
        r"(?:Failure|Error): (?P<name>test[_:].{1,200}?\([^()]++\))(?:: (?P<why>.+)|:)?$",
        more=r"(?!={20})",
    ),
    rule(Kind.COUNT, r"\d+ (?:runs|tests), \d+ assertions, (\d+) failures, (\d+) errors"),
    # PHPUnit lists skipped, incomplete and risky tests, and warnings, in the same form as failures.
    rule(
        Kind.NOISE,
        r"There (?:was|were) \d+ (?:skipped|incomplete|risky|PHPUnit|warning)|\d+ tests? triggered \d+ ",
        more=r"(?!--$|FAILURES!|ERRORS!|OK|WARNINGS!|Tests: )",
    ),
    rule(
        Kind.REPORT,
        r"\d+\) (?P<name>[\w\\]+::\w+(?: with data set (?:#\d+|\".*?\"))?)",
        more=r"(?!\d+\) [\w\\]+::|--$|FAILURES!|ERRORS!|There (?:was|were) \d)",
    ),
    rule(Kind.COUNT, r"Tests: \d+, Assertions: \d+(?:, Errors: (\d+))?(?:, Failures: (\d+))?"),
    # ExUnit
    rule(Kind.REPORT, r" {1,2}\d+\) (?P<name>(?:test|doctest|property|feature) .+ \([\w.]+\))$", more=r" {5}"),
    rule(Kind.COUNT, r"(?:\d+ (?:doctests?|propert(?:y|ies)|features?|tests?), )+(\d+) failures?"),
)

_SCRIPT = r"\S+\.[cm]?[jt]sx?"
_JAVASCRIPT_AND_TAP = (
    # vitest and jest
    rule(
        Kind.REPORT,
        rf" ?FAIL  (?P<name>(?:\S+ ++)?{_SCRIPT}(?: > .+|(?= \[ )))",
        more=r"(?! ?FAIL  |⎯{3}| ++Test Files )",
    ),
    rule(Kind.REPORT, r"⎯++ (?P<name>Unhandled (?:Rejection|Error)|Uncaught Exception) ⎯++$", more=r"(?!⎯|This error)"),
    rule(Kind.COUNT, r" ++Tests  (?:(\d+) failed|\d+ passed)"),
    rule(Kind.REPORT, r"  ● (?!Console$)(?P<name>.+)", more=r"   "),
    rule(Kind.SUITE, rf" ?FAIL ++(?P<name>(?:\S+ )?{_SCRIPT})", output=r"(?!Test Suites: | ?PASS )"),
    rule(Kind.COUNT, r"Tests: ++(\d+) failed, "),
    # Playwright, Jasmine and Karma
    rule(Kind.REPORT, r"  \d+\) (?P<name>(?:\[.+\] › )?\S+:\d+:\d+ › .+?)[ ─=]*+$", more=r"   "),
    rule(Kind.COUNT, r"  (\d+) failed$", more=r" {4}"),
    rule(Kind.NOISE, PLAYWRIGHT_FLAKY, more=r" {4}"),
    rule(Kind.REPORT, r"(?P<n>\d+)\) (?P<name>.+)", then=r" ++Message:$", more=r" "),
    rule(Kind.COUNT, r"\d+ specs?, (\d+) failures?"),
    rule(Kind.REPORT, r"[A-Z][A-Za-z ]+ [\d.]+ \([^)]+\) (?P<name>.+) FAILED$", more=r" "),
    # mocha prints each suite in a test's name on its own line. Old versions print the whole name on one.
    rule(
        Kind.REPORT,
        r"  (?P<n>\d+)\) (?P<name>.+)",
        then=r"(?P<name>(?: {7,}+(?!#).*[^:\n]\n)*+ {7,}+.+):$",
        through=r" {6}at ",
        more=r"   ",
    ),
    rule(Kind.REPORT, r"  (?P<n>\d+)\) (?P<name>.+):$", then=r"(?= {5})", through=r" {6}at ", more=r"   "),
    rule(Kind.COUNT, r"  (\d+) failing$", late=True),
    # node --test. A suite that failed only through its tests has nothing below it, and a crashed file has no reason.
    rule(Kind.NOISE, r"✖ .+ \([\d.]+ms\)$", then=r"  'test failed'$"),
    rule(Kind.REPORT, r" *+✖ (?P<name>.+) \([\d.]+ms\)$", then=r"(?= )", more=DEEPER),
    rule(Kind.COUNT, r"ℹ fail (\d+)$", late=True),
    # TAP, from node, tape, bats and Perl
    rule(
        Kind.NOISE,
        r" *+not ok \d+",
        then=r"(?= ++---\n(?:.*\n){1,4} ++(?:failureType: 'subtestsFailed'|exitCode: ))",
        more=DEEPER,
    ),
    rule(
        Kind.REPORT,
        r"not ok (?P<n>\d+) (?P<name>.+)",
        then=r"  ---(?=\n {4}operator:)",
        under=r"# (.+)",
        more=r" ",
    ),
    rule(
        Kind.REPORT,
        r" *+not ok (?P<n>\d+) (?!.*# (?i:todo|skip))(?:- )?(?P<name>.+?)(?: # time=.*| in \d+m?s(?:ec)?)?$",
        under=r"# Subtest: (.+)",
        more=rf"# (?!Subtest|(?:tests|pass|fail) +\d)|{DEEPER}",
    ),
    rule(Kind.REPORT, r" *+#   Failed test '(?P<name>.+)'$", more=r" *+#  (?! Failed test)"),
    rule(Kind.TEST, r"(?P<name>\S+) ++\(Wstat: .* Failed: 0\)$", more=r"  "),
    rule(Kind.COUNT, r"\S+ ++\(Wstat: .* Failed: (\d+)\)$", more=r"  "),
    rule(Kind.COUNT, r"# fail ++(\d+)$"),
)

RULES = (*_PYTHON, *_NATIVE, *_JVM_AND_DOTNET, *_RUBY_PHP_AND_ELIXIR, *_JAVASCRIPT_AND_TAP)

# GUESSES are for runners that have no rules of their own.
_TIME = r"(?: \(?\[?[\d.]+ ?m?s\)?\]?)?"
_NOUN = r"(?:tests?|specs?|examples?|scenarios?|cases?|checks?|passed|passing|pass|success(?:es)?|succeeded|total)"
GUESSES = (
    rule(
        Kind.MARK,
        rf" *+(?:[✗✘✕×✖❌⨯] ++(?:\[fail\]: )?|\[ ?(?:FAIL|Fail)(?:ED)? ?\] ++|FAIL(?:ED)?(?:: | ++(?:\[.*?\] )?))"
        rf"(?!\d+ (?:problem|error|test|of))(?P<name>\w.*?){_TIME}$",
        more=DEEPER,
    ),
    rule(
        Kind.MARK,
        rf"(?=.*FAIL) *+(?P<name>\w.{{0,200}}?)(?: ?\.{{2,}}+ ?|: | {{2,}}+| \[)(?:FAIL|FAILED)\]?{_TIME}$",
        more=DEEPER,
    ),
    rule(
        Kind.ROUGH_COUNT,
        rf"(?i:(?=.{{0,160}}$)(?=.*(?:\d {_NOUN}\b|\b{_NOUN}(?: run)?[:= ]++\d))"
        rf"(?!.*(?:assertion|suites?:|test files|subtests|time elapsed|❯))"
        r".*?(?:(?<![\w.#/:-])(\d+) (?:of \d+ )?(?:tests? |specs? |examples? )?fail(?:ed|ing|ures?)?\b(?!:)"
        r"|\bfail(?:ed|ures?|s)?(?: ?[:=] *+| (?=\d+(?: \||,)))(\d+)\b))",
    ),
)
