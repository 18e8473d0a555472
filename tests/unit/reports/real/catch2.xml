<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="catchbin" errors="1" failures="2" tests="3" hostname="tbd" time="0.000" timestamp="2026-12-31T06:14:58Z">
    <testcase classname="catchbin.global" name="cart adds" time="0.000" status="run">
      <failure message="1+1==3" type="CHECK">
FAILED:
  CHECK( 1+1==3 )
with expansion:
  2 == 3
at c.cpp:3
      </failure>
    </testcase>
    <testcase classname="catchbin.global" name="cart adds/when empty" time="0.000" status="run">
      <failure message="2==5" type="CHECK">
FAILED:
  CHECK( 2==5 )
with expansion:
  2 == 5
at c.cpp:3
      </failure>
    </testcase>
    <testcase classname="catchbin.global" name="till" time="0.000" status="run">
      <error type="TEST_CASE">
FAILED:
boo
at c.cpp:4
      </error>
    </testcase>
    <system-out/>
    <system-err/>
  </testsuite>
</testsuites>
