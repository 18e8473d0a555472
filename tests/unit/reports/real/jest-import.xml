<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="2" errors="0" time="0.477">
  <testsuite name="cart" errors="0" failures="2" skipped="1" timestamp="2026-12-31T05:44:01" time="0.145" tests="4">
    <testcase classname="cart is empty" name="cart is empty" time="0.002">
    </testcase>
    <testcase classname="cart adds up" name="cart adds up" time="0.003">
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
</testsuites>