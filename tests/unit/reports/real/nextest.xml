<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="5" failures="3" errors="0" uuid="1fabd07d-d733-478c-91a7-c625b560d948" timestamp="2026-12-31T05:40:40.013+00:00" time="0.081">
    <testsuite name="shop" tests="4" disabled="0" errors="0" failures="2">
        <testcase name="tests::adds" classname="shop" timestamp="2026-12-31T05:40:40.013+00:00" time="0.008">
            <failure message="thread &apos;tests::adds&apos; (22747) panicked at src/lib.rs:4:25" type="test failure with exit code 101">thread &apos;tests::adds&apos; (22747) panicked at src/lib.rs:4:25:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <rerunFailure timestamp="2026-12-31T05:40:40.024+00:00" time="0.007" message="thread &apos;tests::adds&apos; (22749) panicked at src/lib.rs:4:25" type="test failure with exit code 101">thread &apos;tests::adds&apos; (22749) panicked at src/lib.rs:4:25:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test tests::adds ... FAILED

failures:

failures:
    tests::adds

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;tests::adds&apos; (22749) panicked at src/lib.rs:4:25:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test tests::adds ... FAILED

failures:

failures:
    tests::adds

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;tests::adds&apos; (22747) panicked at src/lib.rs:4:25:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
        <testcase name="tests::crashes" classname="shop" timestamp="2026-12-31T05:40:40.031+00:00" time="0.008">
            <failure message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)</failure>
            <rerunFailure timestamp="2026-12-31T05:40:40.040+00:00" time="0.008" message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)
                <system-out>
running 1 test
</system-out>
                <system-err></system-err>
            </rerunFailure>
            <system-out>
running 1 test
</system-out>
            <system-err></system-err>
        </testcase>
        <testcase name="tests::empty" classname="shop" timestamp="2026-12-31T05:40:40.049+00:00" time="0.008">
        </testcase>
        <testcase name="tests::flaky" classname="shop" timestamp="2026-12-31T05:40:40.067+00:00" time="0.008">
            <flakyFailure timestamp="2026-12-31T05:40:40.057+00:00" time="0.009" message="thread &apos;tests::flaky&apos; (22757) panicked at src/lib.rs:6:80" type="test failure with exit code 101">thread &apos;tests::flaky&apos; (22757) panicked at src/lib.rs:6:80:
no answer after 30 s
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test tests::flaky ... FAILED

failures:

failures:
    tests::flaky

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;tests::flaky&apos; (22757) panicked at src/lib.rs:6:80:
no answer after 30 s
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </flakyFailure>
        </testcase>
    </testsuite>
    <testsuite name="shop::stock" tests="1" disabled="0" errors="0" failures="1">
        <testcase name="counts" classname="shop::stock" timestamp="2026-12-31T05:40:40.076+00:00" time="0.008">
            <failure message="thread &apos;counts&apos; (22761) panicked at tests/stock.rs:1:23" type="test failure with exit code 101">thread &apos;counts&apos; (22761) panicked at tests/stock.rs:1:23:
the shelf is empty
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <rerunFailure timestamp="2026-12-31T05:40:40.085+00:00" time="0.009" message="thread &apos;counts&apos; (22763) panicked at tests/stock.rs:1:23" type="test failure with exit code 101">thread &apos;counts&apos; (22763) panicked at tests/stock.rs:1:23:
the shelf is empty
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test counts ... FAILED

failures:

failures:
    counts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;counts&apos; (22763) panicked at tests/stock.rs:1:23:
the shelf is empty
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test counts ... FAILED

failures:

failures:
    counts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;counts&apos; (22761) panicked at tests/stock.rs:1:23:
the shelf is empty
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
    </testsuite>
</testsuites>
