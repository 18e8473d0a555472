"""The closing errors of wrappers: tools such as make and npm that run others. These never say what failed."""

import re

from bot.core.triage.logs.rules.base import EXCEPTION_NAME, Kind, rule

_EXIT = (
    r"(?i:.*?\b(?:(?:exit(?:ed|ing)?|fail(?:ed|ure)|returned|finished|terminated|completed) with (?:an? )?"
    r"(?:non-?zero )?"
    r"(?:(?:exit|error|return|status|code|value)[ :-]*+)*+"
    r"|(?:exit|return|error)[ -]?(?:code|status|value)[ :=]*+(?:was )?"
    r")[('`]?-?(?![45]\d\d\b)\d+\W*+$)"  # 4xx and 5xx are HTTP's, and say what went wrong
)
# A line of only these words and numbers names no cause: "Error: some tests failed", "Found 2 errors in 1 file".
_EMPTY_WORDS = (
    "an?|the|some|one|or|more|there|was|were|are|has|have|had|with|in|of|and|due|to|see|above|for|details|previous|"
    "found|occurred|errors?|errored|fatal|fail|failed|failures?|failing|exception|exit|exited|exiting|returned|finished|"
    "aborting|aborted|non|zero|code|status|build|job|step|script|command|process|task|tests?|checks?|run|suites?|lint|"
    "linting|problems?|issues?|warnings?|files?|result|results|summary|total|time|s|info|informations?"
)
_OF_FAILURE = r"(?=.*(?:error|fatal|fail|exit|abort|problem|issue|warning|total time))(?!.*(?:test|check) #?\d+ )"
_ANY = (
    _EXIT,
    rf"(?:{EXCEPTION_NAME}: )?(?i:{_OF_FAILURE}(?:[\W\d]*+(?:{_EMPTY_WORDS})\b)++[\W\d]*+$)",
    r"(?i:\W*+(?:error: )?(?:giving up|aborting|exiting|download failed\W*$))",
    r"(?:subprocess\.)?CalledProcessError: |(?:\w*Error: )?Command failed(?::| with)|Node\.js v\d",
)
_RUNNERS = (
    r"(?:Error: |ERROR: )?(?:Process completed with exit code|script returned exit code|The process '.*' failed)",
    r"(?:Bash|PowerShell|Cmd\.exe) exited with code|\W*+Error: The command exited with status|user command error: ",
    r"(?:Error: )?The operation was canceled|Cleaning up orphan|The command \".*\" (?:failed and )?exited with",
    r"The command \".*\" failed \d+ times|Your build has been stopped|travis_(?:time|fold):",
    # The hooks of runners in containers
    r"(?:Error: )*+(?:failed to run (?:script|container) step: command terminated|Executing the custom container)",
    # Jenkins and its publishers
    r"Finished: [A-Z]+$|GitHub has been notified|Also: .*ErrorAction|Recording test results|Archiving artifacts",
    r"ERROR: (?:Step [‘'].*[’'] (?:failed|aborted)|No artifacts found|Error (?:cloning|fetching) remote repo"
    r"|Maximum checkout)",
    r"\S*(?:AbortException: )?No test report files were found|\[WS-CLEANUP\]|Sending e-?mails? to|Setting status of ",
    r"Notifying upstream projects|Email was triggered|Publishing \w+|\[(?:htmlpublisher|Checks API|PostBuildScript)\]",
)
_NPM = (
    r"npm (?:error|ERR!)(?:$| ++(?:"
    r"A complete log|Lifecycle script|Test failed|code (?:ELIFECYCLE|\d+)$|errno \d+$|Exit status \d|Failed at the |"
    r"(?:path|workspace|location|argv|cwd|System|Linux|Darwin|Windows_NT|in workspace:|at location:) "
    r"|(?:node|npm) ++v\d|"
    r"command (?:failed|sh -c|C:)|\S+@\S* \S+: `|This is (?:probably not|most likely) a problem|not with npm|"
    r"Make sure you have the latest|If you do, this is|Tell the author|You can get (?:information|their)"
    r"|Or if that isn|"
    r"There is likely additional|Please include the following|Error: command failed|\S+debug(?:-\d)?\.log$))",
    r"npm (?:notice|WARN Local package)|info Visit https://yarnpkg|\W*+(?:ELIFECYCLE|ERR_PNPM_RECURSIVE_\w+)\b",
    r"> \S+@\S* \S+(?: \S+)?$|lerna ERR! .* exited \d|ERROR: \"\S+\" exited with|Aborted due to warnings",
)
_BUILD_TOOLS = (
    # make, ninja, CMake and compilers
    r"(?:g|mingw32-)?make(?:\.exe)?(?:\[\d+\])?: (?:\*\*\* (?:\[|Waiting)|(?:Leav|Enter)ing|Target |\[.*\(ignored\))",
    r"\S+:\d+: recipe for target|ninja: build stopped|FAILED: |compilation terminated|\d+ (?:errors?|warnings?) ",
    r" *+collect2: |\S+: error: linker command failed|-- Configuring incomplete|See also \"|Errors while running CTest",
    r"Output from these tests are in|Use \"--rerun-failed|For more information about (?:this|an) error"
    r"|Some errors have d",
    r"The following tests FAILED|Total Test time|Full log written to|Time Elapsed \d",
    # cargo, pip, git, Docker, tar and apt
    r"error: (?:could not compile `[^:]*$|aborting due to|test failed, to rerun)|warning: build failed"
    r"|(?:error: )?(?:stack )?backtrace:$",
    r" *+(?:error: subprocess-exited-with-error|note: This (?:error originates|is an issue))",
    r"ERROR: No matching distribution| *+(?:ERROR: )?Failed (?:building wheel|to build )|\[notice\] ",
    r"fatal: (?:Could not read from remote|early EOF|[Tt]he remote end hung|.*index-pack|expected flush|clone of)",
    r"error: \d+ bytes of body|fetch-pack: |Please make sure you have the correct|and the repository exists",
    r"Automatic merge failed|Failed to clone '|See 'docker run --help'|Run 'docker run --help'",
    r"(?:#\d+ )?ERROR: (?:failed to \w+: )*(?:process \"|executor failed)|The command '.*' returned a non-zero",
    r"tar: (?:Child returned|Error is not recoverable|Exiting with)|gzip: stdin: unexpected end",
    r"E: (?:Unable to fetch some archives|Some index files failed)",
    # tox and nox
    r"[\w.-]+: exit \d+ \(| ++[\w.-]+: (?:FAIL code|OK \(|SKIP|commands succeeded)| ++evaluation failed"
    r"|[\w.-]+: (?:FAIL ✖|OK ✔)",
    r"ERROR: ++(?:InvocationError|[\w.-]+: (?:commands failed|InvocationError|could not install deps))"
    r"|_++ summary _++$",
    r"nox > (?:Session \S+ failed|Command .* failed|Ran \w+ sessions|\* )|\.pkg: _exit>",
    # rake and Composer
    r"(?:rake|rails) aborted!|Tasks: TOP|\(See full trace by running|\S*ruby\S* .*\brspec\b.* failed$",
    # sbt
    r"\[error\] (?:\(.*\) (?:sbt\.TestsFailedException|Compilation failed|Nonzero exit)|Total time: |Failed: Total)",
    r"\[error\] (?:Nonzero exit code|java\.lang\.RuntimeException: Nonzero exit|    at )",
    # Maven
    r"\[ERROR\] (?:To see the full|Re-run Maven|For more information|(?:-> )?\[Help|After correcting|  mvn "
    r"|Command execution f)",
    r"\[ERROR\] (?:Please refer to|See \S+ for the individual|See dump files|COMPILATION ERROR|Tests run: )",
    r"\[ERROR\] Failed to execute goal .*?: (?:There (?:are|was|were) .*(?:failure|timeout|error)"
    r"|Command execution failed"
    r"|Compilation failure|You have \d+ \w+ violation|Failed during checkstyle|Failed to run task"
    r"|An Ant BuildEx.*returned)",
    r"\[INFO\] (?:Reactor Summary|.* \.* ?(?:SUCCESS|FAILURE|SKIPPED)(?: \[.*\])?$|Finished at|Final Memory"
    r"|Total time)",
    r"\[INFO\](?: -++)?$|org\.apache\.commons\.exec\.ExecuteException|Tests run: .*Time elapsed",
    # Gradle, Ant and Bazel
    r"FAILURE: Build |BUILD FAILED|\d+ actionable task|(?:> Task )?:\S+ FAILED$|\* What went wrong:"
    r"|Execution failed for task",
    r" *+> (?:There were failing tests|Compilation (?:failed|error)|.* See the reports? at"
    r"|A failure occurred while executing)",
    r"Deprecated Gradle features|You can use '--warning-mode|(?:See|For more on this.*) https://docs\.gradle",
    r"\S+\.xml:\d+: (?:\w+ returned: |The following error occurred|Compile failed|Test \S+ failed"
    r"|.*[Tt]ests? (?:failed|did not))|Total time: ",
    r"(?:INFO|ERROR|FAILED): (?:Build (?:completed|did NOT)|Elapsed time|\d+ process|Found \d+ )"
    r"|Target \S+ failed to build",
    r"ERROR: (?:Analysis of target|\S+BUILD\S* .* failed: \(Exit \d+\))|Use --(?:sandbox_debug|verbose_failures) ",
)
# What linters and test runners say after their findings.
_TOTALS = (
    r"Found \d+ errors? in |\[\*\] \d+ fixable|\d+ files? (?:would be |inspected|reformatted)|Oh no! "
    r"|\[warn\] Code style",
    r"Your code has been rated|\W*+\d+ errors? and \d+ warnings? potentially|FOUND \d+ ERROR|Checkstyle ends with",
    r"  × Some errors were emitted|pre-commit hook\(s\) made|If you are seeing this message in CI"
    r"|To run `pre-commit` as",
    r"All changes made by hooks|==\d+==(?:ABORTING| ERROR SUMMARY)|\w+Sanitizer: reported|\[doctest\] |assertions: ",
    r"This error originated in |The latest test that might|- (?:The error was thrown|If the error occurred after)",
    r"Test Suites: | ++Test Files |Snapshots: |Ran all test suites|!{3,} .* !{3,}$|(?:Expected Fail|Timeout): ++\d+$",
)
WRAPPER = re.compile("|".join((*_RUNNERS, *_NPM, *_BUILD_TOOLS, *_TOTALS, *_ANY)))

# What a wrapper that goes on to other work prints right after the output of a failed command.
# make's "Error 2" is left out, since it most often comes from a nested make.
# The group names the wrapper: two lines from one wrapper are two failures, while nested wrappers repeat one failure.
INNER_EXIT = re.compile(
    r"(g?make(?:\[\d+\])?): \*\*\* \[(?!.*-recursive\]).*\] Error (?!2$)\d+$|[\w.-]+: (exit) [1-9]\d* \("
    r"|ERROR: (InvocationError) for|(nox) > Command .* failed|(?:> Task )?:\S+ (FAILED)$"
    r"|The (command) \".*\" (?:failed and )?exited with [1-9]"
)

RULES = (
    rule(Kind.NOISE, r"\* (?:Try|Get more help)", more=r"> |Run with "),
    rule(Kind.NOISE, r"\[error\] (?:Failed tests|Error during tests):", more=r"\[error\]  "),
    rule(Kind.NOISE, r"FAILED: ", then=r"(?:cd |: && |/|\S+ (?:-|.* && )).*"),  # ninja, and the command that it ran
    rule(Kind.NOISE, r"error: \d+ targets? failed:", more=r" ++`"),
    rule(Kind.NOISE, r"Call Stack \(most recent call first\):", more=r" "),
    rule(Kind.NOISE, r"CMake Error at ", then=r"  (?:Build|CMake) step for \S+ failed.*"),
)
