<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="8"
	failures="4"
	disabled="1"
	skipped="2"
	hostname=""
	time="1"
	timestamp="2026-12-31T05:40:37"
	>
	<testcase name="empty" classname="empty" time="0.00330982" status="run">
		<system-out>opening the cart
</system-out>
	</testcase>
	<testcase name="adds" classname="adds" time="0.00285247" status="fail">
		<failure message=""/>
		<system-out>opening the cart
error: expected 4, got 3
</system-out>
	</testcase>
	<testcase name="crashes" classname="crashes" time="0.00266639" status="fail">
		<failure message=""/>
		<system-out>opening the cart
</system-out>
	</testcase>
	<testcase name="hangs" classname="hangs" time="1.00463" status="fail">
		<failure message=""/>
		<system-out>opening the cart
</system-out>
	</testcase>
	<testcase name="refund" classname="refund" time="0.00444511" status="notrun">
		<skipped message="SKIP_RETURN_CODE=77"/>
		<system-out>opening the cart
</system-out>
	</testcase>
	<testcase name="later" classname="later" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="stock" classname="stock" time="0.00435545" status="fail">
		<failure message=""/>
		<system-out>Running main() from ./googletest/src/gtest_main.cc
[==========] Running 3 tests from 1 test suite.
[----------] Global test environment set-up.
[----------] 3 tests from Stock
[ RUN      ] Stock.Empty
[       OK ] Stock.Empty (0 ms)
[ RUN      ] Stock.Counts
/home/ci/shop/stock.cc:3: Failure
Expected equality of these values:
  1 + 2
    Which is: 3
  4
[  FAILED  ] Stock.Counts (0 ms)
[ DISABLED ] Stock.DISABLED_Later
[ RUN      ] Stock.Skips
/home/ci/shop/stock.cc:5: Skipped

[  SKIPPED ] Stock.Skips (0 ms)
[----------] 3 tests from Stock (0 ms total)

[----------] Global test environment tear-down
[==========] 3 tests from 1 test suite ran. (0 ms total)
[  PASSED  ] 1 test.
[  SKIPPED ] 1 test, listed below:
[  SKIPPED ] Stock.Skips
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Stock.Counts

 1 FAILED TEST
  YOU HAVE 1 DISABLED TEST

</system-out>
	</testcase>
	<testcase name="missing" classname="missing" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: no-such-program</system-out>
	</testcase>
</testsuite>
