<testsuite name="Mocha Tests" tests="3" failures="0" errors="3" skipped="-1" timestamp="Thu, 31 Dec 2026 06:10:14 GMT" time="0.011">
<testcase classname="cart" name="adds" file="/home/ci/shop/mo/a.js" time="0.001"><failure>1 == 2

      + expected - actual

      -1
      +2
      
AssertionError [ERR_ASSERTION]: 1 == 2
    at Context.&#x3C;anonymous&#x3E; (mo/a.js:2:44)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
<testcase classname="cart" name="ok" file="/home/ci/shop/mo/a.js" time="0"/>
<testcase classname="cart in" name="adds" file="/home/ci/shop/mo/a.js" time="0"><failure>boo
Error: boo
    at Context.&#x3C;anonymous&#x3E; (mo/a.js:2:96)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
<testcase classname="db" name="&#x22;before all&#x22; hook for &#x22;reads&#x22;" file="/home/ci/shop/mo/a.js" time="0"><failure>no db
Error: no db
    at Context.&#x3C;anonymous&#x3E; (mo/a.js:3:38)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
</testsuite>
