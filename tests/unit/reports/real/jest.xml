<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="5" failures="3" errors="0" time="0.742">
  <testsuite name="cart" errors="0" failures="2" skipped="1" timestamp="2026-12-31T05:40:44" time="0.408" tests="4">
    <testcase classname="cart is empty" name="cart is empty" time="0.003">
    </testcase>
    <testcase classname="cart adds up" name="cart adds up" time="0.004">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 4
Received: 3
    at Object.toBe (/home/ci/shop/src/cart.test.js:3:41)
    at new Promise (&lt;anonymous&gt;)
</failure>
    </testcase>
    <testcase classname="cart refunds" name="cart refunds" time="0">
      <skipped/>
    </testcase>
    <testcase classname=" closes" name=" closes" time="0.001">
      <failure>Error: the till is still open
    at Object.&lt;anonymous&gt; (/home/ci/shop/src/cart.test.js:6:30)
    at new Promise (&lt;anonymous&gt;)
</failure>
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="1" skipped="0" timestamp="2026-12-31T05:40:45" time="0.102" tests="1">
    <testcase classname=" closes" name=" closes" time="0.003">
      <failure>Error: the shelf is stuck
    at Object.&lt;anonymous&gt; (/home/ci/shop/src/stock.test.js:1:30)
    at new Promise (&lt;anonymous&gt;)
</failure>
    </testcase>
  </testsuite>
</testsuites>