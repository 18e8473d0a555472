<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1" disabled="1" errors="0" time="0" timestamp="2026-12-31T05:40:38.608" name="AllTests">
  <testsuite name="Stock" tests="4" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-31T05:40:38.608">
    <testcase name="Empty" file="/home/ci/shop/stock.cc" line="2" status="run" result="completed" time="0" timestamp="2026-12-31T05:40:38.608" classname="Stock" />
    <testcase name="Counts" file="/home/ci/shop/stock.cc" line="3" status="run" result="completed" time="0" timestamp="2026-12-31T05:40:38.608" classname="Stock">
      <failure message="/home/ci/shop/stock.cc:3&#x0A;Expected equality of these values:&#x0A;  1 + 2&#x0A;    Which is: 3&#x0A;  4" type=""><![CDATA[/home/ci/shop/stock.cc:3
Expected equality of these values:
  1 + 2
    Which is: 3
  4]]></failure>
    </testcase>
    <testcase name="DISABLED_Later" file="/home/ci/shop/stock.cc" line="4" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="Stock" />
    <testcase name="Skips" file="/home/ci/shop/stock.cc" line="5" status="run" result="skipped" time="0" timestamp="2026-12-31T05:40:38.608" classname="Stock">
      <skipped message="/home/ci/shop/stock.cc:5&#x0A;"><![CDATA[/home/ci/shop/stock.cc:5
]]></skipped>
    </testcase>
  </testsuite>
</testsuites>
