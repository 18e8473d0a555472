"""A report adds to what the log shows, and hides nothing."""

import random
import time

import pytest

from bot.core.triage import diagnose
from bot.core.triage.logs.key_line import find_key_line
from tests.unit.reports.reading import UNKNOWN_LOG, case, failure_of, suite, titles

FLAKE = "FAILED t.py::test_a - TimeoutError: too slow\n"
REPORT = suite(case("test_a"))
COMPILER = "src/cart.c:4:12: error: 'cuont' undeclared\n"
SANITIZER = "==7==ERROR: AddressSanitizer: heap-use-after-free\nSUMMARY: AddressSanitizer: heap-use-after-free in add\n"
CRASH = "./run.sh: line 3:    71 Segmentation fault      (core dumped) ./stock\n"
EXIT = "##[error]Process completed with exit code {}.\n"


def step(output, code=1):
    return f"##[group]Run ./run.sh\nshell: sh\n##[endgroup]\n{output}{EXIT.format(code)}"


def test_a_report_alone_has_the_signature_that_the_log_would_have():
    assert failure_of(step(UNKNOWN_LOG), REPORT).signature == diagnose([FLAKE.encode()]).signature


def test_a_report_completes_a_log_that_names_only_some_tests():
    log = FLAKE + "2 failed, 7 passed in 0.31s\n"
    failure = failure_of(log, suite(case("test_a"), case("test_b", "assert 1 == 2")))
    assert failure.signature and not diagnose([log.encode()]).signature
    assert find_key_line(failure, failure.faults[1]) == "assert 1 == 2" and "E   assert 1 == 2" in failure.lines


@pytest.mark.parametrize(
    "log", [FLAKE, COMPILER, CRASH, UNKNOWN_LOG, "curl: (6) Could not resolve host: example.org\n"]
)
def test_a_green_report_changes_nothing(log):
    assert failure_of(log, suite(case("test_a", tag=""))) == diagnose([log.encode()])


@pytest.mark.parametrize(("log", "shown"), [(COMPILER, "cuont"), (SANITIZER, "use-after-free"), (CRASH, "Segment")])
def test_many_failed_tests_crowd_out_no_error(log, shown):
    failure = failure_of(step(log), suite(*(case(f"test_{n}") for n in range(150))))
    assert shown in "\n".join(failure.lines) and len(failure.faults) == 101


@pytest.mark.slow
def test_a_report_completes_a_log_that_is_too_long_to_keep():
    log = "replica 7 is in state FAILOVER_READY\n" * 100_000 + FLAKE
    assert not diagnose([log.encode()]).signature
    assert failure_of(log, REPORT).signature == diagnose([FLAKE.encode()]).signature


def test_the_weaker_match_goes_by_the_reports_tests_too():
    first, again, other = (failure_of(CRASH, suite(case(name))) for name in ("test_a", "test_a", "test_b"))
    assert not first.signature and first.fingerprint == again.fingerprint != other.fingerprint


def test_a_crashed_program_stays_a_fault_beside_its_failed_test():
    log = "1/1 Test #1: stock ....***Exception: SegFault  0.01 sec\n"
    output = "<system-out>s.cc:3: Failure\nno\n[  FAILED  ] Stock.Counts (0 ms)</system-out>"
    failure = failure_of(log, suite(f"<testcase name='stock' classname='stock'><failure/>{output}</testcase>"))
    assert titles(failure.faults) == ["Stock.Counts (stock)", "stock"]


def test_a_tests_own_exception_in_an_unknown_log_is_no_second_fault():
    assert titles(failure_of("TimeoutError: too slow\n", REPORT).faults) == ["t.py::test_a"]


def test_a_recovered_test_excuses_only_the_same_failure():
    report = suite(case("test_a", tag="flakyFailure"))
    assert failure_of(FLAKE, report).faults == ()
    assert titles(failure_of("FAILED t.py::test_a - assert 1 == 2\n", report).faults) == ["t.py::test_a"]


def test_an_outage_in_every_test_is_infrastructure():
    outage = case("test_a", "OSError: Temporary failure in name resolution")
    assert failure_of(UNKNOWN_LOG, suite(outage)).infrastructure
    assert not failure_of(UNKNOWN_LOG, suite(outage, case("test_b"))).infrastructure


def test_secrets_are_masked_everywhere():
    token = "ghp_" + "a1B2" * 9
    cases = (case(f"test[{token} hunter2!]", f"KeyError: {token} hunter2!", tag) for tag in ("error", "flakyError"))
    failure = failure_of(UNKNOWN_LOG, suite(*cases), secrets=["hunter2!"])
    assert failure.faults and failure.recovered and "a1B2" not in repr(failure) and "hunter2" not in repr(failure)


NAMES = ["test_a", "test_ab", "test_A", "test_a[1]", "test_a[2]", "test_a[x.y]", "test_a[x/y]", "test_a[x y]"]
TESTS = [(module, name) for module in ("t", "u", "sub/t") for name in NAMES]
OTHER_TROUBLE = [COMPILER, SANITIZER, CRASH, "Killed\n", "Fatal Python error: Aborted\n", "9 examples, 7 failures\n"]


def in_log(tests):
    return "".join(f"FAILED {module}.py::{name} - TimeoutError: too slow\n" for module, name in tests)


def in_report(tests):
    return [case(name, classname=module.replace("/", ".")) for module, name in tests]


def is_retried(failure, evidence):
    known = (fault.infrastructure or evidence.intersection(fault.ids) for fault in failure.faults)
    return bool(failure.signature and failure.faults) and (failure.signature in evidence or all(known))


@pytest.mark.parametrize("seed", range(4))
def test_no_added_failure_is_retried_as_a_flake(seed):
    chance = random.Random(seed)
    for _ in range(15):
        new, *flakes = chance.sample(TESTS, chance.randint(2, 4))
        log = UNKNOWN_LOG + in_log(flakes[: chance.randint(0, len(flakes))])
        cases = in_report(flakes)
        flaked = failure_of(step(log), suite(*cases))
        evidence = {flaked.signature, *(id for fault in flaked.faults for id in fault.ids)}
        assert is_retried(failure_of(step(log), suite(*chance.sample(cases, len(cases)))), evidence)

        more = suite(*chance.sample([*cases, *in_report([new])], len(cases) + 1))
        teardown = case(flakes[0][1], "KeyError: 'till'", "error", flakes[0][0].replace("/", "."))
        trouble = chance.choice(OTHER_TROUBLE)
        worse = {
            "in the report": (step(log), more),
            "in a second report": (step(log), suite(*cases), suite(*in_report([new]))),
            "in a report that is cut short": (step(log), more[: chance.randrange(len(more))]),
            "in the same test's teardown": (step(log), suite(*cases, teardown)),
            "in the log": (step(log + in_log([new])), suite(*cases)),
            "in the log, though it passed in the report": (
                step(in_log([new]) + log),
                suite(*cases, case(new[1], tag="", classname=new[0].replace("/", "."))),
            ),
            "in another step": (step(log) + step(in_log([new])), suite(*cases)),
            trouble: (step(log + trouble), suite(*cases)),
            "in the exit code": (step(log, 139), suite(*cases)),
        }
        for where, (worse_log, *reports) in worse.items():
            assert not is_retried(failure_of(worse_log, *reports), evidence), (where, worse_log, reports)


DEATHS = [
    *map(EXIT.format, (127, 130, 132, 3221225477)),
    "+++++++++++ Timeout +++++++++++\n",
    "!!!!!!!!!! KeyboardInterrupt !!!!!!!!!!\n",
    "INTERNALERROR> KeyError: 'x'\n",
    "[gw0] node down: Not properly terminated\n",
    "Build timed out (after 3 minutes). Marking the build as aborted.\n",
    "Process 'Gradle Test Executor 1' finished with non-zero exit value 134\n",
    "The active test run was aborted. Reason: Test host process crashed\n",
    "    Jest worker encountered 4 child process exceptions, exceeding retry limit\n",
]


@pytest.mark.parametrize("death", DEATHS)
@pytest.mark.parametrize("log", [UNKNOWN_LOG, FLAKE])
def test_a_report_hides_no_runners_death(log, death):
    assert not failure_of(step(log + death), REPORT).signature


@pytest.mark.parametrize("code", [1, 2, 8, 101, 255])
def test_a_runners_own_exit_code_is_no_death(code):
    assert failure_of(step(UNKNOWN_LOG, code), REPORT).signature


def test_a_reason_past_those_that_are_kept_leaves_no_signature():
    problems = "<failure>E   TimeoutError: too slow</failure>" * 10 + "<error>E   KeyError: 'till'</error>"
    assert not failure_of(UNKNOWN_LOG, suite(f"<testcase classname='t' name='test_a'>{problems}</testcase>")).signature


def many_reasons():
    trace = "some line\n" * 300
    return "".join(f"<failure>E   KeyError: {key}\n{trace}</failure>" for key in "abcdefghij")


def many_tests():
    return "<failure/><system-out>" + "".join(f"[  FAILED  ] S.t{each}\n" for each in range(1000)) + "</system-out>"


def many_lines():
    return "<failure/><system-out>" + "some line\n" * 6000 + "</system-out>"


@pytest.mark.slow
@pytest.mark.parametrize("body", [many_reasons, many_tests, many_lines])
def test_a_report_with_too_many_faults_is_left_out_quickly(body):
    report = suite(*(f"<testcase classname='p{n}' name='p{n}'>{body()}</testcase>" for n in range(300)))
    start = time.process_time()
    failure = failure_of(in_log(("u", f"test_{n}") for n in range(100)), report)
    assert time.process_time() - start < 20 and "1,000 failures" in failure.left_out[0] and not failure.signature
