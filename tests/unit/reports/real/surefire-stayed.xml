<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.CartTest" time="0.077" tests="1" errors="1" skipped="0" failures="0">
  <properties>
  </properties>
  <testcase name="flaky" classname="shop.CartTest" time="0.012">
    <error message="no answer after 30 s" type="java.lang.IllegalStateException">java.lang.IllegalStateException: no answer after 30 s
	at shop.CartTest.flaky(CartTest.java:9)
</error>
  </testcase>
</testsuite>