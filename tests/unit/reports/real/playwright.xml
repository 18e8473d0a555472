<testsuites id="" name="" tests="4" failures="2" skipped="0" errors="0" time="19.652292000000003">
<testsuite name="a.spec.js" timestamp="2026-12-31T06:10:17.785Z" hostname="chromium" tests="2" failures="1" skipped="0" time="0.11" errors="0">
<testcase name="cart › adds" classname="a.spec.js" time="0.03">
<system-out>
<![CDATA[
[[ATTACHMENT|test-results/a-cart-adds-chromium/error-context.md]]
]]>
</system-out>
<rerunFailure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe" time="0.02">
<stackTrace>
<![CDATA[Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1
    at /home/ci/shop/pw/a.spec.js:2:54]]>
</stackTrace>
<system-out>
<![CDATA[
[[ATTACHMENT|test-results/a-cart-adds-chromium-retry1/error-context.md]]
]]>
</system-out>
</rerunFailure>
<failure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe">
<![CDATA[  [chromium] › a.spec.js:2:27 › cart › adds ────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      1 | const {test,expect}=require('@playwright/test')
    > 2 | test.describe('cart',()=>{test('adds',()=>{expect(1).toBe(2)}); test('fl',({},i)=>{expect(i.retry).toBe(1)})})
        |                                                      ^
      3 |
        at /home/ci/shop/pw/a.spec.js:2:54

    Error Context: ../test-results/a-cart-adds-chromium/error-context.md

    Retry #1 ───────────────────────────────────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      1 | const {test,expect}=require('@playwright/test')
    > 2 | test.describe('cart',()=>{test('adds',()=>{expect(1).toBe(2)}); test('fl',({},i)=>{expect(i.retry).toBe(1)})})
        |                                                      ^
      3 |
        at /home/ci/shop/pw/a.spec.js:2:54

    Error Context: ../test-results/a-cart-adds-chromium-retry1/error-context.md
]]>
</failure>
</testcase>
<testcase name="cart › fl" classname="a.spec.js" time="0.018">
<flakyFailure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe" time="0.042">
<stackTrace>
<![CDATA[Error: expect(received).toBe(expected) // Object.is equality

Expected: 1
Received: 0
    at /home/ci/shop/pw/a.spec.js:2:100]]>
</stackTrace>
<system-out>
<![CDATA[
[[ATTACHMENT|test-results/a-cart-fl-chromium/error-context.md]]
]]>
</system-out>
</flakyFailure>
</testcase>
</testsuite>
<testsuite name="a.spec.js" timestamp="2026-12-31T06:10:17.785Z" hostname="firefox" tests="2" failures="1" skipped="0" time="0.161" errors="0">
<testcase name="cart › adds" classname="a.spec.js" time="0.045">
<system-out>
<![CDATA[
[[ATTACHMENT|test-results/a-cart-adds-firefox/error-context.md]]
]]>
</system-out>
<rerunFailure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe" time="0.029">
<stackTrace>
<![CDATA[Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1
    at /home/ci/shop/pw/a.spec.js:2:54]]>
</stackTrace>
<system-out>
<![CDATA[
[[ATTACHMENT|test-results/a-cart-adds-firefox-retry1/error-context.md]]
]]>
</system-out>
</rerunFailure>
<failure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe">
<![CDATA[  [firefox] › a.spec.js:2:27 › cart › adds ─────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      1 | const {test,expect}=require('@playwright/test')
    > 2 | test.describe('cart',()=>{test('adds',()=>{expect(1).toBe(2)}); test('fl',({},i)=>{expect(i.retry).toBe(1)})})
        |                                                      ^
      3 |
        at /home/ci/shop/pw/a.spec.js:2:54

    Error Context: ../test-results/a-cart-adds-firefox/error-context.md

    Retry #1 ───────────────────────────────────────────────────────────────────────────────────────

    Error: expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      1 | const {test,expect}=require('@playwright/test')
    > 2 | test.describe('cart',()=>{test('adds',()=>{expect(1).toBe(2)}); test('fl',({},i)=>{expect(i.retry).toBe(1)})})
        |                                                      ^
      3 |
        at /home/ci/shop/pw/a.spec.js:2:54

    Error Context: ../test-results/a-cart-adds-firefox-retry1/error-context.md
]]>
</failure>
</testcase>
<testcase name="cart › fl" classname="a.spec.js" time="0.05">
<flakyFailure message="expect(received).toBe(expected) // Object.is equality" type="expect.toBe" time="0.037">
<stackTrace>
<![CDATA[Error: expect(received).toBe(expected) // Object.is equality

Expected: 1
Received: 0
    at /home/ci/shop/pw/a.spec.js:2:100]]>
</stackTrace>
<system-out>
<![CDATA[
[[ATTACHMENT|test-results/a-cart-fl-firefox/error-context.md]]
]]>
</system-out>
</flakyFailure>
</testcase>
</testsuite>
</testsuites>