<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="1" failures="1" errors="0" uuid="3ee9de74-0409-4bc6-8b27-6aca79db973f" timestamp="2026-12-31T05:40:40.291+00:00" time="0.009">
    <testsuite name="shop" tests="1" disabled="0" errors="0" failures="1">
        <testcase name="tests::flaky" classname="shop" timestamp="2026-12-31T05:40:40.292+00:00" time="0.008">
            <failure message="thread &apos;tests::flaky&apos; (22799) panicked at src/lib.rs:6:80" type="test failure with exit code 101">thread &apos;tests::flaky&apos; (22799) panicked at src/lib.rs:6:80:
no answer after 30 s
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <system-out>
running 1 test
test tests::flaky ... FAILED

failures:

failures:
    tests::flaky

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 4 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;tests::flaky&apos; (22799) panicked at src/lib.rs:6:80:
no answer after 30 s
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
    </testsuite>
</testsuites>
