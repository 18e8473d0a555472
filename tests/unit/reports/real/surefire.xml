<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.CartTest" time="0.099" tests="8" errors="3" skipped="1" failures="2">
  <properties>
  </properties>
  <testcase name="closes" classname="shop.CartTest" time="0.007">
    <error message="the till is still open" type="java.lang.IllegalStateException">java.lang.IllegalStateException: the till is still open
	at shop.CartTest.closes(CartTest.java:8)
</error>
    <rerunError message="the till is still open" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: the till is still open
	at shop.CartTest.closes(CartTest.java:8)
</stackTrace>
    </rerunError>
  </testcase>
  <testcase name="refund" classname="shop.CartTest" time="0">
    <skipped/>
  </testcase>
  <testcase name="adds" classname="shop.CartTest" time="0.002">
    <failure message="expected:&lt;4&gt; but was:&lt;3&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<4> but was:<3>
	at shop.CartTest.adds(CartTest.java:7)
]]></failure>
    <rerunFailure message="expected:&lt;4&gt; but was:&lt;3&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<4> but was:<3>
	at shop.CartTest.adds(CartTest.java:7)
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="empty" classname="shop.CartTest" time="0.001"/>
  <testcase name="flaky" classname="shop.CartTest" time="0.001">
    <flakyError message="no answer after 30 s" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: no answer after 30 s
	at shop.CartTest.flaky(CartTest.java:9)
</stackTrace>
    </flakyError>
  </testcase>
</testsuite>